//! From format 1, in which an open turn owned everything, to format 2, which has calls.

use std::collections::BTreeSet;

use crate::clock::SECOND;
use crate::turn::model::{
    Call, CallKind, CallState, Head, Owner, Owners, Paths, Record, Timeline, Turn, Undo, Verb,
};

pub fn from_format_1(timeline: &Timeline) -> Vec<Record> {
    let mut head = Head { format: 2, ..timeline.head.clone() };
    let mut records = Vec::new();
    for turn in timeline.turns.values() {
        let Some(origin) = &turn.origin else { continue };
        if turn.steps > 0 || !turn.activity.running.is_empty() || !turn.touched.is_empty() {
            head.hosts_with_calls.insert(origin.host.clone());
        }
        if turn.is_open() && turn.run.is_none() {
            records.extend(open_hooked_turn(timeline, turn));
        }
    }
    records.extend(timeline.turns.values().filter_map(|turn| before_a_hole(timeline, turn)));
    for undo in timeline.undos.values() {
        let untold = untold(timeline, undo);
        if !untold.is_empty() {
            records.push(Record::Undo(Undo { untold, ..undo.clone() }));
        }
    }
    records.push(Record::Head(head));
    records
}

/// Format 1 did not note what it dropped. Its oldest turns went first, so a session's turns can only be
/// missing after one that was spared, as a pinned one is.
fn before_a_hole(timeline: &Timeline, turn: &Turn) -> Option<Record> {
    if turn.is_open() || !turn.pinned && turn.findings.is_empty() {
        return None;
    }
    let mut later = timeline.turns.values().filter(|later| later.id > turn.id);
    let next = later.find(|later| later.session == turn.session)?;
    let dropped = (turn.id..next.id).rfind(|id| !timeline.turns.contains_key(id))?;
    Some(Record::Turn(Turn { dropped_after: Some(dropped), ..turn.clone() }))
}

fn open_hooked_turn(timeline: &Timeline, turn: &Turn) -> Vec<Record> {
    let mut turn = turn.clone();
    let running = std::mem::take(&mut turn.activity.running);
    let mut records = vec![Record::DropTurn(turn.id)];
    // A command that looked at the turn between two tools stored a span, which did not count.
    let is_between_tools = turn.steps > 0 && running.is_empty() && turn.touched.is_empty();
    for mut span in timeline.spans(turn.id).iter().cloned() {
        if is_between_tools && span.step > turn.steps {
            span.owners = Some(Owners::all(Owner::User));
        }
        records.push(Record::Span(span));
    }
    for key in running {
        turn.calls += 1;
        records.push(Record::Call(Call {
            turn: turn.id,
            number: turn.calls,
            key,
            tool: "unknown".to_owned(),
            kind: CallKind::Command,
            detail: String::new(),
            paths: Paths::new(),
            reading: Default::default(),
            elsewhere: None,
            agent: None,
            witness: None,
            relied_on_watcher: false,
            began: turn.active.saturating_mul(SECOND),
            tick: None,
            before: timeline.head.checkpoint.unwrap_or(turn.before),
            after: None,
            outside_owners: None,
            state: CallState::Running,
            was_undone: false,
        }));
    }
    records.push(Record::Turn(turn));
    records
}

/// The sessions that have had no turn since `undo` took back one of theirs.
fn untold(timeline: &Timeline, undo: &Undo) -> BTreeSet<String> {
    let mut marks = timeline.undos.values().filter_map(|redo| redo.former.as_ref());
    let is_redone = marks.any(|marks| marks.clears == Some(undo.id));
    if is_redone || !matches!(undo.verb, Verb::Undo | Verb::Rewind) {
        return BTreeSet::new();
    }
    let is_told = |session: &str| {
        let mut later =
            timeline.newest_first(Some(session)).take_while(|turn| turn.tick > undo.tick);
        later.any(|turn| turn.key.is_some())
    };
    let turns = undo.turns.iter().filter_map(|id| timeline.turns.get(id));
    turns.map(|turn| turn.session.clone()).filter(|session| !is_told(session)).collect()
}
