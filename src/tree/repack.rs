//! Removing objects. A pack is never edited: what must stay is copied, and then the pack goes.
//!
//! The copying is the slow part, and needs no lock on the store: it reads packs, which only the
//! caller may remove, and writes to a folder of the caller's own.

use std::collections::{HashMap, HashSet};
use std::io;

use super::cache::{self, Cache};
use super::objects::{PURGED, damaged};
use super::pack::{Pack, Slot};
use super::pack_writer::{FULL_PACK, PackWriter};
use super::state::{Entry, State};
use super::{Id, Live, Objects};
use crate::disk::{Dir, Reader, Staged, StoredPath};

/// Packs below this size are always merged.
const TINY_PACK: u64 = 64 << 10;
/// This many of those are merged by themselves.
const TINY_PACKS_DUE: usize = 32;
/// Merging aims at this many packs. With fewer, a lookup is shorter, but old data is seldom in a pack
/// by itself, and so cannot go without a rewrite.
const PACKS_WANTED: u64 = 64;
const LEAST_MERGED_SIZE: u64 = 1 << 20;

/// Which packs are worth rewriting.
#[derive(Clone, Copy, PartialEq)]
pub enum Sweep {
    MostlyDead,
    /// Over a sixteenth of it is garbage.
    Noticeable,
    AnyGarbage,
    /// Like `AnyGarbage`, but no packs are merged, since that takes room and frees none.
    OnFullDisk,
}

/// Packs that are replaced together.
#[derive(Default)]
pub struct Batch {
    packs: Vec<String>,
    /// How much of them is to be copied.
    live_size: u64,
    has_garbage: bool,
}

impl Objects {
    pub fn pack_count(&self) -> usize {
        self.packs.len()
    }

    pub fn size(&self) -> u64 {
        self.packs.iter().map(|pack| pack.size).sum()
    }

    /// Roughly what each object takes on disk.
    pub fn weights(&self) -> io::Result<HashMap<Id, u64>> {
        let mut weights = HashMap::new();
        for pack in &self.packs {
            weights.extend(pack.weights()?);
        }
        Ok(weights)
    }

    /// The packs that are worth replacing. Those that need least room for it come first, and make
    /// room for the others. Packs of one age share a batch, because their data tends to die together.
    pub fn stale_packs(&self, live: &Live, sweep: Sweep) -> io::Result<Vec<Batch>> {
        let merged_size = match sweep {
            Sweep::OnFullDisk => 0,
            _ => (self.size() / PACKS_WANTED).clamp(LEAST_MERGED_SIZE, FULL_PACK),
        };
        let merged_up_to = self.largest_to_merge(merged_size);
        let mut by_age: Vec<_> = self.packs.iter().collect();
        by_age.sort_by_cached_key(|pack| pack.written());

        let (mut dead, mut batches, mut seen) =
            (Batch::default(), Vec::<Batch>::new(), HashSet::new());
        for pack in by_age {
            let (mut live_size, mut garbage) = (0, 0);
            for (id, weight) in pack.weights()? {
                *(if live.contains(id) && seen.insert(id) {
                    &mut live_size
                } else {
                    &mut garbage
                }) += weight;
            }
            let tolerated = match sweep {
                Sweep::MostlyDead => pack.size / 2,
                Sweep::Noticeable => pack.size / 16,
                Sweep::AnyGarbage | Sweep::OnFullDisk => 0,
            };
            if garbage <= tolerated && Some(pack.size) > merged_up_to {
                continue;
            }
            let batch = match batches.last_mut() {
                _ if live_size == 0 => &mut dead,
                Some(last) if last.live_size < merged_size => last,
                _ => batches.push_mut(Batch::default()),
            };
            batch.packs.push(pack.name.clone());
            batch.live_size += live_size;
            batch.has_garbage |= garbage > tolerated;
        }
        batches.push(dead);
        batches.retain(|batch| batch.has_garbage || batch.packs.len() > 1);
        batches.sort_by_key(|batch| batch.live_size);
        Ok(batches)
    }

