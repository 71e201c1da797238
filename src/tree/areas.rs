//! A checkpoint's source and its data, seen as one tree.

use std::collections::BTreeMap;
use std::io;

use super::state::{Entry, Id, Overlay, State};
use super::{Checkpoint, Delta, Objects};
use crate::disk::RelPath;

/// Stands in the data area for a folder that only leads to data, and that source has.
pub(super) const WAY: State = State::Folder { mode: 0o755 };

impl Checkpoint {
    /// The data area by itself.
    pub fn data_area(self) -> Option<Self> {
        self.data.map(Self::of_tree)
    }
}

impl Objects {
    /// Like [`Self::lookup`], but what source leaves out is looked up in the data area.
    pub fn lookup_with_data(&self, checkpoint: Checkpoint, path: &RelPath) -> io::Result<State> {
        let source = self.lookup(checkpoint, path)?;
        let is_left_out = source.is_out_of_reach()
            || source == State::Absent && !self.overlay(checkpoint)?.contains_key(path);
        match checkpoint.data_area() {
            Some(data) if is_left_out => self.lookup(data, path),
            _ => Ok(source),
        }
    }

    /// Whether a change of `path` from `old` to `new` is one of data. Source keeps what it held at
    /// first, and what it has made.
    pub fn is_data(&self, [old, new]: [Checkpoint; 2], path: &RelPath) -> io::Result<bool> {
        if old.data.is_none() || new.data.is_none() {
            return Ok(false);
        }
        Ok(match self.lookup(old, path)? {
            State::Absent => {
                let now = self.lookup(new, path)?;
                now == State::Absent || now.is_out_of_reach()
            }
            before => before.is_out_of_reach(),
        })
    }

    /// Every path at or below `within` that is data, or in a `.git`, and differs. Nothing does if
    /// either checkpoint has no data area.
    pub fn diff_data(
        &self,
        old: Checkpoint,
        new: Checkpoint,
        within: &RelPath,
    ) -> io::Result<Vec<Delta>> {
        let (Some(old_data), Some(new_data)) = (old.data_area(), new.data_area()) else {
            return Ok(Vec::new());
        };
        let mut deltas = Vec::new();
        for Delta { path, .. } in self.diff(Some(old_data), new_data, within)? {
            if self.is_data([old, new], &path)? {
                let before = self.lookup_with_data(old, &path)?;
                let after = self.lookup_with_data(new, &path)?;
                if before != after {
                    deltas.push(Delta { path, before, after });
                }
            }
        }
        Ok(deltas)
    }

    /// Every path at or below `within` that differs, in either area.
    pub fn diff_with_data(
        &self,
        old: Checkpoint,
        new: Checkpoint,
        within: &RelPath,
    ) -> io::Result<Vec<Delta>> {
        let mut paths = self.diff(Some(old), new, within)?;
        if let Some(new_data) = new.data_area() {
            paths.extend(self.diff(old.data_area(), new_data, within)?);
        }
        if let (Some(old_data), None) = (old.data_area(), new.data) {
            paths.extend(self.diff(None, old_data, within)?);
        }
        let mut deltas = BTreeMap::new();
        for Delta { path, .. } in paths {
            let before = self.lookup_with_data(old, &path)?;
            let after = self.lookup_with_data(new, &path)?;
            if before != after {
                deltas.insert(path.clone(), Delta { path, before, after });
            }
        }
        Ok(deltas.into_values().collect())
    }

    /// `base` with `states` put into its data area.
    pub fn with_data(&self, base: Checkpoint, states: &Overlay) -> io::Result<Checkpoint> {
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
