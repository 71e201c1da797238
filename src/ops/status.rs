use std::path::Path;

use serde::Serialize;

use crate::bucket::FileStatus;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::turn::{Gap, TurnInfo};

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
    /// What could not be looked at.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Project {
    /// The tracked files among `paths` or, with none, all of them.
    pub fn status(&self, paths: &[impl AsRef<Path>]) -> Result<Status> {
        self.settings()?;
        let newest = if paths.is_empty() { self.newest_turns(None, 1) } else { Ok(Vec::new()) };
        // The buckets must stay usable in a sandbox that cannot reach the turn store.
        let turn =
            newest.inspect_err(|error| self.warn(error.to_string())).unwrap_or_default().pop();
        let buckets = self.bucket_status(paths)?;
        let gaps = if paths.is_empty() { self.gaps() } else { Vec::new() };
        Ok(Status { files: buckets.files, turn, gaps, errors: buckets.errors })
    }
}
