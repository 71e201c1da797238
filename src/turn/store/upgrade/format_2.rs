//! From format 2, which had flags for what is undone, to format 3, which has outcomes.
//!
//! Each record shows by its own fields whether it is an older one.

use std::collections::{BTreeMap, BTreeSet};

use crate::disk::RelPath;
use crate::tree::{Area, Checkpoint, Delta, Objects};
use crate::turn::model::{
    Call, Extent, FORMAT, FormerMarks, Head, Left, OutcomeKind, Outcomes, PathMap, Record, Stage,
    Timeline, Turn, Undo, Verb,
};

pub fn from_format_2(timeline: &Timeline, objects: &Objects) -> Vec<Record> {
    let former: Vec<_> =
        timeline.undos.values().filter_map(|undo| Some((undo, undo.former.as_ref()?))).collect();
    let finished = former.iter().filter(|(undo, _)| !undo.is_pending());
    let redone: BTreeSet<_> = finished.filter_map(|(_, marks)| marks.clears).collect();
    let (mut records, mut by_turn) = (Vec::new(), BTreeMap::<u64, Vec<Outcomes>>::new());
    for &(undo, marks) in &former {
        // A later turn used to settle an undo too.
        let stands = !redone.contains(&undo.id) && !matches!(undo.verb, Verb::Redo | Verb::Bisect);
        let mut upgraded =
            Undo { former: None, reverses: marks.clears.into_iter().collect(), ..undo.clone() };
        let outcomes = || Former { timeline, objects, undo, marks }.outcomes();
        if undo.is_pending() {
            upgraded.outcomes = outcomes();
        } else if stands {
            upgraded.stage = Stage::Staged;
            outcomes()
                .into_iter()
                .for_each(|found| by_turn.entry(found.turn).or_default().push(found));
        }
        records.push(Record::Undo(upgraded));
    }
    for turn in timeline.turns.values() {
        records.extend(with_outcomes(timeline, turn, by_turn.remove(&turn.id).unwrap_or_default()));
        for call in timeline.calls(turn.id) {
            let mut call = call.clone();
            if let Some(witness) = call.witness.as_mut().filter(|witness| witness.host.is_empty()) {
                witness.host =
                    turn.origin.as_ref().map(|origin| origin.host.clone()).unwrap_or_default();
                records.push(Record::Call(call));
            }
        }
    }
    let mut head = Head { format: FORMAT, ..timeline.head.clone() };
    if let (Some(newest), mode @ Some(_)) = (&mut head.checkpoint, head.former_root_mode.take()) {
        newest.root_mode = mode;
    }
    records.push(Record::Head(head));
    records
}

/// The turn's own flags have the last word, since retention may have dropped the undos that set them.
fn with_outcomes(timeline: &Timeline, turn: &Turn, mut outcomes: Vec<Outcomes>) -> Option<Record> {
    let beyond = if turn.was_undone && !turn.had_rest {
        OutcomeKind::Written
    } else {
        OutcomeKind::NeedsFull
    };
    let calls = timeline
        .calls(turn.id)
        .filter(|call| call.was_undone)
        .map(|call| Extent::Call(call.number));
    for extent in calls.chain(turn.was_undone.then_some(Extent::Whole)) {
        if !outcomes.iter().any(|known| known.extent == extent && known.branch.is_none()) {
            outcomes.push(uniform(0, turn.id, extent, [OutcomeKind::Written, beyond]));
        }
    }
    let left = match (turn.was_undone, turn.had_rest) {
        (true, true) => Left::Rest,
        (true, false) => Left::Nothing,
        _ if outcomes.iter().any(|known| known.branch.is_none()) => Left::Part,
        _ => Left::All,
    };
    // A turn that a newer ckpt has sent may have its own by now.
    if outcomes.is_empty() || !turn.outcomes.is_empty() {
        return None;
    }
    Some(Record::Turn(Turn { outcomes, left, was_undone: false, had_rest: false, ..turn.clone() }))
}

