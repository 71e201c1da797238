//! Deciding what each path is to become. Nothing in the project is written here.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use crate::diff::{MAX_TEXT_SIZE, merge};
use crate::disk::{RelPath, database};
use crate::project::git;
use crate::project::guard::Skip;
use crate::tree::{self, Area, Checkpoint, Delta, Id, Overlay, Stamp, State, outside};
use crate::turn::model::Rename;
use crate::turn::query::{Change, Changes};
use crate::turn::store::{Reader, Transaction};

/// Why a path cannot simply go back.
#[derive(Clone, Debug, PartialEq)]
pub enum Hindrance {
    Conflict(String),
    Unprotected(Skip),
}

/// Something that only `--full` takes back.
pub struct Rest {
    /// What the turns did to it.
    pub reason: String,
    /// Whether it is more than an addition.
    pub is_loss: bool,
    pub area: Area,
}

pub struct Plan {
    /// The project as it was just captured.
    pub now: Checkpoint,
    /// What has been looked at since.
    pub probed: Overlay,
    pub force: bool,
    pub wanted: BTreeMap<RelPath, State>,
    /// The paths that go back as data and not as source. A `.git` stands for all in it.
    pub data: BTreeSet<RelPath>,
    pub renames: Vec<Rename>,
    /// The content of merges and of refs, which is not stored yet.
    pub merged: HashMap<Id, Vec<u8>>,
    pub hindered: BTreeMap<RelPath, Hindrance>,
    pub rest: BTreeMap<RelPath, Rest>,
    /// What could have gone back, and was not asked for.
    pub left_out: BTreeSet<RelPath>,
    /// What goes back only in some of its hunks.
    pub partly: BTreeSet<RelPath>,
    /// The user's changes during the turns, which stay.
    pub kept: BTreeSet<RelPath>,
}

impl Plan {
    pub fn new(now: Checkpoint, force: bool) -> Self {
        let (probed, wanted, merged, hindered, left_out, kept) = Default::default();
        let (data, renames, rest, partly) = Default::default();
        Self {
            now,
            probed,
            force,
            wanted,
            data,
            renames,
            merged,
            hindered,
            rest,
            left_out,
            partly,
            kept,
        }
    }

    pub fn is_data(&self, path: &RelPath) -> bool {
        self.data.contains(path)
            || git::folder_around(path).is_some_and(|it| self.data.contains(&it))
    }

    pub fn is_idle(&self) -> bool {
        self.wanted.is_empty() && self.renames.is_empty()
    }

    /// A file with these bytes, which is stored if the plan is carried out.
    pub fn new_file(&mut self, bytes: Vec<u8>, mode: u32) -> State {
        let (id, size) = (Id::of(&bytes), bytes.len() as u64);
        self.merged.insert(id, bytes);
        State::File { id, mode, size }
    }

    /// Content that is stored, or that this plan has made.
    pub fn read(&self, store: &Reader, id: Id) -> io::Result<Vec<u8>> {
        self.merged.get(&id).cloned().map_or_else(|| store.objects.read(id), Ok)
    }

    /// A file is read again, and stored. The capture went by its stat, which a write through a memory
    /// map need not move.
    pub fn current(&mut self, store: &Reader, path: &RelPath) -> io::Result<State> {
        if let Some(state) = self.probed.get(path) {
            return Ok(state.clone());
        }
        if path.is_outside() {
            return self.probe(store, path, outside::MAX_SIZE);
        }
        let state = store.objects.lookup_with_data(self.now, path)?;
        let max_size = match state {
            State::File { .. } => u64::MAX,
            _ if state.is_out_of_reach() => max_file_size(store),
            _ => return Ok(state),
        };
        self.probe(store, path, max_size)
    }

    /// Looks at the disk, whatever the capture says.
    pub fn probe(&mut self, store: &Reader, path: &RelPath, max_size: u64) -> io::Result<State> {
        let state = tree::probe(&store.project.dir_for(path)?, &store.objects, path, max_size)?;
        self.probed.insert(path.clone(), state.clone());
        Ok(state)
    }

    /// Like [`Self::current`], for what is not going to be replaced: no large file is read.
    pub fn captured(&mut self, store: &Reader, path: &RelPath) -> io::Result<State> {
        match path.is_outside() {
            true => self.current(store, path),
            false => store.objects.lookup_with_data(self.now, path),
        }
    }

