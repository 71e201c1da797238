//! What went, and did not turn up under another name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use crate::disk::RelPath;
use crate::tree::{Area, Checkpoint, Delta, Id, State, View};
use crate::turn::unit::{self, Unit};

/// A unit that went.
pub struct Deletion {
    pub unit: Unit,
    pub area: Area,
    /// What became of each of its parts.
    pub parts: Vec<Delta>,
}

/// The units that were deleted on the way from `old` to `new`, where `differences` are all that differ. Git
/// and SQLite delete their own files all the time, so a part of a unit that stays is not missed.
pub fn deletions(
    old: View,
    new: Checkpoint,
    differences: Vec<(Area, Delta)>,
) -> io::Result<Vec<Deletion>> {
    if differences.iter().all(|(_, delta)| delta.after != State::Absent) {
        return Ok(Vec::new());
    }
    let mut units = BTreeMap::new();
    for (area, delta) in differences {
        let unit = unit::held_at(old, &delta.path)?;
        let deletion =
            units.entry(unit.root.clone()).or_insert(Deletion { unit, area, parts: Vec::new() });
        deletion.parts.push(delta);
    }
    let (mut buckets, mut others): (Vec<_>, Vec<_>) =
        units.into_values().partition(|found| found.area == Area::Buckets);
    others.retain(|Deletion { unit, parts, .. }| parts.iter().any(|part| part.path == unit.root));
    let lost = lost_paths(others.iter().flat_map(|found| &found.parts));
    others.retain(|Deletion { unit, parts, .. }| {
        parts.iter().any(|part| part.path == unit.root && part.after == State::Absent)
            && parts.iter().any(|part| lost.contains(&part.path))
    });
    // The buckets' files come and go with every snap, and only they know what that means.
    for Deletion { unit, parts, .. } in &mut buckets {
        *parts =
            unit.kind.meaning([old, old.objects.view(new)], &unit.root, std::mem::take(parts))?;
    }
    others.extend(buckets.into_iter().filter(|bucket| !bucket.parts.is_empty()));
    Ok(others)
}

/// The paths that went and were not renamed. A folder is among them only if it was empty.
pub fn lost_paths<'d>(deltas: impl IntoIterator<Item = &'d Delta>) -> BTreeSet<RelPath> {
    let deltas: Vec<_> = deltas.into_iter().collect();
    let parents: BTreeSet<_> = deltas.iter().map(|delta| delta.path.parent()).collect();
    let leaves = || deltas.iter().copied().filter(|delta| !parents.contains(&delta.path));
    let mut gone: Vec<_> = leaves().filter(|delta| delta.after == State::Absent).collect();
    let mut arrived = HashMap::<Id, HashMap<&[u8], usize>>::new();
    for Delta { path, before, after } in leaves() {
        if let Some(likeness) = likeness(after).filter(|id| Some(*id) != likeness(before)) {
            *arrived.entry(likeness).or_default().entry(path.name()).or_default() += 1;
        }
    }
    // Each arrival accounts for one path. Of several with equal content, it is the one of its name.
    gone.retain(|delta| {
        let by_name = likeness(&delta.before).and_then(|id| arrived.get_mut(&id));
        !take_one(by_name.and_then(|by_name| by_name.get_mut(delta.path.name())))
    });
    let mut renamed: HashMap<_, usize> =
        arrived.into_iter().map(|(likeness, by_name)| (likeness, by_name.values().sum())).collect();
    gone.retain(|delta| !take_one(likeness(&delta.before).and_then(|id| renamed.get_mut(&id))));
    gone.into_iter().map(|delta| delta.path.clone()).collect()
}

/// What a rename leaves as it is.
fn likeness(state: &State) -> Option<Id> {
    let described = match state {
        State::Absent => return None,
        State::File { id, .. } => return Some(*id),
        State::Symlink { target } => format!("symlink {target:?}"),
        State::Folder { .. } => "empty folder".to_owned(),
        State::Skipped { stamp, .. } => {
            format!("skipped {:?}", stamp.map(|stamp| (stamp.inode, stamp.size, stamp.mtime)))
        }
    };
    Some(Id::of(described.as_bytes()))
}

fn take_one(left: Option<&mut usize>) -> bool {
    left.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
}
