//! The turn of a `ckpt run`: beginning it, ending it, and ending one that a killed ckpt left.

use std::path::PathBuf;

use super::changes::Changes;
use super::evidence::{Diagnostic, Finding, Run};
use super::findings::FindingInfo;
use super::presence::{self, Presence};
use super::record::BeginOptions;
use super::store::{Storing, TurnStore};
use super::timeline::{Phase, Reversal, Turn, Verb};
use crate::clock;
use crate::disk::RelPath;
use crate::error::{Error, Result};
use crate::process::Outcome;
use crate::project::Project;
use crate::project::policy::Policy;
use crate::text::count;

pub enum Start {
    Began(Begun),
    /// This process is itself under a run, whose turn it is.
    Joined(u64),
    /// A finding forbids starting the command.
    Refused(RunRecord),
    NeedsHuman(Vec<FindingInfo>),
}

pub struct Begun {
    pub turn: u64,
    pub presence: Presence,
}

/// What is known of a run that has ended.
#[derive(Default)]
pub struct RunRecord {
    pub turn: u64,
    /// How many paths it changed, if its turn could be closed.
    pub changed: Option<usize>,
    /// Its turns that changed something and are not undone, newest first.
    pub to_undo: Vec<u64>,
    pub findings: Vec<FindingInfo>,
    pub not_audited: Vec<RelPath>,
    pub diagnostic: Option<PathBuf>,
    pub errors: Vec<Error>,
}

impl Project {
    /// `policy` is all of it, the settings' included.
    pub(crate) fn begin_run(&self, options: &BeginOptions, policy: Policy) -> Result<Start> {
        options.check()?;
        let mut store = TurnStore::create(self)?;
        if let Some(turn) = store.joined_run() {
            return Ok(Start::Joined(turn));
        }
        let before = store.make_way(&policy)?;
        // Only now, because ending the session's open turn may have found something.
        let findings = store.open_findings();
        if !findings.is_empty() {
            return store.commit().map(|()| Start::NeedsHuman(findings));
        }
        let turn = store.open_turn(store.own_session(), options, before);
        let obstacles = self.symlinks_on_allowed_paths(&policy);
        let presence = Presence::new(&store.dir).storing(self)?;
        store.update_turn(turn, |turn| {
            (turn.terms, turn.run) = (Some(self.terms(policy)), Some(Run::new(&presence.token)));
        });
        if !obstacles.is_empty() {
            store.add_findings(turn, obstacles);
            store.close_run(turn, Outcome::Refused);
            return Ok(Start::Refused(store.conclude_run(turn)));
        }
        store.commit_durably().map(|()| Start::Began(Begun { turn, presence }))
    }

    /// It cannot fail: whatever goes wrong is a finding, stored or not.
    pub(crate) fn end_run(&self, Begun { turn, presence }: Begun, outcome: Outcome) -> RunRecord {
        let end = || {
            let mut store = TurnStore::create(self)?;
            let turn = match store.turn_of_run(&presence.token) {
                Some(turn) => store.end_run(turn, outcome).map(|()| turn)?,
                None => store.stand_in_for_lost_run(&presence.token, outcome)?,
            };
            Ok(store.conclude_run(turn))
        };
        end().unwrap_or_else(|error: Error| RunRecord {
            turn,
            findings: vec![Finding::incomplete(&error).describe(turn)],
            errors: vec![error.explained(NOT_STORED)],
            ..RunRecord::default()
        })
    }
}

const NOT_STORED: &str = "the end of the run is not on record; the next turn command audits it";

impl Run {
    fn new(token: &str) -> Self {
        let supervisor = std::process::id();
        Self { token: token.to_owned(), supervisor, outcome: None, diagnostic: None }
    }
}