    /// What a file held that was left as `state` without being stored, if it has not changed since.
    pub fn unless_changed(
        &mut self,
        store: &Reader,
        path: &RelPath,
        state: &State,
    ) -> io::Result<State> {
        let stat = || store.project.dir_for(path).ok()?.stat_path(path).ok()?;
        match state.stamp() {
            Some(stamp) if stat().is_some_and(|stat| stamp == Stamp::from(&stat)) => {
                self.current(store, path)
            }
            _ => Ok(state.clone()),
        }
    }

    pub fn take_back(&mut self, store: &mut Transaction, changes: &Changes) -> io::Result<()> {
        let mut by_path = changes.by_path.clone();
        for (path, changes) in &mut by_path {
            for change in changes.iter_mut() {
                if let Some(saved) = safety_copy_of(store, path, &change.after) {
                    change.after = saved;
                } else if change.before.is_held() || change.after.skip() == Some(Skip::NotYetSaved)
                {
                    change.after = self.unless_changed(store, path, &change.after)?;
                }
                if change.area != Area::Source {
                    self.data.insert(path.clone());
                }
            }
            self.examine(store, path, changes)?;
        }
        // A merge has to read what was looked at.
        store.objects_mut().seal()?;

        for (path, changes) in &by_path {
            let current = self.current(store, path)?;
            let mut outcome = Ok(current.clone());
            for change in changes.iter().rev() {
                let Ok(state) = outcome else { break };
                outcome = self.without(store, change, state)?;
            }
            match outcome {
                Ok(state) if state == current => {}
                Ok(state) => drop(self.wanted.insert(path.clone(), state)),
                // An earlier attempt got this path all the way back.
                Err(_) if changes.first().is_some_and(|oldest| oldest.before == current) => {}
                Err(hindrance) => drop(self.hindered.insert(path.clone(), hindrance)),
            }
        }
        Ok(())
    }

    /// A file over the size guard is read if it may be one that ckpt itself wrote there.
    fn examine(&mut self, store: &Reader, path: &RelPath, changes: &[Change]) -> io::Result<()> {
        let State::Skipped { why: Skip::ExceedsSizeLimit, stamp: Some(stamp) } =
            self.current(store, path)?
        else {
            return Ok(());
        };
        let mut sides = changes.iter().flat_map(|change| [&change.before, &change.after]);
        if sides.any(|side| matches!(side, State::File { size, .. } if *size == stamp.size)) {
            self.probe(store, path, stamp.size)?;
        }
        Ok(())
    }

    /// What `now` becomes without `change`.
    fn without(
        &mut self,
        store: &Reader,
        change: &Change,
        now: State,
    ) -> io::Result<Result<State, Hindrance>> {
        let [before, after] =
            [&change.before, &change.after].map(|side| store.objects.unless_purged(side.clone()));
        if now == before {
            return Ok(Ok(now));
        }
        // What a turn made, and ckpt never held, is not ckpt's to remove.
        let never_held = after.skip().filter(|_| before == State::Absent);
        if let Some(why) = before.skip().or(never_held).or(unreplaceable(&now)) {
            return Ok(Err(Hindrance::Unprotected(why)));
        }
        let result = match (&before, &after, &now) {
            _ if change.unclear => Err("it is unclear who changed it"),
            _ if now == after => Ok(before.clone()),
            (State::Absent, State::Folder { .. }, State::Folder { .. }) => Ok(State::Absent),
            (State::Folder { .. }, State::Absent, State::Folder { .. }) => Ok(now),
            (State::File { .. }, State::File { .. }, State::File { .. }) => {
                self.merge(store, [&before, &after, &now])?.ok_or("the same part was edited since")
            }
            (.., State::Absent) => Err("it was removed since"),
            _ => Err("it was changed since"),
        };
        Ok(result.or_else(|why| {
            if self.force { Ok(before) } else { Err(Hindrance::Conflict(why.into())) }
        }))
    }

    /// Content and mode go back separately, so a later `chmod` is an edit like any other.
    fn merge(&mut self, store: &Reader, files: [&State; 3]) -> io::Result<Option<State>> {
        let parts = files.map(|file| match *file {
            State::File { id, mode, size } => Some(((id, size), mode)),
            _ => None,
        });
        let [Some(before), Some(after), Some(now)] = parts else { return Ok(None) };
        let Some(mode) = without_change(before.1, after.1, now.1) else { return Ok(None) };
        if let Some((id, size)) = without_change(before.0, after.0, now.0) {
            return Ok(Some(State::File { id, mode, size }));
        }
        let contents = [before.0, after.0, now.0];
        if contents.iter().any(|&(_, size)| size > MAX_TEXT_SIZE) {
            return Ok(None);
        }
        let [before, after, now] = contents.map(|(id, _)| self.read(store, id));
        Ok(merge(&after?, &before?, &now?).map(|bytes| self.new_file(bytes, mode)))
    }

