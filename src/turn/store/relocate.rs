//! Naming a store for the place that its project has moved to.

use std::io;
use std::path::Path;

use super::folder::{NAME, initialise};
use super::whereabouts::Whereabouts;
use crate::disk::{Dir, Lock, Staged};
use crate::error::{Context, Result};
use crate::project::{Project, format, stores};
use crate::sys;
use crate::turn::model::FORMAT;

/// Leaves the name for the project's root to the project's own store, or free for a new one.
pub fn follow_moves(project: &Project) -> Result<()> {
    let Some(Whereabouts { named, predecessor, left_behind }) = Whereabouts::of(project.root())
    else {
        return Ok(());
    };
    if let Some(new_root) = predecessor {
        relocate(project, &named, &new_root)?;
    }
    left_behind.map_or(Ok(()), |store| relocate(project, &store, project.root()))
}

/// Makes `store` that of `root`. The rename is last, so one that was cut short can be repeated.
pub fn relocate(project: &Project, store: &Path, root: &Path) -> Result<()> {
    let dir = match Dir::open(store) {
        // Another command has just moved it.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened.doing("open it", store.display())?,
    };
    format::check(&dir, NAME, FORMAT)?;
    let lock = project.lock(NAME, |wait| Lock::exclusive_private(&dir, wait));
    let lock = lock.map_err(|error| project.mention_store(error))?;
    let rename = || {
        let inode = dir.stat_self()?.inode;
        if !Dir::open(store).and_then(|it| it.stat_self()).is_ok_and(|it| it.inode == inode) {
            return Ok(());
        }
        Staged::sweep(&dir)?;
        initialise(&dir, root)?;
        let home = Dir::open(store.parent().unwrap_or(store))?;
        let mut name = stores::name_for(root);
        // Two folders have changed places. Under any name, a store is found by its identity.
        if home.stat(&name)?.is_some() {
            name = format!("{name}_{}", uuid::Uuid::new_v4().simple());
        }
        // Where open files pin their folder, anyone who takes the lock next stops the rename.
        let _lock = (!sys::PINS_OPEN_FILES).then_some(lock);
        let old_name = store.file_name().unwrap_or_default();
        home.rename(old_name.as_encoded_bytes(), &home, name.as_bytes())?;
        home.sync()
    };
    rename().doing("move it", NAME).map_err(|error| project.mention_store(error))
}
