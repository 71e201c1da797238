//! How far the timeline had got when it was last synced.
//!
//! A file that is cut at a line's end reads as well as a whole one, and a power cut leaves what
//! looks like damage. Only this tells them apart. It is written after the timeline's sync and has
//! none of its own, so it can be behind the timeline but never ahead.

use std::io;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::line;
use crate::disk::{Dir, Writer};

const FILE: &str = "tip";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tip {
    /// The timeline's length.
    pub synced: u64,
    /// A command set out to make more durable, and has not seen that through.
    pub is_syncing: bool,
    pub tick: u64,
    pub last_turn: u64,
    #[serde(rename = "last_reversal")]
    pub last_undo: u64,
    pub open_findings: usize,
}

impl Tip {
    /// One that is torn vouches for nothing.
    pub fn read(store: &Dir) -> io::Result<Option<Self>> {
        let decode = |bytes: Vec<u8>| bytes.lines().next().and_then(line::decode);
        let torn = Self { is_syncing: true, ..Self::default() };
        Ok(store.read(FILE)?.map(|bytes| decode(bytes).unwrap_or(torn)))
    }

    pub fn write(self, store: &Dir) -> io::Result<Writer> {
        let mut file = store.private_updater(FILE)?;
        file.overwrite(&line::encode(&self)?).map(|()| file)
    }
}
