//! Paths outside the root, which are saved only because a call names them, or a traced command touches them.
//!
//! Their states are an [`Overlay`] whose paths start from [`Project::top`]. A path that it lacks is
//! absent, unless it lies below a folder that was skipped.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;
use std::{fs, io};

use super::intake::Intake;
use super::probe::state_of;
use super::scope::max_data_files;
use super::{Delta, FolderKind, Objects, Overlay, Stamp, State, torn};
use crate::disk::engines::Engine;
use crate::disk::{Dir, Kind, Obstacle, RelPath, Stat, database, real_path};
use crate::project::git;
use crate::project::gitignore::GitRules;
use crate::project::guard::{Skip, is_dependency};
use crate::project::rebuildable::is_rebuildable;
use crate::project::{Project, stores};

/// What a build or an install makes again gets no more than this, of what is left at the end.
const REBUILDABLE_SIZE: u64 = 256 << 20;
pub(super) const REBUILDABLE_FILES: usize = 10_000;
/// What is not saved is still named, up to this many times as many paths. Past that, whole folders are skipped.
const NAMES_PER_FILE: usize = 5;
/// A name that a folder listed, and that there was no time to look at.
pub(super) const UNSEEN: State = State::Skipped { why: Skip::OverBudget, stamp: None };

#[derive(Clone, Copy)]
pub struct Room<'a> {
    pub size: u64,
    /// How much of that is read now. Past it, the files at or below `can_wait` are marked as not yet saved.
    pub at_once: u64,
    pub can_wait: &'a [RelPath],
}

impl Room<'_> {
    pub fn of(size: u64) -> Self {
        Self { size, at_once: u64::MAX, can_wait: &[] }
    }
}

/// Stores what is at and below each of `targets`, as far as it fits.
pub fn save(
    project: &Project,
    objects: &Objects,
    targets: &[RelPath],
    room: Room,
) -> io::Result<Overlay> {
    let mut walk = Walk::new(project, objects, &NOTHING, room)?;
    let mut databases = BTreeMap::new();
    for target in targets {
        let database =
            databases.entry(target.parent()).or_insert_with(|| walk.database_around(target));
        let top = database.clone().unwrap_or_else(|| walk.first_missing(target));
        if is_made_again(top.name()) {
            walk.postponed.push(top)
        } else {
            walk.pending.push_back(top)
        }
    }
    walk.finish()
}

/// Stores each of `paths` with the rest of its database, and nothing else that is in a folder.
pub fn save_exactly(
    project: &Project,
    objects: &Objects,
    paths: &[RelPath],
    room: Room,
) -> io::Result<Overlay> {
    let mut walk = Walk { enters_folders: false, ..Walk::new(project, objects, &NOTHING, room)? };
    let mut databases = BTreeMap::new();
    for path in paths {
        let database = databases.entry(path.parent()).or_insert_with(|| walk.database_around(path));
        walk.pending.extend(database.take().into_iter().chain([path.clone()]));
    }
    walk.finish()
}

/// The same paths as in `earlier`, as they are now. What it holds is sure to fit again, and what it
/// skipped is not read, so that the two differ only where the disk does. `size` is for what is new.
pub fn save_again(
    project: &Project,
    objects: &Objects,
    earlier: &Overlay,
    size: u64,
) -> io::Result<Overlay> {
    let mut walk = Walk::new(project, objects, earlier, Room::of(size))?;
    walk.pending = earlier.keys().cloned().collect();
    walk.finish()
}

/// For `targets` that have been changed already, so that all there is to know is their names.
pub fn missed(project: &Project, objects: &Objects, targets: &[RelPath]) -> io::Result<Overlay> {
    let mut walk = Walk::new(project, objects, &NOTHING, Room::of(0))?;
    for target in targets {
        walk.note(target.clone(), State::Skipped { why: Skip::NotYetSaved, stamp: None });
    }
    walk.finish()
}

/// Every path whose state differs, in order.
pub fn diff(before: &Overlay, after: &Overlay) -> Vec<Delta> {
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let delta = |path: &RelPath| Delta {
        path: path.clone(),
        before: lookup(before, path),
        after: lookup(after, path),
    };
    paths.into_iter().map(delta).filter(|delta| delta.before != delta.after).collect()
}

