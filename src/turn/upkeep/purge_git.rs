//! The part of a purge that lies in git's objects, which checkpoints hold with the rest of `.git`.
//!
//! A pack cannot be opened here to take one file out of it. So where a repository has ever had the
//! file, every object goes that it no longer has, with any pack that has one, and with them the way back to commits that it has lost.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use bstr::ByteSlice;
use gix_index::hash::ObjectId;
use serde::{Deserialize, Serialize};

use crate::disk::{self, RelPath, Staged};
use crate::project::git::{self, Repository};
use crate::project::git_files::{HEAD, INDEX, Part};
use crate::project::git_history::{History, ids_in, loose_id};
use crate::project::git_index::{blob_ids, listed_in};
use crate::tree::{Id, State};
use crate::turn::store::Reader;

/// The ids that git has, or would have, for the content that is being purged.
pub type Blobs = HashSet<ObjectId>;

/// Git's ids for content that was purged while git still had it, in hex. A second purge needs them, and
/// cannot work them out any more.
#[derive(Default, Serialize, Deserialize)]
pub struct BlobsOfContent(BTreeSet<(Id, String)>);

impl BlobsOfContent {
    const FILE: &str = "purged-blobs";

    pub fn read(store: &Reader) -> Self {
        let bytes = store.dir.read(Self::FILE).ok().flatten().unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn add(&mut self, content: &[u8]) {
        self.0.extend(blob_ids(content).map(|blob| (Id::of(content), blob.to_string())));
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn of<'a>(&'a self, is_meant: impl Fn(&Id) -> bool + 'a) -> impl Iterator<Item = ObjectId> {
        let meant = self.0.iter().filter(move |(content, _)| is_meant(content));
        meant.filter_map(|(_, blob)| ObjectId::from_hex(blob.as_bytes()).ok())
    }

    pub fn save(&self, store: &Reader) -> io::Result<()> {
        let bytes = serde_json::to_vec(self)?;
        Staged::holding(&store.dir, &bytes, 0o600)?.publish(&store.dir, Self::FILE)?;
        store.dir.sync()
    }
}

/// Every content that each file in a git folder ever had, by that folder.
pub struct GitFiles(BTreeMap<RelPath, Files>);

type Files = BTreeSet<(RelPath, Id)>;

#[derive(Default)]
pub struct DoomedObjects {
    pub content: HashSet<Id>,
    /// The git folders that have one of the blobs all the same.
    pub still_in: Vec<RelPath>,
}

impl GitFiles {
    pub fn of(store: &Reader) -> io::Result<Self> {
        let (checkpoints, mut files) =
            (store.timeline.checkpoints(), BTreeMap::<_, BTreeSet<_>>::new());
        // A git folder that is not called `.git` is known by having had a `HEAD` and objects.
        let (mut with_head, mut with_objects) = (HashSet::new(), HashSet::new());
        store.objects.each_file(&checkpoints, |path, _| {
            with_head.extend((path.name() == HEAD.as_bytes()).then(|| path.parent()));
            with_objects.extend(
                Some(path.parent().parent())
                    .filter(|folder| folder.name() == b"objects")
                    .map(|folder| folder.parent()),
            );
        })?;
        let is_gits = |folder: &RelPath| {
            !folder.is_outside() && folder.name() == git::FOLDER.as_bytes()
                || with_head.contains(folder) && with_objects.contains(folder)
        };
        store.objects.each_file(&checkpoints, |path, id| {
            let folder = path.ancestors().skip(1).find(is_gits);
            if let Some(folder) = folder {
                files.entry(folder).or_default().insert((path, id));
            }
        })?;
        Ok(Self(files))
    }

