//! Reading the file in which an earlier ckpt committed its snaps.

use std::io;

use bstr::ByteSlice;
use serde::Deserialize;

use super::record::Record;
use super::seal::unscramble;
use crate::disk::{self, Dir, RelPath};
use crate::project::log::LogRow;
use crate::text::digest;

const FILE: &str = "redo";

/// A change to one bucket.
#[derive(Deserialize)]
pub struct Redo {
    #[serde(with = "disk::exact")]
    pub path: RelPath,
    follows: Option<String>,
    manifest: String,
    manifest_mode: u32,
    /// The name of the copy that it adds, whose twin comes with it.
    pub copy: Option<String>,
    #[serde(skip)]
    pub twin: Vec<u8>,
    prune: Option<String>,
    row: Option<LogRow>,
    /// The log's length before that row.
    pub log_length: u64,
}

impl Redo {
    /// `number` counts the changes since the log was `log_start` long.
    pub fn into_record(self, number: usize, log_start: u64) -> Record {
        let Self { follows, manifest, manifest_mode, prune, row, .. } = self;
        let rows = Vec::from_iter(row.map(|row| (number, row)));
        let boot = String::new();
        Record { boot, follows, manifest, manifest_mode, prune, pruned: None, log_start, rows }
    }
}

pub fn has_any(own: &Dir) -> bool {
    matches!(own.stat(FILE), Ok(Some(stat)) if stat.size > 0)
}

/// Oldest first. A command that was killed may not have synced its line, which is about to be acted on.
pub fn read(own: &Dir) -> io::Result<Vec<Redo>> {
    let Some(file) = own.reader(FILE)? else { return Ok(Vec::new()) };
    own.appender(FILE)?.sync()?;
    Ok(parse(&file.read_all()?))
}

/// A line that is torn was never synced, and so never happened.
pub fn parse(bytes: &[u8]) -> Vec<Redo> {
    let decode = |line: &[u8]| {
        let (sum, body) = line.split_once_str("\t")?;
        let (json, twin) = body.split_once_str("\t")?;
        unscramble(sum).filter(|sum| sum == digest(body).as_bytes())?;
        Some(Redo { twin: twin.to_vec(), ..serde_json::from_slice(&unscramble(json)?).ok()? })
    };
    bytes.split_str("\n").filter_map(decode).collect()
}

/// The caller has made all that it lists durable.
pub fn remove(own: &Dir) -> io::Result<()> {
    own.remove(FILE)?;
    own.sync()
}
