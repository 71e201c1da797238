//! Saving the named databases with a checkpoint, where their servers say that they have changed.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{io, thread};

use super::limits::recording_limits;
use crate::clock;
use crate::disk::RelPath;
use crate::project::guard::Skip;
use crate::server::{self, Address, Failure, Sighting};
use crate::text::size;
use crate::tree::{Checkpoint, Id, Overlay, Stamp, State, test_limit};
use crate::turn::store::databases::{self, Note, Reload};
use crate::turn::store::spools::Spool;
use crate::turn::store::{NAME, Reader, Transaction};

/// A hook that has a server to ask stays under 200 ms more.
const HOOK_WAITS_FOR_SERVER_MS: usize = 150;
/// A hook that asks a server, waits for its dump and makes that durable stays under 2 s.
const HOOK_WAITS_FOR_DUMP_MS: usize = 1700;
/// For each database. One that is written to all the time would otherwise get a dump for each hook.
const MOST_DUMPS_AT_ONCE: usize = 3;
/// A database that did not fit is tried again after this many seconds.
const TOO_LARGE_FOR: i64 = 3600;

/// `scanned` with each named database as it is now. A command that only reads asks no server.
pub fn with_databases(store: &mut Transaction, scanned: Checkpoint) -> io::Result<Checkpoint> {
    let head = Checkpoint {
        servers: store.timeline.head.checkpoint.and_then(|head| head.servers),
        ..scanned
    };
    let project = store.project;
    if store.is_rehearsal()
        || project.deadline.is_some() && project.has_asked_servers.swap(true, Ordering::Relaxed)
    {
        return Ok(head);
    }
    let states = save_databases(store, head);
    let is_same = store.objects.servers(head).is_ok_and(|last| last == states);
    if is_same { Ok(head) } else { store.objects.with_servers(scanned, states) }
}

/// Whether `state` is all there is to a database.
pub fn is_saved(state: Option<&State>) -> bool {
    state.is_some_and(|state| state.skip().is_none())
}

/// `head` says how they were last, and how much of the budget is taken.
fn save_databases(store: &mut Transaction, head: Checkpoint) -> Overlay {
    let named = databases::of_project(store.project, &store.dir).unwrap_or_else(|error| {
        store.project.warn(format!("{NAME}: {error}, so none is saved; {}", databases::NAME_AGAIN));
        Vec::new()
    });
    if named.is_empty() {
        return Overlay::new();
    }
    let (last, mut states, mut started) =
        (store.objects.servers(head).unwrap_or_default(), Overlay::new(), Vec::new());
    let notes = Vec::from_iter(named.iter().map(|address| Note::of(store, &address.name())));
    let patience =
        in_hook(store, "CKPT_TEST_SERVER_MS", HOOK_WAITS_FOR_SERVER_MS).unwrap_or(server::PATIENCE);
    for ((address, sighting), note) in
        named.iter().zip(sight_all(&named, &notes, patience)).zip(notes)
    {
        let name = address.name();
        let state = match sighting {
            // A database that is being reloaded may be half loaded, so it keeps its last state.
            _ if Reload::is_under_way(store, &name)
                && let Some(state) = last.get(&name) =>
            {
                Ok(state.clone())
            }
            Err(Failure::NoSuchDatabase) => Ok(State::Absent),
            Err(Failure::Down) => Err((Skip::ServerDown, Failure::Down.to_string())),
            Err(failure) => Err((Skip::NotDumped, failure.to_string())),
            Ok(Sighting { recipe: None, .. })
                if let Some(state) = note.as_ref().and_then(Note::state) =>
            {
                Ok(state.clone())
            }
            Ok(sighting) => {
                spool_for(store, head, address, note, sighting).map(|(spool, is_new)| {
                    let state =
                        State::Skipped { why: Skip::NotYetSaved, stamp: Some(spool.stamp()) };
                    started.extend(is_new.then_some(spool));
                    state
                })
            }
        };
        let state = state.unwrap_or_else(|why| not_saved(store, &name, last.get(&name), why));
        states.insert(name, state);
    }

    let deadline = in_hook(store, "CKPT_TEST_DUMP_MS", HOOK_WAITS_FOR_DUMP_MS)
        .map(|wait| Instant::now() + wait);
    for spool in started {
        let (name, dir) = (spool.name(), store.dir.clone());
        let stored = store
            .objects_mut()
            .seal()
            .and_then(|_| spool.store(&dir, store.objects_mut(), deadline));
        if stored.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
            // If this fails, it only has to be vouched for.
            let _ = spool.leave(&dir);
        } else {
            states.insert(name, conclude(store, &spool, stored));
            // If this fails, it is stored once more.
            let _ = spool.remove(&dir).and_then(|()| Spool::tidy(&dir));
        }
    }
    states
}

