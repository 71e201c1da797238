//! Knowing a project's folder again after it was renamed or moved.
//!
//! A store notes the device, inode and birth time of its folder. A rename keeps all three. A copy
//! has another inode, and a folder that reuses an inode has another birth time.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use super::stores;
use crate::disk::{Dir, real_path};
use crate::{sys, text};

const FILE: &str = "identity";

/// It is only ever compared, so a damaged one is merely no folder's.
#[derive(PartialEq)]
struct Identity(Vec<u8>);

impl Identity {
    /// `None` for a symlink, and where the file system keeps no birth time.
    fn of(folder: &Path) -> Option<Self> {
        let found = folder.symlink_metadata().ok().filter(fs::Metadata::is_dir)?;
        let born = found.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos();
        let (device, inode) = sys::device_and_inode(folder, &found).filter(|_| born > 0)?;
        Some(Self(text::digest(format!("{device} {inode} {born}")).into_bytes()))
    }

    fn noted_in(store: &Path) -> Option<Self> {
        Some(Self(Dir::open(store).ok()?.read(FILE).ok()??))
    }
}

/// Notes that `store` is of the folder which now stands at `root`. It needs no sync, because every
/// command that writes does it again.
pub fn note(store: &Dir, root: &Path) -> io::Result<()> {
    match Identity::of(root) {
        Some(Identity(now)) if store.read(FILE)?.as_ref() != Some(&now) => {
            store.private_updater(FILE)?.overwrite(&now)
        }
        _ => Ok(()),
    }
}

/// Whether `store` was last written for the very folder that stands at `folder`.
pub fn is_of(store: &Path, folder: &Path) -> bool {
    Identity::of(folder).is_some_and(|it| Identity::noted_in(store) == Some(it))
}

/// The first of `folders` that has left a store behind under an earlier path, with that store. It
/// reads one small file of each store, however many folders there are.
pub fn first_moved<'a>(folders: impl Iterator<Item = &'a Path>) -> Option<(&'a Path, PathBuf)> {
    let folders: Vec<_> = folders.filter_map(|it| Some((it, Identity::of(it)?))).collect();
    if folders.is_empty() {
        return None;
    }
    let stores = stores::all().unwrap_or_default().into_iter();
    let stores: Vec<_> = stores.filter_map(|it| Some((Identity::noted_in(&it)?, it))).collect();
    folders.into_iter().find_map(|(folder, identity)| {
        let own = stores.iter().filter(|(noted, _)| *noted == identity).map(|(_, store)| store);
        let left = own.filter(|store| !is_in_use_beside(store, folder));
        let noted_at = |store: &&PathBuf| store.join(FILE).metadata().ok()?.modified().ok();
        Some((folder, left.max_by_key(noted_at)?.clone()))
    })
}

/// The store that the folder at `root` has left behind under an earlier path.
pub fn store_left_by(root: &Path) -> Option<PathBuf> {
    first_moved([root].into_iter()).map(|(_, store)| store)
}

/// A bind mount shows one folder at two paths, and neither may take the other's store.
fn is_in_use_beside(store: &Path, folder: &Path) -> bool {
    stores::root_of(store).ok().flatten().is_some_and(|root| {
        root != folder && is_of(store, &root) && real_path(&root).is_ok_and(|real| real == root)
    })
}

/// Where the folder that `store` is of has gone from `root`, if it is close by: under another name,
/// or in a neighbour. No system can be asked for the path of an inode.
pub fn moved_to(store: &Path, root: &Path) -> Option<PathBuf> {
    let noted = Some(Identity::noted_in(store)?);
    if Identity::of(root) == noted {
        return None;
    }
    let (neighbours, name) = (fs::read_dir(root.parent()?).ok()?.flatten(), root.file_name()?);
    let folders = neighbours.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut places = folders.flat_map(|it| [it.path(), it.path().join(name)]);
    places.find(|place| Identity::of(place) == noted)
}
