//! The timeline's file: a transaction a line, each with its checksum.

use std::collections::BTreeMap;
use std::{fmt, io};

use bstr::ByteSlice;
use rayon::prelude::*;
use serde::de::IgnoredAny;

use super::line;
use super::newest::newest_turns;
use super::recent::{FileStamp, LeftOut, Recent, at_hand};
use super::tip::Tip;
use crate::disk::{Dir, Staged};
use crate::turn::model::{FORMAT, Head, Record, Timeline, Undo};

pub const NAME: &str = "timeline";
/// Stands where lines were lost, and reads as a damaged one until a repair.
const CUT: &str = "lines were lost here\n";

/// Fewer superseded records than this cost less to read than to remove.
const SLACK: usize = 256;
/// This many lines are worth starting threads for.
const BATCH: usize = 1024;

/// A timeline of fewer records than this is read whole about as quickly as a part of it is.
const FEW_RECORDS: usize = 256;

/// What a command is going to do with a store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Anything.
    Write,
    /// Record a hook's event. Only the recent part of the timeline need be loaded.
    Hook,
    /// Work out what is true now, or what a command would do, in memory. Commits go nowhere, so it
    /// shares the lock with other readers, and works where the store is read-only.
    Rehearse,
}

impl Access {
    pub fn unless_dry_run(dry_run: bool) -> Self {
        if dry_run { Self::Rehearse } else { Self::Write }
    }
}

/// A whole line has a kind of record that this version does not know. It travels inside an
/// [`io::Error`].
#[derive(Debug)]
pub struct NewerRecord(String);

impl NewerRecord {
    pub fn behind(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    fn in_line(line: &[u8]) -> Option<Self> {
        let records: Vec<BTreeMap<String, IgnoredAny>> = line::decode(line)?;
        let mut kinds = records.into_iter().flat_map(BTreeMap::into_keys);
        kinds.find(|kind| !Record::KINDS.contains(&kind.as_str())).map(Self)
    }
}

impl fmt::Display for NewerRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "its timeline has a `{:.40}` record, written by a newer ckpt", self.0)
    }
}

impl std::error::Error for NewerRecord {}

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
    /// None if all of the timeline was loaded.
    pub left_out: Option<LeftOut>,
}

impl TimelineFile {
    /// Sets a store whose first checkpoint is cut short apart from one that has lost its timeline.
    pub fn start(dir: &Dir) -> io::Result<()> {
        Tip::default().write(dir).map(drop)
    }

    /// A damaged line costs what it recorded, and no more. A lost end counts as one such line.
    pub fn load(dir: &Dir, has_packs: bool, access: Access) -> io::Result<(Self, Timeline)> {
        if access == Access::Hook
            && let Some(loaded) = Self::load_recent(dir)
        {
            return Ok(loaded);
        }
        let (mut bytes, found) = (dir.read(NAME)?.unwrap_or_default(), Tip::read(dir)?);
        // A power cut leaves zeros for what was not synced, and may spare what came after. That
        // builds on what is lost, so the timeline ends here.
        let synced = found.map_or(u64::MAX, |tip| tip.synced).min(bytes.len() as u64) as usize;
        if let Some(hole) = bytes[synced..].find_byte(0) {
            bytes.truncate(synced + hole);
        }
        let (whole, rest) = bytes.split_at(bytes.rfind_byte(b'\n').map_or(0, |end| end + 1));
        let tip = Tip { synced: synced.min(whole.len()) as u64, ..found.unwrap_or_default() };
        let mut file = Self::new(dir, whole.len() as u64, tip);
        let lines: Vec<_> = whole.lines().collect();
        let mut timeline = file.replay(&lines);
        if let Some(newer) = file.damaged.iter().find_map(|at| NewerRecord::in_line(lines[at - 1]))
        {
            return Err(io::Error::other(newer));
        }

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
        if tip.is_syncing && access != Access::Rehearse {
            file.sync()?;
        }
        Ok((file, timeline))
    }

    fn new(dir: &Dir, length: u64, tip: Tip) -> Self {
        Self {
            dir: dir.clone(),
            length,
            tip,
            records: 0,
            damaged: Vec::new(),
            is_cut: false,
            lost_findings: 0,
            left_out: None,
        }
    }

