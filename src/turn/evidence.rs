//! What is kept of runs and their audits. These types are part of the stored format.

use serde::{Deserialize, Serialize};

use crate::disk::StoredPath;
use crate::process::Outcome;
use crate::project::log::{LogMark, LogRow};
use crate::project::policy::Policy;
use crate::tree::Id;

/// What a turn is held to when it closes. It is fixed when the turn begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub policy: Policy,
    /// None if there was no log.
    pub log: Option<LogMark>,
}

/// What makes a turn a `ckpt run`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// An undo of an open turn hands the run on to the next one, so its number would not do.
    pub token: String,
    /// The process id of the ckpt that watches the command.
    pub supervisor: u32,
    pub outcome: Option<Outcome>,
    pub diagnostic: Option<Diagnostic>,
}

/// Where the diff of a run that did not succeed stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Diagnostic {
    Due,
    /// With the hash of its bytes.
    Saved(Id),
    /// With the reason.
    Missing(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    OutsideAllow,
    Protected,
    SymlinkOutOfRoot,
    LogShortened,
    AuditIncomplete,
    AllowThroughSymlink,
    /// Stands for those past the limit.
    Unlisted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub path: Option<StoredPath>,
    pub detail: String,
    pub acknowledged: bool,
}

/// Rows that are on record here, and may not have reached the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwedRows {
    /// The log's length before them.
    pub since: u64,
    pub rows: Vec<LogRow>,
}
