//! All that turns changed: source, and also data, git's state and files outside the project.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::changes::Changes;
use super::selection::{Place, Selection};
use super::significance::{Significance, significance};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::tree::{Area, Checkpoint, Delta, Objects, State, View};
use crate::turn::model::{Call, CallState, Owner, Span, Turn};
use crate::turn::store::Reader;
use crate::turn::unit::{Change, Difference, Unit, differences};

/// One difference between two checkpoints in a row.
#[derive(Clone)]
pub struct Effect {
    pub place: Place,
    pub unit: Unit,
    pub area: Area,
    pub delta: Delta,
    pub owner: Owner,
    pub between: [Checkpoint; 2],
}

impl Effect {
    /// Whether it is a change that the turn has made, or may have.
    pub fn is_work(&self) -> bool {
        self.owner.concerns_turn() && significance(self.area, &self.delta) == Significance::Change
    }

    /// As if the same work had been done the other way round.
    pub fn reversed(self) -> Self {
        let (Delta { path, before, after }, [from, to]) = (self.delta, self.between);
        Self { delta: Delta { path, before: after, after: before }, between: [to, from], ..self }
    }

    /// It has to be later than all that were added before it.
    pub fn add_to(self, changes: &mut Changes, objects: &Objects) -> io::Result<()> {
        let is_part_of_whole = self.unit.kind.name().is_some() && self.is_work();
        let Self { place, unit, area, delta, owner, between } = self;
        changes.turns.insert(place.turn);
        if is_part_of_whole {
            changes.extend_whole(objects, unit, &delta.path, between)?;
        }
        changes.add(area, delta, owner);
        Ok(())
    }
}

/// Visits all that differs in the spans of `turns`, and what their calls did to the paths outside that
/// they named, oldest first.
pub fn each_effect<'a>(
    store: &Reader,
    turns: impl IntoIterator<Item = &'a Turn> + Clone,
    mut visit: impl FnMut(Effect) -> io::Result<()>,
) -> Result<()> {
    let reading =
        |read: io::Result<()>, turn| read.doing("read its changes", format_args!("turn {turn}"));
    let mut latest_calls = BTreeMap::<u64, u32>::new();
    let mut place_of = |turn, owner: Owner| {
        let latest = latest_calls.entry(turn).or_default();
        *latest = owner.call().unwrap_or(0).max(*latest);
        Place { turn, call: owner.call().unwrap_or(*latest), is_after_call: owner.call().is_none() }
    };
    let calls = turns.clone().into_iter().flat_map(|turn| store.timeline.calls(turn.id));
    let mut calls: Vec<_> = calls.filter(|call| call.state != CallState::Denied).collect();
    calls.sort_by_key(|call| call.began);
    let mut calls = calls.into_iter().peekable();
    for span in spans_of(store, turns)? {
        // No span has a path that a live call has named, so the call's place is where it began.
        while let Some(call) = calls.next_if(|call| call.tick.is_some_and(|tick| tick < span.tick))
        {
            reading(each_outside(store, call, &mut visit), call.turn)?;
        }
        let between = [span.from, span.to];
        let read = differences(store.objects.view(span.from), span.to).and_then(|found| {
            found.into_iter().try_for_each(|Difference { unit, area, delta }| {
                let owner = owner(store, span, &delta);
                visit(Effect {
                    place: place_of(span.turn, owner),
                    unit,
                    area,
                    owner,
                    delta,
                    between,
                })
            })
        });
        reading(read, span.turn)?;
    }
    calls.try_for_each(|call| reading(each_outside(store, call, &mut visit), call.turn))
}

fn each_outside(
    store: &Reader,
    call: &Call,
    visit: impl FnMut(Effect) -> io::Result<()>,
) -> io::Result<()> {
    let Some(after) = call.after.filter(|after| after.outside.is_some()) else { return Ok(()) };
    let (own, between) = (Owner::Turn(Some(call.number)), [call.before, after]);
    let place = Place { turn: call.turn, call: call.number, is_after_call: false };
    let effect = |Difference { unit, area, delta }| {
        let owner = call.outside_owners.as_ref().map_or(own, |owners| owners.get(&delta.path));
        Effect { place, unit, area, delta, owner, between }
    };
    let only_outside = Checkpoint { outside: after.outside, ..call.before };
    differences(store.objects.view(call.before), only_outside)?
        .into_iter()
        .map(effect)
        .try_for_each(visit)
}

pub fn effects<'a>(
    store: &Reader,
    turns: impl IntoIterator<Item = &'a Turn> + Clone,
) -> Result<Changes> {
    selected_effects(store, turns, Selection::ALL)
}

