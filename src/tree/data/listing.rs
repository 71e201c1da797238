//! The data area as it was last seen: a tree in memory that each capture brings up to date, and that
//! is kept between captures as their stat cache.
//!
//! The file is written in place and never synced. One that is torn fails its checksum.

use std::borrow::Cow;
use std::cell::Cell;
use std::{io, mem};

use memmap2::Mmap;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::disk::engines::Engine;
use crate::disk::{Account, RelPath};
use crate::project::guard::Skip;
use crate::tree::Objects;
use crate::tree::areas::WAY;
use crate::tree::checkpoint::is_listing;
use crate::tree::folder_kind::FolderKind;
use crate::tree::scope::MAX_DEPTH;
use crate::tree::state::{Entry, Id, Stamp, State};

pub const FILE: &str = "data-cache";

/// Keys the checksum, so that a file in another layout fails it.
const LAYOUT: &[u8; 32] = b"ckpt data cache, layout 2.......";

#[derive(Default, Serialize, Deserialize)]
pub struct Listing<'a> {
    /// Stands for the rules that gave each node its role.
    pub rules: Option<Id>,
    #[serde(borrow)]
    pub top: Node<'a>,
    /// The top of the file system, with the way to the project's git folder if that lies outside the root.
    #[serde(borrow)]
    pub around: Node<'a>,
    #[serde(skip)]
    pub is_outdated: bool,
    /// That of its file, if it is exactly as that has it.
    #[serde(skip)]
    pub checksum: Option<Id>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// A folder of source that leads to data.
    #[default]
    Way,
    Data,
    /// The log of a database, which is held with it or not at all.
    Log,
    Git,
    /// Git's objects, which never change once they are written.
    GitObjects,
    /// Only its stat is kept.
    Listed(Skip),
    /// The revision log, and `.snapshots` with what is in it.
    Buckets,
    /// The repository of another version control.
    Opaque,
}

#[derive(Serialize, Deserialize)]
pub struct Node<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, [u8]>,
    pub role: Role,
    /// While it has this stamp, a file has `state`, and a folder has `children`.
    pub stamp: Option<Stamp>,
    pub state: State,
    owner: Account,
    tree: Option<Id>,
    #[serde(borrow, deserialize_with = "not_too_deep")]
    pub children: Vec<Node<'a>>,
    /// Whether it differs from what was read from the file.
    #[serde(skip)]
    pub is_changed: bool,
}

pub struct Finished {
    pub tree: Id,
    pub around: Option<Id>,
    /// The listing as bytes, if it has changed.
    pub listing: Option<Vec<u8>>,
}

/// What is held of the data area, and what is not.
#[derive(Default)]
pub struct Totals {
    /// Each is a number of files, and their size.
    pub data: (usize, u64),
    pub git: (usize, u64),
    /// Each path, whether it is a folder, and the reason.
    pub not_held: Vec<(RelPath, bool, Skip)>,
}

impl Default for Node<'_> {
    fn default() -> Self {
        Self { state: WAY, ..Self::new(Vec::new(), Role::Way) }
    }
}

impl Node<'_> {
    pub fn new(name: Vec<u8>, role: Role) -> Self {
        Self {
            name: name.into(),
            role,
            stamp: None,
            state: State::Absent,
            owner: Account::default(),
            tree: None,
            children: Vec::new(),
            is_changed: true,
        }
    }

    pub fn set(&mut self, state: State, stamp: Option<Stamp>) {
        self.is_changed |= (&state, stamp) != (&self.state, self.stamp);
        if !state.is_folder() {
            (self.tree, self.children) = (None, Vec::new());
        }
        (self.state, self.stamp) = (state, stamp);
    }

    pub fn set_owner(&mut self, owner: Account) {
        self.is_changed |= mem::replace(&mut self.owner, owner) != owner;
    }

    /// Whether only its stat is kept, however much room there is.
    pub fn is_only_listed(&self) -> bool {
        matches!(self.role, Role::Listed(_)) || self.state.is_in_cloud()
    }

    /// The database engine whose folder it is, if it is one.
    pub fn engine(&self) -> Option<&'static Engine> {
        FolderKind::of(|sign| sign.is_among(&self.children, |child| &child.name))?.engine()
    }

    /// The size of a file, whether it is held or not.
    pub fn size(&self) -> Option<u64> {
        match self.state {
            State::File { size, .. } => Some(size),
            State::Skipped { why: Skip::Special, .. } => None,
            _ => self.state.stamp().filter(|stamp| !stamp.is_of_folder()).map(|stamp| stamp.size),
        }
    }

    /// The number of names below it.
    pub fn names(&self) -> usize {
        self.children.iter().map(|child| 1 + child.names()).sum()
    }

    pub fn find(&self, path: &RelPath) -> Option<&Self> {
        path.names().try_fold(self, |node, name| {
            let at = node.children.binary_search_by(|child| (*child.name).cmp(name)).ok()?;
            Some(&node.children[at])
        })
    }

    /// Forgets what the store no longer has.
    fn check(&mut self, objects: &Objects) {
        if self.state.content().is_some_and(|id| !objects.has(id)) {
            self.set(State::Absent, None);
        }
        self.tree = self.tree.filter(|&id| objects.has(id));
        self.children.iter_mut().for_each(|child| child.check(objects));
    }

    /// Stores the trees that have changed, and says whether anything has.
    fn store(&mut self, objects: &Objects) -> io::Result<bool> {
        if !self.state.is_folder() {
            return Ok(self.is_changed);
        }
        for child in &mut self.children {
            self.is_changed |= child.store(objects)?;
        }
        if self.is_changed || self.tree.is_none() {
            let entry = |child: &Node| Entry {
                name: child.name.to_vec().into(),
                state: child.state.clone(),
                tree: child.tree,
                owner: Some(child.owner)
                    .filter(|&owner| owner != self.owner && child.state.is_held()),
            };
            let present = self.children.iter().filter(|child| child.state != State::Absent);
            self.tree = Some(objects.put_tree(present.map(entry).collect())?);
            self.is_changed = true;
        }
        Ok(self.is_changed)
    }

    fn add_to(&self, totals: &mut Totals, folder: &RelPath) {
        for child in self.children.iter().filter(|child| child.role != Role::Buckets) {
            let path = folder.join(&child.name);
            match (child.state.skip(), child.size()) {
                (None | Some(Skip::NotYetSaved), Some(size)) => {
                    let is_git = matches!(child.role, Role::Git | Role::GitObjects | Role::Opaque);
                    let (files, bytes) = if is_git { &mut totals.git } else { &mut totals.data };
                    (*files, *bytes) = (*files + 1, bytes.saturating_add(size));
                }
                (Some(why), _) => {
                    let is_folder = child.state.stamp().is_some_and(Stamp::is_of_folder);
                    totals.not_held.push((path, is_folder, why));
                }
                (None, None) => child.add_to(totals, &path),
            }
        }
    }
}

