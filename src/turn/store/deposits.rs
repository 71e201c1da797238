//! Hard links to files that a command is about to delete, and that are too large to read while it waits.
//!
//! Checkpoints have such a file as not yet saved, with its stamp. A link shares the content, so it counts only while
//! that has the same size and mtime. Each call's links are named in a list, which is written before them.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::reader::Reader;
use crate::clock;
use crate::disk::{Dir, RelPath, StoredPath};
use crate::tree::Stamp;

const FOLDER: &str = "deposits";
const LIST: &str = "list-";

#[derive(Serialize, Deserialize)]
pub struct Deposit {
    path: StoredPath,
    is_outside: bool,
    /// The link's name.
    pub key: String,
    /// The file's as it was linked, since a link shares that too.
    pub mode: Option<u32>,
}

impl Deposit {
    pub fn path(&self) -> RelPath {
        if self.is_outside { self.path.0.marked_outside() } else { self.path.0.clone() }
    }
}

/// Making a link moves the file's ctime.
pub fn key(Stamp { inode, size, mtime, .. }: Stamp) -> String {
    format!("{inode}-{size}-{mtime}")
}

/// A file that is to be deposited.
pub struct Original {
    /// What checkpoints know it as.
    pub path: RelPath,
    pub stamp: Stamp,
    pub mode: Option<u32>,
    /// Where it is now.
    pub place: PathBuf,
}

/// Returns the paths that could not be linked, as on another disk.
pub fn make(store: &Reader, files: &[Original]) -> io::Result<Vec<RelPath>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let deposit = |Original { path, stamp, mode, .. }: &Original| Deposit {
        path: StoredPath(path.outside().unwrap_or_else(|| path.clone())),
        is_outside: path.is_outside(),
        key: key(*stamp),
        mode: *mode,
    };
    let dir = store.dir.create_child_with_mode(FOLDER.as_bytes(), 0o700)?;
    let deposits: Vec<_> = files.iter().map(deposit).collect();
    let mut list = dir.private_updater(format!("{LIST}{}", clock::nanoseconds()))?;
    list.overwrite(&postcard::to_stdvec(&deposits).map_err(io::Error::other)?)?;
    list.sync()?;
    let mut failed = Vec::new();
    for (deposit, file) in deposits.iter().zip(files) {
        let linked = dir.create_hard_link(deposit.key.as_bytes(), &file.place);
        if linked.is_err_and(|error| error.kind() != io::ErrorKind::AlreadyExists) {
            failed.push(deposit.path());
        }
    }
    dir.sync()?;
    store.dir.sync().map(|()| failed)
}

/// Whether the file that had `stamp` is among them.
pub fn has(store: &Reader, stamp: Stamp) -> bool {
    matches!(store.dir.stat_path(&RelPath::ROOT.join(FOLDER).join(key(stamp))), Ok(Some(_)))
}

pub fn are_any(store: &Reader) -> bool {
    matches!(store.dir.stat(FOLDER), Ok(Some(_)))
}

/// All that are there at one time.
pub struct Waiting {
    pub dir: Dir,
    pub deposits: Vec<Deposit>,
    /// When the first was made, in nanoseconds since the epoch.
    pub since: i64,
    lists: Vec<Vec<u8>>,
}

impl Waiting {
    pub fn of(store: &Reader) -> io::Result<Option<Self>> {
        let Some(dir) = store.dir.child(FOLDER)? else { return Ok(None) };
        let mut waiting = Self { dir, deposits: Vec::new(), since: i64::MAX, lists: Vec::new() };
        for (name, _) in waiting.dir.list()? {
            let Some(time) = name.strip_prefix(LIST.as_bytes()) else { continue };
            let list = waiting.dir.read(&name)?.unwrap_or_default();
            waiting
                .deposits
                .extend(postcard::from_bytes::<Vec<Deposit>>(&list).unwrap_or_default());
            waiting.since = waiting.since.min(String::from_utf8_lossy(time).parse().unwrap_or(0));
            waiting.lists.push(name);
        }
        Ok(Some(waiting))
    }

    /// If a call has added others meanwhile, all stay for the next time.
    pub fn remove(self, store: &Reader) -> io::Result<()> {
        let is_alone = Self::of(store)?.is_some_and(|now| now.lists == self.lists);
        if is_alone {
            self.dir.remove_contents()?;
            store.dir.remove_if_empty(FOLDER)?;
        }
        Ok(())
    }
}
