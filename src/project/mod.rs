//! A project: its root, settings, guards and revision log.
//!
//! [`Project`] holds the state, and its methods here hand parts of it to the files below, none of
//! which knows `Project`. Its operations are in `api`.

pub(crate) mod format;
pub(crate) mod git;
pub(crate) mod git_files;
pub(crate) mod git_history;
pub(crate) mod git_index;
pub(crate) mod gitignore;
mod glob_argument;
pub(crate) mod gone;
pub(crate) mod guard;
pub(crate) mod identity;
mod locate;
pub(crate) mod log;
pub(crate) mod notes;
pub(crate) mod policy;
pub(crate) mod privacy;
pub(crate) mod rebuildable;
pub(crate) mod reftable;
mod reserved;
pub(crate) mod root;
pub(crate) mod settings;
pub(crate) mod stores;
pub(crate) mod tools;
pub(crate) mod tracked;
pub(crate) mod units;
pub(crate) mod walk;
mod warnings;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use std::{env, fmt, io};

use crate::disk::{Dir, RelPath, real_path};
use crate::error::{Context, Error, ErrorCode, Result};
use guard::{Guards, Skip};
use locate::Standpoint;
pub(crate) use locate::leads_to;
use log::{LogMark, LogRow};
use policy::Glob;
use privacy::{Audience, Privacy};
pub(crate) use reserved::{
    OWN, REPOSITORIES, SNAPSHOTS, displaced_bucket, file_of_bucket, is_bucket_or_log, is_displaced,
    is_repository_name, is_reserved_data, name_behind,
};
use settings::Settings;
use tracked::Tracked;
use walk::{Exclusion, Walk};
use warnings::Warnings;
pub(crate) use warnings::{Topic, Warning};

/// How far a capture or a restore has got.
#[derive(Clone, Copy)]
pub(crate) enum Progress {
    /// `expected` is the size of the tree last time, or zero.
    Capturing {
        files: usize,
        expected: usize,
    },
    Restoring {
        files: usize,
        total: usize,
    },
    /// Someone else is about to use the terminal.
    Done,
}

/// A folder whose files ckpt protects. Opening one writes nothing.
pub struct Project {
    root: PathBuf,
    pub(crate) dir: Dir,
    /// Whether the root was removed. `dir` is then a folder above it, and is not to be used.
    is_gone: bool,
    /// What relative path arguments start from.
    cwd: PathBuf,
    pub(crate) session: Option<String>,
    pub(crate) audience: Audience,
    /// The folder of turn stores, where someone has put it inside the project.
    stores_inside: Option<RelPath>,
    pub(crate) on_progress: Option<Box<dyn Fn(Progress) + Send + Sync>>,
    lock_wait: Duration,
    /// When a capture has to stop reading files.
    pub(crate) deadline: Option<Instant>,
    /// A hook may take several checkpoints, and asks the databases' servers only for the first.
    pub(crate) has_asked_servers: AtomicBool,
    warnings: Warnings,
}

