//! Making again what a power cut may have cost, from the records of the snaps before it, and syncing it all.

use std::collections::BTreeMap;
use std::io::{self, BufReader};

use super::copies::{Bucket, copy_mode, remove_copy};
use super::intent::manifest_id;
use super::manifest;
use super::record::Record;
use super::redo_log::Redo;
use super::seal::{split, twin_of, unseal};
use super::store::Store;
use crate::disk::{Barrier, Dir, RelPath, Staged};
use crate::error::{Context, Result};
use crate::project::SNAPSHOTS;
use crate::project::log::LogRow;

/// What a file has while it is written, and may be left with by a power cut.
const UNFINISHED_MODE: u32 = 0o600;

/// A record, with the name of the copy that came with it.
type Committed = (Option<String>, Record);

pub struct Replay<'a> {
    store: &'a Store<'a>,
    own: &'a Dir,
    barrier: Barrier,
    /// With no restart since the records were written, nothing is lost, and they are only synced.
    has_restarted: bool,
    /// By where the log was durable up to, each with its line from there on.
    rows: BTreeMap<u64, Vec<(usize, LogRow)>>,
}

impl<'a> Replay<'a> {
    pub fn new(store: &'a Store<'a>, own: &'a Dir, has_restarted: bool) -> Self {
        Self { store, own, has_restarted, barrier: Barrier::default(), rows: BTreeMap::new() }
    }

    /// For the twins that were written since the start `boot`.
    pub fn twins(&mut self, boot: &str) -> Result<()> {
        let paths = self.store.tracked_under(&RelPath::ROOT).files;
        paths.iter().try_for_each(|path| self.bucket(path, |bucket| records_in(bucket, boot)))
    }

    pub fn redos(&mut self, redos: Vec<Redo>) -> Result<()> {
        let log_start = redos.first().map_or(0, |redo| redo.log_length);
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (number, redo) in redos.into_iter().enumerate() {
            by_path.entry(redo.path.clone()).or_default().push((number, redo));
        }
        by_path.retain(|path, _| !self.store.project.is_reserved(path));
        let own = self.own;
        for (path, redos) in by_path {
            self.bucket(&path, |bucket| {
                // Its manifest was durable before the first of these, so only a person can have removed that.
                let Some(dir) = bucket.dir.as_ref().filter(|_| bucket.manifest.is_some()) else {
                    return Ok(Vec::new());
                };
                redos.iter().try_for_each(|(_, redo)| put_twin(own, dir, bucket, redo))?;
                let committed = |(number, redo): (_, Redo)| {
                    (redo.copy.clone(), redo.into_record(number, log_start))
                };
                Ok(redos.into_iter().map(committed).collect())
            })?;
        }
        Ok(())
    }

    /// `find` gives its records, oldest first.
    fn bucket(
        &mut self,
        path: &RelPath,
        find: impl FnOnce(&Bucket) -> io::Result<Vec<Committed>>,
    ) -> Result<()> {
        let replayed = self.store.unparsed(path).and_then(|bucket| {
            let records = find(&bucket).doing_to("read its bucket", path)?;
            if !records.is_empty() {
                let mut bucket = self.store.unparsed(path)?;
                if self.has_restarted {
                    make_again(&mut bucket, self.own, &records)
                        .doing_to("finish its snap", path)?;
                }
                self.sync(&bucket, &records).doing_to("sync its bucket", path)?;
            }
            Ok(records)
        });
        match replayed {
            Err(error) if error.is_disk_full() => return Err(error),
            // One bucket that is out of reach must not stop all the others for good.
            Err(error) => self.store.project.warn(error.to_string()),
            Ok(records) => {
                for (_, Record { log_start, rows, .. }) in records {
                    self.rows
                        .entry(log_start)
                        .or_default()
                        .extend(rows.into_iter().filter(|_| self.has_restarted));
                }
            }
        }
        Ok(())
    }

    fn sync(&mut self, bucket: &Bucket, records: &[Committed]) -> io::Result<()> {
        let (Some(dir), Some(snapshots)) = (&bucket.dir, &self.store.dir) else { return Ok(()) };
        let copies = records.iter().filter_map(|(copy, _)| copy.clone());
        for name in
            copies.flat_map(|copy| [twin_of(&copy), copy]).chain([manifest::FILE.to_owned()])
        {
            dir.reader(name)?.map_or(Ok(()), |file| self.barrier.add(&file))?;
        }
        let is_new = records.iter().any(|(_, record)| record.follows.is_none());
        for folder in bucket.folder.ancestors().filter(|_| is_new) {
            self.barrier.add_folder_at(snapshots, &folder)?;
        }
        self.barrier.add_folder(dir)
    }

    /// Makes the buckets durable. Returns the rows that the log may lack, and where it was durable up to.
    pub fn finish(mut self) -> Result<Option<(Vec<LogRow>, u64)>> {
        self.barrier.wait().doing("sync it", SNAPSHOTS)?;
        // Only a person can have removed the log, or made it shorter than that.
        let length = self.store.project.log_length();
        let newest = self.rows.pop_last().filter(|(start, _)| length > 0 && *start <= length);
        let Some((start, mut numbered)) = newest else { return Ok(None) };
        numbered.sort_by_key(|(line, _)| *line);
        let mut rows = Vec::new();
        for (_, row) in numbered {
            // Each later twin of the file has it too.
            if !rows.contains(&row) {
                rows.push(row);
            }
        }
        Ok(Some((rows, start)))
    }
}

