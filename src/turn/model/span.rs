//! The stretches of the timeline that a turn's changes are read from.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::disk::{RelPath, StoredPath};
use crate::tree::{Checkpoint, Delta};

pub type Paths = BTreeSet<StoredPath>;

/// Two checkpoints in a row, and who made what differs between them, as one turn sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub turn: u64,
    /// The step that it leads up to.
    pub step: u32,
    pub tick: u64,
    /// When `to` was taken, in seconds since the epoch. Format 1 did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<i64>,
    pub from: Checkpoint,
    pub to: Checkpoint,
    /// None in format 1, where the turn owns everything unless there are `claims`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owners: Option<Owners>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Claims>,
}

impl Span {
    pub fn owner(&self, delta: &Delta) -> Owner {
        match (&self.owners, &self.claims) {
            (Some(owners), _) => owners.of(&delta.path),
            (None, Some(claims)) => claims.owner(delta),
            (None, None) => Owner::Turn(None),
        }
    }
}

/// Who made a change, as one turn sees it. The number is that of the turn's call, if one is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Turn(Option<u32>),
    /// The turn may have made it, and so may someone else.
    Unclear(Option<u32>),
    User,
    OtherTurn,
}

impl Owner {
    /// Whether an undo of the turn has to do with the change.
    pub fn concerns_turn(self) -> bool {
        matches!(self, Self::Turn(_) | Self::Unclear(_))
    }

    pub fn call(self) -> Option<u32> {
        match self {
            Self::Turn(call) | Self::Unclear(call) => call,
            Self::User | Self::OtherTurn => None,
        }
    }
}

/// The owner of each path that differs in a span. Most spans have one owner for all of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owners {
    usual: Owner,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    exceptions: BTreeMap<StoredPath, Owner>,
}

impl Owners {
    pub fn all(owner: Owner) -> Self {
        Self { usual: owner, exceptions: BTreeMap::new() }
    }

    pub fn new(by_path: &[(&RelPath, Owner)]) -> Self {
        let mut counts = BTreeMap::<Owner, usize>::new();
        for (_, owner) in by_path {
            *counts.entry(*owner).or_default() += 1;
        }
        let most_common = counts.into_iter().max_by_key(|(_, count)| *count);
        let mut owners = Self::all(most_common.map_or(Owner::User, |(owner, _)| owner));
        for &(path, owner) in by_path.iter().filter(|(_, owner)| *owner != owners.usual) {
            owners.exceptions.insert(StoredPath(path.clone()), owner);
        }
        owners
    }

    fn of(&self, path: &RelPath) -> Owner {
        self.exceptions.get(&StoredPath(path.clone())).copied().unwrap_or(self.usual)
    }

    pub fn includes_call(&self, number: u32) -> bool {
        self.exceptions.values().chain([&self.usual]).any(|owner| owner.call() == Some(number))
    }
}

/// What each turn that was open had touched. Only format 1 wrote these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claims {
    own: Paths,
    others: Vec<Paths>,
}

impl Claims {
    fn owner(&self, delta: &Delta) -> Owner {
        let covers = |touched: &Paths| touched.iter().any(|path| delta.is_named_by(&path.0));
        match (covers(&self.own), self.others.iter().filter(|touched| covers(touched)).count()) {
            (true, rivals) if rivals == 0 || delta.is_new_folder() => Owner::Turn(None),
            (false, 1) => Owner::OtherTurn,
            _ => Owner::Unclear(None),
        }
    }
}
