//! The stat cache: what the last scan saw, so that the next reads only what changed.
//!
//! It is written in place and never synced. One that is torn fails its checksum, and costs a scan.

use std::collections::HashMap;
use std::io;

use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::Objects;
use super::checkpoint::is_listing;
use super::state::{Id, Stamp, State};
use crate::disk::RelPath;
use crate::project::guard::Skip;

pub const FILE: &str = "cache";

/// Keys the checksum, so that a cache in another layout fails it.
pub(super) const LAYOUT: &[u8; 32] = b"ckpt stat cache, layout 2.......";

/// Folders stay encoded until a thread gets to them.
#[derive(Default, Serialize, Deserialize)]
pub struct Cache<'a> {
    /// What holds the content that it names.
    packs: Vec<(&'a str, u64)>,
    pub files: usize,
    #[serde(borrow)]
    folders: HashMap<&'a bstr::BStr, &'a bstr::BStr>,
}

#[derive(Serialize, Deserialize)]
pub struct Folder<'a> {
    /// `None` if it was too fresh to trust.
    pub stamp: Option<Stamp>,
    /// Stands for every rule that the verdicts below depend on.
    pub rules: Id,
    pub tree: Id,
    /// Whether a `.git` stands in it. That is not among `names`.
    pub has_git: bool,
    #[serde(borrow)]
    pub names: Vec<Seen<'a>>,
}

impl Folder<'_> {
    /// Whether it has the names of a folder that now has `stamp`.
    pub fn lists(&self, stamp: Option<Stamp>) -> bool {
        stamp.is_some() && self.stamp == stamp
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen<'a> {
    #[serde(borrow)]
    pub name: &'a bstr::BStr,
    /// What the rules said of it, and whether it was a folder then.
    pub verdict: Option<(Option<Skip>, bool)>,
    /// If the rules exclude it: whether git tracks it, and the stamp of the index that said so.
    pub tracked: Option<(bool, Stamp)>,
    /// `None` if it has to be looked at again.
    pub stamp: Option<Stamp>,
    pub state: State,
    pub tree: Option<Id>,
}

impl<'a> Seen<'a> {
    pub fn absent(name: &'a [u8]) -> Self {
        let (verdict, tracked, stamp, tree) = Default::default();
        Self { name: name.into(), verdict, tracked, stamp, state: State::Absent, tree }
    }
}

impl Objects {
    pub(super) fn has_pack(&self, name: &str, size: u64) -> bool {
        self.packs.iter().any(|pack| pack.name == name && pack.size == size)
    }
}

impl<'a> Cache<'a> {
    /// It is mapped, because fresh memory for a copy costs a twentieth of a scan.
    pub fn read(objects: &Objects) -> Option<Mmap> {
        objects.store.reader(FILE).ok()??.map().ok()
    }

    /// Empty unless `bytes` is whole and everything that it relies on is still there.
    pub fn parse(bytes: Option<&'a [u8]>, objects: &Objects) -> Self {
        let is_there = |&(name, size): &(&str, u64)| objects.has_pack(name, size);
        bytes
            .and_then(Self::decode)
            .filter(|cache| cache.packs.iter().all(is_there))
            .unwrap_or_default()
    }

    pub(super) fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk::<32>()?;
        (blake3::keyed_hash(LAYOUT, body) == *checksum).then(|| postcard::from_bytes(body).ok())?
    }

    /// The packs that were there when it was written, and are not now.
    pub fn missing_packs(objects: &Objects) -> Vec<String> {
        let bytes = Self::read(objects);
        let cache = bytes.as_deref().and_then(Cache::decode).unwrap_or_default();
        let names = cache.packs.into_iter().map(|it| it.0);
        let is_missing = |name: &&str| !objects.packs.iter().any(|pack| pack.name == *name);
        names.filter(is_missing).map(str::to_owned).collect()
    }

    /// Whether every object that it names `survives`, so that it can be written for new packs.
    pub fn names_only(&self, survives: impl Fn(Id) -> bool) -> bool {
        self.folders.values().all(|bytes| {
            postcard::from_bytes::<Folder>(bytes).is_ok_and(|folder| {
                let content = folder.names.iter().filter_map(|seen| seen.state.content());
                content.chain([folder.tree]).all(&survives)
            })
        })
    }

    pub fn folder(&self, path: &RelPath) -> Option<Folder<'a>> {
        let bytes = self.folders.get(bstr::BStr::new(path.as_bytes()))?;
        let folder: Folder = postcard::from_bytes(bytes).ok()?;
        // A scan takes these names in place of a listing, and stores them in a tree.
        is_listing(folder.names.iter().map(|seen| &**seen.name)).then_some(folder)
    }

    /// The folders of a new scan: each with its new record, or with none if the old one stands.
    pub fn updated(&self, files: usize, folders: &'a [(RelPath, Option<Vec<u8>>)]) -> Self {
        let folders = folders.iter().filter_map(|(path, record)| {
            let path = bstr::BStr::new(path.as_bytes());
            Some((
                path,
                record.as_ref().map(bstr::BStr::new).or_else(|| self.folders.get(path).copied())?,
            ))
        });
        Self { packs: Vec::new(), files, folders: folders.collect() }
    }

    /// Everything that it names must be in `objects`, and sealed.
    pub fn encode(mut self, objects: &'a Objects) -> Option<Vec<u8>> {
        self.packs = objects.packs.iter().map(|pack| (pack.name.as_str(), pack.size)).collect();
        let size = self.folders.iter().map(|(path, it)| path.len() + it.len() + 8).sum::<usize>();
        let buffer = Vec::with_capacity(size + 64 * (self.packs.len() + 1));
        let mut bytes = postcard::to_extend(&self, buffer).ok()?;
        bytes.extend(*blake3::keyed_hash(LAYOUT, &bytes).as_bytes());
        Some(bytes)
    }

    /// The old one must not be mapped any more.
    pub fn write(objects: &Objects, bytes: &[u8]) -> io::Result<()> {
        objects.store.private_updater(FILE)?.overwrite(bytes)
    }
}
