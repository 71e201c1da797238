//! Where turns and calls begin and end. Each of these acts at the head, and takes no checkpoint.

use super::outside::{outside_after, outside_owners};
use super::traced::enclosing_trace;
use super::watched::still_watched;
use crate::clock;
use crate::error::{Error, Result};
use crate::server::without_passwords;
use crate::text::MOST_PROMPT_CHARS;
use crate::tree::Checkpoint;
use crate::turn::audit::audit;
use crate::turn::effects::effects;
use crate::turn::model::{
    Activity, Call, CallState, Left, Owner, Paths, Phase, Record, Terms, Turn,
};
use crate::turn::store::{Storing, Transaction, databases};

/// How to begin a turn.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BeginOptions {
    /// The user's prompt. It stays in the owner-only store.
    pub label: String,
    /// Makes the call safe to repeat: the same key gives the same turn.
    pub key: Option<String>,
}

impl BeginOptions {
    pub(crate) fn labelled(label: impl Into<String>) -> Self {
        Self { label: label.into(), key: None }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.label.chars().count() > MOST_PROMPT_CHARS {
            return Err(Error::usage(format!("the label is over {MOST_PROMPT_CHARS} characters"))
                .hint("shorten the text after -m"));
        }
        Ok(())
    }
}

pub fn open_turn(
    store: &mut Transaction,
    session: String,
    options: &BeginOptions,
    before: Checkpoint,
) -> u64 {
    let policy = Some(&store.timeline.head.policy).filter(|policy| !policy.is_empty());
    let terms = policy.map(|policy| Terms::starting_now(store.project, policy.clone()));
    let (now, tick, id) = (clock::now().timestamp(), store.next_tick(), store.next_turn_id());
    let trace = enclosing_trace(store);
    store.record(Record::Turn(Turn {
        id,
        session,
        label: without_passwords(&options.label, &databases::known(store)),
        key: options.key.clone(),
        began: now,
        active: now,
        opened_at: Some(clock::nanoseconds()),
        stopped_at: None,
        tick,
        before,
        limits: store.timeline.head.limits,
        phase: Phase::Open,
        steps: 0,
        spans: 0,
        calls: 0,
        touched: Paths::new(),
        changed: false,
        outcomes: Vec::new(),
        left: Left::All,
        was_undone: false,
        had_rest: false,
        branch: None,
        pinned: false,
        mounts: Paths::new(),
        has_deleted: false,
        dropped_after: None,
        is_burst: false,
        trace,
        gaps: Default::default(),
        refusal: None,
        origin: None,
        activity: Activity::default(),
        terms,
        run: None,
        findings: Vec::new(),
    }));
    id
}

/// Closes a turn at the checkpoint just taken, and audits it if it has terms.
pub fn close(store: &mut Transaction, id: u64, phase: Phase) {
    store.load_all_of(id);
    let Some(turn) = store.timeline.turns.get(&id) else { return };
    let turn = &Turn { phase, ..turn.clone() };
    let may_outlast = |call: &Call| {
        turn.run.is_none()
            && (call.state != CallState::Running || call.agent.is_some() || call.runs_on())
    };
    lapse_calls(store, |call| call.turn == id && !may_outlast(call));
    let changed =
        turn.changed && !effects(store, [turn]).is_ok_and(|changes| changes.by_path.is_empty());
    audit(store, turn);
    store.update_turn(id, |turn| {
        (turn.phase, turn.changed) = (phase, changed);
        turn.stopped_at = (phase == Phase::Done).then(clock::nanoseconds);
        turn.touched.clear();
    });
    // If the overlay cannot be narrowed, more is watched than has to be, and nothing is lost.
    if let Some(Ok(head)) = store.timeline.head.checkpoint.map(|head| still_watched(store, head)) {
        store.move_head(head);
    }
}

pub fn count_step(turn: &mut Turn) {
    turn.steps += 1;
    turn.active = clock::now().timestamp();
    turn.touched.clear();
}

/// Records that `call` is in `state` from the head on.
pub fn end_call(store: &mut Transaction, call: Call, state: CallState) {
    let earlier = store.timeline.call(call.turn, call.number).cloned();
    let mut call = Call { state, ..call };
    match outside_after(store, &call).storing(store.project) {
        Ok(outside) => {
            call.after = store.timeline.head.checkpoint.map(|head| Checkpoint { outside, ..head });
        }
        Err(error) => store.fail_next_commit(error),
    }
    if call.after.is_some_and(|after| after.outside != call.before.outside) {
        call.outside_owners = outside_owners(store, &call, earlier.as_ref()).ok();
        if call
            .outside_owners
            .as_ref()
            .is_none_or(|owners| owners.values().any(Owner::concerns_turn))
        {
            store.update_turn(call.turn, |turn| turn.changed = true);
        }
    }
    if !call.is_live() {
        call.witness = None;
        call.reading.named.clear();
        call.reading.writes.clear();
    }
    store.record(Record::Call(call));
}

/// Takes each live call that `is_over` for ended, though the host has not said so.
pub fn lapse_calls(store: &mut Transaction, is_over: impl Fn(&Call) -> bool) {
    let over: Vec<_> = store.timeline.live_calls().filter(|call| is_over(call)).cloned().collect();
    for call in over {
        end_call(store, call, CallState::Lapsed { at: clock::nanoseconds() });
    }
}
