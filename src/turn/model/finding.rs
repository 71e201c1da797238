//! Something that a turn should not have done.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::disk::{RelPath, StoredPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    OutsideAllow,
    Protected,
    SymlinkOutOfRoot,
    LogShortened,
    AuditIncomplete,
    AllowThroughSymlink,
    /// Stands for the findings past the limit on one turn's.
    Unlisted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub path: Option<StoredPath>,
    pub detail: String,
    pub acknowledged: bool,
}

impl Finding {
    pub fn new(kind: FindingKind, detail: String) -> Self {
        Self { kind, path: None, detail, acknowledged: false }
    }

    pub fn at(kind: FindingKind, path: &RelPath, detail: impl Into<String>) -> Self {
        Self { path: Some(StoredPath(path.clone())), ..Self::new(kind, detail.into()) }
    }

    pub fn incomplete(cause: impl fmt::Display) -> Self {
        Self::new(FindingKind::AuditIncomplete, format!("the audit was not completed: {cause}"))
    }

    pub fn describe(&self, turn: u64) -> FindingInfo {
        let Self { kind, path, detail, acknowledged } = self.clone();
        FindingInfo { turn, kind, path: path.map(|path| path.0), detail, acknowledged }
    }
}

/// A finding, as it is shown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FindingInfo {
    pub turn: u64,
    pub kind: FindingKind,
    pub path: Option<RelPath>,
    pub detail: String,
    pub acknowledged: bool,
}

impl fmt::Display for FindingInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "turn {}: ", self.turn)?;
        if let Some(path) = &self.path {
            write!(f, "{path}: ")?;
        }
        f.write_str(&self.detail)
    }
}
