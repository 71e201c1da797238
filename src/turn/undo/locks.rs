//! Modes that keep ckpt out. What a turn has left behind one is not known, and so could not be saved
//! before it is replaced. So the path is opened first, and what then comes into sight is the turn's work.

use std::collections::BTreeSet;
use std::{io, mem};

use crate::disk::{Kind, RelPath};
use crate::error::{Context, Result};
use crate::project::Project;
use crate::tree::{Area, Checkpoint, State};
use crate::turn::effects::{Changes, each_effect_between};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};
use crate::turn::unit::{Case, Change, Present, Route};

const READ: u32 = 0o400;
const READ_AND_ENTER: u32 = 0o500;

/// A path that has been opened.
pub struct Lock {
    path: RelPath,
    area: Area,
    /// As it was before the turns.
    before: State,
    /// The mode that kept ckpt out.
    mode: u32,
    /// Whether its stat shows that nobody has written it since the turns.
    is_untouched: bool,
}

/// Opens the wanted paths that `changes` have locked, and adds what was behind it to them. Returns the cases
/// that put those modes on record. `origin` is the project before the changes.
pub fn open_locks(
    store: &mut Transaction,
    present: &mut Present,
    changes: &mut Changes,
    origin: Checkpoint,
    is_wanted: impl Fn(&RelPath) -> bool,
) -> Result<(Vec<Lock>, Vec<Case>)> {
    let case = |lock: &Lock, state| {
        Case::new(&lock.path, lock.area, Route::refill([(lock.path.clone(), state)].into()))
    };
    let mut all = Vec::new();
    // A folder may have hidden further locks.
    loop {
        let locks =
            find_and_open(store, present.now, changes, &is_wanted).doing("read it", NAME)?;
        if store.is_rehearsal() {
            changes.by_path.retain(|path, _| !is_behind(&locks, path));
            return Ok((
                Vec::new(),
                locks.iter().map(|lock| case(lock, lock.before.clone())).collect(),
            ));
        }
        // On some disks a mode does not stick.
        if locks.iter().all(|lock| all.iter().any(|known: &Lock| known.path == lock.path)) {
            break;
        }
        let locked = mem::replace(&mut present.now, capture(store)?);
        reveal(store, changes, &locks, [origin, locked, present.now]).doing("read it", NAME)?;
        reveal_outside(store, present, changes, &locks).doing("read it", NAME)?;
        all.extend(locks);
    }
    let mut cases = Vec::new();
    for lock in all.iter().filter(|lock| !changes.by_path.contains_key(&lock.path)) {
        cases.push(case(lock, present.current(store, &lock.path).doing("read it", NAME)?));
    }
    Ok((all, cases))
}

/// Has the undo go on record as having found them locked, so that a redo locks them again.
pub fn remember_locks(store: &Reader, present: &mut Present, locks: &[Lock]) -> io::Result<()> {
    for lock in locks {
        let found = present.current(store, &lock.path)?;
        present.probed.insert(lock.path.clone(), found.with_mode(lock.mode));
    }
    Ok(())
}

/// For an undo that does not go ahead after all.
pub fn lock_again(project: &Project, locks: &[Lock]) {
    for Lock { path, mode, .. } in locks.iter().rev() {
        if let Err(error) = set_mode(project, path, *mode) {
            project.warn(format!("{path} has been made readable, and stays so: {error}"));
        }
    }
}

fn is_behind(locks: &[Lock], path: &RelPath) -> bool {
    locks.iter().any(|lock| path.is_within(&lock.path))
}

/// Adds what differs from `locked` to `open` behind `locks`, as the end of the turns' own changes.
fn reveal(
    store: &Reader,
    changes: &mut Changes,
    locks: &[Lock],
    [origin, locked, open]: [Checkpoint; 3],
) -> io::Result<()> {
    for mut effect in each_effect_between(store.objects.view(locked), open)? {
        let (path, found) = (&effect.delta.path, &effect.delta.after);
        let own_lock = locks.iter().find(|lock| lock.path == *path);
        if !is_behind(locks, path)
            || own_lock.is_some_and(|lock| is_written_since(store, lock, found))
        {
            continue;
        }
        match changes.by_path.get(path).and_then(|all| all.last()) {
            Some(last) if last.after.is_unreadable() => effect.delta.before = last.after.clone(),
            // What is new in a folder was not seen to come.
            None if effect.area != Area::Git => {
                effect.delta.before = store.objects.view(origin).state(path)?
            }
            _ => {}
        }
        effect.add_to(changes, &store.objects)?;
    }
    // A new folder that is locked too reads as it did before it came into sight.
    for effect in each_effect_between(store.objects.view(origin), open)? {
        let path = &effect.delta.path;
        if effect.delta.after == State::UNREADABLE
            && is_behind(locks, path)
            && !changes.by_path.contains_key(path)
        {
            effect.add_to(changes, &store.objects)?;
        }
    }
    // What went from a folder was not seen to go either.
    for (path, all) in changes.by_path.iter_mut().filter(|(path, _)| is_behind(locks, path)) {
        let is_captured = |area| !matches!(area, Area::Git | Area::Outside);
        if let Some(last) =
            all.last_mut().filter(|last| last.after == State::UNREADABLE && is_captured(last.area))
        {
            last.after = store.objects.view(open).state(path)?;
        }
    }
    Ok(())
}

