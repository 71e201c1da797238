//! The part of a long timeline that a hook needs, so that hooks cost the same however many turns
//! are retained.
//!
//! It is a cache: written in place after a commit, never synced, and believed only while the
//! timeline's file is exactly as it was then.

use std::io;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::line;
use crate::disk::Dir;
use crate::turn::model::Record;

const NAME: &str = "recent";

#[derive(Serialize, Deserialize)]
pub struct Recent {
    pub of_file: FileStamp,
    /// How many records the timeline's file has, superseded or not.
    pub records_in_file: usize,
    pub left_out: LeftOut,
    pub records: Vec<Record>,
}

/// What a partly loaded timeline lacks.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LeftOut {
    pub turns: usize,
    pub records: usize,
}

/// The size, inode and ctime of a file. Any write to it, by anyone, moves one of them.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileStamp(pub u64, pub u64, pub i64);

impl Recent {
    pub fn read(store: &Dir) -> Option<Self> {
        let bytes = store.read(NAME).ok()??;
        let recent: Self = line::decode(bytes.lines().next()?)?;
        recent.records.iter().all(Record::is_far_from_overflow).then_some(recent)
    }

    pub fn write(&self, store: &Dir) -> io::Result<()> {
        store.private_updater(NAME)?.overwrite(&line::encode(self)?)
    }

    /// It has labels and command lines, which must not outlast a rewrite of the timeline.
    pub fn remove(store: &Dir) -> io::Result<()> {
        if store.stat(NAME)?.is_some() { store.remove(NAME) } else { Ok(()) }
    }
}
