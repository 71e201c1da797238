//! One use of a tool that can write.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::span::{Owners, Paths};
use crate::shell::Certainty;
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
    #[serde(default, skip_serializing_if = "Reading::says_nothing")]
    pub reading: Reading,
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
    /// The head's tick when the call began. Formats 1 and 2 did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tick: Option<u64>,
    pub before: Checkpoint,
    /// None until the call has ended, or gone to the background.
    pub after: Option<Checkpoint>,
    /// Who made what differs outside the project from `before` to `after`. With none, the call did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside_owners: Option<Owners>,
    pub state: CallState,
    /// Only format 2 wrote this.
    #[serde(default, rename = "undone", skip_serializing)]
    pub was_undone: bool,
    /// The checkpoint at its end passed over the folders in which a watcher had heard of no change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relied_on_watcher: bool,
}

/// What was known of a command before it ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub certainty: Certainty,
    /// The paths in the project that it is told to write. Kept only while the call is live, like `writes`.
    #[serde(skip_serializing_if = "Paths::is_empty")]
    pub named: Paths,
    /// The names of the files that it writes unasked. A `*` stands for anything.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub writes: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub discards_work: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beyond: Option<Beyond>,
    /// If that is all done to these databases, it is within reach once their dumps from before are stored.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub awaited: BTreeSet<String>,
}

impl Reading {
    fn says_nothing(&self) -> bool {
        *self == Self::default()
    }
}

/// What a command does where no checkpoint sees it, and so no undo takes back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Beyond {
    /// Such as `push to a remote`.
    pub what: String,
    /// Whether something is gone by that.
    pub destroys: bool,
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
    /// The host that writes it. Format 2 did not say.
    #[serde(default)]
    pub host: String,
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

    pub fn only_reads(&self) -> bool {
        self.reading.certainty == Certainty::OnlyReads
    }

    /// `None` also for one that never ran.
    pub fn beyond(&self) -> Option<&Beyond> {
        self.reading.beyond.as_ref().filter(|_| self.state != CallState::Denied)
    }

    /// Whether it may have done what no checkpoint has seen. One in another project is on record there.
    pub fn may_have_gone_unseen(&self) -> bool {
        let is_unknown = self.reading.certainty == Certainty::Unknown && self.elsewhere.is_none();
        self.beyond().is_some() || is_unknown && self.state != CallState::Denied
    }

    /// Whether it may outlast its turn without anyone saying so.
    pub fn runs_on(&self) -> bool {
        self.paths.is_empty() && self.witness.as_ref().is_some_and(|witness| witness.runs_on)
    }

    pub fn checkpoints(&self) -> [Checkpoint; 2] {
        [self.before, self.after.unwrap_or(self.before)]
    }
}