pub fn selected_effects<'a>(
    store: &Reader,
    turns: impl IntoIterator<Item = &'a Turn> + Clone,
    selection: Selection,
) -> Result<Changes> {
    let mut changes = Changes::default();
    each_effect(store, turns, |effect| match selection.has(effect.place) {
        true => effect.add_to(&mut changes, &store.objects),
        false => Ok(()),
    })?;
    Ok(changes)
}

/// The effects of the run that turn `last` is part of, less what it has taken back.
pub fn effects_of_run(store: &Reader, last: u64) -> Result<Changes> {
    let turns: Vec<_> =
        store.timeline.turns_of_run(last).filter(|turn| !turn.is_undone()).collect();
    effects(store, turns)
}

/// As if one turn had made all that differs.
pub fn each_effect_between(old: View, new: Checkpoint) -> io::Result<impl Iterator<Item = Effect>> {
    let (place, owner) = (Place { turn: 0, call: 0, is_after_call: true }, Owner::Turn(None));
    let between = [old.checkpoint, new];
    let effect =
        move |Difference { unit, area, delta }| Effect { place, unit, area, delta, owner, between };
    Ok(differences(old, new)?.into_iter().map(effect))
}

pub fn effects_between(old: View, new: Checkpoint) -> io::Result<Changes> {
    let mut changes = Changes::default();
    each_effect_between(old, new)?
        .try_for_each(|effect| effect.add_to(&mut changes, old.objects))?;
    Ok(changes)
}

/// The journal and audits go by source alone, in which the rest reads as skipped.
pub fn source_changes(store: &Reader, turn: &Turn) -> Result<Changes> {
    let mut changes = Changes::default();
    for span in spans_of(store, [turn])? {
        let found = store.objects.view(span.from).source().diff(span.to, &RelPath::ROOT);
        for (area, delta) in found.doing("read its changes", format_args!("turn {}", turn.id))? {
            let owner = owner(store, span, &delta);
            changes.add(area, delta, owner);
        }
    }
    Ok(changes)
}

/// In the order in which they happened, which a turn's background work can make another than that
/// of the turns.
fn spans_of<'s, 't>(
    store: &'s Reader,
    turns: impl IntoIterator<Item = &'t Turn>,
) -> Result<Vec<&'s Span>> {
    let mut spans = Vec::new();
    for turn in turns {
        let all = store.timeline.all_spans(turn);
        spans.extend(all.doing("read its changes", format_args!("turn {}", turn.id))?);
    }
    spans.sort_by_key(|span| span.tick);
    Ok(spans)
}

pub(super) fn owner(store: &Reader, span: &Span, delta: &Delta) -> Owner {
    in_hindsight(store, span.turn, span.owner(delta))
}

/// What became of a call can settle whose a change was. One that was waiting for approval is given what
/// changes meanwhile, and if it is then denied, that was the user's.
fn in_hindsight(store: &Reader, turn: u64, owner: Owner) -> Owner {
    let call = owner.call().and_then(|number| store.timeline.call(turn, number));
    match (owner, call.map(|call| &call.state)) {
        (Owner::Turn(_) | Owner::Presumed(_), Some(CallState::Denied)) => Owner::User,
        (_, Some(CallState::Denied)) => Owner::OtherTurn,
        (Owner::Presumed(number), Some(CallState::Done { .. })) => Owner::Turn(Some(number)),
        (Owner::Presumed(number), _) => Owner::Unclear(Some(number)),
        _ => owner,
    }
}

/// The paths that `call` certainly changed.
pub fn paths_changed_by(store: &Reader, call: &Call) -> io::Result<BTreeSet<RelPath>> {
    let mut paths = BTreeSet::new();
    for span in store.timeline.spans(call.turn) {
        if span
            .owners
            .as_ref()
            .is_some_and(|owners| owners.values().any(|owner| owner.call() == Some(call.number)))
        {
            for (area, delta) in store.objects.view(span.from).diff(span.to, &RelPath::ROOT)? {
                if area != Area::Buckets
                    && owner(store, span, &delta) == Owner::Turn(Some(call.number))
                {
                    paths.insert(delta.path);
                }
            }
        }
    }
    Ok(paths)
}

/// Each regular file that `turn` certainly changed, from when anyone else last did.
pub fn file_changes(store: &Reader, turn: &Turn) -> Result<Vec<Delta>> {
    let is_file = |state: &State| matches!(state, State::Absent | State::File { .. });
    let mut deltas = Vec::new();
    for (path, mut changes) in source_changes(store, turn)?.by_path {
        if let Some(Change { before, after, unclear: false, .. }) = changes.pop()
            && is_file(&before)
            && is_file(&after)
        {
            deltas.push(Delta { path, before, after });
        }
    }
    Ok(deltas)
}
