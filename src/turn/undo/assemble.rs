//! Putting together the plan that takes back a set of changes.

use std::collections::BTreeSet;
use std::io;

use super::apply::allow_for_half_swaps;
use super::buckets::bring_back_buckets;
use super::database::take_back_databases;
use super::fit::fit;
use super::hunks::spare_hunks;
use super::plan::{Hindrance, Plan};
use super::purpose::{Purpose, UndoOptions};
use super::rename::{rename_back, spare_moved_in};
use super::repository::take_back_repositories;
use super::rest::leave_to_full;
use crate::clock;
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::git::Repository;
use crate::project::{Project, root};
use crate::text::some_of;
use crate::tree::{Checkpoint, State};
use crate::turn::model::{Turn, Verb};
use crate::turn::query::{Changes, Selection, effects_left, has_work_beside, locate_all};
use crate::turn::store::{NAME, Reader, Transaction};

/// `turns` are oldest first. `kept` is what the user is known to have changed in other turns.
pub fn plan_turns(
    store: &mut Transaction,
    now: Checkpoint,
    turns: &[Turn],
    selection: Selection,
    mut kept: BTreeSet<RelPath>,
    verb: Verb,
    options: &UndoOptions,
) -> Result<(Plan, Purpose)> {
    let origin = turns.first().map_or(now, |turn| turn.before);
    let turns: Vec<_> = turns.iter().filter(|turn| !turn.undone || turn.has_rest).collect();
    let mut all = effects_left(store, &turns, selection)?;
    let mut paths_by_turn = Vec::new();
    for turn in &turns {
        let paths: Vec<_> = match turns.len() {
            1 => all.by_path.keys().cloned().collect(),
            _ => effects_left(store, &[turn], selection)?.by_path.into_keys().collect(),
        };
        if !paths.is_empty() {
            paths_by_turn.push((turn, paths));
        }
    }
    if let Some((Turn { id, .. }, _)) = paths_by_turn.iter().find(|(turn, _)| turn.is_burst) {
        store.project.warn(format!(
            "the author of turn {id} is unknown: the watcher recorded it, and it may hold your own edits"
        ));
    }
    if let Some(first) = turns.first() {
        spare_worktrees(store.project, &mut all, first.id);
    }
    let mounts = turns.iter().flat_map(|turn| turn.mounts.difference(&store.timeline.head.mounts));
    let unmounted: Vec<_> = mounts.map(|point| point.0.clone()).collect();
    let began = turns.first().and_then(|turn| beginning(store, turn));
    let mut plan = plan(store, now, &mut all, origin, &unmounted, began, options)?;
    kept.extend(all.by_user().cloned());
    // Where both changed a path, force may have dropped the user's part.
    kept.retain(|path| !(options.force && plan.wanted.contains_key(path)));
    plan.kept = kept;
    let mut purpose = Purpose::new(verb);
    for (turn, paths) in &paths_by_turn {
        purpose.turns.push(turn.id);
        let is_complete = !paths.iter().any(|path| plan.leaves_open(path));
        let first_call = selection.first_call_in(turn.id);
        purpose.call = purpose.call.or(first_call);
        if first_call.is_some() && has_work_beside(store, turn, selection)? {
            let calls = store.timeline.calls(turn.id).filter(|call| is_complete && !call.undone);
            let numbers = calls.map(|call| call.number);
            purpose.completes_calls.extend(numbers.filter(|&it| selection.has_call(turn.id, it)));
            continue;
        }
        purpose.finishes.extend(turn.undone.then_some(turn.id));
        if (!turn.undone || options.full) && is_complete {
            purpose.completes.push(turn.id);
        }
        if paths.iter().any(|path| plan.leaves_to_full(path)) {
            purpose.leaves_rest.push(turn.id);
        }
    }
    if let Some((newest, _)) = paths_by_turn.last().filter(|(turn, _)| !turn.undone) {
        mind_the_branch(store.project, newest, &mut purpose);
    }
    Ok((plan, purpose))
}