    /// `None` if anything has happened to the file since a hook last noted its recent part.
    fn load_recent(dir: &Dir) -> Option<(Self, Timeline)> {
        let Recent { of_file, records_in_file, left_out, records } = Recent::read(dir)?;
        let tip = Tip::read(dir).ok()?.filter(|tip| !tip.is_syncing)?;
        // A power cut can leave the file's size and times as they were, and zeros in it.
        let unsynced = dir.reader(NAME).ok()??.read_range(tip.synced, u64::MAX).ok()?;
        if stamp(dir) != Some(of_file) || tip.synced > of_file.0 || unsynced.contains(&0) {
            return None;
        }
        let mut timeline = Timeline::default();
        records.into_iter().for_each(|record| timeline.apply(record));
        let (records, left_out) = (records_in_file, Some(left_out));
        let file = Self { records, left_out, ..Self::new(dir, of_file.0, tip) };
        // An upgrade takes all of the timeline.
        (timeline.head.format == FORMAT).then_some((file, timeline))
    }

    /// For listing the `count` newest turns in a rehearsal. `None` if that takes the whole file.
    pub fn load_newest(dir: &Dir, count: usize) -> Option<(Self, Timeline)> {
        let (reader, tip) = (dir.reader(NAME).ok()??, Tip::read(dir).ok()??);
        let newest = newest_turns(&reader, count)
            .filter(|found| found.head.tick >= tip.tick && found.head.format == FORMAT)?;
        if newest.turns_at_work().next().is_none() && !newest.undos.values().any(Undo::is_pending) {
            let left_out = Some(LeftOut::default());
            return Some((Self { left_out, ..Self::new(dir, reader.stat.size, tip) }, newest));
        }
        // A capture has to know of every turn that is at work, however old.
        let (file, mut timeline) = Self::load_recent(dir)?;
        if !timeline.turns.values().all(|turn| timeline.has_all_of(turn)) {
            return None;
        }
        for turn in newest.turns.values() {
            if !timeline.turns.contains_key(&turn.id) {
                newest.records_of(turn).into_iter().for_each(|record| timeline.apply(record));
            }
        }
        Some((file, timeline))
    }

    /// The spans and the calls of one turn, as far as they are committed. Other lines are not parsed.
    pub fn read_turn(&self, id: u64) -> io::Result<Timeline> {
        let (bytes, mut timeline) = (self.dir.read(NAME)?.unwrap_or_default(), Timeline::default());
        let sign = format!(r#""turn":{id},"#);
        let committed = bytes.get(..self.length as usize).unwrap_or(&bytes);
        let lines = committed.lines().filter(|line| line.contains_str(&sign));
        lines
            .filter_map(line::decode::<Vec<Record>>)
            .flatten()
            .for_each(|record| timeline.apply(record));
        Ok(timeline)
    }

    /// Keeps what the next hook needs at hand. Without that it is slower, and no less right.
    pub fn note_recent(&self, timeline: &Timeline) {
        let is_plain = self.damaged.is_empty() && !timeline.undos.values().any(Undo::is_pending);
        if self.records < FEW_RECORDS || !is_plain {
            return;
        }
        let Some(of_file) = stamp(&self.dir) else { return };
        let (records, mut left_out) = (at_hand(timeline), self.left_out.unwrap_or_default());
        let turns = records.iter().filter(|record| matches!(record, Record::Turn(_))).count();
        left_out.turns += timeline.turns.len() - turns;
        left_out.records += timeline.record_count() - records.len();
        let _ =
            Recent { of_file, records_in_file: self.records, left_out, records }.write(&self.dir);
    }

    fn replay(&mut self, lines: &[&[u8]]) -> Timeline {
        let decode = |line: &&[u8]| line::decode_records(line);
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
        let current = timeline.record_count() + self.left_out.unwrap_or_default().records;
        self.records > current * 5 / 4 + SLACK
    }

    /// Replaces the file, in one step, with just what `timeline` holds.
    pub fn rewrite(&mut self, timeline: &Timeline) -> io::Result<()> {
        let lines = timeline.transactions().map(|records| line::encode(&records));
        let bytes = lines.collect::<io::Result<Vec<_>>>()?.concat();
        Recent::remove(&self.dir)?;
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

fn stamp(dir: &Dir) -> Option<FileStamp> {
    let stat = dir.stat(NAME).ok()??;
    Some(FileStamp(stat.size, stat.inode, stat.ctime))
}

/// A write that is cut short leaves the start of a line, or zeros, but no other byte for its end.
fn has_wrong_end(rest: &[u8]) -> bool {
    let is_whole = |line| line::decode::<Vec<Record>>(line).is_some();
    rest.split_last().is_some_and(|(&end, line)| end != 0 && is_whole(line))
}

/// The timeline of any store, read with no lock. It is good for a guess, and may be out of date.
pub fn glance(store: &Dir) -> io::Result<Timeline> {
    TimelineFile::load(store, false, Access::Rehearse).map(|(_, timeline)| timeline)
}
