//! Removing objects. A pack is never edited: what must stay is copied, and then the pack goes.

use std::collections::{HashMap, HashSet};
use std::io;

use super::cache::{self, Cache};
use super::objects::{LOST, PURGED, damaged};
use super::pack::{MAX_SHARED, Pack, Slot};
use super::state::{Entry, State};
use super::{Id, Live, Objects};
use crate::disk::{Staged, StoredPath};

/// Packs below this size are merged, so that lookups stay short.
const SMALL_PACK: u64 = 1 << 20;
/// From this size on, merging would keep a hook waiting.
const LARGE_PACK: u64 = 64 << 20;

/// How much garbage makes a pack worth rewriting.
#[derive(Clone, Copy, PartialEq)]
pub enum Sweep {
    MostlyDead,
    /// Over a sixteenth of it.
    Noticeable,
    AnyGarbage,
}

/// What reading every pack showed.
#[derive(Default)]
pub struct PackCheck {
    pub intact: HashSet<Id>,
    pub damaged: Vec<String>,
    pub missing: Vec<String>,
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

    /// Removes what is not `live`. The caller has made the timeline durable.
    pub fn sweep(&mut self, live: &Live, sweep: Sweep) -> io::Result<()> {
        let merged_up_to = self.largest_to_merge();
        let (mut old, mut seen) = (Vec::new(), HashSet::new());
        for pack in &self.packs {
            let mut garbage = pack.weights()?;
            garbage.retain(|&(id, _)| !(live.contains(id) && seen.insert(id)));
            let garbage: u64 = garbage.iter().map(|(_, weight)| weight).sum();
            let tolerated = match sweep {
                Sweep::MostlyDead => pack.size / 2,
                Sweep::Noticeable => pack.size / 16,
                Sweep::AnyGarbage => 0,
            };
            if garbage > tolerated || Some(pack.size) <= merged_up_to {
                old.push(pack.name.clone());
            }
        }
        if old.is_empty() {
            // A sweep that was killed may have removed them, and no more.
            return self.dir.sync();
        }
        self.replace(&old, |id| live.contains(id))
    }

    /// Joins the small packs. It removes nothing, so it need not know what is live.
    pub fn merge_packs(&mut self) -> io::Result<()> {
        let merged_up_to = self.largest_to_merge();
        let mut old = Vec::new();
        for pack in self.packs.iter().filter(|pack| Some(pack.size) <= merged_up_to) {
            // One whose index is damaged would seem empty, and has to stay for a repair.
            pack.slots()?;
            old.push(pack.name.clone());
        }
        if old.is_empty() { Ok(()) } else { self.replace(&old, |_| true) }
    }

    /// Replaces the `old` packs by one with their `wanted` objects.
    fn replace(&mut self, old: &[String], wanted: impl Fn(Id) -> bool) -> io::Result<()> {
        match self.copy_out(old, &wanted)?.into_iter().next() {
            Some(unreadable) => Err(damaged(unreadable)),
            None => self.retire(old, wanted),
        }
    }

    /// A pack joins the smaller ones once they are as large together. So there are few packs, and
    /// each byte is copied only a few times.
    fn largest_to_merge(&self) -> Option<u64> {
        let mut sizes: Vec<_> = self.packs.iter().map(|pack| pack.size).collect();
        sizes.sort_unstable();
        let (mut smaller, mut largest) = (0, None);
        for size in sizes.into_iter().filter(|&size| size < LARGE_PACK) {
            if smaller > 0 && (size < SMALL_PACK || size <= smaller) {
                largest = Some(size);
            }
            smaller += size;
        }
        largest
    }

    /// Removes `content` although checkpoints name it, and all garbage, which may be older
    /// versions of the same files.
    pub fn purge(&mut self, content: &HashSet<Id>, mut live: Live) -> io::Result<()> {
        if !content.is_empty() {
            self.void_cache()?;
            self.purged.extend(content);
            self.write_ids(PURGED, &self.purged)?;
        }
        live.content.retain(|id| !content.contains(id));
        self.sweep(&live, Sweep::AnyGarbage)
    }

    pub fn check_packs(&self) -> PackCheck {
        let mut check = PackCheck { missing: Cache::missing_packs(self), ..PackCheck::default() };
        for pack in &self.packs {
            let slots = pack.slots().unwrap_or_default();
            let intact = slots.into_iter().filter(|&slot| self.reads_back(pack, slot));
            check.intact.extend(intact.map(|slot| slot.id));
            check.damaged.extend((!pack.is_whole()).then(|| pack.name.clone()));
        }
        check
    }

