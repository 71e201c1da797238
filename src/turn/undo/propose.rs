//! From changes to a plan that fits the project as it is.

use std::collections::BTreeSet;
use std::{io, mem};

use super::apply::allow_for_half_swaps;
use super::arrivals::Arrivals;
use super::commands;
use super::fit::Fit;
use super::locks::{Lock, open_locks, remember_locks};
use super::options::{CONTEXT, Hunks, UndoOptions};
use super::plan::{Outcome, Plan, Rules, plan};
use super::rename::renamed_back;
use super::report::NotTakenBack;
use super::revival::revived_by_undo;
use super::tally::Tally;
use crate::diff::with_some_hunks;
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::guard::Skip;
use crate::project::{Project, root};
use crate::text::some_of;
use crate::tree::{Checkpoint, Delta, State};
use crate::turn::effects::{Changes, MovedIn, Selection, current_branch, each_fate, moved_in_by};
use crate::turn::model::{CallKind, Outcomes, Owner, Turn, Verb};
use crate::turn::query::{locate_anywhere, unsaved_in};
use crate::turn::store::{NAME, Reader, Transaction};
use crate::turn::unit::{self, Present, Survey};

/// A plan, with what it takes to carry that out.
pub struct Proposal {
    pub plan: Plan,
    pub present: Present,
    pub purpose: Purpose,
    /// The user's changes during the turns, which stay.
    pub kept: BTreeSet<RelPath>,
    /// What had to be opened in order to plan.
    pub locks: Vec<Lock>,
    /// The checkpoints that its writes come from.
    pub origins: Vec<Checkpoint>,
    pub beyond: Vec<NotTakenBack>,
    /// The units whose conflict may be the user's own change, from while a command ran.
    pub unclear: BTreeSet<RelPath>,
}

/// What a plan is for. The fields become those of its `Undo`.
pub struct Purpose {
    pub verb: Verb,
    pub turns: Vec<u64>,
    pub call: Option<u32>,
    pub outcomes: Vec<Outcomes>,
    pub reverses: Vec<u64>,
}

impl Purpose {
    pub fn new(verb: Verb) -> Self {
        Self { verb, turns: Vec::new(), call: None, outcomes: Vec::new(), reverses: Vec::new() }
    }
}

impl Proposal {
    pub fn new(verb: Verb, plan: Plan, present: Present) -> Self {
        Self {
            plan,
            present,
            purpose: Purpose::new(verb),
            kept: BTreeSet::new(),
            locks: Vec::new(),
            origins: Vec::new(),
            beyond: Vec::new(),
            unclear: BTreeSet::new(),
        }
    }

    /// `origin` gives the modes of the folders that have to be made again.
    pub fn fitted(mut self, store: &Reader, origin: Checkpoint, is_forced: bool) -> Result<Self> {
        self.origins.push(origin);
        let Self { plan, present, .. } = &mut self;
        Fit { store, plan, present, origin, is_forced }.run().doing("read it", NAME).map(|()| self)
    }

    /// What is left to write, in order.
    pub fn deltas(&mut self, store: &Reader) -> Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        for (path, after) in &self.plan.writes {
            let before = self.present.current(store, path).doing("read it", NAME)?;
            if before != *after {
                deltas.push(Delta { path: path.clone(), before, after: after.clone() });
            }
        }
        Ok(deltas)
    }

    /// Takes the `spared` hunks out of what is written to their files.
    fn spare_hunks(&mut self, store: &Reader, spared: &Hunks) -> io::Result<()> {
        let Self { plan, present, .. } = self;
        for (path, spared) in spared.iter().filter(|(_, spared)| !spared.is_empty()) {
            let (Some(&State::File { id, mode, .. }), Some(now)) =
                (plan.writes.get(path), present.current(store, path)?.content())
            else {
                plan.leave(path, Outcome::Kept);
                continue;
            };
            let texts = [&store.objects.read(now)?[..], &present.read(store, id)?];
            let text = with_some_hunks(texts, CONTEXT, |at| !spared.contains(&at));
            plan.leave(path, Outcome::Partial);
            plan.writes.insert(path.clone(), present.new_file(text, mode));
        }
        Ok(())
    }
}

