//! Storing without the store's lock, so that no hook waits for gigabytes to be read.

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

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a test fails by panicking")]
mod tests {
    use super::*;
    use crate::disk::{RelPath, Staged};

    #[test]
    fn what_is_stored_beside_a_hook_is_in_the_store_once_it_is_taken_over() {
        let folder = tempfile::tempdir().unwrap();
        let store = Dir::open(folder.path()).unwrap();
        let workshop = store.create_child_with_mode(b"workshop", 0o700).unwrap();
        let mut content = vec![0; 4 << 20];
        blake3::Hasher::new().finalize_xof().fill(&mut content);
        let put = |objects: &Objects, content: &[u8]| {
            std::fs::write(folder.path().join("file"), content).unwrap();
            let file = store.reader("file").unwrap().unwrap();
            objects.put_file(&file, &RelPath::ROOT, Objects::has).unwrap().unwrap().id
        };
        let mut hook = Objects::open(&store).unwrap();
        put(&hook, &content[..3 << 20]);
        hook.seal().unwrap();
        let unfinished = Staged::new(&hook.dir).unwrap();

        let mut beside = Objects::beside(&store, &workshop).unwrap();
        let id = put(&beside, &content);
        beside.seal().unwrap();
        unfinished.publish(&store, "finished").unwrap();
        let mut objects = Objects::open(&store).unwrap();
        assert!(!objects.has(id));

        objects.take_over(beside).unwrap();
        assert!(workshop.list().unwrap().is_empty() && objects.size() < 5 << 20);
        for objects in [objects, Objects::open(&store).unwrap()] {
            assert!(objects.read(id).unwrap() == content);
        }
    }
}
