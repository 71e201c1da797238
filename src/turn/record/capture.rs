//! Moving the head to the project as it is now: by a scan of all of it, or a look at a few paths.

use std::io;
use std::time::Duration;

use super::actors::{Occasion, Testimonies, hear_witnesses};
use super::attribute::{Evidence, attribute};
use super::boundary::end_call;
use super::dumps::with_databases;
use super::limits::{data_allowance, recording_limits};
use super::sighting::Sightings;
use super::watched::{named_paths, with_watched};
use super::{burst, kept, traced};
use crate::clock;
use crate::disk::{RelPath, StoredPath};
use crate::error::{Context, Result};
use crate::project::guard::Skip;
use crate::project::policy::Policy;
use crate::project::{Progress, Project};
use crate::sys;
use crate::tree::data::{self, Rest};
use crate::tree::{self, Checkpoint, Overlay, ScanOptions, Scope, State};
use crate::turn::model::{CallState, Limits, Paths};
use crate::turn::store::{Reader, Storing, Transaction, Workshop};
use crate::watcher::{Home, Purpose};

pub fn capture(store: &mut Transaction) -> Result<Checkpoint> {
    capture_on(store, &Occasion::default())
}

pub fn capture_on(store: &mut Transaction, occasion: &Occasion) -> Result<Checkpoint> {
    capture_with(store, &scope(store, &Policy::default()), occasion)
}

/// What the settings, the open turns and `policy` need a checkpoint to hold.
pub fn scope(store: &Reader, policy: &Policy) -> Scope {
    let terms = store.timeline.turns_at_work().filter_map(|turn| turn.terms.as_ref());
    let policies = terms.map(|terms| &terms.policy).chain([&store.timeline.head.policy, policy]);
    let watched = policies.flat_map(Policy::watched).cloned().collect();
    let Limits { max_file_size, data, .. } = recording_limits(store);
    Scope { max_file_size, watched, data }
}

pub fn capture_with(
    store: &mut Transaction,
    scope: &Scope,
    occasion: &Occasion,
) -> Result<Checkpoint> {
    if !occasion.is_around_call {
        let at_work: Vec<_> = store.timeline.turns_at_work().map(|turn| turn.id).collect();
        at_work.into_iter().for_each(|turn| store.load_all_of(turn));
    }
    let (project, testimonies, began) =
        (store.project, hear_witnesses(store, occasion), clock::nanoseconds());
    let beginnings: Vec<_> = store.timeline.turns_at_work().map(|turn| turn.before).collect();
    let previous = store.timeline.head.checkpoint.filter(|_| !beginnings.is_empty());
    let (named, traces) = (named_paths(store), traced::announce_capture(store));
    let options = ScanOptions {
        scope,
        data_allowance: data_allowance(store),
        watcher: watcher(store),
        may_be_partial: occasion.is_around_call,
        is_in_turn: previous.is_some(),
    };

    let scanned = tree::scan(project, store.objects_mut(), options, |objects, scanned| {
        let Some(previous) = previous else { return Ok(scanned) };
        with_watched(project, objects, [previous, scanned], &beginnings, named, scope.max_file_size)
    });
    project.progress(Progress::Done);
    let scanned = scanned.doing("capture it", project.root().display());
    let scanned = scanned.map_err(|error| project.mention_store(error))?;
    let now = with_databases(store, scanned.checkpoint).storing(project)?;
    store.last_scan = scanned.account;
    store.upkeep_mut().has_unsaved_data = scanned.has_unsaved_data;
    let mut last = store.timeline.head.checkpoint.unwrap_or(now);
    if previous.is_some() || burst::is_watched(store) {
        // If the earlier checkpoint is damaged, attribution deals with that.
        last = data::backfilled(project, &store.objects, [last, now]).unwrap_or(last);
    }
    let hearings = traced::hear(store, traces, now, began)?;
    let course = kept::course(store, &hearings, [last, now]).storing(project)?;
    if course.found != last {
        // What the tracers have kept cannot be read until then.
        store.objects_mut().seal().storing(project)?;
    }
    store.move_head(course.now);

    let (sightings, remounted) =
        (Sightings::of_earlier(project, &hearings), store.note_mounts(mounts(project)));
    let mut evidence =
        Evidence { occasion, testimonies: &testimonies, sightings, remounted, now: began };
    attribute(store, [course.last, course.found.without_outside()], &evidence);
    // What was changed before a burst is only the state that it begins with.
    let overwritten = if previous.is_some() { &course.changed_earlier[..] } else { &[] };
    evidence.sightings = Sightings::new(project, &hearings, overwritten);
    burst::begin_if_due(store, &course, &hearings, &evidence.sightings);
    attribute(store, [course.found, course.now], &evidence);
    traced::note_left_open(store, &course.left_open, began);
    traced::note_troubles(store, &hearings);
    end_witnessed_calls(store, &testimonies);
    burst::end_unless_busy(
        store,
        [course.found, course.now],
        &evidence.sightings,
        occasion.quiet_for,
    );
    Ok(course.now.without_outside())
}

/// The watcher's own capture, for the bursts of `trace`, or else of nobody. Returns the turn that it has ended, if any.
pub fn capture_burst(
    store: &mut Transaction,
    trace: Option<u64>,
    quiet_for: Option<Duration>,
) -> Result<Option<u64>> {
    let first = burst::open_burst(store, trace).unwrap_or(store.timeline.head.last_turn + 1);
    capture_on(store, &Occasion { quiet_for, ..Occasion::default() })?;
    let mut turns = store.timeline.turns.range(first..).map(|(_, turn)| turn);
    Ok(turns
        .find(|turn| turn.is_burst && turn.trace == trace && !turn.is_open())
        .map(|turn| turn.id))
}

