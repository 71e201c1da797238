//! What the calls in other worktrees have done to the repository that they share with this one.
//!
//! Git does not record who made a tag or deleted a branch, and each worktree has a store of its own. So a call
//! that has changed the repository leaves a note. A change that a call saw from start to end, while a longer one
//! ran here, is taken for the shorter one's.

use crate::project::git::Repository;
use crate::project::{Project, notes};
use crate::sys;
use crate::tree::{Delta, Id};

/// A note is only of use until the calls that were running have ended.
const CHANGES_KEPT: usize = 256;

pub struct Neighbours<'a> {
    project: &'a Project,
    note: String,
    /// When each one's call began, and what stands for it.
    changes: Vec<(i64, Id)>,
}

impl<'a> Neighbours<'a> {
    /// `None` unless the project's repository has several worktrees.
    pub fn of(project: &'a Project) -> Option<Self> {
        let repository = Repository::around(project.root())
            .filter(|repository| repository.working_trees().len() > 1)?;
        let note = format!("repository {}", repository.real_folder()?.display());
        Some(Self { project, changes: notes::recall(&note).unwrap_or_default(), note })
    }

    /// Whether one has made `delta` in a call that began after `time`.
    pub fn have_made(&self, delta: &Delta, time: i64) -> bool {
        let key = self.key(delta);
        self.changes.iter().any(|&(began, made)| made == key && began > time)
    }

    /// Tells them of `deltas`, which a call made that `began` then. If that fails, they count as theirs too.
    pub fn tell<'d>(mut self, deltas: impl Iterator<Item = &'d Delta>, began: i64) {
        let made: Vec<_> = deltas.map(|delta| (began, self.key(delta))).collect();
        if !made.is_empty() {
            self.changes.extend(made);
            let _ = notes::remember(
                &self.note,
                &&self.changes[self.changes.len().saturating_sub(CHANGES_KEPT)..],
            );
        }
    }

    fn key(&self, Delta { path, after, .. }: &Delta) -> Id {
        let path = sys::with_slashes(self.project.absolute_of(path).as_os_str().as_encoded_bytes());
        Id::of(&postcard::to_stdvec(&(path, after)).unwrap_or_default())
    }
}