/// The records in the twins of `bucket` that name `boot`, oldest first. A twin that was cut short is removed: it had its
/// name before it was synced, and no entry has named it.
fn records_in(bucket: &Bucket, boot: &str) -> io::Result<Vec<Committed>> {
    let (mut twins, mut records) = (Vec::from_iter(bucket.twins()), Vec::new());
    twins.sort_by(|a, b| a.version.cmp(&b.version));
    let newest = twins.last().map(|copy| copy.name.clone());
    for copy in twins {
        let name = twin_of(&copy.name);
        let open = || {
            bucket.open(&name)?.ok_or(io::ErrorKind::NotFound)?.into_file_at(0).map(BufReader::new)
        };
        let record = match open().map(split) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => continue,
            opened => opened?.map(|(record, _)| {
                record.and_then(|bytes| serde_json::from_slice::<Record>(&bytes).ok())
            }),
        };
        match record {
            Ok(record) if record.as_ref().is_none_or(|record| record.boot != boot) => {}
            Ok(Some(record)) if unseal(open()?, &mut io::sink()).is_ok() => {
                records.push((Some(copy.name), record))
            }
            _ if newest.as_ref() == Some(&copy.name)
                && bucket.kind_of(&copy.name).is_none()
                && !bucket.was_named(&copy.name) =>
            {
                bucket.dir.iter().try_for_each(|dir| dir.remove(&name))?
            }
            _ => {}
        }
    }
    Ok(records)
}

/// A twin that is there and whole may be a later one of the same name.
fn put_twin(own: &Dir, dir: &Dir, bucket: &Bucket, redo: &Redo) -> io::Result<()> {
    let Some(copy) = redo.copy.as_ref().filter(|name| RelPath::is_name(name.as_bytes())) else {
        return Ok(());
    };
    let is_whole = |twin: Vec<u8>| unseal(&twin[..], &mut io::sink()).is_ok();
    match unseal(&redo.twin[..], &mut io::sink()) {
        Ok(label)
            if bucket.is_name_of_copy(copy) && !dir.read(twin_of(copy))?.is_some_and(is_whole) =>
        {
            Staged::holding(own, &redo.twin, copy_mode(label.mode, false) & 0o444)?
                .publish(dir, twin_of(copy))
        }
        _ => Ok(()),
    }
}

/// A manifest that no power cut could have left is a person's doing, and stays.
fn make_again(bucket: &mut Bucket, own: &Dir, records: &[Committed]) -> io::Result<()> {
    let (Some(dir), Some((newest, last))) = (bucket.dir.clone(), records.last()) else {
        return Ok(());
    };
    let (found, wanted) = (
        manifest_id(bucket),
        (last.manifest.as_bytes().to_vec(), last.manifest_mode & 0o666 | 0o600),
    );
    let is_left_by_cut = bucket.manifest.as_ref().is_none_or(|(bytes, _)| {
        manifest::is_torn(bytes)
            || records
                .iter()
                .any(|(_, record)| record.follows == found || record.manifest.as_bytes() == bytes)
    });
    // A person who wants a copy to be private closes its twin too.
    let twin = newest.as_ref().map(|copy| dir.stat(twin_of(copy))).transpose()?.flatten();
    let has_lost_mode =
        |mode| mode == UNFINISHED_MODE && twin.is_none_or(|twin| twin.mode & 0o044 == 0o044);
    if is_left_by_cut
        && bucket.manifest.as_ref().is_none_or(|(bytes, mode)| {
            *bytes != wanted.0 || has_lost_mode(*mode) && *mode != wanted.1
        })
        && manifest::parse(&wanted.0).is_ok()
    {
        Staged::holding(own, &wanted.0, wanted.1)?.publish(&dir, manifest::FILE)?;
        bucket.manifest = Some(wanted);
    }
    let Some(Ok(entries)) = bucket.manifest.as_ref().map(|(bytes, _)| manifest::parse(bytes))
    else {
        return Ok(());
    };
    bucket.entries = entries;
    for (name, record) in records {
        let named = bucket.copies().into_iter().find(|copy| Some(&copy.name) == name.as_ref());
        if let Some(copy) = named.filter(|copy| copy.b3.is_some())
            && let Some((content, label)) =
                bucket.unsealed(&copy).filter(|(_, label)| label.has_plain_copy)
        {
            let plain =
                bucket.open(&copy.name)?.map(|file| file.hash().map(|hash| (hash, file.stat.mode)));
            if plain
                .transpose()?
                .is_none_or(|(hash, mode)| hash != label.hash || has_lost_mode(mode))
            {
                bucket.write_plain_copy(&copy.name, &content, label.mode)?;
            }
        }
        if let Some(name) = record.prune.as_ref().filter(|name| bucket.is_unnamed_copy(name))
            && is_as_pruned(bucket, name, record)?
        {
            remove_copy(&dir, name)?;
        }
    }
    Ok(())
}

/// A person may have put a file of their own under the name since. That has no twin, and is not what a cut leaves.
fn is_as_pruned(bucket: &Bucket, name: &str, record: &Record) -> io::Result<bool> {
    let alone = bucket.open(name)?.filter(|_| bucket.kind_of(&twin_of(name)).is_none());
    let Some(file) = alone else { return Ok(true) };
    let has_own_mode = file.stat.mode & 0o222 == 0 || file.stat.mode == UNFINISHED_MODE;
    let hash = file.hash()?.to_hex();
    let is_same = record.pruned.as_ref().is_none_or(|b3| hash.starts_with(b3));
    Ok(has_own_mode && (is_same || file.stat.size == 0))
}
