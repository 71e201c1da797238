//! What a turn changed, path by path. The functions here see only source.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::significance::{Significance, significance};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::git;
use crate::tree::{Area, Checkpoint, Delta, Objects, State};
use crate::turn::model::{Call, CallState, Owner, Span, Turn};
use crate::turn::store::Reader;

/// What a turn did to one path, without anyone else in between.
#[derive(Clone, Debug)]
pub struct Change {
    pub before: State,
    pub after: State,
    /// Someone else may have made it.
    pub unclear: bool,
    pub area: Area,
}

impl Change {
    /// From the first of `changes` to the last.
    pub fn spanning(changes: &[Self]) -> Option<Self> {
        let (first, after) = (changes.first()?.clone(), changes.last()?.after.clone());
        Some(Self { after, unclear: changes.iter().any(|change| change.unclear), ..first })
    }
}

#[derive(Default)]
pub struct Changes {
    /// Oldest first. A path has several only where someone else changed it in between.
    pub by_path: BTreeMap<RelPath, Vec<Change>>,
    /// What is never held, and came, went or changed. Each has its state before that.
    pub ignored: BTreeMap<RelPath, State>,
    /// By git folder.
    pub repositories: BTreeMap<RelPath, Stretch>,
    /// By main file. Only their content tells which of these really are databases.
    pub databases: BTreeMap<RelPath, Stretch>,
    /// The buckets and the log that were removed, each with the checkpoint from before that.
    pub buckets: BTreeMap<RelPath, Checkpoint>,
    /// What the user changed meanwhile, from its state before that to its state after.
    by_user: BTreeMap<RelPath, [State; 2]>,
}

/// The time in which turns changed something that goes back only as a whole.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub from: Checkpoint,
    pub to: Checkpoint,
    /// From here on, nobody else changed it.
    pub alone_from: Checkpoint,
}

impl Stretch {
    pub fn is_shared(&self) -> bool {
        self.alone_from != self.from
    }
}

impl Changes {
    pub fn between(objects: &Objects, from: Checkpoint, to: Checkpoint) -> io::Result<Self> {
        let mut changes = Self::default();
        for delta in objects.diff(Some(from), to, &RelPath::ROOT)? {
            changes.add(Area::Source, delta, Owner::Turn(None));
        }
        Ok(changes)
    }

    /// `delta` is later than all that were added before it.
    pub(super) fn add(&mut self, area: Area, delta: Delta, owner: Owner) {
        let significance = significance(area, &delta);
        let Delta { path, before, after } = delta;
        match (significance, owner) {
            (Significance::Change, Owner::Turn(_) | Owner::Unclear(_)) => {
                let unclear = matches!(owner, Owner::Unclear(_));
                self.push(path, Change { before, after, unclear, area });
            }
            (Significance::Change, Owner::User) if area == Area::Source => {
                let before = self.by_user.remove(&path).map_or(before, |[first, _]| first);
                self.by_user.insert(path, [before, after]);
            }
            (Significance::Ignored, _) if owner.concerns_turn() => {
                self.ignored.entry(path).or_insert(before);
            }
            _ => {}
        }
    }

    /// What the user changed meanwhile, less the folders that came or went with something in it.
    pub fn by_user(&self) -> impl Iterator<Item = &RelPath> {
        let changed = || self.by_user.iter().filter(|(_, [before, after])| before != after);
        let parents: BTreeSet<_> = changed().map(|(path, _)| path.parent()).collect();
        changed().map(|(path, _)| path).filter(move |path| !parents.contains(path))
    }

    /// Changes that follow on from each other are one change, and none if it ends where it began.
    fn push(&mut self, path: RelPath, mut change: Change) {
        let mut changes = self.by_path.remove(&path).unwrap_or_default();
        // What a turn made is all its own to remove, whichever kind it has become.
        let follows = |earlier: &mut Change| {
            let is_source = |change: &Change| change.area == Area::Source;
            earlier.after == change.before
                && (is_source(earlier) == is_source(&change) || earlier.before == State::Absent)
        };
        if let Some(earlier) = changes.pop_if(follows) {
            (change.before, change.area) = (earlier.before, earlier.area);
            change.unclear |= earlier.unclear;
        }
        if change.before != change.after {
            changes.push(change);
        }
        if !changes.is_empty() {
            self.by_path.insert(path, changes);
        }
    }

