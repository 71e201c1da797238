//! Undo, rewind and redo: which changes each of them takes back.

use std::collections::BTreeSet;
use std::io;

use super::assemble::{current_branch, plan, plan_turns};
use super::carry_out::{carry_out, take_repeated};
use super::plan::Plan;
use super::purpose::{Purpose, UndoOptions};
use super::report::Reverted;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::text::some_of;
use crate::tree::{Area, State};
use crate::turn::model::{Rename, Stage, Turn, TurnRef, Undo, Verb};
use crate::turn::query::{Changes, Selection, effects_between, effects_left, git_accounts};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};

pub fn undo(
    store: &mut Transaction,
    turn: Option<TurnRef>,
    options: &UndoOptions,
) -> Result<Reverted> {
    let is_repeat = |verb, _: &_| verb == Verb::Undo && turn.is_none();
    if let Some(finished) = take_repeated(store, is_repeat) {
        return Ok(finished);
    }
    let turn = turn.or_else(|| options.may_be_repeat.then(|| turn_just_undone(store))?);
    let (plan, mut purpose) = plan_undo(store, turn, options)?;
    // If this marked the turn, a repeat would take back the good turn before it.
    let leaves_loss = !plan.hindered.is_empty() || plan.rest.values().any(|rest| rest.is_loss);
    let stops_at = purpose.completes.pop_if(|_| turn.is_none() && plan.is_idle() && leaves_loss);
    if options.may_be_repeat && turn.is_none() && purpose.turns.is_empty() {
        point_to_other_sessions(store);
    }
    let mut report = carry_out(store, plan, purpose, options)?;
    if let Some((id, error)) = stops_at.and_then(|id| Some((id, report.errors.pop()?))) {
        let undo = store.project.command(&format!("undo {id}"));
        report.errors.push(error.hint(format!(
            "nothing was changed; to accept what turn {id} did, and reach older turns: {undo}"
        )));
    }
    Ok(report)
}

/// A person who has just started a new conversation may well mean the last one's work.
fn point_to_other_sessions(store: &Reader) {
    let is_others = |turn: &&Turn| Some(&*turn.session) != store.session();
    let mut turns = store.timeline.newest_first(None).filter(is_others);
    if let Some(Turn { id, .. }) = turns.find(|turn| turn.changed && !turn.undone) {
        let undo = store.project.command(&format!("undo {id}"));
        store.project.warn(format!("turn {id} is another conversation's; to take it back: {undo}"));
    }
}

/// The session's last undo or redo, if it has had no prompt since.
fn latest_since_prompt<'a>(store: &'a Reader) -> Option<&'a Undo> {
    let prompt = store.timeline.newest_first(store.session()).next()?;
    let latest = store.timeline.undos.values().rfind(|undo| is_sessions_own(store, undo));
    latest.filter(|undo| undo.tick > prompt.tick)
}

fn turn_just_undone(store: &Reader) -> Option<TurnRef> {
    let Undo { verb: Verb::Undo, stage: Stage::Staged, call: None, turns, .. } =
        latest_since_prompt(store)?
    else {
        return None;
    };
    let turn = *turns.first()?;
    let is_next = |other: &&Turn| other.id != turn && other.changed && !other.undone;
    let next = store.timeline.newest_first(store.session()).find(is_next);
    let next = next.map(|next| store.project.command(&format!("undo {}", next.id)));
    let next = next.map(|undo| format!("; to go on: {undo}")).unwrap_or_default();
    store
        .project
        .warn(format!("the last undo was of turn {turn}, and a repeat stays with it{next}"));
    Some(TurnRef::Number(turn))
}

pub fn plan_undo(
    store: &mut Transaction,
    turn: Option<TurnRef>,
    options: &UndoOptions,
) -> Result<(Plan, Purpose)> {
    let now = capture(store)?;
    let (chosen, kept) = match turn {
        Some(turn) => (Some(store.turn(turn)?), BTreeSet::new()),
        None => newest_to_undo(store, options.full)?,
    };
    let (turns, selection) = (chosen.cloned(), turn.map_or(Selection::ALL, Selection::of));
    plan_turns(store, now, turns.as_slice(), selection, kept, Verb::Undo, options)
}

/// Takes back all that the run which ended with turn `last` did.
pub fn undo_run(store: &mut Transaction, last: u64) -> Result<Reverted> {
    let (now, options) = (capture(store)?, &UndoOptions::default());
    let turns: Vec<_> = store.timeline.turns_of_run(last).cloned().collect();
    let (plan, purpose) =
        plan_turns(store, now, &turns, Selection::ALL, BTreeSet::new(), Verb::Undo, options)?;
    carry_out(store, plan, purpose, options)
}

pub fn rewind(store: &mut Transaction, turn: TurnRef, options: &UndoOptions) -> Result<Reverted> {
    let (plan, purpose) = plan_rewind(store, turn, options)?;
    carry_out(store, plan, purpose, options)
}

