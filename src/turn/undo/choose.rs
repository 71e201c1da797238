//! Undo and rewind: which changes each of them takes back.

use super::execute::{execute, take_repeated};
use super::idle::explain_idle_undo;
use super::newest::{Newest, propose_newest};
use super::options::UndoOptions;
use super::propose::{Proposal, propose_for_turns};
use super::redo::latest_since_prompt;
use super::report::Reverted;
use crate::error::{Error, ErrorCode, Result};
use crate::project::Project;
use crate::turn::effects::Selection;
use crate::turn::model::{Stage, Turn, TurnRef, Undo, Verb};
use crate::turn::record::capture;
use crate::turn::store::{Reader, Transaction};

/// `last_gap` is when a hook last failed to record its event, in nanoseconds since the epoch.
pub fn undo(
    store: &mut Transaction,
    turn: Option<TurnRef>,
    last_gap: Option<i64>,
    options: &UndoOptions,
) -> Result<Reverted> {
    if let Some(finished) =
        take_repeated(store, |undo, _| undo.verb == Verb::Undo && turn.is_none())
    {
        return Ok(finished);
    }
    let turn = turn.or_else(|| options.may_be_repeat.then(|| turn_just_undone(store))?);
    let (proposal, way_past) = match turn {
        Some(turn) => (propose_undo(store, turn, options)?, None),
        None => match propose_newest(store, last_gap, options)? {
            Newest::Proposal(proposal, way_past) => (*proposal, way_past),
            Newest::Stop(report) => return store.commit().map(|()| *report),
        },
    };
    let mut report = execute(store, proposal, options)?;
    if let Some((hint, error)) = way_past.and_then(|hint| Some((hint, report.errors.pop()?))) {
        report.errors.push(error.hint(hint));
    }
    explain_idle_undo(store, turn, &report, options);
    Ok(report)
}

fn turn_just_undone(store: &Reader) -> Option<TurnRef> {
    let Undo { verb: Verb::Undo, stage: Stage::Staged, call: None, turns, .. } =
        latest_since_prompt(store)?
    else {
        return None;
    };
    let turn = *turns.first()?;
    let is_next = |other: &&Turn| other.id != turn && other.stands();
    let next = store.timeline.newest_first(store.session()).find(is_next);
    let next = next.map(|next| store.project.command(&format!("undo {}", next.id)));
    let next = next.map(|undo| format!("; to go on: {undo}")).unwrap_or_default();
    store
        .project
        .warn(format!("the last undo was of turn {turn}, and a repeat stays with it{next}"));
    Some(TurnRef::Number(turn))
}

pub fn propose_undo(
    store: &mut Transaction,
    turn: TurnRef,
    options: &UndoOptions,
) -> Result<Proposal> {
    let (now, turns) = (capture(store)?, [store.turn(turn)?.clone()]);
    propose_for_turns(store, now, &turns, Selection::of(turn), Verb::Undo, options)
}

/// Takes back all that the run which ended with turn `last` did.
pub fn undo_run(store: &mut Transaction, last: u64) -> Result<Reverted> {
    let (now, options) = (capture(store)?, &UndoOptions::default());
    let turns: Vec<_> = store.timeline.turns_of_run(last).cloned().collect();
    let proposal = propose_for_turns(store, now, &turns, Selection::ALL, Verb::Undo, options)?;
    execute(store, proposal, options)
}

pub fn rewind(store: &mut Transaction, turn: TurnRef, options: &UndoOptions) -> Result<Reverted> {
    let proposal = propose_rewind(store, turn, options)?;
    let report = execute(store, proposal, options)?;
    explain_idle_undo(store, Some(turn), &report, options);
    Ok(report)
}

pub fn propose_rewind(
    store: &mut Transaction,
    turn: TurnRef,
    options: &UndoOptions,
) -> Result<Proposal> {
    let now = capture(store)?;
    let first = store.turn(turn)?;
    let later = store.timeline.turns.range(first.id..).map(|(_, turn)| turn);
    let turns: Vec<_> = later.filter(|turn| turn.session == first.session).cloned().collect();
    require_none_dropped(store.project, &turns)?;
    let selection = Selection::between(turn, None);
    propose_for_turns(store, now, &turns, selection, Verb::Rewind, options)
}

/// A rewind would leave the work of a dropped turn in place, and not know it.
fn require_none_dropped(project: &Project, turns: &[Turn]) -> Result<()> {
    let dropped = turns.iter().filter_map(|turn| turn.dropped_after).max();
    let (Some(dropped), Some(Turn { id: first, .. })) = (dropped, turns.first()) else {
        return Ok(());
    };
    let command = |words: String| project.command(&words);
    let why = format!(
        "turn {dropped} is no longer retained, so a rewind to turn {first} cannot take it back"
    );
    let mut error = Error::new(ErrorCode::NoSuchTurn, why);
    if let Some(Turn { id, .. }) = turns.iter().find(|turn| turn.id > dropped) {
        error = error.hint(format!("the furthest rewind: {}", command(format!("rewind {id}"))));
    }
    let (restore, fork) = (format!("restore --before {first}"), format!("fork {first} DIR"));
    Err(error
        .hint(format!("to put files back as they were then, and remove none: {}", command(restore)))
        .hint(format!("for an exact copy of the project as it was: {}", command(fork))))
}
