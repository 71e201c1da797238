//! What going back did, or would do.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};

use crate::disk::RelPath;
use crate::error::Error;
use crate::project::{SNAPSHOTS, file_of_bucket, git};
use crate::tree::{Delta, State};
use crate::turn::model::{Rename, TurnRef};

/// What going back does to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is replaced by what it was.
    Restored,
    /// The turn's lines go, and a later edit stays.
    Merged,
    /// It had been removed, and is made again.
    Recreated,
    /// It did not exist, and is removed.
    Removed,
    /// It was never held, and gets its old name again.
    Renamed,
}

/// A path that goes back.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RevertedFile {
    /// The path.
    pub path: RelPath,
    /// What is done to it.
    pub action: Action,
}

/// A path that does not go back.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeftAlone {
    /// The path.
    pub path: RelPath,
    /// Why, for a person or an agent to read.
    pub reason: String,
}

/// The outcome of an undo, rewind, redo or restore; in a dry run, its plan.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Reverted {
    /// `u1`, `u2`, …: restoring to before it brings back whatever was replaced. `None` if nothing
    /// was done.
    pub id: Option<String>,
    /// The turns that it is about.
    pub turns: Vec<u64>,
    /// The call at which it begins, if it does not take the first of those whole.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_text")]
    pub(crate) call: Option<TurnRef>,
    /// What went back. A folder that comes or goes with its content is not listed.
    pub files: Vec<RevertedFile>,
    /// What was changed since, or by someone unknown.
    pub conflicts: Vec<LeftAlone>,
    /// What a guard kept out, or could not be read.
    pub unprotected: Vec<LeftAlone>,
    /// What stays as the turns left it, unless the option `full` is set.
    pub needs_full: Vec<LeftAlone>,
    /// Names those, unless an error does.
    #[serde(skip)]
    pub(crate) warning: Option<String>,
    /// What changed during the turns and outside their calls, and so stays.
    pub(crate) kept: Vec<RelPath>,
    /// The conflicts that stopped it, the unprotected paths, and what failed.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Reverted {
    pub(super) fn about(turns: Vec<u64>, call: Option<u32>) -> Self {
        let call = turns.first().zip(call).map(|(&turn, call)| TurnRef::Call(turn, call));
        Self { turns, call, ..Self::default() }
    }

    /// The turn or the call that names it in a command.
    pub(crate) fn first(&self) -> Option<TurnRef> {
        self.call.or(self.turns.first().copied().map(TurnRef::Number))
    }
}

fn as_text<S: Serializer>(call: &Option<TurnRef>, serializer: S) -> Result<S::Ok, S::Error> {
    call.map(|call| call.to_string()).serialize(serializer)
}

/// Leaves out each folder that comes or goes with its content. A repository is one path, and so
/// is `.snapshots`.
pub fn listed(
    deltas: &[Delta],
    renames: &[Rename],
    is_merge: impl Fn(&State) -> bool,
) -> Vec<RevertedFile> {
    let parents: BTreeSet<_> = deltas.iter().map(|delta| delta.path.parent()).collect();
    let mut actions = BTreeMap::new();
    for Delta { path, before, after } in deltas {
        let snapshots = || file_of_bucket(path).map(|_| RelPath::ROOT.join(SNAPSHOTS));
        let whole = git::folder_around(path).or_else(snapshots);
        if let Some(folder) = whole.clone().filter(|folder| folder != path) {
            actions.entry(folder).or_insert(Action::Restored);
            continue;
        }
        let action = match (before, after) {
            (State::Absent, _) | (_, State::Absent)
                if parents.contains(path) && whole.is_none() =>
            {
                continue;
            }
            (State::Absent, _) => Action::Recreated,
            (_, State::Absent) => Action::Removed,
            _ if is_merge(after) => Action::Merged,
            _ => Action::Restored,
        };
        actions.insert(path.clone(), action);
    }
    actions.extend(renames.iter().map(|rename| (rename.to.0.clone(), Action::Renamed)));
    actions.into_iter().map(|(path, action)| RevertedFile { path, action }).collect()
}
