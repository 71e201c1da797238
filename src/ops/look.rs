//! Looking at turns as they are now, with an open turn's changes so far. It is rehearsed, so nothing
//! is written.

use std::collections::BTreeMap;
use std::path::Path;

use crate::diff::{Detail, FileDiff};
use crate::error::{Report, Result};
use crate::project::Project;
use crate::turn::undo::{self, Preview};
use crate::turn::{Access, FindingInfo, Transaction, TurnInfo, TurnRef, open, query, record};

/// The retained turns of one session, or of all, newest first.
pub fn turns(project: &Project, session: Option<&str>) -> Result<Vec<TurnInfo>> {
    let Some(mut store) = open::if_any(project, Access::Rehearse)? else { return Ok(Vec::new()) };
    newest_turns(&mut store, session, usize::MAX)
}

pub(super) fn newest_turns(
    store: &mut Transaction,
    session: Option<&str>,
    most: usize,
) -> Result<Vec<TurnInfo>> {
    let at_work: Vec<_> = store.timeline.turns_at_work().map(|turn| turn.id).collect();
    if store.timeline.newest_first(session).take(most).any(|turn| at_work.contains(&turn.id)) {
        record::capture(store)?;
    }
    let turns = store.timeline.newest_first(session).take(most);
    Ok(turns.map(|turn| query::describe(store, turn)).collect())
}

pub fn diff_turn(
    project: &Project,
    turn: TurnRef,
    paths: &[impl AsRef<Path>],
    detail: Detail,
) -> Result<Report<FileDiff>> {
    let within = query::locate_all(project, paths)?;
    let mut store = open::existing(project, Access::Rehearse)?;
    let id = store.turn(turn)?.id;
    if store.timeline.turns_at_work().any(|turn| turn.id == id) {
        record::capture(&mut store)?;
    }
    query::diff_turn(&store, store.turn(turn)?, &within, detail)
}

/// What nobody has acknowledged, oldest first. Unlike the rest, this stores a killed run's audit
/// where it can, so that nothing which is done after a person has looked counts as the run's.
pub fn open_findings(project: &Project) -> Result<Vec<FindingInfo>> {
    let store = match open::if_any(project, Access::Write) {
        Err(error) if error.is_write_refused() => open::if_any(project, Access::Rehearse)?,
        opened => opened?,
    };
    Ok(store.map(|store| store.timeline.open_findings().collect()).unwrap_or_default())
}

/// The dry run of a rewind that skips conflicts, or with `force` overwrites them.
pub fn preview_rewind(project: &Project, turn: TurnRef, force: bool) -> Result<Preview> {
    undo::preview_rewind(&mut open::existing(project, Access::Rehearse)?, turn, force)
}

/// The host whose hook began each turn, for those that one did.
pub fn hosts_by_turn(project: &Project) -> Result<BTreeMap<u64, String>> {
    let store = open::existing(project, Access::Rehearse)?;
    let turns = store.timeline.turns.values();
    Ok(turns.filter_map(|turn| Some((turn.id, turn.origin.as_ref()?.host.clone()))).collect())
}
