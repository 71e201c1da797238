//! What a turn changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::guard::Skip;
use crate::tree::{Checkpoint, Delta, Objects, State};
use crate::turn::model::{Call, CallState, Owner, Span, Turn};
use crate::turn::store::Reader;

/// What a turn did to one path, without anyone else in between.
#[derive(Clone, Debug)]
pub struct Change {
    pub before: State,
    pub after: State,
    /// Someone else may have made it.
    pub unclear: bool,
}

impl Change {
    /// From the first of `changes` to the last.
    pub fn spanning(changes: &[Self]) -> Option<Self> {
        let (before, after) = (changes.first()?.before.clone(), changes.last()?.after.clone());
        Some(Self { before, after, unclear: changes.iter().any(|change| change.unclear) })
    }
}

#[derive(Default)]
pub struct Changes {
    /// Oldest first. A path has several only where someone else changed it in between.
    pub by_path: BTreeMap<RelPath, Vec<Change>>,
    /// Ignored paths that came, went or changed. Nothing more is known of them.
    pub ignored: BTreeSet<RelPath>,
    /// What the user changed meanwhile, from its state before that to its state after.
    by_user: BTreeMap<RelPath, [State; 2]>,
}

#[derive(PartialEq)]
pub enum Significance {
    Change,
    Ignored,
    /// A rule changed what can be seen, which says nothing about the path.
    None,
}

pub fn significance(Delta { before, after, .. }: &Delta) -> Significance {
    let stamp =
        |state: &State| if let State::Skipped { stamp, .. } = state { *stamp } else { None };
    match (before.is_ignored() || after.is_ignored(), before, after) {
        (_, State::Skipped { .. }, State::Skipped { .. }) if stamp(before) == stamp(after) => {
            Significance::None
        }
        // Only the limit can have moved.
        (_, State::File { size, .. }, State::Skipped { why: Skip::ExceedsSizeLimit, stamp })
        | (_, State::Skipped { why: Skip::ExceedsSizeLimit, stamp }, State::File { size, .. })
            if stamp.is_some_and(|stamp| stamp.size == *size) =>
        {
            Significance::None
        }
        (false, ..) => Significance::Change,
        _ if before.is_held() || after.is_held() => Significance::None,
        _ => Significance::Ignored,
    }
}

impl Changes {
    pub fn between(objects: &Objects, from: Checkpoint, to: Checkpoint) -> io::Result<Self> {
        let mut changes = Self::default();
        for delta in objects.diff(Some(from), to, &RelPath::ROOT)? {
            changes.add(delta, Owner::Turn(None));
        }
        Ok(changes)
    }

    /// `delta` is later than all that were added before it.
    pub(super) fn add(&mut self, delta: Delta, owner: Owner) {
        let significance = significance(&delta);
        let Delta { path, before, after } = delta;
        match (significance, owner) {
            (Significance::Change, Owner::Turn(_) | Owner::Unclear(_)) => {
                let unclear = matches!(owner, Owner::Unclear(_));
                self.push(path, Change { before, after, unclear });
            }
            (Significance::Change, Owner::User) => {
                let before = self.by_user.remove(&path).map_or(before, |[first, _]| first);
                self.by_user.insert(path, [before, after]);
            }
            (Significance::Ignored, _) if owner.concerns_turn() => drop(self.ignored.insert(path)),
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
        if let Some(earlier) = changes.pop_if(|earlier| earlier.after == change.before) {
            change.before = earlier.before;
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

    /// Each path that is worth listing, from its first change to its last.
    pub fn overall(&self) -> impl Iterator<Item = (RelPath, Change)> {
        self.worth_listing()
            .filter_map(|(path, changes)| Some((path.clone(), Change::spanning(changes)?)))
    }
}

pub fn changes(store: &Reader, turn: &Turn) -> Result<Changes> {
    changes_of_turns(store, [turn])
}

/// In the order in which they happened, which a turn's background work can make another than that
/// of the turns.
pub fn changes_of_turns<'a>(
    store: &Reader,
    turns: impl IntoIterator<Item = &'a Turn>,
) -> Result<Changes> {
    let mut changes = Changes::default();
    each_delta(store, turns, |delta, owner| changes.add(delta, owner)).map(|()| changes)
}

/// What the run that turn `last` is part of has changed, and has not taken back.
pub fn changes_of_run(store: &Reader, last: u64) -> Result<Changes> {
    changes_of_turns(store, store.timeline.turns_of_run(last).filter(|turn| !turn.undone))
}

/// Visits all that differs in the spans of `turns`, oldest first.
pub fn each_delta<'a>(
    store: &Reader,
    turns: impl IntoIterator<Item = &'a Turn>,
    mut visit: impl FnMut(Delta, Owner),
) -> Result<()> {
    const ACTION: &str = "read its changes";
    let mut spans = Vec::new();
    for turn in turns {
        spans.extend(
            store.timeline.all_spans(turn).doing(ACTION, format_args!("turn {}", turn.id))?,
        );
    }
    spans.sort_by_key(|span| span.tick);
    for span in spans {
        let deltas = store.objects.diff(Some(span.from), span.to, &RelPath::ROOT);
        for delta in deltas.doing(ACTION, format_args!("turn {}", span.turn))? {
            let owner = owner(store, span, &delta);
            visit(delta, owner);
        }
    }
    Ok(())
}

/// A call that was waiting for approval is given what changes meanwhile. If it is then denied,
/// that was the user's.
fn owner(store: &Reader, span: &Span, delta: &Delta) -> Owner {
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
            let mut deltas = store.objects.diff(Some(span.from), span.to, &RelPath::ROOT)?;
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
        if let Some(Change { before, after, unclear: false }) = changes.pop()
            && is_file(&before)
            && is_file(&after)
        {
            deltas.push(Delta { path, before, after });
        }
    }
    Ok(deltas)
}
