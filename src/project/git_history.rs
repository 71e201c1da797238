//! Reading git's commits and trees, to learn what a repository has ever had at a path.
//!
//! The files may come from the disk or from a checkpoint, so they are not opened as a repository. What
//! cannot be read is passed over, as git could not give it back either.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use gix_index::hash::{Kind as HashKind, ObjectId, oid};
use gix_object::{CommitRefIter, Kind, TreeRefIter};
use gix_pack::cache::lru::StaticLinkedList;
use gix_pack::data::decode::{entry, header};
use gix_zlib::Inflate;
use memmap2::Mmap;

use crate::disk::RelPath;

/// No commit or tree comes near this.
const MAX_OBJECT_SIZE: usize = 64 << 20;

/// The commits and trees in one folder of objects, whether or not any ref leads to them.
#[derive(Default)]
pub struct History {
    loose: HashMap<ObjectId, (Kind, Vec<u8>)>,
    packs: Vec<Pack>,
    inflate: Inflate,
    recent: StaticLinkedList<64>,
}

struct Pack {
    index: gix_pack::index::File<Mmap>,
    data: gix_pack::data::File<Mmap>,
}

impl History {
    pub fn read<'a>(
        files: impl IntoIterator<Item = &'a RelPath>,
        open: impl Fn(&RelPath) -> Option<Mmap>,
    ) -> Self {
        let mut history = Self::default();
        for file in files {
            match loose_id(file) {
                Some(id) => {
                    history.loose.extend(open(file).and_then(|bytes| Some((id, unpacked(&bytes)?))))
                }
                None => history.packs.extend(Pack::open(file, &open)),
            }
        }
        history
    }

    /// The content of each file at or below one of `paths`, in any commit.
    pub fn blobs_at(&mut self, paths: &[&[u8]]) -> HashSet<ObjectId> {
        let mut folders = Vec::new();
        for commit in self.commits() {
            let root = self
                .find(&commit)
                .and_then(|bytes| CommitRefIter::from_bytes(&bytes, commit.kind()).tree_id().ok());
            folders.extend(
                root.into_iter().flat_map(|root| paths.iter().map(move |path| (root, *path))),
            );
        }
        let (mut seen, mut blobs) = (HashSet::new(), HashSet::new());
        while let Some((tree, path)) = folders.pop() {
            let Some(bytes) = seen.insert((tree, path)).then(|| self.find(&tree)).flatten() else {
                continue;
            };
            let (name, rest) = path.split_once_str("/").unwrap_or((path, b""));
            for entry in TreeRefIter::from_bytes(&bytes, tree.kind()).map_while(Result::ok) {
                match name.is_empty() || entry.filename == name {
                    true if entry.mode.is_tree() => folders.push((entry.oid.into(), rest)),
                    true if entry.mode.is_blob() && rest.is_empty() => {
                        blobs.insert(entry.oid.to_owned());
                    }
                    _ => {}
                }
            }
        }
        blobs
    }

    fn commits(&mut self) -> Vec<ObjectId> {
        let loose = self.loose.iter().filter(|(_, (kind, _))| *kind == Kind::Commit);
        let mut commits: Vec<_> = loose.map(|(id, _)| *id).collect();
        for pack in &self.packs {
            let base = |id: &oid| Ok(pack.entry(id).map(header::ResolvedBase::InPack));
            let ids = pack.index.iter().map(|entry| entry.oid);
            commits.extend(ids.filter(|id| {
                let decode = |entry| pack.data.decode_header(entry, &mut self.inflate, &base).ok();
                pack.entry(id).and_then(decode).is_some_and(|header| header.kind == Kind::Commit)
            }));
        }
        commits
    }

    fn find(&mut self, id: &oid) -> Option<Vec<u8>> {
        if let Some((_, bytes)) = self.loose.get(id) {
            return Some(bytes.clone());
        }
        let (pack, entry) = self.packs.iter().find_map(|pack| Some((pack, pack.entry(id)?)))?;
        let base = |id: &oid, _: &mut _| Ok(pack.entry(id).map(entry::ResolvedBase::InPack));
        let mut bytes = Vec::new();
        pack.data
            .decode_entry(entry, &mut bytes, &mut self.inflate, &base, &mut self.recent)
            .ok()?;
        Some(bytes)
    }
}

impl Pack {
    /// `None` unless `index` is a pack's index.
    fn open(index: &RelPath, open: impl Fn(&RelPath) -> Option<Mmap>) -> Option<Self> {
        let (stem, hash) = pack_named_by(index)?;
        let data = index.parent().join([stem, b".pack"].concat());
        let (index_path, data_path) = (index.to_path_buf(), data.to_path_buf());
        let index = gix_pack::index::File::from_data(open(index)?, index_path, hash).ok()?;
        let data = gix_pack::data::File::from_data(open(&data)?, data_path, hash).ok()?;
        Some(Self { index, data: data.with_alloc_limit_bytes(Some(MAX_OBJECT_SIZE)) })
    }

    fn entry(&self, id: &oid) -> Option<gix_pack::data::Entry> {
        self.data.entry(self.index.pack_offset_at_index(self.index.lookup(id)?)).ok()
    }
}

/// A pack's name ends in a hash of the repository's kind.
fn pack_named_by(index: &RelPath) -> Option<(&[u8], HashKind)> {
    let stem = index.name().strip_suffix(b".idx")?;
    Some((stem, HashKind::from_hex_len(stem.rsplit(|byte| *byte == b'-').next()?.len())?))
}

/// The objects that `file` stands for, if it is a loose one or a pack's index.
pub fn ids_in(file: &RelPath, read: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<ObjectId>> {
    let Some((_, hash)) = pack_named_by(file) else { return Some(vec![loose_id(file)?]) };
    let index = gix_pack::index::File::from_data(read()?, file.to_path_buf(), hash).ok()?;
    Some(index.iter().map(|entry| entry.oid).collect())
}

/// The id that `file` is named for, if it is a loose object.
pub fn loose_id(file: &RelPath) -> Option<ObjectId> {
    ObjectId::from_hex(&[file.parent().name(), file.name()].concat()).ok()
}

/// A loose commit or tree.
fn unpacked(file: &[u8]) -> Option<(Kind, Vec<u8>)> {
    let start = |length| {
        let mut bytes = vec![0; length];
        let (.., written) = Inflate::default().once(file, &mut bytes).ok()?;
        bytes.truncate(written);
        Some(bytes)
    };
    let (kind, size, header) = gix_object::decode::loose_header(&start(32)?).ok()?;
    let size = usize::try_from(size).ok().filter(|size| *size <= MAX_OBJECT_SIZE)?;
    if !matches!(kind, Kind::Commit | Kind::Tree) {
        return None;
    }
    Some((kind, start(header + size)?.get(header..)?.to_vec()))
}
