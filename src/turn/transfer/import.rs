//! Making a timeline from the objects that another machine has sent.

use std::collections::BTreeMap;
use std::io;

use serde::de::DeserializeOwned;

use super::contents::{Contents, EntryKey, Progress, Sent};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::tree::{Id, Objects};
use crate::turn::model::{Diagnostic, FORMAT, Head, Paths, Record, Timeline, Upkeep, at_rest};
use crate::turn::store::{NAME, Storing, Transaction};

pub struct Imported {
    pub sent: Sent,
    pub progress: Progress,
    /// That of the project's folder on the other machine.
    pub root_mode: Option<u32>,
}

/// `store` has the packs. An entry that cannot be read is left out, with a warning.
pub fn import(store: &mut Transaction, contents: &Contents) -> Result<Imported> {
    let (project, objects) = (store.project, &store.objects);
    let head: Head = read(objects, contents.head).doing("read it", NAME)?;
    if head.format > FORMAT {
        return Err(Error::new(ErrorCode::NewerFormat, "that history was written by a newer ckpt")
            .hint("upgrade ckpt"));
    }
    let tick = head.tick.max(store.timeline.head.tick);
    let head =
        arrived(Record::Head(Head { tick, ..head })).ok_or(io::ErrorKind::InvalidData.into());
    let mut timeline = Timeline::default();
    timeline.apply(head.doing("read it", NAME)?);

    let (mut entries, mut is_whole) = (BTreeMap::new(), true);
    for &page in &contents.pages {
        let ids = read::<Vec<Id>>(objects, page).inspect_err(|_| is_whole = false);
        for id in ids.unwrap_or_default() {
            match objects.read(id).ok().and_then(|bytes| parse_entry(&bytes)) {
                Some((key, records)) => {
                    entries.insert(key, id);
                    records.into_iter().for_each(|record| timeline.apply(record));
                }
                None => is_whole = false,
            }
        }
    }
    if !is_whole {
        project.warn("some turns are damaged on the remote, and are left out");
    }
    mark_holes(&mut timeline, is_whole);

    let gone = [contents.purged, contents.lost].map(|list| read(objects, list).unwrap_or_default());
    let (sent, progress) = (Sent::new(&timeline, entries, contents), Progress::of(&timeline));
    store.objects_mut().note_gone_for_good(gone).storing(project)?;
    store.replace_timeline(timeline)?;
    Ok(Imported {
        sent,
        progress,
        root_mode: store.timeline.head.root_mode().map(|mode| mode & 0o777),
    })
}

fn read<T: DeserializeOwned>(objects: &Objects, id: Id) -> io::Result<T> {
    serde_json::from_slice(&objects.read(id)?).map_err(|_| io::ErrorKind::InvalidData.into())
}

fn parse_entry(bytes: &[u8]) -> Option<(EntryKey, Vec<Record>)> {
    let entry: Vec<Record> = serde_json::from_slice(bytes).ok()?;
    let key = EntryKey::of(&entry)?;
    let belongs = |record: &Record| match record {
        Record::Turn(turn) => key == EntryKey::Turn(turn.id),
        Record::Span(span) => key == EntryKey::Turn(span.turn),
        Record::Call(call) => key == EntryKey::Turn(call.turn),
        Record::Undo(undo) => key == EntryKey::Undo(undo.id),
        _ => false,
    };
    let records = entry.into_iter().map(|record| arrived(Some(record).filter(belongs)?));
    Some((key, records.collect::<Option<_>>()?))
}

/// `record` without what held only on the other machine. Nothing is under way here, and nothing
/// outside the project is the same.
fn arrived(mut record: Record) -> Option<Record> {
    record.forget_outside();
    match &mut record {
        Record::Head(head) => {
            head.owed = None;
            head.upkeep = Upkeep::default();
            head.mounts = Paths::new();
        }
        Record::Turn(turn) => {
            turn.mounts = Paths::new();
            turn.origin.iter_mut().for_each(|origin| origin.bookmark = None);
            if turn.saved_diff().is_some() {
                turn.run.iter_mut().for_each(|run| run.diagnostic = Some(Diagnostic::Due));
            }
        }
        _ => {}
    }
    record.is_far_from_overflow().then(|| at_rest(record))
}

/// A rewind must not pass over a turn that is missing. The sender has marked those that it had dropped,
/// but some of them are here after all. And damage may have taken others.
fn mark_holes(timeline: &mut Timeline, is_whole: bool) {
    let ids: Vec<_> = timeline.turns.keys().copied().collect();
    // The first number from each turn on that no turn has.
    let mut first_missing = BTreeMap::new();
    for run in ids.chunk_by(|a, b| b - a == 1) {
        first_missing.extend(run.iter().map(|&id| (id, run[run.len() - 1].saturating_add(1))));
    }
    let last_turn = timeline.head.last_turn;
    for (turn, missing) in timeline.turns.values_mut().zip(first_missing.into_values()) {
        turn.dropped_after = turn.dropped_after.filter(|&dropped| dropped >= missing);
        if !is_whole && missing <= last_turn {
            turn.dropped_after = turn.dropped_after.or(Some(missing));
        }
    }
}

#[cfg(fuzzing)]
pub fn fuzz(input: &[u8]) {
    let mut timeline = Timeline::default();
    parse_entry(input)
        .into_iter()
        .flat_map(|(_, records)| records)
        .for_each(|record| timeline.apply(record));
    mark_holes(&mut timeline, false);
    assert!(timeline.checkpoints().iter().all(|checkpoint| checkpoint.outside.is_none()));
    assert!(timeline.turns_at_work().next().is_none());
}
