//! Deleting a project's whole turn store. Nothing in it is parsed, so a damaged one can go too.

use std::io;
use std::path::Path;

use crate::disk::{Dir, Lock};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::stores::ROOT_FILE;
use crate::project::{Project, format};
use crate::turn::model::FORMAT;
use crate::turn::run;
use crate::turn::store::{self, NAME, Workshop};

/// A dry run only finds out whether it would be refused.
pub fn erase(project: &Project, dry_run: bool) -> Result<()> {
    let Some(dir) = store::find(project)? else { return Ok(()) };
    format::check(&dir, NAME, FORMAT)?;
    // An agent must not be able to do away with the record of its own run.
    if run::is_any_going(&dir).doing("read it", NAME)? {
        return Err(Error::new(ErrorCode::Locked, format!("{NAME}: a run is still going"))
            .hint("run the command again when `ckpt run` has ended"));
    }
    if dry_run {
        return Ok(());
    }
    // A store that the project has left behind is only known by what is in it.
    let folder = store::folder(project)?;
    let workshop = project.lock(NAME, |wait| Workshop::enter(&dir, wait))?;
    let lock = project.lock(NAME, |wait| Lock::exclusive_private(&dir, wait))?;
    // While the store says whose it is, a removal that was cut short is taken up again.
    let emptied = dir.remove_contents_but(ROOT_FILE).and_then(|()| dir.remove_contents());
    emptied.doing("delete it", NAME)?;
    drop((lock, workshop));
    // On some of Windows's disks, a lock keeps its name, and so its folder, until it is let go.
    dir.remove_if_empty(Workshop::FOLDER).doing("delete it", NAME)?;
    drop(dir);
    remove_emptied(&folder).doing("delete it", NAME)
}

/// A symlink that the user has put in the store's place is theirs, and stays.
pub(super) fn remove_emptied(folder: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) else { return Ok(()) };
    let parent = Dir::open(parent)?;
    if !folder.is_symlink() {
        parent.remove_if_empty(name.as_encoded_bytes())?;
    }
    parent.sync()
}