/// A time, in nanoseconds, that is earlier than that of any file which `turn` has written.
fn beginning(store: &Reader, turn: &Turn) -> Option<i64> {
    /// The clock that dates files is coarse, and lags.
    const MARGIN: i64 = 50_000_000;
    let first_call = store.timeline.calls(turn.id).map(|call| call.began).min();
    let began = first_call.unwrap_or(turn.began.saturating_mul(1_000_000_000));
    // Otherwise the clock has been set back since, and says nothing.
    (began <= clock::nanoseconds()).then(|| began.saturating_sub(MARGIN))
}

pub fn current_branch(project: &Project) -> Option<String> {
    Repository::around(project.root())?.branch()
}

/// What a turn did on another branch is still there, whatever is taken back on this one.
fn mind_the_branch(project: &Project, turn: &Turn, purpose: &mut Purpose) {
    let (Some(then), Some(now)) = (&turn.branch, current_branch(project)) else { return };
    if *then != now {
        project.warn(format!(
            "turn {} was made on the branch {then}, and this is {now}, so it is not marked as undone",
            turn.id
        ));
        purpose.other_branch = (purpose.completes == purpose.turns).then_some(now);
        purpose.completes.clear();
        purpose.completes_calls.clear();
    }
}

/// A git worktree inside the project is a project of its own, where another agent may have been at
/// work during this one's commands. So it is left alone. `first` is the oldest turn that goes back.
fn spare_worktrees(project: &Project, changes: &mut Changes, first: u64) {
    let mut folders = BTreeSet::new();
    for path in changes.by_path.keys().filter(|path| !path.is_outside()) {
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
/// `began` is the [`beginning`] of the turns that made them.
pub fn plan(
    store: &mut Transaction,
    now: Checkpoint,
    changes: &mut Changes,
    origin: Checkpoint,
    unmounted: &[RelPath],
    began: Option<i64>,
    options: &UndoOptions,
) -> Result<Plan> {
    let project = store.project;
    let changed = || changes.by_path.keys().chain(changes.ignored.keys());
    let selected = project.spellings(locate_all(project, &options.only)?, changed);
    for path in selected.iter().filter(|path| !path.is_root()) {
        if !changed().any(|changed| changed.is_within(path)) {
            project.warn(format!("{path} is not among the changes to take back"));
        }
    }
    let is_unmounted = |path: &RelPath| unmounted.iter().find(|point| path.is_within(point));
    let on_lost_volumes: Vec<_> = changes
        .by_path
        .keys()
        .filter_map(|path| Some((path.clone(), is_unmounted(path)?)))
        .collect();

    allow_for_half_swaps(store, changes, now);
    let mut plan = Plan::new(now, options.force);
    rename_back(&mut plan, project, changes);
    if let Some(began) = began.filter(|_| !options.force) {
        spare_moved_in(project, changes, began);
    }
    let is_selected = |path: &&RelPath| selected.iter().any(|selected| path.is_within(selected));
    warn_of_ignored(project, changes.ignored.keys().filter(is_selected));
    let databases = take_back(&mut plan, store, changes, options.full).doing("read it", NAME)?;
    for (path, point) in on_lost_volumes.into_iter().filter(|_| !options.force) {
        plan.wanted.remove(&path);
        let why = format!("a volume was mounted at {point} then, and is not now");
        plan.hindered.insert(path, Hindrance::Conflict(why));
    }
    plan.narrow(&selected, &databases);
    spare_hunks(&mut plan, store, &options.spared_hunks).doing("read it", NAME)?;
    fit(&mut plan, store, origin).doing("read it", NAME)?;
    Ok(plan)
}

/// Each step takes what it deals with out of `changes`. Returns the databases among them.
fn take_back(
    plan: &mut Plan,
    store: &mut Transaction,
    changes: &mut Changes,
    is_full: bool,
) -> io::Result<BTreeSet<RelPath>> {
    bring_back_buckets(plan, store, changes)?;
    take_back_repositories(plan, store, changes, is_full)?;
    let databases = take_back_databases(plan, store, changes, is_full)?;
    if !is_full {
        leave_to_full(plan, store, changes)?;
    }
    plan.take_back(store, changes).map(|()| databases)
}

fn warn_of_ignored<'a>(project: &Project, paths: impl IntoIterator<Item = &'a RelPath>) {
    let paths = some_of(paths);
    if !paths.is_empty() {
        project.warn(format!("ignored or excluded, so not taken back: {paths}"));
    }
}
