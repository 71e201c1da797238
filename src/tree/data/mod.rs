//! The data area: what source leaves out and nothing can build again, and each `.git`.
//!
//! Unlike source, it is held only as far as there is room, smallest first. So it takes three steps:
//! a survey stats it all, a choice is made and read, and then the trees are stored.

mod choice;
mod listing;
mod survey;

use std::io;

use serde::{Deserialize, Serialize};

pub(super) use self::choice::room;
use self::listing::Listing;
pub use self::listing::Totals;
use super::{Id, Objects};
use crate::disk::RelPath;
use crate::project::Project;
use crate::project::guard::Skip;
use crate::project::settings::Settings;

/// Each costs a stat at every checkpoint.
pub const MAX_FILES: usize = 100_000;

/// The settings that bound data. This is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataLimits {
    pub budget: u64,
    /// Only where the user has set `max_file_size`.
    pub max_file_size: Option<u64>,
}

impl From<&Settings> for DataLimits {
    fn from(settings: &Settings) -> Self {
        let max_file_size = settings.chosen_file_size.map(|size| size.0);
        Self { budget: settings.turns.max_data_size.0, max_file_size }
    }
}

impl Default for DataLimits {
    fn default() -> Self {
        Self::from(&Settings::default())
    }
}

impl DataLimits {
    pub fn or_more_lenient(self, other: Self) -> Self {
        let max_file_size = self.max_file_size.zip(other.max_file_size).map(|(a, b)| a.max(b));
        Self { budget: self.budget.max(other.budget), max_file_size }
    }
}

/// A path at which source stops.
pub struct LeftOut {
    pub path: RelPath,
    pub why: Skip,
    /// Otherwise it is only listed, so that it can be known again under another name.
    pub is_data: bool,
}

pub struct Captured {
    pub tree: Id,
    /// Whether some was left for [`store_rest`].
    pub has_rest: bool,
    /// What to give [`remember`] once the objects are sealed.
    pub listing: Option<Vec<u8>>,
}

/// Reads at most `allowance` bytes.
pub(super) fn capture(
    project: &Project,
    objects: &Objects,
    left_out: Vec<LeftOut>,
    limits: DataLimits,
    allowance: u64,
) -> io::Result<Captured> {
    let bytes = Listing::read(objects);
    let mut listing = Listing::parse(bytes.as_deref(), objects);
    survey::refresh(project, &mut listing, left_out, limits.budget > 0)?;
    store(project, objects, listing, limits, allowance)
}

/// Stores what the last capture had no time for. It looks at nothing else, and needs no lock.
pub fn store_rest(
    project: &Project,
    objects: &Objects,
    limits: DataLimits,
) -> io::Result<Captured> {
    // A hook may write the file meanwhile, so it is not mapped.
    let bytes = objects.store.read(listing::FILE)?;
    store(project, objects, Listing::parse(bytes.as_deref(), objects), limits, u64::MAX)
}

fn store(
    project: &Project,
    objects: &Objects,
    mut listing: Listing,
    limits: DataLimits,
    allowance: u64,
) -> io::Result<Captured> {
    let (due, has_rest) = choice::choose(project, &mut listing.top, limits, allowance);
    let has_rest = !choice::read(project, objects, due)? || has_rest;
    let (tree, listing) = listing.finish(objects)?;
    Ok(Captured { tree, has_rest, listing })
}

/// Keeps the stats that a capture has seen. Without them the next one is slower, and no less right.
pub fn remember(objects: &Objects, listing: &[u8]) {
    let _ = Listing::write(objects, listing);
}

/// What a capture would hold now, and what it would not. It reads no content, and needs no store.
pub fn foresee(
    project: &Project,
    left_out: Vec<LeftOut>,
    limits: DataLimits,
) -> io::Result<Totals> {
    let mut listing = Listing::default();
    survey::refresh(project, &mut listing, left_out, limits.budget > 0)?;
    choice::choose(project, &mut listing.top, limits, 0);
    Ok(listing.totals())
}

#[cfg(fuzzing)]
pub(super) fn decode_listing(body: &[u8]) {
    if let Some(listing) = Listing::decode(body) {
        listing.totals();
    }
}
