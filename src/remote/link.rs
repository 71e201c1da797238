//! A store's folder for one remote: who may push, how the last push went, and whether a purge is owed.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::destination::{Choice, Destination, URL_VARIABLE};
use super::receipt::Receipt;
use crate::clock::Time;
use crate::disk::{Dir, Lock, Staged};
use crate::error::{Context, Result};
use crate::project::Project;
use crate::sys::text_variable;
use crate::turn::transfer::Progress;
use crate::turn::{self, Access, STORE_NAME, Transaction};

const FOLDER: &str = "remotes";
/// Locked by the one push that waits for another to end.
const QUEUE: &str = "queue";
const OUTCOME: &str = "outcome";
/// Stays until the remote no longer has what was purged here.
const PURGE_DUE: &str = "purge-due";

/// The right to push a project to a destination.
pub struct Link {
    pub(super) dir: Dir,
    pub destination: Destination,
    _lock: Lock,
}

/// How the last push went. It is only ever shown, so it is not synced.
#[derive(Default, Serialize, Deserialize)]
struct Outcome {
    url: String,
    /// When one last succeeded, in seconds since the epoch.
    pushed: Option<i64>,
    progress: Progress,
    failure: Option<String>,
}

impl Outcome {
    fn of(link: &Dir) -> Self {
        let bytes = link.read(OUTCOME).ok().flatten().unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
}

impl Link {
    /// Waits for a push that is under way, as long as for any lock.
    pub fn enter(project: &Project, store: &Dir, destination: Destination) -> Result<Self> {
        let dir = create_folder(project, store, &destination)?;
        let lock = project.lock("the remote", |wait| Lock::exclusive_private(&dir, wait))?;
        Self::new(dir, destination, lock)
    }

    /// Waits for however long it takes. `None` if another push already waits, and so will send all
    /// that this one would.
    pub fn queue(project: &Project, store: &Dir, destination: Destination) -> Result<Option<Self>> {
        let dir = create_folder(project, store, &destination)?;
        let place =
            Lock::exclusive_named(&dir, QUEUE, Duration::ZERO).doing("lock it", STORE_NAME)?;
        let Some(_place) = place else { return Ok(None) };
        let lock = Lock::exclusive_private(&dir, Duration::MAX).doing("lock it", STORE_NAME)?;
        lock.map(|lock| Self::new(dir, destination, lock)).transpose()
    }

    fn new(dir: Dir, destination: Destination, _lock: Lock) -> Result<Self> {
        Staged::sweep(&dir).doing("write to it", STORE_NAME)?;
        Ok(Self { dir, destination, _lock })
    }

    pub(super) fn receipt(&self) -> Result<Receipt> {
        Receipt::load(&self.dir).doing("read it", STORE_NAME)
    }

    pub(super) fn save(&self, receipt: &Receipt) -> Result<()> {
        receipt.save(&self.dir).doing("write to it", STORE_NAME)
    }

    pub(super) fn note_success(&self, time: i64, progress: Progress) {
        self.note(Outcome { pushed: Some(time), progress, ..Outcome::default() });
    }

    pub(super) fn note_failure(&self, failure: String) {
        self.note(Outcome { failure: Some(failure), ..Outcome::of(&self.dir) });
    }

    fn note(&self, outcome: Outcome) {
        let write = || {
            let bytes = serde_json::to_vec(&Outcome { url: self.destination.url(), ..outcome })?;
            Staged::holding(&self.dir, &bytes, 0o600)?.publish_unsynced(&self.dir, OUTCOME)
        };
        // Without it, the remote only seems further behind than it is.
        let _ = write();
    }

