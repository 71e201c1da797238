//! Undo, rewind and redo.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::changes::Changes;
use super::plan::Plan;
use super::reversal::{Purpose, Reverted};
use super::store::{NAME, TurnStore};
use super::timeline::{Turn, TurnRef, Verb};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::text::some_of;
use crate::tree::Checkpoint;

/// How to undo, rewind, redo or restore.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UndoOptions {
    /// Only these files and folders. With none, all.
    pub only: Vec<PathBuf>,
    /// Leaves conflicts alone and does the rest. Otherwise one conflict means that nothing is done.
    pub skip_conflicts: bool,
    /// Overwrites conflicts, after saving them.
    pub force: bool,
    /// Reports the plan, and leaves the project as it is.
    pub dry_run: bool,
}

impl Project {
    /// Takes back one turn, and keeps what was done since. By default, the newest turn that changed
    /// something and is not undone: of the session, where one is known.
    pub fn undo(&self, turn: Option<TurnRef>, options: &UndoOptions) -> Result<Reverted> {
        let mut store = TurnStore::open_existing(self)?;
        if let Some(finished) =
            store.take_repeated(options, |verb, _| verb == Verb::Undo && turn.is_none())
        {
            return Ok(finished);
        }
        let now = store.capture()?;
        let turn =
            turn.map_or_else(|| store.newest_to_undo(), |turn| store.turn(turn).map(Some))?;
        let (plan, purpose) = store.plan_turns(now, Vec::from_iter(turn), Verb::Undo, options)?;
        store.carry_out(plan, purpose, options)
    }

    /// Takes back all that the run which ended with turn `last` did.
    pub(crate) fn undo_run(&self, last: u64) -> Result<Reverted> {
        let (mut store, options) = (TurnStore::open_existing(self)?, &UndoOptions::default());
        let now = store.capture()?;
        let turns = store.turns_of_run(last).cloned().collect();
        let (plan, purpose) = store.plan_turns(now, turns, Verb::Undo, options)?;
        store.carry_out(plan, purpose, options)
    }

    /// Takes back a turn and every later one of its session, and keeps the user's edits in between.
    pub fn rewind(&self, turn: TurnRef, options: &UndoOptions) -> Result<Reverted> {
        let mut store = TurnStore::open_existing(self)?;
        let (plan, purpose) = store.plan_rewind(turn, options)?;
        store.carry_out(plan, purpose, options)
    }

    /// Takes back the last undo, rewind or restore that is still staged.
    pub fn redo(&self, options: &UndoOptions) -> Result<Reverted> {
        let nothing = || {
            Error::new(ErrorCode::NothingToRedo, "nothing to redo: no undo is staged")
                .hint("an undo that a later turn has committed is still in reach: `ckpt restore --before uN`")
                .hint("a rollback goes back with the command that it printed: `ckpt rollback FILE VERSION`")
        };
        let mut store = TurnStore::open(self)?.ok_or_else(nothing)?;
        if let Some(finished) = store.take_repeated(options, |verb, _| verb == Verb::Redo) {
            return Ok(finished);
        }
        let now = store.capture()?;
        let Some(staged) = store.timeline.reversals.values().rfind(|it| it.staged).cloned() else {
            return store.commit().and(Err(nothing()));
        };
        let mut changes =
            Changes::between(&store.objects, staged.from, staged.to).doing("read it", NAME)?;
        let plan = store.plan(now, &mut changes, staged.from, options)?;
        let is_whole = !changes.edits.keys().any(|path| plan.leaves_open(path));
        let (turns, clears) = (staged.turns, is_whole.then_some(staged.id));
        store.carry_out(
            plan,
            Purpose { verb: Verb::Redo, turns, completes: Vec::new(), clears },
            options,
        )
    }
}

