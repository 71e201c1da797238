//! SQLite databases: which files make up one, and keeping it still while they are copied.
//!
//! ckpt does not link SQLite. It takes the locks that a reading connection takes, at the offsets that
//! SQLite's file format fixes. While they are held, no connection changes the main file, and the
//! write-ahead log only grows. So copies of the two are a committed state, whenever each was made.

use std::thread;
use std::time::{Duration, Instant};

use super::{Dir, Reader, RelPath, Stat};
use crate::sys::{self, RangeLock};

/// The files beside a database that hold part of its content.
pub const LOGS: [&str; 2] = ["-wal", "-journal"];
/// An index of the write-ahead log. SQLite builds it again, so it is never stored.
pub const INDEX: &str = "-shm";

pub const HEADER: &[u8] = b"SQLite format 3\0";
const SMALLEST_PAGE: u64 = 512;
/// In the main file, as a start and a length. A writer that waits for readers locks this byte.
const PENDING: (i32, i32) = (0x4000_0000, 1);
const SHARED: (i32, i32) = (0x4000_0002, 510);
/// In the index. The first stops a checkpoint, and the second stops a restart of the log.
const READ_MARKS: (i32, i32) = (123, 2);
const PATIENCE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_micros(200);

/// The name of the database that a file called `name` would stand beside.
pub fn owner_of(name: &[u8]) -> Option<&[u8]> {
    LOGS.iter().chain([&INDEX]).find_map(|suffix| name.strip_suffix(suffix.as_bytes()))
}

pub fn beside(database: &[u8], suffix: &str) -> Vec<u8> {
    [database, suffix.as_bytes()].concat()
}

/// The database that `path` would be a log or the index of.
pub fn owner_at(path: &RelPath) -> Option<RelPath> {
    let name = owner_of(path.name()).filter(|name| RelPath::is_name(name))?;
    Some(path.parent().join(name))
}

/// The main file at `path` and its logs.
pub fn parts(path: &RelPath) -> [RelPath; 3] {
    ["", LOGS[0], LOGS[1]].map(|suffix| path.parent().join(beside(path.name(), suffix)))
}

pub fn index_of(path: &RelPath) -> RelPath {
    path.parent().join(beside(path.name(), INDEX))
}

/// Most files can be told from a database without being opened.
pub fn could_have_size(size: u64) -> bool {
    size > 0 && size.is_multiple_of(SMALLEST_PAGE)
}

pub fn open(dir: &Dir, name: &[u8]) -> Option<Reader> {
    let file = dir.reader(name).ok()??;
    (file.read_range(0, HEADER.len() as u64).ok()? == HEADER).then_some(file)
}

/// Whether `name` is a log or the index of a database in `dir`.
pub fn is_sidecar(dir: &Dir, name: &[u8]) -> bool {
    owner_of(name).is_some_and(|database| open(dir, database).is_some())
}

/// Keeps a database still for as long as it lives.
pub struct Stillness<'a> {
    dir: &'a Dir,
    name: &'a [u8],
    file: Reader,
    _index: Option<Reader>,
    is_locked: bool,
    /// The main file and its logs, once the locks were taken.
    stats: [Option<Stat>; 3],
}

impl<'a> Stillness<'a> {
    /// `None` if `name` is no database. Where the locks cannot be had, it only watches.
    pub fn take(dir: &'a Dir, name: &'a [u8]) -> Option<Self> {
        let (file, deadline) = (open(dir, name)?, Instant::now() + PATIENCE);
        let lock = |file: &Reader, (start, length)| loop {
            match sys::try_lock_range(&file.file, RangeLock::Shared, start, length) {
                Some(false) if Instant::now() < deadline => thread::sleep(PAUSE),
                outcome => return outcome == Some(true),
            }
        };
        let mut is_locked = lock(&file, PENDING) && lock(&file, SHARED);
        sys::try_lock_range(&file.file, RangeLock::Unlocked, PENDING.0, PENDING.1);
        let index = dir.reader(beside(name, INDEX)).ok().flatten();
        if let Some(index) = &index {
            is_locked = is_locked && lock(index, READ_MARKS);
        }
        let stats = stats(dir, name);
        // A connection that opens the database later makes a new index, on which nothing is locked.
        let has_unguarded_log = index.is_none() && stats[1].is_some();
        Some(Self {
            dir,
            name,
            file,
            _index: index,
            is_locked: is_locked && !has_unguarded_log,
            stats,
        })
    }

    pub fn stat(&self) -> Stat {
        self.stats[0].unwrap_or(self.file.stat)
    }

    /// Whether the main file is all there is to the content that is committed.
    pub fn stands_alone(&self) -> bool {
        let has_content = |log: Option<Stat>| log.is_some_and(|stat| stat.size > 0);
        // While a reader's lock is held, a rollback journal has only what the main file has too.
        !has_content(self.stats[1]) && (self.is_locked || !has_content(self.stats[2]))
    }

    /// Whether all that has been read meanwhile belongs together.
    pub fn has_held(&self) -> bool {
        let now = stats(self.dir, self.name);
        now[0] == self.stats[0] && (self.is_locked || now == self.stats)
    }
}

fn stats(dir: &Dir, name: &[u8]) -> [Option<Stat>; 3] {
    ["", LOGS[0], LOGS[1]].map(|suffix| dir.stat(beside(name, suffix)).ok().flatten())
}

/// How much a database holds, as far as the start of its main file tells.
pub struct Fullness {
    /// A page that was freed may still count.
    pub rows: u64,
    pub free_pages: u32,
}

impl Fullness {
    pub fn of(start: &[u8]) -> Option<Self> {
        const TABLE_LEAF: u8 = 13;
        let header = start.first_chunk::<100>().filter(|it| it.starts_with(HEADER))?;
        let page_size = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 1 << 16,
            size => usize::from(size).max(512),
        };
        let leaves = start.chunks_exact(page_size).filter(|page| page[0] == TABLE_LEAF);
        let rows = leaves.map(|page| u64::from(u16::from_be_bytes([page[3], page[4]]))).sum();
        Some(Self { rows, free_pages: u32::from_be_bytes(*header[36..].first_chunk()?) })
    }
}
