//! What undos have done about a turn. What is left of the turn follows from that.

use serde::{Deserialize, Serialize};

use super::path_map::PathMap;
use crate::disk::RelPath;

/// What an undo did about one unit. The order is from all of it to none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutcomeKind {
    /// It was written, or was back already.
    Written,
    /// Some of it was.
    Partial,
    NeverHeld,
    NeedsFull,
    /// It was not asked for.
    Kept,
    Conflict,
}

/// What one undo did about one turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcomes {
    pub undo: u64,
    pub turn: u64,
    /// The undo whose work on the turn it reverses. With none, it takes back what stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverses: Option<u64>,
    pub extent: Extent,
    /// They hold only while this branch is checked out, because the turn was made on another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// By each unit's root. A path can be source at one time in a turn, and data at another.
    pub source: PathMap<OutcomeKind>,
    pub beyond: PathMap<OutcomeKind>,
}

/// A part of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    Whole,
    /// This call, and all that came after it.
    From(u32),
    Call(u32),
}

impl Extent {
    /// Whether it includes a change that `call` made, or that came after `call` and before the next.
    pub fn has(self, call: u32, is_after_call: bool) -> bool {
        match self {
            Self::Whole => true,
            Self::From(first) => call >= first,
            Self::Call(only) => call == only && !is_after_call,
        }
    }

    pub fn first_call(self) -> Option<u32> {
        match self {
            Self::Whole => None,
            Self::From(call) | Self::Call(call) => Some(call),
        }
    }
}

/// How much of a turn stands, on the branch that it was made on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Left {
    #[default]
    All,
    Part,
    /// Only what a plain undo cannot take back.
    Rest,
    Nothing,
}

impl Left {
    pub fn is_all(&self) -> bool {
        *self == Self::All
    }
}

impl Outcomes {
    pub fn of(&self, root: &RelPath, is_source: bool) -> OutcomeKind {
        if is_source { &self.source } else { &self.beyond }.get(root)
    }

    /// Whether anything was written, or was back already.
    pub fn has_moved_any(&self) -> bool {
        self.source.values().chain(self.beyond.values()).any(|kind| kind <= OutcomeKind::Partial)
    }

    /// For the units that could not be written after all.
    pub fn fail(&mut self, roots: impl Iterator<Item = RelPath>) {
        for root in roots {
            self.source.set(&root, OutcomeKind::Conflict);
            self.beyond.set(&root, OutcomeKind::Conflict);
        }
    }
}

/// What has become of one change.
#[derive(Debug, Default)]
pub struct Fate {
    /// Oldest first.
    moves: Vec<Move>,
    /// Why the latest undo that left it did so.
    hindrance: Option<OutcomeKind>,
}

/// An undo has taken a change back, or brought it back.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub undo: u64,
    pub is_backward: bool,
    is_partial: bool,
    /// A later undo has taken this move back.
    pub is_reversed: bool,
}

impl Fate {
    /// Takes in what an undo did about the change. They come oldest first.
    pub fn follow(&mut self, undo: u64, reverses: Option<u64>, outcome: OutcomeKind) {
        let Some(reversed) = reverses else {
            if outcome > OutcomeKind::Partial {
                self.hindrance = Some(outcome);
            } else if !self.is_undone() {
                let is_partial = outcome == OutcomeKind::Partial;
                self.moves.push(Move { undo, is_backward: true, is_partial, is_reversed: false });
            }
            return;
        };
        let earlier =
            self.moves.iter_mut().find(|earlier| earlier.undo == reversed && !earlier.is_reversed);
        if let Some(earlier) = earlier.filter(|_| outcome == OutcomeKind::Written) {
            let reversal = Move { undo, is_backward: !earlier.is_backward, ..*earlier };
            earlier.is_reversed = true;
            self.moves.push(reversal);
        }
    }

    pub fn is_undone(&self) -> bool {
        self.standing_undos().any(|undo| !undo.is_partial)
    }

    /// Whether it stands only because a plain undo cannot take it back.
    pub fn is_out_of_reach(&self) -> bool {
        matches!(self.hindrance, Some(OutcomeKind::NeedsFull | OutcomeKind::NeverHeld))
    }

    /// The undos that have taken back any of it, and that no redo has reversed.
    pub fn standing_undos(&self) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(|undo| undo.is_backward && !undo.is_reversed)
    }

    pub fn move_by(&self, undo: u64) -> Option<Move> {
        self.moves.iter().copied().find(|found| found.undo == undo)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_of_a_change_follows_from_its_outcomes() {
        use OutcomeKind::{Conflict, Kept, NeedsFull, Partial, Written};
        // The undos are numbered from 1, each with the one that it reverses. Then come those that stand,
        // and whether the change is undone.
        type Row = (&'static [(Option<u64>, OutcomeKind)], &'static [u64], bool);
        let table: [Row; 12] = [
            (&[], &[], false),
            (&[(None, Written)], &[1], true),
            (&[(None, NeedsFull), (None, Written)], &[2], true),
            (&[(None, Written), (None, Written)], &[1], true),
            (&[(None, Written), (Some(1), Written)], &[], false),
            (&[(None, Written), (Some(1), Conflict)], &[1], true),
            (&[(None, Kept), (None, Written), (Some(1), Written)], &[2], true),
            (&[(None, Written), (Some(1), Written), (Some(1), Written)], &[], false),
            (&[(None, Written), (Some(1), Written), (Some(2), Written)], &[3], true),
            (&[(None, Written), (Some(1), Written), (None, Written)], &[3], true),
            (&[(None, Partial), (None, Partial), (Some(1), Written)], &[2], false),
            (&[(None, Partial), (None, Written), (Some(2), Written)], &[1], false),
        ];
        for (undos, standing, is_undone) in table {
            let mut fate = Fate::default();
            for (id, &(reverses, outcome)) in (1..).zip(undos) {
                fate.follow(id, reverses, outcome);
            }
            let found: Vec<_> = fate.standing_undos().map(|undo| undo.undo).collect();
            assert_eq!((&found[..], fate.is_undone()), (standing, is_undone), "{undos:?}");
        }
    }
}