/// What is known of the time in which some changes were made.
pub struct Circumstances {
    /// The project before them.
    pub origin: Checkpoint,
    /// The mount points that they were made under, and that are gone.
    pub unmounted: Vec<RelPath>,
    /// The files that they moved in from elsewhere, each with its content then.
    pub moved_in: MovedIn,
}

pub fn propose(
    store: &mut Transaction,
    now: Checkpoint,
    mut changes: Changes,
    Circumstances { origin, unmounted, moved_in }: Circumstances,
    verb: Verb,
    options: &UndoOptions,
) -> Result<Proposal> {
    let project = store.project;
    let changed = || changes.by_path.keys().chain(changes.ignored.keys());
    let selected = project.spellings(locate_anywhere(project, &options.only)?, changed());
    for path in selected.iter().filter(|path| !path.is_root()) {
        if !changed().any(|changed| changed.is_within(path)) {
            let history = project.command_on("history", path, "");
            project.warn(format!(
                "{path} is not among the changes to take back; `{history}` lists the ways back"
            ));
        }
    }
    allow_for_half_swaps(store, &mut changes, now);
    let mut present = Present::new(now);
    let is_on_the_way = |path: &RelPath| {
        (options.full || !path.is_outside())
            && selected.iter().any(|top| path.is_within(top) || top.is_within(path))
    };
    let (locks, mut cases) = open_locks(store, &mut present, &mut changes, origin, is_on_the_way)?;
    cases.extend(renamed_back(project, &mut present, &mut changes));
    let arrivals = Arrivals::take(project, &mut changes, &moved_in, options.force);
    let is_selected = |path: &&RelPath| path.is_within_any(&selected);
    let ignored = some_of(changes.worth_a_warning.iter().filter(is_selected));
    if !ignored.is_empty() {
        project.warn(format!("ignored or excluded, so not taken back: {ignored}"));
    }

    let (is_full, is_forced, by_path) =
        (options.full, options.force, mem::take(&mut changes.by_path));
    let survey = Survey {
        store,
        present: &mut present,
        changes: by_path,
        is_full,
        is_redo: verb == Verb::Redo,
        cases,
    };
    let mut cases = unit::survey(survey, changes.wholes.values()).doing("read it", NAME)?;
    arrivals.guard(&mut cases);
    let cases = unit::bar_pinned(project, cases);
    let (marks, clean_of) = (options.merge, options.picked.clean_of.clone());
    let mut plan = plan(cases, &Rules { is_full, is_forced, marks, clean_of, selected, unmounted });
    arrivals.spared.iter().for_each(|path| plan.leave(path, Outcome::Kept));
    remember_locks(store, &mut present, &locks).doing("read it", NAME)?;

    let mut proposal = Proposal { locks, ..Proposal::new(verb, plan, present) };
    store.objects_mut().seal().doing("read it", NAME)?;
    proposal.spare_hunks(store, &options.picked.spared_hunks).doing("read it", NAME)?;
    // Where both changed a path, force may have dropped the user's part.
    let is_kept = |path: &&RelPath| !(is_forced && proposal.plan.writes.contains_key(*path));
    proposal.kept = changes.by_user().filter(is_kept).cloned().collect();
    proposal.fitted(store, origin, is_forced)
}