impl Project {
    /// The project at exactly `root`. Relative paths given to it start from the root.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        let root = real_folder(root.as_ref())?;
        Self::new(root.clone(), root)
    }

    /// The project that `folder` lies in. Relative paths given to it start from `folder`.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Self> {
        let cwd = real_folder(folder.as_ref())?;
        Self::new(root::discover(&cwd).to_owned(), cwd)
    }

    /// The project as a command sees it from the current folder.
    pub(crate) fn for_command(root: Option<&Path>) -> Result<Self> {
        let cwd = env::current_dir().doing("find it", "the current folder");
        match root {
            None => Self::discover(cwd.map_err(gone::explain_current_folder)?),
            Some(root) => {
                let root = real_folder(root).map_err(|error| gone::explain_root(root, error))?;
                // The agent may have removed the very folder that the user's shell is in.
                Self::new(root.clone(), cwd.and_then(|cwd| real_folder(&cwd)).unwrap_or(root))
            }
        }
    }

    /// The same for the commands that bring back a root that was removed, or purge what it has left.
    pub(crate) fn for_command_even_if_gone(root: Option<&Path>) -> Result<Self> {
        root.and_then(gone::removed_root).map_or_else(|| Self::for_command(root), Self::gone_from)
    }

    /// The project that was at `root`, of which only the turn store is left.
    pub(crate) fn gone_from(root: PathBuf) -> Result<Self> {
        let above = root.ancestors().find(|folder| folder.is_dir()).unwrap_or(&root);
        let dir = Dir::open(above).doing("open the folder", above.display())?;
        let cwd = env::current_dir().and_then(|cwd| real_path(&cwd)).unwrap_or(root.clone());
        Ok(Self { is_gone: true, ..Self::in_dir(root, dir, cwd) })
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Whether the folder that was opened has been neither removed nor moved since.
    pub(crate) fn is_still_at_root(&self) -> bool {
        let inode = |dir: &Dir| Some(dir.stat_self().ok()?.inode);
        Dir::open(&self.root).is_ok_and(|now| inode(&now) == inode(&self.dir))
    }

    /// The same project, with an empty folder for the root that was removed, which had `mode`.
    pub(crate) fn recreated(&self, mode: Option<u32>) -> Result<Self> {
        root::create(&self.root, mode).doing("create it", self.root.display())?;
        self.reopened()
    }

    fn new(root: PathBuf, cwd: PathBuf) -> Result<Self> {
        let dir = Dir::open(&root).doing("open it as the root", root.display())?;
        Ok(Self::in_dir(root, dir, cwd))
    }

    fn in_dir(root: PathBuf, dir: Dir, cwd: PathBuf) -> Self {
        let mut project = Self {
            root,
            dir,
            is_gone: false,
            cwd,
            session: None,
            audience: Audience::Person,
            stores_inside: None,
            on_progress: None,
            lock_wait: default_lock_wait(),
            deadline: None,
            has_asked_servers: AtomicBool::new(false),
            warnings: Warnings::default(),
        };
        // Where the root itself is the folder of stores, only its own store can be set apart.
        let locate = |folder: Option<PathBuf>| project.locate(&folder?).ok();
        let own = stores::folder_for(&project.root);
        project.stores_inside = match locate(stores::home()) {
            Some(home) if home.is_root() => locate(own),
            home => home.or_else(|| locate(own.filter(|own| own.is_symlink()))),
        };
        project
    }

    /// The same project, with whatever folder now stands at its root.
    pub(crate) fn reopened(&self) -> Result<Self> {
        let Self { root, cwd, session, audience, lock_wait, .. } = self;
        let project = Self::new(root.clone(), cwd.clone())?;
        Ok(Self {
            session: session.clone(),
            audience: audience.clone(),
            lock_wait: *lock_wait,
            ..project
        })
    }

    /// Acts for one agent's conversation, so that defaults never reach for another's work.
    #[must_use]
    pub fn with_session(mut self, session: impl Into<String>) -> Self {
        self.session = Some(session.into());
        self
    }

    /// The root, absolute and with symlinks resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a hook's time for reading is over.
    pub(crate) fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The top of the file system, from which stored paths outside the root start.
    pub(crate) fn top(&self) -> &Path {
        self.root.ancestors().last().unwrap_or(&self.root)
    }

    pub(crate) fn below_top(&self, path: &Path) -> Option<RelPath> {
        RelPath::from_top(&self.root, path)
    }

    /// The folder that `path` starts from, which is the top if it is marked as outside.
    pub(crate) fn dir_for(&self, path: &RelPath) -> io::Result<Dir> {
        match () {
            () if path.is_server() => Err(io::Error::other("it is in a server")),
            () if path.is_outside() => Dir::open_top(self.top()),
            () => Ok(self.dir.clone()),
        }
    }

    /// `path` may be marked as outside.
    pub(crate) fn absolute_of(&self, path: &RelPath) -> PathBuf {
        self.root.join(path.to_path_buf())
    }

    /// Whether the file system takes `README.md` and `Readme.md` for one name.
    pub(crate) fn ignores_case(&self) -> bool {
        root::ignores_case(&self.root)
    }

    /// What the user should hear about that did not stop an operation, since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        self.take_typed_warnings().iter().map(Warning::to_string).collect()
    }

    pub(crate) fn take_typed_warnings(&self) -> Vec<Warning> {
        self.warnings.take()
    }

    pub(crate) fn warn(&self, warning: impl Into<Warning>) {
        self.warnings.add(warning);
    }

    pub(crate) fn progress(&self, progress: Progress) {
        self.on_progress.iter().for_each(|report| report(progress));
    }

    pub(crate) fn wait_for_locks_at_most(&mut self, wait: Duration) {
        self.lock_wait = self.lock_wait.min(wait);
    }

    pub(crate) fn is_in_a_hurry(&self) -> bool {
        self.lock_wait < default_lock_wait()
    }

    /// Waits for a lock on `store` for as long as this project's caller will.
    pub(crate) fn lock<T>(
        &self,
        store: impl fmt::Display,
        acquire: impl FnOnce(Duration) -> io::Result<Option<T>>,
    ) -> Result<T> {
        acquire(self.lock_wait).doing("lock it", &store)?.ok_or_else(|| {
            let waited = self.lock_wait;
            Error::new(ErrorCode::Locked, format!("{store}: still locked after {waited:?}"))
                .hint("another ckpt is at work here; run the command again when it has finished")
        })
    }
}

