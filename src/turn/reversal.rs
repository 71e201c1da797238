//! Carrying a plan out: store, verify, announce, apply.

use std::collections::BTreeSet;
use std::io;

use serde::Serialize;

use super::back::UndoOptions;
use super::plan::{Hindrance, Plan};
use super::record::{BeginOptions, not_protected};
use super::store::{NAME, Storing, TurnStore};
use super::timeline::{Phase, Record, Reversal, Turn, Verb};
use crate::clock;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::tree::{self, Delta, Overlay, State};

/// What going back does to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is replaced by what it was.
    Restored,
    /// The turn's lines go, and a later edit stays.
    Merged,
    /// It had been removed, and is made again.
    Recreated,
    /// It did not exist, and is removed.
    Removed,
}

/// A path that goes back.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RevertedFile {
    /// The path.
    pub path: RelPath,
    /// What is done to it.
    pub action: Action,
}

/// A path that does not go back.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeftAlone {
    /// The path.
    pub path: RelPath,
    /// Why, for a person or an agent to read.
    pub reason: String,
}

/// The outcome of an undo, rewind, redo or restore; in a dry run, its plan.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Reverted {
    /// `u1`, `u2`, …: restoring to before it brings back whatever was replaced. `None` if nothing
    /// was done.
    pub id: Option<String>,
    /// The turns that it is about.
    pub turns: Vec<u64>,
    /// What went back. A folder that comes or goes with its content is not listed.
    pub files: Vec<RevertedFile>,
    /// What was changed since, or by someone unknown.
    pub conflicts: Vec<LeftAlone>,
    /// What a guard kept out, or could not be read.
    pub unprotected: Vec<LeftAlone>,
    /// The conflicts that stopped it, the unprotected paths, and what failed.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

/// What a plan is for.
pub struct Purpose {
    pub verb: Verb,
    pub turns: Vec<u64>,
    pub completes: Vec<u64>,
    pub clears: Option<u64>,
}

