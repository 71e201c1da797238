//! Writing an undo that is on record to the project, in this process or the next.

use std::collections::{BTreeMap, BTreeSet};
use std::{io, mem};

use bstr::ByteSlice;

use super::order::write_in_order;
use super::own_modes::put_back_own_modes;
use super::rename::apply_renames;
use crate::disk::{Dir, RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::project::is_bucket_or_log;
use crate::project::log::{self, LogRow};
use crate::tree::{self, Checkpoint, Delta, State, View};
use crate::turn::effects::{Changes, how_much_is_left};
use crate::turn::model::{Left, Record, Stage, TurnRef, Undo, Verb};
use crate::turn::store::{Reader, Storing, Transaction};
use crate::turn::unit::{self, has_grown_since, listed};
use crate::{bucket, sys, text};

/// Finishes an undo that was killed or failed, on the paths that are still as it found them.
pub fn resume(store: &mut Transaction) -> Result<()> {
    let pending = store.timeline.undos.values().find(|undo| undo.is_pending());
    let Some(undo) = pending.cloned() else { return Ok(()) };
    let (project, id, verb) = (store.project, undo.id, undo.verb);
    let deltas = match written_by(store, &undo) {
        Ok(deltas) => deltas,
        Err(error) => {
            project.warn(format!("the {verb} u{id} cannot be finished: {error}"));
            store.move_head(undo.from.without_outside());
            store.record(Record::Undo(Undo { stage: Stage::Settled, ..undo }));
            return store.commit_durably();
        }
    };
    if store.is_rehearsal() {
        return take_as_it_stands(store, undo, deltas);
    }
    // A rollback under way has a temporary file among these too.
    if let Ok(_buckets) = bucket::hold_buckets(project) {
        for deltas in deltas.chunk_by(|a, b| {
            a.path.outside().is_some() == b.path.outside().is_some() && !a.path.is_server()
        }) {
            if let Ok(root) = project.dir_for(&deltas[0].path) {
                sweep_beside(project, &root, deltas);
            }
        }
    }
    // A path is only given up if what stood there can still be had.
    let is_safe =
        |delta: &Delta| delta.before.content().is_none_or(|id| store.objects.is_intact(id));
    let (safe, unsafe_to_replace): (Vec<_>, Vec<_>) = deltas.iter().cloned().partition(is_safe);
    let mut failed = apply(store, &undo, safe, &[]);
    for Delta { path, .. } in unsafe_to_replace {
        let error = Error::at(ErrorCode::Damaged, &path, "its safety copy is damaged");
        failed.insert(path, error);
    }
    for error in failed.values() {
        project.warn(format!("the {verb} u{id} is incomplete: {error}"));
    }
    let (left, done): (Vec<_>, Vec<_>) =
        deltas.into_iter().partition(|delta| failed.contains_key(&delta.path));
    if let Err(error) = append_row(store, &undo, &done) {
        project.warn(format!("{error}; u{id} has no row there"));
    }
    if failed.is_empty() {
        project.warn(format!("finished the {verb} u{id}, which had been interrupted"));
        store.resumed = Some(id);
    }
    conclude(store, undo, &left)
}

/// All that `undo` writes, in order.
pub fn written_by(store: &Reader, undo: &Undo) -> io::Result<Vec<Delta>> {
    let found = unit::diff_to_write(store.objects.view(undo.from), undo.to, &RelPath::ROOT)?;
    Ok(found.into_iter().map(|(_, delta)| delta).collect())
}

/// A command that only reads finishes nothing, and goes by how far the undo has got.
fn take_as_it_stands(store: &mut Transaction, undo: Undo, mut left: Vec<Delta>) -> Result<()> {
    let (project, id, verb) = (store.project, undo.id, undo.verb);
    left.retain(|delta| !has_grown_since(project, delta));
    left.retain(|delta| {
        !project.dir_for(&delta.path).is_ok_and(|root| tree::is_applied(&root, delta))
    });
    if left.is_empty() {
        store.resumed = Some(id);
    } else {
        let (paths, verify) = (text::count(left.len(), "path"), project.command("verify"));
        project.warn(format!(
            "the {verb} u{id} was interrupted with {paths} to go; the next command that writes \
             finishes it, such as `{verify}`"
        ));
    }
    conclude(store, undo, &left)
}

/// Writes to the project, and returns the paths that failed. Run as root, it gives each path to whom the first of
/// `origins` that has it says, or else the beginning of the undo's turns.
pub fn apply(
    store: &Reader,
    undo: &Undo,
    mut deltas: Vec<Delta>,
    origins: &[Checkpoint],
) -> BTreeMap<RelPath, Error> {
    let has_buckets = deltas.iter().any(|delta| is_bucket_or_log(&delta.path));
    let _buckets = has_buckets.then(|| bucket::hold_buckets(store.project));
    deltas.retain(|delta| !has_grown_since(store.project, delta));
    let mut folders = folders_of(&deltas);
    for delta in &deltas {
        folders.remove(&delta.path);
    }
    deltas.extend(folders.into_iter().filter_map(|folder| way_into(store, folder, undo)));
    deltas.sort_by(|a, b| a.path.cmp(&b.path));
    // A rename makes way for a file in an undo, and has to wait for one to go in a redo.
    let is_early = apply_renames(store.project, &undo.renames).is_empty();
    let first_turn = undo.turns.first().and_then(|id| store.timeline.turns.get(id));
    let root_owner =
        store.project.dir.stat_self().ok().filter(|_| sys::is_superuser()).map(|stat| stat.owner);
    let origins: Vec<_> =
        origins.iter().copied().chain(first_turn.map(|turn| turn.before)).collect();
    let calls =
        undo.turns.iter().flat_map(|&turn| store.timeline.calls(turn)).map(|call| call.before);
    let spans =
        undo.turns.iter().flat_map(|&turn| store.timeline.spans(turn)).map(|span| span.from);
    let mut outside = BTreeMap::new();
    for origin in origins.iter().copied().chain(calls).chain(spans).filter(|_| root_owner.is_some())
    {
        for (path, owner) in store.objects.owners_outside(origin).unwrap_or_default() {
            outside.entry(path).or_insert(owner);
        }
    }
    let owner_of = |path: &RelPath| {
        let mut inside = origins
            .iter()
            .filter_map(|&origin| store.objects.view(origin).owner(path, root_owner?));
        outside.get(path).copied().or_else(|| inside.next())
    };
    let mut failed = write_in_order(store, ends_of(store, undo), &deltas, &owner_of);
    if let Some(turn) = first_turn
        .filter(|_| undo.verb != Verb::Redo && deltas.iter().any(|delta| delta.path.is_root()))
    {
        put_back_own_modes(store, store.objects.view(turn.before));
    }
    if !is_early {
        failed.extend(apply_renames(store.project, &undo.renames));
    }
    failed
}

pub fn ends_of<'s>(store: &'s Reader, undo: &Undo) -> [View<'s>; 2] {
    [undo.from, undo.to].map(|end| store.objects.view(end))
}

