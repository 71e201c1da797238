//! An undo, rewind, redo or restore. The code calls each of them an undo.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::clock;
use crate::disk::StoredPath;
use crate::tree::Checkpoint;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Undo,
    Rewind,
    Redo,
    Restore,
    /// The way back from an earlier state that a bisect has put in place.
    Bisect,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Undo => "undo",
            Self::Rewind => "rewind",
            Self::Redo => "redo",
            Self::Restore => "restore",
            Self::Bisect => "bisect",
        })
    }
}

/// Users know it as `u1`, `u2`, ….
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undo {
    pub id: u64,
    pub verb: Verb,
    pub session: Option<String>,
    pub time: i64,
    pub tick: u64,
    /// The safety checkpoint.
    pub from: Checkpoint,
    pub to: Checkpoint,
    /// The turns that it is about.
    pub turns: Vec<u64>,
    /// The call of the first of them from which on it takes back, if that is not all of the turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<u32>,
    /// The calls of that turn that count as undone once it is carried out. A redo lifts that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub completes_calls: Vec<u32>,
    /// The turns that count as undone once it is carried out.
    pub completes: Vec<u64>,
    /// Those of them in which it leaves something that only `--full` takes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaves_rest: Vec<u64>,
    /// The turns that were undone before it, except for such a rest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub finishes: Vec<u64>,
    /// The branch that it was made on, if only that keeps its turns from counting as undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_branch: Option<String>,
    /// What it moves without ever having held it. `from` and `to` do not show these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renames: Vec<Rename>,
    /// The undo that it takes back, if it is a redo that leaves nothing over.
    pub clears: Option<u64>,
    /// The sessions whose agent has yet to be told what it changed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub untold: BTreeSet<String>,
    #[serde(flatten)]
    pub stage: Stage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rename {
    pub from: StoredPath,
    pub to: StoredPath,
    /// Nothing else that stands at `from` is moved.
    pub inode: u64,
}

impl Undo {
    /// One that is about no turn.
    pub fn new(id: u64, verb: Verb, tick: u64, [from, to]: [Checkpoint; 2], stage: Stage) -> Self {
        Self {
            id,
            verb,
            session: None,
            time: clock::now().timestamp(),
            tick,
            from,
            to,
            turns: Vec::new(),
            call: None,
            completes_calls: Vec::new(),
            completes: Vec::new(),
            leaves_rest: Vec::new(),
            finishes: Vec::new(),
            other_branch: None,
            renames: Vec::new(),
            clears: None,
            untold: BTreeSet::new(),
            stage,
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.stage, Stage::Pending { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredStage", into = "StoredStage")]
pub enum Stage {
    /// It is on record, and not all of it has been written to the project.
    Pending {
        /// The log's length before the undo's row.
        log_length: u64,
    },
    /// It has been carried out, and `redo` can take it back.
    Staged,
    /// Only `restore` still reaches what it replaced.
    Settled,
}

#[derive(Serialize, Deserialize)]
struct StoredStage {
    staged: bool,
    pending: Option<u64>,
}

impl From<StoredStage> for Stage {
    fn from(stored: StoredStage) -> Self {
        match stored {
            StoredStage { pending: Some(log_length), .. } => Self::Pending { log_length },
            StoredStage { staged: true, .. } => Self::Staged,
            StoredStage { staged: false, .. } => Self::Settled,
        }
    }
}

impl From<Stage> for StoredStage {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Pending { log_length } => Self { staged: true, pending: Some(log_length) },
            Stage::Staged => Self { staged: true, pending: None },
            Stage::Settled => Self { staged: false, pending: None },
        }
    }
}
