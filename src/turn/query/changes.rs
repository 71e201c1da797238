//! What a turn changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::guard::Skip;
use crate::tree::{Checkpoint, Delta, Objects, State};
use crate::turn::model::{Claims, Paths, Turn};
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
}

#[derive(PartialEq)]
pub enum Significance {
    Change,
    Ignored,
    /// A rule changed what can be seen, which says nothing about the path.
    None,
}

#[derive(PartialEq)]
pub enum Owner {
    Turn,
    Other,
    Unclear,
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

pub fn owner(claims: Option<&Claims>, delta: &Delta) -> Owner {
    let Some(Claims { own, others }) = claims else { return Owner::Turn };
    // Touching a file also claims the folders that had to be made for it.
    let is_new_folder = delta.before == State::Absent && delta.after.is_folder();
    let covers = |touched: &Paths| {
        let mut paths = touched.iter().map(|path| &path.0);
        paths.any(|path| delta.path.is_within(path) || is_new_folder && path.is_within(&delta.path))
    };
    match (covers(own), others.iter().filter(|touched| covers(touched)).count()) {
        (true, rivals) if rivals == 0 || is_new_folder => Owner::Turn,
        (false, 1) => Owner::Other,
        _ => Owner::Unclear,
    }
}

impl Changes {
    pub fn between(objects: &Objects, from: Checkpoint, to: Checkpoint) -> io::Result<Self> {
        let mut changes = Self::default();
        changes.add(objects, from, to, None).map(|()| changes)
    }

    fn add(
        &mut self,
        objects: &Objects,
        from: Checkpoint,
        to: Checkpoint,
        claims: Option<&Claims>,
    ) -> io::Result<()> {
        for delta in objects.diff(Some(from), to, &RelPath::ROOT)? {
            match (significance(&delta), owner(claims, &delta)) {
                (Significance::None, _) | (_, Owner::Other) => {}
                (Significance::Ignored, _) => drop(self.ignored.insert(delta.path)),
                (Significance::Change, owner) => {
                    let Delta { path, before, after } = delta;
                    self.push(path, Change { before, after, unclear: owner == Owner::Unclear });
                }
            }
        }
        Ok(())
    }

    /// Adds the changes of a later turn.
    pub fn append(&mut self, later: Self) {
        for (path, changes) in later.by_path {
            for change in changes {
                self.push(path.clone(), change);
            }
        }
        self.ignored.extend(later.ignored);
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
    let read = || {
        let spans = store.timeline.all_spans(turn)?;
        let mut changes = Changes::default();
        for span in spans.iter().filter(|span| span.step <= turn.steps || !turn.is_paused()) {
            changes.add(&store.objects, span.from, span.to, span.claims.as_ref())?;
        }
        io::Result::Ok(changes)
    };
    read().doing("read its changes", format_args!("turn {}", turn.id))
}

/// What the run that turn `last` is part of has changed, and has not taken back.
pub fn changes_of_run(store: &Reader, last: u64) -> Result<Changes> {
    let mut all = Changes::default();
    for turn in store.timeline.turns_of_run(last).filter(|turn| !turn.undone) {
        all.append(changes(store, turn)?);
    }
    Ok(all)
}

/// From first to last, each regular file that `turn` certainly changed.
pub fn file_changes(store: &Reader, turn: &Turn) -> Result<Vec<Delta>> {
    let is_file = |state: &State| matches!(state, State::Absent | State::File { .. });
    let mut deltas = Vec::new();
    for (path, changes) in changes(store, turn)?.by_path {
        if let Some(Change { before, after, unclear: false }) = Change::spanning(&changes)
            && is_file(&before)
            && is_file(&after)
        {
            deltas.push(Delta { path, before, after });
        }
    }
    Ok(deltas)
}