pub(super) fn lookup(states: &Overlay, path: &RelPath) -> State {
    let above = || path.ancestors().filter_map(|folder| states.get(&folder)).last();
    states.get(path).cloned().or_else(|| above().map(State::below)).unwrap_or(State::Absent)
}

/// The first of `paths` with which they have more than `size`, or more files than a call can save. What is made again
/// does not count.
pub fn first_too_large<'p>(
    paths: impl IntoIterator<Item = &'p Path>,
    size: u64,
) -> Option<&'p Path> {
    let (mut bytes, mut files) = (0u64, 0);
    paths
        .into_iter()
        .filter(|path| !path.iter().any(|name| name == ".cache" || name == "Caches"))
        .find(|top| {
            let mut pending = vec![top.to_path_buf()];
            while let Some(path) =
                pending.pop().filter(|_| bytes <= size && files <= max_data_files())
            {
                match path.symlink_metadata() {
                    Ok(found) if found.is_file() => {
                        (bytes, files) = (bytes.saturating_add(found.len()), files + 1)
                    }
                    Ok(found)
                        if found.is_dir()
                            && !is_made_again(
                                path.file_name().unwrap_or_default().as_encoded_bytes(),
                            ) =>
                    {
                        pending.extend(
                            fs::read_dir(path)
                                .into_iter()
                                .flatten()
                                .flatten()
                                .map(|entry| entry.path()),
                        );
                    }
                    _ => {}
                }
            }
            bytes > size || files > max_data_files()
        })
}

fn is_made_again(folder: &[u8]) -> bool {
    is_dependency(folder) || is_rebuildable(folder, true)
}

/// The project, the turn stores and the system's folders. Nothing in them is saved or written as
/// outside.
pub struct OffLimits {
    own: Vec<RelPath>,
}

impl OffLimits {
    pub fn new(project: &Project) -> Self {
        let stores = stores::home().into_iter().chain(stores::folder_for(project.root()));
        let own =
            stores.filter_map(|folder| real_path(&folder).ok()).chain([project.root().to_owned()]);
        Self { own: own.filter_map(|folder| project.below_top(&folder)).collect() }
    }

    /// Every checkpoint has that already.
    fn and_repository_of(mut self, project: &Project) -> Self {
        self.own.extend(own_repository(project).and_then(|folder| folder.outside()));
        self
    }

    pub fn covers(&self, path: &RelPath) -> bool {
        // What is in these is no file of the user's, and reading it can block or have effects.
        let mut names = path.names();
        let is_the_systems = match names.next() {
            Some(b"dev") => names.next() != Some(b"shm"),
            top => matches!(top, Some(b"proc" | b"sys")),
        };
        is_the_systems || path.is_within_any(&self.own)
    }
}

/// The project's git folder, if that lies outside the root.
pub fn own_repository(project: &Project) -> Option<RelPath> {
    Some(GitRules::for_turns(project.root()).repository.outside(project.root())?.folder)
}

static NOTHING: Overlay = Overlay::new();

/// It goes breadth first, so that one deep folder does not take all the room.
struct Walk<'a> {
    project: &'a Project,
    objects: &'a Objects,
    earlier: &'a Overlay,
    top: Dir,
    off_limits: OffLimits,
    /// Otherwise only a database's.
    enters_folders: bool,
    pending: VecDeque<RelPath>,
    /// Folders that a build or an install makes again get the room that is left at the end.
    postponed: Vec<RelPath>,
    /// The engines' folders, each with its files' stamps from before any was read.
    databases: Vec<(RelPath, &'static Engine, BTreeMap<RelPath, Stamp>)>,
    states: Overlay,
    /// What is left of it.
    room: Room<'a>,
    files_left: usize,
    names_left: usize,
}

impl<'a> Walk<'a> {
    fn new(
        project: &'a Project,
        objects: &'a Objects,
        earlier: &'a Overlay,
        room: Room<'a>,
    ) -> io::Result<Self> {
        Ok(Self {
            project,
            objects,
            earlier,
            top: Dir::open_top(project.top())?,
            off_limits: OffLimits::new(project).and_repository_of(project),
            enters_folders: true,
            pending: VecDeque::new(),
            postponed: Vec::new(),
            databases: Vec::new(),
            states: Overlay::new(),
            room: Room { size: room.size.min(stores::room(project.root())), ..room },
            files_left: max_data_files(),
            names_left: NAMES_PER_FILE * max_data_files(),
        })
    }

