//! Retention on request, and the stores of projects that moved or are gone.

use std::io;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use serde::Serialize;

use super::collect::{collect, require_whole_timeline};
use super::retention::{Occasion, Retention};
use super::space::{keep_reserve, make_room};
use crate::disk::{Dir, Kind, Lock, Staged, real_path};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Project, format, stores};
use crate::sys;
use crate::text::count;
use crate::turn::run::trim_diagnostics;
use crate::turn::store::{self, Access, FORMAT, NAME, ROOT_FILE, Transaction};

/// How to collect.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GcOptions {
    /// Covers every root that has turns, each by its own settings.
    pub all: bool,
    /// Applies the limits also to turns that deleted something in the last seven days.
    pub force: bool,
}

/// What a collection removed.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct GcReport {
    /// By how much the stored content shrank.
    pub bytes_freed: u64,
    /// Turns that retention let go of.
    pub turns_dropped: usize,
    /// Stores whose project is gone. They are left as they are.
    pub orphans: Vec<Orphan>,
    /// What could not be done.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

/// A turn store whose project is gone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Orphan {
    /// Where the project was, for display.
    pub root: String,
    /// The store's folder, for display.
    pub store: String,
}

/// Collects the project's `own` store and, if the options say so, all others.
pub fn gc(
    project: &Project,
    own: Result<Option<Transaction>>,
    options: &GcOptions,
) -> Result<GcReport> {
    let mut report = GcReport::default();
    let occasion = if options.force { Occasion::Forced } else { Occasion::Asked };
    // Catching up on killed commands takes room, and can wait until there is some.
    let own = own.or_else(|error| {
        if error.is_disk_full() { Transaction::open(project, Access::Write) } else { Err(error) }
    });
    let own = own.and_then(|store| report.collect(store, occasion));
    if !options.all {
        return own.map(|()| report);
    }
    report.errors.extend(own.err());
    let own = store::folder(project)?;
    for folder in stores_beside(&own).doing("list them", "the turn stores")? {
        if let Err(error) = collect_other(project, &folder, occasion, &mut report) {
            report.errors.push(error.explained(format!("in {}", folder.display())));
        }
    }
    Ok(report)
}

/// Takes over the turns of this project from when it was at `old_root`.
pub fn adopt(project: &Project, old_root: &Path) -> Result<()> {
    let old_root = as_it_was_resolved(&project.absolute(old_root));
    let (new, gc) = (store::folder(project)?, project.command("gc --all"));
    let old = stores::folder_for(&old_root).filter(|old| old.is_dir()).ok_or_else(|| {
        let why = format!("{}: no turn was recorded there", old_root.display());
        Error::new(ErrorCode::NotFound, why)
            .hint(format!("`{gc}` lists the stores whose project is gone"))
    })?;
    let dir = Dir::open(&old).doing("open it", old.display())?;
    format::check(&dir, NAME, FORMAT)?;
    let lock = project.lock(NAME, |wait| Lock::exclusive_private(&dir, wait))?;
    if new.exists() {
        let why = format!("{}: it already has turns of its own", project.root().display());
        return Err(Error::new(ErrorCode::Blocked, why)
            .hint(format!("to give those up, move {} aside first", new.display())));
    }
    let name = |folder: &Path| folder.file_name().unwrap_or_default().to_owned();
    // The rename is last, so an adoption that was cut short can be repeated.
    let adopt = || {
        Staged::sweep(&dir)?;
        store::initialise(&dir, project.root())?;
        // Where open files pin their folder, anyone who takes the lock next stops the rename.
        let _lock = (!sys::OPEN_FILES_PIN_FOLDERS).then_some(lock);
        let home = Dir::open(old.parent().unwrap_or(&old))?;
        home.rename(name(&old).as_encoded_bytes(), &home, name(&new).as_encoded_bytes())?;
        home.sync()
    };
    adopt().doing("move it", NAME)
}

fn collect_other(
    project: &Project,
    folder: &Path,
    occasion: Occasion,
    report: &mut GcReport,
) -> Result<()> {
    let root = Dir::open(folder).and_then(|dir| dir.read(ROOT_FILE));
    let Some(root) = root.doing("read it", NAME)? else { return Ok(()) };
    let root = root.to_path_lossy();
    let exists = root.try_exists().doing("look for it", root.display())?;
    let other = (exists && root.is_dir()).then(|| Project::open(&root)).transpose()?;
    match other.filter(|other| stores::folder_for(other.root()).as_deref() == Some(folder)) {
        Some(other) => {
            let collected = report.collect(Transaction::open(&other, Access::Write)?, occasion);
            for warning in other.take_warnings() {
                project.warn(format!("{}: {warning}", root.display()));
            }
            collected
        }
        None => {
            let (root, store) = (root.display().to_string(), folder.display().to_string());
            report.orphans.push(Orphan { root, store });
            Ok(())
        }
    }
}

impl GcReport {
    fn collect(&mut self, store: Option<Transaction>, occasion: Occasion) -> Result<()> {
        let Some(mut store) = store else { return Ok(()) };
        let turns: Vec<_> = store.timeline.turns.keys().copied().collect();
        let dropped = |store: &Transaction| {
            turns.iter().filter(|id| !store.timeline.turns.contains_key(id)).count()
        };
        let freed = apply_in_full(&mut store, occasion);
        keep_reserve(&store);
        match freed {
            Ok(freed) => {
                self.bytes_freed += freed;
                self.turns_dropped += dropped(&store);
                Ok(())
            }
            // Turns go before their data does, so they may be gone although that failed.
            Err(error) => Err(match store.forget_uncommitted().map(|()| dropped(&store)) {
                Ok(dropped @ 1..) => {
                    error.explained(format!("after dropping {}", count(dropped, "turn")))
                }
                _ => error,
            }),
        }
    }
}

/// Returns the number of bytes freed.
fn apply_in_full(store: &mut Transaction, occasion: Occasion) -> Result<u64> {
    let retention = Retention::new(store, occasion);
    if retention.is_disk_full {
        make_room(store).doing("make room in it", NAME)?;
    }
    let workshop = store.wait_for_workshop()?;
    require_whole_timeline(store)?;
    retention.drop_expired(store)?;
    let freed = collect(store, &workshop, retention)?;
    trim_diagnostics(store, store.timeline.head.limits.max_diagnostics_size)?;
    store.compact().map(|()| freed)
}

fn stores_beside(own: &Path) -> io::Result<Vec<PathBuf>> {
    let Some(home) = own.parent().filter(|home| home.exists()) else { return Ok(Vec::new()) };
    let folders = Dir::open(home)?.list()?.into_iter().filter(|(_, kind)| *kind == Kind::Folder);
    Ok(folders
        .map(|(name, _)| home.join(name.to_path_lossy()))
        .filter(|folder| folder != own)
        .collect())
}

/// The root that `path` was: symlinks above it are resolved, as far as those folders still exist.
/// It is not followed itself, since a link to the new place is often left there.
fn as_it_was_resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |so_far, step| {
        let mut path = real_path(&so_far).unwrap_or(so_far);
        match step {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(step),
        }
        path
    })
}
