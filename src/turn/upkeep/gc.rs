//! Retention on request, and the stores of projects that moved or are gone.

use std::io;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use serde::Serialize;

use super::retention::collect_now;
use crate::disk::{Dir, Kind, Lock, Staged, real_path};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Project, format, stores};
use crate::sys;
use crate::text::count;
use crate::turn::store::{self, Access, FORMAT, NAME, ROOT_FILE, Transaction};

/// How to collect.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GcOptions {
    /// Covers every root that has turns, each by its own settings.
    pub all: bool,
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
    let own = own.and_then(|store| report.collect(store));
    if !options.all {
        return own.map(|()| report);
    }
    report.errors.extend(own.err());
    let own = store::folder(project)?;
    for folder in stores_beside(&own).doing("list them", "the turn stores")? {
        if let Err(error) = collect_other(project, &folder, &mut report) {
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

fn collect_other(project: &Project, folder: &Path, report: &mut GcReport) -> Result<()> {
    let root = Dir::open(folder).and_then(|dir| dir.read(ROOT_FILE));
    let Some(root) = root.doing("read it", NAME)? else { return Ok(()) };
    let root = root.to_path_lossy();
    let exists = root.try_exists().doing("look for it", root.display())?;
    let other = (exists && root.is_dir()).then(|| Project::open(&root)).transpose()?;
    match other.filter(|other| stores::folder_for(other.root()).as_deref() == Some(folder)) {
        Some(other) => {
            let collected = report.collect(Transaction::open(&other, Access::Write)?);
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
    fn collect(&mut self, store: Option<Transaction>) -> Result<()> {
        let Some(mut store) = store else { return Ok(()) };
        let (size, turns) = (store.objects.size(), store.timeline.turns.len());
        if let Err(error) = collect_now(&mut store) {
            // Turns go before their data does, so they may be gone although that failed.
            let left = store.forget_uncommitted().map(|()| store.timeline.turns.len());
            return Err(match turns.saturating_sub(left.unwrap_or(turns)) {
                0 => error,
                dropped => error.explained(format!("after dropping {}", count(dropped, "turn"))),
            });
        }
        self.bytes_freed += size.saturating_sub(store.objects.size());
        self.turns_dropped += turns - store.timeline.turns.len();
        Ok(())
    }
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
