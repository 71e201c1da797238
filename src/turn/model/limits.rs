//! The settings that turns depend on. This is part of the stored format.

use serde::{Deserialize, Serialize};

use crate::project::settings::Settings;
use crate::tree::DataLimits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub max_file_size: u64,
    pub keep: usize,
    /// In seconds.
    pub max_age: u64,
    pub max_size: u64,
    #[serde(default)]
    pub journal: bool,
    #[serde(default = "usual_diagnostics_size")]
    pub max_diagnostics_size: u64,
    #[serde(default)]
    pub data: DataLimits,
    #[serde(default = "usual_hold")]
    pub hold: bool,
}

fn usual_hold() -> bool {
    Limits::default().hold
}

fn usual_diagnostics_size() -> u64 {
    Limits::default().max_diagnostics_size
}

impl From<Settings> for Limits {
    fn from(settings: Settings) -> Self {
        let Settings { turns, run, .. } = &settings;
        let (max_age, max_size) = (turns.max_age.0, turns.max_size.0);
        Self {
            max_file_size: settings.max_file_size(),
            keep: turns.keep,
            max_age,
            max_size,
            journal: turns.journal,
            max_diagnostics_size: run.max_diagnostics_size.0,
            data: DataLimits::from(&settings),
            hold: turns.hold,
        }
    }
}

impl Limits {
    pub fn or_more_lenient(self, other: Self) -> Self {
        Self {
            max_file_size: self.max_file_size.max(other.max_file_size),
            keep: self.keep.max(other.keep),
            max_age: self.max_age.max(other.max_age),
            max_size: self.max_size.max(other.max_size),
            max_diagnostics_size: self.max_diagnostics_size.max(other.max_diagnostics_size),
            data: self.data.or_more_lenient(other.data),
            hold: self.hold || other.hold,
            ..self
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Settings::default().into()
    }
}