    /// Rewrites damaged packs with what is intact, so that a scan stores the rest again.
    pub fn salvage(&mut self, check: &PackCheck) -> io::Result<()> {
        if check.damaged.is_empty() && check.missing.is_empty() {
            return Ok(());
        }
        self.void_cache()?;
        self.copy_out(&check.damaged, |_| true)?;
        self.retire(&check.damaged, |_| false)
    }

    /// Notes that these records are gone, so that their absence no longer stops a collection.
    pub fn give_up_on(&mut self, records: HashSet<Id>) -> io::Result<()> {
        if records.is_subset(&self.lost) {
            return Ok(());
        }
        self.lost.extend(records);
        self.write_ids(LOST, &self.lost)
    }

    /// Gives the writer each `wanted` object that only the `old` packs hold, and returns those
    /// that could not be read.
    fn copy_out(&self, old: &[String], wanted: impl Fn(Id) -> bool) -> io::Result<Vec<Id>> {
        let (old, staying): (Vec<_>, Vec<_>) =
            self.packs.iter().partition(|pack| old.contains(&pack.name));
        let stays =
            |id| staying.iter().any(|it| it.find(id).is_some_and(|at| self.reads_back(it, at)));
        let (mut copied, mut unreadable) = (HashSet::new(), Vec::new());
        for pack in old {
            let slots = match pack.slots() {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => continue,
                slots => slots?,
            };
            for slot in slots {
                if !wanted(slot.id) || copied.contains(&slot.id) || stays(slot.id) {
                    continue;
                }
                if !self.reads_back(pack, slot) {
                    unreadable.push(slot.id);
                    continue;
                }
                self.copy_to_writer(pack, slot)?;
                copied.insert(slot.id);
            }
        }
        unreadable.retain(|id| !copied.contains(id));
        Ok(unreadable)
    }

    fn copy_to_writer(&self, pack: &Pack, slot: Slot) -> io::Result<()> {
        if slot.size > MAX_SHARED {
            let copy = |frame: &mut dyn io::Write| self.copy_slot(pack, slot, frame);
            return self.writer.add_large(|frame| copy(frame).map(|()| slot.id)).map(drop);
        }
        let mut bytes = Vec::new();
        self.copy_slot(pack, slot, &mut bytes)?;
        // This only chooses the size of its frame, so a file that passes for a record is no harm.
        let is_record = postcard::from_bytes::<Vec<Entry>>(&bytes).is_ok()
            || postcard::from_bytes::<Vec<(StoredPath, State)>>(&bytes).is_ok();
        self.writer.add_small(slot.id, &bytes, is_record)
    }

    /// Makes the new pack durable, then removes the `old` ones.
    fn retire(&mut self, old: &[String], survives: impl Fn(Id) -> bool) -> io::Result<()> {
        let bytes = Cache::read(self);
        let cache = Cache::parse(bytes.as_deref(), self);
        let new = self.writer.finish()?;
        // Packs are named for their bytes, so the new one may have taken an old one's name.
        let is_new = |name: &String| new.as_ref().is_some_and(|new| new.name == *name);
        let doomed: Vec<_> = old.iter().filter(|name| !is_new(name)).collect();
        self.packs.retain(|pack| !old.contains(&pack.name) && !is_new(&pack.name));
        self.packs.extend(new);
        let is_still_true = bytes.is_some() && cache.names_only(survives);
        let updated = is_still_true.then(|| cache.encode(self)).flatten();
        drop(bytes);
        // The old cache must not outlive its packs, or they would count as missing.
        self.void_cache()?;
        updated.iter().try_for_each(|bytes| Cache::write(self, bytes))?;
        doomed.into_iter().try_for_each(|name| self.dir.remove(name))?;
        self.dir.sync()
    }

    fn reads_back(&self, pack: &Pack, slot: Slot) -> bool {
        self.copy_slot(pack, slot, &mut io::sink()).is_ok()
    }

    fn void_cache(&self) -> io::Result<()> {
        self.store.remove(cache::FILE)?;
        self.store.sync()
    }

    fn write_ids(&self, file: &str, ids: &HashSet<Id>) -> io::Result<()> {
        let bytes: Vec<_> = ids.iter().flat_map(|id| id.0).collect();
        Staged::holding(&self.store, &bytes, 0o600)?.publish(&self.store, file)?;
        self.store.sync()
    }
}
