//! A guarded run: any command as one turn, audited however it ends.

use std::process::Command;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::process::{Outcome, Supervised};
use crate::project::Project;
use crate::project::policy::Glob;
use crate::turn::{BeginOptions, FindingInfo, Presence, RUN_VARIABLE, Reverted, RunRecord, Start};

pub struct RunOptions {
    pub allow: Vec<Glob>,
    pub protect: Vec<Glob>,
    pub timeout: Option<Duration>,
    pub undo_on_failure: bool,
    pub label: String,
}

#[allow(clippy::large_enum_variant, reason = "there is one in a process")]
pub enum Ran {
    /// The command was not started, and there is no turn.
    NeedsHuman(Vec<FindingInfo>),
    /// It was part of a run that goes on.
    Inside {
        turn: u64,
        outcome: Outcome,
    },
    Audited {
        outcome: Outcome,
        record: RunRecord,
        undo: Option<Reverted>,
    },
}

impl Project {
    pub(crate) fn run(&self, command: Command, options: &RunOptions) -> Result<Ran> {
        let RunOptions { allow, protect, timeout, undo_on_failure, label } = options;
        // The last valid policy may be looser than what the user has just tried to write.
        let policy = self.settings()?.run.policy().with(allow, protect);
        let begun = match self
            .begin_run(&BeginOptions { label: label.clone(), key: None }, policy)?
        {
            Start::Began(begun) => begun,
            Start::NeedsHuman(findings) => return Ok(Ran::NeedsHuman(findings)),
            Start::Refused(record) => {
                return Ok(Ran::Audited { outcome: Outcome::Refused, record, undo: None });
            }
            Start::Joined(_) if *undo_on_failure || !allow.is_empty() || !protect.is_empty() => {
                let why =
                    "a run inside a run shares its turn, and has no policy or undo of its own";
                return Err(Error::usage(why).hint("give those flags to the outer `ckpt run`"));
            }
            Start::Joined(turn) => {
                return Ok(Ran::Inside { turn, outcome: self.supervise(command, None, *timeout) });
            }
        };
        let outcome = self.supervise(command, Some(&begun.presence), *timeout);

        // The command may have put another folder in the root's place.
        let reopened = self.reopened();
        let project = reopened.as_ref().unwrap_or(self);
        let mut record = project.end_run(begun, outcome);
        // Even with nothing to take back, the undo names the ignored files that stay as they are.
        let is_due = *undo_on_failure && !outcome.is_success() && record.changed.is_some();
        let undo = is_due.then(|| project.undo_run(record.turn));
        let undo = undo.and_then(|undo| undo.map_err(|error| record.errors.push(error)).ok());
        let undo = undo.filter(|undo| undo.id.is_some() || record.changed > Some(0));
        project.take_warnings().into_iter().for_each(|warning| self.warn(warning));
        Ok(Ran::Audited { outcome, record, undo })
    }

    fn supervise(
        &self,
        command: Command,
        presence: Option<&Presence>,
        timeout: Option<Duration>,
    ) -> Outcome {
        // Each of the two signs of life is enough, and only matters if ckpt is killed.
        let _ = presence.map(Presence::bequeath);
        let child = match Supervised::start(command, presence.map(|it| (RUN_VARIABLE, &*it.token)))
        {
            Ok(child) => child,
            Err(error) => {
                let outcome = Outcome::of_failed_start(&error);
                if outcome != Outcome::NotFound {
                    self.warn(format!("the command cannot be started: {error}"));
                }
                return outcome;
            }
        };
        let _ = presence.map(|it| it.note_command(child.id()));
        let ended = child.wait(timeout);
        if ended.has_survivors {
            self.warn("the command left a process running; what that does next is not audited");
        }
        ended.outcome
    }
}
