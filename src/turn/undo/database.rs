//! A SQLite database goes back together with its logs, or not at all.

use std::collections::BTreeSet;
use std::{io, mem};

use super::plan::{Hindrance, Plan, unreplaceable};
use super::rest::leave;
use crate::disk::wal::Replay;
use crate::disk::{RelPath, database};
use crate::project::guard::Skip;
use crate::tree::{Area, Checkpoint, Id, Objects, State};
use crate::turn::query::{Change, Changes, Stretch, parts_at};
use crate::turn::store::{Reader, Transaction};

const IS_OPEN: &str = "another process has this database open; stop that first";

/// Takes the parts of each database out of `changes`, and returns the main files.
pub fn take_back_databases(
    plan: &mut Plan,
    store: &mut Transaction,
    changes: &mut Changes,
    is_full: bool,
) -> io::Result<BTreeSet<RelPath>> {
    let mut databases = BTreeSet::new();
    for (main, stretch) in mem::take(&mut changes.databases) {
        if !is_database(store, &main, stretch)? {
            continue;
        }
        changes.by_path.remove(&database::index_of(&main));
        let parts = database::parts(&main);
        let own: Vec<_> =
            parts.iter().filter_map(|it| changes.by_path.remove(it)).flatten().collect();
        if !own.is_empty() {
            take_back(plan, store, &main, stretch, &own, is_full)?;
        }
        databases.insert(main);
    }
    Ok(databases)
}

/// `own` is what the turns did to its parts.
fn take_back(
    plan: &mut Plan,
    store: &mut Transaction,
    main: &RelPath,
    stretch: Stretch,
    own: &[Change],
    is_full: bool,
) -> io::Result<()> {
    let parts = database::parts(main);
    let (was, mut left) = (stored(store, stretch.from, main)?, stored(store, stretch.to, main)?);
    let area =
        own.iter().map(|it| it.area).find(|&area| area != Area::Source).unwrap_or(Area::Source);
    let captured: Vec<_> =
        parts.iter().map(|part| plan.captured(store, part)).collect::<Result<_, _>>()?;
    let is_back_or_absent = |(now, was): (&State, &State)| now == was || *now == State::Absent;
    let is_missing = [&left[0], &captured[0]] == [&State::Absent; 2]
        && captured.iter().zip(&was).all(is_back_or_absent);
    let never_held =
        left[0].skip().filter(|&why| was[0] == State::Absent && why != Skip::NotYetSaved);

    if captured == was {
        return Ok(());
    }
    if let Some(why) = was.iter().find_map(State::skip).or(never_held) {
        plan.hindered.insert(main.clone(), Hindrance::Unprotected(why));
        return Ok(());
    }
    if !is_full && area != Area::Source && !(is_missing && area != Area::Outside) {
        let (before, after) = (was[0].clone(), left[0].clone());
        leave(plan, store, main, &Change { before, after, unclear: false, area });
        return Ok(());
    }
    let now = look(plan, store, main)?;
    for (part, state) in parts.iter().zip(&mut left) {
        *state = plan.unless_changed(store, part, state)?;
    }
    // Comparing has to read what was looked at.
    store.objects_mut().seal()?;
    let conflict = match () {
        () if is_missing => None,
        () if is_same(&store.objects, &now, &was)? => return Ok(()),
        () if own.iter().any(|change| change.unclear) => Some("it is unclear who changed it"),
        () if stretch.is_shared() => Some("someone else also wrote to this database meanwhile"),
        () if !is_same(&store.objects, &now, &left)? => Some("this database was changed since"),
        () => None,
    };
    want(plan, store, main, was, area != Area::Source, conflict)
}

/// The main file, if `path` is part of a database that `source` holds.
pub fn database_at(
    store: &Reader,
    source: Checkpoint,
    path: &RelPath,
) -> io::Result<Option<RelPath>> {
    let main = database::owner_at(path).unwrap_or_else(|| path.clone());
    let state = store.objects.lookup_with_data(source, &main)?;
    Ok(has_header(&store.objects, &state).then_some(main))
}

