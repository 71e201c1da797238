use std::path::Path;

use serde::Serialize;

use crate::bucket::{self, FileStatus};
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
    /// None if the turn store was not looked at.
    pub(crate) needs_human: Option<bool>,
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
        let turns = paths.is_empty().then(|| self.turn_status());
        // The buckets must stay usable in a sandbox that cannot reach the turn store.
        let turns = turns.and_then(|it| it.inspect_err(|error| self.warn(error.to_string())).ok());
        let needs_human = turns.as_ref().map(|(_, findings)| !findings.is_empty());
        let (turn, findings) = turns.unwrap_or_default();
        let buckets = bucket::bucket_status(self, paths)?;
        let gaps = if paths.is_empty() { self.gaps() } else { Vec::new() };
        let (files, errors) = (buckets.files, buckets.errors);
        Ok(Status { files, turn, gaps, needs_human, findings, errors })
    }
}
