//! Storing what the tracers have kept, and putting it into the checkpoints around a capture.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::limits::{data_allowance, recording_limits};
use super::traced::Hearing;
use crate::disk::{Account, Dir, Kind, RelPath, Stat, database, real_path};
use crate::project::guard::Skip;
use crate::project::{git, is_repository_name};
use crate::sys;
use crate::tracer::{self, Former, Kept};
use crate::tree::outside::{self, Room};
use crate::tree::{self, Checkpoint, Overlay, Stamp, State};
use crate::turn::model::Span;
use crate::turn::store::deposits::{self, Original};
use crate::turn::store::{self, Reader};

/// From the last capture to this one.
pub struct Course {
    pub last: Checkpoint,
    /// The same, with each path as a traced command found it. What differs from `last` is someone else's work.
    pub found: Checkpoint,
    pub now: Checkpoint,
    /// The paths that differ in that way, in order.
    pub changed_earlier: Vec<RelPath>,
    /// The traces whose command has destroyed something that only they have saved.
    pub destroyers: BTreeSet<u64>,
    /// By trace, as for [`crate::turn::model::Tracing::left_open`].
    pub left_open: BTreeMap<u64, Checkpoint>,
}

pub fn course(
    store: &Reader,
    hearings: &[Hearing],
    [last, now]: [Checkpoint; 2],
) -> io::Result<Course> {
    let mut course = Course {
        last,
        found: last,
        now,
        changed_earlier: Vec::new(),
        destroyers: BTreeSet::new(),
        left_open: BTreeMap::new(),
    };
    if hearings
        .iter()
        .all(|hearing| hearing.account.trails.is_empty() && hearing.account.named.is_empty())
    {
        return Ok(course);
    }
    let mut intake = Intake::new(store)?;
    let (mut inside, mut outside, mut left_out) = (Overlay::new(), Overlay::new(), BTreeSet::new());
    let repository = outside::own_repository(store.project);
    let is_scanned = |path: &RelPath| {
        !path.is_outside() || repository.as_ref().is_some_and(|folder| path.is_within(folder))
    };
    for hearing in hearings {
        let earlier = earlier_spans(store, hearing);
        for (path, trail) in hearing.account.trails.iter().filter(|(_, trail)| trail.is_written) {
            let mut kept = || {
                trail
                    .former
                    .as_ref()
                    .map(|former| intake.state_of(hearing, path, former))
                    .transpose()
            };
            let (states, state) = match is_scanned(path) {
                _ if database::is_index(path.name()) => continue,
                true if trail.is_carried_over => continue,
                true => (&mut inside, kept()?),
                false
                    if is_saved_by_call(store, path)
                        || is_lasting_object(store, hearing, &earlier, path) =>
                {
                    continue;
                }
                false => match left_open(store, hearing, path).filter(|_| trail.is_carried_over) {
                    Some(_) if is_unchanged(store, hearing, path) => continue,
                    Some(state) => (&mut outside, Some(state)),
                    None => (&mut outside, kept()?),
                },
            };
            let Some(state) = state.map(|state| without_empty_log(path, state)) else { continue };
            // What a server rewrites all day is its own, after the first time.
            let is_older = |stat: Stat| stat.mtime < hearing.tracing.began;
            let is_overwritten =
                trail.former.as_ref().and_then(|former| former.stat).is_some_and(|stat| {
                    is_older(stat) && trail.stat.is_some_and(|now| now.mtime != stat.mtime)
                });
            if state != State::Absent
                && !state.is_folder()
                && (trail.stat.is_none() || is_overwritten)
                && store.objects.view(last).state(path).ok().as_ref() != Some(&state)
            {
                course.destroyers.insert(hearing.id);
            }
            states.entry(path.clone()).or_insert(state);
        }
        left_out.extend(
            hearing
                .account
                .named
                .iter()
                .filter(|path| !is_scanned(path) && !is_saved_by_call(store, path)),
        );
    }
    deposits::make(store, &intake.waiting)?;
    add_inside(store, &mut course, inside)?;
    let [before, after] = around_outside(store, outside, &left_out)?;
    for hearing in hearings {
        let open = hearing
            .account
            .trails
            .iter()
            .filter(|(path, trail)| trail.goes_on && !is_scanned(path));
        let states = still_open(store, hearing, open.map(|(path, _)| path), &after)?;
        if !states.is_empty() {
            let checkpoint =
                store.objects.with_outside(store.objects.empty_checkpoint()?, states)?;
            course.left_open.insert(hearing.id, checkpoint);
        }
    }
    let owner_of = |path: &RelPath| {
        intake.owners.get(&path.marked_outside()).copied().filter(|_| sys::is_superuser())
    };
    course.found = store.objects.with_outside_owned(course.found, before, owner_of)?;
    course.now = store.objects.with_outside(course.now, after)?;
    Ok(course)
}

