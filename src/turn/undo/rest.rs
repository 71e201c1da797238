//! Data and files outside the project, without `--full`: what is missing from the project comes
//! back, and the rest is only named.

use std::io;

use super::plan::{Hindrance, Plan, Rest};
use crate::disk::RelPath;
use crate::tree::{Area, State};
use crate::turn::query::{Change, Changes};
use crate::turn::store::Reader;

/// Takes all but source out of `changes`.
pub fn leave_to_full(plan: &mut Plan, store: &Reader, changes: &mut Changes) -> io::Result<()> {
    let listed: Vec<_> = changes.worth_listing().map(|(path, _)| path.clone()).collect();
    for (path, changes) in &mut changes.by_path {
        let taken: Vec<_> = changes.extract_if(.., |change| change.area != Area::Source).collect();
        let (Some(whole), Some(last)) = (Change::spanning(&taken), taken.last()) else { continue };
        let now = plan.captured(store, path)?;
        let last_seen = store.objects.unless_purged(last.before.clone());
        let is_missing = now == State::Absent && last.after == State::Absent;
        if is_missing && last_seen.is_held() && whole.area != Area::Outside {
            plan.wanted.insert(path.clone(), last_seen);
            plan.data.insert(path.clone());
        } else if now != whole.before && listed.binary_search(path).is_ok() {
            leave(plan, store, path, &whole);
        }
    }
    changes.by_path.retain(|_, changes| !changes.is_empty());
    Ok(())
}

pub fn leave(plan: &mut Plan, store: &Reader, path: &RelPath, change: &Change) {
    if let Some(why) = store.objects.unless_purged(change.before.clone()).skip() {
        plan.hindered.insert(path.clone(), Hindrance::Unprotected(why));
        return;
    }
    let (reason, is_loss) = match (&change.before, &change.after) {
        (State::Absent, _) => ("added", false),
        (_, State::Absent) => ("removed", true),
        _ => ("changed", true),
    };
    plan.rest.insert(path.clone(), Rest { reason: reason.to_owned(), is_loss, area: change.area });
}
