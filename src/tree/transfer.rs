//! Packs that go to another machine, and packs that come from one.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};

use super::objects::{LOST, PURGED};
use super::pack::{EXTENSION, MAX_SHARED, Pack};
use super::pack_writer::{FIRST_PACK, PackWriter};
use super::{Id, Objects};
use crate::disk::{Dir, Reader, Staged};

/// Each pack that is sent as it is takes an open file, of which macOS allows 256.
const MAX_SENT_AS_THEY_ARE: usize = 128;

/// A pack that is held open, and so stays readable if the store removes it.
pub struct Outgoing {
    pub file: Reader,
    pub objects: Vec<Id>,
}

impl Objects {
    /// Packs with the `wanted` objects, each checked, and with nothing else. What is not in the store
    /// is among the `records`. The caller has the `workshop`.
    pub fn outgoing(
        &self,
        mut wanted: HashSet<Id>,
        records: &HashMap<Id, Vec<u8>>,
        workshop: &Dir,
    ) -> io::Result<Vec<Outgoing>> {
        let (mut outgoing, writer) = (Vec::new(), PackWriter::for_merging(workshop));
        for (&id, bytes) in records.iter().filter(|(id, _)| wanted.remove(id)) {
            match bytes.len() as u64 {
                ..=MAX_SHARED => writer.add_small(id, bytes, true)?,
                _ => writer.add_large(id, |frame| frame.write_all(bytes))?,
            }
        }
        for pack in &self.packs {
            if wanted.is_empty() {
                break;
            }
            // If a damaged pack has something that is wanted, that is missed below.
            let Ok(slots) = pack.slots() else { continue };
            let can_go_as_it_is = pack.size >= FIRST_PACK
                && outgoing.len() < MAX_SENT_AS_THEY_ARE
                && slots.iter().all(|slot| wanted.contains(&slot.id));
            if can_go_as_it_is && pack.is_whole()? {
                slots.iter().for_each(|slot| _ = wanted.remove(&slot.id));
                outgoing.push(Outgoing::of(pack)?);
                continue;
            }
            for slot in slots {
                if wanted.contains(&slot.id)
                    && self.reads_back(pack, slot)
                    && !self.is_outdone(pack, slot)
                {
                    self.copy_to_writer(pack, slot, &writer)?;
                    wanted.remove(&slot.id);
                }
            }
        }
        if let Some(&missing) = wanted.iter().find(|id| !self.lost.contains(id)) {
            return Err(self.absence_of(missing));
        }
        for pack in writer.finish()? {
            outgoing.push(Outgoing::of(&pack)?);
            workshop.remove(&pack.name)?;
        }
        Ok(outgoing)
    }

    /// Stores the pack that `source` has, and returns its size and its objects. It can be read once
    /// the store is opened again, and its name is durable after [`Self::sync_packs`].
    pub fn receive(&self, source: &mut dyn Read) -> io::Result<(u64, Vec<Id>)> {
        let (mut staged, mut hasher) = (Staged::new(&self.dir)?, blake3::Hasher::new());
        let mut buffer = vec![0; 256 << 10];
        while let length @ 1.. = source.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
            staged.file.write_all(&buffer[..length])?;
        }
        let name = format!("{}{EXTENSION}", &hasher.finalize().to_hex()[..32]);
        staged.publish(&self.dir, &name)?;
        let pack = Pack::new(&self.dir, name, hasher.count());
        Ok((pack.size, Outgoing::of(&pack)?.objects))
    }

    pub fn has_lost_any(&self) -> bool {
        !self.lost.is_empty()
    }

    /// What was purged, and what was lost, each in order.
    pub fn gone_for_good(&self) -> [Vec<Id>; 2] {
        [&self.purged, &self.lost].map(|ids| {
            let mut ids = Vec::from_iter(ids.iter().copied());
            ids.sort_unstable();
            ids
        })
    }

    pub fn note_gone_for_good(&mut self, [purged, lost]: [Vec<Id>; 2]) -> io::Result<()> {
        (self.purged, self.lost) = (HashSet::from_iter(purged), HashSet::from_iter(lost));
        for (file, ids) in [(PURGED, &self.purged), (LOST, &self.lost)] {
            if !ids.is_empty() {
                self.write_ids(file, ids)?;
            }
        }
        Ok(())
    }
}

impl Outgoing {
    fn of(pack: &Pack) -> io::Result<Self> {
        Ok(Self { file: pack.open()?, objects: pack.slots()?.iter().map(|slot| slot.id).collect() })
    }
}
