//! Recording bursts as turns: anyone's, or those of one command that is traced.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use super::watch::{self, NAME, purpose, stop, take_first_checkpoint, take_tenancy};
use super::{background, journal, tracing};
use crate::clock;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::process::Outcome;
use crate::project::Project;
use crate::sys::{self, Child};
use crate::tracer::Tracer;
use crate::turn::{Access, notices, open, record};
use crate::watcher::{Purpose, Report, Tenancy};

/// A burst that does not go quiet gets a checkpoint after this many times the quiet period.
const PERIODS_IN_STEP: u32 = 6;

/// What a recorder has to tell.
pub enum Told {
    Watching,
    /// `sudo` will not work under the tracer.
    Restricting,
    /// The command cannot be traced, for this reason.
    Untraced(String),
    Recorded(u64),
    Trouble(String),
}

/// Records each burst as a turn, until it is stopped or the project is gone.
pub fn record(project: &Project, quiet_for: Duration, tell: &mut dyn FnMut(Told)) -> Result<()> {
    take_first_checkpoint(project)?;
    let tenancy = take_over(project, Purpose::Recording)?.ok_or_else(|| {
        Error::new(ErrorCode::Locked, "another `ckpt watch` is already recording here")
            .hint(format!("`{}` ends it", project.command("watch --stop")))
    })?;
    stop_on_signals(project).doing("start it", NAME)?;
    tell(Told::Watching);
    // One signal is enough, however many events come while a checkpoint is taken.
    let (signal, signals) = mpsc::sync_channel(1);
    Recorder::new(project, None, tell).run(Some(&tenancy), (signal, signals), quiet_for)
}

/// Runs `command`, and records what it does. It has the terminal, so all but the first word waits until it has ended.
pub fn record_command(
    project: &Project,
    mut command: Command,
    quiet_for: Duration,
    tell: &mut dyn FnMut(Told),
) -> Result<Outcome> {
    let since = clock::nanoseconds();
    take_first_checkpoint(project)?;
    let (signal, signals) = mpsc::sync_channel(1);
    let traced = match tracing::filter(true) {
        Ok(filter) => {
            if filter.is_restricting() {
                tell(Told::Restricting);
            }
            let mut store = open::existing(project, Access::Write)?;
            let trace = record::begin_trace(&mut store, &tracing::name_of(&command), since)?;
            store.commit()?;
            let (id, signal) = (trace.0.id, signal.clone());
            let on_news = move || signal.try_send(()).unwrap_or_default();
            Some((id, tracing::start(project, filter, trace, on_news)?))
        }
        Err(error) => {
            tell(Told::Untraced(error.to_string()));
            None
        }
    };
    let (trace, tracer) = traced.unzip();
    // Beside another `ckpt watch`, the tracer's own word is enough.
    let tenancy = take_over(project, trace.map_or(Purpose::Recording, |_| Purpose::Tracing))?;
    // This one shows no progress.
    let (quiet, mut told) = (project.reopened()?, Vec::new());
    let (exit, recorded) = thread::scope(|scope| {
        let (tenancy, quiet, told) = (tenancy.as_ref(), &quiet, &mut told);
        let recorder = scope.spawn(move || {
            Recorder::new(quiet, trace, &mut |word| told.push(word)).run(
                tenancy,
                (signal, signals),
                quiet_for,
            )
        });
        let mut spawn = move || Child::spawn(&mut command);
        let child = match &tracer {
            Some(tracer) => tracer.spawn(spawn),
            None => spawn(),
        };
        let exit = child.map(|mut child| {
            let outcome = Outcome::from(child.wait(None));
            if !matches!(outcome, Outcome::Exited(_)) {
                child.restore_terminal();
            }
            outcome
        });
        tracer.into_iter().for_each(Tracer::finish);
        tenancy.into_iter().for_each(Tenancy::give_notice);
        (exit, recorder.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    });
    told.into_iter()
        .chain(recorded.err().map(|error| Told::Trouble(error.to_string())))
        .for_each(tell);
    Ok(exit.unwrap_or_else(|error| Outcome::of_failed_start(&error)))
}

fn take_over(project: &Project, own: Purpose) -> Result<Option<Tenancy>> {
    if purpose(project) == Some(Purpose::Accelerating) {
        stop(project)?;
    }
    take_tenancy(project, own)
}

/// Ctrl-C is the same as `--stop`, so the last burst is not lost.
fn stop_on_signals(project: &Project) -> io::Result<()> {
    static ROOT: OnceLock<PathBuf> = OnceLock::new();
    ROOT.get_or_init(|| project.root().to_owned());
    sys::before_stopping(|| {
        if let Some(Ok(project)) = ROOT.get().map(Project::open) {
            let _ = stop(&project);
        }
    })
}

/// Waits until changes have come and stopped, or have gone on for a whole step. Returns false once nobody is left
/// to signal any.
fn wait_for_burst(signals: &Receiver<()>, quiet_for: Duration, has_to_poll: bool) -> bool {
    let mut heard = signals.recv_timeout(if has_to_poll { quiet_for } else { Duration::MAX });
    let (began, step) = (Instant::now(), quiet_for.saturating_mul(PERIODS_IN_STEP));
    while heard.is_ok() && began.elapsed() < step {
        heard = signals.recv_timeout(quiet_for);
    }
    heard != Err(RecvTimeoutError::Disconnected)
}

struct Recorder<'a> {
    project: &'a Project,
    /// With none, it records anyone's changes.
    trace: Option<u64>,
    tell: &'a mut dyn FnMut(Told),
    /// What the last look had to say, which the next does not repeat.
    last_trouble: Vec<String>,
}

