//! What each of a host's events does to one project. They span both stores, because a turn that
//! ends is journalled.

use std::collections::BTreeSet;

use super::{background, gaps, journal, watch};
use crate::disk::RelPath;
use crate::error::Result;
use crate::project::Project;
use crate::turn::record::{self, CallEvent, Sender, Task};
use crate::turn::{Access, BeginOptions, Bookmark, CallState, Reader, Transaction, open, query};

/// Opens a turn for a prompt. Returns the paths that went back since the session's last one.
pub fn on_prompt(
    project: &Project,
    sender: Sender,
    options: &BeginOptions,
    bookmark: Option<Bookmark>,
) -> Result<BTreeSet<RelPath>> {
    let mut store = open::or_create(project, Access::Hook)?;
    journal::catch_up(&mut store);
    if store.joined_run().is_none() {
        if record::has_prompt(&store, options.key.as_deref()) {
            return Ok(BTreeSet::new());
        }
        if let Some(earlier) = store.own_open_turn() {
            record::interrupt(&mut store, earlier)?;
            raise_alarm(&store, earlier);
            // Its rows go in first, or they would pass for the new turn's own snaps.
            if let Err(error) = journal::commit_closed_turn(store, earlier) {
                gaps::record(project, sender.host, &error.to_string());
            }
            store = open::or_create(project, Access::Hook)?;
        }
    }
    record::begin_prompted(&mut store, sender, options, bookmark)?;
    commit_with_news(store)
}

/// The same for a host's notice that a background task has ended, which opens no new turn.
pub fn on_task_end(
    project: &Project,
    sender: Sender,
    task: Option<&str>,
) -> Result<BTreeSet<RelPath>> {
    let mut store = open::or_create(project, Access::Hook)?;
    record::resume_after_task(&mut store, sender, task)?;
    commit_with_news(store)
}

fn commit_with_news(mut store: Transaction) -> Result<BTreeSet<RelPath>> {
    let taken_back = record::take_news(&mut store);
    store.commit()?;
    watch::accelerate_if_slow(&store);
    if store.timeline.head.upkeep.has_unsaved_data {
        background::start(store.project);
    }
    Ok(taken_back)
}

pub fn on_subagent(project: &Project, agent: &str) -> Result<()> {
    let Some(mut store) = open::if_any(project, Access::Hook)? else { return Ok(()) };
    record::adopt_subagent(&mut store, agent);
    store.commit()
}

/// Whether a command may be held. An open turn keeps the setting that it began with, so only a
/// project that has no turns is taken at its word.
pub fn may_hold(project: &Project) -> bool {
    match Transaction::open(project, Access::Rehearse) {
        Ok(Some(store)) => record::recording_limits(&store).hold,
        Ok(None) => project.settings().map_or(true, |settings| settings.turns.hold),
        Err(_) => true,
    }
}

pub fn before_call(project: &Project, event: &CallEvent) -> Result<()> {
    let mut store = open::or_create(project, Access::Hook)?;
    record::before_call(&mut store, event)?;
    watch::accelerate_if_slow(&store);
    Ok(())
}

pub fn after_call(project: &Project, event: &CallEvent, then: &CallState) -> Result<()> {
    record::after_call(&mut open::or_create(project, Access::Hook)?, event, then.clone())
}

/// Does nothing unless the call was announced in this project.
pub fn after_expected_call(project: &Project, event: &CallEvent, then: &CallState) -> Result<()> {
    match open::if_any(project, Access::Hook)?.filter(|store| record::expects(store, event)) {
        Some(mut store) => record::after_call(&mut store, event, then.clone()),
        None => Ok(()),
    }
}

/// `tasks` is what the host says is still going on, if it says.
pub fn on_stop(project: &Project, tasks: Option<&[Task]>) -> Result<()> {
    end(project, |store| {
        let Some(turn) = store.own_open_turn() else { return Ok(None) };
        record::stop(store, turn, tasks).map(|()| Some(turn))
    })
}

pub fn on_interrupt(project: &Project) -> Result<()> {
    end(project, |store| {
        let Some(turn) = store.own_open_turn() else { return Ok(None) };
        record::interrupt(store, turn).map(|()| Some(turn))
    })
}

/// The session has ended, or has had a prompt in another project.
pub fn on_leaving(project: &Project) -> Result<()> {
    end(project, record::end_session)
}

/// `close` returns the turn that it has closed, if any.
fn end(project: &Project, close: impl Fn(&mut Transaction) -> Result<Option<u64>>) -> Result<()> {
    let Some(mut store) = open::if_any(project, Access::Hook)? else { return Ok(()) };
    journal::catch_up(&mut store);
    // A run's turn outlasts the prompts and sessions in it.
    if store.joined_run().is_some() {
        return Ok(());
    }
    match close(&mut store)? {
        Some(turn) => {
            raise_alarm(&store, turn);
            journal::commit_closed_turn(store, turn)
        }
        None => store.commit(),
    }
}

/// Closes the turn that the user has interrupted in order to take it back.
pub fn before_undo_from_chat(project: &Project) -> Result<()> {
    let Some(mut store) = open::if_any(project, Access::Hook)? else { return Ok(()) };
    let Some(turn) = store.own_open_turn().filter(|_| store.joined_run().is_none()) else {
        return Ok(());
    };
    record::interrupt(&mut store, turn)?;
    journal::commit_closed_turn(store, turn)
}

fn raise_alarm(store: &Reader, turn: u64) {
    let Some(turn) = store.timeline.turns.get(&turn) else { return };
    match query::alarm(store, turn) {
        Ok(None) => {}
        Ok(Some(alarm)) => store.project.warn(alarm),
        Err(error) => store.project.warn(error.to_string()),
    }
}
