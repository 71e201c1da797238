//! Undo, rewind and redo: which changes each of them takes back.

use std::collections::BTreeSet;

use super::apply::allow_for_half_swaps;
use super::carry_out::{Purpose, UndoOptions, carry_out, take_repeated};
use super::fit::fit;
use super::plan::Plan;
use super::report::Reverted;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::text::some_of;
use crate::tree::Checkpoint;
use crate::turn::model::{Stage, Turn, TurnRef, Verb};
use crate::turn::query::{Changes, changes, locate_all};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};

pub fn undo(
    store: &mut Transaction,
    turn: Option<TurnRef>,
    options: &UndoOptions,
) -> Result<Reverted> {
    let is_repeat = |verb, _: &_| verb == Verb::Undo && turn.is_none();
    if let Some(finished) = take_repeated(store, options, is_repeat) {
        return Ok(finished);
    }
    let now = capture(store)?;
    let turn = match turn {
        Some(turn) => Some(store.turn(turn)?),
        None => newest_to_undo(store)?,
    };
    let (plan, purpose) =
        plan_turns(store, now, &Vec::from_iter(turn.cloned()), Verb::Undo, options)?;
    carry_out(store, plan, purpose, options)
}

/// Takes back all that the run which ended with turn `last` did.
pub fn undo_run(store: &mut Transaction, last: u64) -> Result<Reverted> {
    let (now, options) = (capture(store)?, &UndoOptions::default());
    let turns: Vec<_> = store.timeline.turns_of_run(last).cloned().collect();
    let (plan, purpose) = plan_turns(store, now, &turns, Verb::Undo, options)?;
    carry_out(store, plan, purpose, options)
}

pub fn rewind(store: &mut Transaction, turn: TurnRef, options: &UndoOptions) -> Result<Reverted> {
    let (plan, purpose) = plan_rewind(store, turn, options)?;
    carry_out(store, plan, purpose, options)
}

pub fn redo(store: &mut Transaction, options: &UndoOptions) -> Result<Reverted> {
    if let Some(finished) = take_repeated(store, options, |verb, _| verb == Verb::Redo) {
        return Ok(finished);
    }
    let now = capture(store)?;
    let staged = store.timeline.undos.values().rfind(|undo| undo.stage == Stage::Staged);
    let Some(staged) = staged.cloned() else {
        return store.commit().and(Err(nothing_to_redo()));
    };
    let mut changes =
        Changes::between(&store.objects, staged.from, staged.to).doing("read it", NAME)?;
    let plan = plan(store, now, &mut changes, staged.from, options)?;
    let is_whole = !changes.by_path.keys().any(|path| plan.leaves_open(path));
    let clears = is_whole.then_some(staged.id);
    let purpose = Purpose { turns: staged.turns, clears, ..Purpose::new(Verb::Redo) };
    carry_out(store, plan, purpose, options)
}

pub fn nothing_to_redo() -> Error {
    Error::new(ErrorCode::NothingToRedo, "nothing to redo: no undo is staged")
        .hint(
            "an undo that a later turn has committed is still in reach: `ckpt restore --before uN`",
        )
        .hint("a rollback goes back with the command that it printed: `ckpt rollback FILE VERSION`")
}

fn newest_to_undo<'a>(store: &'a Reader) -> Result<Option<&'a Turn>> {
    let (mut newest, mut passed_over) = (None, BTreeSet::new());
    for turn in store.timeline.newest_first(store.session()).filter(|turn| !turn.undone) {
        let changes = match changes(store, turn) {
            Err(_) if !turn.changed => continue,
            changes => changes?,
        };
        if turn.changed && !changes.by_path.is_empty() {
            require_no_loss_after(store, turn.id)?;
            newest = Some(turn);
            break;
        }
        passed_over.extend(changes.ignored);
    }
    // Those may be the very files that the user has come for.
    warn_of_ignored(store.project, &passed_over);
    Ok(newest)
}

fn warn_of_ignored<'a>(project: &Project, paths: impl IntoIterator<Item = &'a RelPath>) {
    let paths = some_of(paths);
    if !paths.is_empty() {
        project.warn(format!("ignored or excluded, so not taken back: {paths}"));
    }
}

/// The turn that the user means may be one that damage took.
fn require_no_loss_after(store: &Reader, id: u64) -> Result<()> {
    let is_missing = |later| !store.timeline.turns.contains_key(&later);
    if !store.is_damaged() || !(id + 1..=store.timeline.head.last_turn).any(is_missing) {
        return Ok(());
    }
    let why = format!("the timeline is damaged, and a turn after {id} may be lost");
    let undo = store.project.command(&format!("undo {id}"));
    Err(Error::new(ErrorCode::Damaged, why).hint(format!("to take back turn {id}: {undo}")))
}

pub fn plan_rewind(
    store: &mut Transaction,
    turn: TurnRef,
    options: &UndoOptions,
) -> Result<(Plan, Purpose)> {
    let now = capture(store)?;
    let first = store.turn(turn)?;
    let later = store.timeline.turns.range(first.id..).map(|(_, turn)| turn);
    let turns: Vec<_> = later.filter(|turn| turn.session == first.session).cloned().collect();
    plan_turns(store, now, &turns, Verb::Rewind, options)
}

/// `turns` are oldest first.
fn plan_turns(
    store: &mut Transaction,
    now: Checkpoint,
    turns: &[Turn],
    verb: Verb,
    options: &UndoOptions,
) -> Result<(Plan, Purpose)> {
    let origin = turns.first().map_or(now, |turn| turn.before);
    let (mut all, mut paths_by_turn) = (Changes::default(), Vec::new());
    for turn in turns.iter().filter(|turn| !turn.undone) {
        let changes = changes(store, turn)?;
        if !changes.by_path.is_empty() {
            paths_by_turn.push((turn.id, Vec::from_iter(changes.by_path.keys().cloned())));
        }
        all.append(changes);
    }
    let plan = plan(store, now, &mut all, origin, options)?;
    let mut purpose = Purpose::new(verb);
    for (turn, paths) in paths_by_turn {
        purpose.turns.push(turn);
        if !paths.iter().any(|path| plan.leaves_open(path)) {
            purpose.completes.push(turn);
        }
    }
    Ok((plan, purpose))
}

fn plan(
    store: &mut Transaction,
    now: Checkpoint,
    changes: &mut Changes,
    origin: Checkpoint,
    options: &UndoOptions,
) -> Result<Plan> {
    let project = store.project;
    let changed = || changes.by_path.keys().chain(&changes.ignored);
    let selected = project.spellings(locate_all(project, &options.only)?, changed);
    for path in selected.iter().filter(|path| !path.is_root()) {
        if !changed().any(|changed| changed.is_within(path)) {
            project.warn(format!("{path} is not among the changes to take back"));
        }
    }
    let is_selected = |path: &&RelPath| selected.iter().any(|selected| path.is_within(selected));
    warn_of_ignored(project, changes.ignored.iter().filter(is_selected));

    allow_for_half_swaps(store, changes, now);
    let mut plan = Plan::new(now, options.force);
    plan.take_back(store, changes).doing("read it", NAME)?;
    plan.narrow(&selected);
    fit(&mut plan, store, origin).doing("read it", NAME)?;
    Ok(plan)
}
