//! What a folder holds, as cheaply as the system can tell it.
//!
//! Windows has to open a file for its stat, but lists the stats of a whole folder in one call. Those may lag for as
//! long as a program has the file open for writing, so they only serve to pass over what looks unchanged.

use std::io;

use super::engines::Engine;
use super::{Dir, Kind, Stat};

pub struct Glance<'a> {
    dir: &'a Dir,
    /// Sorted by name.
    listed: Option<Vec<(Vec<u8>, Stat)>>,
}

impl<'a> Glance<'a> {
    pub fn at(dir: &'a Dir) -> Self {
        let mut listed = dir.0.list_with_stats();
        listed.iter_mut().for_each(|listed| listed.sort_unstable_by(|a, b| a.0.cmp(&b.0)));
        Self { dir, listed }
    }

    /// Whether [`Self::list`] costs nothing more.
    pub fn has_listing(&self) -> bool {
        self.listed.is_some()
    }

    pub fn list(&self) -> io::Result<Vec<(Vec<u8>, Kind)>> {
        let Some(listed) = &self.listed else { return self.dir.list() };
        Ok(listed.iter().map(|(name, stat)| (name.clone(), stat.kind)).collect())
    }

    /// What may be a database is asked itself, since a server keeps that open.
    pub fn stat(&self, name: &[u8]) -> Option<Stat> {
        let from_listing = self.listed.as_ref().and_then(|listed| {
            let (_, stat) =
                listed[listed.binary_search_by(|(other, _)| other[..].cmp(name)).ok()?];
            (!Engine::could_have(name, stat.size)).then_some(stat)
        });
        from_listing.or_else(|| self.dir.stat(name).ok()?)
    }
}