/// One that only accelerates is left alone once the setting is off, and ends for being idle.
fn watcher(store: &Reader) -> Option<Home> {
    let is_on = || store.project.settings().is_ok_and(|settings| settings.turns.watch);
    let home = Home::of(&store.dir)?;
    (home.tenant()? != Purpose::Accelerating || is_on()).then_some(home)
}

/// Stores the data that hooks have left, and lets other commands at the store meanwhile.
pub fn capture_rest(store: &mut Transaction, workshop: &Workshop) -> Result<()> {
    if !store.timeline.head.upkeep.has_unsaved_data {
        return Ok(());
    }
    let (project, limits) = (store.project, recording_limits(store).data);
    let rest = Rest::of(&store.objects, &workshop.dir).storing(project)?;
    let rest = store.unlocked(|_| rest.store(project, limits))?;
    rest.and_then(|rest| rest.hand_over(store.objects_mut())).storing(project)?;
    capture(store)?;
    store.commit()
}

fn mounts(project: &Project) -> Paths {
    let points = sys::mount_points_below(project.root());
    points.iter().filter_map(|point| RelPath::from_path(point)).map(StoredPath).collect()
}

/// All that these calls wrote has just been captured.
fn end_witnessed_calls(store: &mut Transaction, testimonies: &Testimonies) {
    for (&(turn, number), said) in testimonies {
        let state = match said.ended {
            _ if said.is_denied => CallState::Denied,
            Some(at) => CallState::Lapsed { at },
            None => continue,
        };
        if let Some(call) = store.timeline.call(turn, number) {
            end_call(store, call.clone(), state);
        }
    }
}

/// Like a capture, but of `paths` alone, so it costs the same in a project of any size. What has
/// changed elsewhere is found by the next scan.
pub fn look_at(store: &mut Transaction, paths: &Paths, occasion: &Occasion) -> Result<Checkpoint> {
    let Some(mut head) = store.timeline.head.checkpoint else { return capture_on(store, occasion) };
    if paths.is_empty() {
        return Ok(head);
    }
    // A trace tells of the time since the last capture, so the head must not move without one.
    if !store.timeline.head.traces.is_empty() {
        head = capture_on(store, &Occasion { ending: occasion.ending, ..Occasion::around_call() })?;
    }
    let testimonies = hear_witnesses(store, occasion);
    let Some([from, to]) =
        probe_all(store, head, paths, occasion.ending.is_some()).storing(store.project)?
    else {
        return capture_on(store, occasion);
    };
    store.move_head(to);
    attribute(store, [from, to], &Evidence::of_look(store.project, occasion, &testimonies));
    Ok(to)
}

/// Like a capture, but of the named databases alone. Commits, and returns their states.
pub fn look_at_databases(store: &mut Transaction) -> Result<Overlay> {
    let Some(from) = store.timeline.head.checkpoint else { return Ok(Overlay::new()) };
    let occasion = Occasion::default();
    let testimonies = hear_witnesses(store, &occasion);
    let to = with_databases(store, from).storing(store.project)?;
    store.move_head(to);
    attribute(store, [from, to], &Evidence::of_look(store.project, &occasion, &testimonies));
    store.commit()?;
    store.objects.servers(to).storing(store.project)
}

/// `head` with what it did not know of `paths`, and then with what has changed there. `None` if
/// only a scan can tell: a folder is gone with whatever it held, a path is data, or `head` is damaged.
fn probe_all(
    store: &Reader,
    head: Checkpoint,
    paths: &Paths,
    is_after_call: bool,
) -> io::Result<Option<[Checkpoint; 2]>> {
    let probe = |path: &RelPath| {
        let limit =
            tree::size_limit(&path.parent(), path.name(), recording_limits(store).max_file_size);
        tree::probe(&store.project.dir, &store.objects, path, limit)
    };
    let (mut unknown, mut changed) = (Overlay::new(), Overlay::new());
    for named in paths
        .iter()
        .map(|path| &path.0)
        .filter(|path| !store.objects.view(head).is_in_git_folder(path))
    {
        for path in named.ancestors().skip(1).chain([named.clone()]) {
            let Ok(known) = store.objects.lookup(head, &path) else { return Ok(None) };
            if known.is_excluded() && path != *named {
                continue;
            }
            // It was not saved before the call. Its new stat lets an undo at least name it.
            if let Some(why) = known.skip().filter(|_| is_after_call && known.is_excluded()) {
                if store.objects.view(head).state(&path)?.is_held() {
                    return Ok(None);
                }
                if let Ok(Some(stat)) = store.project.dir.stat_path(&path) {
                    changed.insert(path, State::skipped(why, &stat));
                }
                continue;
            }
            match (known, probe(&path)?) {
                // Saving a folder without its files would let an undo claim to have brought it back.
                (known, State::Folder { .. }) if known.is_folder() || known.is_excluded() => {}
                (State::Folder { .. }, _) => return Ok(None),
                (_, State::Skipped { why: Skip::ExceedsSizeLimit, .. }) => return Ok(None),
                (known, now) if known.is_excluded() || known.is_in_cloud() && !is_after_call => {
                    drop(unknown.insert(path, now))
                }
                (known, now) if known != now => drop(changed.insert(path, now)),
                _ => {}
            }
        }
    }
    let from = store.objects.amended(head, unknown)?;
    Ok(Some([from, store.objects.amended(from, changed)?]))
}