    /// The purges that the remote is owed. Each has a file, so one that comes during a push stays owed.
    pub(super) fn purges_due(&self) -> Result<Vec<Vec<u8>>> {
        purges_due(&self.dir).doing("read it", STORE_NAME)
    }
}

fn purges_due(link: &Dir) -> io::Result<Vec<Vec<u8>>> {
    let names = link.list()?.into_iter().map(|(name, _)| name);
    Ok(names.filter(|name| name.starts_with(PURGE_DUE.as_bytes())).collect())
}

fn create_folder(project: &Project, store: &Dir, destination: &Destination) -> Result<Dir> {
    destination.require_apart_from(project)?;
    let create = |parent: &Dir, name: &str| match parent.child(name)? {
        Some(dir) => Ok(dir),
        None => {
            parent.make_child(name.as_bytes(), 0o700).and_then(|dir| parent.sync().map(|()| dir))
        }
    };
    let folder = create(store, FOLDER).and_then(|all| create(&all, &destination.fingerprint()));
    folder.doing("write to it", STORE_NAME)
}

/// Quick enough for a hook. A remote that is set wrongly counts, so that the push can say what is wrong.
pub fn is_set(store: &Dir) -> bool {
    text_variable(URL_VARIABLE).is_some()
        || Choice::of(store).map_or(true, |choice| choice.url.is_some())
}

/// A remote that this store has pushed to, or was pulled from.
pub struct Used {
    pub url: String,
    pub is_current: bool,
}

/// Notes, for each remote that may have what is about to be purged, that it is owed a purge too. The
/// caller holds the store's lock until it has purged, so no push can come in between.
pub fn note_purge(project: &Project, store: &Dir) -> Result<Vec<Used>> {
    let current = Destination::of(project).ok().flatten().map(|it| it.fingerprint());
    let note = || {
        let Some(all) = store.child(FOLDER)? else { return Ok(Vec::new()) };
        let mut used = Vec::new();
        for (name, _) in all.list()? {
            let Some(link) = all.child(&name)?.filter(Receipt::exists) else { continue };
            link.private_updater(format!("{PURGE_DUE}-{}", super::catalog::fresh_id()))?;
            link.sync()?;
            let is_current = current.as_ref().is_some_and(|current| current.as_bytes() == name);
            used.push(Used { url: Outcome::of(&link).url, is_current });
        }
        Ok(used)
    };
    note().doing("write to it", STORE_NAME)
}

/// How far behind a project's remote is, by what this store knows.
#[derive(Default, Serialize)]
pub struct Standing {
    pub url: Option<String>,
    pub name: Option<String>,
    pub pushed: Option<Time>,
    /// The turns that have begun or ended since then.
    pub turns_behind: usize,
    pub undos_behind: usize,
    pub is_pushing: bool,
    pub is_purge_due: bool,
    /// Why the last push failed, or why none can be made.
    pub failure: Option<String>,
}

/// `None` if the project has no remote. It does not reach for the network.
pub fn standing(project: &Project) -> Option<Standing> {
    let describe = |destination: Destination| {
        destination.require_apart_from(project)?;
        let store = Transaction::open(project, Access::Rehearse)?;
        let all = store.as_ref().and_then(|store| store.dir.child(FOLDER).ok()?);
        let link = all.and_then(|all| all.child(destination.fingerprint()).ok()?);
        let Outcome { pushed, progress, failure, .. } =
            link.as_ref().map(Outcome::of).unwrap_or_default();
        let [turns_behind, undos_behind] =
            store.map_or([0; 2], |store| progress.lag_behind(&store));
        let holds = |test: fn(&Dir) -> io::Result<bool>| {
            link.as_ref().is_some_and(|link| test(link).unwrap_or(false))
        };
        Ok(Standing {
            url: Some(destination.url()),
            name: Some(destination.name),
            pushed: pushed.map(Time),
            turns_behind,
            undos_behind,
            is_pushing: holds(|link| Lock::is_held(link, Lock::FILE)),
            is_purge_due: holds(|link| Ok(!purges_due(link)?.is_empty())),
            failure,
        })
    };
    // A sandbox that cannot reach the store has no remote that it could know of.
    turn::find_store(project).ok()?;
    let standing: Result<_> = Destination::of(project).transpose()?.and_then(describe);
    Some(standing.unwrap_or_else(|error| Standing {
        failure: Some(error.to_string()),
        ..Standing::default()
    }))
}
