//! What is known about a root's turns. These types are the stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::evidence::{Finding, OwedRows, Run, Terms};
use super::limits::Limits;
use crate::disk::StoredPath;
use crate::error::Error;
use crate::project::policy::Policy;
use crate::tree::{Checkpoint, Id};

pub type Paths = BTreeSet<StoredPath>;

/// A turn, as a command names it: its number, or `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TurnRef {
    /// The newest turn: of the session, where one is known.
    Last,
    /// The turn with this number.
    Number(u64),
}

impl FromStr for TurnRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.eq_ignore_ascii_case("last") {
            return Ok(Self::Last);
        }
        text.parse().map(Self::Number).map_err(|_| {
            Error::usage(format!("`{text}` is not a turn's number, or `last`"))
                .hint("`ckpt turns` lists the turns")
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The project as ckpt last knew it.
    pub checkpoint: Option<Checkpoint>,
    /// Grows with each capture and each synced line, and so puts both in order.
    pub tick: u64,
    pub last_turn: u64,
    pub last_reversal: u64,
    /// The last valid ones, like `policy`.
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "Policy::is_empty")]
    pub policy: Policy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owed: Option<OwedRows>,
    #[serde(default)]
    pub upkeep: Upkeep,
}

/// What tells when data is next worth collecting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Upkeep {
    /// Turns and reversals dropped since the last collection.
    pub dropped: usize,
    /// What that collection left, like `size`.
    pub packs: usize,
    pub size: u64,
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
    /// Seconds since the epoch, like `active`.
    pub began: i64,
    pub active: i64,
    pub tick: u64,
    pub before: Checkpoint,
    pub limits: Limits,
    pub phase: Phase,
    pub steps: u32,
    /// How many spans it has, so that a lost one is noticed.
    pub spans: usize,
    /// Since its last step.
    pub touched: Paths,
    /// Once it has ended, exactly whether it has changes. Until then, whether it may have.
    pub changed: bool,
    pub undone: bool,
    pub pinned: bool,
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

/// What hooks have reported of a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// Whether a prompt began it.
    pub prompted: bool,
    /// The calls that have started and not ended, other than edits.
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

/// A stretch of the timeline in which the project changed while a turn was open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub turn: u64,
    /// The step that it leads up to.
    pub step: u32,
    pub tick: u64,
    pub from: Checkpoint,
    pub to: Checkpoint,
    /// None if the turn owns all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Claims>,
}

/// What each turn that was open had touched.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claims {
    pub own: Paths,
    pub others: Vec<Paths>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Undo,
    Rewind,
    Redo,
    Restore,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Undo => "undo",
            Self::Rewind => "rewind",
            Self::Redo => "redo",
            Self::Restore => "restore",
        })
    }
}

/// An undo, rewind, redo or restore. Users know it as `u1`, `u2`, ….
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reversal {
    pub id: u64,
    pub verb: Verb,
    pub session: Option<String>,
    pub time: i64,
    pub tick: u64,
    /// The safety checkpoint.
    pub from: Checkpoint,
    pub to: Checkpoint,
    /// The turns that it is about.
    pub turns: Vec<u64>,
    /// Of those, the ones that it leaves undone.
    pub completes: Vec<u64>,
    /// For a redo that has nothing left over: what it takes back.
    pub clears: Option<u64>,
    pub staged: bool,
    /// Until it has been carried out: the log's length before its row.
    pub pending: Option<u64>,
}

impl Reversal {
    /// Whether it can still be redone, or has yet to be finished.
    pub fn is_unsettled(&self) -> bool {
        self.staged || self.pending.is_some()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "records are few, and are applied at once")]
pub enum Record {
    Head(Head),
    Turn(Turn),
    Span(Span),
    Reversal(Reversal),
    DropTurn(u64),
    DropReversal(u64),
}

impl Record {
    /// Whether the numbers that are counted on, or reckoned with, leave room for that.
    pub fn is_far_from_overflow(&self) -> bool {
        let largest = match self {
            Self::Head(Head { tick, last_turn, last_reversal, upkeep, .. }) => {
                [*tick, *last_turn, *last_reversal, upkeep.dropped as u64].into_iter().max()
            }
            Self::Turn(turn) if turn.steps > u32::MAX / 2 => return false,
            Self::Turn(turn) => Some(turn.active.unsigned_abs().max(turn.spans as u64)),
            _ => None,
        };
        largest < Some(1 << 62)
    }
}

#[derive(Default)]
pub struct Timeline {
    pub head: Head,
    pub turns: BTreeMap<u64, Turn>,
    spans: BTreeMap<u64, Vec<Span>>,
    pub reversals: BTreeMap<u64, Reversal>,
}

