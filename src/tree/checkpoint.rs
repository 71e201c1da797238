//! Checkpoints: storing their records, and looking a path up in one.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::objects::{Objects, Parsed, damaged};
use super::pack_writer::locked;
use super::state::{Entry, Id, Overlay, State};
use crate::disk::{RelPath, StoredPath, differ_only_in_case};
use crate::project::guard::Skip;

/// The state of a whole project. Looking a path up in it, or comparing two, is about source alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checkpoint {
    pub tree: Id,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlay: Option<Id>,
    /// A tree of what `tree` leaves out: data, and each `.git`. None if data was not looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Id>,
    /// An overlay of paths outside the root, from the top of the file system. Only the checkpoints
    /// of a call or an undo have one, and the head never does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Id>,
}

impl Checkpoint {
    pub fn of_tree(tree: Id) -> Self {
        Self { tree, overlay: None, data: None, outside: None }
    }

    pub(super) fn trees(self) -> impl Iterator<Item = Id> {
        [self.tree].into_iter().chain(self.data)
    }

    pub(super) fn overlays(self) -> impl Iterator<Item = Id> {
        self.overlay.into_iter().chain(self.outside)
    }
}

/// What stands for the root, whose own mode is not recorded.
pub(super) const TOP: State = State::Folder { mode: 0 };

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

    /// A project with nothing in it.
    pub fn empty_checkpoint(&self) -> io::Result<Checkpoint> {
        let tree = self.put_tree(Vec::new())?;
        Ok(Checkpoint { data: Some(tree), ..Checkpoint::of_tree(tree) })
    }

    /// `base` with more states laid over it.
    pub fn amended(&self, base: Checkpoint, more: Overlay) -> io::Result<Checkpoint> {
        if more.is_empty() {
            return Ok(base);
        }
        let mut overlay = Overlay::clone(&*self.overlay(base)?);
        overlay.extend(more);
        Ok(Checkpoint { overlay: Some(self.put_overlay(overlay)?), ..base })
    }

    /// `base` with `states` as all that it knows of the outside.
    pub fn with_outside(&self, base: Checkpoint, states: Overlay) -> io::Result<Checkpoint> {
        let outside = (!states.is_empty()).then(|| self.put_overlay(states)).transpose()?;
        Ok(Checkpoint { outside, ..base })
    }

    fn put_overlay(&self, overlay: Overlay) -> io::Result<Id> {
        let stored: Vec<_> =
            overlay.iter().map(|(path, it)| (StoredPath(path.clone()), it)).collect();
        let id = self.put_record(&stored)?;
        locked(&self.parsed).insert(id, Parsed::Overlay(Arc::new(overlay)));
        Ok(id)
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
        checkpoint.overlay.map_or(Ok(Arc::default()), |id| self.read_overlay(id))
    }

    pub fn outside(&self, checkpoint: Checkpoint) -> io::Result<Arc<Overlay>> {
        checkpoint.outside.map_or(Ok(Arc::default()), |id| self.read_overlay(id))
    }

    pub(super) fn read_overlay(&self, id: Id) -> io::Result<Arc<Overlay>> {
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