    /// What any index or commit has had at or below `paths`.
    pub fn tracked_at(&self, store: &Reader, paths: &[&RelPath]) -> Blobs {
        let mut blobs = Blobs::new();
        let root = store.project.root();
        let lead = Repository::around(root)
            .and_then(|repository| repository.relative(root))
            .unwrap_or_default();
        for (folder, files) in &self.0 {
            // A git folder is taken to stand at the top of its working tree, and one outside may not.
            let top = if folder.is_outside() {
                lead.names().fold(folder.parent(), |top, name| top.join(name))
            } else {
                RelPath::ROOT
            };
            let paths: Vec<_> = paths
                .iter()
                .map(|path| path.names().fold(top.clone(), |above, name| above.join(name)))
                .collect();
            let paths = &paths.iter().collect::<Vec<_>>();
            blobs.extend(staged_at(store, folder, files, paths));
            blobs.extend(committed_at(store, folder, files, paths));
        }
        blobs.retain(|id| !id.is_empty_blob());
        blobs
    }

    pub fn doomed(&self, store: &Reader, blobs: &Blobs) -> DoomedObjects {
        let (mut doomed, mut needed) = (DoomedObjects::default(), HashSet::new());
        for (folder, files) in &self.0 {
            let objects: Vec<_> =
                files.iter().filter(|(path, _)| is_object(folder, path)).collect();
            let has_blob = |(path, id): &&(RelPath, Id)| {
                holds_any(path, blobs, || store.objects.read(*id).ok())
            };
            let holders: HashSet<_> = objects.iter().copied().filter(has_blob).collect();
            let is_there = is_on_disk(store, folder);
            let on_disk = objects_on_disk(store, folder);
            let repacked = match holders.is_empty() {
                true => HashSet::new(),
                false => repacked(store, &objects, &on_disk),
            };
            let mut still_has_blob =
                on_disk.iter().any(|path| holds_any(path, blobs, || read_on_disk(store, path)));
            for object @ (path, id) in objects {
                let is_current = match is_there {
                    true => is_on_disk(store, path) || repacked.contains(&without_ending(path)),
                    // Nothing would store a loose object again, and it has nothing but the blob.
                    false if holders.contains(object) && !is_pack_index(path) => false,
                    false => was_last_seen_in(store, folder, path),
                };
                if is_current || holders.is_empty() {
                    still_has_blob |= holders.contains(object);
                    needed.insert(*id);
                } else {
                    doomed.content.insert(*id);
                }
            }
            doomed.still_in.extend(still_has_blob.then(|| folder.clone()));
        }
        doomed.content.retain(|id| !needed.contains(id));
        doomed
    }
}

/// The loose objects and the packs among `stored` of which the repository has every object in another file now.
fn repacked(store: &Reader, stored: &[&(RelPath, Id)], on_disk: &[RelPath]) -> HashSet<RelPath> {
    let present: HashSet<_> = on_disk
        .iter()
        .filter_map(|path| ids_in(path, || read_on_disk(store, path)))
        .flatten()
        .collect();
    let is_repacked = |(path, id): &&&(RelPath, Id)| {
        !is_on_disk(store, path)
            && ids_in(path, || store.objects.read(*id).ok())
                .is_some_and(|ids| ids.iter().all(|id| present.contains(id)))
    };
    stored.iter().filter(is_repacked).map(|(path, _)| without_ending(path)).collect()
}

/// The files of one pack differ only in their endings.
fn without_ending(path: &RelPath) -> RelPath {
    path.parent().join(path.name().rsplit_once_str(".").map_or(path.name(), |(stem, _)| stem))
}

fn staged_at(store: &Reader, folder: &RelPath, files: &Files, paths: &[&RelPath]) -> Blobs {
    let stored = files.iter().filter(|(path, _)| {
        path.name() == INDEX.as_bytes() || path.name().starts_with(b"sharedindex.")
    });
    let stored = stored.filter_map(|(_, id)| store.objects.read(*id).ok());
    let is_purged = |name: &[u8]| {
        let file = folder.parent().join(name);
        paths.iter().any(|path| file.is_within(path))
    };
    let mut blobs = Blobs::new();
    for index in stored.chain(read_on_disk(store, &folder.join(INDEX))) {
        blobs.extend(
            listed_in(&index)
                .into_iter()
                .filter(|entry| is_purged(&entry.path))
                .map(|entry| entry.id),
        );
    }
    blobs
}

fn committed_at(store: &Reader, folder: &RelPath, files: &Files, paths: &[&RelPath]) -> Blobs {
    let stored = files.iter().filter(|(path, _)| is_object(folder, path));
    let stored: BTreeMap<_, _> = stored.cloned().collect();
    let open = |path: &RelPath| {
        let copy = || {
            let id = *stored.get(path)?;
            disk::Reader::anonymous(|sink| store.objects.copy_to(id, sink))
                .ok()
                .map(|(file, ())| file)
        };
        open_on_disk(store, path).or_else(copy)?.map().ok()
    };
    let mut by_repository = BTreeMap::<_, BTreeSet<_>>::new();
    for file in stored.keys().cloned().chain(objects_on_disk(store, folder)) {
        by_repository.entry(file.parent().parent().parent()).or_default().insert(file);
    }
    let mut blobs = Blobs::new();
    for (repository, files) in by_repository.iter().filter(|(found, _)| found.is_within(folder)) {
        // A submodule's folder in `modules/` is named for its path.
        let submodule = repository.below(folder).replace("modules/", "");
        let top = match submodule.is_empty() {
            true => folder.parent(),
            false => folder.parent().join(submodule),
        };
        let inside = paths.iter().filter(|path| path.is_within(&top)).map(|path| path.below(&top));
        let whole = paths.iter().any(|path| top.is_within(path)).then_some(&b""[..]);
        let names: Vec<_> = inside.chain(whole).collect();
        if !names.is_empty() {
            blobs.extend(History::read(files, open).blobs_at(&names));
        }
    }
    blobs
}

/// A submodule's objects are in its parent's folder.
fn is_object(folder: &RelPath, path: &RelPath) -> bool {
    let name = path.below(folder);
    Part::of(name) == Part::Object
        || name.starts_with(b"modules/") && name.contains_str("/objects/")
}

fn is_pack_index(path: &RelPath) -> bool {
    path.extension() == Some("idx")
}

/// A loose object is named for its id, and a pack's index has the bytes of each id in that pack.
fn holds_any(path: &RelPath, blobs: &Blobs, read: impl FnOnce() -> Option<Vec<u8>>) -> bool {
    if is_pack_index(path) {
        let index = (!blobs.is_empty()).then(read).flatten().unwrap_or_default();
        return blobs.iter().any(|blob| index.contains_str(blob.as_bytes()));
    }
    loose_id(path).is_some_and(|id| blobs.contains(&id))
}

/// What the repository has gained since the last checkpoint goes into the next one.
fn objects_on_disk(store: &Reader, folder: &RelPath) -> Vec<RelPath> {
    let list = |folder: RelPath| {
        let dir = is_on_disk(store, &folder)
            .then(|| store.project.dir_for(&folder).ok()?.descend(&folder).ok()?);
        let names = dir.flatten().and_then(|dir| dir.list().ok()).unwrap_or_default();
        names.into_iter().map(move |(name, _)| folder.join(name))
    };
    list(folder.join("objects")).flat_map(list).collect()
}

/// What cannot be looked at counts as there, so that its copy stays.
fn is_on_disk(store: &Reader, path: &RelPath) -> bool {
    !store.project.is_gone()
        && !matches!(store.project.dir_for(path).and_then(|top| top.stat_path(path)), Ok(None))
}

fn open_on_disk(store: &Reader, path: &RelPath) -> Option<disk::Reader> {
    is_on_disk(store, path).then(|| store.project.dir_for(path).ok()?.reader_at(path).ok()?)?
}

fn read_on_disk(store: &Reader, path: &RelPath) -> Option<Vec<u8>> {
    open_on_disk(store, path)?.read_all().ok()
}

/// For a repository that is gone, of which the turns may have the only copy. All of it is kept unless
/// the newest checkpoint shows what it had last.
fn was_last_seen_in(store: &Reader, folder: &RelPath, path: &RelPath) -> bool {
    let state = |path| store.objects.view(store.timeline.head.checkpoint?).state(path).ok();
    !state(folder).is_some_and(|state| state.is_folder()) || state(path) != Some(State::Absent)
}