// Paths as the user types them, and as hints show them.
impl Project {
    fn standpoint(&self) -> Standpoint<'_> {
        Standpoint { root: &self.root, cwd: &self.cwd }
    }

    pub(crate) fn locate(&self, argument: &Path) -> Result<RelPath> {
        self.standpoint().locate(argument)
    }

    pub(crate) fn locate_as_written(&self, argument: &Path) -> Result<RelPath> {
        self.standpoint().locate_as_written(argument)
    }

    pub(crate) fn absolute(&self, argument: &Path) -> PathBuf {
        self.cwd.join(argument)
    }

    pub(crate) fn glob(&self, typed: &str) -> Result<Glob, String> {
        glob_argument::parse(self.standpoint(), typed)
    }

    /// Each of `paths` in all the spellings that it has in `known`. The disk knows neither the name of what
    /// is gone nor the one before a rename.
    pub(crate) fn spellings<'a>(
        &self,
        paths: Vec<RelPath>,
        known: impl Iterator<Item = &'a RelPath>,
    ) -> Vec<RelPath> {
        if paths.iter().all(RelPath::is_root) {
            return paths;
        }
        locate::spellings(paths, known, self.ignores_case())
    }

    pub(crate) fn command(&self, words: &str) -> String {
        self.standpoint().command(words)
    }

    pub(crate) fn command_on(&self, verb: &str, path: &RelPath, rest: &str) -> String {
        self.standpoint().command_on(verb, path, rest)
    }

    pub(crate) fn argument(&self, path: &RelPath) -> String {
        self.standpoint().argument(path)
    }

    pub(crate) fn way_to(&self, path: &Path) -> String {
        self.standpoint().way_to(path)
    }

    pub(crate) fn history_above(&self) -> Option<String> {
        root::history_above(&self.root)
    }

    pub(crate) fn mention_history_above(&self, error: Error) -> Error {
        self.history_above().into_iter().fold(error, Error::hint)
    }

    pub(crate) fn mention_store(&self, error: Error) -> Error {
        stores::mention_store(&self.root, error)
    }
}

// Settings, and the files that they and the guards leave out.
impl Project {
    pub(crate) fn config_text(&self, name: &str) -> Result<String> {
        settings::config_text(&self.root, name)
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
        Settings::parse(&self.config_text(settings::FILE)?)
    }

    /// For going back, which a broken settings file must not prevent.
    pub(crate) fn settings_or_warn(&self) -> Option<Settings> {
        self.settings()
            .inspect_err(|error| self.warn(Warning::BrokenSettings(error.to_string())))
            .ok()
    }

