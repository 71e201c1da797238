use serde::Serialize;

use crate::bucket;
use crate::disk::RelPath;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::turn::{Access, Transaction, open, upkeep};

/// How to verify.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Sets each broken manifest aside, and rebuilds it from the copies. In the turn store,
    /// keeps what is intact of the timeline and the packs, and sets the damaged files aside.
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
    /// Turns looked at.
    pub turns: usize,
    /// The faults in the turn store that were mended.
    pub mended: Vec<String>,
    /// Each thing that is missing, altered or unreadable.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

pub fn verify(project: &Project, options: &VerifyOptions) -> Result<Verification> {
    let mut errors = Vec::from_iter(project.settings().err());
    // Damage may be what keeps a store from catching up, and is no less worth naming then.
    let turns = open::if_any(project, Access::Write)
        .or_else(|_| Transaction::open(project, Access::Write))
        .and_then(|store| {
            store.map(|mut store| upkeep::verify(&mut store, options.repair)).transpose()
        });
    let turns = turns.map_err(|error| errors.push(error)).ok().flatten().unwrap_or_default();
    let checked = bucket::verify_buckets(project, options.repair)?;
    errors.extend(checked.problems.into_iter().chain(turns.problems));
    Ok(Verification {
        buckets: checked.buckets,
        copies: checked.copies,
        unchecked: checked.unchecked,
        repaired: checked.repaired,
        turns: turns.turns,
        mended: turns.repaired,
        errors,
    })
}
