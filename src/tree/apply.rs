//! Taking a folder from one state to another.
//!
//! Each path is read again just before it is replaced, and left alone unless it is as `before`
//! says. So applying the same deltas twice is harmless, which is how a killed undo is finished.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::probe::look;
use super::{Delta, Objects, State};
use crate::disk::{Dir, RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Progress, Project};

/// Files written before any is synced, so that their syncs overlap.
const BATCH: usize = 32;
const OWNER_ALL: u32 = 0o700;

struct Applier<'a> {
    project: &'a Project,
    root: &'a Dir,
    objects: &'a Objects,
    failed: BTreeMap<RelPath, Error>,
}

/// `deltas` are in order, and the caller has stored every `before`. Returns the paths that failed.
/// A read-only folder is written in only if it has a delta, which need not change it.
pub fn apply(
    project: &Project,
    root: &Dir,
    objects: &Objects,
    deltas: &[Delta],
) -> BTreeMap<RelPath, Error> {
    let mut applier = Applier { project, root, objects, failed: BTreeMap::new() };
    applier.each(deltas, Applier::admit);
    applier.each(deltas.iter().rev(), Applier::clear);
    for (at, batch) in deltas.chunks(BATCH).enumerate() {
        let mut staged = BTreeMap::new();
        applier.each(batch, |applier, delta| {
            staged.extend(applier.create(delta)?.map(|file| (&delta.path, file)));
            Ok(())
        });
        applier.each(batch, |applier, delta| {
            staged.remove(&delta.path).map_or(Ok(()), |file| applier.publish(delta, file))
        });
        project
            .progress(Progress::Restoring { files: at * BATCH + batch.len(), total: deltas.len() });
    }
    applier.sync(deltas);
    applier.failed
}

/// Whether the path of `delta` is in its new state.
pub fn is_applied(root: &Dir, delta: &Delta) -> bool {
    look(root, &delta.path).is_ok_and(|now| is_same(&now, &delta.after))
}