pub fn redo(store: &mut Transaction, options: &UndoOptions) -> Result<Reverted> {
    if let Some(finished) = take_repeated(store, |verb, _| verb == Verb::Redo) {
        return Ok(finished);
    }
    let is_whole_redo = |undo: &Undo| undo.clears.is_some();
    if options.may_be_repeat && latest_since_prompt(store).is_some_and(is_whole_redo) {
        return Err(Error::new(ErrorCode::NothingToRedo, "that redo is done, and is not repeated")
            .hint("to take back one more undo, run it in a terminal"));
    }
    let now = capture(store)?;
    let mut staged = store.timeline.undos.values().filter(|undo| undo.stage == Stage::Staged);
    let Some(staged) = staged.rfind(|undo| is_sessions_own(store, undo)).cloned() else {
        return store.commit().and(Err(nothing_to_redo()));
    };
    let mut changes =
        effects_between(&store.objects, [staged.from, staged.to]).doing("read it", NAME)?;
    let paths: Vec<_> = changes.by_path.keys().cloned().collect();
    let options = &UndoOptions { full: true, ..options.clone() };
    let mut plan = plan(store, now, &mut changes, staged.from, &[], None, options)?;
    let reversed = |Rename { from, to, inode }| Rename { from: to, to: from, inode };
    plan.renames.extend(staged.renames.into_iter().map(reversed));
    let clears = (!paths.iter().any(|path| plan.leaves_open(path))).then_some(staged.id);
    let Undo { turns, call, completes_calls, finishes: leaves_rest, .. } = staged;
    let purpose =
        Purpose { turns, call, completes_calls, leaves_rest, clears, ..Purpose::new(Verb::Redo) };
    carry_out(store, plan, purpose, options)
}

/// An undo that the user made from a terminal has no session, and goes with the turns that it took
/// back. Where no session is known, any undo will do.
fn is_sessions_own(store: &Reader, undo: &Undo) -> bool {
    let Some(session) = store.session() else { return true };
    let mut turns = undo.turns.iter().filter_map(|id| store.timeline.turns.get(id));
    match &undo.session {
        Some(maker) => maker == session,
        None => turns.any(|turn| turn.session == session),
    }
}

pub fn nothing_to_redo() -> Error {
    Error::new(ErrorCode::NothingToRedo, "nothing to redo: no undo is staged")
        .hint(
            "an undo that a later turn has committed is still in reach: `ckpt restore --before uN`",
        )
        .hint("a rollback goes back with the command that it printed: `ckpt rollback FILE VERSION`")
}

/// With what the user changed during the newer turns, which leave nothing to take back.
fn newest_to_undo<'a>(
    store: &'a Reader,
    is_full: bool,
) -> Result<(Option<&'a Turn>, BTreeSet<RelPath>)> {
    let (mut newest, mut passed_over, mut kept) = (None, BTreeSet::new(), BTreeSet::new());
    let (mut never_saved, branch) = (BTreeSet::new(), current_branch(store.project));
    let is_undone_here = |turn: &Turn| {
        let mut staged = store.timeline.undos.values().filter(|undo| undo.stage == Stage::Staged);
        branch.is_some()
            && staged.any(|undo| undo.other_branch == branch && undo.turns.contains(&turn.id))
    };
    let is_left = |turn: &&Turn| match turn.undone {
        true => is_full && turn.has_rest,
        false => is_full || !is_undone_here(turn),
    };
    for turn in store.timeline.newest_first(store.session()).filter(is_left) {
        let changes = match effects_left(store, &[turn], Selection::ALL) {
            Err(_) if !turn.changed => continue,
            changes => changes?,
        };
        if turn.changed && !changes.by_path.is_empty() {
            let additions = only_additions(store, &changes).doing("read it", NAME)?;
            let Some(additions) = additions.filter(|_| !is_full) else {
                require_no_loss_after(store, turn.id)?;
                newest = Some(turn);
                break;
            };
            let (id, undo) = (turn.id, store.project.command(&format!("undo {} --full", turn.id)));
            store.project.warn(format!(
                "passed over turn {id}, which changed no source and removed no file or commit: {additions}; \
                 `{undo}` takes that back"
            ));
        }
        if let Some(root) = store.timeline.calls(turn.id).find_map(|call| call.elsewhere.as_ref()) {
            let id = turn.id;
            store
                .project
                .warn(format!("turn {id} worked in {root}; `ckpt undo` there takes that back"));
        }
        kept.extend(changes.by_user().cloned());
        if !changes.ignored.is_empty() {
            passed_over.insert(turn.id);
            never_saved.extend(changes.ignored.into_keys());
        }
    }
    // Those may be the very files that the user has come for.
    if !passed_over.is_empty() {
        let (turns, paths) = (some_of(passed_over), some_of(&never_saved));
        store.project.warn(format!(
            "passed over turn {turns}; what changed there is ignored or excluded, so not taken back: {paths}"
        ));
    }
    Ok((newest, kept))
}

/// What `changes` have added, if they leave source alone and destroy nothing.
fn only_additions(store: &Reader, changes: &Changes) -> io::Result<Option<String>> {
    let mut additions = Vec::new();
    for (path, change) in changes.overall().filter(|(_, change)| change.area != Area::Git) {
        if change.area == Area::Source || change.before != State::Absent {
            return Ok(None);
        }
        additions.push(path.to_string());
    }
    for (folder, account) in git_accounts(&store.objects, changes)? {
        if !account.lost.is_empty() {
            return Ok(None);
        }
        additions.insert(0, format!("{folder} ({})", account.summary()));
    }
    Ok(Some(some_of(additions)))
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
    require_none_dropped(store.project, &turns)?;
    let selection = Selection::between(turn, None);
    plan_turns(store, now, &turns, selection, BTreeSet::new(), Verb::Rewind, options)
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
