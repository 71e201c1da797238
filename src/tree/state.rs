//! What stands at a path, as far as it is known. These types are the stored format.

use std::collections::BTreeMap;
use std::fmt;

use bstr::BString;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::disk::{Account, Kind, RelPath, Stat};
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

impl Stamp {
    /// In place of a size, it says that the stamp is a folder's.
    const FOLDER: u64 = u64::MAX;

    /// The parts of a stat that a rename leaves as they are.
    pub fn lasting(stat: &Stat) -> Self {
        let size = if stat.kind == Kind::Folder { Self::FOLDER } else { stat.size };
        Self { size, ctime: 0, ..stat.into() }
    }

    /// For content that no file has. It only tells that from other content.
    pub fn standing_for(content: Id, size: u64) -> Self {
        Self {
            size,
            inode: content.0.first_chunk().map_or(0, |start| u64::from_le_bytes(*start)),
            ..Self::default()
        }
    }

    pub fn is_of_folder(self) -> bool {
        self.size == Self::FOLDER
    }

    /// Whether `stat` is of the same file or folder, unchanged but for its name.
    pub fn survives_in(self, stat: &Stat) -> bool {
        Self { ctime: 0, ..self } == Self::lasting(stat)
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
    /// Something may be there, and it was not saved. What is under a folder has no stamp, and the
    /// folder has one only in the data area.
    Skipped {
        why: Skip,
        stamp: Option<Stamp>,
    },
}

impl State {
    pub fn skipped(why: Skip, stat: &Stat) -> Self {
        Self::Skipped { why, stamp: (stat.kind != Kind::Folder).then(|| stat.into()) }
    }

    /// For a file that is only in the cloud. It is as it was `last` seen, if only its content has left the disk since.
    pub fn of_placeholder(stat: &Stat, last: Option<(Stamp, &Self)>) -> Self {
        match last {
            Some((stamp, state)) if state.is_held() && stamp.survives_in(stat) => state.clone(),
            _ => Self::Skipped { why: Skip::InCloud, stamp: Some(Stamp::lasting(stat)) },
        }
    }

    pub const UNREADABLE: Self = Self::Skipped { why: Skip::Unreadable, stamp: None };

    pub fn skip(&self) -> Option<Skip> {
        match self {
            Self::Skipped { why, .. } => Some(*why),
            _ => None,
        }
    }

    pub fn stamp(&self) -> Option<Stamp> {
        if let Self::Skipped { stamp, .. } = self { *stamp } else { None }
    }

    pub fn is_unreadable(&self) -> bool {
        self.skip() == Some(Skip::Unreadable)
    }

    pub fn is_in_cloud(&self) -> bool {
        self.skip() == Some(Skip::InCloud)
    }

    pub fn is_ignored(&self) -> bool {
        self.skip().is_some_and(Skip::is_ignored)
    }

    /// Whether a rule keeps a scan from holding it.
    pub fn is_excluded(&self) -> bool {
        self.is_ignored()
            || matches!(self.skip(), Some(Skip::Model | Skip::Archive | Skip::Database))
    }

    /// Whether only a rule or a setting keeps a scan from holding it.
    pub fn is_out_of_reach(&self) -> bool {
        self.is_excluded()
            || matches!(
                self.skip(),
                Some(Skip::ExceedsSizeLimit | Skip::OverBudget | Skip::NotYetSaved)
            )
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

    pub fn with_mode(self, mode: u32) -> Self {
        match self {
            Self::File { id, size, .. } => Self::File { id, mode, size },
            Self::Folder { .. } => Self::Folder { mode },
            other => other,
        }
    }

    /// Whether `other` is the same folder or file, whatever its mode.
    pub fn is_but_for_mode(&self, other: &Self) -> bool {
        self.is_folder() && other.is_folder()
            || self.content().is_some_and(|id| other.content() == Some(id))
    }

    /// Zero for what is not a file that is held.
    pub fn size(&self) -> u64 {
        if let Self::File { size, .. } = *self { size } else { 0 }
    }

    /// The state of a path below this one that no tree lists.
    pub fn below(&self) -> Self {
        match self {
            Self::Skipped { why, stamp } if stamp.is_none_or(Stamp::is_of_folder) => {
                Self::Skipped { why: *why, stamp: None }
            }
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
    /// Whose it is, if that is not whose its folder is. These are stored after the last entry.
    #[serde(skip)]
    pub owner: Option<Account>,
}

impl Entry {
    /// `entries` are those of one tree, which has them in order.
    pub(super) fn find<'a>(entries: &'a [Self], name: &[u8]) -> Option<&'a Self> {
        entries.binary_search_by(|entry| entry.name[..].cmp(name)).ok().map(|at| &entries[at])
    }
}

/// States that override a tree's: what a scan does not reach, and what ckpt has just written.
pub type Overlay = BTreeMap<RelPath, State>;
