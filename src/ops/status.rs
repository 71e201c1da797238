use std::path::Path;

use serde::Serialize;

use crate::bucket::FileStatus;
use crate::error::{Error, Result};
use crate::project::Project;

/// Where a project stands.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The tracked files.
    pub files: Vec<FileStatus>,
    /// What could not be looked at.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Project {
    /// The tracked files among `paths` or, with none, all of them.
    pub fn status(&self, paths: &[impl AsRef<Path>]) -> Result<Status> {
        self.settings()?;
        let buckets = self.bucket_status(paths)?;
        Ok(Status { files: buckets.files, errors: buckets.errors })
    }
}
