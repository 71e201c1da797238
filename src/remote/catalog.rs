//! The object that says what one history consists of, and the names of things on a remote.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::clock::{self, SECOND, Time};
use crate::turn::transfer::Contents;

/// Says which format a remote has, and shows whether a key is the right one.
pub const MARKER: &str = "ckpt-remote";
pub const FORMAT: u32 = 1;

// Below each of these is a folder for each name, in disguise.
/// Has a folder for each history, with its catalog.
pub const CATALOGS: &str = "catalogs";
/// Has a folder for each history, with the packs that it has uploaded. Others may rely on them too.
pub const PACKS: &str = "packs";
/// Has the lists of the packs that prunes are about to remove.
pub const DOOMED: &str = "doomed";

#[derive(Serialize, Deserialize)]
pub struct Catalog {
    /// The name of its own object, so that it cannot be passed off as another.
    pub object: String,
    /// The catalogs that it takes the place of. They are left behind if a push is cut off.
    pub replaces: Vec<String>,
    pub name: String,
    pub id: String,
    pub machine: String,
    /// In seconds since the epoch.
    pub pushed: i64,
    pub last_turn: u64,
    /// Whether it has a pinned turn or an open finding, and so outlasts `max_age`.
    pub is_kept: bool,
    /// Of its packs together.
    pub size: u64,
    pub packs: Vec<String>,
    pub contents: Contents,
    /// The ids of the histories that it descends from.
    #[serde(default)]
    pub ancestors: BTreeSet<String>,
    /// Where it stands among the histories, if no file has changed since an earlier catalog.
    #[serde(default)]
    pub idle_since: Option<Rank>,
}

/// The greatest is the newest history, which is the one that a pull takes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank {
    /// In seconds since the epoch, by the server's clock.
    written: i64,
    /// Decides between pushes that the server dates alike.
    name: String,
}

impl Rank {
    pub fn of(object: &str, written: i64) -> Self {
        Self { written, name: object.rsplit('/').next().unwrap_or_default().to_owned() }
    }

    /// For a catalog that the server does not have. Its name says when it was made.
    pub fn by_name(object: &str) -> Self {
        let name = Self::of(object, 0).name;
        let made = name.get(..16).and_then(|digits| i64::from_str_radix(digits, 16).ok());
        Self { written: made.unwrap_or_default() / SECOND, name }
    }
}

/// One store's turns on a remote, as they are shown.
#[derive(Clone, Serialize)]
pub struct History {
    pub name: String,
    pub id: String,
    pub machine: String,
    pub pushed: Time,
    pub last_turn: u64,
    pub size: u64,
}

impl Catalog {
    /// `written` is when the server took it.
    pub fn rank(&self, written: i64) -> Rank {
        self.idle_since.clone().unwrap_or_else(|| Rank::of(&self.object, written))
    }

    /// Copies of one sandbox that push at the same moment share an id until their next push. So if one
    /// of the `others` has it too, the id is shown with more of the object's name.
    pub fn describe(&self, others: &[Self]) -> History {
        let is_shared =
            others.iter().any(|other| other.id == self.id && other.object != self.object);
        let id = if is_shared { place_of(&self.object) } else { &self.id }.to_owned();
        let Self { pushed, last_turn, size, .. } = *self;
        let (name, machine) = (self.name.clone(), self.machine.clone());
        History { name, id, machine, pushed: Time(pushed), last_turn, size }
    }
}

/// The end of a catalog's name: its history's id, a slash, and what tells it from that history's others.
pub fn place_of(object: &str) -> &str {
    object.splitn(3, '/').nth(2).unwrap_or_default()
}

/// The id of the history that the catalog `object` is of.
pub fn id_in(object: &str) -> &str {
    folder_of(place_of(object))
}

pub fn folder_of(object: &str) -> &str {
    object.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn fresh_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

/// Later names sort after earlier ones.
pub fn fresh_name() -> String {
    format!("{:016x}{}", clock::nanoseconds(), fresh_id())
}
