//! Starting and stopping a project's watcher.

use std::thread;
use std::time::Duration;

use serde::Serialize;

use super::background;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::sys;
use crate::turn::{self, Access, Transaction, notices, open, record, run};
use crate::watcher::{self, Home, Purpose, Report, Tenancy};

pub(super) const NAME: &str = "the watcher";
const POLL: Duration = Duration::from_millis(10);

/// What there is to say of a project's watcher.
#[derive(Serialize)]
pub struct Watching {
    pub running: Option<Purpose>,
    /// Whether hooks start one if the project is large.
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
pub fn accelerate_if_large(store: &Transaction) {
    let project = store.project;
    if store.last_scan.is_worth_watching
        && sys::variable(run::VARIABLE).is_none()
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

pub(super) fn take_tenancy(project: &Project, purpose: Purpose) -> Result<Option<Tenancy>> {
    let Some(store) = turn::find_store(project)? else { return Ok(None) };
    let tenancy = Tenancy::take(&store, purpose).doing("start it", NAME);
    tenancy.map_err(|error| project.mention_store(error))
}

pub(super) fn watch(project: &Project, tenancy: &Tenancy, report: &dyn Fn(Report)) -> Result<()> {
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

/// What has changed before this checkpoint is no burst.
pub(super) fn take_first_checkpoint(project: &Project) -> Result<()> {
    let mut store = open::or_create(project, Access::Write)?;
    record::capture(&mut store)?;
    store.commit()
}

/// Starts a recorder in the background, and returns once it is at work.
pub fn detach(project: &Project, quiet_for: Duration) -> Result<()> {
    // The recorder does this too, but has nobody to tell if it fails.
    take_first_checkpoint(project)?;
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
