//! A database that is one file. It goes back together with its companions, or not at all.

use std::io::{self, Write};

use super::change::{Change, Stretch, Whole};
use super::in_use::hindrance;
use super::kind::{Kind, Spot, Step, Survey, find};
use super::present::{Present, unreplaceable};
use super::way::{Case, Route, Way, needs_full};
use crate::disk::database::{self, Fullness};
use crate::disk::engines::{self, Engine};
use crate::disk::wal::Replay;
use crate::disk::{KEPT_CHANGING, LockFile, RelPath};
use crate::project::Project;
use crate::project::guard::Skip;
use crate::tree::{self, Area, Checkpoint, Delta, Id, Objects, State, View};
use crate::turn::store::Reader;

// A log is never beside a main file that it was not written for.
const REMOVE_LOGS: Step = Step(-1);
const WRITE_LOGS: Step = Step(1);
/// How many bytes of a database are searched for its rows.
const MOST_READ: usize = 16 << 20;

/// Its root is its main file.
pub struct Database;

/// The main file, and then each of [`database::LOGS`]. A log that is empty counts as absent.
type Parts = [State; 4];

impl Kind for Database {
    fn name(&self) -> Option<&'static str> {
        Some("database")
    }

    /// Only its content tells for certain, and that takes too long to read for every change.
    fn root_of(&self, Spot { delta, .. }: &Spot) -> io::Result<Option<RelPath>> {
        Ok(database::owner_at(&delta.path)
            .or_else(|| could_be_main(delta).then(|| delta.path.clone())))
    }

    fn root_in(&self, Spot { views: [view, _], delta, .. }: &Spot) -> io::Result<Option<RelPath>> {
        let main = database::owner_at(&delta.path).unwrap_or_else(|| delta.path.clone());
        Ok(engine_in(*view, &main)?.map(|_| main))
    }

    fn differs(&self, [old, new]: [View; 2], main: &RelPath) -> io::Result<bool> {
        Ok(stored(old, main)? != stored(new, main)?)
    }

    /// Most writes leave a database at its size. Only SQLite's rows can be counted.
    fn is_overwritten(&self, [old, new]: [View; 2], main: &RelPath) -> io::Result<bool> {
        let (objects, was, is) = (old.objects, stored(old, main)?, stored(new, main)?);
        let (before, after) = (&was[0], &is[0]);
        if before == after {
            let has_lost_log = was[1].content().is_some() && is[1] == State::Absent;
            return Ok(has_lost_log && !is_same(objects, &was, &is)?);
        }
        if !engines::is_sqlite(&objects.start_of(before, engines::START)) {
            return Ok(after.size() <= before.size() / 2);
        }
        if after.size() != before.size() {
            return Ok(after.size() < before.size());
        }
        Ok(match [before, after].map(|state| Fullness::of(&objects.start_of(state, MOST_READ))) {
            [Some(old), Some(new)] => new.rows < old.rows || new.free_pages > old.free_pages,
            _ => true,
        })
    }

    fn is_torn(&self, view: View, main: &RelPath) -> io::Result<bool> {
        let parts = paths_of(main).into_iter().zip(stored(view, main)?).collect();
        Ok(view.objects.may_be_torn_apart(main, &parts) && engine_in(view, main)?.is_some())
    }

    fn way_back(&self, survey: &mut Survey, main: &RelPath, whole: &Whole) -> io::Result<()> {
        let [from, to] = whole.stretch.ends(&survey.store.objects);
        let known = engine_in(from, main)?.or(engine_in(to, main)?);
        let Some(engine) = known.or_else(|| engine_on_disk(survey.store.project, main)) else {
            return Ok(());
        };
        survey.changes.remove(&database::index_of(main));
        let own: Vec<_> = paths_of(main)
            .iter()
            .filter_map(|part| survey.changes.remove(part))
            .flatten()
            .collect();
        if !own.is_empty() {
            let area = own.iter().map(|change| change.area).find(|&area| area != Area::Source);
            let area = area.unwrap_or(Area::Source);
            let way = way_back(survey, engine, main, area, whole.stretch, &own)?;
            survey.cases.push(case(main, area, way));
        }
        Ok(())
    }

    fn way_to(
        &self,
        store: &Reader,
        present: &mut Present,
        main: &RelPath,
        _: Area,
        source: Checkpoint,
    ) -> io::Result<Vec<Case>> {
        let view = store.objects.view(source);
        let Some(engine) = engine_in(view, main)? else { return Ok(Vec::new()) };
        let area = match () {
            () if main.is_outside() => Area::Outside,
            () if view.is_left_out(main)? => Area::Data,
            () => Area::Source,
        };
        let was = stored(view, main)?;
        let way = match was.iter().find_map(State::skip) {
            Some(why) => Way::NeverHeld(why),
            None if look(present, store, main)? == was => Way::Arrived,
            None => {
                if self.is_torn(view, main)? {
                    store.project.warn(format!("{main}: {KEPT_CHANGING}"));
                }
                way_to_states(present, store, engine, main, was, Route::default())?
            }
        };
        Ok(vec![case(main, area, way)])
    }

    fn claim(
        &self,
        store: &Reader,
        _: [View; 2],
        main: &RelPath,
        _: &[&Delta],
        _: &mut Vec<(RelPath, LockFile)>,
    ) -> io::Result<()> {
        let in_use = engine_on_disk(store.project, main)
            .and_then(|engine| in_use(store.project, engine, main));
        in_use.map_or(Ok(()), |why| Err(io::Error::other(why)))
    }

    fn steps(
        &self,
        store: &Reader,
        main: &RelPath,
        all: &[Delta],
        delta: &Delta,
    ) -> Vec<(Step, Delta)> {
        let is_file = |state: &State| matches!(state, State::Absent | State::File { .. });
        let is_companion = delta.path != *main && is_file(&delta.before) && is_file(&delta.after);
        let Some(main) = find(all, main).filter(|main| is_companion && could_be_main(main)) else {
            return vec![(Step::FILES, delta.clone())];
        };
        // An earlier attempt that got as far as the main file has removed the old log.
        let is_done =
            store.project.dir_for(&delta.path).is_ok_and(|root| tree::is_applied(&root, main));
        let removal = (REMOVE_LOGS, Delta { after: State::Absent, ..delta.clone() });
        let creation = (WRITE_LOGS, Delta { before: State::Absent, ..delta.clone() });
        let halves = [(!is_done).then_some(removal), Some(creation)].into_iter().flatten();
        halves.filter(|(_, half)| half.before != half.after).collect()
    }
}

