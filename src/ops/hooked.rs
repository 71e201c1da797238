//! The events that begin and end a hooked turn. They span both stores, because a turn that ends is
//! journalled.

use std::collections::BTreeSet;

use super::journal;
use crate::disk::RelPath;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::turn::{BeginOptions, Bookmark, Transaction, open, record};

/// Opens a turn for a prompt. Returns the paths that went back since the session's last one.
/// `on_setback` is told of a failure that does not stop that.
pub fn on_prompt(
    project: &Project,
    host: &str,
    options: &BeginOptions,
    bookmark: Option<Bookmark>,
    on_setback: impl Fn(Error),
) -> Result<BTreeSet<RelPath>> {
    let mut store = open::or_create(project)?;
    journal::catch_up(&store);
    if let Some(turn) = store.joined_run() {
        return record::join_prompt(&mut store, turn, host, bookmark);
    }
    if record::has_prompt(&store, options.key.as_deref()) {
        return Ok(BTreeSet::new());
    }
    if let Some(earlier) = store.own_open_turn() {
        record::interrupt(&mut store, earlier)?;
        // Its rows go in first, or they would pass for the new turn's own snaps.
        journal::commit_closed_turn(store, earlier).unwrap_or_else(on_setback);
        store = open::or_create(project)?;
    }
    record::begin_prompted(&mut store, host, options, bookmark)
}

pub fn on_stop(project: &Project) -> Result<()> {
    end_turn(project, record::stop)
}

pub fn on_session_end(project: &Project) -> Result<()> {
    end_turn(project, record::interrupt)
}

fn end_turn(project: &Project, close: fn(&mut Transaction, u64) -> Result<()>) -> Result<()> {
    let Some(mut store) = open::if_any(project)? else { return Ok(()) };
    journal::catch_up(&store);
    // A run's turn outlasts the prompts and sessions in it.
    let turn = store.own_open_turn().filter(|_| store.joined_run().is_none());
    let Some(turn) = turn else { return Ok(()) };
    close(&mut store, turn)?;
    journal::commit_closed_turn(store, turn)
}