impl TurnStore<'_> {
    /// The open turn of the run that this process is under.
    pub(super) fn joined_run(&self) -> Option<u64> {
        self.turn_of_run(&self.enclosing_run.as_ref()?.token)
    }

    /// Ends each run whose supervisor and command are gone, then sees if this process is in one.
    pub(super) fn catch_up_on_runs(&mut self) -> Result<()> {
        let mut left = Vec::new();
        for (turn, run) in self.open_runs() {
            if !run.is_going(&self.dir).storing(self.project)? {
                left.push((turn.id, run.outcome));
            }
        }
        for &(id, outcome) in &left {
            self.end_run(id, outcome.unwrap_or(Outcome::Unknown))?;
            self.commit_durably()?;
            if let Some(turn) = self.timeline.turns.get(&id).filter(|it| it.phase != Phase::Open) {
                let found = count(turn.open_findings().count(), "finding");
                self.project
                    .warn(format!("audited the run of turn {id}, left unfinished: {found}"));
            }
        }
        if !left.is_empty() {
            self.sweep_presences();
        }
        // A hook has no time for it.
        if !self.project.is_in_a_hurry() {
            self.export_due();
        }

        let going = self.open_runs().filter(|(_, run)| run.outcome.is_none());
        let (turns, runs): (Vec<_>, Vec<_>) = going.unzip();
        self.enclosing_run = presence::enclosing(&runs).and_then(|run| {
            let turn = turns.iter().find(|turn| turn.token() == Some(&run.token))?;
            Some(EnclosingRun { token: run.token.clone(), session: turn.session.clone() })
        });
        Ok(())
    }

    fn open_runs(&self) -> impl Iterator<Item = (&Turn, &Run)> {
        self.timeline.open_turns().filter_map(|turn| Some((turn, turn.run.as_ref()?)))
    }

    fn turn_of_run(&self, token: &str) -> Option<u64> {
        self.open_runs().find(|(_, run)| run.token == token).map(|(turn, _)| turn.id)
    }

    /// An undo from inside a run ends its turn and opens another. Oldest first.
    pub(super) fn turns_of_run(&self, last: u64) -> impl DoubleEndedIterator<Item = &Turn> {
        let token = self.timeline.turns.get(&last).and_then(Turn::token);
        self.timeline.turns.values().filter(move |it| token.is_some() && it.token() == token)
    }

    pub(super) fn changes_of_run(&self, last: u64) -> Result<Changes> {
        let mut all = Changes::default();
        for turn in self.turns_of_run(last).filter(|turn| !turn.undone) {
            all.append(self.changes(turn)?);
        }
        Ok(all)
    }

    /// If the project cannot be captured, the turn stays open and a later command tries again.
    fn end_run(&mut self, id: u64, outcome: Outcome) -> Result<()> {
        match self.capture() {
            Ok(_) => self.close_run(id, outcome),
            Err(error) => {
                self.forget_uncommitted()?;
                self.add_findings(id, vec![Finding::incomplete(error)]);
                self.update_run(id, |run| run.outcome = Some(outcome));
            }
        }
        Ok(())
    }

    fn close_run(&mut self, id: u64, outcome: Outcome) {
        self.close(id, if outcome == Outcome::Unknown { Phase::Interrupted } else { Phase::Done });
        let is_due = !outcome.is_success() && outcome != Outcome::Refused;
        self.update_turn(id, |turn| turn.active = clock::now().timestamp());
        self.update_run(id, |run| {
            (run.outcome, run.diagnostic) = (Some(outcome), is_due.then_some(Diagnostic::Due));
        });
    }

    /// A command that removes the turn store must not get away unaudited.
    fn stand_in_for_lost_run(&mut self, token: &str, outcome: Outcome) -> Result<u64> {
        let label = "a run whose record was lost".to_owned();
        let now = self.capture()?;
        let id = self.open_turn(self.own_session(), &BeginOptions { label, key: None }, now);
        let cause = "the run's record vanished from the turn store, and it cannot be undone";
        self.update_turn(id, |turn| {
            turn.run = Some(Run { outcome: Some(outcome), ..Run::new(token) })
        });
        self.add_findings(id, vec![Finding::incomplete(cause)]);
        self.close(id, Phase::Interrupted);
        Ok(id)
    }

    /// Stores the outcome with its findings, and only then does what can be done without.
    fn conclude_run(mut self, id: u64) -> RunRecord {
        let findings = self.turns_of_run(id).flat_map(Turn::open_findings).collect();
        let mut not_audited = std::mem::take(&mut self.unseen);
        not_audited.sort();
        not_audited.dedup();
        let mut record = RunRecord { turn: id, findings, not_audited, ..RunRecord::default() };
        if let Err(error) = self.commit_durably() {
            record.findings.push(Finding::incomplete(&error).describe(id));
            record.errors.push(error.explained(NOT_STORED));
            return record;
        }
        self.sweep_presences();
        self.export_due();
        self.trim_diagnostics_after(id);
        if let Some(turn) = self.timeline.turns.get(&id).filter(|it| it.phase != Phase::Open) {
            record.changed = self.changes_of_run(id).ok().map(|it| it.worth_listing().count());
            let to_undo = self.turns_of_run(id).filter(|turn| turn.changed && !turn.undone);
            record.to_undo = to_undo.rev().map(|turn| turn.id).collect();
            self.warn_of_steps_beyond(id);
            record.diagnostic = self.diagnostic_path(turn);
        }
        let project = self.project;
        self.finish(id).unwrap_or_else(|error| project.warn(error.to_string()));
        record
    }

    /// What ckpt wrote at the command's request is in no turn, so no undo of the run covers it.
    fn warn_of_steps_beyond(&self, last: u64) {
        let own: Vec<_> = self.turns_of_run(last).collect();
        let is_own = |id: &u64| own.iter().any(|turn| turn.id == *id);
        let steps = own.first().into_iter().flat_map(|first| self.timeline.steps_during(first));
        for Reversal { id, verb, .. } in
            steps.filter(|step| step.verb == Verb::Restore || !step.turns.iter().all(is_own))
        {
            let restore = self.project.command(&format!("restore --before u{id}"));
            self.project.warn(format!(
                "the command's {verb} u{id} is no part of its turn; `{restore}` has what it replaced"
            ));
        }
    }

    /// What stays is harmless, and goes with the next run's.
    fn sweep_presences(&self) {
        let open: Vec<_> = self.open_runs().map(|(_, run)| run).collect();
        let _ = presence::sweep(&self.dir, &open);
    }

    pub(super) fn update_run(&mut self, id: u64, change: impl FnOnce(&mut Run)) {
        self.update_turn(id, |turn| turn.run.as_mut().map_or((), change));
    }
}

/// The run that this process is under. Whatever it records or takes back is that run's doing.
pub struct EnclosingRun {
    token: String,
    pub session: String,
}

impl Turn {
    fn token(&self) -> Option<&str> {
        Some(&self.run.as_ref()?.token)
    }
}
