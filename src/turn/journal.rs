//! The timeline's file: a transaction a line, each with its checksum.

use std::io;

use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::timeline::{Head, Record, Timeline};
use crate::disk::{Dir, Staged};

pub const FILE: &str = "timeline";
const TIP: &str = "tip";
/// Stands where lines were lost, and reads as a damaged one until a repair.
const CUT: &str = "lines were lost here\n";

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
    /// Whether the last of those is not in the file at all.
    is_cut: bool,
    /// Open findings that went with those lines, and that nothing stands for yet.
    pub lost_findings: usize,
}

/// How far the timeline had got when it was last synced. A file that is cut at a line's end reads
/// as well as a whole one, and only this tells them apart. It is written after that sync and has
/// none of its own, so it can be behind the timeline but never ahead.
#[derive(Default, Serialize, Deserialize)]
struct Tip {
    tick: u64,
    last_turn: u64,
    last_reversal: u64,
    open_findings: usize,
}

impl Journal {
    /// Sets a store whose first checkpoint is cut short apart from one that has lost its timeline.
    pub fn start(dir: &Dir) -> io::Result<()> {
        dir.private_updater(TIP).map(drop)
    }

    /// A damaged line costs what it recorded, and no more. A lost end counts as one such line.
    pub fn load(dir: &Dir, has_packs: bool) -> io::Result<(Self, Timeline)> {
        let bytes = dir.read(FILE)?.unwrap_or_default();
        let (whole, rest) = bytes.split_at(bytes.rfind_byte(b'\n').map_or(0, |end| end + 1));
        let (mut timeline, mut damaged, mut records) = (Timeline::default(), Vec::new(), 0);
        let mut lines = 0;
        for line in whole.lines() {
            lines += 1;
            match decode::<Vec<Record>>(line) {
                Some(transaction) => {
                    records += transaction.len();
                    transaction.into_iter().for_each(|record| timeline.apply(record));
                }
                None => {
                    damaged.push(lines);
                    timeline.apply_unknown();
                }
            }
        }

        let tip = dir.read(TIP)?;
        let has_nothing_for_packs = has_packs && lines == 0 && tip.is_none();
        let tip: Tip = tip.and_then(|bytes| decode(bytes.lines().next()?)).unwrap_or_default();
        let is_cut = damaged.last() != Some(&lines)
            && (timeline.head.tick < tip.tick || has_nothing_for_packs || has_wrong_end(rest));
        if is_cut {
            damaged.push(lines + 1);
            timeline.apply_unknown();
        }
        let head = &mut timeline.head;
        head.tick = head.tick.max(tip.tick);
        head.last_turn = head.last_turn.max(tip.last_turn);
        head.last_reversal = head.last_reversal.max(tip.last_reversal);
        let lost_findings = match damaged.is_empty() {
            true => 0,
            false => tip.open_findings.saturating_sub(timeline.open_finding_count()),
        };
        let (dir, length) = (dir.clone(), whole.len() as u64);
        Ok((Self { dir, length, records, damaged, is_cut, lost_findings }, timeline))
    }

    /// `timeline` has `records` applied already.
    pub fn append(
        &mut self,
        records: &[Record],
        timeline: &Timeline,
        durably: bool,
    ) -> io::Result<()> {
        let mut line = encode(&records)?;
        if self.is_cut {
            line.splice(..0, CUT.bytes());
        }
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
        self.is_cut = false;
        if durably {
            self.note_tip(timeline);
        }
        Ok(())
    }

    /// If this fails, the tip is only behind.
    fn note_tip(&self, timeline: &Timeline) {
        let Head { tick, last_turn, last_reversal, .. } = timeline.head;
        let open_findings = timeline.open_finding_count() + self.lost_findings;
        let _ = encode(&Tip { tick, last_turn, last_reversal, open_findings })
            .and_then(|line| self.dir.private_updater(TIP)?.overwrite(&line));
    }

    /// What is wrong with the file.
    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.damaged.iter().map(|line| match self.is_cut && self.damaged.last() == Some(line) {
            true => format!("the timeline is lost from line {line} on"),
            false => format!("line {line} of the timeline is damaged"),
        })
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
        self.is_cut = false;
        self.dir.sync().map(|()| self.note_tip(timeline))
    }
}

/// A write that is cut short leaves the start of a line, or zeros, but no other byte for its end.
fn has_wrong_end(rest: &[u8]) -> bool {
    rest.split_last().is_some_and(|(&end, line)| end != 0 && decode::<Vec<Record>>(line).is_some())
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok([checksum(&json).as_bytes(), b" ", &json, b"\n"].concat())
}

fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (sum, json) = line.split_once_str(" ")?;
    (sum == checksum(json).as_bytes()).then(|| serde_json::from_slice(json).ok())?
}

fn checksum(json: &[u8]) -> String {
    blake3::hash(json).to_hex()[..16].to_owned()
}
