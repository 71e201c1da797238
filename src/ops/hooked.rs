//! What each of a host's events does to one project. They span both stores, because a turn that
//! ends is journalled.

use std::path::{Path, PathBuf};

use super::{background, gaps, journal, watch};
use crate::disk::RelPath;
use crate::error::Result;
use crate::hosts::Task;
use crate::project::guard::Skip;
use crate::project::{Project, Topic, Warning};
use crate::server::Address;
use crate::turn::record::{self, CallEvent, Sender};
use crate::turn::{
    Access, BeginOptions, Bookmark, CallState, Reader, Spool, Transaction, databases, effects,
    find_store, open, upkeep,
};

/// Opens a turn for a prompt. Returns the paths that went back since the session's last one.
pub fn on_prompt(
    project: &Project,
    sender: Sender,
    options: &BeginOptions,
    bookmark: Option<Bookmark>,
) -> Result<record::News> {
    let mut store = open::or_create(project, Access::Hook)?;
    journal::catch_up(&mut store);
    if store.joined_run().is_none() {
        if record::has_prompt(&store, options.key.as_deref()) {
            return Ok(None);
        }
        if let Some(earlier) = store.own_open_turn() {
            record::interrupt(&mut store, earlier)?;
            raise_alarm(&store, earlier);
            // Its rows go in first, or they would pass for the new turn's own snaps.
            if let Err(error) = journal::commit_closed_turn(store, earlier) {
                gaps::record(project, sender.host, &error.to_string(), false);
            }
            store = open::or_create(project, Access::Hook)?;
        }
    }
    record::begin_prompted(&mut store, sender, options, bookmark)?;
    commit_with_news(store)
}

/// Goes on with the last turn when a background task has ended. Returns what [`on_prompt`] does.
pub fn on_task_end(project: &Project, sender: Sender, task: Option<&str>) -> Result<record::News> {
    let mut store = open::or_create(project, Access::Hook)?;
    record::resume_after_task(&mut store, sender, task)?;
    commit_with_news(store)
}

fn commit_with_news(mut store: Transaction) -> Result<record::News> {
    let news = record::take_news(&mut store);
    store.commit()?;
    watch::accelerate_if_large(&store);
    if store.timeline.head.upkeep.has_unsaved_data || record::is_anything_waiting(&store) {
        background::start(store.project);
    }
    Ok(news)
}

pub fn on_subagent(project: &Project, agent: &str) -> Result<()> {
    let Some(mut store) = open::if_any(project, Access::Hook)? else { return Ok(()) };
    record::adopt_subagent(&mut store, agent);
    store.commit()
}

/// What can be saved of what a command deletes.
pub struct Capacity {
    pub may_hold: bool,
    pub budget: u64,
    /// The first path in the project that would go, and has no room in the budget.
    pub first_over_budget: Option<PathBuf>,
}

/// An open turn keeps the settings that it began with, so only a project that has no turns is taken at its word.
pub fn capacity(project: &Project, doomed: &[&Path]) -> Capacity {
    let Ok(Some(store)) = Transaction::open_newest(project, 1) else {
        let settings = project.settings().unwrap_or_default().turns;
        return Capacity {
            may_hold: settings.hold,
            budget: settings.max_data_size.0,
            first_over_budget: None,
        };
    };
    let over_budget = |path: &&Path| {
        let below = path.strip_prefix(project.root()).ok()?;
        let all = store
            .objects
            .view(store.timeline.head.checkpoint?)
            .all_in(&RelPath::from_path(below).unwrap_or_default())
            .ok()?;
        let (path, _) =
            all.into_iter().find(|(_, state)| state.skip() == Some(Skip::OverBudget))?;
        Some(project.absolute_of(&path)).filter(|path| path.exists())
    };
    let limits = record::recording_limits(&store);
    Capacity {
        may_hold: limits.hold,
        budget: limits.data.budget,
        first_over_budget: doomed.iter().find_map(over_budget),
    }
}

/// The databases that the user has named, and the names of those among them whose present state is saved.
pub fn save_databases(project: &Project) -> Option<(Vec<Address>, Vec<RelPath>)> {
    let named = databases::of_project(project, &find_store(project).ok()??)
        .ok()
        .filter(|named| !named.is_empty())?;
    let mut store = open::existing(project, Access::Hook).ok()?;
    let states = record::look_at_databases(&mut store).ok()?;
    leave_to_background(&store);
    let saved = states.keys().filter(|name| record::is_saved(states.get(name)));
    Some((named, saved.cloned().collect()))
}

pub fn before_call(project: &Project, event: &CallEvent) -> Result<()> {
    let mut store = open::or_create(project, Access::Hook)?;
    record::before_call(&mut store, event)?;
    // Deposits wait for the call's end, since it has yet to delete them.
    if Spool::are_any(&store.dir) {
        background::start(project);
    }
    watch::accelerate_if_large(&store);
    Ok(())
}

pub fn after_call(project: &Project, event: &CallEvent, then: &CallState) -> Result<()> {
    let mut store = open::or_create(project, Access::Hook)?;
    record::after_call(&mut store, event, then.clone())?;
    upkeep::merge_tiny_packs(&mut store);
    leave_to_background(&store);
    Ok(())
}

fn leave_to_background(store: &Reader) {
    if record::is_anything_waiting(store) {
        background::start(store.project);
    }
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
    let closed = close(&mut store)?;
    leave_to_background(&store);
    match closed {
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
    match effects::alarm(store, turn) {
        Ok(None) => {}
        Ok(Some(alarm)) => store.project.warn(Warning::Advice(Topic::Loss(turn.id), alarm.text)),
        Err(error) => store.project.warn(error.to_string()),
    }
}
