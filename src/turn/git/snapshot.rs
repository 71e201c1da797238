//! A repository at one moment, as the project's own worktree has it.
//!
//! Worktrees share branches and the stash, and agents work in them side by side. So this also says what
//! is another worktree's.

use std::collections::BTreeSet;
use std::io;

use bstr::{BString, ByteSlice};

use super::folder::GitFolder;
use super::refs::Refs;
use crate::clock::DAY_SECONDS;
use crate::disk::RelPath;
use crate::project::git_files::{HEAD, INDEX, Move, STASH, WORKTREES};
use crate::tree::{Checkpoint, State, View};

/// Git drops entries of a log that are older than this, whenever it tidies up.
const LOGS_LAST: i64 = 30 * DAY_SECONDS;

#[derive(Clone)]
pub struct Layout {
    /// The git folder.
    pub common: RelPath,
    /// The folder in that of the linked worktree which the project is in.
    pub linked: Option<RelPath>,
}

impl Layout {
    pub fn of(views: &[View], common: &RelPath) -> io::Result<Self> {
        let mut layout = Self { common: common.clone(), linked: None };
        for view in
            views.iter().filter(|view| common.is_outside() && view.checkpoint.worktree.is_some())
        {
            let is_own = |folder: &RelPath| {
                Some(Checkpoint::key_of_worktree(folder.name())) == view.checkpoint.worktree
            };
            layout.linked = layout
                .linked
                .or(view.data_folders_in(&common.join(WORKTREES))?.into_iter().find(is_own));
        }
        Ok(layout)
    }

    pub fn at<'a>(&self, view: View<'a>) -> io::Result<Snapshot<'a>> {
        let refs = |path: &RelPath| Refs::of(GitFolder { view, path: path.clone() });
        Ok(Snapshot {
            common: refs(&self.common)?,
            linked: self.linked.as_ref().map(refs).transpose()?,
        })
    }
}

pub struct Snapshot<'a> {
    pub common: Refs<'a>,
    pub linked: Option<Refs<'a>>,
}

/// How the stash differs from one snapshot to a later one, less what other worktrees did. Oldest first.
#[derive(Default)]
pub struct StashChange {
    pub dropped: Vec<Move>,
    pub pushed: Vec<Move>,
}

