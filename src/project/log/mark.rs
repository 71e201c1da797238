//! Telling whether the log has only been added to.

use std::io;

use serde::{Deserialize, Serialize};

use super::file::FILE;
use crate::disk::{Dir, Kind, Reader};

/// A log that was cut and has grown again is as long as before, but ends otherwise.
const ENDING: u64 = 4096;

/// Where the log ended at some time. This is a stored format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LogMark {
    length: u64,
    ending: u32,
}

/// None if there is no log that can be read.
pub fn mark(root: &Dir) -> Option<LogMark> {
    let log = root.reader(FILE).ok()??;
    Some(LogMark { length: log.stat.size, ending: ending(&log, log.stat.size).ok()? })
}

/// What has become of the rows before `mark`, if they are not all there.
pub fn loss_since(root: &Dir, mark: LogMark) -> io::Result<Option<&'static str>> {
    let is_file = root.stat(FILE)?.is_some_and(|stat| stat.kind == Kind::File);
    Ok(match is_file.then(|| root.reader(FILE)).transpose()?.flatten() {
        None => Some("the log was removed"),
        Some(log) if log.stat.size < mark.length => Some("the log was shortened"),
        Some(log) if ending(&log, mark.length)? != mark.ending => {
            Some("the log was shortened or rewritten")
        }
        Some(_) => None,
    })
}

fn ending(log: &Reader, length: u64) -> io::Result<u32> {
    let bytes = log.read_range(length.saturating_sub(ENDING), length.min(ENDING))?;
    let [a, b, c, d, ..] = *blake3::hash(&bytes).as_bytes();
    Ok(u32::from_le_bytes([a, b, c, d]))
}
