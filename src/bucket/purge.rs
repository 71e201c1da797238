//! Removing every copy of a file, and the copies of other files that are the same.

use std::collections::HashSet;
use std::io::{self, BufReader};
use std::path::Path;

use blake3::Hash;
use serde::Serialize;

use super::commit::Change;
use super::copies::{Bucket, remove_copy};
use super::intent::Update;
use super::ledger::{Ledger, Rows};
use super::manifest;
use super::seal::{hash_in_twin, seal, twin_of};
use super::store::Store;
use crate::disk::{Dir, Kind, RelPath, Writer};
use crate::error::{Context, Report, Result};
use crate::project::guard::Skip;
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
    ledger.make_durable()?;
    Ok(selected.then(|path| {
        let bucket = ledger.store.unparsed(&path)?;
        let purged = count(&bucket);
        ledger.remove_bucket(bucket, "Every stored copy removed").map(|()| Some(purged))
    }))
}

/// All that the buckets of `paths` hold. What cannot be read is left for the purge to report.
pub fn content_of_buckets(project: &Project, paths: &[impl AsRef<Path>]) -> Result<HashSet<Hash>> {
    let store = Store::open_untouched(project)?;
    let files = if paths.is_empty() { Vec::new() } else { store.select(paths).files };
    let buckets = files.iter().filter_map(|path| store.unparsed(path).ok());
    let copies = buckets.flat_map(|bucket| bucket.content().unwrap_or_default());
    // An empty file gives nothing away.
    Ok(copies.map(|(_, hash)| hash).filter(|hash| *hash != blake3::hash(b"")).collect())
}

/// Removes each copy that `is_doomed`, from the buckets of all but `paths`. Returns their files.
pub fn purge_same_content(
    project: &Project,
    paths: &[impl AsRef<Path>],
    is_doomed: impl Fn(Hash) -> bool,
    dry_run: bool,
) -> Result<Report<RelPath>> {
    // The lock is taken for each bucket by itself, and only where there is something to remove.
    let store = Store::peek(project)?;
    let named = if paths.is_empty() { Vec::new() } else { store.select(paths).files };
    let named: HashSet<_> = named.into_iter().collect();
    Ok(store.tracked_under(&RelPath::ROOT).then(|path| {
        if named.contains(&path) {
            return Ok(None);
        }
        let mut copies = store.unparsed(&path)?.content().doing_to("read its bucket", &path)?;
        copies.retain(|(_, hash)| is_doomed(*hash));
        copies.dedup_by(|a, b| a.0 == b.0);
        if !dry_run && !copies.is_empty() {
            let ledger = Ledger::open(project)?;
            ledger.make_durable()?;
            ledger.store.unparsed(&path)?.drop_records().doing_to("purge it", &path)?;
            copies.iter().try_for_each(|(name, _)| ledger.purge_copy(&path, name))?;
        }
        Ok((!copies.is_empty()).then_some(path))
    }))
}

impl Bucket<'_> {
    /// A twin's record has the checksums of the other copies.
    fn drop_records(&self) -> io::Result<()> {
        for copy in self.twins() {
            let name = twin_of(&copy.name);
            let twin = self.open(&name)?.map(|twin| twin.stat);
            if let (Some((content, label)), Some(twin)) = (self.unsealed(&copy), twin) {
                let write = |sink: &mut Writer| {
                    seal(label, None, sink, |sink| content.copy_to(sink).map(drop))
                };
                self.write_beside(&name, twin.mode, twin.owner, write)?;
            }
        }
        Ok(())
    }

    /// Each copy's name, with the hash of its plain form and that of its sealed one.
    fn content(&self) -> io::Result<Vec<(String, Hash)>> {
        let mut content = Vec::new();
        for copy in self.retained().into_iter().chain(self.lone_twins()) {
            let plain = self.open(&copy.name)?.map(|file| file.hash()).transpose()?;
            let name = twin_of(&copy.name);
            let twin = self.open(&name)?.map(|twin| twin.into_file_at(0)).transpose()?;
            let sealed = hash_in_twin(name.as_bytes(), || twin.map(BufReader::new));
            content.extend(plain.into_iter().chain(sealed).map(|hash| (copy.name.clone(), hash)));
        }
        content.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(content)
    }
}

impl Ledger<'_> {
    /// Its entries stay, so that a rollback does not take an older copy for the base.
    fn purge_copy(&self, path: &RelPath, name: &str) -> Result<()> {
        let mut bucket = self.store.bucket(path)?;
        if let Some(dir) = bucket.dir.as_ref().filter(|_| bucket.is_unnamed_copy(name)) {
            return remove_copy(dir, name).and_then(|()| dir.sync()).doing_to("purge it", path);
        }
        for entry in bucket.entries.iter_mut().filter(|entry| entry.names(name)) {
            (entry.snapshot, entry.reason) = (None, Some(Skip::Purged.to_string()));
        }
        let row = LogRow::new("PURGE", path, &format!("{name} removed: it had purged content"));
        let (prune, row) = (Some(name.to_owned()), Some(row));
        self.commit_one(Change { bucket, copy: None, prune, row, restore: None })?;
        // Pruning is neither synced, nor an error if it fails.
        let dir = self.store.unparsed(path)?.dir;
        let remove = |dir: Dir| remove_copy(&dir, name).and_then(|()| dir.sync());
        dir.map_or(Ok(()), remove).doing_to("purge it", path)
    }

    /// `summary` is for its row.
    pub fn remove_bucket(&self, bucket: Bucket, summary: &str) -> Result<()> {
        let (path, row) = (bucket.path.clone(), Some(LogRow::new("PURGE", &bucket.path, summary)));
        let update =
            Update { path: path.clone(), manifest: None, prune: None, row, rollback: None };
        let intent = self.announce(vec![update])?;
        empty(&self.snapshots, bucket).doing_to("purge it", &path)?;
        self.conclude(intent, Rows::ToSync);
        Ok(())
    }
}

/// The manifest goes after the copies, so that a purge which was cut short still finds a bucket to
/// finish, and the `.gitignore` last. Folders in a bucket are other files' buckets.
fn empty(snapshots: &Dir, bucket: Bucket) -> io::Result<()> {
    let Some(dir) = bucket.dir else { return Ok(()) };
    let last = [manifest::FILE, gitignore::FILE].map(str::as_bytes);
    let files = bucket.listing.iter().filter(|(_, kind)| *kind != Kind::Folder);
    let (last, copies): (Vec<_>, Vec<_>) = files.partition(|(name, _)| last.contains(&&name[..]));
    for group in [copies, last] {
        group.iter().rev().try_for_each(|(name, _)| dir.remove(name))?;
        dir.sync()?;
    }
    drop(dir);
    // Empty folders hold nothing; failing to tidy them away is no failure to purge.
    let mut folder = bucket.folder;
    while let Ok(Some(parent)) = snapshots.descend(&folder.parent())
        && !folder.is_root()
        && parent.remove_if_empty(folder.name()).unwrap_or(false)
    {
        folder = folder.parent();
    }
    Ok(())
}
