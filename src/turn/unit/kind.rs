//! What each kind of unit has to answer.

use std::io;

use super::change::{ByPath, Change, Whole};
use super::present::Present;
use super::way::{Case, Way};
use crate::disk::{LockFile, RelPath};
use crate::error::Result;
use crate::tree::{Area, Checkpoint, Delta, FolderKind, View};
use crate::turn::git::GitAccount;
use crate::turn::store::{Reader, Transaction};

#[derive(Clone)]
pub struct Unit {
    pub kind: &'static dyn Kind,
    /// The path that names it.
    pub root: RelPath,
}

/// A path, and what two checkpoints say of its place. They may be the same one.
pub struct Spot<'a> {
    pub views: [View<'a>; 2],
    pub delta: &'a Delta,
    /// The outermost folder around it that is one thing.
    pub around: Option<(RelPath, FolderKind)>,
}

/// The defaults are those of a single path.
pub trait Kind: Sync {
    /// `None` for a single path.
    fn name(&self) -> Option<&'static str>;

    /// The root of the unit of this kind that a path which differs is part of. It may be generous, and leave it
    /// to [`Self::way_back`] to find that there is no such unit.
    fn root_of(&self, spot: &Spot) -> io::Result<Option<RelPath>>;

    /// Like [`Self::root_of`], but for certain, and in what one checkpoint holds.
    fn root_in(&self, spot: &Spot) -> io::Result<Option<RelPath>> {
        self.root_of(spot)
    }

    /// Whether its files mean something only together, so that [`Self::meaning`] has to be asked.
    fn is_folder(&self) -> bool {
        false
    }

    /// What the differences in its files mean.
    fn meaning(
        &self,
        _views: [View; 2],
        _root: &RelPath,
        files: Vec<Delta>,
    ) -> io::Result<Vec<Delta>> {
        Ok(files)
    }

    /// What `changes` have done to it, if it is version control's.
    fn account(
        &self,
        _views: [View; 2],
        _root: &RelPath,
        _changes: &[Delta],
    ) -> io::Result<Option<GitAccount>> {
        Ok(None)
    }

    /// Whether it has probably lost content between `views`. A file that has grown was most likely added to.
    fn is_overwritten(&self, [old, new]: [View; 2], root: &RelPath) -> io::Result<bool> {
        Ok(new.state(root)?.size() <= old.state(root)?.size())
    }

    /// Whether `view` has a copy of it that was taken while it changed.
    fn is_torn(&self, _view: View, _root: &RelPath) -> io::Result<bool> {
        Ok(false)
    }

    /// Whether the unit has changed from `old` to `new`, if it goes back only whole.
    fn differs(&self, views @ [old, new]: [View; 2], root: &RelPath) -> io::Result<bool> {
        let files = old.diff(new.checkpoint, root)?.into_iter().map(|(_, delta)| delta).collect();
        Ok(!self.meaning(views, root, files)?.is_empty())
    }

    /// Takes the unit's parts out of the survey's changes, and adds how those could be taken back.
    fn way_back(&self, _survey: &mut Survey, _root: &RelPath, _whole: &Whole) -> io::Result<()> {
        Ok(())
    }

    /// How it could become exactly as `source` holds it.
    fn way_to(
        &self,
        store: &Reader,
        present: &mut Present,
        root: &RelPath,
        area: Area,
        source: Checkpoint,
    ) -> io::Result<Vec<Case>>;

    /// Just before `deltas` are written to it, makes sure that no other program is in the way. Each lock that it
    /// takes for that is added to `locks`, with the path that it is for.
    fn claim(
        &self,
        _store: &Reader,
        _views: [View; 2],
        _root: &RelPath,
        _deltas: &[&Delta],
        _locks: &mut Vec<(RelPath, LockFile)>,
    ) -> io::Result<()> {
        Ok(())
    }

    /// Carries `deltas` out, if it is no file.
    fn write_itself(&self, _store: &Reader, _deltas: &[&Delta]) -> Option<Result<()>> {
        None
    }

    /// When `delta` is written, in one step or in several. `all` are in order.
    fn steps(
        &self,
        _store: &Reader,
        _root: &RelPath,
        _all: &[Delta],
        delta: &Delta,
    ) -> Vec<(Step, Delta)> {
        vec![(Step::FILES, delta.clone())]
    }

    /// Whether it lies where no source may.
    fn is_in_reserved_place(&self) -> bool {
        false
    }
}

/// All of one step is durable before the next begins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step(pub i8);

impl Step {
    pub const FILES: Self = Self(0);
}

/// Finding out how changes could be taken back. It reads the project, and stores what it reads.
pub struct Survey<'s, 'p> {
    pub store: &'s mut Transaction<'p>,
    pub present: &'s mut Present,
    /// What no unit has taken yet.
    pub changes: ByPath,
    /// Without it, what only `--full` could write is not read.
    pub is_full: bool,
    /// The changes are an undo's, and no turn's.
    pub is_redo: bool,
    pub cases: Vec<Case>,
}

impl Survey<'_, '_> {
    /// Takes the changes to the parts of `whole` out, each from its first to its last.
    pub fn take(&mut self, whole: &Whole) -> Vec<(RelPath, Change)> {
        let own = whole.changes_in(&self.changes);
        own.iter().for_each(|(path, _)| drop(self.changes.remove(path)));
        own
    }

    /// Whether `folder` comes or goes with a unit that it is in, which then stands for it.
    pub fn joins_outer(&mut self, folder: &RelPath) -> bool {
        let writes_it = |case: &&mut Case| {
            case.root != *folder
                && matches!(&case.way, Way::Open(route) if route.writes.contains_key(folder))
        };
        self.cases
            .iter_mut()
            .find(writes_it)
            .map(|outer| outer.parts.push(folder.clone()))
            .is_some()
    }
}

/// The delta for `path` among `all`, which are in order.
pub fn find<'d>(all: &'d [Delta], path: &RelPath) -> Option<&'d Delta> {
    all.binary_search_by(|delta| delta.path.cmp(path)).ok().map(|at| &all[at])
}
