//! A database in a server. It goes back by loading a dump over it.

use std::io;

use super::change::{Change, Whole};
use super::kind::{Kind, Spot, Survey};
use super::present::Present;
use super::reload;
use super::way::{Case, Deed, Route, Way};
use crate::disk::RelPath;
use crate::error::Result;
use crate::project::guard::Skip;
use crate::server;
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, Delta, Stamp, State, View};
use crate::turn::store::Reader;
use crate::turn::store::databases::{self, Reload};

/// Its root is its URL.
pub struct Server;

impl Kind for Server {
    fn name(&self) -> Option<&'static str> {
        Some("database")
    }

    fn root_of(&self, Spot { delta, .. }: &Spot) -> io::Result<Option<RelPath>> {
        Ok(delta.path.is_server().then(|| delta.path.clone()))
    }

    fn differs(&self, [old, new]: [View; 2], name: &RelPath) -> io::Result<bool> {
        let (was, is) = (old.state(name)?, new.state(name)?);
        Ok(was != is && !stands_for(&was, &is) && !stands_for(&is, &was))
    }

    fn way_back(&self, survey: &mut Survey, name: &RelPath, whole: &Whole) -> io::Result<()> {
        let Some((_, Change { before, after, unclear, .. })) = survey.take(whole).pop() else {
            return Ok(());
        };
        let (store, now) = (&*survey.store, survey.present.current(survey.store, name)?);
        let was = if before.skip().is_some() {
            last_dump(store, name, &before)
        } else {
            Some(before.clone())
        };
        let way = match was {
            None => Way::NeverHeld(before.skip().unwrap_or(Skip::NotDumped)),
            Some(was) if was == now => Way::Arrived,
            Some(was) => {
                // What has no table has no rows to lose.
                let is_empty =
                    store.objects.summary(&now).is_some_and(|summary| summary.tables.is_empty());
                let was_left_gone = after.content().is_none();
                let obstacle = match () {
                    () if is_empty && was_left_gone => None,
                    () if was != before => {
                        Some("it was not saved just before, so its copy is from earlier")
                    }
                    () if unclear || after.skip().is_some() => Some("it is unclear who changed it"),
                    () if whole.stretch.is_shared() => {
                        Some("someone else also wrote to this database meanwhile")
                    }
                    () if now != after => Some("this database was changed since"),
                    () => None,
                };
                let is_refill = now == State::Absent && was_left_gone;
                let route = Route {
                    is_refill,
                    deed: deed(store, &was, &after),
                    obstacle: obstacle.map(String::from),
                    ..Route::default()
                };
                if survey.is_full || is_refill {
                    way_to_state(store, name, &now, was, route)
                } else {
                    route.into()
                }
            }
        };
        survey.cases.push(Case::new(name, Area::Server, way));
        Ok(())
    }

    fn way_to(
        &self,
        store: &Reader,
        present: &mut Present,
        name: &RelPath,
        _: Area,
        source: Checkpoint,
    ) -> io::Result<Vec<Case>> {
        let (was, now) = (store.objects.view(source).state(name)?, present.current(store, name)?);
        let way = if was == now {
            Way::Arrived
        } else {
            way_to_state(store, name, &now, was, Route::default())
        };
        Ok(vec![Case::new(name, Area::Server, way)])
    }

    fn write_itself(&self, store: &Reader, deltas: &[&Delta]) -> Option<Result<()>> {
        Some(deltas.iter().try_for_each(|delta| reload::write(store, delta)))
    }
}

/// Whether `unsaved` is the state of a database that was last seen as `dump`.
pub fn stands_for(unsaved: &State, dump: &State) -> bool {
    dump.content().is_some_and(|id| unsaved.stamp() == Some(Stamp::standing_for(id, dump.size())))
}

fn last_dump(store: &Reader, name: &RelPath, unsaved: &State) -> Option<State> {
    let state_in = |checkpoint| store.objects.view(checkpoint).state(name).ok();
    let mut states = store.timeline.checkpoints().into_iter().filter_map(state_in);
    states.find(|state| stands_for(unsaved, state))
}

fn deed(store: &Reader, before: &State, after: &State) -> Deed {
    let losses = || store.objects.summary(before)?.losses_in(&store.objects.summary(after)?);
    let summary = match (before, after) {
        (State::Absent, _) => "created".to_owned(),
        (_, State::Absent) => "dropped".to_owned(),
        (_, State::Skipped { .. }) => "it may have changed".to_owned(),
        _ => losses().unwrap_or_else(|| "changed".to_owned()),
    };
    Deed::new(summary, *before != State::Absent)
}

fn way_to_state(store: &Reader, name: &RelPath, now: &State, state: State, route: Route) -> Way {
    let [present, past] = [now, &state].map(|state| reload::summary_of(store, name, state));
    let is_damaged =
        || !store.is_rehearsal() && now.content().is_some_and(|id| !store.objects.is_intact(id));
    let bar = match (databases::address_of(store, name), now.skip()) {
        (None, _) => Some(format!(
            "it is no longer named; `{}` names it",
            store.project.command("init --database URL")
        )),
        (_, Some(Skip::ServerDown)) => Some("its server is down; start it".to_owned()),
        (_, Some(why)) => Some(format!(
            "what it has now cannot be saved first ({why}); `{}` says why, and `ckpt show URL --before N` prints an earlier dump",
            store.project.command("doctor")
        )),
        _ if Reload::is_under_way(store, name) => {
            Some("an earlier undo of it is not finished; start its server".to_owned())
        }
        _ if is_damaged() => Some(format!(
            "its safety copy is damaged; run `{}`",
            store.project.command("verify --repair")
        )),
        (Some(address), None) => server::hindrance(&address, store.project.root(), &present, &past),
    };
    let rounded = Some(some_of(present.rounded_against(&past))).filter(|tables| !tables.is_empty());
    let rounded =
        rounded.map(|tables| format!("a dump has only six digits of each FLOAT in {tables}"));
    if route.is_refill
        && let Some(why) = &rounded
    {
        store.project.warn(format!("{name}: {why}"));
    }
    if past.has_materialized_views {
        store.project.warn(format!("{name}: its materialized views are filled afresh"));
    }
    let obstacle = route.obstacle.clone().or(rounded.filter(|_| !route.is_refill));
    Route { writes: [(name.clone(), state)].into(), obstacle, bar, ..route }.into()
}