/// `states` are from just before the first touch.
fn add_inside(store: &Reader, course: &mut Course, states: Overlay) -> io::Result<()> {
    let (project, objects) = (store.project, &store.objects);
    let [last, now] = [course.last, course.now].map(|end| objects.view(end));
    let (mut unknown, mut changed, mut unseen) = (Overlay::new(), Overlay::new(), Overlay::new());
    let mut data = BTreeSet::new();
    for (path, state) in states {
        // If that checkpoint is damaged, attribution deals with it.
        let (Ok(known), Ok(source)) = (last.state(&path), objects.lookup(course.last, &path))
        else {
            continue;
        };
        let is_left_out =
            source.is_out_of_reach() || objects.lookup(course.now, &path)?.is_out_of_reach();
        let is_data = is_left_out || path.is_outside() || project.is_reserved(&path);
        if state == known || state.skip().is_some_and(|why| why != Skip::NotYetSaved) {
            continue;
        }
        if known.skip().is_none() {
            changed.insert(path.clone(), state);
        } else if known.is_out_of_reach()
            && !state.is_folder()
            && !project.is_reserved(&path)
            && !path.is_outside()
        {
            // In a folder that is not entered, only an overlay can tell of one file.
            if known.stamp().is_none() {
                let present = tree::probe(
                    &project.dir,
                    objects,
                    &path,
                    recording_limits(store).max_file_size,
                )?;
                unseen.extend(now.state(&path)?.skip().map(|_| (path.clone(), present)));
                unknown.insert(path, state);
                continue;
            }
            unknown.insert(path.clone(), state);
        }
        data.extend(is_data.then_some(path));
    }
    course.changed_earlier = changed.keys().cloned().collect();
    course.last = objects.with_states(course.last, unknown, |path| data.contains(path))?;
    course.found = objects.with_states(course.last, changed, |path| data.contains(path))?;
    course.now = objects.amended(course.now, unseen)?;
    Ok(())
}

/// The outside before and after. The parts of a database that were not touched are the same in both.
fn around_outside(
    store: &Reader,
    touched: Overlay,
    left_out: &BTreeSet<&RelPath>,
) -> io::Result<[Overlay; 2]> {
    let touched: Overlay =
        touched.into_iter().filter_map(|(path, state)| Some((path.outside()?, state))).collect();
    let paths = Vec::from_iter(touched.keys().cloned());
    let mut after = save(store, &paths)?;
    let mut before = after.clone();
    for (path, state) in touched {
        after.entry(path.clone()).or_insert(State::Absent);
        before.insert(path, state);
    }
    for (path, from_top) in left_out.iter().filter_map(|path| Some((path, path.outside()?))) {
        let stat = sys::stat_at(&store.project.absolute_of(path)).ok();
        let skipped = |stamp| State::Skipped { why: Skip::Dependency, stamp };
        before.entry(from_top.clone()).or_insert(skipped(None));
        after
            .entry(from_top)
            .or_insert(stat.map_or(State::Absent, |stat| skipped(Some(Stamp::lasting(&stat)))));
    }
    Ok([before, after])
}

/// `paths` are from the top of the file system.
fn save(store: &Reader, paths: &[RelPath]) -> io::Result<Overlay> {
    let (size, at_once) = (recording_limits(store).data.budget, data_allowance(store));
    outside::save_exactly(
        store.project,
        &store.objects,
        paths,
        Room { size, at_once, can_wait: paths },
    )
}

/// The present state of the files at `paths`, some of which have just been `saved`.
fn still_open<'p>(
    store: &Reader,
    hearing: &Hearing,
    paths: impl Iterator<Item = &'p RelPath>,
    saved: &Overlay,
) -> io::Result<Overlay> {
    let (mut states, mut unknown) = (Overlay::new(), Vec::new());
    for (path, from_top) in paths.filter_map(|path| Some((path, path.outside()?))) {
        let earlier =
            || left_open(store, hearing, path).filter(|_| is_unchanged(store, hearing, path));
        match saved.get(&from_top).cloned().or_else(earlier) {
            Some(state) => drop(states.insert(from_top, state)),
            None => unknown.push(from_top),
        }
    }
    if !unknown.is_empty() {
        states.extend(save(store, &unknown)?);
    }
    Ok(states)
}

fn left_open(store: &Reader, hearing: &Hearing, path: &RelPath) -> Option<State> {
    state_in(store, hearing.tracing.left_open?, path)
}

/// A server may hold a large file open for days, which must not be read at each capture.
fn is_unchanged(store: &Reader, hearing: &Hearing, path: &RelPath) -> bool {
    sys::stat_at(&store.project.absolute_of(path))
        .is_ok_and(|stat| stat.is_settled_at(hearing.tracing.looked))
}

fn earlier_spans<'s>(store: &'s Reader, hearing: &Hearing) -> Vec<&'s Span> {
    let turns = store.timeline.turns.values().filter(|turn| turn.trace == Some(hearing.id));
    turns.flat_map(|turn| store.timeline.spans(turn.id)).collect()
}

fn state_in(store: &Reader, checkpoint: Checkpoint, path: &RelPath) -> Option<State> {
    store.objects.outside(checkpoint).ok()?.get(&path.outside()?).cloned()
}

