//! Recording who made the changes between two checkpoints: gathering what `ownership` decides by,
//! and storing its verdicts as spans.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::dating::date;
use super::ownership::{Actor, GRACE, Role, When, decide};
use super::transcript::{self, Testimony};
use crate::clock;
use crate::disk::RelPath;
use crate::project::git::Repository;
use crate::project::guard::Skip;
use crate::tree::{Area, Checkpoint, Delta, Stamp};
use crate::turn::model::{
    Call, CallKind, CallState, Owner, Owners, Paths, Record, Span, Stage, Turn, Undo,
};
use crate::turn::query::{Significance, deltas_between, paths_changed_by, significance};
use crate::turn::run::audit;
use crate::turn::store::{Reader, Transaction};

/// A turn's number, and the number of its call.
pub type CallId = (u64, u32);

/// What the caller knows about the time since the last checkpoint that the timeline does not.
#[derive(Default)]
pub struct Occasion {
    /// Turns that nothing is certain to be the work of.
    pub doubted: Vec<u64>,
    /// Turns that own only what their calls do, though they would otherwise own everything.
    pub stopped: Vec<u64>,
    /// The call whose end the host is reporting.
    pub ending: Option<CallId>,
    /// Only the checkpoints around a call may take a watcher's word. Those at a turn's edges and
    /// before an undo look at everything, and so find what no event reports.
    pub is_around_call: bool,
    /// For the watcher's own capture: a burst is over when nothing has changed for this long.
    pub quiet_for: Option<Duration>,
}

impl Occasion {
    pub fn around_call() -> Self {
        Self { is_around_call: true, ..Self::default() }
    }
}

/// What the transcripts say of each live call. It is heard before the project is looked at, so
/// that the look sees all that a call which has ended wrote.
pub type Testimonies = BTreeMap<CallId, Testimony>;

pub fn hear_witnesses(store: &Reader, occasion: &Occasion) -> Testimonies {
    let hear = |call: &Call| {
        let (id, mut said) = ((call.turn, call.number), transcript::consult(call));
        if occasion.ending == Some(id) {
            (said.ended, said.is_denied) = (None, false);
        }
        (id, said)
    };
    store.timeline.live_calls().map(hear).collect()
}

/// What came into sight or left it with a mount point in `remounted` is no turn's work.
pub fn attribute(
    store: &mut Transaction,
    [from, to]: [Checkpoint; 2],
    remounted: &Paths,
    occasion: &Occasion,
    testimonies: &Testimonies,
) {
    let turns: Vec<Turn> = store.timeline.turns_at_work().cloned().collect();
    if from == to || turns.is_empty() {
        return;
    }
    let tick = store.next_tick();
    let span = |turn: &Turn, owners| Span {
        turn: turn.id,
        step: turn.steps + 1,
        tick,
        time: Some(clock::now().timestamp()),
        from,
        to,
        owners,
        claims: None,
    };
    let Ok(mut deltas) = deltas_between(&store.objects, [from, to]) else {
        // The old checkpoint is damaged. New work is still recorded, and an undo will say so.
        for turn in turns.iter().filter(|turn| turn.is_open()) {
            add_span(store, span(turn, Some(Owners::all(Owner::Unclear(None)))), true);
        }
        return settle_staged_undos(store);
    };
    deltas.retain(|(area, delta)| significance(*area, delta) != Significance::None);
    let (areas, deltas): (Vec<_>, Vec<_>) = deltas.into_iter().unzip();

    let mut actors = Vec::new();
    for turn in &turns {
        actors.extend(actors_of(store, turn, occasion, testimonies));
    }
    let calls = || turns.iter().flat_map(|turn| store.timeline.calls(turn.id));
    let times: Vec<_> = match calls().map(|call| call.began).min() {
        Some(since) => date(&store.project.dir, &deltas, since),
        None => vec![When::Unknown; deltas.len()],
    };
    // Reading what earlier calls changed takes time, and cannot matter while one turn is at work
    // and its live calls account for everything.
    let is_accounted_for = |(delta, when): (&Delta, &When)| {
        matches!(decide(&actors, delta, *when).as_seen_by(turns[0].id), Owner::Turn(Some(_)))
    };
    if turns.len() > 1 || !deltas.iter().zip(&times).all(is_accounted_for) {
        actors.extend(aftermaths(store, &turns, &times));
    }
    let is_remounted = |delta: &Delta| remounted.iter().any(|point| delta.path.is_within(&point.0));
    let began = turns.iter().map(|turn| turn.began).min().unwrap_or_default();
    let is_nobodys = |delta| is_remounted(delta) || is_only_held_otherwise(store, delta, began);
    let actors_for = |delta| if is_nobodys(delta) { &[] } else { &actors[..] };
    let verdicts: Vec<_> = deltas
        .iter()
        .zip(times)
        .map(|(delta, when)| (delta, decide(actors_for(delta), delta, when)))
        .collect();

    for turn in &turns {
        let (mut by_path, mut is_changed, mut costs_redo) = (Vec::new(), false, false);
        for ((delta, verdict), &area) in verdicts.iter().zip(&areas) {
            let owner = verdict.as_seen_by(turn.id);
            if significance(area, delta) == Significance::Change && owner.concerns_turn() {
                is_changed = true;
                // What may only be the user's own edit does not count: that is all of a burst, and
                // what changes beside a background command.
                costs_redo |= area == Area::Source
                    && !turn.is_burst
                    && (turn.is_open() || matches!(owner, Owner::Turn(_)));
            }
            by_path.push((&delta.path, owner));
        }
        if turn.is_open() || by_path.iter().any(|(_, owner)| owner.concerns_turn()) {
            add_span(store, span(turn, Some(Owners::new(&by_path))), is_changed);
        }
        if costs_redo {
            settle_staged_undos(store);
        }
    }
}

