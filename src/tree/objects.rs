//! Content by hash: stored once, compressed, and checked on the way out.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use super::pack::{self, MAX_SHARED, Pack, Slot};
use super::pack_writer::{PackWriter, locked};
use super::rehearsal::{Rehearsal, Source};
use super::state::{Entry, Id, Overlay};
use super::torn;
use crate::disk::{Dir, Reader, RelPath, Staged};

const PACKS: &str = "packs";
pub(super) const PURGED: &str = "purged";
pub(super) const LOST: &str = "lost";
const FRAMES_KEPT: usize = 16;

type FrameKey = (String, u64);

/// A record that has been read or written, kept so that it is decoded only once.
#[derive(Clone)]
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
    pub(super) writer: PackWriter,
    pub(super) purged: HashSet<Id>,
    /// What a repair found to be gone.
    pub(super) lost: HashSet<Id>,
    pub(super) parsed: Mutex<HashMap<Id, Parsed>>,
    /// If there is one, it gets what is put, and nothing is written.
    pub(super) rehearsal: Option<Rehearsal>,
    /// The files that would not hold still, and that the user has not yet been told of.
    torn: Mutex<Vec<RelPath>>,
    /// What the writer has been given.
    added: Mutex<HashSet<Id>>,
    frames: Mutex<VecDeque<(FrameKey, Arc<Vec<u8>>)>>,
}

impl Objects {
    pub fn open(store: &Dir) -> io::Result<Self> {
        Self::load(store, store.create_child_with_mode(PACKS.as_bytes(), 0o700)?, None)
    }

    /// For a command that only reads. Files that it puts are left where they are, below `root`.
    pub fn rehearsing(store: &Dir, root: &Dir) -> io::Result<Self> {
        // The store's own folder has no packs, and stands in if theirs is missing.
        let packs = store.child(PACKS)?.unwrap_or_else(|| store.clone());
        Self::load(store, packs, Some(Rehearsal::new(root)))
    }

    fn load(store: &Dir, dir: Dir, rehearsal: Option<Rehearsal>) -> io::Result<Self> {
        let mut packs = Vec::new();
        for (name, _) in dir.list()? {
            if Staged::is_temporary(&name) && rehearsal.is_none() {
                // The command that left it may have named a pack, which this one will rely on.
                dir.sync()?;
                dir.remove(&name)?;
            } else if let (Some(stat), Ok(name)) = (dir.stat(&name)?, String::from_utf8(name))
                && name.ends_with(pack::EXTENSION)
            {
                packs.push(Pack::new(&dir, name, stat.size));
            }
        }
        // Most lookups end in the largest.
        packs.sort_by_key(|pack| std::cmp::Reverse(pack.size));
        let (purged, lost) = (read_ids(store, PURGED)?, read_ids(store, LOST)?);
        let (writer, (parsed, torn, added, frames)) = (PackWriter::new(&dir), Default::default());
        Ok(Self {
            store: store.clone(),
            dir,
            packs,
            writer,
            purged,
            lost,
            parsed,
            rehearsal,
            torn,
            added,
            frames,
        })
    }

    /// Whether a sealed pack lists it. [`Self::is_intact`] also reads it.
    pub fn has(&self, id: Id) -> bool {
        self.packs.iter().any(|pack| pack.find(id).is_some()) || self.is_rehearsed(id)
    }

    /// Whether `content` was read from `path` while that would not hold still.
    pub fn may_be_torn(&self, path: &RelPath, content: Id) -> bool {
        self.has(Id::of(&torn::mark(content, path)))
    }

    pub(super) fn mark_torn(&self, path: &RelPath, content: Id) -> io::Result<()> {
        self.put_bytes(&torn::mark(content, path), false, |_, _| false)?;
        locked(&self.torn).push(path.clone());
        Ok(())
    }

    /// The files that were stored although they would not hold still, since the last call.
    pub fn take_torn(&self) -> Vec<RelPath> {
        std::mem::take(&mut locked(&self.torn))
    }

