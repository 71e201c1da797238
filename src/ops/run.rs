//! A guarded run: any command as one turn, audited however it ends.

use std::process::Command;
use std::time::Duration;

use super::{journal, pushing, tracing, watch};
use crate::clock;
use crate::disk::Lock;
use crate::error::{Error, Result};
use crate::process::{Outcome, Supervised};
use crate::project::Project;
use crate::project::policy::{Glob, Policy};
use crate::tracer::{Trace, Tracer};
use crate::turn::run::{self, Begun, RunRecord, SignOfLife, Start};
use crate::turn::{Access, BeginOptions, FindingInfo, Reverted, Transaction, open, record, undo};

pub struct RunOptions {
    pub allow: Vec<Glob>,
    pub protect: Vec<Glob>,
    pub timeout: Option<Duration>,
    pub undo_on_failure: bool,
    pub label: String,
    /// Traces the command even though `sudo` then stops working in it.
    pub trace: bool,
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

pub fn run(project: &Project, command: Command, options: &RunOptions) -> Result<Ran> {
    let RunOptions { allow, protect, timeout, undo_on_failure, label, trace } = options;
    // The last valid policy may be looser than what the user has just tried to write.
    let policy = project.settings()?.run.policy().with(allow, protect);
    let filter = tracing::filter(*trace);
    let traced = filter.is_ok().then(|| tracing::name_of(&command));
    let (start, traced) = begin(project, &BeginOptions::labelled(label), policy, traced)?;
    let begun = match start {
        Start::Began(begun) => begun,
        Start::NeedsHuman(findings) => return Ok(Ran::NeedsHuman(findings)),
        Start::Refused(record) => {
            return Ok(Ran::Audited { outcome: Outcome::Refused, record, undo: None });
        }
        Start::Joined(_) if *undo_on_failure || !allow.is_empty() || !protect.is_empty() => {
            let why = "a run inside a run shares its turn, and has no policy or undo of its own";
            return Err(Error::usage(why).hint("give those flags to the outer `ckpt run`"));
        }
        Start::Joined(turn) => {
            return Ok(Ran::Inside {
                turn,
                outcome: supervise(project, command, None, None, *timeout),
            });
        }
    };
    if let Some(error) = filter.as_ref().err().filter(|_| *trace) {
        project.warn(format!("the command is not traced: {error}"));
    }
    let tracer = filter.ok().zip(traced).and_then(|(filter, traced)| {
        let started = tracing::start(project, filter, traced, || {});
        started.inspect_err(|error| project.warn(error.to_string())).ok()
    });
    let outcome = supervise(project, command, Some(&begun.sign_of_life), tracer.as_ref(), *timeout);
    tracer.into_iter().for_each(Tracer::finish);

    // The command may have put another folder in the root's place.
    let reopened = project.reopened();
    let current = reopened.as_ref().unwrap_or(project);
    let mut record = end(current, begun, outcome);
    // Even with nothing to take back, the undo names the ignored files that stay as they are.
    let is_due = *undo_on_failure && !outcome.is_success() && record.changed.is_some();
    let undo =
        is_due.then(|| undo::undo_run(&mut open::existing(current, Access::Write)?, record.turn));
    let undo = undo.and_then(|undo| undo.map_err(|error| record.errors.push(error)).ok());
    let undo = undo.filter(|undo| undo.id.is_some() || record.changed > Some(0));
    pushing::after_run(current);
    current.take_warnings().into_iter().for_each(|warning| project.warn(warning));
    Ok(Ran::Audited { outcome, record, undo })
}

/// `traced` is the name of the program, if that is going to be traced.
fn begin(
    project: &Project,
    options: &BeginOptions,
    policy: Policy,
    traced: Option<String>,
) -> Result<(Start, Option<(Trace, Lock)>)> {
    options.check()?;
    let (mut store, since) = (open::or_create(project, Access::Write)?, clock::nanoseconds());
    let (start, mut trace) = (run::begin(&mut store, options, policy)?, None);
    match &start {
        Start::Refused(record) => tidy_after(store, record),
        Start::Began(begun) => {
            if let Some(program) = traced {
                let (new, _) = trace.insert(record::begin_trace(&mut store, &program, since)?);
                store.update_turn(begun.turn, |turn| turn.trace = Some(new.id));
                store.commit()?;
            }
            watch::accelerate_if_large(&store);
        }
        _ => {}
    }
    Ok((start, trace))
}

/// It cannot fail: whatever goes wrong is a finding, stored or not.
fn end(project: &Project, Begun { turn, sign_of_life }: Begun, outcome: Outcome) -> RunRecord {
    let ended = open::or_create(project, Access::Write).and_then(|mut store| {
        let record = run::end(&mut store, &sign_of_life.token, outcome)?;
        tidy_after(store, &record);
        Ok(record)
    });
    ended.unwrap_or_else(|error| RunRecord { turn, ..RunRecord::default() }.not_stored(error))
}

/// Retention and the journal, for a run whose end is on record.
fn tidy_after(store: Transaction, record: &RunRecord) {
    let project = store.project;
    if record.errors.is_empty()
        && let Err(error) = journal::commit_closed_turn(store, record.turn)
    {
        project.warn(error.to_string());
    }
}

fn supervise(
    project: &Project,
    command: Command,
    sign_of_life: Option<&SignOfLife>,
    tracer: Option<&Tracer>,
    timeout: Option<Duration>,
) -> Outcome {
    // Each of the two signs of life is enough, and only matters if ckpt is killed.
    let _ = sign_of_life.map(SignOfLife::bequeath);
    let token = sign_of_life.map(|sign| sign.token.clone());
    let start =
        move || Supervised::start(command, token.as_deref().map(|token| (run::VARIABLE, token)));
    let started = match tracer {
        Some(tracer) => tracer.spawn(start),
        None => start(),
    };
    let child = match started {
        Ok(child) => child,
        Err(error) => {
            let outcome = Outcome::of_failed_start(&error);
            if outcome != Outcome::NotFound {
                project.warn(format!("the command cannot be started: {error}"));
            }
            return outcome;
        }
    };
    let _ = sign_of_life.map(|sign| sign.note_command(child.id()));
    let ended = child.wait(timeout);
    if ended.has_survivors {
        project.warn("the command left a process running; what that does next is not audited");
    }
    ended.outcome
}
