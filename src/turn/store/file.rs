//! The timeline's file: a transaction a line, each with its checksum.

use std::io;

use bstr::ByteSlice;
use rayon::prelude::*;

use super::line;
use super::tip::Tip;
use crate::disk::{Dir, Staged};
use crate::turn::model::{Head, Record, Timeline};

pub const NAME: &str = "timeline";
/// Stands where lines were lost, and reads as a damaged one until a repair.
const CUT: &str = "lines were lost here\n";

/// Fewer superseded records than this cost less to read than to remove.
const SLACK: usize = 256;
/// This many lines are worth starting threads for.
const BATCH: usize = 1024;

pub struct TimelineFile {
    dir: Dir,
    /// Where the last whole line ends.
    length: u64,
    tip: Tip,
    /// How many the file has, superseded or not.
    records: usize,
    /// The numbers of the lines that could not be read.
    pub damaged: Vec<usize>,
    /// Whether the last of those is not in the file at all.
    is_cut: bool,
    /// Open findings that went with those lines, and that nothing stands for yet.
    pub lost_findings: usize,
}

impl TimelineFile {
    /// Sets a store whose first checkpoint is cut short apart from one that has lost its timeline.
    pub fn start(dir: &Dir) -> io::Result<()> {
        Tip::default().write(dir).map(drop)
    }

    /// A damaged line costs what it recorded, and no more. A lost end counts as one such line.
    pub fn load(dir: &Dir, has_packs: bool) -> io::Result<(Self, Timeline)> {
        let (mut bytes, found) = (dir.read(NAME)?.unwrap_or_default(), Tip::read(dir)?);
        // A power cut leaves zeros for what was not synced, and may spare what came after. That
        // builds on what is lost, so the timeline ends here.
        let synced = found.map_or(u64::MAX, |tip| tip.synced).min(bytes.len() as u64) as usize;
        if let Some(hole) = bytes[synced..].find_byte(0) {
            bytes.truncate(synced + hole);
        }
        let (whole, rest) = bytes.split_at(bytes.rfind_byte(b'\n').map_or(0, |end| end + 1));
        let tip = Tip { synced: synced.min(whole.len()) as u64, ..found.unwrap_or_default() };
        let (records, damaged, is_cut, lost_findings) = Default::default();
        let (dir, length) = (dir.clone(), whole.len() as u64);
        let mut file = Self { dir, length, tip, records, damaged, is_cut, lost_findings };
        let lines: Vec<_> = whole.lines().collect();
        let mut timeline = file.replay(&lines);

        // A first checkpoint that was cut short has left a tip.
        let has_nothing_for_packs = has_packs && lines.is_empty() && found.is_none();
        file.is_cut = file.damaged.last() != Some(&lines.len())
            && (timeline.head.tick < tip.tick || has_nothing_for_packs || has_wrong_end(rest));
        if file.is_cut {
            file.damaged.push(lines.len() + 1);
            timeline.apply_unknown();
        }
        let head = &mut timeline.head;
        head.tick = head.tick.max(tip.tick);
        head.last_turn = head.last_turn.max(tip.last_turn);
        head.last_undo = head.last_undo.max(tip.last_undo);
        if !file.damaged.is_empty() {
            file.lost_findings = tip.open_findings.saturating_sub(timeline.open_findings().count());
        }
        // This command will rely on lines that a killed one did not get to sync.
        if tip.is_syncing {
            file.sync()?;
        }
        Ok((file, timeline))
    }

    fn replay(&mut self, lines: &[&[u8]]) -> Timeline {
        let decode = |line: &&[u8]| {
            line::decode::<Vec<Record>>(line)
                .filter(|records| records.iter().all(Record::is_far_from_overflow))
        };
        let transactions = lines.chunks(BATCH).flat_map(|batch| match lines.len() {
            ..BATCH => batch.iter().map(decode).collect::<Vec<_>>(),
            _ => batch.par_iter().map(decode).collect(),
        });
        let mut timeline = Timeline::default();
        for (number, transaction) in (1..).zip(transactions) {
            let Some(records) = transaction else {
                self.damaged.push(number);
                timeline.apply_unknown();
                continue;
            };
            self.records += records.len();
            records.into_iter().for_each(|record| timeline.apply(record));
        }
        timeline
    }

    /// `timeline` has `records` applied already.
    pub fn append(
        &mut self,
        records: &[Record],
        timeline: &Timeline,
        durably: bool,
    ) -> io::Result<()> {
        let mut line = line::encode(&records)?;
        if self.is_cut {
            line.splice(..0, CUT.bytes());
        }
        let mut file = self.dir.private_updater(NAME)?;
        if durably || self.length == 0 {
            Tip { is_syncing: true, ..self.tip }.write(&self.dir)?;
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
        self.is_cut = false;
        if durably {
            self.note_synced(self.tip_of(timeline));
        }
        Ok(())
    }

    /// Makes every line durable, whichever process wrote it.
    pub fn sync(&mut self) -> io::Result<()> {
        self.dir.private_updater(NAME)?.sync()?;
        self.dir.sync().map(|()| self.note_synced(self.tip))
    }

    fn tip_of(&self, timeline: &Timeline) -> Tip {
        let Head { tick, last_turn, last_undo, .. } = timeline.head;
        let open_findings = timeline.open_findings().count() + self.lost_findings;
        Tip { tick, last_turn, last_undo, open_findings, ..self.tip }
    }

    fn note_synced(&mut self, tip: Tip) {
        self.tip = Tip { synced: self.length, is_syncing: false, ..tip };
        // If this fails, the tip is only behind, and the next command syncs once more.
        let _ = self.tip.write(&self.dir);
    }

    /// What is wrong with the file.
    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.damaged.iter().map(|line| match self.is_cut && self.damaged.last() == Some(line) {
            true => format!("the timeline is lost from line {line} on"),
            false => format!("line {line} of the timeline is damaged"),
        })
    }

    pub fn is_worth_rewriting(&self, timeline: &Timeline) -> bool {
        self.records > timeline.record_count() * 5 / 4 + SLACK
    }

    /// Replaces the file, in one step, with just what `timeline` holds.
    pub fn rewrite(&mut self, timeline: &Timeline) -> io::Result<()> {
        let lines = timeline.transactions().map(|records| line::encode(&records));
        let bytes = lines.collect::<io::Result<Vec<_>>>()?.concat();
        // The file gets shorter, and the tip must never be ahead of it.
        self.tip.synced = 0;
        Tip { is_syncing: true, ..self.tip }.write(&self.dir)?.sync()?;
        Staged::holding(&self.dir, &bytes, 0o600)?.publish(&self.dir, NAME)?;
        (self.length, self.records) = (bytes.len() as u64, timeline.record_count());
        self.damaged.clear();
        self.is_cut = false;
        self.dir.sync().map(|()| self.note_synced(self.tip_of(timeline)))
    }
}

/// A write that is cut short leaves the start of a line, or zeros, but no other byte for its end.
fn has_wrong_end(rest: &[u8]) -> bool {
    let is_whole = |line| line::decode::<Vec<Record>>(line).is_some();
    rest.split_last().is_some_and(|(&end, line)| end != 0 && is_whole(line))
}