/// Plans for a database to be as it is in `source`. Says whether it differs from that.
pub fn restore_database(
    plan: &mut Plan,
    store: &Reader,
    source: Checkpoint,
    main: &RelPath,
) -> io::Result<bool> {
    let was = stored(store, source, main)?;
    if let Some(why) = was.iter().find_map(State::skip) {
        plan.hindered.insert(main.clone(), Hindrance::Unprotected(why));
        return Ok(false);
    }
    if look(plan, store, main)? == was {
        return Ok(false);
    }
    let is_data = store.objects.is_left_out(source, main)?;
    want(plan, store, main, was, is_data, None).map(|()| true)
}

/// Plans for the parts to become `states`. The index goes, since it is of the log that goes.
fn want(
    plan: &mut Plan,
    store: &Reader,
    main: &RelPath,
    states: Vec<State>,
    is_data: bool,
    conflict: Option<&str>,
) -> io::Result<()> {
    let (dir, index) = (store.project.dir_for(main)?, database::index_of(main));
    let paths: Vec<_> = database::parts(main).into_iter().chain([index]).collect();
    let is_open =
        |path| matches!(dir.reader_at(path), Ok(Some(file)) if file.is_open_for_writing());
    let conflict = paths.iter().any(is_open).then_some(IS_OPEN).or(conflict);
    let mut hindrance = conflict.filter(|_| !plan.force).map(|why| Hindrance::Conflict(why.into()));
    for path in &paths {
        hindrance =
            unreplaceable(&plan.current(store, path)?).map(Hindrance::Unprotected).or(hindrance);
    }
    if let Some(hindrance) = hindrance {
        plan.hindered.insert(main.clone(), hindrance);
        return Ok(());
    }
    plan.data.extend(paths.iter().filter(|_| is_data).cloned());
    plan.wanted.extend(paths.into_iter().zip(states.into_iter().chain([State::Absent])));
    Ok(())
}

/// The parts as they are on the disk. A capture leaves out the index, and a log that is empty.
fn look(plan: &mut Plan, store: &Reader, main: &RelPath) -> io::Result<Vec<State>> {
    let [_, wal, journal] = database::parts(main);
    plan.probe(store, &database::index_of(main), u64::MAX)?;
    let logs = [plan.probe(store, &wal, u64::MAX)?, plan.probe(store, &journal, u64::MAX)?];
    Ok([plan.current(store, main)?].into_iter().chain(logs.map(unless_empty)).collect())
}

fn stored(store: &Reader, checkpoint: Checkpoint, main: &RelPath) -> io::Result<Vec<State>> {
    let parts = parts_at(&store.objects, checkpoint, main)?.into_iter();
    let mut parts = parts.map(|state| store.objects.unless_purged(state));
    Ok(parts.next().into_iter().chain(parts.map(unless_empty)).collect())
}

fn unless_empty(log: State) -> State {
    if matches!(log, State::File { size: 0, .. }) { State::Absent } else { log }
}

fn has_header(objects: &Objects, state: &State) -> bool {
    let mut start = [0; database::HEADER.len()];
    if let Some(id) = state.content().filter(|_| database::could_have_size(state.size())) {
        // The copy stops, with an error, once this is full.
        let _ = objects.copy_to(id, &mut &mut start[..]);
    }
    start == database::HEADER
}

/// Whether `main` was a database at either end of `stretch`, or is one now.
fn is_database(store: &Reader, main: &RelPath, stretch: Stretch) -> io::Result<bool> {
    for checkpoint in [stretch.from, stretch.to] {
        if has_header(&store.objects, &store.objects.lookup_with_data(checkpoint, main)?) {
            return Ok(true);
        }
    }
    let dir = store.project.dir_for(main)?.descend(&main.parent());
    Ok(matches!(dir, Ok(Some(dir)) if database::open(&dir, main.name()).is_some()))
}

fn is_same(objects: &Objects, a: &[State], b: &[State]) -> io::Result<bool> {
    if a == b {
        return Ok(true);
    }
    let committed = committed(objects, a)?;
    Ok(committed.is_some() && committed == self::committed(objects, b)?)
}

/// What the main file would be once the last connection has closed, if that can be told.
fn committed(objects: &Objects, parts: &[State]) -> io::Result<Option<Id>> {
    let [State::File { id: main, .. }, wal, State::Absent] = parts else { return Ok(None) };
    let log = wal.content().map(|id| objects.read(id)).transpose()?.unwrap_or_default();
    let Some(mut replay) = Replay::of(&log) else {
        return Ok(wal.skip().is_none().then_some(*main));
    };
    objects.copy_to(*main, &mut replay)?;
    Ok(replay.finish().map(Id::from))
}
