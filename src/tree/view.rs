//! Reading a checkpoint: its source, its data and what it knows of the outside, as one tree.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use super::folder_kind::{FolderKind, first_around};
use super::state::{Entry, Id, Overlay, Stamp, State};
use super::{Area, Checkpoint, Delta, Objects, outside};
use crate::disk::engines::Engine;
use crate::disk::{Account, RelPath};
use crate::project::guard::Skip;
use crate::project::is_bucket_or_log;

/// In a view, content that was purged reads as skipped.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub objects: &'a Objects,
    pub checkpoint: Checkpoint,
}

impl Objects {
    pub fn view(&self, checkpoint: Checkpoint) -> View<'_> {
        View { objects: self, checkpoint }
    }
}

impl View<'_> {
    /// The same with no data and no outside, where those read as skipped.
    pub fn source(self) -> Self {
        Self {
            checkpoint: Checkpoint {
                data: None,
                outside: None,
                around: None,
                servers: None,
                ..self.checkpoint
            },
            ..self
        }
    }

    pub fn state(self, path: &RelPath) -> io::Result<State> {
        Ok(self.objects.unless_purged(self.recorded(path)?))
    }

    fn recorded(self, path: &RelPath) -> io::Result<State> {
        let Self { objects, checkpoint } = self;
        if let Some(mode) = checkpoint.root_mode.filter(|_| path.is_root()) {
            return Ok(State::Folder { mode });
        }
        if path.is_server() {
            let unnamed = State::Skipped { why: Skip::NotDumped, stamp: None };
            return Ok(objects.servers(checkpoint)?.remove(path).unwrap_or(unnamed));
        }
        if let Some(path) = path.outside() {
            let states = objects.outside(checkpoint)?;
            let around = checkpoint.around.filter(|_| !states.contains_key(&path));
            let in_git =
                around.map(|tree| objects.lookup(Checkpoint::of_tree(tree), &path)).transpose()?;
            return Ok(in_git
                .filter(|state| *state != State::Absent)
                .unwrap_or_else(|| outside::lookup(&states, &path)));
        }
        let source = objects.lookup(checkpoint, path)?;
        let Some(data) = checkpoint.data_area() else { return Ok(source) };
        if !self.is_left_out(path)? {
            return Ok(source);
        }
        let data = objects.lookup(data, path)?;
        // Where neither holds it, an overlay has the later stamp.
        let is_outdated = data.skip().is_some() && objects.overlay(checkpoint)?.contains_key(path);
        Ok(if is_outdated { source } else { data })
    }

    /// Whether source leaves it to the data area to say what is at `path`.
    pub fn is_left_out(self, path: &RelPath) -> io::Result<bool> {
        let source = self.objects.lookup(self.checkpoint, path)?;
        Ok(source.is_out_of_reach()
            || source == State::Absent
                && !self.objects.overlay(self.checkpoint)?.contains_key(path))
    }

    /// Every path at or below `within` that is otherwise in `new`, in order. Data and the outside count
    /// only if both have looked at them.
    pub fn diff(self, new: Checkpoint, within: &RelPath) -> io::Result<Vec<(Area, Delta)>> {
        let mut found = self.diff_inside(new, within)?;
        for (_, delta) in &mut found {
            self.mark_purged(delta);
        }
        if let (Some(old), Some(new)) = (self.checkpoint.root_mode, new.root_mode)
            && old != new
            && within.is_root()
        {
            let [before, after] = [old, new].map(|mode| State::Folder { mode });
            found.push((Area::Source, Delta { path: RelPath::ROOT, before, after }));
        }
        let outside =
            self.diff_outside(new)?.into_iter().filter(|delta| delta.path.is_within(within));
        found.extend(outside.map(|delta| (Area::Outside, delta)));
        found.extend(self.diff_around(new, within)?.into_iter().map(|delta| (Area::Git, delta)));
        let servers =
            self.diff_servers(new)?.into_iter().filter(|delta| delta.path.is_within(within));
        found.extend(servers.map(|delta| (Area::Server, delta)));
        found.sort_by(|a, b| a.1.path.cmp(&b.1.path));
        Ok(found)
    }

    /// The part of that which lies outside the project.
    pub fn diff_outside(self, new: Checkpoint) -> io::Result<Vec<Delta>> {
        let Self { objects, checkpoint: old } = self;
        if old.outside.is_none() || new.outside.is_none() {
            return Ok(Vec::new());
        }
        let mut deltas = outside::diff(&*objects.outside(old)?, &*objects.outside(new)?);
        for delta in &mut deltas {
            delta.path = delta.path.marked_outside();
            self.mark_purged(delta);
        }
        Ok(deltas)
    }

    /// The same for a git folder outside. The folders on the way to it are only stand-ins.
    fn diff_around(self, new: Checkpoint, within: &RelPath) -> io::Result<Vec<Delta>> {
        let (Some(old_tree), Some(new_tree)) = (self.checkpoint.around, new.around) else {
            return Ok(Vec::new());
        };
        let Some(within) = within.outside().or(within.is_root().then_some(RelPath::ROOT)) else {
            return Ok(Vec::new());
        };
        let [old_tree, new_tree] = [old_tree, new_tree].map(Checkpoint::of_tree);
        let mut deltas = Vec::new();
        for mut delta in self.objects.diff(Some(old_tree), new_tree, &within)? {
            delta.path = delta.path.marked_outside();
            self.mark_purged(&mut delta);
            deltas.extend(self.is_in_repository(new, &delta)?.then_some(delta));
        }
        Ok(deltas)
    }

    /// The outermost folder that `path` is or lies in, and that is one thing here or in `other`. A `.git` may turn
    /// out to be a file.
    pub fn folder_around(
        self,
        other: Checkpoint,
        path: &RelPath,
    ) -> io::Result<Option<(RelPath, FolderKind)>> {
        let own = first_around(self.objects, self.checkpoint, path)?;
        let others = (other != self.checkpoint)
            .then(|| first_around(self.objects, other, path))
            .transpose()?;
        Ok(own
            .into_iter()
            .chain(others.flatten())
            .min_by_key(|(folder, _)| folder.as_bytes().len()))
    }

    pub fn is_in_git_folder(self, path: &RelPath) -> bool {
        matches!(self.folder_around(self.checkpoint, path), Ok(Some((_, FolderKind::Git))))
    }

    fn is_in_repository(
        self,
        new: Checkpoint,
        Delta { path, before, after }: &Delta,
    ) -> io::Result<bool> {
        Ok(match self.folder_around(new, path)? {
            // A submodule or a worktree has a file called `.git`, which only points to the folder.
            Some((folder, FolderKind::Git | FolderKind::Opaque)) => {
                folder != *path || before.size() + after.size() == 0
            }
            _ => false,
        })
    }

    fn mark_purged(self, Delta { before, after, .. }: &mut Delta) {
        for state in [before, after] {
            *state = self.objects.unless_purged(std::mem::replace(state, State::Absent));
        }
    }

    fn diff_inside(self, new: Checkpoint, within: &RelPath) -> io::Result<Vec<(Area, Delta)>> {
        let Self { objects, checkpoint: old } = self;
        let source = objects.diff(Some(old), new, within)?;
        let (Some(old_data), Some(new_data)) = (old.data_area(), new.data_area()) else {
            return Ok(source.into_iter().map(|delta| (Area::Source, delta)).collect());
        };
        let (mut found, mut in_both) = (Vec::new(), BTreeSet::new());
        for delta in objects.diff(Some(old_data), new_data, within)? {
            if is_bucket_or_log(&delta.path) {
                found.push((Area::Buckets, delta));
            } else {
                in_both.insert(delta.path);
            }
        }
        for delta in source {
            if delta.before.is_out_of_reach() || delta.after.is_out_of_reach() {
                in_both.insert(delta.path);
            } else if !in_both.contains(&delta.path) {
                found.push((Area::Source, delta));
            }
        }
        for path in in_both {
            let (before, after) = (self.recorded(&path)?, objects.view(new).recorded(&path)?);
            if before != after {
                let delta = Delta { path, before, after };
                found.push((self.area_of(new, &delta)?, delta));
            }
        }
        Ok(found)
    }

    /// Source keeps what it held at first, and what it has made.
    fn area_of(self, new: Checkpoint, delta: &Delta) -> io::Result<Area> {
        let path = &delta.path;
        let (was, is) =
            (self.objects.lookup(self.checkpoint, path)?, self.objects.lookup(new, path)?);
        let is_source = match was {
            State::Absent => is != State::Absent && !is.is_out_of_reach(),
            _ => !was.is_out_of_reach(),
        };
        Ok(match () {
            () if is_source => Area::Source,
            () if self.is_in_repository(new, delta)? => Area::Git,
            () if [was, is].iter().any(|side| side.skip().is_some() && !side.is_ignored()) => {
                Area::Data
            }
            () => Area::IgnoredData,
        })
    }

    /// All that is at or below `folder`, in any area.
    pub fn all_in(self, folder: &RelPath) -> io::Result<Overlay> {
        let Self { objects, checkpoint } = self;
        let in_tree = |tree: Option<Id>, within: &RelPath| {
            let all = tree
                .map(|tree| objects.diff(None, Checkpoint::of_tree(tree), within))
                .transpose()?;
            io::Result::Ok(
                all.into_iter()
                    .flatten()
                    .map(|delta| (delta.path, objects.unless_purged(delta.after))),
            )
        };
        let mut all = Overlay::new();
        if let Some(within) = folder.outside() {
            let saved = objects.outside(checkpoint)?;
            let saved = saved.iter().filter(|(path, _)| path.is_within(&within));
            let saved =
                saved.map(|(path, state)| (path.clone(), objects.unless_purged(state.clone())));
            all.extend(
                in_tree(checkpoint.around, &within)?
                    .chain(saved)
                    .map(|(path, state)| (path.marked_outside(), state)),
            );
        } else {
            all.extend(in_tree(checkpoint.data, folder)?);
            for Delta { path, .. } in objects.diff(None, checkpoint, folder)? {
                all.insert(path.clone(), self.state(&path)?);
            }
        }
        all.retain(|_, state| *state != State::Absent);
        Ok(all)
    }

    /// The engine whose folder the root is, if it is one.
    pub fn engine_in_root(self) -> io::Result<Option<&'static Engine>> {
        let entries = self.objects.tree(self.checkpoint.tree)?;
        Ok(Engine::of_folder(|sign| sign.is_among(&entries, |entry| &entry.name)))
    }

    /// Whose `path` was, if the root's owner is still `owner`. Formats 1 and 2 did not say.
    pub fn owner(self, path: &RelPath, owner: Account) -> Option<Account> {
        let in_tree = |tree: Id| {
            let (mut tree, mut owner) = (Some(tree), owner);
            for name in path.names() {
                let entries = self.objects.tree(tree?).ok()?;
                let entry = Entry::find(&entries, name)?;
                (tree, owner) =
                    (entry.tree, entry.state.is_held().then(|| entry.owner.unwrap_or(owner))?);
            }
            Some(owner)
        };
        self.checkpoint.root_mode.filter(|_| !path.is_outside())?;
        in_tree(self.checkpoint.tree).or_else(|| in_tree(self.checkpoint.data?))
    }

    /// What the data area has right in `folder`, other than folders.
    pub fn data_files_in(self, folder: &RelPath) -> io::Result<Vec<(RelPath, State)>> {
        let is_file = |entry: &&Entry| {
            !entry.state.is_folder() && !entry.state.stamp().is_some_and(Stamp::is_of_folder)
        };
        let file = |entry: &Entry| {
            (folder.join(&entry.name), self.objects.unless_purged(entry.state.clone()))
        };
        Ok(self.data_entries_in(folder)?.iter().filter(is_file).map(file).collect())
    }

    /// The folders that it holds there.
    pub fn data_folders_in(self, folder: &RelPath) -> io::Result<Vec<RelPath>> {
        let entries = self.data_entries_in(folder)?;
        Ok(entries
            .iter()
            .filter(|entry| entry.state.is_folder())
            .map(|entry| folder.join(&entry.name))
            .collect())
    }

    fn data_entries_in(self, folder: &RelPath) -> io::Result<Arc<Vec<Entry>>> {
        let entries_of = |tree: Option<Id>| tree.map(|id| self.objects.tree(id)).transpose();
        let top = if folder.is_outside() { self.checkpoint.around } else { self.checkpoint.data };
        let mut entries = entries_of(top)?.unwrap_or_default();
        for name in folder.names() {
            let tree = Entry::find(&entries, name).and_then(|entry| entry.tree);
            entries = entries_of(tree)?.unwrap_or_default();
        }
        Ok(entries)
    }
}
