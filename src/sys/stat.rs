//! What stands at a name.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

/// The user and the group that a file belongs to.
pub type Account = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub kind: Kind,
    /// Permission bits only.
    pub mode: u32,
    pub size: u64,
    /// Nanoseconds since the epoch, like `ctime`.
    pub mtime: i64,
    pub ctime: i64,
    pub inode: u64,
    pub owner: Account,
    /// Whether OneDrive, iCloud or their like has the file's content, and a read would fetch it.
    pub is_placeholder: bool,
}

impl Stat {
    /// Whether a write at `now` would move this stat. One in the same tick of the file system's
    /// clock as the last write leaves it as it was.
    pub fn is_settled_at(&self, now: i64) -> bool {
        const SECOND: i64 = 1_000_000_000;
        let tick = if self.ctime % SECOND == 0 { 3 * SECOND } else { SECOND / 50 };
        self.ctime < now.saturating_sub(tick) && self.mtime.abs_diff(now) >= tick.unsigned_abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `now` may come from a trace's log, and so be any number.
    #[test]
    fn a_stat_is_settled_once_a_tick_has_passed() {
        let stat = Stat {
            kind: Kind::File,
            mode: 0o644,
            size: 0,
            mtime: 1,
            ctime: 1,
            inode: 1,
            owner: (0, 0),
            is_placeholder: false,
        };
        let times = [i64::MIN, 1, 20_000_001, 20_000_002, i64::MAX];
        assert_eq!(times.map(|now| stat.is_settled_at(now)), [false, false, false, true, true]);
    }
}
