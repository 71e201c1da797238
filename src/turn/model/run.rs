//! What is kept of a `ckpt run`, and of the terms that a turn is audited by.

use serde::{Deserialize, Serialize};

use crate::process::Outcome;
use crate::project::Project;
use crate::project::log::LogMark;
use crate::project::policy::Policy;
use crate::tree::Id;

/// What a turn is held to when it closes. It is fixed when the turn begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub policy: Policy,
    /// None if there was no log.
    pub log: Option<LogMark>,
}

impl Terms {
    pub fn starting_now(project: &Project, policy: Policy) -> Self {
        Self { policy, log: project.log_mark() }
    }
}

/// What makes a turn a `ckpt run`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// An undo of an open turn hands the run on to the next one, so its number would not do.
    pub token: String,
    /// The process id of the ckpt that watches the command.
    pub supervisor: u32,
    pub outcome: Option<Outcome>,
    pub diagnostic: Option<Diagnostic>,
}

/// Where the diff of a run that did not succeed stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Diagnostic {
    Due,
    /// With the hash of its bytes.
    Saved(Id),
    /// With the reason.
    Missing(String),
}

impl Diagnostic {
    /// The folder in the store that has the saved diffs.
    pub const FOLDER: &str = "diagnostics";

    pub fn file_name(turn: u64) -> String {
        format!("{turn}.diff")
    }
}
