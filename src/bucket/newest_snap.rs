//! The newest snap of a file, as opposed to the entries that the journal makes unasked.

use super::manifest::{self, Entry, Event};
use super::store::Store;
use super::version::Version;
use crate::disk::RelPath;
use crate::project::Project;

pub struct NewestSnap {
    version: Version,
    /// In seconds since the epoch, if its entry says.
    pub time: Option<i64>,
    /// Where its manifest lies, from the root.
    pub manifest: RelPath,
}

impl NewestSnap {
    /// `None` unless it is what the file's base comes from.
    pub fn of(project: &Project, path: &RelPath) -> Option<Self> {
        let bucket = Store::peek(project).and_then(|store| store.bucket(path)).ok()?;
        let entry = newest(&bucket.entries)?;
        let manifest = bucket.location(manifest::FILE);
        Some(Self { version: entry.version.clone(), time: entry.time(), manifest })
    }

    /// Whether an earlier state of its manifest has it already.
    pub fn is_in(&self, manifest: &[u8]) -> bool {
        manifest::parse(manifest)
            .is_ok_and(|entries| entries.iter().any(|entry| entry.version == self.version))
    }
}

fn newest(entries: &[Entry]) -> Option<&Entry> {
    entries.iter().rfind(|entry| entry.event != Event::Rollback).filter(|entry| !entry.is_automatic)
}