/// A delta that only opens a read-only folder and closes it again. A folder that was made
/// read-only after the turns began is someone's lock, and gets none.
fn way_into(store: &Reader, path: RelPath, undo: &Undo) -> Option<Delta> {
    let state = |checkpoint| store.objects.view(checkpoint).state(&path).ok();
    let folder = state(undo.from).filter(|state| state.is_read_only_folder() && !path.is_root())?;
    let turns = store.timeline.turns.values();
    let was_so = turns
        .filter(|turn| undo.turns.is_empty() || undo.turns.contains(&turn.id))
        .any(|turn| state(turn.before).as_ref() == Some(&folder));
    was_so.then(|| Delta { path, before: folder.clone(), after: folder })
}

/// Records that an undo is over. `left` is what it could not do.
pub fn conclude(store: &mut Transaction, mut undo: Undo, left: &[Delta]) -> Result<()> {
    // A file and a folder change places in two moves, and the first may have been made.
    let state = |Delta { path, before, after }: &Delta| match store
        .project
        .dir_for(path)
        .and_then(|root| root.stat_path(path))
    {
        Ok(None) if is_swap(before, after) => State::Absent,
        _ => before.clone(),
    };
    let roots: Vec<_> = left
        .iter()
        .filter_map(|delta| unit::changed_by(ends_of(store, &undo), delta).ok())
        .map(|unit| unit.root)
        .collect();
    let unchanged = left.iter().map(|delta| (delta.path.clone(), state(delta))).collect();
    undo.to = store.objects.with_states(undo.to, unchanged, |_| true).storing(store.project)?;
    undo.stage = Stage::Staged;
    if !left.is_empty() {
        undo.reverses.clear();
    }
    for mut outcomes in mem::take(&mut undo.outcomes) {
        for Delta { path, after, .. } in left {
            let around = path.ancestors().skip(1).filter(|_| *after == State::Absent);
            outcomes.fail(around.chain([path.clone()]));
        }
        outcomes.fail(roots.iter().cloned());
        let Some(mut turn) = store.timeline.turns.get(&outcomes.turn).cloned() else { continue };
        turn.outcomes.push(outcomes);
        // If its changes cannot be read, an undo of what may be left will say so.
        turn.left = how_much_is_left(store, &turn).unwrap_or(Left::Part);
        store.record(Record::Turn(turn));
    }
    for id in &undo.reverses {
        if let Some(reversed) = store.timeline.undos.get(id) {
            // What has come back again is no news to its agent.
            let (stage, untold) = (Stage::Settled, BTreeSet::new());
            store.record(Record::Undo(Undo { stage, untold, ..reversed.clone() }));
        }
    }
    store.move_head(undo.to.without_outside());
    store.record(Record::Undo(undo));
    // If this line is lost, the undo is only finished again. With no sync after it, nothing can
    // fail once the undo is over, and so invite a repeat that goes one turn too far.
    store.commit()
}

