//! All that turns changed: source, and also data, git's state and files outside the project.

use std::collections::BTreeMap;
use std::io;

use super::buckets::removed_buckets;
use super::changes::{Changes, Stretch, owner, spans_of};
use super::git::{GitFolder, git_deltas, git_folder_of, meaning};
use super::selection::{Place, Selection};
use super::significance::{Significance, significance};
use crate::disk::{RelPath, database};
use crate::error::{Context, Result};
use crate::project::is_bucket_or_log;
use crate::tree::{Area, Checkpoint, Delta, Objects, State};
use crate::turn::model::{CallState, Owner, Turn, Undo, Verb};
use crate::turn::store::Reader;

/// One difference between two checkpoints in a row.
#[derive(Clone)]
pub struct Effect {
    pub place: Place,
    pub area: Area,
    pub delta: Delta,
    pub owner: Owner,
    pub between: [Checkpoint; 2],
}

/// What differs in the project, with git's bytes turned into what they mean.
pub fn deltas_between(
    objects: &Objects,
    checkpoints @ [from, to]: [Checkpoint; 2],
) -> io::Result<Vec<(Area, Delta)>> {
    let (mut deltas, mut by_repository) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (area, delta) in objects.diff_by_area(from, to, &RelPath::ROOT)? {
        if area == Area::Git {
            let folder = git_folder_of(objects, checkpoints, &delta.path)?;
            by_repository.entry(folder).or_default().push(delta);
        } else {
            deltas.push((area, delta));
        }
    }
    for (path, bytes) in by_repository {
        let folders = checkpoints.map(|checkpoint| GitFolder { objects, checkpoint, path: &path });
        deltas.extend(meaning(folders, bytes)?.into_iter().map(|delta| (Area::Git, delta)));
    }
    let removed = removed_buckets(objects, checkpoints)?;
    deltas.extend(removed.into_iter().map(|delta| (Area::IgnoredData, delta)));
    Ok(deltas)
}

/// Visits all that differs in the spans of `turns`, oldest first, and then what their calls did outside.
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
    for span in spans_of(store, turns.clone())? {
        let between = [span.from, span.to];
        let read = deltas_between(&store.objects, between).and_then(|deltas| {
            deltas.into_iter().try_for_each(|(area, delta)| {
                let owner = owner(store, span, &delta);
                visit(Effect { place: place_of(span.turn, owner), area, owner, delta, between })
            })
        });
        reading(read, span.turn)?;
    }
    let mut calls: Vec<_> =
        turns.into_iter().flat_map(|turn| store.timeline.calls(turn.id)).collect();
    calls.sort_by_key(|call| call.began);
    for call in calls.into_iter().filter(|call| call.state != CallState::Denied) {
        let Some(after) = call.after.filter(|after| after.outside.is_some()) else { continue };
        let (owner, between) = (Owner::Turn(Some(call.number)), [call.before, after]);
        let place = place_of(call.turn, owner);
        let read = store.objects.diff_outside(call.before, after).and_then(|deltas| {
            let effect = |delta| Effect { place, area: Area::Outside, delta, owner, between };
            deltas.into_iter().map(effect).try_for_each(&mut visit)
        });
        reading(read, call.turn)?;
    }
    Ok(())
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
        true => add_effect(&store.objects, &mut changes, effect),
        false => Ok(()),
    })?;
    Ok(changes)
}

fn is_undone(store: &Reader, Effect { place, owner, .. }: &Effect) -> bool {
    let call = owner.call().and_then(|number| store.timeline.call(place.turn, number));
    call.is_some_and(|call| call.undone)
        || store.timeline.turns.get(&place.turn).is_some_and(|turn| turn.undone)
}

/// Whether `turn` has a change outside `selection` that has not been taken back.
pub fn has_work_beside(store: &Reader, turn: &Turn, selection: Selection) -> Result<bool> {
    let mut has_work = false;
    each_effect(store, [turn], |effect| {
        has_work |= effect.owner.concerns_turn()
            && !selection.has(effect.place)
            && significance(effect.area, &effect.delta) == Significance::Change
            && !(effect.area == Area::Source && is_undone(store, &effect));
        Ok(())
    })?;
    Ok(has_work)
}

