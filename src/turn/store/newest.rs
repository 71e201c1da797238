//! The newest turns, read from the end of the timeline's file, so that listing a few costs the same
//! however many are retained.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::line;
use crate::disk;
use crate::turn::model::{Record, Timeline};

/// How many bytes are read at first. It grows fourfold until it is enough.
const FIRST_READ: u64 = 128 << 10;

/// A timeline with at least the `count` newest turns, each of them whole. `None` if that takes all of
/// the file, or if a line cannot be read.
pub fn newest_turns(file: &disk::Reader, count: usize) -> Option<Timeline> {
    let (mut transactions, mut end, mut length) = (Vec::new(), file.stat.size, FIRST_READ);
    let (mut seen, mut dropped) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let start = end.checked_sub(length)?;
        let bytes = file.read_range(start, length).ok().filter(|bytes| bytes.ends_with(b"\n"))?;
        let whole_lines = &bytes[bytes.find_byte(b'\n')? + 1..];
        for line in whole_lines.lines().rev() {
            let records = line::decode_records(line)?;
            if let Some(older) = newest_begun_by(&records)
                && seen.range(older + 1..).count() >= count
            {
                return Some(replay(transactions, older));
            }
            for record in records.iter().rev() {
                match record {
                    Record::DropTurn(id) => drop(dropped.insert(*id)),
                    Record::Turn(turn) if !dropped.contains(&turn.id) => drop(seen.insert(turn.id)),
                    _ => {}
                }
            }
            transactions.push(records);
        }
        (end, length) = (end - whole_lines.len() as u64, length * 4);
    }
}

/// No line up to this one has a record of a later turn. A line that was appended ends with the head,
/// and a file that was rewritten has its turns in order, a line for each.
fn newest_begun_by(records: &[Record]) -> Option<u64> {
    match records.last()? {
        Record::Head(head) => Some(head.last_turn),
        Record::Turn(turn) => Some(turn.id),
        _ => None,
    }
}

/// Leaves out the turns up to `older`, of which only some records have been read.
fn replay(newest_first: Vec<Vec<Record>>, older: u64) -> Timeline {
    let mut timeline = Timeline::default();
    for record in newest_first.into_iter().rev().flatten() {
        if record.turn().is_none_or(|turn| turn > older) {
            timeline.apply(record);
        }
    }
    timeline
}