/// Where an undo gave up half-way through a swap, the gap is ckpt's own doing, and no conflict.
pub fn allow_for_half_swaps(store: &Reader, changes: &mut Changes, now: Checkpoint) {
    for (path, changes) in &mut changes.by_path {
        let Some(oldest) = changes.first().map(|change| change.before.clone()) else { continue };
        let Some(last) = changes.last_mut().filter(|last| is_swap(&oldest, &last.after)) else {
            continue;
        };
        let is = |checkpoint, state: &State| {
            store.objects.view(checkpoint).state(path).is_ok_and(|found| found == *state)
        };
        if is(now, &State::Absent)
            && store
                .timeline
                .undos
                .values()
                .any(|undo| is(undo.from, &last.after) && is(undo.to, &State::Absent))
        {
            last.after = State::Absent;
        }
    }
}

pub fn append_row(store: &Reader, undo: &Undo, done: &[Delta]) -> Result<()> {
    let project = store.project;
    let Stage::Pending { log_length: since } = undo.stage else { return Ok(()) };
    let files = listed(&ends_of(store, undo), done, &undo.renames, |_| false);
    let file = match files.as_slice() {
        // The log may be shared, and says nothing of what lies outside the project.
        [only] if !only.path.is_outside() => only.path.to_string(),
        _ => text::count(files.len(), "file"),
    };
    let summary = format!("u{}: {}{}", undo.id, undo.verb, of_turns(undo));
    let row = LogRow::new(log::REWIND, file, &summary).at(undo.time);
    let _buckets = bucket::hold_log(project);
    // An earlier attempt may have counted other files, so its row is known by the summary.
    let log = project.dir.reader(log::FILE);
    let gained = log.and_then(|log| log.map(|log| log.read_range(since, u64::MAX)).transpose());
    let gained = gained.doing("read it", log::FILE)?.unwrap_or_default();
    let is_there =
        |line: &[u8]| line.contains_str(&summary) && line.ends_with(b"\n") && !line.contains(&0);
    // One that is there may still need its sync.
    let missing = (!gained.lines_with_terminator().any(is_there)).then_some(row);
    project.append_rows(missing.as_slice(), since).doing("append", log::FILE)
}

/// Removes the temporary files of an earlier attempt at `deltas`. No later command looks for them,
/// so a removal that fails gets a second try, and then a warning.
pub fn sweep_beside(project: &Project, root: &Dir, deltas: &[Delta]) {
    for folder in folders_of(deltas) {
        if let Ok(Some(dir)) = root.descend(&folder)
            && let Err(error) = Staged::sweep(&dir).or_else(|_| Staged::sweep(&dir))
        {
            project.warn(format!("{folder}: a `.ckpt-*.tmp` file may be left there: {error}"));
        }
    }
}

fn is_swap(before: &State, after: &State) -> bool {
    before.is_held() && after.is_held() && before.is_folder() != after.is_folder()
}

fn folders_of(deltas: &[Delta]) -> BTreeSet<RelPath> {
    deltas.iter().map(|delta| delta.path.parent()).collect()
}

/// ` of turn 3`, ` of call 3.1`, ` of 2 turns, 3 to 5`, or nothing.
fn of_turns(Undo { turns, call, .. }: &Undo) -> String {
    match turns[..] {
        [] => String::new(),
        [only] => format!(" of {}", TurnRef::new(only, *call).in_words()),
        [first, .., last] => {
            format!(" of {} turns, {} to {last}", turns.len(), TurnRef::new(first, *call))
        }
    }
}
