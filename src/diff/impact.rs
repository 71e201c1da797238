//! The three sizes of an edit.

use std::fmt;

use serde::Serialize;

/// How much an edit changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Impact {
    /// Fixes, tunes or refactors.
    #[default]
    Patch,
    /// Adds something.
    Minor,
    /// Breaks an interface or the architecture.
    Major,
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Patch => "PATCH",
            Self::Minor => "MINOR",
            Self::Major => "MAJOR",
        })
    }
}
