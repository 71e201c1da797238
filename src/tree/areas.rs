//! A checkpoint's source and its data, seen as one tree.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::state::{Entry, Id, Overlay, Stamp, State};
use super::{Checkpoint, Delta, Objects, outside};
use crate::disk::RelPath;
use crate::project::{SNAPSHOTS, git, is_bucket_or_log, log};

/// Stands in the data area for a folder that only leads to data, and that source has.
pub(super) const WAY: State = State::Folder { mode: 0o755 };

impl Checkpoint {
    /// The data area by itself.
    pub fn data_area(self) -> Option<Self> {
        self.data.map(Self::of_tree)
    }
}

/// What kind of thing a change is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Source,
    /// A model, an archive or a large file that no rule ignores.
    Data,
    IgnoredData,
    /// In a `.git` folder.
    Git,
    Outside,
}

impl Objects {
    /// Like [`Self::lookup`], but it also finds data, and what is marked as outside.
    pub fn lookup_with_data(&self, checkpoint: Checkpoint, path: &RelPath) -> io::Result<State> {
        if let Some(path) = path.outside() {
            return Ok(outside::lookup(&*self.outside(checkpoint)?, &path));
        }
        let source = self.lookup(checkpoint, path)?;
        let Some(data) = checkpoint.data_area() else { return Ok(source) };
        if !self.is_left_out(checkpoint, path)? {
            return Ok(source);
        }
        let data = self.lookup(data, path)?;
        // Where neither holds it, an overlay has the later stamp.
        let is_outdated = data.skip().is_some() && self.overlay(checkpoint)?.contains_key(path);
        Ok(if is_outdated { source } else { data })
    }

    /// Whether source leaves it to the data area to say what is at `path`.
    pub fn is_left_out(&self, checkpoint: Checkpoint, path: &RelPath) -> io::Result<bool> {
        let source = self.lookup(checkpoint, path)?;
        Ok(source.is_out_of_reach()
            || source == State::Absent && !self.overlay(checkpoint)?.contains_key(path))
    }

    /// Source keeps what it held at first, and what it has made.
    fn area_of(&self, [old, new]: [Checkpoint; 2], delta: &Delta) -> io::Result<Area> {
        let Delta { path, before, after } = delta;
        let (was, is) = (self.lookup(old, path)?, self.lookup(new, path)?);
        let is_source = match was {
            State::Absent => is != State::Absent && !is.is_out_of_reach(),
            _ => !was.is_out_of_reach(),
        };
        // A submodule or a worktree has a file of that name, which only points to the folder.
        let is_pointer = |folder: &RelPath| folder == path && before.size() + after.size() > 0;
        Ok(match git::folder_around(path) {
            _ if is_source => Area::Source,
            Some(folder) if !is_pointer(&folder) => Area::Git,
            _ if [was, is].iter().any(|it| it.skip().is_some() && !it.is_ignored()) => Area::Data,
            _ => Area::IgnoredData,
        })
    }

    /// Every path at or below `within` that differs, in order. Data counts only if both checkpoints
    /// have looked at it, and the buckets and the log are left to [`Self::diff_buckets`].
    pub fn diff_by_area(
        &self,
        old: Checkpoint,
        new: Checkpoint,
        within: &RelPath,
    ) -> io::Result<Vec<(Area, Delta)>> {
        let source = self.diff(Some(old), new, within)?;
        let (Some(old_data), Some(new_data)) = (old.data_area(), new.data_area()) else {
            return Ok(source.into_iter().map(|delta| (Area::Source, delta)).collect());
        };
        let data = self.diff(Some(old_data), new_data, within)?;
        let mut in_both: BTreeSet<_> = data.into_iter().map(|delta| delta.path).collect();
        in_both.retain(|path| !is_bucket_or_log(path));
        let mut deltas = Vec::new();
        for delta in source {
            if delta.before.is_out_of_reach() || delta.after.is_out_of_reach() {
                in_both.insert(delta.path);
            } else if !in_both.contains(&delta.path) {
                deltas.push((Area::Source, delta));
            }
        }
        for path in in_both {
            let before = self.lookup_with_data(old, &path)?;
            let after = self.lookup_with_data(new, &path)?;
            if before != after {
                let delta = Delta { path, before, after };
                deltas.push((self.area_of([old, new], &delta)?, delta));
            }
        }
        deltas.sort_by(|a, b| a.1.path.cmp(&b.1.path));
        Ok(deltas)
    }

