//! The file that lets a snap get by with one sync.
//!
//! A snap appends all that it is about to write, and syncs that. Its copy, twin, manifest and row then
//! need no sync, since they can be written again from here. A last line says that they were written,
//! and since which start of the system. As long as that is the current one, no power cut has come
//! between, and nobody has to read any further.

use std::io::{self, Write};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::seal::{scramble, unscramble};
use crate::disk::{self, Dir, RelPath};
use crate::project::log::LogRow;
use crate::sys;
use crate::text::digest;

const FILE: &str = "redo";
/// At this length, all that it lists is synced, and it is emptied.
pub const FULL: u64 = 256 << 10;
/// A change that is larger is synced where it belongs, and not written twice.
pub const MAX_RECORD: u64 = 128 << 10;
const WRITTEN_SINCE: &str = "written since ";

/// A change to one bucket.
#[derive(Serialize, Deserialize)]
pub struct Redo {
    #[serde(with = "disk::exact")]
    pub path: RelPath,
    /// The hash of the manifest that this one follows.
    pub follows: Option<String>,
    pub manifest: String,
    pub manifest_mode: u32,
    /// The name of the copy that it adds, whose twin comes with it.
    pub copy: Option<String>,
    #[serde(skip)]
    pub twin: Vec<u8>,
    pub prune: Option<String>,
    pub row: Option<LogRow>,
    /// The log's length before that row.
    pub log_length: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Empty,
    /// All that it lists has been written, and may not be durable.
    Written,
    /// The same, but the system has been started again since.
    Restarted,
    /// A command was cut short.
    Unfinished,
}

pub fn length(own: &Dir) -> u64 {
    own.stat(FILE).ok().flatten().map_or(0, |stat| stat.size)
}

pub fn standing(own: &Dir) -> Standing {
    let Ok(Some(file)) = own.reader(FILE) else { return Standing::Empty };
    let tail = file.read_range(file.stat.size.saturating_sub(128), 128).unwrap_or_default();
    let last = tail.strip_suffix(b"\n").and_then(|tail| unscramble(tail.lines().next_back()?));
    match last.as_deref().and_then(|line| line.strip_prefix(WRITTEN_SINCE.as_bytes())) {
        _ if file.stat.size == 0 => Standing::Empty,
        Some(boot) if sys::boot_id().is_some_and(|now| now.as_bytes() == boot) => Standing::Written,
        Some(_) => Standing::Restarted,
        None => Standing::Unfinished,
    }
}

/// Once this has returned, the changes are made, whatever happens.
pub fn append(own: &Dir, changes: &[Redo]) -> io::Result<()> {
    let mut lines = Vec::new();
    for change in changes {
        let body = [&scramble(&serde_json::to_vec(change)?)[..], b"\t", &change.twin].concat();
        lines.extend([&scramble(digest(&body).as_bytes())[..], b"\t", &body, b"\n"].concat());
    }
    let mut file = own.appender(FILE)?;
    if file.reader().stat.size == 0 {
        own.sync()?;
    }
    file.write_all(&lines)?;
    file.sync()
}

pub fn sync(own: &Dir) -> io::Result<()> {
    own.appender(FILE)?.sync()
}

pub fn note_written(own: &Dir, boot: &str) -> io::Result<()> {
    let line = scramble(format!("{WRITTEN_SINCE}{boot}").as_bytes());
    own.appender(FILE)?.write_all(&[&line[..], b"\n"].concat())
}

/// Oldest first. A line that is torn was never synced, and so never happened.
pub fn read(own: &Dir) -> io::Result<Vec<Redo>> {
    Ok(parse(&own.read(FILE)?.unwrap_or_default()))
}

pub fn parse(bytes: &[u8]) -> Vec<Redo> {
    let decode = |line: &[u8]| {
        let (sum, body) = line.split_once_str("\t")?;
        let (json, twin) =
            body.split_once_str("\t").filter(|_| sum == scramble(digest(body).as_bytes()))?;
        Some(Redo { twin: twin.to_vec(), ..serde_json::from_slice(&unscramble(json)?).ok()? })
    };
    bytes.split_str("\n").filter_map(decode).collect()
}

/// The caller has made all that it lists durable.
pub fn empty(own: &Dir) -> io::Result<()> {
    let mut file = own.updater(FILE)?;
    file.truncate(0)?;
    file.sync()
}