/// No capture looks outside, so there each path that the turns changed is read by itself.
fn reveal_outside(
    store: &Reader,
    present: &mut Present,
    changes: &mut Changes,
    locks: &[Lock],
) -> io::Result<()> {
    let is_hidden = |path: &RelPath| path.is_outside() && is_behind(locks, path);
    present.probed.retain(|path, _| !is_hidden(path));
    let mut only_locked = BTreeSet::new();
    for (path, all) in changes.by_path.iter_mut().filter(|(path, _)| is_hidden(path)) {
        let found = present.current(store, path)?;
        let own_lock = locks.iter().find(|lock| lock.path == *path);
        if own_lock.is_some() && all.first().is_some_and(|first| first.before == found) {
            only_locked.insert(path.clone());
        } else if let Some(last) = all.last_mut()
            && own_lock.map_or(last.after.is_unreadable(), |lock| {
                found.is_folder() || !is_written_since(store, lock, &found)
            })
        {
            last.after = found;
        }
    }
    changes.by_path.retain(|path, _| !only_locked.contains(path));
    Ok(())
}

/// Such a file is compared like any other that was changed since. What a redo wrote is the turn's own.
fn is_written_since(store: &Reader, lock: &Lock, found: &State) -> bool {
    let locked = found.clone().with_mode(lock.mode);
    let has_it =
        |then| store.objects.view(then).state(&lock.path).is_ok_and(|state| state == locked);
    !lock.is_untouched
        && *found != lock.before
        && !store.timeline.undos.values().any(|undo| has_it(undo.from))
}

/// A folder comes before what is in it, which cannot be looked at until it is open.
fn find_and_open(
    store: &Reader,
    now: Checkpoint,
    changes: &Changes,
    is_wanted: &impl Fn(&RelPath) -> bool,
) -> io::Result<Vec<Lock>> {
    let is_unreadable = |all: &[Change]| all.last().is_some_and(|last| last.after.is_unreadable());
    let unreadable =
        changes.by_path.iter().filter(|(path, all)| is_unreadable(all) && !path.is_server());
    let suspects: BTreeSet<_> =
        unreadable.flat_map(|(path, _)| path.ancestors().skip(1).chain([path.clone()])).collect();
    let mut locks = Vec::new();
    for path in suspects {
        let last = changes.by_path.get(&path).and_then(|all| all.last().cloned());
        let Some(Change { before, after, unclear: false, area }) = last else { continue };
        let Ok(Some(stat)) = store.project.dir_for(&path)?.stat_path(&path) else { continue };
        let needed = if stat.kind == Kind::Folder { READ_AND_ENTER } else { READ };
        let open_mode = match (&before, stat.kind) {
            (&State::File { mode, .. }, Kind::File) | (&State::Folder { mode }, Kind::Folder) => {
                mode
            }
            (State::Absent, Kind::File | Kind::Folder) => stat.mode | needed,
            _ => continue,
        };
        if stat.mode & needed != needed
            && is_wanted(&path)
            && (store.is_rehearsal() || set_mode(store.project, &path, open_mode).is_ok())
        {
            let is_untouched = path.is_outside() && after == State::UNREADABLE
                || store.objects.view(now).state(&path)? == after
                || after.stamp().is_some_and(|stamp| stamp.survives_in(&stat));
            locks.push(Lock { path, area, before, mode: stat.mode, is_untouched });
        }
    }
    Ok(locks)
}

fn set_mode(project: &Project, path: &RelPath, mode: u32) -> io::Result<()> {
    let folder = project.dir_for(path)?.descend_exactly(&path.parent())?;
    folder.ok_or(io::ErrorKind::NotFound)?.set_mode_of(path.name(), mode)
}
