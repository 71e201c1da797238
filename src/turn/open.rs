//! Getting a store for a command, with whatever killed commands left undone done first.

use super::store::{Access, Transaction};
use super::upkeep::FormerRoot;
use super::{record, run, undo, unit};
use crate::error::{Error, ErrorCode, Result};
use crate::project::Project;

/// Creates the store if there is none.
pub fn or_create(project: &Project, access: Access) -> Result<Transaction<'_>> {
    catch_up(Transaction::create(project, access)?)
}

/// `None` if no turn was ever recorded here.
pub fn if_any(project: &Project, access: Access) -> Result<Option<Transaction<'_>>> {
    Transaction::open(project, access)?.map(catch_up).transpose()
}

/// A rehearsal that may have no more than the `count` newest turns.
pub fn newest(project: &Project, count: usize) -> Result<Option<Transaction<'_>>> {
    Transaction::open_newest(project, count)?.map(catch_up).transpose()
}

pub fn existing(project: &Project, access: Access) -> Result<Transaction<'_>> {
    if_any(project, access)?.ok_or_else(|| no_turns(project))
}

fn no_turns(project: &Project) -> Error {
    let error = Error::new(ErrorCode::NoSuchTurn, "no turn has been recorded here");
    let error =
        FormerRoot::of(project).iter().fold(error, |error, root| error.hint(root.hint(project)));
    let begin = project.command("turn begin");
    project.mention_history_above(error).hint(format!(
        "`{begin}` starts one; a file that was snapped goes back with `ckpt rollback FILE`"
    ))
}

/// This is the one place where opening a store leads to a write in the project. A rehearsal takes
/// the same steps in memory, and so reports what is true now.
fn catch_up(mut store: Transaction) -> Result<Transaction> {
    if !store.is_for_hook()
        && !store.is_rehearsal()
        && let Err(error) = record::store_deposits(&mut store, None)
    {
        store.project.warn(format!("{error}; what a hook had no time for is not yet saved"));
    }
    if store.project.is_gone() {
        return Ok(store);
    }
    store.catch_up_on_rows()?;
    undo::end_abandoned_excursion(&mut store)?;
    if !store.is_for_hook() && !store.is_rehearsal() {
        unit::finish_reloads(&store);
    }
    undo::resume(&mut store)?;
    record::stand_in_for_lost_findings(&mut store)?;
    run::catch_up(&mut store)?;
    record::close_idle_turns(&mut store)?;
    Ok(store)
}