    /// A pack below `limit` joins the smaller ones once they are as large together. So there are few
    /// packs, and each byte is copied only a few times.
    fn largest_to_merge(&self, limit: u64) -> Option<u64> {
        let mut sizes: Vec<_> = self.packs.iter().map(|pack| pack.size).collect();
        sizes.sort_unstable();
        let (mut smaller, mut largest) = (0, None);
        for size in sizes.into_iter().filter(|&size| size < limit) {
            if smaller > 0 && (size < TINY_PACK || size <= smaller) {
                largest = Some(size);
            }
            smaller += size;
        }
        largest
    }

    /// The tiny packs, once there are enough of them to slow lookups down.
    pub fn tiny_packs(&self) -> Option<Batch> {
        let tiny = self.packs.iter().filter(|pack| pack.size < TINY_PACK).take(2 * TINY_PACKS_DUE);
        let packs: Vec<_> = tiny.map(|pack| pack.name.clone()).collect();
        (packs.len() >= TINY_PACKS_DUE).then(|| Batch { packs, ..Batch::default() })
    }

    /// Replaces `batch` with all that it holds. Unlike a collection, this needs no walk of the history.
    pub fn merge(&mut self, batch: &Batch) -> io::Result<()> {
        let writer = PackWriter::for_merging(&self.dir);
        self.copy_out(batch, |_| true, &writer)?;
        self.retire(&batch.packs, writer.finish()?, |_| true)
    }

    /// Copies what is `live` in `batch` to new packs in `workshop`.
    pub fn copy_ahead(&self, batch: &Batch, live: &Live, workshop: &Dir) -> io::Result<Vec<Pack>> {
        let writer = PackWriter::for_merging(workshop);
        self.copy_out(batch, |id| live.contains(id), &writer)?;
        writer.finish()
    }

    /// Puts the `copies` that were made ahead in the place of `batch`, with whatever has become
    /// `live` since they were made. Returns the number of bytes freed.
    pub fn replace(&mut self, batch: &Batch, copies: Vec<Pack>, live: &Live) -> io::Result<u64> {
        let size = self.size();
        let is_copied = |id| copies.iter().any(|pack| pack.find(id).is_some());
        self.copy_out(batch, |id| live.contains(id) && !is_copied(id), &self.writer)?;
        let mut new = self.writer.finish()?;
        new.extend(self.move_in(copies)?);
        self.retire(&batch.packs, new, |id| live.contains(id))?;
        Ok(size.saturating_sub(self.size()))
    }

    /// Moves packs from a workshop into the store, durably, and in the order given.
    pub(super) fn move_in(&self, packs: Vec<Pack>) -> io::Result<Vec<Pack>> {
        if packs.is_empty() {
            return Ok(packs);
        }
        // A kill leaves this behind, which tells the next command to sync the folder.
        let _unsynced = Staged::new(&self.dir)?;
        let moved = packs.into_iter().map(|it| it.move_to(&self.dir)).collect::<io::Result<_>>()?;
        self.dir.sync()?;
        Ok(moved)
    }

    /// Makes it durable that packs have come and gone, also at the hands of a killed command.
    pub fn sync_packs(&self) -> io::Result<()> {
        self.dir.sync()
    }

    /// Removes `content` although checkpoints name it, and all garbage, which may be older
    /// versions of the same files. A chunk stays only if a file that is not purged has it too.
    pub fn purge(&mut self, content: &HashSet<Id>, mut live: Live) -> io::Result<()> {
        if !content.is_empty() {
            self.void_cache()?;
            self.purged.extend(content);
            self.write_ids(PURGED, &self.purged)?;
        }
        self.leave_out(&mut live, content)?;
        for batch in self.stale_packs(&live, Sweep::AnyGarbage)? {
            self.replace(&batch, Vec::new(), &live)?;
        }
        self.sync_packs()
    }

