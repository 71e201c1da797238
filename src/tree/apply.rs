//! Taking a folder from one state to another.
//!
//! Each path is read again just before it is replaced, and left alone unless it is as `before`
//! says. So applying the same deltas twice is harmless, which is how a killed undo is finished. A
//! [`Swap`] catches a save that lands after that.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::probe::look;
use super::{Delta, Id, Objects, State};
use crate::disk::{Account, Barrier, Dir, RelPath, Staged, Stat, Swap, Swapped};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Progress, Project};
use crate::sys;

pub(super) const OWNER_ALL: u32 = 0o700;

struct Applier<'a> {
    project: &'a Project,
    root: &'a Dir,
    objects: &'a Objects,
    is_off_limits: &'a dyn Fn(&RelPath) -> bool,
    owner_of: &'a dyn Fn(&RelPath) -> Option<Account>,
    failed: BTreeMap<RelPath, Error>,
    /// Neighbours come one after the other, so each pass opens their folder once.
    last_parent: RefCell<Option<(RelPath, Dir)>>,
}

#[derive(PartialEq)]
enum Check {
    IsDone,
    /// The path is in its old state, and had this stat.
    IsDue(Option<Stat>),
}

/// `deltas` are in order, and the caller has stored every `before`. Returns the paths that failed.
/// A read-only folder is written in only if it has a delta, which need not change it. A path of which
/// `owner_of` knows nothing keeps its owner, or gets its folder's.
pub fn apply(
    project: &Project,
    root: &Dir,
    objects: &Objects,
    deltas: &[Delta],
    is_off_limits: &dyn Fn(&RelPath) -> bool,
    owner_of: &dyn Fn(&RelPath) -> Option<Account>,
) -> BTreeMap<RelPath, Error> {
    let mut applier = Applier {
        project,
        root,
        objects,
        is_off_limits,
        owner_of,
        failed: BTreeMap::new(),
        last_parent: RefCell::new(None),
    };
    applier.each(deltas, Applier::admit);
    applier.each(deltas.iter().rev(), Applier::clear);
    // The files of a batch share one barrier, and each holds two descriptors until then.
    let batch_size = (sys::most_open_files() / 4).max(1);
    for (at, batch) in deltas.chunks(batch_size).enumerate() {
        let (mut staged, mut barrier) = (BTreeMap::new(), Barrier::for_files(deltas.len()));
        applier.each(batch, |applier, delta| {
            let file = applier.create(delta)?.inspect(|(_, staged)| barrier.expect(&staged.file));
            staged.extend(file.map(|file| (&delta.path, file)));
            Ok(())
        });
        applier.each(batch, |_, Delta { path, .. }| {
            let file = staged.get_mut(path);
            file.map_or(Ok(()), |(_, file)| file.sync_with(&mut barrier)).doing_to("write it", path)
        });
        let waited = barrier.wait();
        applier.each(batch, |applier, delta| {
            if let Err(error) = &waited {
                return Err(Error::io(&delta.path, "write it", error));
            }
            staged.remove(&delta.path).map_or(Ok(()), |file| applier.publish(delta, file))
        });
        project.progress(Progress::Restoring {
            files: at * batch_size + batch.len(),
            total: deltas.len(),
        });
    }
    applier.sync(deltas);
    applier.failed
}

/// Whether the path of `delta` is in its new state.
pub fn is_applied(root: &Dir, delta: &Delta) -> bool {
    look(root, &delta.path).is_ok_and(|now| is_same(&now, &delta.after))
}

