//! Reading a file that another process may be writing.

use std::time::Duration;
use std::{io, thread};

use blake3::Hash;

use super::Reader;
use crate::{clock, sys};

/// For a warning, after the path: when such a file is saved, and when its copy is used.
pub const KEPT_CHANGING: &str =
    "it kept changing while it was being saved, so that copy may be torn";

const ATTEMPTS: usize = 3;
const PAUSE: Duration = Duration::from_millis(5);
/// A write through a memory map moves the file's times unless the page is dirty already, and pages
/// are cleaned every half minute. So a file whose times are this old has had no such write.
const MAPS_SHOW_AFTER_NANOS: i64 = 600_000_000_000;

/// What reading a whole file gave.
pub struct Reading<T> {
    pub hash: Hash,
    pub value: T,
    /// The file changed during every attempt, so these bytes may never have stood in it together.
    pub may_be_torn: bool,
    /// Some process could change the file without moving its stat.
    pub may_be_mapped: bool,
}

impl Reader {
    /// Repeats `read` until the file has held still throughout. `read` returns the hash of the bytes
    /// that it got, and whatever it has made of them.
    pub fn read_steadily<T>(
        &self,
        mut read: impl FnMut() -> io::Result<(Hash, T)>,
    ) -> io::Result<Reading<T>> {
        let is_recent =
            clock::nanoseconds().saturating_sub(self.stat.ctime) < MAPS_SHOW_AFTER_NANOS;
        let may_be_mapped = is_recent && self.is_open_for_writing();
        let (mut before, mut attempts) = (self.stat, 0);
        loop {
            let does_stat_tell = !may_be_mapped && before.is_settled_at(clock::nanoseconds());
            let (hash, value) = read()?;
            let after = sys::stat(&self.file)?;
            let is_steady = after == before && (does_stat_tell || self.hash()? == hash);
            attempts += 1;
            if is_steady || attempts == ATTEMPTS {
                return Ok(Reading { hash, value, may_be_torn: !is_steady, may_be_mapped });
            }
            thread::sleep(PAUSE);
            before = sys::stat(&self.file)?;
        }
    }

    /// False where the system does not tell.
    pub fn is_open_for_writing(&self) -> bool {
        sys::is_open_for_writing(&self.file)
    }
}
