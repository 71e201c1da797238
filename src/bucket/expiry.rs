//! Letting go of the buckets that only the journal made, once their file has long been gone. A build
//! that gives each bundle a new name would otherwise fill the disk.

use std::io;

use bstr::ByteSlice;

use super::copies::Bucket;
use super::ledger::Ledger;
use super::store::Store;
use crate::clock::{self, DAY_SECONDS};
use crate::disk::{Dir, RelPath};
use crate::error::{Context, Result};
use crate::project::{Project, SNAPSHOTS};

/// In a bucket: when its file was first seen to be gone.
pub const GONE: &str = ".gone";
/// In ckpt's own folder: when the buckets were last looked through.
const LOOKED: &str = "expired";

/// Whether a day has passed since the last look. The first call starts that day.
pub fn is_expiry_due(project: &Project) -> bool {
    let Ok(Some(own)) = Store::peek(project).and_then(|store| store.own()) else { return false };
    match time_in(&own, LOOKED) {
        Some(looked) => clock::now().timestamp().abs_diff(looked) >= DAY_SECONDS.unsigned_abs(),
        None => {
            // If this fails, `gc` still looks.
            let _ = write_time(&own, LOOKED);
            false
        }
    }
}

/// Returns the number of bytes freed. `max_age` is in seconds.
pub fn expire_journal_buckets(project: &Project, max_age: u64) -> Result<u64> {
    let store = Store::peek(project)?;
    let Some(own) = store.own()? else { return Ok(0) };
    write_time(&own, LOOKED).doing("write there", SNAPSHOTS)?;
    let is_expired = |bucket: &Bucket| {
        let since = bucket.dir.as_ref().and_then(|dir| time_in(dir, GONE));
        let age = since
            .and_then(|since| u64::try_from(clock::now().timestamp().saturating_sub(since)).ok());
        is_orphan(bucket) && age.is_some_and(|age| age > max_age)
    };
    let mut freed = 0;
    for path in store.tracked_under(&RelPath::ROOT).files {
        note_gone(&store, &path);
        // The lock is taken bucket by bucket, so that no snap waits for all of this.
        if store.bucket(&path).is_ok_and(|bucket| is_expired(&bucket)) {
            let ledger = Ledger::open(project)?;
            if let Some(bucket) = ledger.store.bucket(&path).ok().filter(is_expired) {
                let size = size_of(&bucket);
                ledger.remove_bucket(bucket, "The file has been gone for max_age")?;
                freed += size;
            }
        }
    }
    Ok(freed)
}

/// Starts the clock on the bucket of `path` if its file is gone, and stops it if that is back.
pub(super) fn note_gone(store: &Store, path: &RelPath) {
    let Ok(bucket @ Bucket { dir: Some(dir), .. }) = &store.bucket(path) else { return };
    // If this fails, the bucket only stays longer, or is checked again before it goes.
    let _ = match (is_orphan(bucket), time_in(dir, GONE)) {
        (true, None) => write_time(dir, GONE),
        (false, Some(_)) => dir.remove(GONE),
        _ => Ok(()),
    };
}

/// Whether its file is gone, and nobody has ever asked for a copy in it.
fn is_orphan(bucket: &Bucket) -> bool {
    is_unasked(bucket) && matches!(bucket.project.dir.stat_path(&bucket.path), Ok(None))
}

/// Whether `path` has a bucket, and the journal made all that is in it.
pub fn is_only_journalled(project: &Project, path: &RelPath) -> bool {
    Store::peek(project).and_then(|store| store.bucket(path)).is_ok_and(|it| is_unasked(&it))
}

pub(super) fn is_unasked(bucket: &Bucket) -> bool {
    !bucket.entries.is_empty()
        && bucket.entries.iter().all(|entry| entry.is_automatic)
        && bucket.copies().iter().all(|copy| bucket.kind_of(&copy.name).is_none())
}

fn size_of(bucket: &Bucket) -> u64 {
    let files =
        bucket.listing.iter().filter_map(|(name, _)| bucket.open(name.to_str().ok()?).ok()?);
    files.map(|file| file.stat.size).sum()
}

fn time_in(dir: &Dir, name: &str) -> Option<i64> {
    dir.read(name).ok()??.to_str().ok()?.parse().ok()
}

fn write_time(dir: &Dir, name: &str) -> io::Result<()> {
    dir.updater(name)?.overwrite(clock::now().timestamp().to_string().as_bytes())
}
