//! A database that is an engine's whole folder. It goes back exactly as it was at one moment, or not at all.

use std::io;

use super::change::Whole;
use super::in_use::hindrance;
use super::kind::{Kind, Spot, Survey};
use super::present::{Present, is_as_stamped, unreplaceable};
use super::way::{Case, Route, Way, needs_full};
use crate::disk::engines::Engine;
use crate::disk::{KEPT_CHANGING, LockFile, RelPath};
use crate::project::guard::Skip;
use crate::tree::outside::Room;
use crate::tree::{self, Area, Checkpoint, Delta, Overlay, Stamp, State, View};
use crate::turn::store::Reader;

/// A small database halves whenever its log is merged.
const MUCH: u64 = 1 << 20;

/// Its root is its folder. A change to it is one delta, in which all of it passes for one file.
pub struct DatabaseFolder;

impl Kind for DatabaseFolder {
    fn name(&self) -> Option<&'static str> {
        Some("database")
    }

    fn root_of(&self, Spot { around, .. }: &Spot) -> io::Result<Option<RelPath>> {
        Ok(around.clone().filter(|(_, kind)| kind.engine().is_some()).map(|(folder, _)| folder))
    }

    fn is_folder(&self) -> bool {
        true
    }

    fn meaning(
        &self,
        views: [View; 2],
        root: &RelPath,
        files: Vec<Delta>,
    ) -> io::Result<Vec<Delta>> {
        let Some(engine) = engine_of(views, root)?.filter(|_| !files.is_empty()) else {
            return Ok(files);
        };
        let [old, new] =
            [Edition::of(views[0], engine, root)?, Edition::of(views[1], engine, root)?];
        Ok(Vec::from_iter((old.parts != new.parts).then(|| Delta {
            path: root.clone(),
            before: old.summary,
            after: new.summary,
        })))
    }

    /// Engines write, merge and drop their files all day. But none removes a file without noting that in
    /// another, and a database seldom halves.
    fn is_overwritten(&self, views: [View; 2], root: &RelPath) -> io::Result<bool> {
        let Some(engine) = engine_of(views, root)? else { return Ok(false) };
        let [old, new] =
            [Edition::of(views[0], engine, root)?, Edition::of(views[1], engine, root)?];
        let [old_size, new_size] =
            [&old, &new].map(|edition| edition.parts.values().map(State::size).sum::<u64>());
        Ok(engine_of([views[1]; 2], root)?.is_none()
            || new.parts.iter().all(|(path, state)| old.parts.get(path) == Some(state))
                && new.parts != old.parts
            || new_size + MUCH <= old_size
                && new_size <= old_size / 2
                && new.summary.skip().is_none())
    }

    fn is_torn(&self, view: View, root: &RelPath) -> io::Result<bool> {
        let Some(engine) = engine_of([view; 2], root)? else { return Ok(false) };
        Ok(Edition::of(view, engine, root)?.summary.skip() == Some(Skip::Torn))
    }

    fn way_back(&self, survey: &mut Survey, root: &RelPath, whole: &Whole) -> io::Result<()> {
        let Some((_, change)) = survey.take(whole).pop() else { return Ok(()) };
        let (Survey { store, present, is_full, .. }, stretch) = (&mut *survey, whole.stretch);
        let views @ [from, to] = stretch.ends(&store.objects);
        let Some(engine) = engine_of(views, root)? else { return Ok(()) };
        let (was, left) = (Edition::of(from, engine, root)?, Edition::of(to, engine, root)?);
        let now = Edition::now(store, present, engine, root)?;
        // An earlier attempt may have brought some of it back.
        let is_missing = left.is_empty()
            && now
                .parts
                .iter()
                .all(|(path, state)| state.is_folder() || was.parts.get(path) == Some(state));
        let never_held = left
            .summary
            .skip()
            .filter(|why| was.is_empty() && !matches!(why, Skip::NotYetSaved | Skip::Torn));
        let way = match was.summary.skip().or(never_held) {
            _ if now.parts == was.parts => Way::Arrived,
            Some(why) => Way::NeverHeld(why),
            None if !*is_full && needs_full(change.area, is_missing) => {
                Route::unexamined(&change.before, &change.after)
            }
            None => {
                let obstacle = match () {
                    () if is_missing => None,
                    () if change.unclear => Some("it is unclear who changed it"),
                    () if stretch.is_shared() => {
                        Some("someone else also wrote to this database meanwhile")
                    }
                    () if !now.is_as(&left, store) => {
                        Some("this database was changed since, if only by stopping what used it")
                    }
                    () => None,
                };
                let route = Route {
                    is_refill: is_missing,
                    obstacle: obstacle.map(String::from),
                    ..Route::default()
                };
                way_to_edition(store, engine, root, [&was, &now], route)?
            }
        };
        survey.cases.push(Case {
            parts: was.parts.into_keys().collect(),
            ..Case::new(root, change.area, way)
        });
        Ok(())
    }

    fn way_to(
        &self,
        store: &Reader,
        present: &mut Present,
        root: &RelPath,
        _: Area,
        source: Checkpoint,
    ) -> io::Result<Vec<Case>> {
        let view = store.objects.view(source);
        let Some(engine) = engine_of([view; 2], root)? else { return Ok(Vec::new()) };
        let (was, now) =
            (Edition::of(view, engine, root)?, Edition::now(store, present, engine, root)?);
        let way = match was.summary.skip() {
            _ if now.parts == was.parts => Way::Arrived,
            Some(why) if why != Skip::Torn => Way::NeverHeld(why),
            torn => {
                if torn.is_some() {
                    store.project.warn(format!("{root}: {KEPT_CHANGING}"));
                }
                way_to_edition(store, engine, root, [&was, &now], Route::default())?
            }
        };
        Ok(vec![Case::new(root, if root.is_outside() { Area::Outside } else { Area::Data }, way)])
    }

    fn claim(
        &self,
        store: &Reader,
        views: [View; 2],
        root: &RelPath,
        _: &[&Delta],
        _: &mut Vec<(RelPath, LockFile)>,
    ) -> io::Result<()> {
        let in_use = engine_of(views, root)?.and_then(|engine| in_use(store, engine, root, &[]));
        in_use.map_or(Ok(()), |why| Err(io::Error::other(why)))
    }
}

