//! What a turn can do to the buckets and the log. They change with every snap, and going back leaves
//! them alone, so the only change that counts is the removal of a whole bucket, or of the log.

use std::io;

use crate::bucket::{GONE, MANIFEST};
use crate::disk::RelPath;
use crate::project::guard::Skip;
use crate::project::{SNAPSHOTS, log};
use crate::tree::{Checkpoint, Delta, Objects, State};

/// Each bucket's folder, the log, and `.snapshots` itself, which has the markers.
pub fn removed_buckets(objects: &Objects, [from, to]: [Checkpoint; 2]) -> io::Result<Vec<Delta>> {
    let mut removed = Vec::new();
    for delta in objects.diff_buckets(from, to)? {
        let Delta { path, before, after } = &delta;
        if *after == State::Absent
            && (path.parent().is_root()
                || before.is_folder()
                    && !objects.files_in_data(from, path)?.is_empty()
                    && !was_given_up(objects, [from, to], path)?)
        {
            removed.push(delta);
        }
    }
    Ok(removed)
}

/// Whether it was ckpt that removed `bucket`: in a purge, or because it had expired.
fn was_given_up(
    objects: &Objects,
    [from, to]: [Checkpoint; 2],
    bucket: &RelPath,
) -> io::Result<bool> {
    let manifest = objects.lookup_with_data(from, &bucket.join(MANIFEST))?;
    Ok(objects.unless_purged(manifest).skip() == Some(Skip::Purged)
        || objects.lookup_with_data(from, &bucket.join(GONE))? != State::Absent
            && objects.lookup_with_data(to, &RelPath::ROOT.join(SNAPSHOTS))? != State::Absent)
}

pub fn is_log(path: &RelPath) -> bool {
    path.as_bytes() == log::FILE.as_bytes()
}
