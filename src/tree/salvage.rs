//! Checking every pack, and getting what can be had out of those that are damaged.

use std::collections::HashSet;
use std::io;

use memmap2::Mmap;

use super::cache::Cache;
use super::carve::{Named, Piece, carve};
use super::chunk_list::ChunkList;
use super::objects::LOST;
use super::pack::{Pack, decode_frame};
use super::repack::passes_for_record;
use super::{Checkpoint, Id, Objects, State};
use crate::disk::{Dir, Reader, Staged};
use crate::sys;

/// The folder in the store that has what a repair could not read in full. Nothing removes from it.
pub const DAMAGED: &str = "damaged";

/// What reading every pack showed.
#[derive(Default)]
pub struct PackCheck {
    pub intact: HashSet<Id>,
    pub damaged: Vec<String>,
    pub missing: Vec<String>,
    /// Why each pack that could not be read at all could not. Such a pack may well be whole.
    pub unreadable: Vec<io::Error>,
}

impl Objects {
    pub fn check_packs(&self) -> PackCheck {
        let mut check = PackCheck { missing: Cache::missing_packs(self), ..PackCheck::default() };
        let mut lists = Vec::new();
        for pack in &self.packs {
            for slot in pack.slots().unwrap_or_default() {
                if slot.is_list() {
                    lists.push((pack, slot));
                } else if self.reads_back(pack, slot) {
                    check.intact.insert(slot.id);
                }
            }
            match pack.is_whole() {
                Ok(true) => {}
                Ok(false) => check.damaged.push(pack.name.clone()),
                Err(error) => check.unreadable.push(error),
            }
        }
        // Each chunk has been read once, and is not read again for every version that has it.
        for list in lists.into_iter().filter_map(|(pack, slot)| pack.list(slot).ok()) {
            if list.chunks.iter().all(|chunk| check.intact.contains(&chunk.id)) {
                check.intact.insert(list.file);
            }
        }
        check
    }

    /// Stores again whatever still verifies in the damaged packs, and then sets those aside.
    pub fn salvage(&mut self, check: &PackCheck, checkpoints: &[Checkpoint]) -> io::Result<()> {
        // A scan has to store again what is gone.
        self.void_cache()?;
        let damaged: Vec<_> =
            self.packs.extract_if(.., |pack| check.damaged.contains(&pack.name)).collect();
        for pack in &damaged {
            let mut slots = pack.slots().unwrap_or_default();
            slots.retain(|&slot| {
                !slot.is_list() && !self.is_intact(slot.id) && self.reads_back(pack, slot)
            });
            slots.into_iter().try_for_each(|slot| self.copy_to_writer(pack, slot, &self.writer))?;
            ChunkList::find_all(&bytes_of(pack)?).try_for_each(|list| self.put_list(&list))?;
        }
        self.seal()?;
        // The index may be what is damaged. Each round can find trees, which name more to look for.
        loop {
            let named = self.named_by(checkpoints);
            if named.ids.iter().all(|&id| self.has(id)) {
                break;
            }
            damaged.iter().try_for_each(|pack| self.store_pieces_of(pack, &named))?;
            if !self.seal()? {
                break;
            }
        }
        // A pack that has come out exactly as it once was has taken the damaged one's place.
        for pack in damaged.iter().filter(|old| self.packs.iter().all(|new| new.name != old.name)) {
            let (aside, name) = place_aside(&self.store, &pack.name, &pack.open()?)?;
            self.dir.rename(pack.name.as_bytes(), &aside, name.as_bytes())?;
            aside.sync()?;
        }
        self.dir.sync()
    }

    fn store_pieces_of(&self, pack: &Pack, named: &Named) -> io::Result<()> {
        carve(&bytes_of(pack)?, named, |id, piece| match piece {
            Piece::Small(bytes) => {
                self.put_hashed(id, bytes, passes_for_record(bytes), Self::is_intact).map(drop)
            }
            Piece::Large(_) if self.is_intact(id) => Ok(()),
            Piece::Large(frame) => {
                let copy = |sink: &mut dyn io::Write| io::copy(&mut decode_frame(frame)?, sink);
                self.writer.add_large(id, |sink| copy(sink).map(drop))
            }
        })
    }

    /// As far as their records can be read. What was purged is not wanted back.
    fn named_by(&self, checkpoints: &[Checkpoint]) -> Named {
        let (mut named, mut files) = (Named::default(), Vec::new());
        let mut trees: Vec<_> =
            checkpoints.iter().flat_map(|checkpoint| checkpoint.trees()).collect();
        for &checkpoint in checkpoints {
            for id in checkpoint.overlays().filter(|&id| named.ids.insert(id)) {
                files.extend(self.read_overlay(id).unwrap_or_default().values().cloned());
            }
        }
        while let Some(id) = trees.pop() {
            if named.ids.insert(id) {
                for entry in self.tree(id).unwrap_or_default().iter() {
                    trees.extend(entry.tree);
                    files.push(entry.state.clone());
                }
            }
        }
        for state in files {
            if let State::File { id, size, .. } = self.unless_purged(state) {
                named.sizes.insert(size);
                if named.ids.insert(id) {
                    for chunk in self.lists_of(id).flat_map(|list| list.chunks) {
                        named.ids.insert(chunk.id);
                        named.sizes.insert(chunk.size.into());
                    }
                }
            }
        }
        named
    }

    /// Notes that these objects are gone, so that their absence no longer stops a collection.
    pub fn give_up_on(&mut self, objects: HashSet<Id>) -> io::Result<()> {
        if objects.is_subset(&self.lost) {
            return Ok(());
        }
        self.lost.extend(objects);
        self.write_ids(LOST, &self.lost)
    }
}

/// What is stored again from a damaged pack may come out as that pack once was, and then takes its name.
/// Windows gives away no name of a file that is mapped, so there a copy is.
fn bytes_of(pack: &Pack) -> io::Result<Mmap> {
    let file = pack.open()?;
    if sys::PINS_OPEN_FILES {
        Reader::anonymous(|copy| file.copy_to(copy))?.0.map()
    } else {
        file.map()
    }
}

/// Sets aside a copy of the damaged file `name` in `folder`, before a repair writes over it.
pub fn set_copy_aside(store: &Dir, folder: &Dir, name: &str) -> io::Result<()> {
    let Some(file) = folder.reader(name)? else { return Ok(()) };
    let (aside, name) = place_aside(store, name, &file)?;
    // The store's own folder is swept if a kill leaves this behind.
    let mut copy = Staged::new(store)?;
    file.copy_to(&mut copy.file)?;
    copy.publish(&aside, name)?;
    aside.sync()
}

/// The name has the file's hash in it, so nothing that is there already is replaced by other bytes.
fn place_aside(store: &Dir, name: &str, file: &Reader) -> io::Result<(Dir, String)> {
    let aside = store.create_child_with_mode(DAMAGED.as_bytes(), 0o700)?;
    store.sync()?;
    Ok((aside, format!("{name}.{:.16}", file.hash()?.to_hex())))
}
