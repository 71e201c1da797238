//! Checkpoints: looking a path up in one, and comparing two.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::extent::Walk;
use super::objects::{Objects, damaged};
use super::pack_writer::locked;
use super::state::{Entry, Id, State};
use crate::disk::{RelPath, StoredPath, differ_only_in_case};
use crate::project::guard::Skip;

/// The state of a whole project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checkpoint {
    pub tree: Id,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlay: Option<Id>,
}

/// States that override a tree's: what a scan does not reach, and what ckpt has just written.
pub type Overlay = BTreeMap<RelPath, State>;

/// One path in two states.
#[derive(Clone, Debug)]
pub struct Delta {
    pub path: RelPath,
    pub before: State,
    pub after: State,
}

#[derive(Clone)]
pub enum Parsed {
    Tree(Arc<Vec<Entry>>),
    Overlay(Arc<Overlay>),
}

/// One side of a comparison: what is at a path, and the tree below it.
type Side<'a> = (&'a State, Option<Id>);

const TOP: State = State::Folder { mode: 0 };

/// Whether a folder could have these names, in this order.
pub(super) fn is_listing<'a>(mut names: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    names.clone().is_sorted_by(|a, b| a < b) && names.all(RelPath::is_name)
}

impl Objects {
    /// It can be read before it is sealed.
    pub(super) fn put_tree(&self, entries: Vec<Entry>) -> io::Result<Id> {
        let id = self.put_record(&entries)?;
        locked(&self.parsed).insert(id, Parsed::Tree(Arc::new(entries)));
        Ok(id)
    }

    /// `base` with more states laid over it.
    pub fn amended(&self, base: Checkpoint, more: Overlay) -> io::Result<Checkpoint> {
        if more.is_empty() {
            return Ok(base);
        }
        let mut overlay = Overlay::clone(&*self.overlay(base)?);
        overlay.extend(more);
        let stored: Vec<_> =
            overlay.iter().map(|(path, it)| (StoredPath(path.clone()), it)).collect();
        let id = self.put_record(&stored)?;
        locked(&self.parsed).insert(id, Parsed::Overlay(Arc::new(overlay)));
        Ok(Checkpoint { overlay: Some(id), ..base })
    }

    /// Everything hangs on these, so one that is there is checked before it is shared.
    fn put_record(&self, record: &impl Serialize) -> io::Result<Id> {
        let bytes = postcard::to_stdvec(record).map_err(io::Error::other)?;
        self.put_bytes(&bytes, true, Self::is_intact)
    }

    pub(super) fn tree(&self, id: Id) -> io::Result<Arc<Vec<Entry>>> {
        if let Some(Parsed::Tree(entries)) = locked(&self.parsed).get(&id) {
            return Ok(entries.clone());
        }
        let entries: Vec<Entry> = postcard::from_bytes(&self.read(id)?).map_err(|_| damaged(id))?;
        let only_folders_hold = entries.iter().all(|it| it.tree.is_none() || it.state.is_folder());
        if !only_folders_hold || !is_listing(entries.iter().map(|entry| &entry.name[..])) {
            return Err(damaged(id));
        }
        let entries = Arc::new(entries);
        locked(&self.parsed).insert(id, Parsed::Tree(entries.clone()));
        Ok(entries)
    }

    pub fn overlay(&self, checkpoint: Checkpoint) -> io::Result<Arc<Overlay>> {
        let Some(id) = checkpoint.overlay else { return Ok(Arc::default()) };
        if let Some(Parsed::Overlay(overlay)) = locked(&self.parsed).get(&id) {
            return Ok(overlay.clone());
        }
        let stored: Vec<(StoredPath, State)> =
            postcard::from_bytes(&self.read(id)?).map_err(|_| damaged(id))?;
        let overlay: Arc<Overlay> =
            Arc::new(stored.into_iter().map(|(it, state)| (it.0, state)).collect());
        locked(&self.parsed).insert(id, Parsed::Overlay(overlay.clone()));
        Ok(overlay)
    }

