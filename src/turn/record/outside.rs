//! Saving what a call names outside the root, before the call and after it.

use std::collections::BTreeSet;
use std::io;

use crate::disk::RelPath;
use crate::project::Project;
use crate::project::guard::Skip;
use crate::shell::Target;
use crate::text::{size, some_of};
use crate::tree::{Checkpoint, Id, Overlay, outside};
use crate::turn::model::{Call, CallState};
use crate::turn::store::Reader;

/// `before`, with the present state of those `targets` that lie outside. What it has already stays.
pub fn with_targets(
    store: &Reader,
    before: Checkpoint,
    targets: &[Target],
) -> io::Result<Checkpoint> {
    let (project, paths) = (store.project, paths_outside(store.project, targets));
    if paths.is_empty() {
        return Ok(before);
    }
    let mut states = outside::save(project, &store.objects, &paths)?;
    warn_of_what_did_not_fit(project, &paths, &states);
    states.extend(Overlay::clone(&*store.objects.outside(before)?));
    store.objects.with_outside(before, states)
}

/// The same for a call that is over already. Its targets can be named, but they cannot go back.
pub fn with_missed_targets(
    store: &Reader,
    before: Checkpoint,
    targets: &[Target],
) -> io::Result<Checkpoint> {
    let paths = paths_outside(store.project, targets);
    if paths.is_empty() {
        return Ok(before);
    }
    store.objects.with_outside(before, outside::missed(store.project, &store.objects, &paths)?)
}

/// What has become of the paths that were saved before `call`.
pub fn outside_after(store: &Reader, call: &Call) -> io::Result<Option<Id>> {
    if call.before.outside.is_none() || call.state == CallState::Denied {
        return Ok(call.before.outside);
    }
    // Damage to one call's record must not keep every later event from being recorded.
    let Ok(earlier) = store.objects.outside(call.before) else { return Ok(None) };
    let states = outside::save_again(store.project, &store.objects, &earlier)?;
    Ok(store.objects.with_outside(call.before, states)?.outside)
}

fn paths_outside(project: &Project, targets: &[Target]) -> Vec<RelPath> {
    let outside = targets.iter().filter(|target| !target.path.starts_with(project.root()));
    outside.filter_map(|target| project.below_top(&target.path)).collect()
}

/// A change inside a folder that was skipped whole goes unseen, so an undo cannot be left to say so.
fn warn_of_what_did_not_fit(project: &Project, targets: &[RelPath], states: &Overlay) {
    let skipped = states.iter().filter(|(_, state)| state.skip() == Some(Skip::OverBudget));
    let at_or_above =
        |(path, _): (&RelPath, _)| Vec::from_iter(path.ancestors().chain([path.clone()]));
    let incomplete: BTreeSet<_> = skipped.flat_map(at_or_above).collect();
    let mut named: Vec<_> = targets.iter().filter(|path| incomplete.contains(path)).collect();
    named.dedup();
    if !named.is_empty() {
        project.warn(format!(
            "{}: not saved in full before a call, which has room for {} and {} files outside the project",
            some_of(named.into_iter().map(|path| project.show_outside(path))),
            size(outside::MAX_SIZE),
            outside::MAX_FILES,
        ));
    }
}
