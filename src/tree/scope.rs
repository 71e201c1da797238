//! How much a scan takes in: what the settings say, and the bounds that no setting moves.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::disk::RelPath;
use crate::project::guard::is_rule_file;
use crate::project::settings::Settings;

/// Folders deeper than this count as unreadable: each level holds a descriptor and some stack.
pub const MAX_DEPTH: usize = 128;
/// Fewer are done before another thread could take them over.
pub const STATS_IN_TASK: usize = 128;

/// What a scan takes in, beyond what the ignore files say.
#[derive(Clone, PartialEq)]
pub struct Scope {
    pub max_file_size: u64,
    /// Globs for what is held even where it is ignored.
    pub watched: BTreeSet<String>,
    pub data: DataLimits,
}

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

/// A rule file is held however low the limit is, or a turn could hide its own changes.
pub fn size_limit(folder: &RelPath, name: &[u8], max_file_size: u64) -> u64 {
    if is_rule_file(folder, name) { 64 << 20 } else { max_file_size }
}

pub fn max_files() -> usize {
    test_limit("CKPT_TEST_MAX_FILES").unwrap_or(2_000_000)
}

/// Each costs a stat at every checkpoint.
pub fn max_data_files() -> usize {
    test_limit("CKPT_TEST_MAX_DATA_FILES").unwrap_or(100_000)
}

/// Only a debug build can be given one.
pub fn test_limit(variable: &str) -> Option<usize> {
    cfg!(debug_assertions).then(|| std::env::var(variable).ok()?.parse().ok())?
}
