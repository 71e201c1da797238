//! The databases that the user has named, and what is known of each beside the timeline.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::line;
use super::reader::Reader;
use crate::disk::{Dir, RelPath, Staged};
use crate::project::git::Repository;
use crate::project::{Project, stores};
use crate::server::Address;
use crate::text::digest;
use crate::tree::{Id, State};

const NAMED: &str = "databases";
const NOTES: &str = "dumped";
const RELOADS: &str = "reloads";

pub const NAME_AGAIN: &str = "name each database again, with `ckpt init --database URL`";

/// Those that `project` saves in `store`. A linked worktree also has those of its main checkout, where they were
/// most likely named.
pub fn of_project(project: &Project, store: &Dir) -> io::Result<Vec<Address>> {
    let of_main = || {
        let root = Repository::around(project.root())?.in_main_checkout(project.root())?;
        named(&Dir::open(&stores::folder_for(&root)?).ok()?).ok()
    };
    let (mut own, mut inherited) = (named(store)?, of_main().unwrap_or_default());
    inherited.retain(|address| own.iter().all(|known| known.name() != address.name()));
    own.extend(inherited);
    Ok(own)
}

pub fn named(store: &Dir) -> io::Result<Vec<Address>> {
    let damaged = || io::Error::new(io::ErrorKind::InvalidData, "its list of databases is damaged");
    store.read(NAMED)?.map_or(Ok(Vec::new()), |bytes| decode(&bytes).ok_or_else(damaged))
}

pub fn set_named(store: &Dir, addresses: &[Address]) -> io::Result<()> {
    Staged::holding(store, &line::encode(&addresses)?, 0o600)?.publish(store, NAMED)?;
    store.sync()
}

/// [`of_project`], or none if the list cannot be read. Each capture warns of that.
pub fn known(store: &Reader) -> Vec<Address> {
    of_project(store.project, &store.dir).unwrap_or_default()
}

pub fn address_of(store: &Reader, name: &RelPath) -> Option<Address> {
    known(store).into_iter().find(|address| address.name() == *name)
}

/// How the latest dump of a database went. If this is lost, it is only dumped again.
#[derive(Serialize, Deserialize)]
pub enum Note {
    Dumped {
        /// What the server said just before.
        fingerprint: u64,
        state: State,
        /// The dump that a server gives once it has loaded that one. It words some definitions otherwise.
        reworded: Option<Id>,
    },
    /// It did not fit `room` at `time`, in seconds since the epoch.
    TooLarge { room: u64, time: i64 },
}

impl Note {
    pub fn of(store: &Reader, name: &RelPath) -> Option<Self> {
        let note = read(&store.dir, NOTES, name);
        note.filter(|note| !matches!(note, Self::Dumped { state, .. } if !state.content().is_some_and(|id| store.objects.has(id))))
    }

    pub fn fingerprint(&self) -> Option<u64> {
        if let Self::Dumped { fingerprint, .. } = self { Some(*fingerprint) } else { None }
    }

    /// The note that follows `earlier` for a new dump.
    pub fn after(earlier: Option<Self>, fingerprint: u64, (id, size): (Id, u64)) -> Self {
        match earlier {
            Some(Self::Dumped { state, reworded, .. }) if reworded == Some(id) => {
                Self::Dumped { fingerprint, state, reworded }
            }
            _ => Self::Dumped {
                fingerprint,
                state: State::File { id, size, mode: 0o600 },
                reworded: None,
            },
        }
    }

    pub fn state(&self) -> Option<&State> {
        if let Self::Dumped { state, .. } = self { Some(state) } else { None }
    }

    pub fn write(&self, store: &Reader, name: &RelPath) {
        let folder = store.dir.create_child_with_mode(NOTES.as_bytes(), 0o700);
        let _ = folder
            .and_then(|folder| folder.private_updater(key(name))?.overwrite(&line::encode(&self)?));
    }
}

/// A database that is being replaced. It is on record from before the first write until the database is whole.
#[derive(Serialize, Deserialize)]
pub struct Reload {
    pub address: Address,
    pub before: State,
    pub after: State,
    /// The undo that it is part of.
    pub undo: u64,
}

impl Reload {
    pub fn all(store: &Reader) -> Vec<Self> {
        let Ok(Some(folder)) = store.dir.child(RELOADS) else { return Vec::new() };
        let names = folder
            .list()
            .unwrap_or_default()
            .into_iter()
            .filter(|(name, _)| !Staged::is_temporary(name));
        names.filter_map(|(name, _)| decode(&folder.read(name).ok()??)).collect()
    }

    pub fn is_under_way(store: &Reader, name: &RelPath) -> bool {
        read::<Self>(&store.dir, RELOADS, name).is_some()
    }

    pub fn begin(&self, store: &Reader) -> io::Result<()> {
        let folder = store.dir.create_child_with_mode(RELOADS.as_bytes(), 0o700)?;
        Staged::sweep(&folder)?;
        Staged::holding(&folder, &line::encode(&self)?, 0o600)?
            .publish(&folder, key(&self.address.name()))?;
        folder.sync()?;
        store.dir.sync()
    }

    pub fn end(&self, store: &Reader) -> io::Result<()> {
        let Some(folder) = store.dir.child(RELOADS)? else { return Ok(()) };
        folder.remove(key(&self.address.name()))?;
        folder.sync()
    }
}

pub(super) fn key(name: &RelPath) -> String {
    digest(name.as_bytes())
}

fn read<T: DeserializeOwned>(store: &Dir, folder: &str, name: &RelPath) -> Option<T> {
    decode(&store.child(folder).ok()??.read(key(name)).ok()??)
}

/// Without a checksum, a flipped bit could name another server.
fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    line::decode(bytes.strip_suffix(b"\n")?)
}