impl<'a> Recorder<'a> {
    fn new(project: &'a Project, trace: Option<u64>, tell: &'a mut dyn FnMut(Told)) -> Self {
        Self { project, trace, tell, last_trouble: Vec::new() }
    }

    /// Until the watcher of `tenancy` has ended, and so have all others who can signal.
    fn run(
        mut self,
        tenancy: Option<&Tenancy>,
        (signal, signals): (SyncSender<()>, Receiver<()>),
        quiet_for: Duration,
    ) -> Result<()> {
        let (project, blindness) = (self.project, &OnceLock::new());
        thread::scope(|scope| {
            let watcher = scope.spawn(move || {
                let report = |report| {
                    if let Report::Blind(why) = report {
                        blindness.get_or_init(|| why);
                    }
                    let _ = signal.try_send(());
                };
                tenancy.map_or(Ok(()), |tenancy| watch::watch(project, tenancy, &report))
            });
            let mut has_to_poll = false;
            while wait_for_burst(&signals, quiet_for, has_to_poll) {
                has_to_poll = self.look(Some(quiet_for), blindness.get());
            }
            self.look(None, blindness.get());
            watcher.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        })
    }

    /// Takes a checkpoint. Says whether another is due even if no event comes. `blindness` is why the system
    /// reports no changes, if it does not.
    fn look(&mut self, quiet_for: Option<Duration>, blindness: Option<&String>) -> bool {
        let looked = self.try_look(quiet_for);
        let mut trouble = self.project.take_warnings();
        trouble.extend(looked.as_ref().err().map(|error| format!("{NAME} cannot record: {error}")));
        trouble.extend(blindness.map(|why| format!("{NAME} has to scan for changes: {why}")));
        for message in trouble.iter().filter(|message| !self.last_trouble.contains(message)) {
            notices::post(self.project, message);
            (self.tell)(Told::Trouble(message.clone()));
        }
        self.last_trouble = trouble;
        looked.unwrap_or(true) || blindness.is_some()
    }

    fn try_look(&mut self, quiet_for: Option<Duration>) -> Result<bool> {
        let (project, trace) = (self.project, self.trace);
        if !project.is_still_at_root() {
            return Ok(false);
        }
        // As a hook, it leaves long work to the background, and keeps no undo waiting.
        let Some(mut store) = open::if_any(project, Access::Hook)? else { return Ok(false) };
        let has_burst = |store: &_| record::open_burst(store, trace).is_some();
        // The last look takes in what the tracer has kept, whoever records.
        let is_due = trace.is_some() && quiet_for.is_none();
        if !is_due && record::is_recorded_otherwise(&store, trace) && !has_burst(&store) {
            return Ok(true);
        }
        let ended = record::capture_burst(&mut store, trace, quiet_for)?;
        let is_deaf = trace.is_none() && sys::WATCHES_EACH_FOLDER && !store.last_scan.is_followed;
        let (has_to_poll, is_waiting) =
            (is_deaf || has_burst(&store), record::is_anything_waiting(&store));
        match ended {
            Some(turn) => {
                journal::commit_closed_turn(store, turn)?;
                (self.tell)(Told::Recorded(turn));
            }
            None => store.commit()?,
        }
        if is_waiting {
            background::start(project);
        }
        Ok(has_to_poll)
    }
}
