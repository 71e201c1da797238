//! Filling a folder that nobody else uses yet.
//!
//! Unlike [`super::apply`], this has nothing to keep safe from being overwritten. So it writes files under
//! their real names, side by side, and waits for the drive once, at the end.

use std::io;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::apply::OWNER_ALL;
use super::pack_writer::locked;
use super::{Id, Objects, Overlay, State};
use crate::disk::{Barrier, Dir, RelPath, Writer};
use crate::error::{Context, Result};

/// `states` has the folders above each of its paths. Their owner gets every right to them.
pub fn unpack(root: &Dir, objects: &Objects, states: &Overlay) -> Result<()> {
    let parent = |path: &RelPath| {
        root.descend(&path.parent())?.ok_or(io::Error::from(io::ErrorKind::NotFound))
    };
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for (path, state) in states {
        let made = match state {
            State::Folder { mode } => {
                folders.push(path);
                let folder = parent(path).and_then(|dir| dir.make_child(path.name(), OWNER_ALL));
                folder.and_then(|folder| folder.set_mode(mode | OWNER_ALL))
            }
            State::Symlink { target } => {
                parent(path).and_then(|dir| dir.create_link(path.name(), target))
            }
            &State::File { id, mode, .. } => {
                files.push((path, id, mode));
                continue;
            }
            State::Absent | State::Skipped { .. } => continue,
        };
        made.doing_to("write it", path)?;
    }
    // In this order, each frame is decoded once.
    files.sort_by_cached_key(|&(_, id, _)| {
        objects.slots_of(id).next().map(|(pack, slot)| (&pack.name, slot))
    });
    let barrier = Mutex::new(Barrier::for_files(files.len()));
    files.par_iter().with_min_len(64).try_for_each(|&(path, id, mode)| {
        parent(path)
            .and_then(|dir| write_file(&dir, path, objects, id, mode))
            .and_then(|file| locked(&barrier).add(file.reader()))
            .doing_to("write it", path)
    })?;
    let mut barrier = barrier.into_inner().unwrap_or_else(PoisonError::into_inner);
    for path in folders.into_iter().chain([&RelPath::ROOT]) {
        barrier.add_folder_at(root, path).doing_to("sync it", path)?;
    }
    barrier.wait().doing_to("sync it", &RelPath::ROOT)
}

fn write_file(
    dir: &Dir,
    path: &RelPath,
    objects: &Objects,
    content: Id,
    mode: u32,
) -> io::Result<Writer> {
    let mut file = dir.create_private(path.name())?;
    file.fill_sparsely(|file| objects.copy_to(content, file))?;
    file.set_mode(mode)?;
    Ok(file)
}