/// `turns` are oldest first.
pub fn propose_for_turns(
    store: &mut Transaction,
    now: Checkpoint,
    turns: &[Turn],
    selection: Selection,
    verb: Verb,
    options: &UndoOptions,
) -> Result<Proposal> {
    let origin = turns.first().map_or(now, |turn| turn.before);
    let calls = turns.iter().flat_map(|turn| store.timeline.calls(turn.id));
    let calls = calls.filter(|call| {
        selection.extent_in(call.turn).has(call.number, false) && options.only.is_empty()
    });
    let beyond = calls.filter_map(|call| commands::not_taken_back(store, call)).collect();
    warn_of_unsaved_databases(store, turns);
    turns.iter().filter_map(commands::gap_in).for_each(|gap| store.project.warn(gap));
    let mut turns: Vec<_> = turns.iter().filter(|turn| !turn.is_wholly_undone()).collect();
    let (mut changes, mut work) = (Changes::default(), Vec::new());
    each_fate(store, &turns, |effect, fate| {
        if !selection.has(effect.place) || fate.is_undone() {
            return Ok(());
        }
        work.extend(effect.is_work().then(|| effect.clone()));
        effect.add_to(&mut changes, &store.objects)
    })?;
    let with_work: BTreeSet<_> = work.iter().map(|effect| effect.place.turn).collect();
    turns.retain(|turn| turn.changed && with_work.contains(&turn.id));
    if let Some(Turn { id, .. }) = turns.iter().find(|turn| turn.is_author_unknown()) {
        store.project.warn(format!(
            "the author of turn {id} is unknown: the watcher recorded it, and it may hold your own edits"
        ));
    }
    if let Some(first) = turns.first() {
        spare_worktrees(store.project, &mut changes, first.id);
    }
    let mounts = turns.iter().flat_map(|turn| turn.mounts.difference(&store.timeline.head.mounts));
    let unmounted = mounts.map(|point| point.0.clone()).collect();
    let moved_in = moved_in_by(store, &turns).doing("read it", NAME)?;
    let circumstances = Circumstances { origin, unmounted, moved_in };
    let mut proposal = propose(store, now, changes, circumstances, verb, options)?;
    proposal.beyond = beyond;
    for effect in &work {
        let Owner::Unclear(Some(number)) = effect.owner else { continue };
        let outcomes = proposal.plan.outcomes.get_mut(&effect.unit.root).into_iter().flatten();
        for outcome in outcomes {
            if let (Outcome::Conflict(why), Some(call)) =
                (outcome, store.timeline.call(effect.place.turn, number))
                && proposal.unclear.insert(effect.unit.root.clone())
            {
                *why += &format!("; {}", commands::circumstances(store, call));
            }
        }
    }

    let (Proposal { plan, purpose, .. }, mut tally) = (&mut proposal, Tally::default());
    purpose.turns = turns.iter().map(|turn| turn.id).collect();
    for effect in
        work.iter().filter(|effect| purpose.turns.binary_search(&effect.place.turn).is_ok())
    {
        tally.add(effect, plan.outcome_for(&effect.delta, &effect.unit.root, effect.area));
    }
    purpose.outcomes = tally.outcomes(None, |turn| selection.extent_in(turn));
    purpose.call = turns.first().and_then(|turn| selection.extent_in(turn.id).first_call());
    if let Some(newest) = turns.last().filter(|turn| !turn.is_undone()) {
        let branch = other_branch(store.project, newest);
        purpose.outcomes.iter_mut().for_each(|outcomes| outcomes.branch.clone_from(&branch));
    }
    // A damaged turn must not keep another from being undone.
    purpose.outcomes.extend(revived_by_undo(store, plan, &work).unwrap_or_default());
    Ok(proposal)
}

/// A command may have done anything to a database whose server was up, and that no dump shows.
fn warn_of_unsaved_databases(store: &Reader, turns: &[Turn]) {
    for turn in turns {
        let mut calls = store.timeline.calls(turn.id);
        if turn.calls == 0 || calls.any(|call| call.kind == CallKind::Command && !call.only_reads())
        {
            for (name, why) in
                unsaved_in(store, turn).into_iter().filter(|(_, why)| *why != Skip::ServerDown)
            {
                store.project.warn(format!(
                    "{name} was not saved at some point of turn {} ({why})",
                    turn.id
                ));
            }
        }
    }
}

/// The branch that is checked out, if `turn` was made on another. What it did there is still there,
/// whatever is taken back on this one.
fn other_branch(project: &Project, turn: &Turn) -> Option<String> {
    let then = turn.branch.as_ref()?;
    let now = current_branch(project).filter(|now| now != then)?;
    let id = turn.id;
    project.warn(format!(
        "turn {id} was made on the branch {then}, and this is {now}, so it is not marked as undone"
    ));
    Some(now)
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
