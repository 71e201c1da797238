//! The timeline's file: a transaction a line, each with its checksum.

use std::io;

use bstr::ByteSlice;

use super::timeline::{Record, Timeline};
use crate::disk::{Dir, Staged, Writer};

pub const FILE: &str = "timeline";
const MARK_FILE: &str = "synced";

/// Fewer superseded records than this cost less to read than to remove.
const SLACK: usize = 256;

pub struct Journal {
    dir: Dir,
    /// Where the last whole line ends.
    length: u64,
    /// How much of it is known to be durable.
    synced: u64,
    /// How many the file has, superseded or not.
    records: usize,
    /// The numbers of the lines that could not be read.
    pub damaged: Vec<usize>,
}

/// How far the timeline is durable. It may lag behind, so it needs no sync of its own.
struct Mark {
    synced: u64,
    /// A command set out to make more durable, and has not seen that through.
    is_syncing: bool,
}

impl Mark {
    /// Without one, no part of the timeline is excused.
    fn read(dir: &Dir) -> io::Result<Self> {
        let Some(bytes) = dir.read(MARK_FILE)? else {
            return Ok(Self { synced: u64::MAX, is_syncing: false });
        };
        let (synced, flag) = bytes.split_first_chunk().unwrap_or((&[0; 8], &[]));
        Ok(Self { synced: u64::from_le_bytes(*synced), is_syncing: flag != [0] })
    }

    fn write(self, dir: &Dir) -> io::Result<Writer> {
        let mut file = dir.private_updater(MARK_FILE)?;
        file.overwrite(&[&self.synced.to_le_bytes()[..], &[self.is_syncing.into()]].concat())?;
        Ok(file)
    }
}

impl Journal {
    /// A damaged line costs what it recorded, and no more.
    pub fn load(dir: &Dir) -> io::Result<(Self, Timeline)> {
        let (mut bytes, mark) = (dir.read(FILE)?.unwrap_or_default(), Mark::read(dir)?);
        // A power cut leaves zeros for what was not synced, and may spare what came after. That
        // builds on what is lost, so the timeline ends here.
        let synced = mark.synced.min(bytes.len() as u64) as usize;
        if let Some(hole) = bytes[synced..].find_byte(0) {
            bytes.truncate(synced + hole);
        }
        let whole = &bytes[..bytes.rfind_byte(b'\n').map_or(0, |end| end + 1)];
        let (mut timeline, mut damaged, mut records) = (Timeline::default(), Vec::new(), 0);
        for (number, line) in (1..).zip(whole.lines()) {
            match decode(line) {
                Some(transaction) => {
                    records += transaction.len();
                    transaction.into_iter().for_each(|record| timeline.apply(record));
                }
                None => {
                    damaged.push(number);
                    // It may have given out a number. A later line, if there is one, knows better.
                    timeline.head.last_turn += 1;
                    timeline.head.last_reversal += 1;
                }
            }
        }
        let (length, synced) = (whole.len() as u64, synced.min(whole.len()) as u64);
        let mut journal = Self { dir: dir.clone(), length, synced, records, damaged };
        // This command will rely on lines that a killed one did not get to sync.
        if mark.is_syncing {
            journal.sync()?;
        }
        Ok((journal, timeline))
    }

    pub fn append(&mut self, records: &[Record], durably: bool) -> io::Result<()> {
        let line = encode(records)?;
        let mut file = self.dir.private_updater(FILE)?;
        if durably || self.length == 0 {
            Mark { synced: self.synced, is_syncing: true }.write(&self.dir)?;
        }
        if self.length == 0 {
            self.dir.sync()?;
        }
        // A torn end must not come back behind the new line.
        if file.reader().stat.size > self.length {
            file.truncate(self.length)?;
            file.sync()?;
        }
        file.replace_from(self.length, &line)?;
        if durably {
            file.sync()?;
        }
        self.length += line.len() as u64;
        self.records += records.len();
        if durably {
            self.mark_as_synced();
        }
        Ok(())
    }

    /// Makes every line durable, whichever process wrote it.
    pub fn sync(&mut self) -> io::Result<()> {
        self.dir.private_updater(FILE)?.sync()?;
        self.dir.sync().map(|()| self.mark_as_synced())
    }

    fn mark_as_synced(&mut self) {
        self.synced = self.length;
        // If this fails, the next command syncs once more.
        let _ = Mark { synced: self.synced, is_syncing: false }.write(&self.dir);
    }

    pub fn is_mostly_superseded(&self, timeline: &Timeline) -> bool {
        self.records > 2 * timeline.record_count() + SLACK
    }

    /// Replaces the file, in one step, with just what `timeline` holds.
    pub fn rewrite(&mut self, timeline: &Timeline) -> io::Result<()> {
        let lines = timeline.transactions().map(|records| encode(&records));
        let bytes = lines.collect::<io::Result<Vec<_>>>()?.concat();
        // The file gets shorter, and the mark must never be ahead of it.
        self.synced = 0;
        Mark { synced: 0, is_syncing: true }.write(&self.dir)?.sync()?;
        Staged::holding(&self.dir, &bytes, 0o600)?.publish(&self.dir, FILE)?;
        (self.length, self.records) = (bytes.len() as u64, timeline.record_count());
        self.damaged.clear();
        self.dir.sync().map(|()| self.mark_as_synced())
    }
}

fn encode(records: &[Record]) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(records)?;
    Ok([checksum(&json).as_bytes(), b" ", &json, b"\n"].concat())
}

fn decode(line: &[u8]) -> Option<Vec<Record>> {
    let (sum, json) = line.split_once_str(" ")?;
    (sum == checksum(json).as_bytes()).then(|| serde_json::from_slice(json).ok())?
}

fn checksum(json: &[u8]) -> String {
    blake3::hash(json).to_hex()[..16].to_owned()
}
