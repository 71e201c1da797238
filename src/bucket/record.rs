//! What a twin carries so that it alone can commit a snap, and the note that says which twins to ask.
//!
//! The copy, the manifest and the row follow such a twin with no sync. Only a power cut can cost them, and the
//! system starts again after one. So each record names the start that it was written in, and one file names the
//! start whose records may still be needed. A random word follows that name, so that records which were done with once are
//! never asked again.

use std::io::{self, Write};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::disk::Dir;
use crate::project::log::LogRow;
use crate::sys;

const NOTE: &str = "boot";

/// All that a change to a bucket writes, beside its copy.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub boot: String,
    /// The hash of the manifest that this one follows.
    pub follows: Option<String>,
    pub manifest: String,
    pub manifest_mode: u32,
    pub prune: Option<String>,
    /// The checksum of that copy.
    pub pruned: Option<String>,
    /// The log was durable up to here.
    pub log_start: u64,
    /// The file's rows from there on, each with its line's number. The twins of the earlier ones may be pruned.
    pub rows: Vec<(usize, LogRow)>,
}

/// Which records may still be needed.
pub struct Note {
    pub boot: String,
    /// How long the log was before the last of them. It is only written once the rest is durable.
    log_length: Option<u64>,
}

impl Note {
    pub fn read(own: &Dir) -> Option<Self> {
        let note = own.read(NOTE).ok()??;
        let note = note.to_str_lossy();
        let mut lines = note.trim_end_matches('\0').lines();
        let boot = lines.next().unwrap_or_default().to_owned();
        Some(Self { boot, log_length: lines.next().and_then(|length| length.parse().ok()) })
    }

    pub fn is_of_this_boot(&self) -> bool {
        sys::is_this_boot(self.boot.rsplit_once(' ').map_or("", |(start, _)| start))
    }

    /// With no restart, only a person can have made the log shorter.
    pub fn is_of_longer_log(&self, length: u64) -> bool {
        self.log_length.is_some_and(|noted| length < noted.max(1))
    }
}

/// Before a record is relied on. It syncs once for each start, and returns what the records are to name.
pub fn note_boot(own: &Dir, log_length: u64) -> io::Result<String> {
    let durable = Note::read(own).filter(|note| note.log_length.is_some());
    let (mut file, length) = (own.updater(NOTE)?, format!("{log_length:020}"));
    if let Some(Note { boot, .. }) = durable {
        return file.write_at(boot.len() as u64 + 1, length.as_bytes()).map(|()| boot);
    }
    let boot = format!("{} {:.8}", sys::boot_id(), Uuid::new_v4().to_string());
    file.overwrite(format!("{boot}\n").as_bytes())?;
    file.sync()?;
    own.sync()?;
    file.write_all(length.as_bytes()).map(|()| boot)
}

/// The caller has made all that the records say durable.
pub fn forget_boot(own: &Dir) -> io::Result<()> {
    own.remove(NOTE)
}
