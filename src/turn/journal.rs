//! The timeline's file: a transaction a line, each with its checksum.

use std::io;

use bstr::ByteSlice;

use super::timeline::{Record, Timeline};
use crate::disk::{Dir, Staged};

pub const FILE: &str = "timeline";

/// Fewer superseded records than this cost less to read than to remove.
const SLACK: usize = 256;

pub struct Journal {
    dir: Dir,
    /// Where the last whole line ends.
    length: u64,
    /// How many the file has, superseded or not.
    records: usize,
    /// The numbers of the lines that could not be read.
    pub damaged: Vec<usize>,
}

impl Journal {
    /// A damaged line costs what it recorded, and no more.
    pub fn load(dir: &Dir) -> io::Result<(Self, Timeline)> {
        let bytes = dir.read(FILE)?.unwrap_or_default();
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
        Ok((Self { dir: dir.clone(), length: whole.len() as u64, records, damaged }, timeline))
    }

    pub fn append(&mut self, records: &[Record], durably: bool) -> io::Result<()> {
        let line = encode(records)?;
        let mut file = self.dir.private_updater(FILE)?;
        file.replace_from(self.length, &line)?;
        if durably {
            file.sync()?;
        }
        if self.length == 0 {
            self.dir.sync()?;
        }
        self.length += line.len() as u64;
        self.records += records.len();
        Ok(())
    }

    /// Makes every line durable, whichever process wrote it.
    pub fn sync(&self) -> io::Result<()> {
        self.dir.private_updater(FILE)?.sync()?;
        self.dir.sync()
    }

    pub fn is_mostly_superseded(&self, timeline: &Timeline) -> bool {
        self.records > 2 * timeline.record_count() + SLACK
    }

    /// Replaces the file, in one step, with just what `timeline` holds.
    pub fn rewrite(&mut self, timeline: &Timeline) -> io::Result<()> {
        let lines = timeline.transactions().map(|records| encode(&records));
        let bytes = lines.collect::<io::Result<Vec<_>>>()?.concat();
        Staged::holding(&self.dir, &bytes, 0o600)?.publish(&self.dir, FILE)?;
        (self.length, self.records) = (bytes.len() as u64, timeline.record_count());
        self.damaged.clear();
        self.dir.sync()
    }
}

fn encode(records: &[Record]) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(records)?;
    Ok([checksum(&json).as_bytes(), b" ", &json, b"\n"].concat())
}

fn decode(line: &[u8]) -> Option<Vec<Record>> {
    let (sum, json) = line.split_once_str(" ")?;
    let records: Vec<Record> =
        (sum == checksum(json).as_bytes()).then(|| serde_json::from_slice(json).ok())??;
    records.iter().all(Record::is_far_from_overflow).then_some(records)
}

fn checksum(json: &[u8]) -> String {
    blake3::hash(json).to_hex()[..16].to_owned()
}
