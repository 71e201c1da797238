//! Removing every copy of a file.

use std::io;
use std::path::Path;

use serde::Serialize;

use super::copies::Bucket;
use super::intent::Update;
use super::ledger::Ledger;
use super::manifest;
use super::store::Store;
use crate::disk::{Dir, Kind, RelPath};
use crate::error::{Context, Report, Result};
use crate::project::log::LogRow;
use crate::project::{Project, gitignore};

/// One file whose bucket was purged.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Purged {
    /// The file. It is left as it is.
    pub path: RelPath,
    /// How many copies its bucket held.
    pub copies: usize,
}

pub fn purge_buckets(
    project: &Project,
    paths: &[impl AsRef<Path>],
    dry_run: bool,
) -> Result<Report<Purged>> {
    let store = Store::open_untouched(project)?;
    let selected = store.select(paths);
    let count = |bucket: &Bucket| {
        let plain =
            bucket.retained().into_iter().filter(|copy| bucket.kind_of(&copy.name).is_some());
        Purged { path: bucket.path.clone(), copies: plain.chain(bucket.lone_twins()).count() }
    };
    // A file with no bucket can still have the copy that its first snap was killed over.
    if dry_run || selected.files.is_empty() && !store.has_leftovers()? {
        return Ok(selected.then(|path| Ok(Some(count(&store.unparsed(&path)?)))));
    }
    drop(store);
    let ledger = Ledger::open(project)?;
    ledger.empty_redo_log()?;
    Ok(selected.then(|path| {
        let bucket = ledger.store.unparsed(&path)?;
        ledger.remove_bucket(&bucket, "Every stored copy removed").map(|()| Some(count(&bucket)))
    }))
}

impl Ledger<'_> {
    /// `summary` is for its row.
    pub fn remove_bucket(&self, bucket: &Bucket, summary: &str) -> Result<()> {
        let (path, row) = (bucket.path.clone(), Some(LogRow::new("PURGE", &bucket.path, summary)));
        let intent =
            self.announce(vec![Update { path, manifest: None, prune: None, row, rollback: None }])?;
        empty(&self.snapshots, bucket).doing_to("purge it", &bucket.path)?;
        self.conclude(intent);
        Ok(())
    }
}

/// The manifest goes after the copies, so that a purge which was cut short still finds a bucket to
/// finish, and the `.gitignore` last. Folders in a bucket are other files' buckets.
fn empty(snapshots: &Dir, bucket: &Bucket) -> io::Result<()> {
    let Some(dir) = &bucket.dir else { return Ok(()) };
    let last = [manifest::FILE, gitignore::FILE].map(str::as_bytes);
    let files = bucket.listing.iter().filter(|(_, kind)| *kind != Kind::Folder);
    let (last, copies): (Vec<_>, Vec<_>) = files.partition(|(name, _)| last.contains(&&name[..]));
    for group in [copies, last] {
        group.iter().rev().try_for_each(|(name, _)| dir.remove(name))?;
        dir.sync()?;
    }
    // Empty folders hold nothing; failing to tidy them away is no failure to purge.
    let mut folder = bucket.path.clone();
    while let Ok(Some(parent)) = snapshots.descend(&folder.parent())
        && !folder.is_root()
        && parent.remove_if_empty(folder.name()).unwrap_or(false)
    {
        folder = folder.parent();
    }
    Ok(())
}
