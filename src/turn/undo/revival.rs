//! Going back can bring back work that is undone. That has to stand again, or the next undo would pass over it.

use std::collections::{BTreeMap, HashSet};

use super::plan::Plan;
use super::tally::Tally;
use crate::disk::RelPath;
use crate::error::Result;
use crate::turn::effects::{Effect, each_fate};
use crate::turn::model::{Extent, OutcomeKind, Outcomes, Turn, Undo};
use crate::turn::store::Reader;

/// A path's changes are back if it is written as the last of them left it, or as their undo found it.
pub fn revived_by_restore(store: &Reader, plan: &Plan) -> Result<Vec<Outcomes>> {
    let turns = store.timeline.turns.values().filter(|_| !plan.is_idle());
    revived(store, turns, |undo, Effect { delta, .. }| {
        let as_found = || store.objects.view(undo?.from).state(&delta.path).ok();
        let written = plan.writes.get(&delta.path);
        written.is_some_and(|state| *state == delta.after || Some(state) == as_found().as_ref())
    })
}

/// An undo may have found a change gone already, because a later turn had reverted it. It is back if `plan` takes
/// back `work`, and that is what reverted it.
pub fn revived_by_undo(store: &Reader, plan: &Plan, work: &[Effect]) -> Result<Vec<Outcomes>> {
    let has_left = |undo: &Undo, path: &RelPath| {
        let [from, to] = [undo.from, undo.to].map(|end| store.objects.view(end).state(path).ok());
        from == to
    };
    let work: Vec<_> =
        work.iter().filter(|own| plan.writes.contains_key(&own.delta.path)).collect();
    let (Some(first), undos) = (work.first(), &store.timeline.undos) else { return Ok(Vec::new()) };
    // Only an undo that came after that work can have found a change reverted by it.
    let began = store.timeline.turns.get(&first.place.turn).map_or(0, |turn| turn.tick);
    let is_later =
        |outcomes: &Outcomes| undos.get(&outcomes.undo).is_some_and(|undo| undo.tick > began);
    let earlier = store.timeline.turns.range(..first.place.turn).map(|(_, turn)| turn);
    let found: HashSet<_> =
        work.iter().map(|own| (&own.delta.path, own.delta.before.content())).collect();
    revived(
        store,
        earlier.filter(|turn| turn.outcomes.iter().any(is_later)),
        |undo, Effect { delta, .. }| {
            found.contains(&(&delta.path, delta.after.content()))
                && undo.is_some_and(|undo| undo.tick > began && has_left(undo, &delta.path))
        },
    )
}

/// `is_back` is asked about each undone change of `turns`, with the undo that took it back if that is retained.
fn revived<'a>(
    store: &Reader,
    turns: impl Iterator<Item = &'a Turn>,
    is_back: impl Fn(Option<&Undo>, &Effect) -> bool,
) -> Result<Vec<Outcomes>> {
    let turns: Vec<_> = turns.filter(|turn| !turn.left.is_all()).collect();
    let mut undone = Vec::new();
    each_fate(store, &turns, |effect, fate| {
        undone.extend(
            fate.standing_undos()
                .filter(|_| effect.is_work())
                .map(|standing| (standing.undo, effect.clone())),
        );
        Ok(())
    })?;
    let (mut back, mut by_undo) = (HashSet::new(), BTreeMap::<u64, Tally>::new());
    for (id, effect) in undone.iter().rev() {
        let key = (id, &effect.unit.root);
        if is_back(store.timeline.undos.get(id), effect) {
            back.insert(key);
        }
        let outcome = if back.contains(&key) { OutcomeKind::Written } else { OutcomeKind::Kept };
        by_undo.entry(*id).or_default().add(effect, outcome);
    }
    Ok(by_undo
        .into_iter()
        .flat_map(|(id, tally)| tally.outcomes(Some(id), |_| Extent::Whole))
        .collect())
}