/// Writes the file at `path`, which has `content`. A database gets the rows that were still in its log.
pub fn write_committed(
    project: &Project,
    view: View,
    path: &RelPath,
    content: Id,
    sink: &mut dyn Write,
) -> io::Result<()> {
    let is_database = engine_in(view, path)?.is_some();
    let [_, wal, others @ ..] =
        if is_database { stored(view, path)? } else { [const { State::Absent }; 4] };
    if view.objects.may_be_torn(path, content) || Database.is_torn(view, path)? {
        project.warn(format!("{path}: {KEPT_CHANGING}"));
    }
    // A rollback journal that is done with begins with zeros.
    let is_needed = |log: &State| {
        log.skip().is_some() || view.objects.start_of(log, 8).iter().any(|&byte| byte != 0)
    };
    if let Some((log, _)) =
        database::logs_of(path)[1..].iter().zip(&others).find(|(_, log)| is_needed(log))
    {
        project
            .warn(format!("{path} is whole only with {log} beside it; show that in the same way"));
    }
    let log = wal.content().map(|id| view.objects.read(id)).transpose()?.unwrap_or_default();
    let mut replay = Replay::of(&log, sink);
    view.objects.copy_to(content, &mut replay)?;
    replay.finish().map(drop)
}

fn could_be_main(Delta { path, before, after }: &Delta) -> bool {
    [before, after]
        .iter()
        .any(|state| state.content().is_some() && Engine::could_have(path.name(), state.size()))
}

/// One that was never held is known by its stamp.
fn engine_in(view: View, main: &RelPath) -> io::Result<Option<&'static Engine>> {
    let state = view.state(main)?;
    let size = state
        .stamp()
        .filter(|stamp| !stamp.is_of_folder())
        .map(|stamp| stamp.size)
        .or(state.content().map(|_| state.size()));
    let Some(size) = size.filter(|&size| Engine::could_have(main.name(), size)) else {
        return Ok(None);
    };
    let has_companion = stored(view, main)?[1..].iter().any(|log| *log != State::Absent);
    Ok(Engine::of_file(
        main.name(),
        size,
        &view.objects.start_of(&state, engines::START),
        has_companion,
    ))
}

fn engine_on_disk(project: &Project, main: &RelPath) -> Option<&'static Engine> {
    let dir = project.dir_for(main).ok()?.descend(&main.parent()).ok()??;
    database::open(&dir, main.name()).map(|(_, engine)| engine)
}

fn paths_of(main: &RelPath) -> [RelPath; 4] {
    let [wal, other_wal, journal] = database::logs_of(main);
    [main.clone(), wal, other_wal, journal]
}

/// The paths of the parts, and then that of the index.
fn all_files(main: &RelPath) -> Vec<RelPath> {
    paths_of(main).into_iter().chain([database::index_of(main)]).collect()
}

fn in_use(project: &Project, engine: &Engine, main: &RelPath) -> Option<String> {
    hindrance(project, engine, &main.parent(), &all_files(main), &[])
}

