//! The part of a long timeline that a hook needs, so that hooks cost the same however many turns
//! are retained, and however many calls a turn has.
//!
//! It is a cache: written in place after a hook's commit, never synced, and believed only while the
//! timeline's file is exactly as it was then.

use std::collections::{BTreeSet, HashSet};
use std::io;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::line;
use crate::disk::Dir;
use crate::turn::model::{Call, Record, Timeline, Turn};

const NAME: &str = "recent";
/// How many sessions have their recent turns kept at hand.
const SESSIONS_AT_HAND: usize = 8;
/// A session that has been quiet for this many seconds, while others went on, is not among them.
const QUIET_SECONDS: i64 = 3600;
/// How many of a turn's calls are kept at hand, and how many of its spans.
const CALLS_AT_HAND: usize = 24;
/// How many undos are kept at hand for sessions that have yet to be told of them.
const NEWS_AT_HAND: usize = 32;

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

/// The records that a hook can need, which are few however long the timeline is.
pub fn at_hand(timeline: &Timeline) -> Vec<Record> {
    let mut by_activity: Vec<_> = timeline.turns.values().collect();
    by_activity.sort_by_key(|turn| std::cmp::Reverse((turn.active, turn.id)));
    let (mut sessions, mut ids) = (HashSet::new(), BTreeSet::new());
    let latest = by_activity.first().map_or(0, |turn| turn.active);
    for turn in by_activity {
        let has_room = sessions.len() < SESSIONS_AT_HAND;
        if has_room && latest - turn.active < QUIET_SECONDS && sessions.insert(&turn.session) {
            ids.extend(timeline.recent_turns(&turn.session).iter().map(|turn| turn.id));
        }
        if turn.open_findings().next().is_some() {
            ids.insert(turn.id);
        }
    }
    let mut oldest_at_work = u64::MAX;
    for turn in timeline.turns_at_work() {
        oldest_at_work = oldest_at_work.min(turn.tick);
        ids.extend(timeline.recent_turns(&turn.session).iter().map(|turn| turn.id));
        ids.extend(timeline.turns_of_run(turn.id).map(|turn| turn.id));
    }
    let turns = ids.iter().filter_map(|id| timeline.turns.get(id));
    let mut records: Vec<_> = turns.flat_map(|turn| latest_records(timeline, turn)).collect();
    let mut news = 0;
    for undo in timeline.undos.values().rev() {
        news += usize::from(!undo.untold.is_empty());
        let is_news = !undo.untold.is_empty() && news <= NEWS_AT_HAND;
        // An audit looks at the undos that were made during its turn.
        if is_news || undo.tick > oldest_at_work {
            records.push(Record::Undo(undo.clone()));
        }
    }
    records.push(Record::Head(timeline.head.clone()));
    records
}

/// The hooks around a call need only the end of a long turn, and its calls that are live.
fn latest_records(timeline: &Timeline, turn: &Turn) -> Vec<Record> {
    let spans = timeline.spans(turn.id);
    let spans =
        spans[spans.len().saturating_sub(CALLS_AT_HAND)..].iter().cloned().map(Record::Span);
    let is_late = |call: &&Call| {
        call.is_live() || (turn.calls.saturating_sub(call.number) as usize) < CALLS_AT_HAND
    };
    let calls = timeline.calls(turn.id).filter(is_late).cloned().map(Record::Call);
    spans.chain(calls).chain([Record::Turn(turn.clone())]).collect()
}
