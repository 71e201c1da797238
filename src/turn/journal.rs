//! The timeline's file: a transaction a line, each with its checksum.

use std::io;

use bstr::ByteSlice;

use super::timeline::{Record, Timeline};
use crate::disk::Dir;

pub const FILE: &str = "timeline";

pub struct Journal {
    dir: Dir,
    /// Where the last whole line ends.
    length: u64,
    /// The numbers of the lines that could not be read.
    pub damaged: Vec<usize>,
}

impl Journal {
    /// A damaged line costs what it recorded, and no more.
    pub fn load(dir: &Dir) -> io::Result<(Self, Timeline)> {
        let bytes = dir.read(FILE)?.unwrap_or_default();
        let whole = &bytes[..bytes.rfind_byte(b'\n').map_or(0, |end| end + 1)];
        let (mut timeline, mut damaged) = (Timeline::default(), Vec::new());
        for (number, line) in (1..).zip(whole.lines()) {
            match decode(line) {
                Some(records) => records.into_iter().for_each(|record| timeline.apply(record)),
                None => damaged.push(number),
            }
        }
        Ok((Self { dir: dir.clone(), length: whole.len() as u64, damaged }, timeline))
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
        Ok(())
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
