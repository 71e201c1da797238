//! Beginning and ending turns, each with its checkpoint.

use std::collections::BTreeMap;

use serde::Serialize;

use super::actors::Occasion;
use super::boundary::{BeginOptions, close, count_step, lapse_calls, open_turn};
use super::capture::{capture, capture_with, scope};
use crate::error::{Error, ErrorCode, Result};
use crate::project::policy::Policy;
use crate::project::{Project, log};
use crate::server::are_same_but_for_passwords;
use crate::text::count;
use crate::tree::Checkpoint;
use crate::turn::audit::add_findings;
use crate::turn::model::{Call, Finding, FindingKind, Origin, Phase, Record, Terms, Turn, TurnRef};
use crate::turn::store::{DEFAULT_SESSION, Reader, Transaction};

/// Where a turn has got to.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct TurnMark {
    /// Its number.
    pub turn: u64,
    /// How many steps it has had.
    pub step: u32,
    /// Whether it belongs to a `ckpt run`, which alone ends it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) in_run: bool,
}

impl TurnMark {
    fn of(turn: &Turn) -> Self {
        Self { turn: turn.id, step: turn.steps, in_run: turn.run.is_some() }
    }
}

/// `ckpt turn begin`. The caller commits.
pub fn begin_turn(store: &mut Transaction, options: &BeginOptions) -> Result<TurnMark> {
    if let Some(turn) = store.joined_run() {
        return store.turn(TurnRef::Number(turn)).map(TurnMark::of);
    }
    let has_same_key = |turn: &&Turn| turn.key.is_some() && turn.key == options.key;
    if let Some(same) = store.timeline.turns.values().find(has_same_key) {
        if same.session != store.own_session()
            || !are_same_but_for_passwords(&same.label, &options.label)
        {
            let why = format!("that id began turn {}, with another label or session", same.id);
            let error = Error::new(ErrorCode::KeyReused, why);
            return Err(error.hint("give each turn an --id of its own"));
        }
        return Ok(TurnMark::of(same));
    }
    let turn = begin(store, options)?;
    Ok(TurnMark { turn, step: 0, in_run: false })
}

/// `ckpt turn step`.
pub fn step_turn(store: &mut Transaction, turn: u64) -> Result<TurnMark> {
    capture(store)?;
    store.update_turn(turn, count_step);
    store.commit()?;
    store.turn(TurnRef::Number(turn)).map(TurnMark::of)
}

/// `ckpt turn end`. The caller commits.
pub fn end_turn(store: &mut Transaction, turn: u64) -> Result<TurnMark> {
    let mark = TurnMark::of(store.turn(TurnRef::Number(turn))?);
    if !mark.in_run {
        capture(store)?;
        close(store, turn, Phase::Done);
    }
    Ok(mark)
}

pub fn pin(store: &mut Transaction, turn: TurnRef, pinned: bool) -> Result<u64> {
    let id = store.turn(turn)?.id;
    store.update_turn(id, |turn| turn.pinned = pinned);
    store.commit_durably().map(|()| id)
}

pub fn no_open_turn(project: &Project) -> Error {
    let session = project.session.as_deref().unwrap_or(DEFAULT_SESSION);
    Error::new(ErrorCode::NoOpenTurn, format!("the session `{session}` has no open turn"))
        .hint(format!("`{}` starts one", project.command("turn begin")))
}

/// Takes a checkpoint and opens a turn, after ending the session's open one.
pub fn begin(store: &mut Transaction, options: &BeginOptions) -> Result<u64> {
    let before = end_earlier_turn(store, &Policy::default())?;
    Ok(open_turn(store, store.own_session().to_owned(), options, before))
}

/// Ends the session's open turn, if any, and returns the checkpoint for a new one under `policy`.
pub fn end_earlier_turn(store: &mut Transaction, policy: &Policy) -> Result<Checkpoint> {
    let used = scope(store, policy);
    let taken = capture_with(store, &used, &Occasion::default())?;
    if let Some(earlier) = store.own_open_turn() {
        close(store, earlier, Phase::Done);
    }
    // The new turn goes by today's settings, which may take in more than the old one's did.
    let mut needed = scope(store, policy);
    needed.max_file_size = needed.max_file_size.max(store.timeline.head.limits.max_file_size);
    needed.data = needed.data.or_more_lenient(store.timeline.head.limits.data);
    if needed == used {
        return Ok(store.timeline.head.checkpoint.unwrap_or(taken));
    }
    capture_with(store, &needed, &Occasion::default())
}

/// Whether more work may come for `turn`: it is open, or has a live call or a task.
pub fn may_go_on(store: &Reader, turn: &Turn) -> bool {
    turn.is_open()
        || store.timeline.calls(turn.id).any(Call::is_live)
        || tasks_of(store, &turn.session).values().any(|&started_by| started_by == turn.id)
}

/// The tasks that `session` has going, each with the turn that started it.
pub fn tasks_of(store: &Reader, session: &str) -> BTreeMap<String, u64> {
    let newest = store.timeline.newest_first(Some(session)).find(|turn| turn.run.is_none());
    newest.map(|turn| turn.activity.tasks.clone()).unwrap_or_default()
}

/// A turn that is being taken back takes no more work. What its agent does next goes to a new turn,
/// which begins at `before`, and takes over its live calls and its tasks.
pub fn continue_in_new_turn(
    store: &mut Transaction,
    turn: Turn,
    label: String,
    before: Checkpoint,
) {
    let Turn { id, session, limits, origin, mut activity, terms, run, phase, trace, .. } = turn;
    let live: Vec<_> = store.timeline.calls(id).filter(|call| call.is_live()).cloned().collect();
    lapse_calls(store, |call| call.turn == id);
    if phase == Phase::Open {
        close(store, id, Phase::Done);
    }

    activity.tasks = tasks_of(store, &session);
    let next = open_turn(store, session, &BeginOptions::labelled(label), before);
    for started_by in activity.tasks.values_mut().filter(|started_by| **started_by == id) {
        *started_by = next;
    }
    let (project, calls) = (store.project, live.len() as u32);
    store.update_turn(next, |turn| {
        turn.phase = if phase == Phase::Open { phase } else { Phase::Done };
        (turn.limits, turn.activity, turn.run, turn.calls) = (limits, activity, run, calls);
        turn.trace = trace;
        turn.terms = terms.map(|terms| Terms::starting_now(project, terms.policy));
        let log_length = project.log_length();
        turn.origin = origin.map(|origin| Origin { bookmark: None, log_length, ..origin });
    });
    for (number, call) in (1..).zip(live) {
        let before = Checkpoint { outside: call.before.outside, ..before };
        store.record(Record::Call(Call { turn: next, number, before, ..call }));
    }
}

/// Only a person clears needs-human, so findings that damage took leave one in their place.
pub fn stand_in_for_lost_findings(store: &mut Transaction) -> Result<()> {
    let lost = store.take_lost_findings();
    if lost == 0 {
        return Ok(());
    }
    let now = store.timeline.head.checkpoint.map_or_else(|| capture(store), Ok)?;
    let options = BeginOptions::labelled("findings whose record was lost");
    let id = open_turn(store, store.own_session().to_owned(), &options, now);
    store.update_turn(id, |turn| turn.phase = Phase::Interrupted);
    let lost = count(lost, "open finding");
    let detail = format!("damage to the timeline took {lost}; see {}", log::FILE);
    add_findings(store, id, vec![Finding::new(FindingKind::AuditIncomplete, detail)]);
    store.commit_durably()
}