    pub fn lookup(&self, checkpoint: Checkpoint, path: &RelPath) -> io::Result<State> {
        if let Some(state) = self.overlay(checkpoint)?.get(path) {
            return Ok(state.clone());
        }
        let (mut state, mut tree) = (TOP, Some(checkpoint.tree));
        for name in path.names() {
            let Some(id) = tree else { return Ok(state.below()) };
            let entries = self.tree(id)?;
            let Ok(at) = entries.binary_search_by(|entry| entry.name[..].cmp(name)) else {
                return Ok(State::Absent);
            };
            (state, tree) = (entries[at].state.clone(), entries[at].tree);
        }
        Ok(state)
    }

    /// `path` as `checkpoint` spells it, for a file system that ignores case.
    pub fn respell(&self, checkpoint: Checkpoint, path: &RelPath) -> io::Result<RelPath> {
        if self.lookup(checkpoint, path)?.is_held() {
            return Ok(path.clone());
        }
        let overlay = self.overlay(checkpoint)?;
        let is_path = |it: &&RelPath| differ_only_in_case(it.as_bytes(), path.as_bytes());
        let mut held = overlay.iter().filter(|(_, state)| state.is_held()).map(|(it, _)| it);
        if let Some(watched) = held.find(is_path) {
            return Ok(watched.clone());
        }
        let (mut spelled, mut tree) = (RelPath::ROOT, Some(checkpoint.tree));
        for name in path.names() {
            let entries = tree.map(|id| self.tree(id)).transpose()?.unwrap_or_default();
            let entry = entries.iter().find(|it| differ_only_in_case(&it.name, name));
            spelled = spelled.join(entry.map_or(name, |it| &it.name));
            tree = entry.and_then(|it| it.tree);
        }
        Ok(spelled)
    }

    /// Every path at or below `within` whose state differs, in order. With no `old`, every path.
    pub fn diff(
        &self,
        old: Option<Checkpoint>,
        new: Checkpoint,
        within: &RelPath,
    ) -> io::Result<Vec<Delta>> {
        let mut found = BTreeMap::new();
        let roots = [old.map(|old| old.tree), Some(new.tree)];
        let (sides, walk) = (roots.map(|root| (&TOP, root)), &mut Walk::new(self, roots));
        self.diff_below(&RelPath::ROOT, sides, within, walk, &mut found)?;
        for checkpoint in old.into_iter().chain([new]) {
            for path in self.overlay(checkpoint)?.keys() {
                let before = old.map_or(Ok(State::Absent), |old| self.lookup(old, path))?;
                found.insert(path.clone(), (before, self.lookup(new, path)?));
            }
        }
        let deltas = found.into_iter().map(|(path, (before, after))| Delta { path, before, after });
        Ok(deltas.filter(|it| it.before != it.after && it.path.is_within(within)).collect())
    }

    fn diff_below(
        &self,
        folder: &RelPath,
        sides: [Side; 2],
        within: &RelPath,
        walk: &mut Walk,
        found: &mut BTreeMap<RelPath, (State, State)>,
    ) -> io::Result<()> {
        if sides[0].1 == sides[1].1 || !(folder.is_within(within) || within.is_within(folder)) {
            return Ok(());
        }
        let [old, new] = sides.map(|(_, tree)| tree.map_or(Ok(Arc::default()), |id| self.tree(id)));
        let (trees, unlisted) = ([old?, new?], sides.map(|(state, _)| state.below()));
        let names: BTreeSet<_> = trees.iter().flat_map(|it| it.iter()).map(|it| &it.name).collect();
        walk.enter(folder, names.len())?;
        for name in names {
            let [old, new] = [0, 1].map(|side| {
                let at = trees[side].binary_search_by(|entry| entry.name.cmp(name));
                let entry = at.ok().map(|at| &trees[side][at]);
                entry.map_or((&unlisted[side], None), |entry| (&entry.state, entry.tree))
            });
            if old != new {
                let path = folder.join(name);
                self.diff_below(&path, [old, new], within, walk, found)?;
                found.insert(path, (old.0.clone(), new.0.clone()));
            }
        }
        Ok(())
    }

    /// Purged content reads as skipped, until a later capture finds the same bytes again.
    pub fn unless_purged(&self, state: State) -> State {
        match state.content() {
            Some(id) if self.purged.contains(&id) && !self.has(id) => {
                State::Skipped { why: Skip::Purged, stamp: None }
            }
            _ => state,
        }
    }
}