/// Whether `delta` only says that a file was saved at last, or has lost its place in the budget.
/// The turns at work `began` at this second.
fn is_only_held_otherwise(
    store: &Reader,
    Delta { path, before, after }: &Delta,
    began: i64,
) -> bool {
    match (before.stamp(), after.stamp()) {
        (Some(stamp), None) if after.is_held() => {
            matches!(store.project.dir.stat_path(path), Ok(Some(stat)) if stamp == Stamp::from(&stat))
        }
        (None, Some(stamp)) if after.skip() == Some(Skip::OverBudget) && before.is_held() => {
            stamp.size == before.size() && stamp.ctime / 1_000_000_000 <= began
        }
        _ => false,
    }
}

fn add_span(store: &mut Transaction, span: Span, is_changed: bool) {
    let (id, mounts) = (span.turn, store.timeline.head.mounts.clone());
    let repository = is_changed.then(|| Repository::around(store.project.root())).flatten();
    store.record(Record::Span(span));
    store.update_turn(id, |turn| {
        turn.spans += 1;
        turn.changed |= is_changed;
        if is_changed {
            turn.mounts.extend(mounts);
            turn.branch = repository.and_then(|repository| repository.branch());
        }
    });
    // An open turn is audited when it closes. This one's work has outlasted that.
    if let Some(turn) = store.timeline.turns.get(&id).filter(|turn| is_changed && !turn.is_open()) {
        audit(store, &turn.clone());
    }
}

fn settle_staged_undos(store: &mut Transaction) {
    let staged = store.timeline.undos.values().filter(|undo| undo.stage == Stage::Staged);
    for undo in staged.cloned().collect::<Vec<_>>() {
        store.record(Record::Undo(Undo { stage: Stage::Settled, ..undo }));
    }
}

/// The live calls of `turn`, the likeliest author first, and then the turn itself if it acts.
fn actors_of(store: &Reader, turn: &Turn, occasion: &Occasion, heard: &Testimonies) -> Vec<Actor> {
    let is_doubted = occasion.doubted.contains(&turn.id);
    let mut calls: Vec<_> = store.timeline.calls(turn.id).filter(|call| call.is_live()).collect();
    calls.sort_by_key(|call| (occasion.ending == Some((turn.id, call.number)), call.number));
    let mut actors = Vec::new();
    for call in calls.into_iter().rev() {
        let said = heard.get(&(turn.id, call.number)).copied().unwrap_or_default();
        if said.is_denied {
            continue;
        }
        let actor = |role| Actor {
            started: said.started,
            ended: said.ended,
            is_doubted: is_doubted && said.ended.is_none(),
            except: call
                .elsewhere
                .as_ref()
                .and_then(|root| store.project.locate(root.as_ref()).ok()),
            ..of_call(call, role)
        };
        actors.push(actor(Role::Edit(plain(&call.paths))));
        match (call.kind, &call.state) {
            (CallKind::Edit, _) => {}
            // One that runs in another project may reach back, while the user works on here.
            (CallKind::Command, CallState::Running) if call.elsewhere.is_none() => {
                actors.push(actor(Role::Command))
            }
            (CallKind::Command, _) => actors.push(actor(Role::Background)),
        }
    }
    let (call, except, began, started, ended) = Default::default();
    let itself = Actor {
        turn: turn.id,
        call,
        role: Role::Command,
        except,
        began,
        started,
        ended,
        is_doubted,
    };
    if !is_doubted {
        actors.push(Actor { role: Role::Edit(plain(&turn.touched)), ..itself.clone() });
    }
    let is_stopped = occasion.stopped.contains(&turn.id);
    if turn.is_open() && !is_stopped && !store.timeline.goes_by_calls(turn) {
        actors.push(itself);
    }
    actors
}

/// The calls that are over, and may yet have made a change at one of `times`: those whose checkpoint
/// may have missed it, and those that ended just before. A host waits for formatters before it
/// stops, so a turn that is closed has none of the latter.
fn aftermaths(store: &Reader, turns: &[Turn], times: &[When]) -> Vec<Actor> {
    let Some(earliest) = times.iter().filter_map(|when| when.latest()).min() else {
        return Vec::new();
    };
    let mut actors = Vec::new();
    for turn in turns {
        for call in store.timeline.calls(turn.id) {
            if let CallState::Done { at } = call.state
                && call.relied_on_watcher
                && call.elsewhere.is_none()
            {
                actors.push(Actor { ended: Some(at), ..of_call(call, Role::Unreported) });
            }
            if let CallState::Done { at } = call.state
                && earliest.saturating_sub(at) <= GRACE
                && turn.is_open()
            {
                let paths = paths_changed_by(store, call).unwrap_or_default();
                actors.push(Actor { ended: Some(at), ..of_call(call, Role::Aftermath(paths)) });
            }
        }
    }
    actors
}

fn of_call(call: &Call, role: Role) -> Actor {
    Actor {
        turn: call.turn,
        call: Some(call.number),
        role,
        except: None,
        began: call.began,
        started: None,
        ended: None,
        is_doubted: false,
    }
}

fn plain(paths: &Paths) -> BTreeSet<RelPath> {
    paths.iter().map(|path| path.0.clone()).collect()
}