    /// The same without the areas.
    pub fn diff_with_data(
        &self,
        old: Checkpoint,
        new: Checkpoint,
        within: &RelPath,
    ) -> io::Result<Vec<Delta>> {
        Ok(self.diff_by_area(old, new, within)?.into_iter().map(|(_, delta)| delta).collect())
    }

    /// What differs in the buckets and the log.
    pub fn diff_buckets(&self, old: Checkpoint, new: Checkpoint) -> io::Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        if let Some((old, new)) = old.data_area().zip(new.data_area()) {
            for name in [SNAPSHOTS, log::FILE] {
                deltas.extend(self.diff(Some(old), new, &RelPath::ROOT.join(name))?);
            }
        }
        deltas.retain(|delta| is_bucket_or_log(&delta.path));
        Ok(deltas)
    }

    /// What the data area has right in `folder`, other than folders.
    pub fn files_in_data(
        &self,
        checkpoint: Checkpoint,
        folder: &RelPath,
    ) -> io::Result<Vec<(RelPath, State)>> {
        let entries_of = |tree: Option<Id>| tree.map(|id| self.tree(id)).transpose();
        let mut entries = entries_of(checkpoint.data)?.unwrap_or_default();
        for name in folder.names() {
            let at = entries.binary_search_by(|entry| entry.name[..].cmp(name)).ok();
            entries = entries_of(at.and_then(|at| entries[at].tree))?.unwrap_or_default();
        }
        let is_file = |entry: &&Entry| {
            !entry.state.is_folder() && !entry.state.stamp().is_some_and(Stamp::is_of_folder)
        };
        let files = entries.iter().filter(is_file);
        Ok(files.map(|entry| (folder.join(&entry.name), entry.state.clone())).collect())
    }

    /// What differs outside the project, with the paths marked as that.
    pub fn diff_outside(&self, old: Checkpoint, new: Checkpoint) -> io::Result<Vec<Delta>> {
        let deltas = outside::diff(&*self.outside(old)?, &*self.outside(new)?).into_iter();
        Ok(deltas.map(|delta| Delta { path: delta.path.marked_outside(), ..delta }).collect())
    }

    /// `base` with `states` in it, each where [`Self::lookup_with_data`] finds it. Where source and
    /// data would both do, `is_data` chooses.
    pub fn with_states(
        &self,
        base: Checkpoint,
        states: Overlay,
        is_data: impl Fn(&RelPath) -> bool,
    ) -> io::Result<Checkpoint> {
        let (mut source, mut data) = (Overlay::new(), Overlay::new());
        let mut outside = Overlay::clone(&*self.outside(base)?);
        for (path, state) in states {
            if let Some(path) = path.outside() {
                outside.insert(path, state);
            } else if base.data.is_some() && is_data(&path) && self.is_left_out(base, &path)? {
                data.insert(path, state);
            } else {
                source.insert(path, state);
            }
        }
        self.with_outside(self.with_data(self.amended(base, source)?, &data)?, outside)
    }

    pub(super) fn with_data(&self, base: Checkpoint, states: &Overlay) -> io::Result<Checkpoint> {
        if states.is_empty() {
            return Ok(base);
        }
        let states = states.iter().map(|(path, state)| (path.names().collect(), state));
        let mut states: Vec<(Vec<_>, _)> = states.collect();
        states.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Checkpoint { data: Some(self.patched(base.data, &states, 0)?), ..base })
    }

    /// `states` are in order, and share the first `depth` names of their paths.
    fn patched(
        &self,
        tree: Option<Id>,
        states: &[(Vec<&[u8]>, &State)],
        depth: usize,
    ) -> io::Result<Id> {
        let old = tree.map(|id| self.tree(id)).transpose()?.unwrap_or_default();
        let mut entries: BTreeMap<&[u8], _> =
            old.iter().map(|entry| (&entry.name[..], (entry.state.clone(), entry.tree))).collect();
        for group in states.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)) {
            let (names, own) = &group[0];
            let Some(&name) = names.get(depth) else { continue };
            let (mut state, tree) = entries.remove(name).unwrap_or((State::Absent, None));
            let is_named = names.len() == depth + 1;
            let below = &group[usize::from(is_named)..];
            if is_named {
                state = State::clone(own);
            } else if !state.is_folder() && below.iter().any(|(_, state)| **state != State::Absent)
            {
                state = WAY;
            }
            let tree =
                state.is_folder().then(|| self.patched(tree, below, depth + 1)).transpose()?;
            if state != State::Absent {
                entries.insert(name, (state, tree));
            }
        }
        let entry = |(name, (state, tree)): (&[u8], _)| Entry { name: name.into(), state, tree };
        self.put_tree(entries.into_iter().map(entry).collect())
    }
}
