//! What reading a command tells.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::aim::Aim;
use super::target::Target;

/// Among the names of the files that a program writes, this stands for all.
pub const ANYTHING: &str = "*";

#[derive(Debug, Default)]
pub struct Reach {
    pub certainty: Certainty,
    /// Sorted, so a folder comes before what is in it.
    pub targets: Vec<Target>,
    /// What it overwrites, or may delete. Each is a target that is written, or lies in one.
    pub at_stake: Vec<PathBuf>,
    /// The names of files that it writes without being told, wherever in the project they are. One that ends in
    /// `/` is a folder's.
    pub writes: BTreeSet<&'static str>,
    pub beyond: Vec<OutOfSight>,
    /// It has git throw uncommitted work away, with no commit or stash before that.
    pub discards_work: bool,
}

/// How much of what a command does is known. A script has the greatest value among its commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    OnlyReads,
    /// It builds or tests, or does no more than the rest of its reach says.
    #[default]
    Known,
    Unknown,
}

/// Something that a command does where no checkpoint sees it.
#[derive(Debug)]
pub struct OutOfSight {
    /// It follows "would", and has none of the user's text in it.
    pub what: &'static str,
    pub harm: Harm,
    /// The simple command or the statement that does it, as it was typed.
    pub typed: String,
    pub aim: Aim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// It is done to the project's database, and that is a file which checkpoints may well hold.
    InFile,
    Changes,
    Destroys,
}
