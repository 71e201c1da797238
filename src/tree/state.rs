//! What stands at a path, as far as it is known. These types are the stored format.

use std::collections::BTreeMap;
use std::fmt;

use bstr::BString;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::disk::{Kind, RelPath, Stat};
use crate::project::guard::Skip;

/// The BLAKE3 of an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub [u8; 32]);

impl Id {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

impl From<blake3::Hash> for Id {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from(self.0).to_hex()[..16])
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_str(&blake3::Hash::from(self.0).to_hex()),
            false => serializer.serialize_bytes(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = match deserializer.is_human_readable() {
            true => blake3::Hash::from_hex(<&str>::deserialize(deserializer)?).ok().map(Self::from),
            false => <&[u8]>::deserialize(deserializer)?.try_into().ok().map(Self),
        };
        id.ok_or_else(|| D::Error::custom("not a BLAKE3 hash"))
    }
}

/// The parts of a stat that any change to a file moves. Nobody can set a ctime back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub mtime: i64,
    pub ctime: i64,
    pub inode: u64,
}

impl From<&Stat> for Stamp {
    fn from(&Stat { size, mtime, ctime, inode, .. }: &Stat) -> Self {
        Self { size, mtime, ctime, inode }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Absent,
    File {
        id: Id,
        mode: u32,
        size: u64,
    },
    Symlink {
        target: BString,
    },
    Folder {
        mode: u32,
    },
    /// Something may be there, and it was not saved. A folder, and what is under one, has no stamp.
    Skipped {
        why: Skip,
        stamp: Option<Stamp>,
    },
}

impl State {
    pub fn skipped(why: Skip, stat: &Stat) -> Self {
        Self::Skipped { why, stamp: (stat.kind != Kind::Folder).then(|| stat.into()) }
    }

    pub const UNREADABLE: Self = Self::Skipped { why: Skip::Unreadable, stamp: None };

    pub fn skip(&self) -> Option<Skip> {
        match self {
            Self::Skipped { why, .. } => Some(*why),
            _ => None,
        }
    }

    pub fn is_ignored(&self) -> bool {
        self.skip().is_some_and(Skip::is_ignored)
    }

    /// Whether a rule keeps a scan from holding it.
    pub fn is_excluded(&self) -> bool {
        self.is_ignored() || matches!(self.skip(), Some(Skip::Model | Skip::Archive))
    }

    /// Whether only a rule or a setting keeps a scan from holding it.
    pub fn is_out_of_reach(&self) -> bool {
        self.is_excluded() || self.skip() == Some(Skip::ExceedsSizeLimit)
    }

    /// Whether it exists, and can be written again.
    pub fn is_held(&self) -> bool {
        !matches!(self, Self::Absent | Self::Skipped { .. })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn content(&self) -> Option<Id> {
        match self {
            Self::File { id, .. } => Some(*id),
            _ => None,
        }
    }

    /// The state of a path below this one that no tree lists.
    pub fn below(&self) -> Self {
        match self {
            Self::Skipped { why, stamp: None } => Self::Skipped { why: *why, stamp: None },
            _ => Self::Absent,
        }
    }
}

/// One name in a tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: BString,
    pub state: State,
    /// What a folder holds.
    pub tree: Option<Id>,
}

/// States that override a tree's: what a scan does not reach, and what ckpt has just written.
pub type Overlay = BTreeMap<RelPath, State>;
