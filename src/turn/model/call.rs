//! One use of a tool that can write.

use serde::{Deserialize, Serialize};

use super::span::Paths;
use crate::tree::Checkpoint;

/// Users know the second call of turn 7 as `7.2`. Its times are nanoseconds since the epoch, so
/// that they can be compared with the times of files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub turn: u64,
    pub number: u32,
    /// Stands for the host's id of the call, which is the same before and after the tool.
    pub key: String,
    pub tool: String,
    pub kind: CallKind,
    /// Its paths or its command line, as they are shown.
    pub detail: String,
    /// The paths in the project that it names.
    #[serde(default, skip_serializing_if = "Paths::is_empty")]
    pub paths: Paths,
    /// The root of the worktree or other project that it works in, which has a record of it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elsewhere: Option<String>,
    /// The subagent that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Kept only while the call is live.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    pub began: i64,
    pub before: Checkpoint,
    /// None until the call has ended, or gone to the background.
    pub after: Option<Checkpoint>,
    pub state: CallState,
    /// What it did to source has been taken back, apart from the rest of its turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// The checkpoint at its end passed over the folders in which a watcher had heard of no change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relied_on_watcher: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// It writes only the paths that it names.
    Edit,
    /// It may write anything.
    Command,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    Running,
    /// The agent has gone on, and the command still runs. `task` is the host's name for it.
    Background {
        task: Option<String>,
    },
    /// The host reported its end.
    Done {
        at: i64,
    },
    /// It counts as over, though the host did not report that. A report may still come.
    Lapsed {
        at: i64,
    },
    /// It never ran, so nothing is its work.
    Denied,
}

/// The transcript in which the host will say what became of a call that gets no further event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Witness {
    pub path: String,
    /// The transcript's length when the call was announced.
    pub offset: u64,
    /// The call's id there.
    pub id: String,
    /// Whether this host lets a command run on after the agent has stopped or been interrupted.
    pub runs_on: bool,
}

impl Call {
    /// Whether it may still be writing.
    pub fn is_live(&self) -> bool {
        matches!(self.state, CallState::Running | CallState::Background { .. })
    }

    /// Whether it may outlast its turn without anyone saying so.
    pub fn runs_on(&self) -> bool {
        self.paths.is_empty() && self.witness.as_ref().is_some_and(|witness| witness.runs_on)
    }

    pub fn checkpoints(&self) -> [Checkpoint; 2] {
        [self.before, self.after.unwrap_or(self.before)]
    }
}