impl TurnStore<'_> {
    fn newest_to_undo(&self) -> Result<Option<Turn>> {
        let (mut newest, mut passed_over) = (None, BTreeSet::new());
        for turn in self.timeline.newest_first(self.session()).filter(|it| !it.undone) {
            let changes = match self.changes(turn) {
                Err(_) if !turn.changed => continue,
                changes => changes?,
            };
            if turn.changed && !changes.edits.is_empty() {
                self.require_no_loss_after(turn.id)?;
                newest = Some(turn.clone());
                break;
            }
            passed_over.extend(changes.ignored);
        }
        // Those may be the very files that the user has come for.
        self.warn_of_ignored(&passed_over);
        Ok(newest)
    }

    fn warn_of_ignored<'a>(&self, paths: impl IntoIterator<Item = &'a RelPath>) {
        let paths = some_of(paths);
        if !paths.is_empty() {
            self.project.warn(format!("ignored or excluded, so not taken back: {paths}"));
        }
    }

    /// The turn that the user means may be one that damage took.
    fn require_no_loss_after(&self, id: u64) -> Result<()> {
        let is_missing = |later| !self.timeline.turns.contains_key(&later);
        if self.journal.damaged.is_empty()
            || !(id + 1..=self.timeline.head.last_turn).any(is_missing)
        {
            return Ok(());
        }
        let why = format!("the timeline is damaged, and a turn after {id} may be lost");
        let undo = self.project.command(&format!("undo {id}"));
        Err(Error::new(ErrorCode::Damaged, why).hint(format!("to take back turn {id}: {undo}")))
    }

    pub(super) fn plan_rewind(
        &mut self,
        turn: TurnRef,
        options: &UndoOptions,
    ) -> Result<(Plan, Purpose)> {
        let now = self.capture()?;
        let first = self.turn(turn)?;
        let later = self.timeline.turns.range(first.id..).map(|(_, turn)| turn);
        let turns = later.filter(|turn| turn.session == first.session).cloned().collect();
        self.plan_turns(now, turns, Verb::Rewind, options)
    }

    /// `turns` are oldest first.
    fn plan_turns(
        &mut self,
        now: Checkpoint,
        turns: Vec<Turn>,
        verb: Verb,
        options: &UndoOptions,
    ) -> Result<(Plan, Purpose)> {
        let origin = turns.first().map_or(now, |turn| turn.before);
        let (mut all, mut paths_by_turn) = (Changes::default(), Vec::new());
        for turn in turns.iter().filter(|turn| !turn.undone) {
            let changes = self.changes(turn)?;
            if !changes.edits.is_empty() {
                paths_by_turn.push((turn.id, Vec::from_iter(changes.edits.keys().cloned())));
            }
            all.append(changes);
        }
        let plan = self.plan(now, &mut all, origin, options)?;
        let is_whole = |paths: &[RelPath]| !paths.iter().any(|path| plan.leaves_open(path));
        let completes =
            paths_by_turn.iter().filter(|(_, paths)| is_whole(paths)).map(|it| it.0).collect();
        let turns = paths_by_turn.iter().map(|(id, _)| *id).collect();
        Ok((plan, Purpose { verb, turns, completes, clears: None }))
    }

    fn plan(
        &mut self,
        now: Checkpoint,
        changes: &mut Changes,
        origin: Checkpoint,
        options: &UndoOptions,
    ) -> Result<Plan> {
        let changed = || changes.edits.keys().chain(&changes.ignored);
        let selected = self.project.spellings(self.project.locate_all(&options.only)?, changed);
        for path in selected.iter().filter(|path| !path.is_root()) {
            if !changed().any(|changed| changed.is_within(path)) {
                self.project.warn(format!("{path} is not among the changes to take back"));
            }
        }
        let is_selected = |path: &&RelPath| selected.iter().any(|it| path.is_within(it));
        self.warn_of_ignored(changes.ignored.iter().filter(is_selected));

        self.allow_for_half_swaps(changes, now);
        let mut plan = Plan::new(now, options.force);
        plan.take_back(self, changes).doing("read it", NAME)?;
        plan.narrow(&selected);
        plan.fit(self, origin).doing("read it", NAME)?;
        Ok(plan)
    }
}
