//! What a git repository says about the files in it, read from its own files. Git is never run.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use bstr::ByteSlice;
use gix_config::file::{includes, init};
use gix_config::path::interpolate;
use gix_config::{File as Config, Source};

use super::git_files::{HEAD, WORKTREES, moves};
use super::gone;
use super::reftable::{self, Stack};
use super::reserved::REPOSITORIES;
use crate::clock::SECOND;
use crate::disk::{Dir, RelPath, Stat, composed, real_path};
use crate::text;

pub const FOLDER: &str = REPOSITORIES[0];

/// A project's git folder that lies outside its root.
pub struct Outer {
    /// It is marked as outside.
    pub folder: RelPath,
    /// The name that it has for the linked worktree which the project is in.
    pub worktree: Option<Vec<u8>>,
}

pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
    /// This working tree's own index and `HEAD`.
    own: PathBuf,
    /// What linked worktrees share with the main one.
    pub common: PathBuf,
}

/// What decides which files git ignores, apart from the `.gitignore` files.
pub struct Excludes {
    /// Files of rules. A later one overrides an earlier one.
    pub files: Vec<PathBuf>,
    pub ignores_case: bool,
    /// Whether git joins accents to their letters in the names that it finds, as it does on macOS.
    pub composes: bool,
}

impl Repository {
    /// The innermost one that holds `folder`.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    /// The one whose working tree starts at `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let git = top.join(".git");
        if git.metadata().ok()?.is_dir() {
            return Some(Self::yet_to_be_made(top));
        }
        // A linked worktree or a submodule has a file there, which says where the folder is.
        let own = follow(&git, "gitdir:").unwrap_or(git);
        let common = follow(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Some(Self { top: top.to_owned(), own, common })
    }

    /// The one that `git init` would make at `top`. The user's own settings already apply to it.
    pub fn yet_to_be_made(top: &Path) -> Self {
        Self { top: top.to_owned(), own: top.join(".git"), common: top.join(".git") }
    }

    /// The one of a linked worktree that was at `top`, from the text of its `.git` file.
    pub fn of_removed_worktree(top: &Path, pointer: &[u8]) -> Option<Self> {
        let own = top.join(pointer.strip_prefix(b"gitdir:")?.trim_ascii().to_path_lossy());
        let own = gone::as_it_was_resolved(&own);
        let common =
            own.parent().filter(|folder| folder.ends_with(WORKTREES))?.parent()?.to_owned();
        Some(Self { top: top.to_owned(), own, common })
    }

    /// `None` if its folder is in `root`, or on another network share. A `.git` file could point anywhere, so the folder
    /// has to look like git's.
    pub fn outside(&self, root: &Path) -> Option<Outer> {
        let common = self.real_folder().filter(|common| !common.starts_with(root))?;
        let is_gits = [HEAD, "objects", "refs"].iter().all(|name| common.join(name).exists());
        let folder = RelPath::from_top(root, &common).filter(|_| is_gits)?;
        let worktree = self.own.file_name().filter(|_| self.own != self.common);
        Some(Outer {
            folder: folder.marked_outside(),
            worktree: worktree.map(|name| name.as_encoded_bytes().to_vec()),
        })
    }

    /// The git folder that all its worktrees share.
    pub fn real_folder(&self) -> Option<PathBuf> {
        real_path(&self.common).ok()
    }

    /// Whether it is a linked worktree whose repository is no longer where it was.
    pub fn is_stray(&self) -> bool {
        self.own != self.common && !self.common.exists()
    }

    pub fn has_own_folder(&self) -> bool {
        self.own.exists()
    }

    /// The top of each working tree that the repository has now.
    pub fn working_trees(&self) -> Vec<PathBuf> {
        let linked = fs::read_dir(self.common.join(WORKTREES)).into_iter().flatten().flatten();
        let pointers = linked.filter_map(|entry| follow(&entry.path().join("gitdir"), ""));
        let all = pointers.chain(self.common.ends_with(FOLDER).then(|| self.common.clone()));
        all.filter_map(|git| Some(git.parent()?.to_owned())).collect()
    }

