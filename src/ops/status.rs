use std::path::Path;

use serde::Serialize;

use crate::bucket::FileStatus;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::turn::{FindingInfo, Gap, TurnInfo};

/// Where a project stands.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The tracked files.
    pub files: Vec<FileStatus>,
    /// The newest turn, if there is one and no path was named.
    pub turn: Option<TurnInfo>,
    /// What hooks failed to record, if no path was named.
    pub(crate) gaps: Vec<Gap>,
    pub(crate) needs_human: bool,
    /// The open ones, if no path was named.
    pub(crate) findings: Vec<FindingInfo>,
    /// What could not be looked at.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Project {
    /// The tracked files among `paths` or, with none, all of them.
    pub fn status(&self, paths: &[impl AsRef<Path>]) -> Result<Status> {
        self.settings()?;
        let turns = if paths.is_empty() { self.turn_status() } else { Ok(Default::default()) };
        // The buckets must stay usable in a sandbox that cannot reach the turn store.
        let (turn, findings) =
            turns.inspect_err(|error| self.warn(error.to_string())).unwrap_or_default();
        let buckets = self.bucket_status(paths)?;
        let gaps = if paths.is_empty() { self.gaps() } else { Vec::new() };
        let (files, errors, needs_human) = (buckets.files, buckets.errors, !findings.is_empty());
        Ok(Status { files, turn, gaps, needs_human, findings, errors })
    }
}
