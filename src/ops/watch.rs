//! Starting and stopping a project's watcher, and recording turns with it.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use serde::Serialize;

use super::{background, journal};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::sys;
use crate::turn::{self, Access, Transaction, notices, open, record, run};
use crate::watcher::{self, Home, Purpose, Report, Tenancy};

const NAME: &str = "the watcher";
/// A burst that does not go quiet gets a checkpoint after this many times the quiet period.
const PERIODS_IN_STEP: u32 = 6;
const POLL: Duration = Duration::from_millis(10);

/// What there is to say of a project's watcher.
#[derive(Serialize)]
pub struct Watching {
    pub running: Option<Purpose>,
    /// Whether hooks start one once a scan is slow.
    pub starts_when_slow: bool,
}

pub fn describe(project: &Project) -> Watching {
    Watching { running: purpose(project), starts_when_slow: may_accelerate(project) }
}

/// What the watcher is for, if one is running.
pub fn purpose(project: &Project) -> Option<Purpose> {
    home(project)?.tenant()
}

fn home(project: &Project) -> Option<Home> {
    Home::of(&turn::find_store(project).ok()??)
}

fn may_accelerate(project: &Project) -> bool {
    project.settings().is_ok_and(|settings| settings.turns.watch)
        && sys::reports_every_change(project.root())
}

/// Under a run, a watcher would pass for a process that the command has left behind. So the run
/// starts it, before the command.
pub fn accelerate_if_slow(store: &Transaction) {
    let project = store.project;
    if store.last_scan.was_slow
        && env::var_os(run::VARIABLE).is_none()
        && purpose(project).is_none()
        && may_accelerate(project)
    {
        // Without it, hooks are only as slow as they were.
        let _ = background::spawn(project, &["watch", "--accelerate"]).map(background::forget);
    }
}

/// `ckpt watch --accelerate`.
pub fn accelerate(project: &Project) -> Result<()> {
    let Some(tenancy) = take_tenancy(project, Purpose::Accelerating)? else { return Ok(()) };
    watch(project, &tenancy, &|report| {
        if let Report::Blind(why) = report {
            notices::post(project, &format!("{NAME} cannot make checkpoints quicker: {why}"));
        }
    })
}

fn take_tenancy(project: &Project, purpose: Purpose) -> Result<Option<Tenancy>> {
    let Some(store) = turn::find_store(project)? else { return Ok(None) };
    let tenancy = Tenancy::take(&store, purpose).doing("start it", NAME);
    tenancy.map_err(|error| project.mention_store(error))
}

fn watch(project: &Project, tenancy: &Tenancy, report: &dyn Fn(Report)) -> Result<()> {
    let store = turn::store_folder(project)?;
    watcher::watch(tenancy, project.root(), &store, report).doing("start it", NAME)
}

/// Returns what the watcher was for, if there was one. It records its last burst first.
pub fn stop(project: &Project) -> Result<Option<Purpose>> {
    let Some((home, purpose)) = home(project).zip(purpose(project)) else { return Ok(None) };
    let id = home.process_id().map(|id| format!(", process {id},")).unwrap_or_default();
    let ended = project.lock(NAME, |wait| Ok(home.evict(wait)?.then_some(())));
    ended.map(|()| Some(purpose)).map_err(|error| match error.code() {
        ErrorCode::Locked => Error::new(ErrorCode::Locked, format!("{NAME}{id} does not answer"))
            .hint("it may be suspended, and ends when it is resumed; it is also safe to kill"),
        _ => error,
    })
}

/// The first checkpoint. What has changed before it is no burst.
fn prepare(project: &Project) -> Result<()> {
    let mut store = open::or_create(project, Access::Write)?;
    record::capture(&mut store)?;
    store.commit()
}

