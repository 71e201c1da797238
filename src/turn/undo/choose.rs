//! Undo, rewind and redo: which changes each of them takes back.

use std::collections::BTreeSet;

use super::apply::allow_for_half_swaps;
use super::carry_out::{Purpose, UndoOptions, carry_out, take_repeated};
use super::fit::fit;
use super::plan::{Hindrance, Plan};
use super::report::Reverted;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Project, root};
use crate::text::some_of;
use crate::tree::{Checkpoint, State};
use crate::turn::model::{Stage, Turn, TurnRef, Undo, Verb};
use crate::turn::query::{Changes, changes, changes_of_turns, locate_all};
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
    let now = capture(store)?;
    let (turn, kept) = match turn {
        Some(turn) => (Some(store.turn(turn)?), BTreeSet::new()),
        None => newest_to_undo(store)?,
    };
    let turns = Vec::from_iter(turn.cloned());
    let (plan, purpose) = plan_turns(store, now, &turns, kept, Verb::Undo, options)?;
    carry_out(store, plan, purpose, options)
}

/// Takes back all that the run which ended with turn `last` did.
pub fn undo_run(store: &mut Transaction, last: u64) -> Result<Reverted> {
    let (now, options) = (capture(store)?, &UndoOptions::default());
    let turns: Vec<_> = store.timeline.turns_of_run(last).cloned().collect();
    let (plan, purpose) = plan_turns(store, now, &turns, BTreeSet::new(), Verb::Undo, options)?;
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
    let now = capture(store)?;
    let mut staged = store.timeline.undos.values().filter(|undo| undo.stage == Stage::Staged);
    let Some(staged) = staged.rfind(|undo| is_sessions_own(store, undo)).cloned() else {
        return store.commit().and(Err(nothing_to_redo()));
    };
    let mut changes =
        Changes::between(&store.objects, staged.from, staged.to).doing("read it", NAME)?;
    let plan = plan(store, now, &mut changes, staged.from, &[], options)?;
    let is_whole = !changes.by_path.keys().any(|path| plan.leaves_open(path));
    let clears = is_whole.then_some(staged.id);
    let purpose = Purpose { turns: staged.turns, clears, ..Purpose::new(Verb::Redo) };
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

/// With what the user changed during the newer turns, which changed nothing themselves.
fn newest_to_undo<'a>(store: &'a Reader) -> Result<(Option<&'a Turn>, BTreeSet<RelPath>)> {
    let (mut newest, mut passed_over, mut kept) = (None, BTreeSet::new(), BTreeSet::new());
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
        if let Some(root) = store.timeline.calls(turn.id).find_map(|call| call.elsewhere.as_ref()) {
            let id = turn.id;
            store
                .project
                .warn(format!("turn {id} worked in {root}; `ckpt undo` there takes that back"));
        }
        kept.extend(changes.by_user().cloned());
        passed_over.extend(changes.ignored);
    }
    // Those may be the very files that the user has come for.
    warn_of_ignored(store.project, &passed_over);
    Ok((newest, kept))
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
    require_none_dropped(store.project, &turns)?;
    plan_turns(store, now, &turns, BTreeSet::new(), Verb::Rewind, options)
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

/// `turns` are oldest first. `kept` is what the user is known to have changed in other turns.
fn plan_turns(
    store: &mut Transaction,
    now: Checkpoint,
    turns: &[Turn],
    mut kept: BTreeSet<RelPath>,
    verb: Verb,
    options: &UndoOptions,
) -> Result<(Plan, Purpose)> {
    let origin = turns.first().map_or(now, |turn| turn.before);
    let turns: Vec<_> = turns.iter().filter(|turn| !turn.undone).collect();
    let mut all = changes_of_turns(store, turns.iter().copied())?;
    let mut paths_by_turn = Vec::new();
    for turn in &turns {
        let paths: Vec<_> = match turns.len() {
            1 => all.by_path.keys().cloned().collect(),
            _ => changes(store, turn)?.by_path.into_keys().collect(),
        };
        if !paths.is_empty() {
            paths_by_turn.push((turn.id, paths));
        }
    }
    if let Some(first) = turns.first() {
        spare_worktrees(store.project, &mut all, first.id);
    }
    let mounts = turns.iter().flat_map(|turn| turn.mounts.difference(&store.timeline.head.mounts));
    let unmounted: Vec<_> = mounts.map(|point| point.0.clone()).collect();
    let mut plan = plan(store, now, &mut all, origin, &unmounted, options)?;
    kept.extend(all.by_user().cloned());
    // Where both changed a path, force may have dropped the user's part.
    kept.retain(|path| !(options.force && plan.wanted.contains_key(path)));
    plan.kept = kept;
    let mut purpose = Purpose::new(verb);
    for (turn, paths) in paths_by_turn {
        purpose.turns.push(turn);
        if !paths.iter().any(|path| plan.leaves_open(path)) {
            purpose.completes.push(turn);
        }
    }
    Ok((plan, purpose))
}

/// A git worktree inside the project is a project of its own, where another agent may have been at
/// work during this one's commands. So it is left alone. `first` is the oldest turn that goes back.
fn spare_worktrees(project: &Project, changes: &mut Changes, first: u64) {
    let mut folders = BTreeSet::new();
    for path in changes.by_path.keys() {
        folders.extend(path.ancestors().skip(1));
    }
    folders.retain(|folder| root::is_worktree(&project.root().join(folder.to_path_buf())));
    for worktree in folders {
        let mut was_there = Vec::new();
        for (path, changes) in changes.by_path.extract_if(.., |path, _| path.is_within(&worktree)) {
            if changes.first().is_some_and(|change| change.before != State::Absent) {
                was_there.push(path);
            }
        }
        let mut warning = format!("{worktree} is a git worktree, and is left alone");
        if !was_there.is_empty() {
            let restore = project.command(&format!("restore PATH --before {first}"));
            warning += &format!("; `{restore}` brings back any of {}", some_of(was_there));
        }
        project.warn(warning);
    }
}

/// `unmounted` are the mount points that the changes were made under, and that are gone.
fn plan(
    store: &mut Transaction,
    now: Checkpoint,
    changes: &mut Changes,
    origin: Checkpoint,
    unmounted: &[RelPath],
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
    for path in changes.by_path.keys().filter(|_| !options.force) {
        if let Some(point) = unmounted.iter().find(|point| path.is_within(point)) {
            plan.wanted.remove(path);
            let why = format!("a volume was mounted at {point} then, and is not now");
            plan.hindered.insert(path.clone(), Hindrance::Conflict(why));
        }
    }
    plan.narrow(&selected);
    fit(&mut plan, store, origin).doing("read it", NAME)?;
    Ok(plan)
}