impl<'a> Listing<'a> {
    pub fn read(objects: &Objects) -> Option<Mmap> {
        objects.store.reader(FILE).ok()??.map().ok()
    }

    /// Empty unless `bytes` is whole. Where a pack has gone since, what it names is looked up again,
    /// so that a collection does not cost a second reading of gigabytes.
    pub fn parse(bytes: Option<&'a [u8]>, objects: &Objects) -> Self {
        let read = || {
            let (rest, checksum) = bytes?.split_last_chunk::<32>()?;
            let rest = Some(rest).filter(|rest| blake3::keyed_hash(LAYOUT, rest) == *checksum)?;
            let (packs, body) = postcard::take_from_bytes::<Vec<(&str, u64)>>(rest).ok()?;
            let mut listing = Self::decode(body)?;
            if packs.into_iter().all(|(name, size)| objects.has_pack(name, size)) {
                listing.checksum = Some(Id(*checksum));
            } else {
                listing.top.check(objects);
                listing.around.check(objects);
                listing.is_outdated = true;
            }
            Some(listing)
        };
        read().unwrap_or_default()
    }

    pub fn decode(body: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(body).ok().filter(|listing: &Self| listing.top.state.is_folder())
    }

    /// Stores the trees.
    pub fn finish(mut self, objects: &Objects) -> io::Result<Finished> {
        let has_outer = !self.around.children.is_empty();
        let is_changed = self.top.store(objects)?
            | (has_outer && self.around.store(objects)?)
            | self.is_outdated;
        Ok(Finished {
            tree: self.top.tree.ok_or_else(|| io::Error::other("the root cannot be listed"))?,
            around: self.around.tree.filter(|_| has_outer),
            listing: is_changed.then(|| postcard::to_stdvec(&self).ok()).flatten(),
        })
    }

    /// The git folders outside the root that it has, and that were there.
    pub fn outer_folders(&self) -> Vec<RelPath> {
        let (mut found, mut ways) =
            (Vec::new(), vec![(RelPath::ROOT.marked_outside(), &self.around)]);
        while let Some((path, node)) = ways.pop() {
            match node.role {
                Role::Way => {
                    ways.extend(node.children.iter().map(|child| (path.join(&child.name), child)))
                }
                _ => found.extend((node.state != State::Absent).then_some(path)),
            }
        }
        found
    }

    /// Everything that `body` names must be in `objects`, and sealed. Returns the file's checksum.
    pub fn write(objects: &Objects, body: &[u8]) -> io::Result<Id> {
        let packs: Vec<_> = objects.packs.iter().map(|pack| (&pack.name, pack.size)).collect();
        let mut bytes = postcard::to_stdvec(&packs).map_err(io::Error::other)?;
        bytes.extend_from_slice(body);
        let checksum = Id::from(blake3::keyed_hash(LAYOUT, &bytes));
        bytes.extend(checksum.0);
        objects.store.private_updater(FILE)?.overwrite(&bytes).map(|()| checksum)
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.top.add_to(&mut totals, &RelPath::ROOT);
        self.around.add_to(&mut totals, &RelPath::ROOT.marked_outside());
        totals
    }
}

/// The names go into a tree as they are, and each level takes some stack.
fn not_too_deep<'de: 'a, 'a, D: Deserializer<'de>>(source: D) -> Result<Vec<Node<'a>>, D::Error> {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth > MAX_DEPTH + 1 {
        return Err(D::Error::custom("too deep"));
    }
    DEPTH.set(depth + 1);
    let children = Vec::<Node>::deserialize(source);
    DEPTH.set(depth);
    let children = children?;
    match is_listing(children.iter().map(|child| &*child.name)) {
        true => Ok(children),
        false => Err(D::Error::custom("not a folder's names")),
    }
}
