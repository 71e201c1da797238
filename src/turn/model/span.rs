//! The stretches of the timeline that a turn's changes are read from.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::disk::StoredPath;
use crate::tree::Checkpoint;

pub type Paths = BTreeSet<StoredPath>;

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
