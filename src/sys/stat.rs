//! What stands at a name.

use std::fmt;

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