    pub(crate) fn guards(&self, settings: &Settings) -> Result<Guards> {
        Ok(Guards::new(settings, &self.config_text(guard::IGNORE_FILE)?))
    }

    /// Whether `path` is version control's or ckpt's own, and so never source.
    pub(crate) fn is_reserved(&self, path: &RelPath) -> bool {
        reserved::is_reserved(path, self.stores_inside.as_ref())
    }

    /// Whether `path` is a temporary file of ckpt's or a turn store. Not even the data area has those.
    pub(crate) fn is_never_held(&self, path: &RelPath) -> bool {
        reserved::is_never_held(path, self.stores_inside.as_ref())
    }

    pub(crate) fn excluded(&self, path: &RelPath, skip: Skip) -> Error {
        let error =
            Error::at(ErrorCode::Excluded, path, format!("not protected: excluded ({skip})"));
        error.hint(match skip {
            Skip::Reserved | Skip::Special => "nothing lifts this; leave it out".to_owned(),
            _ => format!("to save it all the same: {}", self.command_on("snap", path, "--force")),
        })
    }

    pub(crate) fn git_would_ignore(&self, path: &RelPath) -> bool {
        gitignore::GitRules::of(&self.root).ignore(path)
    }

    /// For a command whose arguments are the paths `named`.
    pub(crate) fn privacy(&self, named: &[RelPath]) -> Privacy<'_> {
        let may_name = !matches!(self.audience, Audience::Mcp { .. });
        Privacy {
            root: &self.dir,
            git_rules: gitignore::GitRules::of(&self.root),
            tracked: git::Repository::around(&self.root).map(|git| Tracked::new(&self.root, git)),
            guards: self.guards(&Settings::default()).ok(),
            named: if may_name { named.to_vec() } else { Vec::new() },
            once_ignored: Default::default(),
        }
    }

    pub(crate) fn walk(&self, guards: &Guards, exclusion: Exclusion, folder: &RelPath) -> Walk {
        walk::walk(&self.dir, &|path| self.is_reserved(path), guards, exclusion, folder, usize::MAX)
    }

    /// Whether a checkpoint would meet more than `most` files.
    pub(crate) fn has_over(&self, most: usize, guards: &Guards) -> bool {
        let is_reserved = |path: &RelPath| self.is_reserved(path);
        let exclusion = Guards::exclusion_from_turns;
        walk::walk(&self.dir, &is_reserved, guards, exclusion, &RelPath::ROOT, most).count() > most
    }
}

// The revision log.
impl Project {
    pub(crate) fn last_rows(&self, count: usize) -> io::Result<Vec<LogRow>> {
        log::last_rows(&self.dir, &self.warnings, count)
    }

    pub(crate) fn rows_since(&self, length: u64) -> io::Result<Vec<LogRow>> {
        log::rows_since(&self.dir, &self.warnings, length)
    }

    pub(crate) fn append_rows(&self, rows: &[LogRow], since: u64) -> io::Result<()> {
        log::append_rows(&self.dir, &self.warnings, rows, since)
    }

    pub(crate) fn write_rows(&self, rows: &[LogRow], since: u64) -> io::Result<()> {
        log::write_rows(&self.dir, &self.warnings, rows, since)
    }

    pub(crate) fn log_length(&self) -> u64 {
        log::length(&self.dir)
    }

    pub(crate) fn log_mark(&self) -> Option<LogMark> {
        log::mark(&self.dir)
    }

    pub(crate) fn loss_since(&self, mark: LogMark) -> io::Result<Option<&'static str>> {
        log::loss_since(&self.dir, mark)
    }
}

fn real_folder(path: &Path) -> Result<PathBuf> {
    real_path(path).doing("open the folder", path.display())
}

fn default_lock_wait() -> Duration {
    #[cfg(debug_assertions)]
    if let Some(millis) = env::var("CKPT_TEST_LOCK_WAIT_MS").ok().and_then(|ms| ms.parse().ok()) {
        return Duration::from_millis(millis);
    }
    Duration::from_secs(30)
}
