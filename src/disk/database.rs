//! A database that is one file and its companions: which those are, and copying them while it is in use.
//!
//! No writer may fail because of that. A SQLite reader's locks stop no writer that has a write-ahead log.
//! While they are held, the main file stays as it is and the log only grows, so copies of the two are a
//! committed state. Any other database is only watched while it is read.

use std::thread;
use std::time::{Duration, Instant};

use super::engines::{self, Engine};
use super::{Dir, Reader, RelPath, Stat};
use crate::sys::{self, RangeLock};

pub const WAL: &str = "-wal";
pub const JOURNAL: &str = "-journal";
/// The companions that hold part of the content.
pub const LOGS: [&str; 3] = [WAL, ".wal", JOURNAL];
const WAL_INDEX: &str = "-shm";
/// LMDB's names for its two files, where it is given a folder.
const LMDB_DATA: &[u8] = b"data.mdb";
const LMDB_LOCK: &[u8] = b"lock.mdb";

/// In SQLite's main file, as a start and a length. A writer locks the first before it writes there.
const PENDING: (i32, i32) = (0x4000_0000, 1);
const SHARED: (i32, i32) = (0x4000_0002, 510);
/// In its index. The first stops a checkpoint, and the second stops a restart of the log.
const READ_MARKS: (i32, i32) = (123, 2);
const PATIENCE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_micros(200);
/// Up to this size, a file can be copied to memory between two commits.
const QUICKLY_READ: u64 = 32 << 20;
/// Every commit changes a counter in it.
const FIRST_PAGE: u64 = 4096;

/// The name of the database that a file called `name` would be a companion of.
pub fn owner_of(name: &[u8]) -> Option<&[u8]> {
    let of_lmdb = match name {
        LMDB_LOCK => Some(LMDB_DATA),
        _ => name.strip_suffix(b"-lock").filter(|owner| engines::is_named_as_lmdb(owner)),
    };
    of_lmdb.or_else(|| {
        LOGS.iter().chain([&WAL_INDEX]).find_map(|suffix| name.strip_suffix(suffix.as_bytes()))
    })
}

/// Whether it is the companion through which connections take turns. An engine builds that again, so it is
/// never stored.
pub fn is_index(name: &[u8]) -> bool {
    owner_of(name).is_some_and(|owner| index_beside(owner) == name)
}

pub fn beside(database: &[u8], suffix: &str) -> Vec<u8> {
    [database, suffix.as_bytes()].concat()
}

/// The database that `path` would be a companion of.
pub fn owner_at(path: &RelPath) -> Option<RelPath> {
    let name = owner_of(path.name()).filter(|name| RelPath::is_name(name))?;
    Some(path.parent().join(name))
}

pub fn logs_of(main: &RelPath) -> [RelPath; 3] {
    LOGS.map(|suffix| main.parent().join(beside(main.name(), suffix)))
}

pub fn index_of(main: &RelPath) -> RelPath {
    main.parent().join(index_beside(main.name()))
}

pub fn index_beside(name: &[u8]) -> Vec<u8> {
    match name {
        LMDB_DATA => LMDB_LOCK.to_vec(),
        _ => beside(name, if engines::is_named_as_lmdb(name) { "-lock" } else { WAL_INDEX }),
    }
}

/// `None` unless `name` is a database's main file.
pub fn open(dir: &Dir, name: &[u8]) -> Option<(Reader, &'static Engine)> {
    let file = dir.reader(name).ok()?.filter(|file| Engine::could_have(name, file.stat.size))?;
    let start = file.read_range(0, engines::START as u64).ok()?;
    let has_companion = || {
        let mut companions =
            LOGS.iter().map(|suffix| beside(name, suffix)).chain([index_beside(name)]);
        companions.any(|companion| matches!(dir.stat(companion), Ok(Some(_))))
    };
    let engine = |has_companion| Engine::of_file(name, file.stat.size, &start, has_companion);
    engine(false).or_else(|| engine(has_companion())).map(|engine| (file, engine))
}

/// Whether `name` is a companion of a database in `dir`.
pub fn is_companion(dir: &Dir, name: &[u8]) -> bool {
    owner_of(name).is_some_and(|database| open(dir, database).is_some())
}

/// Whether the file at `path` makes sense only with others that are there now.
pub fn is_only_a_part(top: &Dir, path: &RelPath) -> bool {
    let is_engines = |(folder, name): (RelPath, &[u8])| {
        let engine = top.descend(&folder).ok().flatten().and_then(|dir| Engine::of_dir(&dir));
        engine.is_some_and(|engine| engine.owns(name))
    };
    let has_log =
        |dir: &Dir| stats(dir, path.name())[1..LOGS.len()].iter().any(|log| has_content(*log));
    path.ancestors().zip(path.names()).any(is_engines)
        || top.descend(&path.parent()).ok().flatten().is_some_and(|dir| {
            is_companion(&dir, path.name()) || has_log(&dir) && open(&dir, path.name()).is_some()
        })
}

