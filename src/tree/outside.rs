//! Paths outside the root, which are saved only because a call names them.
//!
//! Their states are an [`Overlay`] whose paths start from [`Project::top`]. A path that it lacks is
//! absent, unless it lies below a folder that was skipped.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use super::intake::Intake;
use super::probe::state_of;
use super::{Delta, Objects, Overlay, State};
use crate::disk::{Dir, Kind, Obstacle, RelPath, Stat, database, real_path};
use crate::project::guard::{Skip, is_dependency};
use crate::project::rebuildable::is_rebuildable;
use crate::project::{Project, stores};

pub const MAX_SIZE: u64 = 256 << 20;
pub const MAX_FILES: usize = 10_000;
/// What is not saved is still named, up to this many paths. Past that, whole folders are skipped.
const MAX_NAMES: usize = 50_000;

/// Stores what is at and below each of `targets`, as far as it fits.
pub fn save(project: &Project, objects: &Objects, targets: &[RelPath]) -> io::Result<Overlay> {
    let mut walk = Walk::new(project, objects, &NOTHING)?;
    walk.pending = targets.iter().map(|target| walk.first_missing(target)).collect();
    walk.finish()
}

/// The same paths as in `earlier`, as they are now. What it holds is sure to fit again, and what it
/// skipped is not read, so that the two differ only where the disk does.
pub fn save_again(project: &Project, objects: &Objects, earlier: &Overlay) -> io::Result<Overlay> {
    let mut walk = Walk::new(project, objects, earlier)?;
    walk.pending = earlier.keys().cloned().collect();
    walk.finish()
}

/// For `targets` that have been changed already, so that all there is to know is their names.
pub fn missed(project: &Project, objects: &Objects, targets: &[RelPath]) -> io::Result<Overlay> {
    let mut walk = Walk::new(project, objects, &NOTHING)?;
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

/// Whether `folder` has more than one call can save.
pub fn is_too_large(folder: &Path) -> bool {
    let (mut folders, mut size, mut files, mut names) = (vec![folder.to_owned()], 0, 0, 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(found) if found.is_dir() => folders.push(entry.path()),
                Ok(found) if found.is_file() => (size, files) = (size + found.len(), files + 1),
                _ => {}
            }
            names += 1;
            if size > MAX_SIZE || files > MAX_FILES || names > MAX_NAMES {
                return true;
            }
        }
    }
    false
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

    pub fn covers(&self, path: &RelPath) -> bool {
        // What is in these is no file of the user's, and reading it can block or have effects.
        let mut names = path.names();
        let is_the_systems = match names.next() {
            Some(b"dev") => names.next() != Some(b"shm"),
            top => matches!(top, Some(b"proc" | b"sys")),
        };
        is_the_systems || self.own.iter().any(|folder| path.is_within(folder))
    }
}

static NOTHING: Overlay = Overlay::new();

/// It goes breadth first, so that one deep folder does not take all the room.
struct Walk<'a> {
    project: &'a Project,
    objects: &'a Objects,
    earlier: &'a Overlay,
    top: Dir,
    off_limits: OffLimits,
    pending: VecDeque<RelPath>,
    /// Folders that a build or an install makes again get the room that is left at the end.
    postponed: Vec<RelPath>,
    states: Overlay,
    bytes_left: u64,
    files_left: usize,
    names_left: usize,
}

impl<'a> Walk<'a> {
    fn new(project: &'a Project, objects: &'a Objects, earlier: &'a Overlay) -> io::Result<Self> {
        Ok(Self {
            project,
            objects,
            earlier,
            top: Dir::open(project.top())?,
            off_limits: OffLimits::new(project),
            pending: VecDeque::new(),
            postponed: Vec::new(),
            states: Overlay::new(),
            bytes_left: MAX_SIZE.min(stores::room(project.root())),
            files_left: MAX_FILES,
            names_left: MAX_NAMES,
        })
    }

    /// The folders that have to be made for a target are the call's work too.
    fn first_missing(&self, target: &RelPath) -> RelPath {
        let is_missing = |folder: &RelPath| matches!(self.top.stat_path(folder), Ok(None));
        let missing = is_missing(&target.parent()).then(|| target.ancestors().find(is_missing));
        missing.flatten().unwrap_or_else(|| target.clone())
    }

