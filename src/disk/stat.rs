//! What stands at a name.

use std::{fmt, io};

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Symlink,
    /// A socket, pipe or device. These are never opened.
    Special,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File => "a file",
            Self::Folder => "a folder",
            Self::Symlink => "a symlink",
            Self::Special => "a socket, pipe or device",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub kind: Kind,
    /// Permission bits only.
    pub mode: u32,
    pub size: u64,
    /// Nanoseconds since the epoch, like `ctime`.
    pub mtime: i64,
    pub ctime: i64,
    pub inode: u64,
    pub owner: (u32, u32),
}

/// Something of the wrong kind stands in the way. It travels inside an [`io::Error`].
#[derive(Debug)]
pub struct Obstacle {
    name: String,
    pub kind: Kind,
}

impl Obstacle {
    pub fn error(name: &[u8], kind: Kind) -> io::Error {
        io::Error::other(Self { name: text::from_bytes(name), kind })
    }

    pub fn behind(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is {}", self.name, self.kind)
    }
}

impl std::error::Error for Obstacle {}