    /// Keeps what is in `selected`, and the removal of the folders above it. A repository or a
    /// database is kept or left out whole.
    pub fn narrow(&mut self, selected: &[RelPath], databases: &BTreeSet<RelPath>) {
        let whole = |path: &RelPath| {
            let database = || database::owner_at(path).filter(|main| databases.contains(main));
            git::folder_around(path).or_else(database).unwrap_or_else(|| path.clone())
        };
        let selected: Vec<_> = selected.iter().map(whole).collect();
        let is_selected = |path: &RelPath| selected.iter().any(|it| whole(path).is_within(it));
        let is_above = |path: &RelPath| selected.iter().any(|selected| selected.is_within(path));
        let is_kept = |path: &RelPath, state: &State| {
            is_selected(path) || *state == State::Absent && is_above(path)
        };
        let wanted = self.wanted.extract_if(.., |path, state| !is_kept(path, state));
        self.left_out.extend(wanted.map(|(path, _)| path));
        let hindered = self.hindered.extract_if(.., |path, _| !is_selected(path));
        let conflicts = hindered.filter(|(_, why)| matches!(why, Hindrance::Conflict(_)));
        self.left_out.extend(conflicts.map(|(path, _)| path));
        let rest = self.rest.extract_if(.., |path, _| !is_selected(path));
        self.left_out.extend(rest.map(|(path, _)| path));
        let renames =
            self.renames.extract_if(.., |it| !is_selected(&it.from.0) && !is_selected(&it.to.0));
        for Rename { from, to, .. } in renames {
            self.wanted.retain(|path, _| !path.is_within(&from.0));
            self.left_out.extend([from.0, to.0]);
        }
    }

    /// What is left to write, in order.
    pub fn take_deltas(&mut self, store: &Reader) -> io::Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        for (path, after) in std::mem::take(&mut self.wanted) {
            let before = self.current(store, &path)?;
            if before != after {
                deltas.push(Delta { path, before, after });
            }
        }
        Ok(deltas)
    }

    /// Whether something more could be done for `path` after this plan.
    pub fn leaves_open(&self, path: &RelPath) -> bool {
        with_its_wholes(path).any(|path| {
            self.left_out.contains(&path) && !self.wanted.contains_key(&path)
                || self.partly.contains(&path)
                || matches!(self.hindered.get(&path), Some(Hindrance::Conflict(_)))
        })
    }

    pub fn leaves_to_full(&self, path: &RelPath) -> bool {
        with_its_wholes(path).any(|path| self.rest.contains_key(&path))
    }
}

/// `path`, and each database or repository that it may be part of.
fn with_its_wholes(path: &RelPath) -> impl Iterator<Item = RelPath> {
    let in_git = path.ancestors().filter(|folder| git::folder_around(folder).is_some());
    in_git.chain(database::owner_at(path)).chain([path.clone()])
}

/// Going back must be able to read whatever a retained turn could, however low the limit is now.
fn max_file_size(store: &Reader) -> u64 {
    let of_turns = store.timeline.turns.values().map(|turn| turn.limits.max_file_size);
    of_turns.fold(store.timeline.head.limits.max_file_size, u64::max)
}

/// What a file over the size guard held, if an earlier undo saved it before replacing it.
fn safety_copy_of(store: &Reader, path: &RelPath, state: &State) -> Option<State> {
    state.skip().filter(|&why| why == Skip::ExceedsSizeLimit)?;
    store.timeline.undos.values().find_map(|undo| {
        let scanned = store.objects.lookup(Checkpoint { overlay: None, ..undo.from }, path).ok()?;
        store
            .objects
            .lookup(undo.from, path)
            .ok()
            .filter(|saved| scanned == *state && saved.is_held())
    })
}

/// Why no safety copy can be made of it, if none can.
pub fn unreplaceable(state: &State) -> Option<Skip> {
    state.skip().filter(|&why| why != Skip::ExceedsSizeLimit)
}

/// `now` without the change from `before` to `after`, where that takes no merge.
fn without_change<T: PartialEq>(before: T, after: T, now: T) -> Option<T> {
    if now == after { Some(before) } else { (before == after || now == before).then_some(now) }
}