    pub fn is_intact(&self, id: Id) -> bool {
        self.is_rehearsed(id) || self.intact_slot(id).is_ok()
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
        is_stored: fn(&Self, Id) -> bool,
    ) -> io::Result<Option<Content>> {
        let is_in_memory = file.stat.size <= MAX_SHARED && self.rehearsal.is_none();
        let mut bytes = Vec::new();
        let Ok(mut read) = file.read_steadily(|| {
            if !is_in_memory {
                return file.copy_counting(&mut io::sink());
            }
            bytes = file.read_all()?;
            Ok((blake3::hash(&bytes), bytes.len() as u64))
        }) else {
            return Ok(None);
        };
        let id = Id::from(read.hash);
        if let Some(rehearsal) = &self.rehearsal {
            if !is_stored(self, id) {
                rehearsal.add(id, Source::File(path.clone()));
            }
        } else if is_in_memory {
            self.put_hashed(id, &bytes, false, is_stored)?;
        } else if !is_stored(self, id) && !locked(&self.added).contains(&id) {
            // The file may have changed since it was hashed; what counts is what is stored.
            let copy = || self.put_large(file);
            let (hash, size) = copy()?;
            if hash != read.hash && !read.may_be_torn {
                read = file.read_steadily(copy)?;
            } else {
                (read.hash, read.value) = (hash, size);
            }
        }
        let (id, size) = (Id::from(read.hash), read.value);
        if read.may_be_torn {
            self.put_bytes(&torn::mark(id, path), false, |_, _| false)?;
            locked(&self.torn).push(path.clone());
        }
        Ok(Some(Content { id, size, may_be_mapped: read.may_be_mapped }))
    }

    fn put_large(&self, file: &Reader) -> io::Result<(blake3::Hash, u64)> {
        let (id, size) =
            self.writer.add_large(|mut frame| file.copy_to(&mut frame).map(Id::from))?;
        locked(&self.added).insert(id);
        Ok((id.0.into(), size))
    }

    pub(super) fn put_bytes(
        &self,
        bytes: &[u8],
        is_record: bool,
        is_stored: fn(&Self, Id) -> bool,
    ) -> io::Result<Id> {
        self.put_hashed(Id::of(bytes), bytes, is_record, is_stored)
    }

    pub(super) fn put_hashed(
        &self,
        id: Id,
        bytes: &[u8],
        is_record: bool,
        is_stored: fn(&Self, Id) -> bool,
    ) -> io::Result<Id> {
        if is_stored(self, id) || !locked(&self.added).insert(id) {
            return Ok(id);
        }
        if let Some(rehearsal) = &self.rehearsal {
            rehearsal.add(id, Source::Bytes(bytes.to_vec()));
        } else if bytes.len() as u64 <= MAX_SHARED {
            self.writer.add_small(id, bytes, is_record)?;
        } else {
            self.writer.add_large(|frame| frame.write_all(bytes).map(|()| id))?;
        }
        Ok(id)
    }

    /// Makes everything that was put durable and readable, and says whether there was anything.
    pub fn seal(&mut self) -> io::Result<bool> {
        let packs = self.writer.finish()?;
        let is_new = !packs.is_empty();
        self.packs.extend(packs);
        locked(&self.added).clear();
        Ok(is_new)
    }

    pub fn read(&self, id: Id) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(id, &mut bytes)?;
        Ok(bytes)
    }

    /// Writes nothing unless the object is intact.
    pub fn copy_to(&self, id: Id, sink: &mut dyn Write) -> io::Result<()> {
        if let Some(copied) = self.rehearsal.as_ref().and_then(|held| held.copy_to(id, sink)) {
            return copied;
        }
        let (pack, slot) = self.intact_slot(id)?;
        self.copy_slot(pack, slot, sink)
    }

    /// A damaged object may have been stored again, in another pack.
    fn intact_slot(&self, id: Id) -> io::Result<(&Pack, Slot)> {
        let mut found = self.packs.iter().filter_map(|pack| Some((pack, pack.find(id)?)));
        let intact =
            found.find(|&(pack, slot)| self.copy_slot(pack, slot, &mut io::sink()).is_ok());
        intact.ok_or_else(|| self.absence_of(id))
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
        if slot.size <= MAX_SHARED {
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

fn read_ids(store: &Dir, file: &str) -> io::Result<HashSet<Id>> {
    Ok(store.read(file)?.unwrap_or_default().as_chunks().0.iter().copied().map(Id).collect())
}

/// [`crate::error::Error::io`] knows this kind as damage to a store.
pub(super) fn damaged(id: Id) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("stored data {id:?} is missing or damaged"))
}
