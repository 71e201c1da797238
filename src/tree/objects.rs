//! Content by hash: stored once, compressed, and checked on the way out.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use super::chunker::largest_chunk;
use super::pack::{self, MAX_SHARED, Pack, Slot};
use super::pack_writer::{PackWriter, locked};
use super::rehearsal::{Rehearsal, Source};
use super::state::{Entry, Id, Overlay, State};
use super::torn;
use crate::disk::{Dir, Reader, Reading, RelPath, Staged};

pub(super) const PACKS: &str = "packs";
pub(super) const PURGED: &str = "purged";
pub(super) const LOST: &str = "lost";
const FRAMES_KEPT: usize = 16;
/// See [`Objects::is_worth_finding`].
const NEWEST_PACKS: usize = 8;
const FEW_OBJECTS: usize = 32;
const SMALL_OBJECT: usize = 32 << 10;

type FrameKey = (String, u64);
/// How sure to be that something need not be stored: [`Objects::has`] or [`Objects::is_intact`].
pub(super) type IsStored = fn(&Objects, Id) -> bool;

/// A record that has been read or written, kept so that it is decoded only once.
pub enum Parsed {
    Tree(Arc<Vec<Entry>>),
    Overlay(Arc<Overlay>),
}

/// What a file held when it was read.
pub struct Content {
    pub id: Id,
    pub size: u64,
    /// Some process could change the file without moving its stat.
    pub may_be_mapped: bool,
}

/// The caller holds the store's lock. After an error in storing, it must not go on storing.
pub struct Objects {
    /// The store's own folder.
    pub(super) store: Dir,
    /// The folder of packs.
    pub(super) dir: Dir,
    pub(super) packs: Vec<Pack>,
    /// Those that have been sealed since come after them.
    pub(super) packs_at_start: usize,
    pub(super) writer: PackWriter,
    pub(super) purged: HashSet<Id>,
    /// What a repair found to be gone.
    pub(super) lost: HashSet<Id>,
    pub(super) parsed: Mutex<HashMap<Id, Parsed>>,
    /// If there is one, it gets what is put, and nothing is written.
    pub(super) rehearsal: Option<Rehearsal>,
    /// The files that would not hold still, and that the user has not yet been told of.
    pub(super) torn: Mutex<Vec<RelPath>>,
    /// What the writer has been given.
    added: Mutex<HashSet<Id>>,
    frames: Mutex<VecDeque<(FrameKey, Arc<Vec<u8>>)>>,
}

impl Objects {
    pub fn open(store: &Dir) -> io::Result<Self> {
        let dir = store.create_child_with_mode(PACKS.as_bytes(), 0o700)?;
        let packs = list_packs(&dir, |temporary| {
            // The command that left it may have named a pack, which this one will rely on.
            dir.sync()?;
            dir.remove(temporary)
        })?;
        Self::new(store, dir, packs, None)
    }

    /// For a command that only reads. Files that it puts are left where they are, below `root`.
    pub fn rehearsing(store: &Dir, root: &Dir) -> io::Result<Self> {
        // The store's own folder has no packs, and stands in if theirs is missing.
        let dir = store.child(PACKS)?.unwrap_or_else(|| store.clone());
        let packs = list_packs(&dir, |_| Ok(()))?;
        Self::new(store, dir, packs, Some(Rehearsal::new(root)))
    }

    pub(super) fn new(
        store: &Dir,
        dir: Dir,
        packs: Vec<Pack>,
        rehearsal: Option<Rehearsal>,
    ) -> io::Result<Self> {
        let (purged, lost) = (read_ids(store, PURGED)?, read_ids(store, LOST)?);
        Ok(Self { purged, lost, ..Self::unmarked(store, dir, packs, rehearsal) })
    }

    /// A rehearsal with nothing stored before it. `root` stands in for the store, and is not read.
    pub(super) fn without_store(root: &Dir) -> Self {
        Self::unmarked(root, root.clone(), Vec::new(), Some(Rehearsal::new(root)))
    }

    /// With nothing marked as purged or lost.
    fn unmarked(store: &Dir, dir: Dir, packs: Vec<Pack>, rehearsal: Option<Rehearsal>) -> Self {
        Self {
            store: store.clone(),
            writer: PackWriter::new(&dir),
            dir,
            packs_at_start: packs.len(),
            packs,
            purged: HashSet::new(),
            lost: HashSet::new(),
            parsed: Mutex::default(),
            rehearsal,
            torn: Mutex::default(),
            added: Mutex::default(),
            frames: Mutex::default(),
        }
    }

