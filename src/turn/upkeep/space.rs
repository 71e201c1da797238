//! Getting by on a disk that is full.

use std::io;

use crate::turn::store::{Reader, folder};

/// A file that is there only to be removed. Dropping turns and copying what stays both take room,
/// before either frees any.
const RESERVE: &str = "reserve";
/// Enough to rewrite one of a capture's first packs, where the chunks of several files lie mixed.
const LARGEST_RESERVE: u64 = 2 << 20;
/// A smaller store has little to give back.
const WORTH_A_RESERVE: u64 = 2 << 20;

/// Whether the store's disk has less than a twentieth left, and less than 1 GiB.
pub fn is_nearly_full(store: &Reader) -> bool {
    let disk = folder(store.project).ok().and_then(|folder| fs4::statvfs(folder).ok());
    disk.is_some_and(|disk| disk.available_space() < (disk.total_space() / 20).min(1 << 30))
}

pub fn keep_reserve(store: &Reader) {
    let stored = store.objects.size();
    // It grows by doubling, so that it is seldom written.
    let size = LARGEST_RESERVE.min(1 << (stored / 8).max(1).ilog2());
    let is_whole = || matches!(store.dir.stat(RESERVE), Ok(Some(stat)) if stat.size >= size);
    if stored >= WORTH_A_RESERVE && !is_whole() {
        // Some file systems compress, and zeros would take no room there.
        let mut noise = vec![0; size as usize];
        blake3::Hasher::new().finalize_xof().fill(&mut noise);
        // Without it, a collection has only the cache's room to start from.
        let _ = store.dir.private_updater(RESERVE).and_then(|mut file| file.overwrite(&noise));
    }
}

/// Removes what the store can do without.
pub fn make_room(store: &Reader) -> io::Result<()> {
    store.dir.remove(RESERVE)?;
    store.objects.void_cache()
}
