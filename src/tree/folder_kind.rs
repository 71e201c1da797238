//! The folders whose content makes sense only as a whole. The data area holds them, whatever the rules say.

use std::io;

use super::state::{Entry, Id};
use super::{Checkpoint, Objects};
use crate::disk::RelPath;
use crate::disk::engines::{Engine, Sign};
use crate::project::{git, is_repository_name};

#[derive(Clone, Copy)]
pub enum FolderKind {
    Git,
    /// The repository of a version control that ckpt does not read.
    Opaque,
    Database(&'static Engine),
}

impl FolderKind {
    pub fn named(name: &[u8]) -> Option<Self> {
        is_repository_name(name)
            .then(|| if name == git::FOLDER.as_bytes() { Self::Git } else { Self::Opaque })
    }

    /// `has` says whether the folder has such a name in it.
    pub fn of(has: impl Fn(Sign) -> bool) -> Option<Self> {
        if ["HEAD", "objects", "refs"].into_iter().all(|name| has(Sign(name))) {
            return Some(Self::Git);
        }
        Engine::of_folder(&has).filter(|_| !has(Sign(git::FOLDER))).map(Self::Database)
    }

    pub fn engine(self) -> Option<&'static Engine> {
        if let Self::Database(engine) = self { Some(engine) } else { None }
    }
}

/// The outermost such folder that `path` is or lies in.
pub fn first_around(
    objects: &Objects,
    checkpoint: Checkpoint,
    path: &RelPath,
) -> io::Result<Option<(RelPath, FolderKind)>> {
    if path.is_server() {
        return Ok(None);
    }
    if !path.is_outside() {
        return first_in_tree(objects, checkpoint.data, path);
    }
    if let found @ Some(_) = first_in_tree(objects, checkpoint.around, path)? {
        return Ok(found);
    }
    let (states, path) = (objects.outside(checkpoint)?, path.outside().unwrap_or_default());
    let engine_of = |folder: &RelPath| {
        let has = |sign: Sign| {
            let start =
                if sign.stem().is_empty() { folder.join("!") } else { folder.join(sign.stem()) };
            let inside = states
                .range(start..)
                .map(|(path, _)| path)
                .take_while(|path| path.parent() == *folder);
            sign.is_in(inside.map(RelPath::name))
        };
        FolderKind::of(has).filter(|kind| kind.engine().is_some())
    };
    let mut steps = path.ancestors().chain([path.clone()]).filter(|step| states.contains_key(step));
    Ok(steps.find_map(|folder| Some((folder.marked_outside(), engine_of(&folder)?))))
}

fn first_in_tree(
    objects: &Objects,
    mut tree: Option<Id>,
    path: &RelPath,
) -> io::Result<Option<(RelPath, FolderKind)>> {
    for (depth, name) in path.names().enumerate() {
        let entries = tree.map(|id| objects.tree(id)).transpose()?;
        tree = entries.and_then(|entries| Entry::find(&entries, name)?.tree);
        let inside = tree.map(|id| objects.tree(id)).transpose()?;
        let by_signs = || {
            FolderKind::of(|sign| {
                inside.as_ref().is_some_and(|inside| sign.is_among(inside, |entry| &entry.name))
            })
        };
        // Outside, a `.git` may only be on the way to a submodule's folder.
        if let Some(kind) = FolderKind::named(name).filter(|_| !path.is_outside()).or_else(by_signs)
        {
            return Ok(Some((
                path.ancestors().nth(depth + 1).unwrap_or_else(|| path.clone()),
                kind,
            )));
        }
    }
    Ok(None)
}