fn in_hook(store: &Reader, variable: &str, millis: usize) -> Option<Duration> {
    store
        .is_for_hook()
        .then(|| Duration::from_millis(test_limit(variable).unwrap_or(millis) as u64))
}

fn sight_all(
    named: &[Address],
    notes: &[Option<Note>],
    patience: Duration,
) -> Vec<Result<Sighting, Failure>> {
    thread::scope(|scope| {
        let ask = |(address, note): (_, &Option<Note>)| {
            let known = note.as_ref().and_then(Note::fingerprint);
            scope.spawn(move || server::sight(address, known, patience))
        };
        let asked = Vec::from_iter(named.iter().zip(notes).map(ask));
        asked.into_iter().map(|answer| answer.join().unwrap_or(Err(Failure::Slow))).collect()
    })
}

type Reason = (Skip, String);

/// A dump of the database as it has been sighted, and whether that has only now begun.
fn spool_for(
    store: &Reader,
    head: Checkpoint,
    address: &Address,
    note: Option<Note>,
    sighting: Sighting,
) -> Result<(Spool, bool), Reason> {
    let (name, Sighting { fingerprint, recipe }) = (address.name(), sighting);
    let mut others = Spool::all(&store.dir);
    others.retain(|spool| spool.name() == name);
    if let Some(at) = others.iter().position(|spool| spool.fingerprint == fingerprint) {
        return Ok((others.swap_remove(at), false));
    }
    if others.len() >= MOST_DUMPS_AT_ONCE {
        return Err((Skip::NotDumped, "it changes faster than it is dumped".to_owned()));
    }
    let room = room_for(store, head, &name);
    if room == 0
        || matches!(note, Some(Note::TooLarge { room: then, time }) if room <= then && clock::now().timestamp() - time < TOO_LARGE_FOR)
    {
        return Err(too_large(store));
    }
    let mut recipe = recipe.unwrap_or_default();
    let last = note.as_ref().and_then(Note::state).cloned();
    // A server's own figures may be a day old.
    recipe.needs_locks |= last.as_ref().is_some_and(|last| last.size() > server::QUICK_SIZE);
    let started =
        server::dump_command(address, store.project.root(), &recipe).and_then(|program| {
            let spool = Spool {
                address: address.clone(),
                fingerprint,
                recipe,
                last,
                room,
                process: (0, 0),
                began: 0,
                is_exposed: true,
            };
            Ok(spool.start(&store.dir, program)?)
        });
    started.map(|spool| (spool, true)).map_err(|failure| (Skip::NotDumped, failure.to_string()))
}

/// What the project's data and its other databases leave of the budget.
fn room_for(store: &Reader, head: Checkpoint, name: &RelPath) -> u64 {
    let objects = &store.objects;
    let data = head
        .data_area()
        .and_then(|data| objects.diff(None, data, &RelPath::ROOT).ok())
        .unwrap_or_default();
    let others =
        objects.servers(head).unwrap_or_default().into_iter().filter(|(other, _)| other != name);
    let taken = data
        .iter()
        .map(|delta| delta.after.size())
        .chain(others.map(|(_, state)| state.size()))
        .sum();
    recording_limits(store).data.budget.saturating_sub(taken)
}

fn too_large(store: &Reader) -> Reason {
    let budget = size(recording_limits(store).data.budget);
    (Skip::OverBudget, format!("it does not fit max_data_size, which is {budget}"))
}

/// Notes how storing `spool` has gone, and returns the state for checkpoints to have.
pub(super) fn conclude(store: &Reader, spool: &Spool, stored: io::Result<(Id, u64)>) -> State {
    let (name, last) = (spool.name(), spool.last.as_ref());
    let note = match stored {
        Ok(dump) => Note::after(Note::of(store, &name), spool.fingerprint, dump),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            Note::TooLarge { room: spool.room, time: clock::now().timestamp() }
        }
        Err(error) => return not_saved(store, &name, last, (Skip::NotDumped, error.to_string())),
    };
    note.write(store, &name);
    note.state().cloned().unwrap_or_else(|| not_saved(store, &name, last, too_large(store)))
}

/// Its stamp stands for the last dump, so that a server which comes back as it was is known for unchanged.
fn not_saved(store: &Reader, name: &RelPath, last: Option<&State>, (why, cause): Reason) -> State {
    // A person who has stopped the server need not hear so from every command.
    if why != Skip::ServerDown || store.is_for_hook() {
        store.project.warn(format!(
            "{name} was not saved: {cause}; see `{}`",
            store.project.command("doctor")
        ));
    }
    let stamp = last.and_then(|last| {
        last.content().map(|id| Stamp::standing_for(id, last.size())).or(last.stamp())
    });
    State::Skipped { why, stamp }
}