    /// Leaves out each folder that came or went with something listed in it.
    pub fn worth_listing(&self) -> impl Iterator<Item = (&RelPath, &[Change])> {
        let parents: BTreeSet<_> = self.by_path.keys().map(RelPath::parent).collect();
        let comes_or_goes =
            |change: &Change| change.before == State::Absent || change.after == State::Absent;
        let all = self.by_path.iter().map(|(path, changes)| (path, &changes[..]));
        all.filter(move |(path, changes)| {
            !(parents.contains(path) && changes.iter().all(comes_or_goes))
        })
    }

    /// How many paths are worth listing. A repository counts as one.
    pub fn count(&self) -> usize {
        let listed =
            self.worth_listing().map(|(path, _)| git::folder_around(path).unwrap_or(path.clone()));
        listed.collect::<BTreeSet<_>>().len()
    }

    /// Each path that is worth listing, from its first change to its last.
    pub fn overall(&self) -> impl Iterator<Item = (RelPath, Change)> {
        self.worth_listing()
            .filter_map(|(path, changes)| Some((path.clone(), Change::spanning(changes)?)))
    }
}

pub fn changes(store: &Reader, turn: &Turn) -> Result<Changes> {
    let mut changes = Changes::default();
    for span in spans_of(store, [turn])? {
        let deltas = store.objects.diff(Some(span.from), span.to, &RelPath::ROOT);
        for delta in deltas.doing("read its changes", format_args!("turn {}", turn.id))? {
            let owner = owner(store, span, &delta);
            changes.add(Area::Source, delta, owner);
        }
    }
    Ok(changes)
}

/// In the order in which they happened, which a turn's background work can make another than that
/// of the turns.
pub(super) fn spans_of<'s, 't>(
    store: &'s Reader,
    turns: impl IntoIterator<Item = &'t Turn>,
) -> Result<Vec<&'s Span>> {
    let mut spans = Vec::new();
    for turn in turns {
        let all = store.timeline.all_spans(turn);
        spans.extend(all.doing("read its changes", format_args!("turn {}", turn.id))?);
    }
    spans.sort_by_key(|span| span.tick);
    Ok(spans)
}

/// A call that was waiting for approval is given what changes meanwhile. If it is then denied,
/// that was the user's.
pub(super) fn owner(store: &Reader, span: &Span, delta: &Delta) -> Owner {
    let owner = span.owner(delta);
    let call = owner.call().and_then(|number| store.timeline.call(span.turn, number));
    match owner {
        _ if call.is_none_or(|call| call.state != CallState::Denied) => owner,
        Owner::Turn(_) => Owner::User,
        _ => Owner::OtherTurn,
    }
}

/// The paths that `call` certainly changed.
pub fn paths_changed_by(store: &Reader, call: &Call) -> io::Result<BTreeSet<RelPath>> {
    let mut paths = BTreeSet::new();
    for span in store.timeline.spans(call.turn) {
        if span.owners.as_ref().is_some_and(|owners| owners.includes_call(call.number)) {
            let mut deltas = store.objects.diff_with_data(span.from, span.to, &RelPath::ROOT)?;
            deltas.retain(|delta| span.owner(delta) == Owner::Turn(Some(call.number)));
            paths.extend(deltas.into_iter().map(|delta| delta.path));
        }
    }
    Ok(paths)
}

/// Each regular file that `turn` certainly changed, from when anyone else last did.
pub fn file_changes(store: &Reader, turn: &Turn) -> Result<Vec<Delta>> {
    let is_file = |state: &State| matches!(state, State::Absent | State::File { .. });
    let mut deltas = Vec::new();
    for (path, mut changes) in changes(store, turn)?.by_path {
        if let Some(Change { before, after, unclear: false, .. }) = changes.pop()
            && is_file(&before)
            && is_file(&after)
        {
            deltas.push(Delta { path, before, after });
        }
    }
    Ok(deltas)
}
