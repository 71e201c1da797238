//! The project's history as an unbroken chain of checkpoints, and what each link of it deleted.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use crate::clock;
use crate::disk::{RelPath, database};
use crate::project::git;
use crate::tree::{Checkpoint, Delta, Id, Objects, State};
use crate::turn::model::{Head, Timeline};
use crate::turn::query::removed_buckets;

/// The time between two checkpoints that differ.
#[derive(Clone, Copy)]
pub struct Link {
    pub from: Checkpoint,
    pub to: Checkpoint,
    /// When ckpt saw its changes, in seconds since the epoch. They may have been made long before.
    pub ended: i64,
    /// The turn that was at work, if any.
    pub turn: Option<u64>,
    pub is_undo: bool,
}

/// Newest first. `last_known` is the head from before `now` was captured.
pub fn chain(timeline: &Timeline, last_known: &Head, now: Checkpoint) -> Vec<Link> {
    let present = clock::now().timestamp();
    let instant = |at, ended| Link { from: at, to: at, ended, turn: None, is_undo: false };
    let at_work: BTreeSet<_> = timeline.turns_at_work().map(|turn| turn.id).collect();
    let mut recorded = Vec::new();
    for turn in timeline.turns.values() {
        recorded.push((turn.tick, instant(turn.before, turn.began)));
        let ended = if at_work.contains(&turn.id) { present } else { turn.active };
        for span in timeline.spans(turn.id) {
            let link = Link { from: span.from, turn: Some(turn.id), ..instant(span.to, ended) };
            recorded.push((span.tick, link));
        }
    }
    for undo in timeline.undos.values() {
        let link = Link { from: undo.from, is_undo: true, ..instant(undo.to, undo.time) };
        recorded.push((undo.tick, link));
    }
    recorded.extend(last_known.checkpoint.map(|at| (last_known.tick, instant(at, present))));
    recorded.push((u64::MAX, instant(now, present)));
    recorded.sort_by_key(|(tick, _)| *tick);
    // Turns that were at work together each have a span for the same link.
    recorded.dedup_by_key(|(tick, link)| (*tick, link.from, link.to));

    let mut chain: Vec<Link> = Vec::new();
    for (_, link) in recorded {
        let between = |last: &Link| Link { from: last.to, ..instant(link.from, link.ended) };
        chain.extend(chain.last().map(between));
        chain.push(link);
    }
    chain.retain(|link| link.from != link.to);
    chain.reverse();
    chain
}

/// What was deleted on the way from `from`, as units: each is a path, with all that comes back only
/// together with it. Git and SQLite delete their own files all the time, so a part of a unit that
/// stays is not missed.
pub fn deleted(
    objects: &Objects,
    from: Checkpoint,
    deltas: Vec<Delta>,
) -> io::Result<BTreeMap<RelPath, Vec<Delta>>> {
    let mut units = BTreeMap::<_, Vec<_>>::new();
    for delta in deltas {
        units.entry(unit_of(objects, from, &delta.path)?).or_default().push(delta);
    }
    units.retain(|unit, parts| parts.iter().any(|part| part.path == *unit));
    let all: Vec<_> = units.values().flatten().collect();
    let lost: BTreeSet<_> = not_renamed(&all).into_iter().map(|it| it.path.clone()).collect();
    units.retain(|unit, parts| {
        parts.iter().any(|part| part.path == *unit && part.after == State::Absent)
            && parts.iter().any(|part| lost.contains(&part.path))
    });
    Ok(units)
}

/// The same for the buckets and the log. A bucket is its folder, and the files right in that.
pub fn deleted_buckets(
    objects: &Objects,
    [from, to]: [Checkpoint; 2],
) -> io::Result<BTreeMap<RelPath, Vec<Delta>>> {
    let mut units = BTreeMap::new();
    for removal in removed_buckets(objects, [from, to])? {
        let files = objects.files_in_data(from, &removal.path)?.into_iter();
        let files = files.map(|(path, before)| Delta { path, before, after: State::Absent });
        units.insert(removal.path.clone(), files.chain([removal]).collect());
    }
    Ok(units)
}

/// The `.git` that `path` is in, the database that it is a log of, or else itself.
fn unit_of(objects: &Objects, from: Checkpoint, path: &RelPath) -> io::Result<RelPath> {
    if let Some(repository) = git::folder_around(path) {
        return Ok(repository);
    }
    if let Some(owner) = database::owner_at(path) {
        let state = objects.lookup_with_data(from, &owner)?;
        if database::could_have_size(state.stamp().map_or(state.size(), |stamp| stamp.size)) {
            return Ok(owner);
        }
    }
    Ok(path.clone())
}

/// What went and did not turn up under another name. A folder is listed only if it was empty.
fn not_renamed<'d>(deltas: &[&'d Delta]) -> Vec<&'d Delta> {
    let parents: BTreeSet<_> = deltas.iter().map(|delta| delta.path.parent()).collect();
    let leaves = || deltas.iter().copied().filter(|delta| !parents.contains(&delta.path));
    let mut gone: Vec<_> = leaves().filter(|delta| delta.after == State::Absent).collect();
    let mut arrived = HashMap::<Id, HashMap<&[u8], usize>>::new();
    for Delta { path, before, after } in leaves() {
        if let Some(likeness) = likeness(after).filter(|it| Some(*it) != likeness(before)) {
            *arrived.entry(likeness).or_default().entry(path.name()).or_default() += 1;
        }
    }
    // Each arrival accounts for one path. Of several with equal content, it is the one of its name.
    gone.retain(|delta| {
        let by_name = likeness(&delta.before).and_then(|it| arrived.get_mut(&it));
        !take_one(by_name.and_then(|by_name| by_name.get_mut(delta.path.name())))
    });
    let mut renamed: HashMap<_, usize> =
        arrived.into_iter().map(|(likeness, by_name)| (likeness, by_name.values().sum())).collect();
    gone.retain(|delta| !take_one(likeness(&delta.before).and_then(|it| renamed.get_mut(&it))));
    gone
}

/// What a rename leaves as it is.
fn likeness(state: &State) -> Option<Id> {
    let described = match state {
        State::Absent => return None,
        State::File { id, .. } => return Some(*id),
        State::Symlink { target } => format!("symlink {target:?}"),
        State::Folder { .. } => "empty folder".to_owned(),
        State::Skipped { stamp, .. } => {
            format!("skipped {:?}", stamp.map(|it| (it.inode, it.size, it.mtime)))
        }
    };
    Some(Id::of(described.as_bytes()))
}

fn take_one(left: Option<&mut usize>) -> bool {
    left.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
}