/// Starts a recorder in the background, and returns once it is at work.
pub fn detach(project: &Project, quiet_for: Duration) -> Result<()> {
    // The recorder does this too, but has nobody to tell if it fails.
    prepare(project)?;
    let quiet_for = format!("{}ms", quiet_for.as_millis());
    let child = background::spawn(project, &["watch", "--quiet-for", &quiet_for]);
    let mut child = child.doing("start it", NAME)?;
    while purpose(project) != Some(Purpose::Recording) {
        if child.try_wait().doing("start it", NAME)?.is_some() {
            return Err(Error::new(ErrorCode::Io, format!("{NAME} ended as soon as it began"))
                .hint(format!("`{}` shows why", project.command("watch"))));
        }
        thread::sleep(POLL);
    }
    Ok(())
}

/// What a recorder has to tell.
pub enum Told {
    Watching,
    Recorded(u64),
    Trouble(String),
}

/// Records each burst as a turn, until it is stopped or the project is gone.
pub fn record(project: &Project, quiet_for: Duration, tell: &mut dyn FnMut(Told)) -> Result<()> {
    prepare(project)?;
    if purpose(project) == Some(Purpose::Accelerating) {
        stop(project)?;
    }
    let tenancy = take_tenancy(project, Purpose::Recording)?.ok_or_else(|| {
        Error::new(ErrorCode::Locked, "another `ckpt watch` is already recording here")
            .hint(format!("`{}` ends it", project.command("watch --stop")))
    })?;
    stop_on_signals(project).doing("start it", NAME)?;
    tell(Told::Watching);

    // One signal is enough, however many events come while a checkpoint is taken.
    let (signal, signals) = mpsc::sync_channel(1);
    let blindness = OnceLock::new();
    thread::scope(|scope| {
        let (tenancy, blindness) = (&tenancy, &blindness);
        let watcher = scope.spawn(move || {
            watch(project, tenancy, &|report| {
                if let Report::Blind(why) = report {
                    blindness.get_or_init(|| why);
                }
                let _ = signal.try_send(());
            })
        });
        let mut recorder = Recorder { project, blindness, tell, last_trouble: Vec::new() };
        let mut has_to_poll = false;
        while wait_for_burst(&signals, quiet_for, has_to_poll) {
            has_to_poll = recorder.look(Some(quiet_for));
        }
        recorder.look(None);
        watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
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

/// Waits until changes have come and stopped, or have gone on for a whole step. Returns false once the
/// watcher has ended.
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
    /// Why the system reports no changes, if it does not.
    blindness: &'a OnceLock<String>,
    tell: &'a mut dyn FnMut(Told),
    /// What the last look had to say, which the next does not repeat.
    last_trouble: Vec<String>,
}

impl Recorder<'_> {
    /// Takes a checkpoint. Says whether another is due even if no event comes.
    fn look(&mut self, quiet_for: Option<Duration>) -> bool {
        let looked = self.try_look(quiet_for);
        let mut trouble = self.project.take_warnings();
        trouble.extend(looked.as_ref().err().map(|error| format!("{NAME} cannot record: {error}")));
        let blindness = self.blindness.get();
        trouble.extend(blindness.map(|why| format!("{NAME} has to scan for changes: {why}")));
        for message in trouble.iter().filter(|message| !self.last_trouble.contains(message)) {
            notices::post(self.project, message);
            (self.tell)(Told::Trouble(message.clone()));
        }
        self.last_trouble = trouble;
        looked.unwrap_or(true) || blindness.is_some()
    }

    fn try_look(&mut self, quiet_for: Option<Duration>) -> Result<bool> {
        let project = self.project;
        if !project.is_still_at_root() {
            return Ok(false);
        }
        // As a hook, it leaves long work to the background, and keeps no undo waiting.
        let Some(mut store) = open::if_any(project, Access::Hook)? else { return Ok(false) };
        if record::is_recorded_otherwise(&store) && record::open_burst(&store).is_none() {
            return Ok(true);
        }
        let ended = record::capture_burst(&mut store, quiet_for)?;
        let is_deaf = sys::WATCHES_EACH_FOLDER && !store.last_scan.is_followed;
        let has_to_poll = is_deaf || record::open_burst(&store).is_some();
        match ended {
            Some(turn) => {
                journal::commit_closed_turn(store, turn)?;
                (self.tell)(Told::Recorded(turn));
            }
            None => store.commit()?,
        }
        Ok(has_to_poll)
    }
}
