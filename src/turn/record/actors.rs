//! Who was at work: gathering what `ownership` decides by.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::ownership::{Actor, GRACE, Role, When};
use super::testimony::consult;
use crate::clock;
use crate::disk::RelPath;
use crate::hosts::Testimony;
use crate::turn::effects::paths_changed_by;
use crate::turn::model::{Call, CallKind, CallState, Paths, Turn};
use crate::turn::store::Reader;

const IDLE_SECONDS: i64 = 3600;

/// A turn's number, and the number of its call.
pub type CallId = (u64, u32);

/// What the caller knows about the time since the last checkpoint that the timeline does not.
#[derive(Default)]
pub struct Occasion {
    /// Turns that nothing is certain to be the work of.
    pub doubted: Vec<u64>,
    /// Turns that own only what their calls do, though they would otherwise own everything.
    pub stopped: Vec<u64>,
    /// The turn whose commands will get no end from their host, if they have none yet.
    pub closing: Option<u64>,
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
        let (id, mut said) = ((call.turn, call.number), consult(call));
        if occasion.ending == Some(id) {
            (said.ended, said.is_denied) = (None, false);
        }
        (id, said)
    };
    store.timeline.live_calls().map(hear).collect()
}

/// Whether nobody has heard from `turn` for so long that its host may be gone.
pub fn is_idle(turn: &Turn) -> bool {
    turn.run.is_none() && clock::now().timestamp() - turn.active >= IDLE_SECONDS
}

/// The live calls of `turn`, the likeliest author first, and then the turn itself if it acts.
pub fn actors_of(
    store: &Reader,
    turn: &Turn,
    occasion: &Occasion,
    heard: &Testimonies,
) -> Vec<Actor> {
    let is_doubted = occasion.doubted.contains(&turn.id);
    let mut calls: Vec<_> = store.timeline.calls(turn.id).filter(|call| call.is_live()).collect();
    calls.sort_by_key(|call| (occasion.ending == Some((turn.id, call.number)), call.number));
    let mut actors = Vec::new();
    for call in calls.into_iter().rev() {
        let said = heard.get(&(turn.id, call.number)).copied().unwrap_or_default();
        if said.is_denied || call.only_reads() {
            continue;
        }
        let is_silent = is_idle(turn)
            && said.ended.is_none()
            && occasion.ending != Some((turn.id, call.number));
        let never_ends = occasion.closing == Some(turn.id)
            && (call.kind, &call.state) == (CallKind::Command, &CallState::Running)
            && call.paths.is_empty()
            && call.agent.is_none()
            && !call.runs_on();
        let actor = |role| Actor {
            started: said.started,
            ended: said.ended,
            is_doubted: is_silent || (is_doubted || never_ends) && said.ended.is_none(),
            except: call
                .elsewhere
                .as_ref()
                .and_then(|root| store.project.locate(root.as_ref()).ok()),
            ..of_call(store, call, role)
        };
        actors.push(actor(Role::Edit(plain(&call.paths))));
        match (call.kind, &call.state) {
            (CallKind::Edit, _) => {}
            (CallKind::Command, CallState::Running) if is_silent && !is_doubted => {
                actors.push(actor(Role::Silent))
            }
            // One that runs in another project may reach back, while the user works on here.
            (CallKind::Command, CallState::Running) if call.elsewhere.is_none() => {
                actors.push(actor(Role::Command))
            }
            (CallKind::Command, _) => actors.push(actor(Role::Background)),
        }
    }
    let itself = Actor {
        turn: turn.id,
        call: None,
        role: Role::Command,
        trace: turn.trace,
        except: None,
        began: 0,
        started: None,
        ended: None,
        is_doubted,
        sure_only_of: None,
    };
    if !is_doubted {
        actors.push(Actor { role: Role::Edit(plain(&turn.touched)), ..itself.clone() });
    }
    if turn.is_open() && turn.trace.is_some() {
        actors.push(Actor { role: Role::Traced, ..itself.clone() });
    }
    let is_stopped = occasion.stopped.contains(&turn.id);
    if turn.is_open() && !is_stopped && !store.timeline.goes_by_calls(turn) {
        // The user works on beside a traced burst, so what its tracer has missed may be anyone's.
        actors.push(Actor {
            is_doubted: is_doubted || turn.is_burst && turn.trace.is_some(),
            ..itself
        });
    }
    actors
}

/// The calls that are over, and may yet have made a change at one of `times`: those whose checkpoint
/// may have missed it, and those that ended just before. A host waits for formatters before it
/// stops, so a turn that is closed has none of the latter.
pub fn aftermaths(store: &Reader, turns: &[Turn], times: &[When]) -> Vec<Actor> {
    let Some(earliest) = times.iter().filter_map(|when| when.latest()).min() else {
        return Vec::new();
    };
    let mut actors = Vec::new();
    for turn in turns {
        for call in store.timeline.calls(turn.id).filter(|call| !call.only_reads()) {
            let CallState::Done { at } = call.state else { continue };
            let actor = |role| Actor { ended: Some(at), ..of_call(store, call, role) };
            if call.relied_on_watcher && call.elsewhere.is_none() {
                actors.push(actor(Role::Unreported));
            }
            if earliest.saturating_sub(at) <= GRACE && turn.is_open() {
                let paths = paths_changed_by(store, call).unwrap_or_default();
                actors.push(actor(Role::Aftermath(paths)));
            }
        }
    }
    actors
}

pub fn of_call(store: &Reader, call: &Call, role: Role) -> Actor {
    Actor {
        turn: call.turn,
        call: Some(call.number),
        role,
        trace: store.timeline.turns.get(&call.turn).and_then(|turn| turn.trace),
        except: None,
        began: call.began,
        started: None,
        ended: None,
        is_doubted: false,
        sure_only_of: None,
    }
}

fn plain(paths: &Paths) -> BTreeSet<RelPath> {
    paths.iter().map(|path| path.0.clone()).collect()
}
