use std::path::Path;

use serde::Serialize;

use crate::bucket::Purged;
use crate::error::{Error, Result};
use crate::project::Project;

/// How to purge.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PurgeOptions {
    /// Reports what would go, and removes nothing.
    pub dry_run: bool,
}

/// What a purge removed.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PurgeReport {
    /// The buckets.
    pub files: Vec<Purged>,
    /// What could not be done.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Project {
    /// Removes every stored copy of each file, or of the files in each folder, for good.
    pub fn purge(&self, paths: &[impl AsRef<Path>], options: &PurgeOptions) -> Result<PurgeReport> {
        if paths.is_empty() {
            return Err(Error::usage("no path to purge").hint("name a file or a folder"));
        }
        let buckets = self.purge_buckets(paths, options.dry_run)?;
        Ok(PurgeReport { files: buckets.files, errors: buckets.errors })
    }
}