    /// The folders that have to be made for a target are the call's work too.
    fn first_missing(&self, target: &RelPath) -> RelPath {
        let is_missing = |folder: &RelPath| matches!(self.top.stat_path(folder), Ok(None));
        let missing = is_missing(&target.parent()).then(|| target.ancestors().find(is_missing));
        missing.flatten().unwrap_or_else(|| target.clone())
    }

    /// An engine's folder is saved whole, whichever of its files is named.
    fn database_around(&self, target: &RelPath) -> Option<RelPath> {
        target.ancestors().skip(1).find(|folder| {
            let Ok(Some(dir)) = self.top.descend(folder) else { return false };
            Engine::of_dir(&dir).is_some() && !matches!(dir.stat(git::FOLDER), Ok(Some(_)))
        })
    }

    fn finish(mut self) -> io::Result<Overlay> {
        // The entries of one folder come one after another.
        let mut parent = (RelPath::ROOT, Ok(Some(self.top.clone())));
        while let Some(path) = self.pending.pop_front().or_else(|| self.next_postponed()) {
            if path.is_root() {
                continue;
            }
            if self.is_too_late_for(&path) {
                self.note(path, UNSEEN);
                continue;
            }
            if parent.0 != path.parent() {
                parent = (path.parent(), self.top.descend_exactly(&path.parent()));
            }
            match &parent.1 {
                Ok(Some(dir)) => self.visit(dir, path)?,
                Err(error) if Obstacle::behind(error).is_none() => {
                    self.note(path, State::UNREADABLE);
                }
                _ => self.note(path, State::Absent),
            }
        }
        for (root, engine, stamps) in &self.databases {
            if torn::stamps(&self.top, engine, root) != *stamps {
                let mut parts = self.states.clone();
                parts
                    .retain(|path, _| path.is_within(root) && !engine.is_passing(path.below(root)));
                self.objects.mark_torn_apart(root, &parts)?;
                for (path, _) in
                    parts.iter().filter(|(_, state)| state.skip() == Some(Skip::NotYetSaved))
                {
                    self.states
                        .insert(path.clone(), State::Skipped { why: Skip::Torn, stamp: None });
                }
            }
        }
        Ok(self.states)
    }

    /// A drive has so many names that a stat of each one left would outlast the hook, and lose what it has saved.
    fn is_too_late_for(&self, path: &RelPath) -> bool {
        self.project.is_late()
            && self.earlier.get(path).is_none_or(|earlier| *earlier == UNSEEN)
            && self.states.get(&path.parent()).is_some_and(State::is_folder)
    }

    fn next_postponed(&mut self) -> Option<RelPath> {
        self.room.size = self.room.size.min(REBUILDABLE_SIZE);
        self.files_left = self.files_left.min(REBUILDABLE_FILES);
        self.names_left = self.names_left.min(NAMES_PER_FILE * REBUILDABLE_FILES);
        self.postponed.pop()
    }

    fn note(&mut self, path: RelPath, state: State) {
        if self.is_due(&path) {
            self.states.insert(path, state);
        }
    }

    fn is_due(&self, path: &RelPath) -> bool {
        !self.states.contains_key(path) && !self.off_limits.covers(path)
    }

    fn visit(&mut self, dir: &Dir, path: RelPath) -> io::Result<()> {
        if !self.is_due(&path) {
            return Ok(());
        }
        let name = path.name();
        let owner = database::owner_of(name).map(|owner| path.parent().join(owner));
        if let Some(owner) = owner.clone().filter(|_| database::is_companion(dir, name)) {
            return self.visit(dir, owner);
        }
        // What a database has left behind is judged as it was while the database was there.
        let is_left_behind =
            owner.is_some_and(|it| self.earlier.contains_key(&database::logs_of(&it)[0]));
        let state = match dir.stat(name) {
            Ok(Some(_)) if is_left_behind && database::is_index(name) => {
                return Ok(());
            }
            Ok(Some(stat)) if is_left_behind && stat.size == 0 => State::Absent,
            Ok(Some(_)) if matches!(dir.other_spelling(name), Ok(Some(_))) => State::Absent,
            // With nothing to compare it with, only its loss is known to be a change.
            Ok(Some(_)) if self.earlier.get(&path) == Some(&UNSEEN) => UNSEEN,
            Ok(Some(stat)) if stat.kind == Kind::File => return self.file(dir, path, stat),
            Ok(Some(stat)) if stat.kind == Kind::Folder => self.folder(dir, &path, &stat),
            Ok(Some(stat)) => state_of(dir, name, &stat, 0, |_| Ok(None))?,
            Ok(None) => State::Absent,
            Err(_) => State::UNREADABLE,
        };
        self.note(path, state);
        Ok(())
    }