    fn finish(mut self) -> io::Result<Overlay> {
        while let Some(path) = self.pending.pop_front().or_else(|| self.postponed.pop()) {
            if path.is_root() {
                continue;
            }
            match self.top.descend_exactly(&path.parent()) {
                Ok(Some(dir)) => self.visit(&dir, path)?,
                Err(error) if Obstacle::behind(&error).is_none() => {
                    self.note(path, State::UNREADABLE);
                }
                _ => self.note(path, State::Absent),
            }
        }
        Ok(self.states)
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
        if let Some(owner) = owner.clone().filter(|_| database::is_sidecar(dir, name)) {
            return self.visit(dir, owner);
        }
        // What a database has left behind is judged as it was while the database was there.
        let is_left_behind = owner.is_some_and(|it| self.earlier.contains_key(&logs_of(&it)[0]));
        let state = match dir.stat(name) {
            Ok(Some(_)) if is_left_behind && name.ends_with(database::INDEX.as_bytes()) => {
                return Ok(());
            }
            Ok(Some(stat)) if is_left_behind && stat.size == 0 => State::Absent,
            Ok(Some(_)) if matches!(dir.other_spelling(name), Ok(Some(_))) => State::Absent,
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
            return State::UNREADABLE;
        };
        let mut entries: Vec<_> =
            listing.into_iter().map(|(name, kind)| (path.join(name), kind)).collect();
        entries.retain(|(path, _)| !self.earlier.contains_key(path));
        let Some(names_left) = self.names_left.checked_sub(entries.len()) else {
            return State::skipped(Skip::OverBudget, stat);
        };
        self.names_left = names_left;
        for (path, kind) in entries {
            let name = path.name();
            if kind == Kind::Folder && (is_dependency(name) || is_rebuildable(name, true)) {
                self.postponed.push(path);
            } else {
                self.pending.push_back(path);
            }
        }
        State::Folder { mode: stat.mode }
    }

    /// A database is saved with its logs, or not at all.
    fn file(&mut self, dir: &Dir, path: RelPath, stat: Stat) -> io::Result<()> {
        let is_database =
            database::could_have_size(stat.size) && database::open(dir, path.name()).is_some();
        let logs = if is_database { logs_of(&path).to_vec() } else { Vec::new() };
        let stat_of = |log: &RelPath| dir.stat(log.name()).ok().flatten().filter(|it| it.size > 0);
        let size = stat.size + logs.iter().filter_map(stat_of).map(|it| it.size).sum::<u64>();
        let held = logs.iter().chain([&path]).filter_map(|path| self.earlier.get(path));
        let growth = size.saturating_sub(held.map(State::size).sum());

        let is_too_large = (growth > self.bytes_left).then_some(Skip::OverBudget);
        if let Some(why) = self.reason_to_skip(&path).or(is_too_large) {
            for log in logs {
                let state = stat_of(&log).map_or(State::Absent, |stat| State::skipped(why, &stat));
                self.note(log, state);
            }
            self.note(path, State::skipped(why, &stat));
            return Ok(());
        }
        self.bytes_left -= growth;
        self.files_left -= usize::from(!self.was_held(&path));
        let names: Vec<_> = logs.iter().map(RelPath::name).collect();
        let intake =
            Intake { objects: self.objects, dir, path: &path, max_size: u64::MAX, known: None };
        let (file, stored_logs) = intake.store(stat, &names)?;
        self.states.extend(logs.into_iter().zip(stored_logs.into_iter().map(|log| log.state)));
        self.note(path, file.state);
        Ok(())
    }

    fn reason_to_skip(&self, path: &RelPath) -> Option<Skip> {
        let is_late = self.project.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let has_no_room = !self.was_held(path) && (self.files_left == 0 || is_late);
        self.earlier.get(path).and_then(State::skip).or(has_no_room.then_some(Skip::OverBudget))
    }

    fn was_held(&self, path: &RelPath) -> bool {
        self.earlier.get(path).is_some_and(State::is_held)
    }
}

fn logs_of(database: &RelPath) -> [RelPath; 2] {
    database::LOGS.map(|suffix| database.parent().join(database::beside(database.name(), suffix)))
}
