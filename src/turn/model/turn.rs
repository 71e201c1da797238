//! One prompt's work.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::finding::{Finding, FindingInfo};
use super::limits::Limits;
use super::outcomes::{Left, Outcomes};
use super::run::{Diagnostic, Run, Terms};
use super::span::Paths;
use crate::clock::SECOND;
use crate::error::Error;
use crate::tree::{Checkpoint, Id};

/// A turn, as a command names it: its number, or `last`. Or one of its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TurnRef {
    /// The newest turn: of the session, where one is known.
    Last,
    /// The turn with this number.
    Number(u64),
    /// One call of the turn with this number, counted from 1: `7.2`.
    Call(u64, u32),
}

impl TurnRef {
    pub(crate) fn new(turn: u64, call: Option<u32>) -> Self {
        call.map_or(Self::Number(turn), |call| Self::Call(turn, call))
    }

    pub(crate) fn call(self) -> Option<u32> {
        if let Self::Call(_, call) = self { Some(call) } else { None }
    }

    pub(crate) fn number(self) -> Option<u64> {
        match self {
            Self::Last => None,
            Self::Number(turn) | Self::Call(turn, _) => Some(turn),
        }
    }

    /// `turn 7`, or `call 7.2`.
    pub(crate) fn in_words(self) -> String {
        format!("{} {self}", if self.call().is_some() { "call" } else { "turn" })
    }
}

impl fmt::Display for TurnRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Last => f.write_str("last"),
            Self::Number(turn) => write!(f, "{turn}"),
            Self::Call(turn, call) => write!(f, "{turn}.{call}"),
        }
    }
}

impl FromStr for TurnRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.eq_ignore_ascii_case("last") {
            return Ok(Self::Last);
        }
        let parsed = match text.split_once('.') {
            Some((turn, call)) => turn.parse().and_then(|turn| Ok(Self::Call(turn, call.parse()?))),
            None => text.parse().map(Self::Number),
        };
        parsed.map_err(|_| {
            Error::usage(format!("`{text}` is not a turn's number, a call such as 7.2, or `last`"))
                .hint("`ckpt turns` lists the turns")
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Open,
    Done,
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub id: u64,
    pub session: String,
    pub label: String,
    pub key: Option<String>,
    /// When it began, in seconds since the epoch.
    pub began: i64,
    /// When it was last heard from, in seconds since the epoch.
    pub active: i64,
    /// When it began, and when its agent stopped, in nanoseconds. Formats 1 and 2 did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opened_at: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_at: Option<i64>,
    pub tick: u64,
    pub before: Checkpoint,
    pub limits: Limits,
    pub phase: Phase,
    pub steps: u32,
    /// How many spans it has, so that a lost one is noticed.
    pub spans: usize,
    /// How many calls it has had.
    #[serde(default)]
    pub calls: u32,
    /// The paths that it has claimed since its last step.
    pub touched: Paths,
    /// Once it has ended, exactly whether it has changes. Until then, whether it may have.
    pub changed: bool,
    /// What undos have done about it, oldest first. Once there is any, it takes no more work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outcomes: Vec<Outcomes>,
    /// It follows from `outcomes`, and is stored because working it out means reading the changes.
    #[serde(default, skip_serializing_if = "Left::is_all")]
    pub left: Left,
    /// Only formats 1 and 2 wrote these two.
    #[serde(default, rename = "undone", skip_serializing)]
    pub was_undone: bool,
    #[serde(default, rename = "has_rest", skip_serializing)]
    pub had_rest: bool,
    /// The branch that was checked out at its last change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub pinned: bool,
    /// The mount points inside the project while it changed something.
    #[serde(default, skip_serializing_if = "Paths::is_empty")]
    pub mounts: Paths,
    /// Retention has found that it deleted something, and so need not look again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_deleted: bool,
    /// The newest dropped turn between this one and the session's next, of those whose changes stand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped_after: Option<u64>,
    /// Nobody announced it: `ckpt watch` took a burst of changes for a turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_burst: bool,
    /// The trace that its agent ran under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<u64>,
    /// Why the tracer may have missed a change, or failed to save a file.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub gaps: BTreeSet<String>,
    /// Why the tracer made system calls fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Activity::is_none")]
    pub activity: Activity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

impl Turn {
    pub fn is_open(&self) -> bool {
        self.phase == Phase::Open
    }

    /// Whether its changes may be anyone's.
    pub fn is_author_unknown(&self) -> bool {
        self.is_burst && self.trace.is_none()
    }

    /// Whether a plain undo has nothing more to do about it.
    pub fn is_undone(&self) -> bool {
        matches!(self.left, Left::Rest | Left::Nothing)
    }

    /// Whether it has changes that a plain undo may still take back.
    pub fn stands(&self) -> bool {
        self.changed && !self.is_undone()
    }

    /// When it began, in nanoseconds since the epoch.
    pub fn beginning(&self) -> i64 {
        self.opened_at.unwrap_or(self.began.saturating_mul(SECOND))
    }

    pub fn takes_work(&self) -> bool {
        self.outcomes.is_empty()
    }

    pub fn open_findings(&self) -> impl Iterator<Item = FindingInfo> {
        let open = self.findings.iter().filter(|finding| !finding.acknowledged);
        open.map(|finding| finding.describe(self.id))
    }

    pub fn is_wholly_undone(&self) -> bool {
        self.left == Left::Nothing
    }

    pub fn run_token(&self) -> Option<&str> {
        Some(&self.run.as_ref()?.token)
    }

    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        self.run.as_ref()?.diagnostic.as_ref()
    }

    /// The hash of the diff that was saved because its run did not succeed.
    pub fn saved_diff(&self) -> Option<Id> {
        if let Diagnostic::Saved(id) = self.diagnostic()? { Some(*id) } else { None }
    }
}

/// What hooks have reported of a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// The session's subagents and background commands, each with the turn that started it. A turn
    /// takes these over from the one before it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tasks: BTreeMap<String, u64>,
    /// The keys of the commands that were running. Only format 1 wrote these.
    #[serde(default, skip_serializing)]
    pub running: BTreeSet<String>,
    /// The latest events, so that a repeat is known.
    pub seen: Vec<String>,
}

impl Activity {
    fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

/// What is known of a turn that a host's hook began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub host: String,
    /// The id of the host's process, and a time at which it had that, in seconds since the epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub process: Option<(u32, u64)>,
    pub bookmark: Option<Bookmark>,
    /// How long the log was. Rows past that are the turn's own snaps.
    pub log_length: u64,
    /// The host's own session, where the turn is a run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

/// Where a host's transcript ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bookmark {
    pub path: String,
    pub length: u64,
    /// The hash of that many bytes.
    pub id: Id,
}
