//! Looking after what is stored.

use std::path::Path;

use crate::error::Result;
use crate::ops::{self, PurgeOptions, PurgeReport, Status, Verification, VerifyOptions};
use crate::project::Project;
use crate::turn::{GcOptions, GcReport};

impl Project {
    /// The tracked files among `paths` or, with none, all of them.
    pub fn status(&self, paths: &[impl AsRef<Path>]) -> Result<Status> {
        ops::status(self, paths)
    }

    /// Reads everything that is stored, and holds it to its checksums.
    pub fn verify(&self, options: &VerifyOptions) -> Result<Verification> {
        ops::verify(self, options)
    }

    /// Removes every stored copy of each file, or of the files in each folder, for good.
    pub fn purge(&self, paths: &[impl AsRef<Path>], options: &PurgeOptions) -> Result<PurgeReport> {
        ops::purge(self, paths, options)
    }

    /// Applies retention now, by the current settings, and frees what no turn needs.
    pub fn gc(&self, options: &GcOptions) -> Result<GcReport> {
        ops::gc(self, options)
    }

    /// Takes over the turns of this project from when it was at `old_root`. They keep their
    /// numbers, and any that were recorded here since follow them.
    pub fn adopt(&self, old_root: impl AsRef<Path>) -> Result<()> {
        ops::adopt(self, old_root.as_ref())
    }
}