impl Applier<'_> {
    fn each<'d>(
        &mut self,
        deltas: impl IntoIterator<Item = &'d Delta>,
        mut step: impl FnMut(&Self, &'d Delta) -> Result<()>,
    ) {
        for delta in deltas {
            if !self.failed.contains_key(&delta.path)
                && let Err(error) = step(self, delta)
            {
                self.failed.insert(delta.path.clone(), error);
            }
        }
    }

    /// Refuses what no record may ask for, and opens read-only folders for the work inside them.
    fn admit(&self, Delta { path, before, after }: &Delta) -> Result<()> {
        if self.project.is_reserved(path) || before.skip().or(after.skip()).is_some() {
            return Err(Error::at(
                ErrorCode::Damaged,
                path,
                "a stored record asks for a change that ckpt never makes",
            )
            .hint("`ckpt verify` checks the store"));
        }
        // An earlier attempt may have given it its new mode already.
        if let Some(mode) = [before, after].into_iter().find_map(read_only_mode)
            && let Ok(Some(dir)) = self.root.descend_exactly(path)
            && let Err(error) = dir.set_mode(mode | OWNER_ALL)
        {
            return Err(error).doing_to("write in it", path);
        }
        Ok(())
    }

    /// Removes what a rename cannot replace. A folder that still holds something stays.
    fn clear(&self, delta: &Delta) -> Result<()> {
        let Delta { path, before, after } = delta;
        if !needs_clearing(delta) {
            return Ok(());
        }
        let remove = |dir: Dir| match before {
            State::Folder { .. } => dir.remove_if_empty(path.name()).map(drop),
            _ => dir.remove(path.name()),
        };
        match look(self.root, path).doing_to("read it", path)? {
            now if is_same(&now, before) => {
                self.parent(path).and_then(remove).doing_to("remove it", path)
            }
            now if now == State::Absent || is_same(&now, after) => Ok(()),
            now => Err(changed(path, &now)),
        }
    }

    /// Makes a folder or a symlink, or writes a file under a temporary name.
    fn create(&self, delta: &Delta) -> Result<Option<(Dir, Staged)>> {
        let path = &delta.path;
        // For a moment, a mount can still show a folder that was removed by another spelling.
        let is_new_folder = delta.after.is_folder() && !delta.before.is_folder();
        if let State::Symlink { .. } | State::Folder { .. } = delta.after
            && !self.is_still_to_do(delta)?
            && !is_new_folder
        {
            return Ok(None);
        }
        let create = || -> io::Result<_> {
            let dir = self.parent(path)?;
            // Run as root, ckpt must not take a user's files away from them.
            let owner = dir.stat(path.name())?.map_or_else(|| dir.stat_self(), Ok)?.owner;
            match &delta.after {
                State::Folder { mode } => {
                    dir.make_child(path.name(), mode | OWNER_ALL)?.try_set_owner(owner)
                }
                State::Symlink { target } => dir.replace_with_link(path.name(), target)?,
                State::File { id, mode, .. } => {
                    let mut staged = Staged::new(&dir)?;
                    self.objects.copy_to(*id, &mut staged.file)?;
                    staged.file.try_set_owner(owner);
                    staged.file.set_mode(*mode)?;
                    staged.file.start_sync();
                    return Ok(Some((dir, staged)));
                }
                State::Absent | State::Skipped { .. } => {}
            }
            Ok(None)
        };
        if !delta.after.is_held() {
            return Ok(None);
        }
        match create() {
            // What an earlier attempt has written needs no space.
            Err(_) if matches!(self.is_still_to_do(delta), Ok(false)) => Ok(None),
            created => created.doing_to("write it", path),
        }
    }

    fn publish(&self, delta: &Delta, (dir, mut staged): (Dir, Staged)) -> Result<()> {
        staged.sync().doing_to("write it", &delta.path)?;
        if !self.is_still_to_do(delta)? {
            return Ok(());
        }
        staged.publish(&dir, delta.path.name()).doing_to("replace it", &delta.path)
    }

    fn is_still_to_do(&self, delta: &Delta) -> Result<bool> {
        let expected = if needs_clearing(delta) { &State::Absent } else { &delta.before };
        match look(self.root, &delta.path).doing_to("read it", &delta.path)? {
            now if is_same(&now, &delta.after) => Ok(false),
            State::Absent if self.is_taken(&delta.path) => Err(changed(&delta.path, expected)),
            now if now == *expected => Ok(true),
            now => Err(changed(&delta.path, &now)),
        }
    }

    /// Whether a write to `path` would land on something that is spelled otherwise.
    fn is_taken(&self, path: &RelPath) -> bool {
        let twin = self.parent(path).and_then(|dir| dir.other_spelling(path.name()));
        matches!(twin, Ok(Some(_)))
    }

    /// Gives folders their modes, deepest first, and makes every change of a name durable.
    fn sync(&mut self, deltas: &[Delta]) {
        let mut folders: BTreeSet<_> = deltas.iter().map(|delta| delta.path.parent()).collect();
        for Delta { path, before, after } in deltas.iter().rev() {
            let mode = match (read_only_mode(before), after) {
                (_, &State::Folder { mode }) | (Some(mode), _) => mode,
                _ => continue,
            };
            if !self.project.is_reserved(path)
                && let Ok(Some(dir)) = self.root.descend_exactly(path)
            {
                folders.remove(path);
                if let Err(error) =
                    dir.set_mode(mode).and_then(|()| dir.sync()).doing_to("set its mode", path)
                {
                    self.failed.insert(path.clone(), error);
                }
            }
        }
        for folder in folders {
            if let Ok(Some(dir)) = self.root.descend(&folder)
                && let Err(error) = dir.sync().doing_to("sync it", &folder)
            {
                self.failed.insert(folder, error);
            }
        }
    }

    fn parent(&self, path: &RelPath) -> io::Result<Dir> {
        self.root
            .descend_exactly(&path.parent())?
            .ok_or_else(|| io::Error::other("its folder is missing"))
    }
}

/// The mode of a folder that has to be opened before anything in it can change.
fn read_only_mode(state: &State) -> Option<u32> {
    match *state {
        State::Folder { mode } if mode & OWNER_ALL != OWNER_ALL => Some(mode),
        _ => None,
    }
}

impl State {
    pub fn is_read_only_folder(&self) -> bool {
        read_only_mode(self).is_some()
    }
}

fn needs_clearing(Delta { before, after, .. }: &Delta) -> bool {
    before.is_held() && (!after.is_held() || before.is_folder() != after.is_folder())
}

/// A folder's mode is in flux until the end.
fn is_same(a: &State, b: &State) -> bool {
    a == b || a.is_folder() && b.is_folder()
}

fn changed(path: &RelPath, now: &State) -> Error {
    let why = now
        .skip()
        .map_or("it changed in the meantime".to_owned(), |why| format!("it is now {why}"));
    Error::at(ErrorCode::ChangedMeanwhile, path, format!("left as it is: {why}"))
        .hint("run the command again to see what can still go back")
}
