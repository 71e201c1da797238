//! What a twin carries so that it alone can commit a snap, and the note that says which twins to ask.
//!
//! The copy, the manifest and the row follow such a twin with no sync. Only a power cut can cost them, and the
//! system starts again after one. So each record names the start that it was written in, and one file names the
//! start whose records may still be needed.

use std::io::{self, Write};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::disk::Dir;
use crate::project::log::LogRow;
use crate::sys;

const NOTE: &str = "boot";
/// The note ends in this once it is durable.
const DURABLE: &str = "\n";

/// All that a change to a bucket writes, beside its copy.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub boot: String,
    /// The hash of the manifest that this one follows.
    pub follows: Option<String>,
    pub manifest: String,
    pub manifest_mode: u32,
    pub prune: Option<String>,
    /// The log was durable up to here.
    pub log_start: u64,
    /// The file's rows from there on, each with its line's number. The twins of the earlier ones may be pruned.
    pub rows: Vec<(usize, LogRow)>,
}

/// The start of the system whose records may still be needed.
pub fn noted_boot(own: &Dir) -> Option<String> {
    Some(id_in(&own.read(NOTE).ok()??))
}

fn id_in(note: &[u8]) -> String {
    note.to_str_lossy().trim_end_matches(['\n', '\0']).to_owned()
}

pub fn has_restarted(own: &Dir) -> bool {
    noted_boot(own).is_some_and(|boot| !sys::is_this_boot(&boot))
}

/// Before a record is relied on. It syncs once for each start, and returns what the records are to name.
pub fn note_boot(own: &Dir) -> io::Result<String> {
    if let Some(note) = own.read(NOTE)?.filter(|note| note.ends_with_str(DURABLE)) {
        return Ok(id_in(&note));
    }
    let mut note = own.updater(NOTE)?;
    note.overwrite(sys::boot_id().as_bytes())?;
    note.sync()?;
    own.sync()?;
    note.write_all(DURABLE.as_bytes())?;
    Ok(sys::boot_id().to_owned())
}

/// The caller has made all that the records say durable.
pub fn forget_boot(own: &Dir) -> io::Result<()> {
    own.remove(NOTE)
}