    /// The place in the main checkout that `path` stands for, if this is a linked worktree which that knows of.
    pub fn in_main_checkout(&self, path: &Path) -> Option<PathBuf> {
        let common = self
            .real_folder()
            .filter(|common| self.own != self.common && common.ends_with(FOLDER))?;
        let is_known =
            self.working_trees().iter().any(|top| real_path(top).is_ok_and(|top| top == self.top));
        real_path(&common.parent().filter(|_| is_known)?.join(path.strip_prefix(&self.top).ok()?))
            .ok()
    }

    /// The absolute `path`, as git names it.
    pub fn relative(&self, path: &Path) -> Option<RelPath> {
        RelPath::from_path(path.strip_prefix(&self.top).ok()?)
    }

    /// Whether the index has the file at the absolute `path`, or any file below it.
    pub fn tracks(&self, path: &Path) -> io::Result<bool> {
        Ok(self.is_among(&self.tracked()?, path))
    }

    /// The same for paths that have been read already.
    pub fn is_among(&self, tracked: &[Vec<u8>], path: &Path) -> bool {
        let Some(path) = self.relative(path) else { return false };
        let is_there = |path: &[u8]| {
            let folder = [path, b"/"].concat();
            let below = tracked.get(tracked.partition_point(|file| *file < folder));
            tracked.binary_search_by(|file| file[..].cmp(path)).is_ok()
                || below.is_some_and(|file| file.starts_with(&folder))
        };
        is_there(path.as_bytes()) || is_there(&composed(path.as_bytes()))
    }

    pub fn index_stat(&self) -> Option<Stat> {
        Dir::open(&self.own).ok()?.stat("index").ok()?
    }

    /// The branch that is checked out, if one is.
    pub fn branch(&self) -> Option<String> {
        Some(text::from_bytes(self.head()?.strip_prefix(b"ref: refs/heads/")?))
    }

    fn head(&self) -> Option<Vec<u8>> {
        match read(&self.own.join(HEAD))?.trim_ascii() {
            reftable::STUB => Some(self.tables()?.refs.remove(HEAD.as_bytes())?.target.into()),
            head => Some(head.to_vec()),
        }
    }

    fn tables(&self) -> Option<Stack> {
        let folder = self.own.join(reftable::FOLDER);
        Stack::read(|name| Ok(read(&folder.join(name.to_path_lossy())).unwrap_or_default())).ok()
    }

    /// When this working tree last gained a commit, in nanoseconds since the epoch.
    pub fn latest_commit(&self) -> Option<i64> {
        const TAIL: u64 = 16 << 10;
        let own = Dir::open(&self.own).ok()?;
        let (log, written) = match own.reader_at(&RelPath::ROOT.join("logs").join(HEAD)).ok()? {
            Some(log) => {
                (moves(&log.read_range(log.stat.size.saturating_sub(TAIL), TAIL).ok()?), log.stat)
            }
            None => (
                self.tables()?.logs().remove(HEAD.as_bytes())?.into_values().collect(),
                own.stat(reftable::FOLDER).ok()??,
            ),
        };
        let (later_moves, commit) =
            log.iter().rev().enumerate().find(|(_, step)| step.is_commit())?;
        // An entry is dated to the second. The file tells more of its last one.
        let is_exact = later_moves == 0 && written.mtime / SECOND == commit.time;
        Some(if is_exact { written.mtime } else { commit.time.saturating_mul(SECOND) })
    }

    /// The paths in the index, in order.
    pub fn tracked(&self) -> io::Result<Vec<Vec<u8>>> {
        let format = self.config().string("extensions.objectFormat");
        let hash = format.and_then(|name| name.to_str().ok()?.parse().ok()).unwrap_or_default();
        let index =
            gix_index::File::at_or_default(self.own.join("index"), hash, false, Default::default());
        let index = index.map_err(|error| io::Error::other(error.to_string()))?;
        Ok(index.entries().iter().map(|entry| entry.path(&index).to_vec()).collect())
    }