impl Applier<'_> {
    fn each<'d>(
        &mut self,
        deltas: impl IntoIterator<Item = &'d Delta>,
        mut step: impl FnMut(&Self, &'d Delta) -> Result<()>,
    ) {
        self.last_parent.take();
        for delta in deltas {
            if !self.failed.contains_key(&delta.path)
                && let Err(error) = step(self, delta)
            {
                self.failed.insert(delta.path.clone(), error);
            }
        }
    }

    /// Refuses what no record may ask for, and opens read-only folders for the work inside them.
    /// What a killed attempt left standing aside is dealt with.
    fn admit(&self, delta: &Delta) -> Result<()> {
        let Delta { path, before, after } = delta;
        if (self.is_off_limits)(path) || before.skip().or(after.skip()).is_some() {
            return Err(Error::at(
                ErrorCode::Damaged,
                path,
                "a stored record asks for a change that ckpt never makes",
            )
            .hint("`ckpt verify` checks the store"));
        }
        // An earlier attempt may have given it its new mode already.
        if let Some(mode) = [before, after].into_iter().find_map(read_only_mode)
            && let Ok(Some(dir)) = self.root.descend_exactly(path)
            && let Err(error) = dir.set_mode(mode | OWNER_ALL)
        {
            return Err(error).doing_to("write in it", path);
        }
        if !path.is_root()
            && let Ok(dir) = self.parent(path)
        {
            self.swap(&dir, delta, "replace it", |swap| swap.settle())?;
        }
        Ok(())
    }

    /// Removes what a rename cannot replace. A folder that still holds something stays.
    fn clear(&self, delta: &Delta) -> Result<()> {
        let Delta { path, before, after } = delta;
        if !needs_clearing(delta) {
            return Ok(());
        }
        let (seen, now) = self.look(path)?;
        if now == State::Absent || is_same(&now, after) {
            return Ok(());
        }
        if !is_same(&now, before) && !is_as_found(&now, before) {
            return Err(changed(path, &now));
        }
        let dir = self.parent(path).doing_to("remove it", path)?;
        match before {
            State::Folder { .. } => {
                dir.remove_if_empty(path.name()).map(drop).doing_to("remove it", path)
            }
            _ => self.swap(&dir, delta, "remove it", |swap| swap.remove(seen)),
        }
    }

    /// Makes a folder or a symlink, or writes a file under a temporary name.
    fn create(&self, delta: &Delta) -> Result<Option<(Dir, Staged)>> {
        let path = &delta.path;
        let parent = || self.parent(path).doing_to("write it", path);
        match &delta.after {
            State::Folder { mode } => {
                // For a moment, a mount can still show a folder that was removed by another spelling.
                if self.check(delta)? != Check::IsDone || !delta.before.is_folder() {
                    let dir = parent()?;
                    dir.make_child(path.name(), mode | OWNER_ALL).doing_to("write it", path)?;
                    self.give_back(&dir, path);
                }
            }
            State::Symlink { target } => {
                if let Check::IsDue(seen) = self.check(delta)? {
                    let dir = parent()?;
                    self.swap(&dir, delta, "write it", |swap| swap.put_link(target, seen))?;
                    self.give_back(&dir, path);
                }
            }
            &State::File { id, mode, .. } => match self.stage(path, id, mode) {
                // What an earlier attempt has written needs no space.
                Err(_) if matches!(self.check(delta), Ok(Check::IsDone)) => {}
                staged => return staged.map(Some).doing_to("write it", path),
            },
            State::Absent | State::Skipped { .. } => {}
        }
        Ok(None)
    }

    /// For a new folder or symlink in `dir`.
    fn give_back(&self, dir: &Dir, path: &RelPath) {
        let of_folder =
            || dir.stat_self().ok().filter(|_| sys::is_superuser()).map(|stat| stat.owner);
        if let Some(owner) = (self.owner_of)(path).or_else(of_folder) {
            dir.try_set_owner(path.name(), owner);
        }
    }

    fn stage(&self, path: &RelPath, content: Id, mode: u32) -> io::Result<(Dir, Staged)> {
        let dir = self.parent(path)?;
        let mut staged = Staged::new(&dir)?;
        staged.file.fill_sparsely(|file| self.objects.copy_to(content, file))?;
        // Run as root, ckpt must not take a user's files away from them.
        let present = dir.stat(path.name())?.map_or_else(|| dir.stat_self(), Ok)?;
        staged.file.try_set_owner((self.owner_of)(path).unwrap_or(present.owner));
        staged.file.set_mode(mode)?;
        Ok((dir, staged))
    }

    fn publish(&self, delta: &Delta, (dir, staged): (Dir, Staged)) -> Result<()> {
        let Check::IsDue(seen) = self.check(delta)? else { return Ok(()) };
        self.swap(&dir, delta, "replace it", |swap| swap.put_file(staged, seen))
    }

    fn swap(
        &self,
        dir: &Dir,
        Delta { path, before, after }: &Delta,
        action: &str,
        change: impl FnOnce(&Swap) -> io::Result<Swapped>,
    ) -> Result<()> {
        let can_go = |name: &[u8]| {
            let found = look(dir, &RelPath::ROOT.join(name))?;
            Ok(!found.is_folder() && (is_as_found(&found, before) || found == *after))
        };
        match change(&Swap::new(dir, path.name(), path.name(), &can_go)).doing_to(action, path)? {
            Swapped::Done => {}
            Swapped::LeftWriterBehind => {
                self.project.warn(format!("{path}: {}", Swapped::WRITER_LEFT_BEHIND))
            }
            Swapped::Refused => return Err(changed(path, before)),
        }
        Ok(())
    }

    /// Fails if the path is in neither of its two states.
    fn check(&self, delta: &Delta) -> Result<Check> {
        let expected = if needs_clearing(delta) { &State::Absent } else { &delta.before };
        match self.look(&delta.path)? {
            (_, now) if is_same(&now, &delta.after) => Ok(Check::IsDone),
            (_, State::Absent) if self.is_taken(&delta.path) => Err(changed(&delta.path, expected)),
            (seen, now) if is_as_found(&now, expected) => Ok(Check::IsDue(seen)),
            (_, now) => Err(changed(&delta.path, &now)),
        }
    }

    /// The stat is from before the content is read, so a later one tells whether that still holds.
    fn look(&self, path: &RelPath) -> Result<(Option<Stat>, State)> {
        let (dir, below) = match self.parent(path) {
            Ok(parent) if !path.is_root() => (parent, RelPath::ROOT.join(path.name())),
            _ => (self.root.clone(), path.clone()),
        };
        let seen = dir.stat_path(&below).ok().flatten();
        Ok((seen, look(&dir, &below).doing_to("read it", path)?))
    }

    /// Whether a write to `path` would land on something that is spelled otherwise.
    fn is_taken(&self, path: &RelPath) -> bool {
        let other = self.parent(path).and_then(|dir| dir.other_spelling(path.name()));
        matches!(other, Ok(Some(_)))
    }

    /// Gives folders their modes, deepest first, and makes every change of a name durable.
    fn sync(&mut self, deltas: &[Delta]) {
        let mut folders: BTreeSet<_> = deltas.iter().map(|delta| delta.path.parent()).collect();
        let mut barrier = Barrier::for_files(deltas.len());
        self.last_parent.take();
        for Delta { path, before, after } in deltas.iter().rev() {
            let mode = match (read_only_mode(before), after) {
                (_, &State::Folder { mode }) | (Some(mode), _) => mode,
                _ => continue,
            };
            let is_set = match self.root.descend_exactly(path) {
                _ if (self.is_off_limits)(path) => continue,
                Ok(Some(dir)) => {
                    folders.remove(path);
                    dir.set_mode(mode).and_then(|()| barrier.add_folder(&dir))
                }
                // Its present mode keeps even its owner out.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    self.parent(path).and_then(|dir| dir.set_mode_of(path.name(), mode))
                }
                _ => continue,
            };
            if let Err(error) = is_set.doing_to("set its mode", path) {
                self.failed.insert(path.clone(), error);
            }
        }
        for folder in folders {
            if let Ok(Some(dir)) = self.root.descend(&folder)
                && let Err(error) = barrier.add_folder(&dir).doing_to("sync it", &folder)
            {
                self.failed.insert(folder, error);
            }
        }
        if let Err(error) = barrier.wait().doing_to("sync it", &RelPath::ROOT) {
            self.failed.insert(RelPath::ROOT, error);
        }
    }

    fn parent(&self, path: &RelPath) -> io::Result<Dir> {
        let parent = path.parent();
        if let Some((_, dir)) =
            self.last_parent.borrow().as_ref().filter(|(last, _)| *last == parent)
        {
            return Ok(dir.clone());
        }
        let dir = self.root.descend_exactly(&parent)?;
        let dir = dir.ok_or_else(|| io::Error::other("its folder is missing"))?;
        self.last_parent.replace(Some((parent, dir.clone())));
        Ok(dir)
    }
}

