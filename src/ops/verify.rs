use serde::Serialize;

use crate::disk::RelPath;
use crate::error::{Error, Result};
use crate::project::Project;

/// How to verify.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Sets each broken manifest aside, and rebuilds it from the copies.
    pub repair: bool,
}

/// What was checked, and what is wrong with it.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Buckets looked at.
    pub buckets: usize,
    /// Copies in them.
    pub copies: usize,
    /// Of those, the ones that have no checksum, and were only found to be readable.
    pub unchecked: usize,
    /// The files whose manifests were rebuilt.
    pub repaired: Vec<RelPath>,
    /// Each thing that is missing, altered or unreadable.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Project {
    /// Reads everything that is stored, and holds it to its checksums.
    pub fn verify(&self, options: &VerifyOptions) -> Result<Verification> {
        let mut errors = Vec::from_iter(self.settings().err());
        let checked = self.verify_buckets(options.repair)?;
        errors.extend(checked.problems);
        Ok(Verification {
            buckets: checked.buckets,
            copies: checked.copies,
            unchecked: checked.unchecked,
            repaired: checked.repaired,
            errors,
        })
    }
}
