//! The stat cache: what the last scan saw, so that the next reads only what changed.
//!
//! Each folder has a record, which is reached through a [`Link`] in its parent's, and the file ends
//! with a summary that links to the root's. A scan appends the records that have changed and a new
//! summary. So it reads and writes no more of the file than it looks at of the project.
//!
//! The file is never synced. A part that is torn fails its checksum, and costs a look at its folders.

use std::io;
use std::sync::Mutex;

use memmap2::Mmap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Objects;
use super::checkpoint::is_listing;
use super::pack_writer::locked;
use super::scope::DataLimits;
use super::state::{Id, Stamp, State};
use crate::disk::Account;
use crate::project::REPOSITORIES;
use crate::project::guard::Skip;
use crate::watcher::Mark;

pub const FILE: &str = "cache";

/// Seeds the checksums, so that a cache in another layout fails them.
const LAYOUT: u64 = 4;
/// A file is not worth writing anew for less waste than this.
const SLACK: u64 = 64 << 10;

/// Records stay encoded until a thread gets to them.
#[derive(Default)]
pub struct Cache<'a> {
    /// Empty if the file is of no use.
    bytes: &'a [u8],
    pub summary: Summary<'a>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summary<'a> {
    /// The packs that hold the content which the records name.
    #[serde(borrow)]
    packs: Vec<(&'a str, u64)>,
    pub root: Option<Link>,
    pub watched: Option<Watched>,
}

/// Says that a watcher has followed every folder in this cache, and in the data's, since `mark`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    pub mark: Mark,
    /// The checksum of the data's cache.
    pub listing: Id,
    pub limits: (u64, DataLimits),
}

/// Where a folder's record is, and what a scan has to know of the folder if it does not go in.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    offset: u64,
    length: u64,
    checksum: u64,
    pub tree: Id,
    /// The number of names in and below the folder.
    pub names: usize,
    /// The length of its record and all those below.
    size: u64,
    /// Whether anything in or below it has to be looked at again even if no event is reported.
    pub is_restless: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Folder<'a> {
    /// `None` if it was too fresh to trust.
    pub stamp: Option<Stamp>,
    /// Stands for every rule that the verdicts below depend on.
    pub rules: Id,
    /// Whether each of [`REPOSITORIES`] stands in it. Those are not among `names`.
    pub has_repository: [bool; REPOSITORIES.len()],
    /// In the root, or beside a `.git`: the stamp of git's index.
    pub index: Option<Stamp>,
    #[serde(borrow)]
    pub names: Vec<Seen<'a>>,
}

impl Folder<'_> {
    /// Whether it has the names of a folder that now has `stamp`.
    pub fn lists(&self, stamp: Option<Stamp>) -> bool {
        stamp.is_some() && self.stamp == stamp
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        self.names.iter().filter_map(|seen| seen.link.as_deref())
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
    pub owner: Option<Account>,
    /// For a folder that was entered.
    pub link: Option<Box<Link>>,
}

impl<'a> Seen<'a> {
    pub fn absent(name: &'a [u8]) -> Self {
        Self {
            name: name.into(),
            verdict: None,
            tracked: None,
            stamp: None,
            state: State::Absent,
            owner: None,
            link: None,
        }
    }

    /// A file with no stamp may be mapped into memory, and a failure to read one may pass.
    fn is_restless(&self) -> bool {
        match &self.link {
            Some(link) => link.is_restless,
            None if self.state.is_held() => self.stamp.is_none(),
            None => matches!(self.state.skip(), Some(Skip::Unreadable | Skip::NotYetSaved)),
        }
    }
}

impl Objects {
    pub(super) fn has_pack(&self, name: &str, size: u64) -> bool {
        self.packs.iter().any(|pack| pack.size == size && pack.name == name)
    }
}

impl<'a> Cache<'a> {
    pub fn read(objects: &Objects) -> Option<Mmap> {
        objects.store.reader(FILE).ok()??.map().ok()
    }

    /// Empty unless its summary is whole and every pack that it relies on is still there.
    pub fn parse(bytes: Option<&'a [u8]>, objects: &Objects) -> Self {
        let is_there = |&(name, size): &(&str, u64)| objects.has_pack(name, size);
        let cache = bytes.and_then(Self::decode);
        cache.filter(|cache| cache.summary.packs.iter().all(is_there)).unwrap_or_default()
    }

    fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (rest, sum) = bytes.split_last_chunk()?;
        let (rest, length) = rest.split_last_chunk()?;
        let summary = &rest[rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..];
        let summary = Some(summary).filter(|bytes| checksum(bytes) == u64::from_le_bytes(*sum))?;
        Some(Self { bytes, summary: postcard::from_bytes(summary).ok()? })
    }

    /// The packs that were there when it was written, and are not now.
    pub fn missing_packs(objects: &Objects) -> Vec<String> {
        let bytes = Self::read(objects);
        let cache = bytes.as_deref().and_then(Cache::decode).unwrap_or_default();
        let names = cache.summary.packs.into_iter().map(|(name, _)| name);
        let is_missing = |name: &&str| !objects.packs.iter().any(|pack| pack.name == *name);
        names.filter(is_missing).map(str::to_owned).collect()
    }

    /// The number of names that the last scan met.
    pub fn names(&self) -> usize {
        self.summary.root.as_ref().map_or(0, |root| root.names)
    }

    pub fn folder(&self, link: &Link) -> Option<Folder<'a>> {
        let [offset, length] = [link.offset, link.length].map(usize::try_from);
        let bytes = self.bytes.get(offset.ok()?..)?.get(..length.ok()?)?;
        Self::decode_folder(Some(bytes).filter(|bytes| checksum(bytes) == link.checksum)?)
    }

    pub(super) fn decode_folder(bytes: &'a [u8]) -> Option<Folder<'a>> {
        let folder: Folder = postcard::from_bytes(bytes).ok()?;
        // A scan takes these names in place of a listing, and stores them in a tree.
        is_listing(folder.names.iter().map(|seen| &**seen.name)).then_some(folder)
    }

    /// The same cache for the packs that `objects` has now, if every object that it names `survives`.
    pub fn carried_over(self, objects: &Objects, survives: impl Fn(Id) -> bool) -> Option<Update> {
        let mut links = vec![self.summary.root.clone()?];
        while let Some(link) = links.pop() {
            let folder = self.folder(&link)?;
            let content = folder.names.iter().filter_map(|seen| seen.state.content());
            if !content.chain([link.tree]).all(&survives) {
                return None;
            }
            links.extend(folder.links().cloned());
        }
        let whole = Update { start: 0, bytes: Mutex::new(self.bytes.to_vec()) };
        whole.with_summary(objects, self.summary.root?, self.summary.watched)
    }

    /// What a scan adds its records to. One that visits every folder can leave the old ones behind.
    pub fn update(&self, visits_all: bool) -> Update {
        let (length, live) = (self.bytes.len() as u64, self.summary.root.as_ref());
        let waste = length.saturating_sub(live.map_or(0, |root| root.size));
        let starts_over = visits_all && waste > length / 2 + SLACK;
        Update { start: if starts_over { 0 } else { length }, bytes: Mutex::default() }
    }
}

/// What is to be written to the file.
pub struct Update {
    start: u64,
    bytes: Mutex<Vec<u8>>,
}

impl Update {
    /// Whether a record that has not changed can stay where it is.
    pub fn keeps_old_records(&self) -> bool {
        self.start > 0
    }

    pub fn add(&self, folder: &Folder, tree: Id) -> io::Result<Link> {
        let record = postcard::to_stdvec(folder).map_err(io::Error::other)?;
        let (length, checksum) = (record.len() as u64, checksum(&record));
        let names = folder.links().map(|link| link.names).fold(0, usize::saturating_add);
        let size = folder.links().map(|link| link.size).fold(length, u64::saturating_add);
        // The index of a repository inside the project may lie where nobody watches.
        let is_restless = folder.has_repository[0] || folder.names.iter().any(Seen::is_restless);
        let mut bytes = locked(&self.bytes);
        let offset = self.start + bytes.len() as u64;
        bytes.extend(record);
        let names = names.saturating_add(folder.names.len());
        Ok(Link { offset, length, checksum, tree, names, size, is_restless })
    }

    /// Everything that `root` leads to must be in `objects`, and sealed.
    pub fn with_summary(
        self,
        objects: &Objects,
        root: Link,
        watched: Option<Watched>,
    ) -> Option<Self> {
        let packs = objects.packs.iter().map(|pack| (pack.name.as_str(), pack.size)).collect();
        let summary = postcard::to_stdvec(&Summary { packs, root: Some(root), watched }).ok()?;
        let length = u32::try_from(summary.len()).ok()?.to_le_bytes();
        let ending = [&summary[..], &length, &checksum(&summary).to_le_bytes()].concat();
        locked(&self.bytes).extend(ending);
        Some(self)
    }

    /// The file must not be mapped any more. If this fails the next scan is slower, and no less right.
    pub fn write(self, objects: &Objects) {
        let file = objects.store.private_updater(FILE);
        let _ = file.and_then(|mut file| file.replace_from(self.start, &locked(&self.bytes)));
    }
}

fn checksum(bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, LAYOUT)
}