fn case(main: &RelPath, area: Area, way: Way) -> Case {
    Case { parts: all_files(main), ..Case::new(main, area, way) }
}

/// `own` is what the turns did to its parts.
fn way_back(
    survey: &mut Survey,
    engine: &Engine,
    main: &RelPath,
    area: Area,
    stretch: Stretch,
    own: &[Change],
) -> io::Result<Way> {
    let (Survey { store, present, is_full, .. }, paths) = (survey, paths_of(main));
    let [from, to] = stretch.ends(&store.objects);
    let (was, mut left, is_torn) =
        (stored(from, main)?, stored(to, main)?, Database.is_torn(from, main)?);
    let captured = each_part(main, |path| present.captured(store, path))?;
    let is_back_or_absent = |(now, was): (&State, &State)| now == was || *now == State::Absent;
    let is_missing = [&left[0], &captured[0]] == [&State::Absent; 2]
        && captured.iter().zip(&was).all(is_back_or_absent);
    let never_held =
        left[0].skip().filter(|&why| was[0] == State::Absent && why != Skip::NotYetSaved);

    if captured == was {
        return Ok(Way::Arrived);
    }
    if let Some(why) =
        was.iter().find_map(State::skip).or(never_held).or(is_torn.then_some(Skip::Torn))
    {
        return Ok(Way::NeverHeld(why));
    }
    if !*is_full && needs_full(area, is_missing) {
        return Ok(Route::unexamined(&was[0], &left[0]));
    }
    let now = look(present, store, main)?;
    for (path, state) in paths.iter().zip(&mut left) {
        *state = present.unless_changed(store, path, state)?;
    }
    // Comparing has to read what was looked at.
    store.objects_mut().seal()?;
    let obstacle = match () {
        () if is_missing => None,
        () if is_same(&store.objects, &now, &was)? => return Ok(Way::Arrived),
        () if own.iter().any(|change| change.unclear) => Some("it is unclear who changed it"),
        () if stretch.is_shared() => Some("someone else also wrote to this database meanwhile"),
        () if !is_same(&store.objects, &now, &left)? => Some("this database was changed since"),
        () => None,
    };
    let route =
        Route { is_refill: is_missing, obstacle: obstacle.map(String::from), ..Route::default() };
    way_to_states(present, store, engine, main, was, route)
}

/// Has `route` write `states` to the parts. The index goes, since it is of the log that goes.
fn way_to_states(
    present: &mut Present,
    store: &Reader,
    engine: &Engine,
    main: &RelPath,
    states: Parts,
    mut route: Route,
) -> io::Result<Way> {
    let files = all_files(main);
    for file in &files {
        if let Some(why) = unreplaceable(&present.current(store, file)?) {
            return Ok(Way::NeverHeld(why));
        }
    }
    route.bar = in_use(store.project, engine, main);
    route.writes = files.into_iter().zip(states.into_iter().chain([State::Absent])).collect();
    Ok(route.into())
}

/// The parts as they are on the disk. A capture leaves out the index, and a log that is empty.
fn look(present: &mut Present, store: &Reader, main: &RelPath) -> io::Result<Parts> {
    present.probe(store, &database::index_of(main), u64::MAX)?;
    each_part(main, |path| {
        if path == main {
            present.current(store, main)
        } else {
            present.probe(store, path, u64::MAX)
        }
    })
}

fn stored(view: View, main: &RelPath) -> io::Result<Parts> {
    each_part(main, |path| view.state(path))
}

fn each_part(
    main: &RelPath,
    mut state_of: impl FnMut(&RelPath) -> io::Result<State>,
) -> io::Result<Parts> {
    let mut parts = [const { State::Absent }; 4];
    for (path, part) in paths_of(main).iter().zip(&mut parts) {
        let state = state_of(path)?;
        if path == main || !matches!(state, State::File { size: 0, .. }) {
            *part = state;
        }
    }
    Ok(parts)
}

fn is_same(objects: &Objects, a: &Parts, b: &Parts) -> io::Result<bool> {
    if a == b {
        return Ok(true);
    }
    let of_a = committed(objects, a)?;
    Ok(of_a.is_some() && of_a == committed(objects, b)?)
}

/// What the main file would be once the last connection has closed, if that can be told.
fn committed(objects: &Objects, parts: &Parts) -> io::Result<Option<Id>> {
    let [State::File { id: main, .. }, wal, State::Absent, State::Absent] = parts else {
        return Ok(None);
    };
    let Some(log) = wal.content().map(|id| objects.read(id)).transpose()? else {
        return Ok(wal.skip().is_none().then_some(*main));
    };
    let mut replay = Replay::of(&log, blake3::Hasher::new());
    objects.copy_to(*main, &mut replay)?;
    Ok(replay.finish().ok().map(|hasher| hasher.finalize().into()))
}
