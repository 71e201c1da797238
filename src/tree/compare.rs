//! Comparing two checkpoints.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use super::checkpoint::{Checkpoint, TOP};
use super::objects::Objects;
use super::size_limits::ComparisonLimit;
use super::state::{Entry, Id, State};
use crate::disk::RelPath;

/// One path in two states.
#[derive(Clone, Debug)]
pub struct Delta {
    pub path: RelPath,
    pub before: State,
    pub after: State,
}

impl Delta {
    pub fn is_new_folder(&self) -> bool {
        self.before == State::Absent && self.after.is_folder()
    }

    /// Naming a file also names the folders that had to be made for it.
    pub fn is_named_by(&self, named: &RelPath) -> bool {
        self.path.is_within(named) || self.is_new_folder() && named.is_within(&self.path)
    }
}

/// One side of a comparison: what is at a path, and the tree below it.
type Side<'a> = (&'a State, Option<Id>);

impl Objects {
    /// Every path at or below `within` whose state differs, in order. With no `old`, every path.
    pub fn diff(
        &self,
        old: Option<Checkpoint>,
        new: Checkpoint,
        within: &RelPath,
    ) -> io::Result<Vec<Delta>> {
        let mut found = BTreeMap::new();
        let roots = [old.map(|old| old.tree), Some(new.tree)];
        let (sides, limit) =
            (roots.map(|root| (&TOP, root)), &mut ComparisonLimit::new(self, roots));
        self.diff_below(&RelPath::ROOT, sides, within, limit, &mut found)?;
        for checkpoint in old.into_iter().chain([new]) {
            for path in self.overlay(checkpoint)?.keys() {
                let before = old.map_or(Ok(State::Absent), |old| self.lookup(old, path))?;
                found.insert(path.clone(), (before, self.lookup(new, path)?));
            }
        }
        let deltas = found.into_iter().map(|(path, (before, after))| Delta { path, before, after });
        Ok(deltas
            .filter(|delta| delta.before != delta.after && delta.path.is_within(within))
            .collect())
    }

    fn diff_below(
        &self,
        folder: &RelPath,
        sides: [Side; 2],
        within: &RelPath,
        limit: &mut ComparisonLimit,
        found: &mut BTreeMap<RelPath, (State, State)>,
    ) -> io::Result<()> {
        if sides[0].1 == sides[1].1 || !(folder.is_within(within) || within.is_within(folder)) {
            return Ok(());
        }
        let [old, new] = sides.map(|(_, tree)| tree.map_or(Ok(Arc::default()), |id| self.tree(id)));
        let (trees, unlisted) = ([old?, new?], sides.map(|(state, _)| state.below()));
        let names: BTreeSet<_> =
            trees.iter().flat_map(|tree| tree.iter()).map(|entry| &entry.name).collect();
        limit.enter(folder, names.len())?;
        for name in names {
            let [old, new] = [0, 1].map(|side| {
                let entry = Entry::find(&trees[side], name);
                entry.map_or((&unlisted[side], None), |entry| (&entry.state, entry.tree))
            });
            if old != new {
                let path = folder.join(name);
                self.diff_below(&path, [old, new], within, limit, found)?;
                found.insert(path, (old.0.clone(), new.0.clone()));
            }
        }
        Ok(())
    }
}
