//! Taking back only some hunks of a file.

use std::io;

use super::plan::Plan;
use super::purpose::{CONTEXT, Hunks};
use crate::diff::with_some_hunks;
use crate::tree::State;
use crate::turn::store::Reader;

/// Takes the `spared` hunks out of what `plan` does to their files.
pub fn spare_hunks(plan: &mut Plan, store: &Reader, spared: &Hunks) -> io::Result<()> {
    for (path, spared) in spared.iter().filter(|(_, spared)| !spared.is_empty()) {
        let (Some(State::File { id, mode, .. }), Some(now)) =
            (plan.wanted.remove(path), plan.current(store, path)?.content())
        else {
            plan.left_out.insert(path.clone());
            continue;
        };
        let texts = [&store.objects.read(now)?[..], &plan.read(store, id)?];
        let state =
            plan.new_file(with_some_hunks(texts, CONTEXT, |at| !spared.contains(&at)), mode);
        plan.wanted.insert(path.clone(), state);
        plan.partly.insert(path.clone());
    }
    Ok(())
}
