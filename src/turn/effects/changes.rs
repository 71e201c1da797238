//! Effects added up: what turns changed, path by path.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::significance::{Significance, significance};
use crate::disk::RelPath;
use crate::tree::{Area, Checkpoint, Delta, Objects, State};
use crate::turn::git::GitAccount;
use crate::turn::model::Owner;
use crate::turn::unit::{ByPath, Change, Stretch, Unit, Whole, is_log_that_grew};

#[derive(Default)]
pub struct Changes {
    pub by_path: ByPath,
    /// What is never held, and came, went or changed. Each has its state before that.
    pub ignored: BTreeMap<RelPath, State>,
    /// Those of them that someone may miss.
    pub worth_a_warning: BTreeSet<RelPath>,
    /// The units with several parts, by their roots.
    pub wholes: BTreeMap<RelPath, (Unit, Whole)>,
    /// The turns whose checkpoints the states are from.
    pub turns: BTreeSet<u64>,
    /// What the user changed meanwhile, from its state before that to its state after.
    by_user: BTreeMap<RelPath, [State; 2]>,
}

impl Changes {
    /// Notes that `part` of `unit` was changed between two checkpoints, which are later than all before.
    pub(super) fn extend_whole(
        &mut self,
        objects: &Objects,
        unit: Unit,
        part: &RelPath,
        [from, to]: [Checkpoint; 2],
    ) -> io::Result<()> {
        let first =
            Whole { stretch: Stretch { from, to, alone_from: from }, parts: BTreeSet::new() };
        let (unit, Whole { stretch, parts }) =
            self.wholes.entry(unit.root.clone()).or_insert((unit, first));
        if stretch.to != to
            && unit.kind.differs([stretch.to, from].map(|end| objects.view(end)), &unit.root)?
        {
            stretch.alone_from = from;
        }
        stretch.to = to;
        parts.insert(part.clone());
        Ok(())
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
                if !is_log_that_grew(&path, [&before, &after]) {
                    self.worth_a_warning.insert(path.clone());
                }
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
        let all = self.by_path.iter().map(|(path, changes)| (path, &changes[..]));
        all.filter(move |(path, changes)| {
            !(parents.contains(path) && changes.iter().all(Change::comes_or_goes))
        })
    }

    /// How many paths are worth listing. A repository counts as one.
    pub fn count(&self) -> usize {
        let listed = self.overall().map(|(path, change)| match change.area {
            Area::Git => path
                .ancestors()
                .find(|folder| self.wholes.contains_key(folder))
                .unwrap_or_else(|| path.clone()),
            _ => path,
        });
        listed.collect::<BTreeSet<_>>().len()
    }

    /// Each path that is worth listing, from its first change to its last.
    pub fn overall(&self) -> impl Iterator<Item = (RelPath, Change)> {
        self.worth_listing()
            .filter_map(|(path, changes)| Some((path.clone(), Change::spanning(changes)?)))
    }

    /// An account of each repository that was changed.
    pub fn git_accounts(&self, objects: &Objects) -> io::Result<Vec<(RelPath, GitAccount)>> {
        let mut accounts = Vec::new();
        for (folder, (unit, whole)) in &self.wholes {
            let deltas: Vec<_> = whole
                .changes_in(&self.by_path)
                .into_iter()
                .map(|(path, change)| change.at(path))
                .collect();
            if !deltas.is_empty()
                && let Some(account) =
                    unit.kind.account(whole.stretch.ends(objects), folder, &deltas)?
            {
                accounts.push((folder.clone(), account));
            }
        }
        Ok(accounts)
    }
}