fn engine_of([old, new]: [View; 2], root: &RelPath) -> io::Result<Option<&'static Engine>> {
    Ok(old.folder_around(new.checkpoint, root)?.and_then(|(_, kind)| kind.engine()))
}

/// The folder at one moment.
struct Edition {
    /// With the folder itself.
    parts: Overlay,
    /// What only a running server needs.
    passing: Overlay,
    /// All of it as one state.
    summary: State,
}

impl Edition {
    fn of(view: View, engine: &Engine, root: &RelPath) -> io::Result<Self> {
        let mut edition = Self::of_states(view.all_in(root)?, engine, root);
        let (id, size) =
            (tree::digest(root, &edition.parts), edition.parts.values().map(State::size).sum());
        let is_torn = || view.objects.may_be_torn_apart(root, &edition.parts).then_some(Skip::Torn);
        let lacking = edition.parts.values().find_map(State::skip);
        edition.summary = match (view.state(root)?, lacking.or_else(is_torn)) {
            (own, _) if !own.is_folder() => own,
            _ if edition.is_empty() => State::Absent,
            (_, Some(why)) => State::Skipped { why, stamp: Some(Stamp::standing_for(id, size)) },
            _ => State::File { id, mode: 0o700, size },
        };
        Ok(edition)
    }

    /// No checkpoint has the present of what lies outside.
    fn now(store: &Reader, present: &Present, engine: &Engine, root: &RelPath) -> io::Result<Self> {
        let Some(from_top) = root.outside() else {
            return Ok(Self::of_states(
                store.objects.view(present.now).all_in(root)?,
                engine,
                root,
            ));
        };
        let saved =
            tree::outside::save(store.project, &store.objects, &[from_top], Room::of(u64::MAX))?
                .into_iter();
        let all = saved.map(|(path, state)| (path.marked_outside(), state));
        Ok(Self::of_states(
            all.filter(|(path, state)| path.is_within(root) && *state != State::Absent).collect(),
            engine,
            root,
        ))
    }

    fn of_states(all: Overlay, engine: &Engine, root: &RelPath) -> Self {
        let is_passing = |(path, state): &(RelPath, State)| {
            engine.is_passing(path.below(root)) || state.skip() == Some(Skip::Special)
        };
        let (passing, parts) = all.into_iter().partition(is_passing);
        Self { parts, passing, summary: State::Absent }
    }

    fn is_empty(&self) -> bool {
        self.parts.values().all(State::is_folder)
    }

    /// A file that was left without being stored is known by its stamp.
    fn is_as(&self, left: &Self, store: &Reader) -> bool {
        let mut parts = Overlay::new();
        for (path, state) in &left.parts {
            let is_unchanged = is_as_stamped(store, path, state);
            parts.insert(
                path.clone(),
                self.parts.get(path).filter(|_| is_unchanged).unwrap_or(state).clone(),
            );
        }
        parts == self.parts
    }
}

/// Has `route` make the folder, which is as `now`, what it `was`.
fn way_to_edition(
    store: &Reader,
    engine: &Engine,
    root: &RelPath,
    [was, now]: [&Edition; 2],
    mut route: Route,
) -> io::Result<Way> {
    if let Some(why) = now.parts.values().find_map(unreplaceable) {
        return Ok(Way::NeverHeld(why));
    }
    let former = was.passing.iter().find(|(path, _)| engine.is_pid_file(path.name()));
    route.bar = in_use(
        store,
        engine,
        root,
        &former.map(|(_, file)| store.objects.start_of(file, 4096)).unwrap_or_default(),
    );
    let is_elsewhere = |(path, state): &(&RelPath, &State)| {
        matches!(state, State::Symlink { .. }) && store.project.absolute_of(path).exists()
    };
    if let Some((link, _)) = now.parts.iter().find(is_elsewhere) {
        route.bar = Some(format!(
            "a part of it lies behind the symlink {link}, and would not go back with it"
        ));
    } else if engine.is_fragment && !now.is_empty() {
        route.bar = Some(format!("it is only a part of a {} database", engine.name));
    }
    let left_over = now.passing.iter().filter(|(_, state)| was.is_empty() && state.is_held());
    route.writes =
        now.parts.iter().chain(left_over).map(|(path, _)| (path.clone(), State::Absent)).collect();
    route.writes.extend(was.parts.clone());
    Ok(route.into())
}

/// Every engine keeps its locks and its process file at the top.
fn in_use(
    store: &Reader,
    engine: &Engine,
    root: &RelPath,
    former_pid_file: &[u8],
) -> Option<String> {
    let listing = store
        .project
        .dir_for(root)
        .ok()?
        .descend(root)
        .ok()
        .flatten()
        .and_then(|dir| dir.list().ok());
    let mut files: Vec<_> =
        listing.unwrap_or_default().into_iter().map(|(name, _)| root.join(name)).collect();
    // The process file and the locks come first, because they tell which process it is.
    files.sort_by_key(|path| {
        (
            !engine.is_pid_file(path.name()),
            !path.name().eq_ignore_ascii_case(b"lock") && !engine.is_passing(path.name()),
        )
    });
    hindrance(store.project, engine, root, &files, former_pid_file)
}