impl Timeline {
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Head(head) => self.head = head,
            Record::Turn(turn) => drop(self.turns.insert(turn.id, turn)),
            // Most turns have one, and room for four would be a fifth of a timeline's memory.
            Record::Span(span) => {
                self.spans.entry(span.turn).or_insert_with(|| Vec::with_capacity(1)).push(span)
            }
            Record::Reversal(reversal) => drop(self.reversals.insert(reversal.id, reversal)),
            Record::DropTurn(id) => drop((self.turns.remove(&id), self.spans.remove(&id))),
            Record::DropReversal(id) => drop(self.reversals.remove(&id)),
        }
    }

    /// Allows for a transaction that cannot be read. A later record, if there is one, knows better.
    pub fn apply_unknown(&mut self) {
        self.head.last_turn += 1;
        self.head.last_reversal += 1;
        // It may have ended a turn, which must not be given all that has changed since.
        for turn in self.turns.values_mut().filter(|turn| turn.phase == Phase::Open) {
            (turn.phase, turn.changed, turn.spans) = (Phase::Interrupted, true, turn.spans + 1);
            let unaudited = || Finding::incomplete("the turn's record is damaged");
            turn.findings.extend(turn.terms.is_some().then(unaudited));
        }
        // It may have finished an undo, which must not be carried out a second time.
        for reversal in self.reversals.values_mut().filter(|it| it.pending.is_some()) {
            (reversal.pending, reversal.staged) = (None, false);
        }
    }

    pub fn open_finding_count(&self) -> usize {
        self.turns.values().flat_map(|turn| &turn.findings).filter(|it| !it.acknowledged).count()
    }

    pub fn spans(&self, turn: u64) -> &[Span] {
        self.spans.get(&turn).map_or(&[], Vec::as_slice)
    }

    /// Fails if damage has taken any.
    pub fn all_spans(&self, turn: &Turn) -> io::Result<&[Span]> {
        let spans = Some(self.spans(turn.id)).filter(|spans| spans.len() == turn.spans);
        spans.ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidData, "part of its record is damaged")
        })
    }

    pub fn open_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.values().filter(|turn| turn.phase == Phase::Open)
    }

    /// What the session of `turn` has taken back since that began.
    pub fn steps_during<'a>(&'a self, turn: &'a Turn) -> impl Iterator<Item = &'a Reversal> {
        let later = self.reversals.values().filter(|step| step.tick > turn.tick);
        later.filter(|step| step.session.as_ref() == Some(&turn.session))
    }

    /// The turns of `session`, or of all, newest first.
    pub fn newest_first<'a>(&'a self, session: Option<&'a str>) -> impl Iterator<Item = &'a Turn> {
        self.turns.values().rev().filter(move |turn| session.is_none_or(|it| it == turn.session))
    }

    /// The project as it was at `turn`'s step `step`. Step 0 is its beginning.
    pub fn at_step(&self, turn: &Turn, step: u32) -> io::Result<Checkpoint> {
        if step == 0 {
            return Ok(turn.before);
        }
        let reached = self.all_spans(turn)?.iter().rfind(|span| span.step <= step);
        Ok(reached.map_or(turn.before, |span| span.to))
    }

    pub fn checkpoints_of(&self, turn: &Turn) -> Vec<Checkpoint> {
        let spans = self.spans(turn.id).iter().flat_map(|span| [span.from, span.to]);
        spans.chain([turn.before]).collect()
    }

    /// How many records are not superseded.
    pub fn record_count(&self) -> usize {
        let spans: usize = self.spans.values().map(Vec::len).sum();
        1 + self.turns.len() + spans + self.reversals.len()
    }

    /// The same timeline with nothing superseded. Each turn and reversal is a transaction of its
    /// own and the head comes twice, so that one damaged line costs little. The first head is a
    /// tick behind, so that the file is only up to date if it has its end.
    pub fn transactions(&self) -> impl Iterator<Item = Vec<Record>> {
        let turns = self.turns.values().map(|turn| {
            let spans = self.spans(turn.id).iter().cloned().map(Record::Span);
            spans.chain([Record::Turn(turn.clone())]).collect()
        });
        let reversals = self.reversals.values().map(|it| vec![Record::Reversal(it.clone())]);
        let head = |tick| [vec![Record::Head(Head { tick, ..self.head.clone() })]];
        let (first, last) = (head(self.head.tick.saturating_sub(1)), head(self.head.tick));
        first.into_iter().chain(turns).chain(reversals).chain(last)
    }

    /// Every checkpoint that anything refers to, newest first, each once.
    pub fn checkpoints(&self) -> Vec<Checkpoint> {
        let pairs = self.spans.values().flatten().map(|it| (it.tick, [it.from, it.to]));
        let pairs = pairs.chain(self.reversals.values().map(|it| (it.tick, [it.from, it.to])));
        let mut pairs: Vec<_> =
            pairs.chain(self.turns.values().map(|it| (it.tick, [it.before; 2]))).collect();
        pairs.sort_by_key(|(tick, _)| *tick);
        let oldest_first = pairs.into_iter().flat_map(|(_, pair)| pair).chain(self.head.checkpoint);
        let mut seen = std::collections::HashSet::new();
        oldest_first.rev().filter(|checkpoint| seen.insert(*checkpoint)).collect()
    }
}