/// A call that names a path outside records what becomes of it, and of all that is in it.
fn is_saved_by_call(store: &Reader, path: &RelPath) -> bool {
    let mut calls = store.timeline.live_calls().filter(|call| call.before.outside.is_some());
    calls.any(|call| {
        let steps = path.ancestors().chain([path.clone()]);
        steps
            .filter_map(|step| state_in(store, call.before, &step))
            .last()
            .is_some_and(|state| state.skip().is_none())
    })
}

/// An undo never removes an object from a repository that stays, since the user may have built on it.
fn is_lasting_object(store: &Reader, hearing: &Hearing, earlier: &[&Span], path: &RelPath) -> bool {
    let was_absent = |path: &RelPath| {
        let former = hearing.account.trails.get(path).and_then(|trail| trail.former.as_ref());
        former.is_some_and(|former| former.stat.is_none())
    };
    let is_git = |folder: &RelPath| {
        is_repository_name(folder.name()) || folder.name().ends_with(git::FOLDER.as_bytes())
    };
    let is_new = |folder: &RelPath| {
        was_absent(folder)
            || earlier.iter().any(|span| state_in(store, span.from, folder) == Some(State::Absent))
    };
    was_absent(path)
        && path.ancestors().find(is_git).is_some_and(|folder| {
            path.ancestors().any(|step| step.is_within(&folder) && step.name() == b"objects")
                && !is_new(&folder)
        })
}

/// A connection that only reads makes an empty log, which no checkpoint holds.
fn without_empty_log(path: &RelPath, state: State) -> State {
    let is_empty_log =
        matches!(state, State::File { size: 0, .. }) && database::owner_of(path.name()).is_some();
    if is_empty_log { State::Absent } else { state }
}

/// Takes files from the tracers' shelves into the store.
struct Intake<'s> {
    store: &'s Reader<'s>,
    top: Dir,
    /// The store's folder, marked as outside.
    folder: RelPath,
    /// How many more bytes are read while an agent waits.
    allowance: u64,
    waiting: Vec<Original>,
    owners: BTreeMap<RelPath, Account>,
}

impl<'s> Intake<'s> {
    fn new(store: &'s Reader) -> io::Result<Self> {
        let project = store.project;
        let folder = real_path(&store::folder(project).map_err(io::Error::other)?)?;
        let folder = project.below_top(&folder).ok_or(io::ErrorKind::NotFound)?.marked_outside();
        // A rehearsal cannot deposit anything.
        let allowance = if store.is_rehearsal() { u64::MAX } else { data_allowance(store) };
        let top = Dir::open_top(project.top())?;
        Ok(Self { store, top, folder, allowance, waiting: Vec::new(), owners: BTreeMap::new() })
    }

    fn state_of(
        &mut self,
        hearing: &Hearing,
        path: &RelPath,
        former: &Former,
    ) -> io::Result<State> {
        let Some(stat) = former.stat else { return Ok(State::Absent) };
        self.owners.extend(path.is_outside().then(|| (path.clone(), stat.owner)));
        Ok(match (&former.kept, &hearing.trace) {
            (Kept::Stat, _) if stat.kind == Kind::Folder => State::Folder { mode: stat.mode },
            (Kept::Stat, _) => State::Skipped { why: Skip::Special, stamp: Some(Stamp::default()) },
            (Kept::Symlink(target), _) => State::Symlink { target: target.clone() },
            (Kept::File, Some(trace)) => {
                let place = trace.place_on_shelf(former.offset);
                self.file(
                    place.names().fold(self.folder.clone(), |folder, name| folder.join(name)),
                    path,
                    &stat,
                )?
            }
            (Kept::OverBudget, _) => State::skipped(Skip::OverBudget, &stat),
            (Kept::Unreadable | Kept::File, _) => State::skipped(Skip::Unreadable, &stat),
        })
    }

    /// The file at `place` was kept from `path`, when that had `stat`.
    fn file(&mut self, place: RelPath, path: &RelPath, stat: &Stat) -> io::Result<State> {
        let Reader { project, objects, .. } = self.store;
        let absolute = project.absolute_of(&place);
        let Ok(shelved) = sys::stat_at(&absolute) else {
            return Ok(State::skipped(Skip::Unreadable, stat));
        };
        // An untraced process may have written through a link's other name. Once that is over, the link holds what `path`
        // would hold had the command left it alone.
        let is_whole = (shelved.size, shelved.mtime) == (stat.size, stat.mtime)
            || !tracer::is_being_written(&absolute);
        if is_whole && (stat.size > self.allowance || project.is_late()) {
            let (stamp, mode) = (Stamp::from(&shelved), Some(stat.mode));
            self.waiting.push(Original { path: path.clone(), stamp, mode, place: absolute });
            return Ok(State::skipped(Skip::NotYetSaved, &shelved));
        }
        self.allowance = self.allowance.saturating_sub(stat.size);
        let state = tree::probe(&self.top, objects, &place, u64::MAX)?;
        if let Some(id) = state.content().filter(|_| !is_whole) {
            objects.mark_torn(path, id)?;
        }
        Ok(if state.is_held() {
            state.with_mode(stat.mode)
        } else {
            State::skipped(Skip::Unreadable, stat)
        })
    }
}
