//! Checkpoints: storing their records, and looking a path up in one.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::objects::{Objects, Parsed, damaged};
use super::pack_writer::locked;
use super::state::{Entry, Id, Overlay, Stamp, State};
use crate::disk::{Account, RelPath, StoredPath, meant_by};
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
    /// of a call, a traced span or an undo have one, and the head never does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Id>,
    /// A tree of the project's git folder, if that lies outside the root. Its paths start from the top too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub around: Option<Id>,
    /// An overlay with a dump of each database that the user has named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub servers: Option<Id>,
    /// Which of the git folder's linked worktrees the project is in, by [`Self::key_of_worktree`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<u32>,
    /// The permission bits of the project's own folder. Formats 1 and 2 did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root_mode: Option<u32>,
}

impl Checkpoint {
    pub fn of_tree(tree: Id) -> Self {
        Self {
            tree,
            overlay: None,
            data: None,
            outside: None,
            around: None,
            servers: None,
            worktree: None,
            root_mode: None,
        }
    }

    pub fn without_outside(self) -> Self {
        Self { outside: None, ..self }
    }

    /// `name` is that of its folder in `worktrees/`.
    pub fn key_of_worktree(name: &[u8]) -> u32 {
        xxhash_rust::xxh3::xxh3_64(name) as u32
    }

    pub(super) fn trees(self) -> impl Iterator<Item = Id> {
        [self.tree].into_iter().chain(self.data).chain(self.around)
    }

    pub(super) fn overlays(self) -> impl Iterator<Item = Id> {
        self.overlay.into_iter().chain(self.outside).chain(self.servers)
    }
}

/// What stands for the root, whose own mode is in no tree.
pub(super) const TOP: State = State::Folder { mode: 0 };

/// Whether a folder could have these names, in this order.
pub(super) fn is_listing<'a>(mut names: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    names.clone().is_sorted_by(|a, b| a < b) && names.all(RelPath::is_name)
}

impl Objects {
    /// It can be read before it is sealed.
    pub(super) fn put_tree(&self, entries: Vec<Entry>) -> io::Result<Id> {
        let owners: Vec<_> =
            entries.iter().enumerate().filter_map(|(at, entry)| Some((at, entry.owner?))).collect();
        let id = self.put_with_owners(&entries, &owners)?;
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
        Ok(Checkpoint { overlay: Some(self.put_overlay(overlay, &[])?), ..base })
    }

    /// `base` with `states` as all that it knows of the outside.
    pub fn with_outside(&self, base: Checkpoint, states: Overlay) -> io::Result<Checkpoint> {
        self.with_outside_owned(base, states, |_| None)
    }

    /// The same, with whose each of them is. Only root has any use for that.
    pub fn with_outside_owned(
        &self,
        base: Checkpoint,
        states: Overlay,
        owner_of: impl Fn(&RelPath) -> Option<Account>,
    ) -> io::Result<Checkpoint> {
        let owners: Vec<_> = states
            .keys()
            .enumerate()
            .filter_map(|(at, path)| Some((at, owner_of(path)?)))
            .collect();
        let outside =
            (!states.is_empty()).then(|| self.put_overlay(states, &owners)).transpose()?;
        Ok(Checkpoint { outside, ..base })
    }

    /// What [`Self::with_outside_owned`] was told, by paths that are marked as outside.
    pub fn owners_outside(&self, checkpoint: Checkpoint) -> Option<Vec<(RelPath, Account)>> {
        let bytes = self.read(checkpoint.outside?).ok()?;
        let (stored, rest) = postcard::take_from_bytes::<Vec<(StoredPath, State)>>(&bytes).ok()?;
        let owners: Vec<(usize, Account)> = postcard::from_bytes(rest).ok()?;
        owners
            .into_iter()
            .map(|(at, owner)| Some((stored.get(at)?.0.0.marked_outside(), owner)))
            .collect()
    }

    pub(super) fn put_overlay(
        &self,
        overlay: Overlay,
        owners: &[(usize, Account)],
    ) -> io::Result<Id> {
        let stored: Vec<_> =
            overlay.iter().map(|(path, it)| (StoredPath(path.clone()), it)).collect();
        let id = self.put_with_owners(&stored, owners)?;
        locked(&self.parsed).insert(id, Parsed::Overlay(Arc::new(overlay)));
        Ok(id)
    }

    /// `owners` are by position in `list`.
    fn put_with_owners(
        &self,
        list: &impl Serialize,
        owners: &[(usize, Account)],
    ) -> io::Result<Id> {
        if owners.is_empty() { self.put_record(list) } else { self.put_record(&(list, owners)) }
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
        let bytes = self.read(id)?;
        let (mut entries, rest) =
            postcard::take_from_bytes::<Vec<Entry>>(&bytes).map_err(|_| damaged(id))?;
        for (at, owner) in postcard::from_bytes::<Vec<(usize, Account)>>(rest).unwrap_or_default() {
            entries.get_mut(at).ok_or_else(|| damaged(id))?.owner = Some(owner);
        }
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
            let Some(entry) = Entry::find(&entries, name) else { return Ok(State::Absent) };
            (state, tree) = (entry.state.clone(), entry.tree);
        }
        Ok(state)
    }

    /// `path` as `checkpoint` spells it.
    pub fn respell(
        &self,
        checkpoint: Checkpoint,
        path: &RelPath,
        ignores_case: bool,
    ) -> io::Result<RelPath> {
        if path.is_server() || self.view(checkpoint).state(path)?.is_held() {
            return Ok(path.clone());
        }
        let overlay = self.overlay(checkpoint)?;
        let held: Vec<_> =
            overlay.iter().filter(|(_, state)| state.is_held()).map(|(path, _)| path).collect();
        if let Some(watched) =
            meant_by(path.as_bytes(), &held, |path| path.as_bytes(), ignores_case).pop()
        {
            return Ok(watched.clone());
        }
        let (mut spelled, mut tree) = (RelPath::ROOT, Some(checkpoint.tree));
        for name in path.names() {
            let entries = tree.map(|id| self.tree(id)).transpose()?.unwrap_or_default();
            let entry = meant_by(name, &entries, |entry| &entry.name, ignores_case).pop();
            spelled = spelled.join(entry.as_ref().map_or(name, |entry| &entry.name));
            tree = entry.and_then(|entry| entry.tree);
        }
        Ok(spelled)
    }

    /// Purged content reads as skipped, until a later capture finds the same bytes again. Its stamp is
    /// made up, and only tells one such file from another.
    pub(super) fn unless_purged(&self, state: State) -> State {
        match state {
            State::File { id, mode, size } if self.purged.contains(&id) && !self.has(id) => {
                let stamp = Stamp { mtime: mode.into(), ..Stamp::standing_for(id, size) };
                State::Skipped { why: Skip::Purged, stamp: Some(stamp) }
            }
            _ => state,
        }
    }
}