    /// Whether a sealed pack lists it, or each of its chunks. [`Self::is_intact`] also reads it.
    pub fn has(&self, id: Id) -> bool {
        self.slots_of(id).next().is_some() || self.has_in_chunks(id) || self.is_rehearsed(id)
    }

    /// Wherever it is stored in one piece.
    pub(super) fn slots_of(&self, id: Id) -> impl Iterator<Item = (&Pack, Slot)> {
        let found = self.packs.iter().filter_map(move |pack| Some((pack, pack.find(id)?)));
        found.filter(|(_, slot)| !slot.is_list())
    }

    /// Whether `content` was read from `path` while that would not hold still.
    pub fn may_be_torn(&self, path: &RelPath, content: Id) -> bool {
        self.has(Id::of(&torn::mark(content, path)))
    }

    pub fn mark_torn(&self, path: &RelPath, content: Id) -> io::Result<()> {
        self.put_bytes(&torn::mark(content, path), false, |_, _| false)?;
        locked(&self.torn).push(path.clone());
        Ok(())
    }

    /// The same for the `parts` of the database at `root`, or for any of them.
    pub fn may_be_torn_apart(&self, root: &RelPath, parts: &Overlay) -> bool {
        torn::joint_mark(root, parts).is_some_and(|mark| self.has(Id::of(&mark)))
            || parts
                .iter()
                .any(|(path, state)| state.content().is_some_and(|id| self.may_be_torn(path, id)))
    }

    pub(super) fn mark_torn_apart(&self, root: &RelPath, parts: &Overlay) -> io::Result<()> {
        if let Some(mark) = torn::joint_mark(root, parts) {
            self.put_bytes(&mark, false, |_, _| false)?;
            let mut torn = locked(&self.torn);
            torn.retain(|path| !path.is_within(root) && !parts.contains_key(path));
            torn.push(root.clone());
        }
        Ok(())
    }

    /// Up to `limit` bytes from the start of a file, and none if that is damaged.
    pub fn start_of(&self, file: &State, limit: usize) -> Vec<u8> {
        let mut start = vec![0; file.size().min(limit as u64) as usize];
        // The copy stops, with an error, once this is full.
        let _ = file.content().map(|id| self.copy_to(id, &mut &mut start[..]));
        start
    }

    /// The files that were stored although they would not hold still, since the last call.
    pub fn take_torn(&self) -> Vec<RelPath> {
        std::mem::take(&mut locked(&self.torn))
    }

    pub fn is_intact(&self, id: Id) -> bool {
        self.is_rehearsed(id) || self.intact_slot(id).is_some() || self.intact_list(id).is_some()
    }