impl<'a> Snapshot<'a> {
    /// Where the project's `HEAD` and index are.
    pub fn own(&self) -> &Refs<'a> {
        self.linked.as_ref().unwrap_or(&self.common)
    }

    pub fn sections(&self) -> impl Iterator<Item = &Refs<'a>> {
        [&self.common].into_iter().chain(&self.linked)
    }

    /// The linked worktree's folder if `path` is in it, or else the common one.
    pub fn section_of(&self, path: &RelPath) -> &Refs<'a> {
        self.linked
            .as_ref()
            .filter(|linked| path.is_within(&linked.folder.path))
            .unwrap_or(&self.common)
    }

    /// The commit that is checked out, if there is one.
    pub fn commit(&self) -> io::Result<Option<BString>> {
        let head = self.own().target(HEAD)?;
        match head.as_ref().and_then(|head| head.strip_prefix(b"ref: ")) {
            Some(branch) => RelPath::new(branch).map_or(Ok(None), |_| self.common.target(branch)),
            None => Ok(head),
        }
    }

    /// A bare repository has a `HEAD`, but no working tree.
    fn other_worktrees(&self) -> io::Result<Vec<Refs<'a>>> {
        let GitFolder { view, path: common } = &self.common.folder;
        let main = (self.common.folder.state(INDEX)? != State::Absent).then(|| common.clone());
        let all = view.data_folders_in(&common.join(WORKTREES))?.into_iter().chain(main);
        let others = all.filter(|path| *path != self.own().folder.path);
        others.map(|path| Refs::of(GitFolder { view: *view, path })).collect()
    }

    /// What the other worktrees, of those that are still there, have had to do with since `old`.
    pub fn others_since(&self, old: &Self) -> io::Result<Others> {
        let mut others = Others::default();
        for new in self.other_worktrees()? {
            let old = Refs::of(GitFolder { view: old.common.folder.view, ..new.folder.clone() })?;
            let mut branches = BTreeSet::new();
            for worktree in [&old, &new] {
                branches.extend(
                    worktree
                        .target(HEAD)?
                        .and_then(|head| Some(head.strip_prefix(b"ref: ")?.into())),
                );
                for rebase in ["rebase-merge/head-name", "rebase-apply/head-name"] {
                    branches.insert(BString::from(worktree.folder.read(rebase)?.trim_ascii()));
                }
            }
            if old.folder.view.checkpoint != new.folder.view.checkpoint {
                for step in moves_since(&old, &new, HEAD)? {
                    branches.extend(
                        step.branches()
                            .into_iter()
                            .map(|name| [b"refs/heads/", name].concat().into()),
                    );
                }
            }
            if old.folder.state(INDEX)? != new.folder.state(INDEX)? {
                others.at_work.extend(branches.clone());
            }
            others.branches.extend(branches);
        }
        Ok(others)
    }

    pub fn stash(&self) -> io::Result<Vec<Move>> {
        self.common.target(STASH)?.map_or(Ok(Vec::new()), |_| self.common.log(STASH))
    }

    /// An entry says on which branch it was made. Only there is it usually popped, which writes the index.
    pub fn stash_since(&self, old: &Self) -> io::Result<StashChange> {
        let (before, after) = (old.stash()?, self.stash()?);
        if before == after {
            return Ok(StashChange::default());
        }
        let others = self.others_since(old)?;
        let only_in = |entries: &[Move], rest: &[Move], foreign: &BTreeSet<BString>| {
            let is_foreign = |entry: &Move| {
                let named =
                    entry.message.strip_prefix(b"WIP on ").or(entry.message.strip_prefix(b"On "));
                let branch =
                    named.and_then(|named| named.split_once_str(":")).map(|(branch, _)| branch);
                branch.is_some_and(|branch| {
                    foreign.contains([b"refs/heads/", branch].concat().as_bstr())
                })
            };
            let is_own =
                |entry: &&Move| rest.iter().all(|other| other.to != entry.to) && !is_foreign(entry);
            entries.iter().filter(is_own).cloned().collect()
        };
        Ok(StashChange {
            dropped: only_in(&before, &after, &others.at_work),
            pushed: only_in(&after, &before, &others.branches),
        })
    }
}

#[derive(Default)]
pub struct Others {
    /// The branches that another worktree has had checked out at any time.
    pub branches: BTreeSet<BString>,
    /// Those of `branches` whose worktree has had its index written.
    at_work: BTreeSet<BString>,
}

/// What the log of `name` has gained.
pub fn moves_since(old: &Refs, new: &Refs, name: &str) -> io::Result<Vec<Move>> {
    let (old, mut new) = (old.log(name)?, new.log(name)?);
    let last_known = old.last().and_then(|last| match new.get(old.len() - 1) {
        Some(same) if same == last => Some(old.len() - 1),
        _ => new.iter().rposition(|step| step == last),
    });
    Ok(new.split_off(last_known.map_or(0, |at| at + 1)))
}

/// What the log of `name` has lost, other than by growing old.
pub fn moves_lost(old: &Refs, new: &Refs, name: &[u8]) -> io::Result<Vec<Move>> {
    let (mut old, new) = (old.log(name)?, new.log(name)?);
    let newest = old.iter().chain(&new).map(|step| step.time).max().unwrap_or(0);
    let kept: BTreeSet<_> = new.iter().map(|step| (&step.to, step.time, &step.message)).collect();
    old.retain(|step| {
        step.time > newest.saturating_sub(LOGS_LAST)
            && !kept.contains(&(&step.to, step.time, &step.message))
    });
    Ok(old)
}