/// The mode of a folder that has to be opened before anything in it can change.
fn read_only_mode(state: &State) -> Option<u32> {
    match *state {
        State::Folder { mode } if mode & OWNER_ALL != OWNER_ALL => Some(mode),
        _ => None,
    }
}

impl State {
    pub fn is_read_only_folder(&self) -> bool {
        read_only_mode(self).is_some()
    }
}

fn needs_clearing(Delta { before, after, .. }: &Delta) -> bool {
    before.is_held() && (!after.is_held() || before.is_folder() != after.is_folder())
}

/// A file that its owner could not read has had to be opened in order to be stored.
fn is_as_found(now: &State, found: &State) -> bool {
    now == found
        || matches!(*found, State::File { mode, .. } if mode & 0o400 == 0 && now.clone().with_mode(mode) == *found)
}

/// A folder's mode is in flux until the end.
fn is_same(a: &State, b: &State) -> bool {
    a == b || a.is_folder() && b.is_folder()
}

fn changed(path: &RelPath, now: &State) -> Error {
    let why = now
        .skip()
        .map_or("it changed in the meantime".to_owned(), |why| format!("it is now {why}"));
    Error::at(ErrorCode::ChangedMeanwhile, path, format!("left as it is: {why}"))
        .hint("run the command again to see what can still go back")
}