    /// Gives `writer` each `wanted` object that only `batch` holds.
    fn copy_out(
        &self,
        batch: &Batch,
        wanted: impl Fn(Id) -> bool,
        writer: &PackWriter,
    ) -> io::Result<()> {
        let (old, staying): (Vec<_>, Vec<_>) =
            self.packs.iter().partition(|pack| batch.packs.contains(&pack.name));
        let is_good = |pack, slot| self.reads_back(pack, slot) && !self.is_outdone(pack, slot);
        let stays = |id| staying.iter().any(|it| it.find(id).is_some_and(|at| is_good(it, at)));
        let (mut copied, mut unreadable) = (HashSet::new(), Vec::new());
        for pack in old {
            for slot in pack.slots()? {
                if !wanted(slot.id) || copied.contains(&slot.id) || stays(slot.id) {
                    continue;
                }
                if !is_good(pack, slot) {
                    unreadable.push(slot);
                    continue;
                }
                self.copy_to_writer(pack, slot, writer)?;
                copied.insert(slot.id);
            }
        }
        // A large file that is damaged in one piece may have been stored again in chunks.
        let is_lost =
            |slot: &Slot| !copied.contains(&slot.id) && self.intact_list(slot.id).is_none();
        unreadable.into_iter().find(is_lost).map_or(Ok(()), |slot| Err(damaged(slot.id)))
    }

    pub(super) fn copy_to_writer(
        &self,
        pack: &Pack,
        slot: Slot,
        writer: &PackWriter,
    ) -> io::Result<()> {
        if slot.is_list() {
            return writer.add_list(&pack.list(slot)?);
        }
        if !slot.is_in_shared_frame() {
            return writer.add_large(slot.id, |frame| self.copy_slot(pack, slot, frame));
        }
        let mut bytes = Vec::new();
        self.copy_slot(pack, slot, &mut bytes)?;
        writer.add_small(slot.id, &bytes, passes_for_record(&bytes))
    }

    /// Removes the `old` packs. The `new` ones are durable.
    fn retire(
        &mut self,
        old: &[String],
        new: Vec<Pack>,
        is_live: impl Fn(Id) -> bool,
    ) -> io::Result<()> {
        let bytes = Cache::read(self);
        let cache = Cache::parse(bytes.as_deref(), self);
        // Packs are named for their bytes, so a new one may have taken an old one's name.
        let is_new = |name: &String| new.iter().any(|new| new.name == *name);
        let doomed: Vec<_> = old.iter().filter(|name| !is_new(name)).collect();
        self.packs.retain(|pack| !old.contains(&pack.name) && !is_new(&pack.name));
        self.packs.extend(new);
        let updated = cache.carried_over(self, is_live);
        drop(bytes);
        // The old cache must not outlive its packs, or they would count as missing.
        self.void_cache()?;
        doomed.into_iter().try_for_each(|name| self.dir.remove(name))?;
        if let Some(updated) = updated {
            updated.write(self);
        }
        Ok(())
    }

    /// A file that is open is not freed by its removal, but when it is closed. Freeing a large one
    /// takes long, so the caller closes these once it has let go of the lock.
    pub fn hold_open(&self, batch: &Batch) -> Vec<Reader> {
        let packs = self.packs.iter().filter(|pack| batch.packs.contains(&pack.name));
        let large = packs.filter(|pack| pack.size >= LEAST_MERGED_SIZE).take(256);
        large.filter_map(|pack| pack.open().ok()).collect()
    }

    pub fn void_cache(&self) -> io::Result<()> {
        self.store.remove(cache::FILE)?;
        self.store.sync()
    }

    pub(super) fn write_ids(&self, file: &str, ids: &HashSet<Id>) -> io::Result<()> {
        let bytes: Vec<_> = ids.iter().flat_map(|id| id.0).collect();
        Staged::holding(&self.store, &bytes, 0o600)?.publish(&self.store, file)?;
        self.store.sync()
    }
}

/// This only chooses the size of an object's frame, so a file that passes for a record is no harm.
pub(super) fn passes_for_record(bytes: &[u8]) -> bool {
    postcard::from_bytes::<Vec<Entry>>(bytes).is_ok()
        || postcard::from_bytes::<Vec<(StoredPath, State)>>(bytes).is_ok()
}
