//! Storing without the store's lock, so that no hook waits for gigabytes to be read.

#![allow(dead_code)]

use std::io;

use super::Objects;
use super::objects::{PACKS, list_packs};
use super::pack_writer::{PackWriter, locked};
use crate::disk::Dir;

impl Objects {
    /// Reads the store's packs, and writes new ones to `workshop`. The caller holds the workshop
    /// until it has called [`Self::take_over`], so no pack that this relies on is removed.
    pub fn beside(store: &Dir, workshop: &Dir) -> io::Result<Self> {
        let dir = store.child(PACKS)?.ok_or(io::ErrorKind::NotFound)?;
        // A temporary file there may be the pack that a hook is writing.
        let packs = list_packs(&dir, |_| Ok(()))?;
        let mut objects = Self::new(store, dir, packs, None)?;
        objects.writer = PackWriter::new(workshop);
        Ok(objects)
    }

    /// Moves what `beside` has stored into the store, durably. Sealing it first keeps that work
    /// from being done under the lock.
    pub fn take_over(&mut self, mut beside: Self) -> io::Result<()> {
        beside.seal()?;
        locked(&self.torn).extend(beside.take_torn());
        let new = self.move_in(beside.packs.split_off(beside.packs_at_start))?;
        // Packs are named for their bytes, so a new one may have taken an old one's name.
        self.packs.retain(|old| new.iter().all(|new| new.name != old.name));
        self.packs.extend(new);
        Ok(())
    }
}