impl TurnStore<'_> {
    pub fn carry_out(
        &mut self,
        mut plan: Plan,
        purpose: Purpose,
        options: &UndoOptions,
    ) -> Result<Reverted> {
        let mut report = self.describe_hindrances(&plan, options);
        report.turns.clone_from(&purpose.turns);
        let is_stopped = !report.conflicts.is_empty() && !options.skip_conflicts;
        let mut deltas = self.deltas(&mut plan)?;
        let is_idle = deltas.is_empty() && purpose.completes.is_empty() && purpose.clears.is_none();
        if !is_stopped {
            report.files = self.list_checked(&plan, &deltas)?;
        }
        if is_stopped || is_idle || options.dry_run {
            return self.commit().map(|()| report);
        }

        self.store_safety_copies(&plan, &mut deltas)?;
        let reversal = self.announce(&plan, &deltas, purpose).storing(self.project)?;
        self.commit_durably()?;
        report.id = Some(format!("u{}", reversal.id));

        let failed = self.apply(&reversal, deltas.clone());
        if failed.is_empty() {
            let row = self.append_row(&reversal, &deltas);
            report.errors.extend(row.and_then(|()| self.conclude(reversal, &[])).err());
        } else {
            // It stays pending, and the next turn command tries these paths once more.
            report.files.retain(|file| !failed.contains_key(&file.path));
            report.errors.extend(failed.into_values());
        }
        Ok(report)
    }

    pub(super) fn deltas(&self, plan: &mut Plan) -> Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        for (path, after) in std::mem::take(&mut plan.wanted) {
            let before = plan.current(self, &path).doing("read it", NAME)?;
            deltas.extend((before != after).then_some(Delta { path, before, after }));
        }
        Ok(deltas)
    }

    pub(super) fn list_checked(&self, plan: &Plan, deltas: &[Delta]) -> Result<Vec<RevertedFile>> {
        self.check_targets(plan, deltas)?;
        Ok(listed(deltas, |state| state.content().is_some_and(|id| plan.merged.contains_key(&id))))
    }

    pub(super) fn describe_hindrances(&self, plan: &Plan, options: &UndoOptions) -> Reverted {
        let mut report = Reverted::default();
        let mut conflicts = Vec::new();
        for (path, hindrance) in &plan.hindered {
            match hindrance {
                Hindrance::Conflict(why) => {
                    report.conflicts.push(LeftAlone { path: path.clone(), reason: why.clone() });
                    conflicts.push(Error::at(
                        ErrorCode::Conflict,
                        path,
                        format!("conflict: {why}"),
                    ));
                }
                Hindrance::Unprotected(why) => {
                    report
                        .unprotected
                        .push(LeftAlone { path: path.clone(), reason: why.to_string() });
                    report.errors.push(not_protected(path, *why));
                }
            }
        }
        if options.skip_conflicts {
            conflicts.iter().for_each(|conflict| self.project.warn(format!("{conflict}; skipped")));
        } else if let Some(last) = conflicts.pop() {
            let hint = "nothing was changed; add --skip-conflicts to do the rest, or --force to \
                        overwrite these too (they are saved first)";
            conflicts.push(last.hint(hint));
            report.errors = conflicts;
        }
        report
    }

    /// Nothing is removed on the word of a store that cannot give everything back.
    fn check_targets(&self, plan: &Plan, deltas: &[Delta]) -> Result<()> {
        for Delta { path, after, .. } in deltas {
            let why = match after.content() {
                _ if self.project.is_reserved(path) => {
                    "a stored record names it, and ckpt never writes there"
                }
                Some(id) if !plan.merged.contains_key(&id) && !self.objects.is_intact(id) => {
                    "its stored content is missing or damaged"
                }
                _ => continue,
            };
            let verify = self.project.command("verify");
            return Err(Error::at(ErrorCode::Damaged, path, format!("{why}; nothing was changed"))
                .hint(format!(
                    "`{verify}` checks the store; name the other paths to take only those back"
                )));
        }
        Ok(())
    }

    /// Whatever its size or exclusion, everything about to be replaced is stored, and intact.
    fn store_safety_copies(&mut self, plan: &Plan, deltas: &mut [Delta]) -> Result<()> {
        self.objects.seal().storing(self.project)?;
        for Delta { path, before, after } in deltas {
            if let Some(bytes) = after.content().and_then(|id| plan.merged.get(&id)) {
                self.objects.put(bytes).storing(self.project)?;
            }
            if before.skip().is_none()
                && before.content().is_none_or(|id| self.objects.is_intact(id))
            {
                continue;
            }
            let stored = tree::probe(&self.project.dir, &self.objects, path, u64::MAX);
            let stored = stored.doing_to("make a safety copy", path)?;
            if stored.skip().is_some() || before.is_held() && stored != *before {
                let why =
                    "it changed or cannot be read, so it has no safety copy; nothing was changed";
                return Err(
                    Error::at(ErrorCode::ChangedMeanwhile, path, why).hint("run the command again")
                );
            }
            *before = stored;
        }
        Ok(())
    }

    fn announce(
        &mut self,
        plan: &Plan,
        deltas: &[Delta],
        purpose: Purpose,
    ) -> io::Result<Reversal> {
        let side = |pick: fn(&Delta) -> &State| {
            deltas.iter().map(|it| (it.path.clone(), pick(it).clone())).collect()
        };
        let mut safety: Overlay = side(|delta| &delta.before);
        safety
            .retain(|path, state| self.objects.lookup(plan.now, path).ok().as_ref() != Some(state));
        let from = self.objects.amended(plan.now, safety)?;
        let to = self.objects.amended(from, side(|delta| &delta.after))?;

        let Purpose { verb, turns, completes, clears } = purpose;
        let open = self
            .timeline
            .open_turns()
            .filter(|turn| verb != Verb::Restore && turns.contains(&turn.id));
        let open: Vec<_> = open.cloned().collect();
        self.timeline.head.last_reversal += 1;
        let reversal = Reversal {
            id: self.timeline.head.last_reversal,
            verb,
            session: self.session().map(str::to_owned),
            time: clock::now().timestamp(),
            tick: self.next_tick(),
            from,
            to,
            turns,
            completes,
            clears,
            staged: verb != Verb::Redo,
            pending: Some(self.project.log_length()),
        };
        self.record(Record::Reversal(reversal.clone()));
        let project = self.project;
        // The agent is still at work, and what it does next needs a turn of its own.
        for turn in open {
            if turn.is_paused() {
                self.disown_since_last_step(turn.clone());
            }
            let Turn { id, session, limits, origin, activity, terms, run, .. } = turn;
            self.close(id, Phase::Done);
            let label = format!("after the {verb} of turn {id}");
            let next = self.open_turn(session, &BeginOptions { label, key: None }, to);
            self.update_turn(next, |turn| {
                (turn.limits, turn.activity.running) = (limits, activity.running);
                (turn.terms, turn.run) = (terms.map(|it| project.terms(it.policy)), run);
            });
            if let Some(origin) = origin {
                self.set_origin(next, &origin.host, None);
            }
        }
        // The next checkpoint is compared with this one, so what ckpt does is nobody's change.
        self.timeline.head.checkpoint = Some(to);
        Ok(reversal)
    }
}

pub fn listed(deltas: &[Delta], is_merge: impl Fn(&State) -> bool) -> Vec<RevertedFile> {
    let parents: BTreeSet<_> = deltas.iter().map(|delta| delta.path.parent()).collect();
    let describe = |Delta { path, before, after }: &Delta| {
        let action = match (before, after) {
            (State::Absent, _) | (_, State::Absent) if parents.contains(path) => return None,
            (State::Absent, _) => Action::Recreated,
            (_, State::Absent) => Action::Removed,
            _ if is_merge(after) => Action::Merged,
            _ => Action::Restored,
        };
        Some(RevertedFile { path: path.clone(), action })
    };
    deltas.iter().filter_map(describe).collect()
}
