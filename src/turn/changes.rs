//! What a turn changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::store::TurnStore;
use super::timeline::{Claims, Paths, Turn};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::guard::Skip;
use crate::tree::{Checkpoint, Delta, Objects, State};

#[derive(Clone, Debug)]
pub struct Edit {
    pub before: State,
    pub after: State,
    /// Someone else may have made it.
    pub unclear: bool,
}

impl Edit {
    /// From the first of `edits` to the last.
    pub fn spanning(edits: &[Self]) -> Option<Self> {
        let (before, after) = (edits.first()?.before.clone(), edits.last()?.after.clone());
        Some(Self { before, after, unclear: edits.iter().any(|edit| edit.unclear) })
    }
}

#[derive(Default)]
pub struct Changes {
    /// Oldest first. A path has several only where someone else changed it in between.
    pub edits: BTreeMap<RelPath, Vec<Edit>>,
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
        touched
            .iter()
            .any(|it| delta.path.is_within(&it.0) || is_new_folder && it.0.is_within(&delta.path))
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
                    self.push(path, Edit { before, after, unclear: owner == Owner::Unclear });
                }
            }
        }
        Ok(())
    }

    /// Adds the changes of a later turn.
    pub fn append(&mut self, later: Self) {
        for (path, edits) in later.edits {
            edits.into_iter().for_each(|edit| self.push(path.clone(), edit));
        }
        self.ignored.extend(later.ignored);
    }

    /// Edits that follow on from each other are one edit, and none if it ends where it began.
    fn push(&mut self, path: RelPath, mut edit: Edit) {
        let mut edits = self.edits.remove(&path).unwrap_or_default();
        if let Some(earlier) = edits.pop_if(|earlier| earlier.after == edit.before) {
            (edit.before, edit.unclear) = (earlier.before, earlier.unclear || edit.unclear);
        }
        edits.extend((edit.before != edit.after).then_some(edit));
        self.edits.extend((!edits.is_empty()).then_some((path, edits)));
    }

    /// Leaves out each folder that came or went with something listed in it.
    pub fn worth_listing(&self) -> impl Iterator<Item = (&RelPath, &[Edit])> {
        let parents: BTreeSet<_> = self.edits.keys().map(RelPath::parent).collect();
        let is_implied = move |path: &RelPath, edits: &[Edit]| {
            parents.contains(path)
                && edits.iter().all(|it| it.before == State::Absent || it.after == State::Absent)
        };
        self.edits
            .iter()
            .map(|(path, edits)| (path, &edits[..]))
            .filter(move |(path, edits)| !is_implied(path, edits))
    }
}

impl TurnStore<'_> {
    pub fn changes(&self, turn: &Turn) -> Result<Changes> {
        let read = || {
            let spans = self.timeline.all_spans(turn)?;
            let mut changes = Changes::default();
            for span in spans.iter().filter(|span| span.step <= turn.steps || !turn.is_paused()) {
                changes.add(&self.objects, span.from, span.to, span.claims.as_ref())?;
            }
            io::Result::Ok(changes)
        };
        read().doing("read its changes", format_args!("turn {}", turn.id))
    }
}