/// What there still is to take back. Of a turn or a call that is undone, that is what only `--full`
/// does, and the folders that it made for that.
pub fn effects_left(store: &Reader, turns: &[&Turn], selection: Selection) -> Result<Changes> {
    let mut changes = Changes::default();
    each_effect(store, turns.iter().copied(), |effect| {
        let Effect { area, delta, .. } = &effect;
        let goes_back_plainly =
            *area == Area::Source && !delta.is_new_folder() || is_bucket_or_log(&delta.path);
        if !selection.has(effect.place) || goes_back_plainly && is_undone(store, &effect) {
            return Ok(());
        }
        add_effect(&store.objects, &mut changes, effect)
    })?;
    // What was missing is back, and has been the user's since.
    let undos = || store.timeline.undos.values();
    let has_brought_back = |undo: &&Undo| {
        let has_calls_of =
            |turn: &Turn| !undo.completes_calls.is_empty() && undo.turns.first() == Some(&turn.id);
        undo.verb != Verb::Redo
            && turns
                .iter()
                .any(|it| it.undone && undo.completes.contains(&it.id) || has_calls_of(it))
            && !undos().any(|redo| redo.clears == Some(undo.id))
    };
    for undo in undos().filter(has_brought_back) {
        let written = store.objects.diff_with_data(undo.from, undo.to, &RelPath::ROOT);
        for Delta { path, .. } in written.doing("read it", format_args!("u{}", undo.id))? {
            if let Some(changes) = changes.by_path.get_mut(&path) {
                changes.retain(|it| it.after != State::Absent || it.area == Area::Source);
            }
        }
    }
    changes.by_path.retain(|_, changes| !changes.is_empty());
    Ok(changes)
}

/// The effects of the run that turn `last` is part of, less what it has taken back.
pub fn effects_of_run(store: &Reader, last: u64) -> Result<Changes> {
    let turns: Vec<_> = store.timeline.turns_of_run(last).filter(|turn| !turn.undone).collect();
    effects(store, turns)
}

/// As if one turn had made all that differs.
pub fn effects_between(objects: &Objects, between: [Checkpoint; 2]) -> io::Result<Changes> {
    let outside = objects.diff_outside(between[0], between[1])?.into_iter();
    let mut changes = Changes::default();
    let place = Place { turn: 0, call: 0, is_after_call: true };
    for (area, delta) in
        deltas_between(objects, between)?.into_iter().chain(outside.map(|it| (Area::Outside, it)))
    {
        add_effect(
            objects,
            &mut changes,
            Effect { place, area, delta, owner: Owner::Turn(None), between },
        )?;
    }
    Ok(changes)
}

/// `effect` is later than all that were added before it.
pub fn add_effect(objects: &Objects, changes: &mut Changes, effect: Effect) -> io::Result<()> {
    let Effect { area, delta, owner, between, .. } = effect;
    if owner.concerns_turn() && significance(area, &delta) == Significance::Change {
        if area == Area::Git {
            let folder = git_folder_of(objects, between, &delta.path)?;
            let differs = |gap| Ok(!git_deltas(objects, gap, &folder)?.is_empty());
            extend(&mut changes.repositories, &folder, between, differs)?;
        } else if is_bucket_or_log(&delta.path) {
            changes.buckets.entry(delta.path.clone()).or_insert(between[0]);
        } else if let Some(main) = possible_database(&delta) {
            let differs =
                |[a, b]: [_; 2]| Ok(parts_at(objects, a, &main)? != parts_at(objects, b, &main)?);
            extend(&mut changes.databases, &main, between, differs)?;
        }
    }
    changes.add(area, delta, owner);
    Ok(())
}

/// `differs` says whether two checkpoints differ in what `path` stands for.
fn extend(
    stretches: &mut BTreeMap<RelPath, Stretch>,
    path: &RelPath,
    [from, to]: [Checkpoint; 2],
    differs: impl FnOnce([Checkpoint; 2]) -> io::Result<bool>,
) -> io::Result<()> {
    let stretch = stretches.entry(path.clone()).or_insert(Stretch { from, to, alone_from: from });
    if stretch.to != to && differs([stretch.to, from])? {
        stretch.alone_from = from;
    }
    stretch.to = to;
    Ok(())
}

/// The main file, if `delta` may be of a database by its name or its size.
fn possible_database(Delta { path, before, after }: &Delta) -> Option<RelPath> {
    let has_size = [before, after].iter().any(|state| database::could_have_size(state.size()));
    database::owner_at(path).or_else(|| has_size.then(|| path.clone()))
}

/// The states of a database's main file and its logs.
pub fn parts_at(
    objects: &Objects,
    checkpoint: Checkpoint,
    main: &RelPath,
) -> io::Result<Vec<State>> {
    database::parts(main).iter().map(|part| objects.lookup_with_data(checkpoint, part)).collect()
}