    fn is_rehearsed(&self, id: Id) -> bool {
        self.rehearsal.as_ref().is_some_and(|rehearsal| rehearsal.has(id))
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<Id> {
        self.put_bytes(bytes, false, Self::has)
    }

    /// Stores a file unless `is_stored` says that it is. `None` if the file cannot be read.
    pub(super) fn put_file(
        &self,
        file: &Reader,
        path: &RelPath,
        is_stored: IsStored,
    ) -> io::Result<Option<Content>> {
        let read = match &self.rehearsal {
            Some(rehearsal) => {
                let read = file.read_steadily(|| file.copy_counting(&mut io::sink())).ok();
                let id = read.as_ref().map(|read| Id::from(read.hash));
                if let Some(id) = id.filter(|&id| !is_stored(self, id)) {
                    rehearsal.add(id, Source::File(path.clone()));
                }
                read
            }
            None if file.stat.size > largest_chunk() as u64 => {
                self.put_in_chunks(file, is_stored)?
            }
            None => self.put_in_one_piece(file, is_stored)?,
        };
        let Some(read) = read else { return Ok(None) };
        let (id, size) = (Id::from(read.hash), read.value);
        if read.may_be_torn {
            self.mark_torn(path, id)?;
        }
        Ok(Some(Content { id, size, may_be_mapped: read.may_be_mapped }))
    }

    fn put_in_one_piece(
        &self,
        file: &Reader,
        is_stored: IsStored,
    ) -> io::Result<Option<Reading<u64>>> {
        let mut bytes = Vec::new();
        let Ok(read) = file.read_steadily(|| {
            bytes = file.read_all()?;
            Ok((blake3::hash(&bytes), bytes.len() as u64))
        }) else {
            return Ok(None);
        };
        self.put_hashed(read.hash.into(), &bytes, false, is_stored)?;
        Ok(Some(read))
    }

    pub(super) fn put_bytes(
        &self,
        bytes: &[u8],
        is_record: bool,
        is_stored: IsStored,
    ) -> io::Result<Id> {
        self.put_hashed(Id::of(bytes), bytes, is_record, is_stored)
    }

    pub(super) fn put_hashed(
        &self,
        id: Id,
        bytes: &[u8],
        is_record: bool,
        is_stored: IsStored,
    ) -> io::Result<Id> {
        if self.is_worth_finding(id, bytes.len()) && is_stored(self, id)
            || !self.is_first_to_add(id)
        {
            return Ok(id);
        }
        if let Some(rehearsal) = &self.rehearsal {
            rehearsal.add(id, Source::Bytes(bytes.to_vec()));
        } else if bytes.len() as u64 <= MAX_SHARED {
            self.writer.add_small(id, bytes, is_record)?;
        } else {
            self.writer.add_large(id, |frame| frame.write_all(bytes))?;
        }
        Ok(id)
    }

    /// A hook stores a few small objects, and nearly all are new. To be sure of that it would have to open every
    /// pack, so it asks only the newest. A second copy does no harm, and goes when packs are merged.
    fn is_worth_finding(&self, id: Id, size: usize) -> bool {
        let sealed_since = self.packs.iter().skip(self.packs_at_start);
        self.packs.len() <= 2 * NEWEST_PACKS
            || size > SMALL_OBJECT
            || self.rehearsal.is_some()
            || locked(&self.added).len() >= FEW_OBJECTS
            || self.packs[..NEWEST_PACKS]
                .iter()
                .chain(sealed_since)
                .any(|pack| pack.find(id).is_some())
    }

    /// Whoever is told so has to give the object to the writer.
    pub(super) fn is_first_to_add(&self, id: Id) -> bool {
        locked(&self.added).insert(id)
    }

    /// Makes everything that was put durable and readable, and says whether there was anything.
    pub fn seal(&mut self) -> io::Result<bool> {
        let packs = self.writer.finish()?;
        let is_new = !packs.is_empty();
        self.packs.extend(packs);
        locked(&self.added).clear();
        Ok(is_new)
    }

    /// Gives up what was put since the last seal, so that storing can go on after an error.
    pub(super) fn forget_unsealed(&mut self) {
        self.writer = PackWriter::new(&self.dir);
        locked(&self.added).clear();
    }

    pub fn read(&self, id: Id) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // Nobody sees these bytes unless they are right, so they need not be checked beforehand.
        let first = self.slots_of(id).next();
        if first.is_none_or(|(pack, slot)| self.copy_slot(pack, slot, &mut bytes).is_err()) {
            bytes.clear();
            self.copy_to(id, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// Writes nothing unless the object is intact.
    pub fn copy_to(&self, id: Id, sink: &mut dyn Write) -> io::Result<()> {
        if let Some(copied) = self.rehearsal.as_ref().and_then(|held| held.copy_to(id, sink)) {
            return copied;
        }
        if let Some((pack, slot)) = self.intact_slot(id) {
            return self.copy_slot(pack, slot, sink);
        }
        self.copy_chunks(&self.intact_list(id).ok_or_else(|| self.absence_of(id))?, sink)
    }

    /// A damaged object may have been stored again, in another pack.
    fn intact_slot(&self, id: Id) -> Option<(&Pack, Slot)> {
        self.slots_of(id).find(|&(pack, slot)| self.reads_back(pack, slot))
    }

    pub(super) fn reads_back(&self, pack: &Pack, slot: Slot) -> bool {
        match slot.is_list() {
            true => pack.list(slot).is_ok(),
            false => self.copy_slot(pack, slot, &mut io::sink()).is_ok(),
        }
    }

    /// Why `id` cannot be had. A pack that cannot be opened may have it, and is no damage.
    pub(super) fn absence_of(&self, id: Id) -> io::Error {
        self.require_readable().err().unwrap_or_else(|| damaged(id))
    }

    pub fn require_readable(&self) -> io::Result<()> {
        self.packs.iter().try_for_each(|pack| pack.open().map(drop))
    }

    /// Fails, once it has written them, if the bytes are not the ones that were stored.
    pub(super) fn copy_slot(
        &self,
        pack: &Pack,
        slot: Slot,
        sink: &mut dyn Write,
    ) -> io::Result<()> {
        let mut hasher = blake3::Hasher::new();
        let mut emit = |bytes: &[u8]| {
            hasher.update(bytes);
            sink.write_all(bytes)
        };
        if slot.is_in_shared_frame() {
            let (frame, start) = (self.shared_frame(pack, slot.frame)?, slot.offset as usize);
            emit(frame.get(start..start.saturating_add(slot.size as usize)).unwrap_or_default())?;
        } else {
            let (mut frame, mut chunk) =
                (pack.frame(slot.frame)?.take(slot.size), vec![0; 128 << 10]);
            while let length @ 1.. = frame.read(&mut chunk)? {
                emit(&chunk[..length])?;
            }
        }
        if Id::from(hasher.finalize()) == slot.id { Ok(()) } else { Err(damaged(slot.id)) }
    }

    fn shared_frame(&self, pack: &Pack, offset: u64) -> io::Result<Arc<Vec<u8>>> {
        let (key, mut frames) = ((pack.name.clone(), offset), locked(&self.frames));
        if let Some((_, frame)) = frames.iter().find(|(kept, _)| *kept == key) {
            return Ok(frame.clone());
        }
        let mut bytes = Vec::new();
        // What decoded before any damage is still good, and the hash tells which objects those are.
        let _ = pack.frame(offset)?.take(2 * MAX_SHARED).read_to_end(&mut bytes);
        let frame = Arc::new(bytes);
        frames.truncate(FRAMES_KEPT - 1);
        frames.push_front((key, frame.clone()));
        Ok(frame)
    }
}

/// The packs in `dir`. Each temporary file there is given to `on_temporary`.
pub(super) fn list_packs(
    dir: &Dir,
    on_temporary: impl Fn(&[u8]) -> io::Result<()>,
) -> io::Result<Vec<Pack>> {
    let mut packs = Vec::new();
    for (name, _) in dir.list()? {
        if Staged::is_temporary(&name) {
            on_temporary(&name)?;
        } else if let (Some(stat), Ok(name)) = (dir.stat(&name)?, String::from_utf8(name))
            && name.ends_with(pack::EXTENSION)
        {
            packs.push((stat.mtime, Pack::new(dir, name, stat.size)));
        }
    }
    // Most lookups are for what has changed lately.
    packs.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
    Ok(packs.into_iter().map(|(_, pack)| pack).collect())
}

fn read_ids(store: &Dir, file: &str) -> io::Result<HashSet<Id>> {
    Ok(store.read(file)?.unwrap_or_default().as_chunks().0.iter().copied().map(Id).collect())
}

/// [`crate::error::Error::io`] knows this kind as damage to a store.
pub(super) fn damaged(id: Id) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("stored data {id:?} is missing or damaged"))
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a test fails by panicking")]
mod tests {
    use super::*;

    #[test]
    fn only_a_few_small_objects_of_old_packs_are_stored_again() {
        let folder = tempfile::tempdir().unwrap();
        let store = Dir::open(folder.path()).unwrap();
        let small: Vec<_> = (0..100_u32).map(|number| number.to_le_bytes().to_vec()).collect();
        let large = vec![7; SMALL_OBJECT + 1];
        let put_all = |objects: &mut Objects| {
            let ids: Vec<_> = [&large]
                .into_iter()
                .chain(&small)
                .map(|bytes| objects.put(bytes).unwrap())
                .collect();
            objects.seal().unwrap();
            ids
        };
        let mut objects = Objects::open(&store).unwrap();
        put_all(&mut objects);
        let oldest = std::fs::File::open(folder.path().join(PACKS).join(&objects.packs[0].name));
        oldest.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        for number in 0..2 * NEWEST_PACKS {
            objects.put(format!("later {number}").as_bytes()).unwrap();
            objects.seal().unwrap();
        }

        let mut objects = Objects::open(&store).unwrap();
        let ids = put_all(&mut objects);

        let copies: Vec<_> = ids.iter().map(|&id| objects.slots_of(id).count()).collect();
        assert_eq!(copies, [vec![1], vec![2; FEW_OBJECTS], vec![1; 100 - FEW_OBJECTS]].concat());
        assert_eq!(objects.read(ids[1]).unwrap(), small[0]);
    }
}
