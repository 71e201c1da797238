//! A project: its root, settings, guards and revision log.

pub(crate) mod format;
pub(crate) mod gitignore;
pub(crate) mod guard;
mod locate;
pub(crate) mod log;
pub(crate) mod policy;
pub(crate) mod root;
pub(crate) mod settings;
pub(crate) mod stores;
pub(crate) mod units;
pub(crate) mod walk;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, fmt, io, mem};

use crate::disk::{Dir, Lock, RelPath, real_path};
use crate::error::{Context, Error, ErrorCode, Result};

pub(crate) const SNAPSHOTS: &str = ".snapshots";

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
    /// What relative path arguments start from.
    cwd: PathBuf,
    pub(crate) session: Option<String>,
    /// The folder of turn stores, where someone has put it inside the project.
    stores_inside: Option<RelPath>,
    pub(crate) on_progress: Option<Box<dyn Fn(Progress) + Send + Sync>>,
    lock_wait: Duration,
    warnings: Mutex<Vec<String>>,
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
            None => Self::discover(cwd?),
            Some(root) => {
                let root = real_folder(root)?;
                // The agent may have removed the very folder that the user's shell is in.
                Self::new(root.clone(), cwd.and_then(|cwd| real_folder(&cwd)).unwrap_or(root))
            }
        }
    }

    fn new(root: PathBuf, cwd: PathBuf) -> Result<Self> {
        let dir = Dir::open(&root).doing("open it as the root", root.display())?;
        let (session, stores_inside, on_progress, warnings) = Default::default();
        let lock_wait = default_lock_wait();
        let mut project =
            Self { root, dir, cwd, session, stores_inside, on_progress, lock_wait, warnings };
        // Where the root itself is the folder of stores, only its own store can be set apart.
        let locate = |folder: Option<PathBuf>| project.locate(&folder?).ok();
        let own = stores::folder_for(&project.root);
        project.stores_inside = match locate(stores::home()) {
            Some(home) if home.is_root() => locate(own),
            home => home.or_else(|| locate(own.filter(|own| own.is_symlink()))),
        };
        Ok(project)
    }

    /// The same project, with whatever folder now stands at its root.
    pub(crate) fn reopened(&self) -> Result<Self> {
        let Self { root, cwd, session, lock_wait, .. } = self;
        let project = Self::new(root.clone(), cwd.clone())?;
        Ok(Self { session: session.clone(), lock_wait: *lock_wait, ..project })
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

    /// Whether the file system takes `README.md` and `Readme.md` for one name.
    pub(crate) fn ignores_case(&self) -> bool {
        let answer = |folder| Dir::open(folder).ok()?.ignores_case();
        self.root.ancestors().find_map(answer).unwrap_or(false)
    }

    /// What the user should hear about that did not stop an operation, since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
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
    pub(crate) fn lock(
        &self,
        store: impl fmt::Display,
        acquire: impl FnOnce(Duration) -> io::Result<Option<Lock>>,
    ) -> Result<Lock> {
        acquire(self.lock_wait).doing("lock it", &store)?.ok_or_else(|| {
            let waited = self.lock_wait;
            Error::new(ErrorCode::Locked, format!("{store}: still locked after {waited:?}"))
                .hint("another ckpt is at work here; run the command again when it has finished")
        })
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