    pub fn excludes(&self) -> Excludes {
        let (config, home) = (self.config(), env::home_dir());
        let personal = match config.path("core.excludesFile") {
            Some(path) => path.interpolate(expanding(home.as_deref())).ok(),
            None => user_file(Source::Git, false).map(|config| config.with_file_name("ignore")),
        };
        let mut files = Vec::from_iter(personal.map(|path| self.top.join(path)));
        files.push(self.common.join("info/exclude"));
        let [ignores_case, composes] =
            ["core.ignoreCase", "core.precomposeUnicode"].map(|key| is_set(&config, key));
        Excludes { files, ignores_case, composes }
    }

    /// Every level of settings, with their includes. The library has one call for this, but it runs
    /// git to ask where that is installed. A file that cannot be parsed stops git too, so it can
    /// be passed over.
    fn config(&self) -> Config {
        let mut config = Config::default();
        let add = |config: &mut Config, path: Option<PathBuf>, source| {
            if let Some(path) = path.filter(|path| path.is_file())
                && let Ok(level) = Config::from_path_no_includes(path, source)
            {
                let _ = config.append(level);
            }
        };
        add(&mut config, system_file(), Source::System);
        add(&mut config, user_file(Source::Git, true), Source::Git);
        add(&mut config, user_file(Source::User, true), Source::User);
        add(&mut config, Some(self.common.join("config")), Source::Local);
        if is_set(&config, "extensions.worktreeConfig") {
            add(&mut config, Some(self.own.join("config.worktree")), Source::Worktree);
        }
        if let Ok(Some(overrides)) = Config::from_env(Default::default()) {
            let _ = config.append(overrides);
        }

        let (home, head) = (env::home_dir(), self.head().unwrap_or_default());
        let branch = head.strip_prefix(b"ref:").map(|name| name.trim_ascii().as_bstr());
        let conditions = includes::conditional::Context {
            git_dir: Some(&self.own),
            branch_name: branch.and_then(|name| name.try_into().ok()),
        };
        let includes = includes::Options::follow(expanding(home.as_deref()), conditions);
        let _ = config.resolve_includes(init::Options { includes, ..Default::default() });
        config
    }
}

fn is_set(config: &Config, key: &str) -> bool {
    matches!(config.boolean(key), Ok(Some(true)))
}

fn expanding(home_dir: Option<&Path>) -> interpolate::Context<'_> {
    interpolate::Context { home_dir, ..Default::default() }
}

fn system_file() -> Option<PathBuf> {
    let off = env::var_os("GIT_CONFIG_NOSYSTEM").map(gix_config::Boolean::try_from);
    if matches!(off, Some(Ok(gix_config::Boolean(true)))) {
        return None;
    }
    Some(env::var_os("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into()).into())
}

/// `GIT_CONFIG_GLOBAL` moves the user's settings, but not the file of rules that lies beside them.
fn user_file(source: Source, may_be_moved: bool) -> Option<PathBuf> {
    source.storage_location(&mut |name| {
        let value =
            if name == "HOME" { env::home_dir().map(Into::into) } else { env::var_os(name) };
        value.filter(|value| !value.is_empty() && (may_be_moved || name != "GIT_CONFIG_GLOBAL"))
    })
}

/// The folder that `file` names after `prefix`.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = read(file)?;
    let target = text.strip_prefix(prefix.as_bytes())?.trim_ascii().to_path_lossy();
    real_path(&file.parent()?.join(target)).ok()
}

/// Only a regular file is opened, since a pipe would block.
pub fn read(file: &Path) -> Option<Vec<u8>> {
    if file.is_file() { fs::read(file).ok() } else { None }
}
