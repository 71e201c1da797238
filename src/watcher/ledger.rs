//! Which folders are followed, and when each last had an event.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::disk::RelPath;

/// A moment in a watcher's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub(super) epoch: u128,
    tick: u64,
}

/// One epoch's knowledge. When events may have been lost, it is replaced by a new one.
pub struct Ledger {
    now: Mark,
    /// What happened up to this tick has been forgotten.
    horizon: u64,
    followed: BTreeSet<RelPath>,
    dirty: BTreeMap<RelPath, u64>,
}

impl Ledger {
    pub fn new() -> Self {
        let now = Mark { epoch: uuid::Uuid::new_v4().as_u128(), tick: 0 };
        Self { now, horizon: 0, followed: BTreeSet::new(), dirty: BTreeMap::new() }
    }

    pub fn now(&self) -> Mark {
        self.now
    }

    pub fn follows(&self, folder: &RelPath) -> bool {
        self.followed.contains(folder)
    }

    pub fn follows_any_within(&self, path: &RelPath) -> bool {
        self.followed_within(path).next().is_some()
    }

    /// The system has begun to report what happens in `folder`.
    pub fn follow(&mut self, folder: RelPath) {
        self.followed.insert(folder.clone());
        self.make_dirty(folder);
    }

    /// Something has happened to `path`, which may be a file or a folder.
    pub fn note_change(&mut self, path: RelPath) {
        self.make_dirty(path.parent());
        if self.follows(&path) {
            self.make_dirty(path);
        }
    }

    /// A folder that takes the place of a removed one is another folder to the system.
    pub fn note_removal(&mut self, path: RelPath) {
        for folder in self.followed_within(&path).cloned().collect::<Vec<_>>() {
            self.followed.remove(&folder);
            self.make_dirty(folder);
        }
        self.make_dirty(path.parent());
    }

    pub fn make_dirty(&mut self, folder: RelPath) {
        self.now.tick += 1;
        self.dirty.insert(folder, self.now.tick);
    }

    /// The folders that have been dirty since `mark`. `None` if that is not known. No later question
    /// can go further back, because a scan's mark replaces the one that it asked with.
    pub fn dirty_since(&mut self, mark: Option<Mark>) -> Option<Vec<RelPath>> {
        let is_known = |mark: &Mark| {
            mark.epoch == self.now.epoch && (self.horizon..=self.now.tick).contains(&mark.tick)
        };
        let known = mark.filter(is_known);
        self.horizon = known.unwrap_or(self.now).tick;
        self.dirty.retain(|_, tick| *tick > self.horizon);
        known.map(|_| self.dirty.keys().cloned().collect())
    }

    fn followed_within(&self, path: &RelPath) -> impl Iterator<Item = &RelPath> {
        let from_path = self.followed.range(path.clone()..);
        let same_start =
            from_path.take_while(|other| other.as_bytes().starts_with(path.as_bytes()));
        same_start.filter(|other| other.is_within(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap_or(RelPath::ROOT)
    }

    fn following(folders: &[&str]) -> (Ledger, Mark) {
        let mut ledger = Ledger::new();
        folders.iter().for_each(|folder| ledger.follow(path(folder)));
        let mark = ledger.now();
        (ledger, mark)
    }

    #[test]
    fn an_event_makes_these_folders_dirty() {
        type Event = fn(&mut Ledger, RelPath);
        let cases: [(Event, &str, &[&str]); 7] = [
            (Ledger::note_change, "a/file", &["a"]),
            (Ledger::note_change, "a/b", &["a", "a/b"]),
            (Ledger::note_change, "file", &[""]),
            (Ledger::note_removal, "a/file", &["a"]),
            (Ledger::note_removal, "a", &["", "a", "a/b"]),
            (Ledger::note_removal, "", &["", "a", "a-b", "a/b"]),
            (Ledger::follow, "new", &["new"]),
        ];
        for (event, at, expected) in cases {
            let (mut ledger, mark) = following(&["", "a", "a-b", "a/b"]);
            event(&mut ledger, path(at));
            let expected = expected.iter().map(|folder| path(folder)).collect();
            assert_eq!(ledger.dirty_since(Some(mark)), Some(expected), "{at}");
        }
    }

    #[test]
    fn a_mark_counts_until_a_later_one_is_asked_with() {
        let (mut ledger, first) = following(&["a"]);
        ledger.note_change(path("a/file"));
        let second = ledger.now();
        // The scan that asked may have been killed before it could keep its new mark.
        for _ in 0..2 {
            assert_eq!(ledger.dirty_since(Some(first)), Some(vec![path("a")]));
        }
        assert_eq!(ledger.dirty_since(Some(second)), Some(vec![]));
        assert_eq!(ledger.dirty_since(Some(first)), None);
        assert_eq!(following(&["a", "b"]).0.dirty_since(Some(second)), None);
    }
}