    fn folder(&mut self, dir: &Dir, path: &RelPath, stat: &Stat) -> State {
        if let Some(why) = self.reason_to_skip(path) {
            return State::skipped(why, stat);
        }
        let Ok(Some(Ok(listing))) = dir.child(path.name()).map(|it| it.map(|dir| dir.list()))
        else {
            return if self.enters_folders {
                State::UNREADABLE
            } else {
                State::Folder { mode: stat.mode }
            };
        };
        if let Some(FolderKind::Database(engine)) =
            FolderKind::of(|sign| sign.is_among(&listing, |(name, _)| name))
        {
            self.databases.push((path.clone(), engine, torn::stamps(&self.top, engine, path)));
        }
        if !self.enters_folders && !self.databases.iter().any(|(root, ..)| path.is_within(root)) {
            return State::Folder { mode: stat.mode };
        }
        let mut entries: Vec<_> =
            listing.into_iter().map(|(name, kind)| (path.join(name), kind)).collect();
        entries.retain(|(path, _)| !self.earlier.contains_key(path));
        let Some(names_left) = self.names_left.checked_sub(entries.len()) else {
            return State::skipped(Skip::OverBudget, stat);
        };
        self.names_left = names_left;
        for (path, kind) in entries {
            let name = path.name();
            if kind == Kind::Folder && is_made_again(name) {
                self.postponed.push(path);
            } else {
                self.pending.push_back(path);
            }
        }
        State::Folder { mode: stat.mode }
    }

    /// A database is saved with its logs, or not at all.
    fn file(&mut self, dir: &Dir, path: RelPath, stat: Stat) -> io::Result<()> {
        let is_database = Engine::could_have(path.name(), stat.size)
            && database::open(dir, path.name()).is_some();
        let logs = if is_database { database::logs_of(&path).to_vec() } else { Vec::new() };
        let stat_of = |log: &RelPath| dir.stat(log.name()).ok().flatten().filter(|it| it.size > 0);
        let size = stat.size + logs.iter().filter_map(stat_of).map(|it| it.size).sum::<u64>();
        let held = logs.iter().chain([&path]).filter_map(|path| self.earlier.get(path));
        let growth = size.saturating_sub(held.map(State::size).sum());

        let mut why =
            self.reason_to_skip(&path).or((growth > self.room.size).then_some(Skip::OverBudget));
        if why.is_none() {
            self.room.size -= growth;
            self.files_left -= usize::from(!self.was_held(&path));
            let can_wait = || {
                path.ancestors()
                    .chain([path.clone()])
                    .any(|top| self.room.can_wait.binary_search(&top).is_ok())
            };
            why = (growth > self.room.at_once && can_wait()).then_some(Skip::NotYetSaved);
        }
        if let Some(why) = why {
            for log in logs {
                let state = stat_of(&log).map_or(State::Absent, |stat| State::skipped(why, &stat));
                self.note(log, state);
            }
            self.note(path, State::skipped(why, &stat));
            return Ok(());
        }
        self.room.at_once = self.room.at_once.saturating_sub(growth);
        let names: Vec<_> = logs.iter().map(RelPath::name).collect();
        let intake =
            Intake { objects: self.objects, dir, path: &path, max_size: u64::MAX, known: None };
        let (file, stored_logs) = intake.store(stat, &names)?;
        self.states.extend(logs.into_iter().zip(stored_logs.into_iter().map(|log| log.state)));
        self.note(path, file.state);
        Ok(())
    }

    fn reason_to_skip(&self, path: &RelPath) -> Option<Skip> {
        let has_no_room = !self.was_held(path) && (self.files_left == 0 || self.project.is_late());
        self.earlier.get(path).and_then(State::skip).or(has_no_room.then_some(Skip::OverBudget))
    }

    fn was_held(&self, path: &RelPath) -> bool {
        self.earlier.get(path).is_some_and(State::is_held)
    }
}
