//! The data area: what source leaves out and nothing can build again, and each repository.
//!
//! Unlike source, it is held only as far as there is room, smallest first. So it takes three steps:
//! a survey stats it all, a choice is made and read, and then the trees are stored.

mod choice;
#[cfg(fuzzing)]
pub mod fuzzing;
mod item;
mod listing;
mod rest;
mod shedding;
mod survey;

use std::io;

use self::listing::Finished;
pub(super) use self::listing::Listing;
pub use self::listing::Totals;
pub use self::rest::Rest;
pub use self::survey::{Edges, LeftOut};
use super::pack_writer::FIRST_PACK;
use super::scope::DataLimits;
use super::{Checkpoint, Delta, Id, Objects, Stamp};
use crate::disk::RelPath;
use crate::project::Project;
use crate::project::guard::Skip;
use crate::watcher::Round;

/// Git in another worktree may merge its reftables while they are being read.
const PASSES: usize = 5;

pub struct Captured {
    pub tree: Id,
    /// That of the git folder outside the root, if there is one.
    pub around: Option<Id>,
    /// Whether some was left for [`Rest`].
    pub has_rest: bool,
    pub names: usize,
    /// If it has changed: what to write once the objects are sealed.
    pub listing: Option<Vec<u8>>,
}

/// Reads at most `allowance` bytes. What is in `objects` already does not depend on how that goes.
pub(super) fn capture(
    project: &Project,
    objects: &mut Objects,
    mut listing: Listing,
    edges: Edges,
    round: &Round,
    limits: DataLimits,
    allowance: u64,
) -> io::Result<Captured> {
    let mut passes = 0;
    let has_rest = loop {
        survey::refresh(project, &mut listing, &edges, round, limits.budget > 0)?;
        let has_rest = read(project, objects, &mut listing, limits, allowance)?;
        passes += 1;
        if has_rest || passes == PASSES || !survey::has_outdated_reftables(project, &listing) {
            break has_rest;
        }
    };
    let names = listing.top.names();
    let Finished { tree, around, listing } = listing.finish(objects)?;
    Ok(Captured { tree, around, has_rest, names, listing })
}

/// Says whether some was left.
fn read(
    project: &Project,
    objects: &mut Objects,
    listing: &mut Listing,
    limits: DataLimits,
    allowance: u64,
) -> io::Result<bool> {
    let mut due = choice::choose(project, listing, limits, allowance);
    // Less than fills a pack is read too soon to be worth the syncs.
    let is_much = due.size() > FIRST_PACK;
    if is_much {
        objects.seal()?;
    }
    match due.read(project, objects) {
        Err(error) if is_much => {
            project.warn(format!("cannot store new data: {error}; source is saved without it"));
            objects.forget_unsealed();
            due.put_off(project);
        }
        outcome => outcome?,
    }
    Ok(due.has_rest)
}

/// `old`, with the content of each file that it had no time for or that was in the cloud, and that `new` holds
/// unchanged. So saving a file late does not pass for a change to it.
pub fn backfilled(
    project: &Project,
    objects: &Objects,
    [old, new]: [Checkpoint; 2],
) -> io::Result<Checkpoint> {
    let filled = |top: RelPath, trees: [Option<Id>; 2]| {
        let [Some(old_tree), Some(new_tree)] = trees.map(|tree| tree.map(Checkpoint::of_tree))
        else {
            return Ok(trees[0]);
        };
        let is_only_saved = |Delta { path, before, after }: &Delta| {
            let stat = || project.dir_for(&top).ok()?.stat_path(path).ok()?;
            match (before.skip(), before.stamp()) {
                _ if !after.is_held() => false,
                (Some(Skip::NotYetSaved), stamp) => stamp == stat().as_ref().map(Stamp::from),
                (Some(Skip::InCloud), Some(stamp)) => {
                    stat().is_some_and(|stat| stamp.survives_in(&stat))
                }
                _ => false,
            }
        };
        let deltas = objects.diff(Some(old_tree), new_tree, &RelPath::ROOT)?;
        let saved = deltas.into_iter().filter(is_only_saved).map(|delta| (delta.path, delta.after));
        objects.tree_with(trees[0], &saved.collect())
    };
    Ok(Checkpoint {
        tree: filled(RelPath::ROOT, [Some(old.tree), Some(new.tree)])?.unwrap_or(old.tree),
        data: filled(RelPath::ROOT, [old.data, new.data])?,
        around: filled(RelPath::ROOT.marked_outside(), [old.around, new.around])?,
        ..old
    })
}

/// What a capture would hold now, and what it would not. It reads no content, and needs no store.
pub(super) fn forecast(project: &Project, edges: Edges, limits: DataLimits) -> io::Result<Totals> {
    let mut listing = Listing::default();
    survey::refresh(project, &mut listing, &edges, &Round::default(), limits.budget > 0)?;
    choice::choose(project, &mut listing, limits, 0);
    Ok(listing.totals())
}