fn uniform(undo: u64, turn: u64, extent: Extent, [source, beyond]: [OutcomeKind; 2]) -> Outcomes {
    let (source, beyond) = (PathMap::all(source), PathMap::all(beyond));
    Outcomes { undo, turn, reverses: None, extent, branch: None, source, beyond }
}

struct Former<'a> {
    timeline: &'a Timeline,
    objects: &'a Objects,
    undo: &'a Undo,
    marks: &'a FormerMarks,
}

impl Former<'_> {
    fn outcomes(&self) -> Vec<Outcomes> {
        let Self { timeline, undo, marks, .. } = *self;
        let (mut all, written) = (Vec::new(), self.deltas([undo.from, undo.to]));
        for turn in undo.turns.iter().filter_map(|id| timeline.turns.get(id)) {
            let is_first = undo.turns.first() == Some(&turn.id);
            let is_marked = |call: &&Call| {
                is_first
                    && marks.completes_calls.contains(&call.number)
                    && (call.was_undone || undo.is_pending())
            };
            let calls =
                timeline.calls(turn.id).filter(is_marked).map(|call| Extent::Call(call.number));
            let mut extents: Vec<_> = calls.collect();
            if marks.completes.contains(&turn.id) && (turn.was_undone || undo.is_pending())
                || marks.other_branch.is_some()
            {
                extents.push(Extent::Whole);
            }
            if undo.verb == Verb::Redo {
                let all_of_it = uniform(undo.id, turn.id, Extent::Whole, [OutcomeKind::Written; 2]);
                all.extend(marks.clears.map(|_| Outcomes { reverses: marks.clears, ..all_of_it }));
            } else if extents.is_empty() {
                all.push(self.partial(turn, is_first, &written));
            } else {
                all.extend(extents.into_iter().map(|extent| self.complete(turn, extent, &written)));
            }
        }
        all
    }

    /// Nothing says whether the paths that it wrote went back all the way.
    fn partial(&self, turn: &Turn, is_first: bool, written: &[Delta]) -> Outcomes {
        let extent = self.undo.call.filter(|_| is_first).map_or(Extent::Whole, Extent::From);
        let mut outcomes = uniform(self.undo.id, turn.id, extent, [OutcomeKind::Kept; 2]);
        for Delta { path, .. } in written {
            outcomes.source.set(path, OutcomeKind::Partial);
            outcomes.beyond.set(path, OutcomeKind::Partial);
        }
        outcomes
    }

    /// All source went back, but for the folders that were made for data which stayed.
    fn complete(&self, turn: &Turn, extent: Extent, written: &[Delta]) -> Outcomes {
        let is_last = |later: &Undo| {
            later.former.as_ref().is_none_or(|marks| !marks.completes.contains(&turn.id))
        };
        let is_finished = turn.was_undone
            && !turn.had_rest
            && self.timeline.undos.range(self.undo.id + 1..).all(|(_, later)| is_last(later));
        let beyond = if is_finished { OutcomeKind::Written } else { OutcomeKind::NeedsFull };
        let mut outcomes = uniform(self.undo.id, turn.id, extent, [OutcomeKind::Written, beyond]);
        outcomes.branch.clone_from(&self.marks.other_branch);
        if is_finished {
            return outcomes;
        }
        for span in self.timeline.spans(turn.id) {
            for folder in
                self.deltas([span.from, span.to]).iter().filter(|delta| delta.is_new_folder())
            {
                outcomes.source.set(&folder.path, OutcomeKind::NeedsFull);
            }
        }
        for Delta { path, .. } in written {
            outcomes.source.set(path, OutcomeKind::Written);
            path.ancestors()
                .chain([path.clone()])
                .for_each(|root| outcomes.beyond.set(&root, OutcomeKind::Written));
        }
        outcomes
    }

    /// Damage costs only this detail.
    fn deltas(&self, [from, to]: [Checkpoint; 2]) -> Vec<Delta> {
        let found: Vec<(Area, Delta)> =
            self.objects.view(from).diff(to, &RelPath::ROOT).unwrap_or_default();
        found.into_iter().map(|(_, delta)| delta).collect()
    }
}