/// Keeps a database still for as long as it lives, or else tells whether that has been so.
pub struct Stillness<'a> {
    dir: &'a Dir,
    name: &'a [u8],
    file: Reader,
    _index: Option<Reader>,
    is_locked: bool,
    /// The main file and then its logs, once the locks were taken.
    stats: [Option<Stat>; 4],
}

impl<'a> Stillness<'a> {
    /// `None` if `name` is no database.
    pub fn take(dir: &'a Dir, name: &'a [u8]) -> Option<Self> {
        let ((file, _), deadline) = (open(dir, name)?, Instant::now() + PATIENCE);
        let lock = |file: &Reader, (start, length)| loop {
            match sys::try_lock_range(&file.file, RangeLock::Shared, start, length) {
                Some(false) if Instant::now() < deadline => thread::sleep(PAUSE),
                outcome => return outcome == Some(true),
            }
        };
        // An index that no connection has locked is left over, and the next connection makes a new one.
        let index = dir
            .reader(beside(name, WAL_INDEX))
            .ok()
            .flatten()
            .filter(|index| sys::locker(&index.file).is_some());
        let is_locked = index.as_ref().is_some_and(|index| {
            let is_reader = lock(&file, PENDING) && lock(&file, SHARED);
            sys::try_lock_range(&file.file, RangeLock::Unlocked, PENDING.0, PENDING.1);
            is_reader && lock(index, READ_MARKS)
        });
        Some(Self { dir, name, file, _index: index, is_locked, stats: stats(dir, name) })
    }

    pub fn stat(&self) -> Stat {
        self.stats[0].unwrap_or(self.file.stat)
    }

    /// A copy of a small main file that was all there is, with its stat. Storing a file takes too long to
    /// fit between a busy writer's commits, and copying it to memory does not.
    pub fn copy_between_commits(&self) -> Option<(Reader, Stat)> {
        let deadline = Instant::now() + PATIENCE;
        let at_rest = || {
            let [main, logs @ ..] = stats(self.dir, self.name);
            let first_page = self.file.read_range(0, FIRST_PAGE).ok()?;
            let is_written =
                logs.into_iter().any(has_content) || sys::is_range_locked(&self.file.file, PENDING);
            main.filter(|stat| !is_written && stat.inode == self.file.stat.inode)
                .zip(Some(first_page))
        };
        while !self.is_locked && self.stat().size <= QUICKLY_READ && Instant::now() < deadline {
            match at_rest() {
                Some(before) => {
                    let (copy, _) =
                        Reader::anonymous(|copy| std::io::copy(&mut self.file.seek(0)?, copy))
                            .ok()?;
                    if at_rest().as_ref() == Some(&before) {
                        return Some((copy, before.0));
                    }
                }
                // Nobody is writing, or a transaction has been left open.
                None if stats(self.dir, self.name) == self.stats => {
                    thread::sleep(PAUSE * 25);
                    if stats(self.dir, self.name) == self.stats {
                        return None;
                    }
                }
                None => thread::sleep(PAUSE),
            }
        }
        None
    }

    /// Whether each log with content is among `names`.
    pub fn has_no_log_but(&self, names: &[&[u8]]) -> bool {
        let mut logs = LOGS.iter().zip(&self.stats[1..]);
        logs.all(|(suffix, stat)| {
            !has_content(*stat) || names.contains(&&beside(self.name, suffix)[..])
        })
    }

    /// Whether all that has been read meanwhile belongs together. A rollback journal fits a main file that
    /// has not changed, however far it has got.
    pub fn has_held(&self) -> bool {
        let compared = if self.is_locked { ..1 } else { ..LOGS.len() };
        stats(self.dir, self.name)[compared] == self.stats[compared]
    }
}

fn has_content(log: Option<Stat>) -> bool {
    log.is_some_and(|stat| stat.size > 0)
}

fn stats(dir: &Dir, name: &[u8]) -> [Option<Stat>; 4] {
    ["", LOGS[0], LOGS[1], JOURNAL].map(|suffix| dir.stat(beside(name, suffix)).ok().flatten())
}

/// How much a SQLite database holds, as far as the start of its main file tells.
pub struct Fullness {
    /// A page that was freed may still count.
    pub rows: u64,
    pub free_pages: u32,
}

impl Fullness {
    pub fn of(start: &[u8]) -> Option<Self> {
        const TABLE_LEAF: u8 = 13;
        let header = start.first_chunk::<100>().filter(|header| engines::is_sqlite(&header[..]))?;
        let page_size = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 1 << 16,
            size => usize::from(size).max(512),
        };
        let leaves = start.chunks_exact(page_size).filter(|page| page[0] == TABLE_LEAF);
        let rows = leaves.map(|page| u64::from(u16::from_be_bytes([page[3], page[4]]))).sum();
        Some(Self { rows, free_pages: u32::from_be_bytes(*header[36..].first_chunk()?) })
    }
}
