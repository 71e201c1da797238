//! Making changes to buckets durable, in an order that a kill or a power cut cannot spoil.
//!
//! A snap's twin carries a record of the whole change, so that is committed once the twin is durable. A change
//! that has no twin, or that replaces a working file, is committed by its manifest.

use std::collections::HashSet;
use std::io;

use super::copies::{Bucket, Verified};
use super::intent::{self, Intent, NewManifest, PendingRollback, Update};
use super::ledger::{Ledger, Rows};
use super::manifest::{self, Snapshot};
use super::markers;
use super::new_copy::{Content, NewCopy};
use super::record::{self, Record};
use super::seal::{MAX_RECORD, twin_of};
use crate::disk::{Barrier, Dir, Kind, Obstacle, RelPath, Staged, Stat, Swapped};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::log::{self, LogRow};
use crate::project::{OWN, SNAPSHOTS};

/// A bucket with its entries as they are to be, and what has to happen for that.
pub struct Change<'a> {
    pub bucket: Bucket<'a>,
    pub copy: Option<NewCopy<'a>>,
    pub prune: Option<String>,
    pub row: Option<LogRow>,
    pub restore: Option<Restore>,
}

/// A working file to replace, or to remove.
pub struct Restore {
    /// The copy and the mode that it is to have.
    pub target: Option<(Verified, u32)>,
    /// The file as it was when its safety copy was made.
    pub expected: Option<Stat>,
    /// That safety copy.
    pub safety: Option<Snapshot>,
}

impl<'a> Change<'a> {
    /// Logs the bucket's newest entry.
    pub fn of_newest_entry(bucket: Bucket<'a>) -> Self {
        let row = bucket.entries.last().map(|entry| entry.row(&bucket.path));
        Self { bucket, copy: None, prune: None, row, restore: None }
    }
}

/// A change on its way to disk.
struct InFlight<'a> {
    change: Change<'a>,
    dir: Dir,
    manifest: Option<Staged>,
    twin: Option<Staged>,
    /// Whether its twin has a record. Nothing else of it is then synced.
    is_recorded: bool,
    rollback: Option<PendingRollback>,
    replacement: Option<(Dir, Staged)>,
}

/// What the records of one commit share.
struct Setting {
    boot: String,
    log_start: u64,
    /// The log's lines from there on.
    lines: Vec<String>,
}

impl<'a> Ledger<'a> {
    pub fn commit_one(&self, change: Change<'a>) -> Result<()> {
        self.commit(vec![change])?.into_iter().collect()
    }

    /// Returns each change's own result. They go through each stage together, so that they wait for the
    /// drive together.
    pub fn commit(&self, changes: Vec<Change<'a>>) -> Result<Vec<Result<()>>> {
        let setting = self.setting_for(&changes).doing("write there", SNAPSHOTS)?;
        let mut updates = Vec::new();
        let stage = |change| self.stage(change, setting.as_ref(), &mut updates);
        let mut flights: Vec<_> = changes.into_iter().map(stage).collect();
        if flights.len() > 1 || setting.is_none() {
            flights.iter_mut().flatten().for_each(InFlight::start_syncs);
        }
        let intent = self.announce(updates)?;

        let mut synced = HashSet::new();
        advance(&mut flights, InFlight::stage_replacement);
        advance(&mut flights, |flight| self.hide_new_copy(flight));
        advance_durably(&mut flights, InFlight::sync_staged);
        advance(&mut flights, InFlight::publish_copy);
        advance_durably(&mut flights, |flight, barrier| {
            self.sync_copy(flight, barrier, &mut synced)
                .doing_to("save a copy", &flight.change.bucket.path)
        });
        advance(&mut flights, InFlight::replace_working_file);
        advance(&mut flights, InFlight::publish_manifest);
        advance_durably(&mut flights, |flight, barrier| match flight.is_recorded {
            true => Ok(()),
            false => barrier.add_folder(&flight.dir).map_err(|error| flight.unrecorded(&error)),
        });

        let are_recorded = flights.iter().flatten().all(|flight| flight.is_recorded);
        let results: Vec<_> = flights.into_iter().map(|flight| flight.map(drop)).collect();
        if results.iter().all(Result::is_ok) {
            self.conclude(intent, if are_recorded { Rows::Recorded } else { Rows::ToSync });
        } else if let Err(error) = self.recover() {
            self.store.project.warn(error.to_string());
        }
        Ok(results)
    }

    /// `None` if no twin is going to have a record. One could not say where its row goes while others are owed.
    fn setting_for(&self, changes: &[Change]) -> io::Result<Option<Setting>> {
        if !changes.iter().any(Change::can_be_recorded) || Intent::is_pending(&self.own) {
            return Ok(None);
        }
        // A log that cannot be read is reported when it cannot be written.
        let Ok((log_start, lines)) = log::last_block(&self.store.project.dir) else {
            return Ok(None);
        };
        let boot = record::note_boot(&self.own, self.store.project.log_length())?;
        Ok(Some(Setting { boot, log_start, lines }))
    }

    fn hide_new_copy(&self, InFlight { change, dir, .. }: &InFlight) -> Result<()> {
        let Some(NewCopy { name, .. }) = &change.copy else { return Ok(()) };
        self.hide_from_git(&change.bucket, dir, name)
    }

    fn stage(
        &self,
        change: Change<'a>,
        setting: Option<&Setting>,
        updates: &mut Vec<Update>,
    ) -> Result<InFlight<'a>> {
        let (bucket, mode) = (&change.bucket, change.manifest_mode());
        let text = manifest::render(&bucket.entries);
        let record = setting.and_then(|setting| change.record(setting, &text, updates.len()));
        let twin = change.copy.as_ref().map(|copy| copy.seal(&self.own, record.as_deref()));
        let twin = twin.transpose().doing_to("save a copy", &bucket.path)?;
        let dir = self.make_room(bucket)?;
        let staged = Staged::holding(&self.own, text.as_bytes(), mode);
        let staged = staged.doing_to("write its manifest", &bucket.path)?;
        remove_stale_twins(bucket, change.prune.as_deref())
            .doing_to("tidy its bucket", &bucket.path)?;

        let rollback = change.restore.as_ref().map(|restore| PendingRollback {
            target: intent::fingerprint(restore.target.as_ref().map(|(it, mode)| (it.hash, *mode))),
            follows: intent::manifest_id(bucket),
            temporary: Staged::fresh_name(),
            saved: restore.safety.as_ref().and_then(|copy| copy.b3.clone()),
        });
        let (path, prune, row) = (bucket.path.clone(), change.prune.clone(), change.row.clone());
        let copy = change.copy.as_ref().map(|copy| copy.name.clone());
        let manifest = Some(NewManifest { text, mode, copy });
        updates.push(Update { path, manifest, prune, row, rollback: rollback.clone() });
        let (manifest, is_recorded) = (Some(staged), record.is_some());
        Ok(InFlight { change, dir, manifest, twin, is_recorded, rollback, replacement: None })
    }

    /// The bucket's folder, unless another bucket needs a name that this one does.
    fn make_room(&self, bucket: &Bucket) -> Result<Dir> {
        let path = &bucket.path;
        if path.names().next().is_some_and(|top| top.eq_ignore_ascii_case(OWN.as_bytes())) {
            let why = format!("its bucket would be in {SNAPSHOTS}/{OWN}, which is ckpt's own");
            return Err(Error::at(ErrorCode::BucketClash, path, why).hint("rename it to snap it"));
        }
        if bucket.kind_of(manifest::FILE) == Some(Kind::Folder) {
            return Err(self.clash(path, &path.join(manifest::FILE)));
        }
        let dir = markers::folder_for(self, bucket);
        if dir.as_ref().is_err_and(|error| Obstacle::behind(error).is_some())
            && let Some(other) = path.ancestors().filter(|above| self.store.tracks(above)).last()
        {
            return Err(self.clash(path, &other));
        }
        dir.doing_to("create its bucket", path)
    }

    /// The copy's name must be durable before anything relies on it, and so must a new bucket's.
    fn sync_copy(
        &self,
        flight: &InFlight,
        barrier: &mut Barrier,
        synced: &mut HashSet<RelPath>,
    ) -> io::Result<()> {
        let Change { bucket, copy, .. } = &flight.change;
        // An entry may take over a copy that a killed command has left.
        let newest = bucket.entries.last().and_then(|entry| entry.snapshot.as_ref());
        if copy.is_none()
            && bucket.manifest.is_some()
            && newest.is_none_or(|copy| bucket.was_named(&copy.name))
        {
            return Ok(());
        }
        if let Some(twin) = flight.twin.as_ref().filter(|_| flight.is_recorded) {
            barrier.add(twin.file.reader())?;
        }
        for folder in bucket.folder.ancestors().filter(|_| bucket.manifest.is_none()) {
            if !synced.contains(&folder) {
                barrier.add_folder_at(&self.snapshots, &folder)?;
                synced.insert(folder);
            }
        }
        barrier.add_folder(&flight.dir)
    }
}

impl Change<'_> {
    /// A manifest's checksums would let others test guesses at a private file.
    fn manifest_mode(&self) -> u32 {
        match &self.bucket.manifest {
            _ if self.copy.as_ref().is_some_and(|copy| copy.is_private) => 0o600,
            Some((_, mode)) => mode & 0o666 | 0o600,
            None => 0o644,
        }
    }

    /// After a power cut, whoever comes first has to be able to read the record.
    fn can_be_recorded(&self) -> bool {
        self.copy.is_some() && self.restore.is_none() && self.manifest_mode() & 0o044 == 0o044
    }

    /// `earlier` changes of the same commit come before it.
    fn record(
        &self,
        Setting { boot, log_start, lines }: &Setting,
        manifest: &str,
        earlier: usize,
    ) -> Option<Vec<u8>> {
        let own = self.row.as_ref().filter(|_| self.can_be_recorded())?;
        let siblings = own.siblings_in(lines).into_iter();
        let record = Record {
            boot: boot.clone(),
            follows: intent::manifest_id(&self.bucket),
            manifest: manifest.to_owned(),
            manifest_mode: self.manifest_mode(),
            prune: self.prune.clone(),
            pruned: self.prune.as_ref().and_then(|name| self.bucket.former_checksum(name)),
            log_start: *log_start,
            rows: siblings.chain([(lines.len() + earlier, own.clone())]).collect(),
        };
        serde_json::to_vec(&record).ok().filter(|bytes| bytes.len() <= MAX_RECORD)
    }
}

/// Removes each twin whose copy and entry someone has taken out by hand.
fn remove_stale_twins(bucket: &Bucket, prune: Option<&str>) -> io::Result<()> {
    let (Some(dir), Some(_)) = (&bucket.dir, &bucket.manifest) else { return Ok(()) };
    let mut stale = bucket
        .lone_twins()
        .filter(|copy| bucket.is_unnamed_copy(&copy.name) && Some(&*copy.name) != prune);
    // An entry that this change drops is still in the manifest that is durable.
    stale.try_for_each(|copy| {
        if bucket.was_named(&copy.name) { Ok(()) } else { dir.remove(twin_of(&copy.name)) }
    })
}

impl InFlight<'_> {
    /// Lets the disk get on with all of the files at once.
    fn start_syncs(&mut self) {
        let plain = self.change.copy.as_mut().and_then(NewCopy::plain);
        let others = plain.into_iter().chain(&mut self.manifest).filter(|_| !self.is_recorded);
        others.chain(&mut self.twin).for_each(|staged| staged.file.start_sync());
    }

    /// A twin with a record is synced once it has its name, which a journal then commits along with it.
    fn sync_staged(&mut self, barrier: &mut Barrier) -> Result<()> {
        if self.is_recorded {
            return Ok(());
        }
        let path = &self.change.bucket.path;
        self.manifest
            .iter_mut()
            .try_for_each(|staged| staged.sync_with(barrier))
            .doing_to("write its manifest", path)?;
        let plain = self.change.copy.as_mut().and_then(NewCopy::plain);
        self.twin
            .iter_mut()
            .chain(plain)
            .try_for_each(|staged| staged.sync_with(barrier))
            .doing_to("save a copy", path)
    }

    fn publish_copy(&mut self) -> Result<()> {
        let (Some(twin), Some(copy)) = (&mut self.twin, &self.change.copy) else { return Ok(()) };
        twin.publish_unsynced(&self.dir, twin_of(&copy.name))
            .doing_to("save a copy", &self.change.bucket.path)?;
        if self.is_recorded { Ok(()) } else { self.publish_plain_copy() }
    }

    fn publish_plain_copy(&mut self) -> Result<()> {
        let Some(NewCopy { content: Content::Staged(mut plain), name, .. }) =
            self.change.copy.take()
        else {
            return Ok(());
        };
        plain.publish_unsynced(&self.dir, name).doing_to("save a copy", &self.change.bucket.path)
    }

    /// Written beside the working file, which may be on another file system than the buckets.
    fn stage_replacement(&mut self) -> Result<()> {
        let (Some(Restore { target: Some((copy, mode)), expected, .. }), Some(rollback)) =
            (&self.change.restore, &self.rollback)
        else {
            return Ok(());
        };
        let Bucket { project, path, .. } = &self.change.bucket;
        let stage = || -> io::Result<_> {
            let folder = project.dir.create_all(&path.parent())?;
            let mut staged = Staged::named(&folder, rollback.temporary.clone())?;
            if copy.file.copy_to(&mut staged.file)? != copy.hash {
                return Err(io::Error::other("its copy changed while it was read"));
            }
            // Run as root, ckpt must not take a user's file away from them.
            staged.file.try_set_owner(expected.map_or(folder.stat_self()?, |it| it).owner);
            staged.file.set_mode(*mode)?;
            staged.sync()?;
            if expected.is_none() {
                path.parent().ancestors().try_for_each(|above| project.dir.sync_at(&above))?;
            }
            Ok((folder, staged))
        };
        self.replacement = Some(stage().doing_to("write it", path)?);
        Ok(())
    }

    fn replace_working_file(&mut self) -> Result<()> {
        let (Some(restore), Some(rollback)) = (&self.change.restore, &self.rollback) else {
            return Ok(());
        };
        let Bucket { project, path, .. } = &self.change.bucket;
        let (folder, staged) = match self.replacement.take() {
            Some((folder, staged)) => (folder, Some(staged)),
            None => {
                let folder = project.dir.descend(&path.parent());
                let folder = folder.and_then(|folder| Ok(folder.ok_or(io::ErrorKind::NotFound)?));
                (folder.doing_to("remove it", path)?, None)
            }
        };
        let swapped = rollback.swap(&folder, path, |swap| match staged {
            Some(staged) => swap.put_file(staged, restore.expected),
            None => swap.remove(restore.expected),
        });
        match swapped.doing_to("replace it", path)? {
            Swapped::Done => {}
            Swapped::LeftWriterBehind => {
                project.warn(format!("{path}: {}", Swapped::WRITER_LEFT_BEHIND))
            }
            Swapped::Refused => {
                let why = "it changed during the rollback, and was left as it is";
                return Err(Error::at(ErrorCode::ChangedMeanwhile, path, why)
                    .hint("stop what is writing to it, then run the command again"));
            }
        }
        folder.sync().map_err(|error| self.unrecorded(&error))
    }

    fn publish_manifest(&mut self) -> Result<()> {
        self.publish_plain_copy()?;
        let Some(staged) = self.manifest.take() else { return Ok(()) };
        staged.replace_unsynced(&self.dir, manifest::FILE).map_err(|error| self.unrecorded(&error))
    }

    fn unrecorded(&self, cause: &io::Error) -> Error {
        let action = match self.change.restore {
            Some(_) => "finish recording that it was rolled back",
            None => "write its manifest",
        };
        Error::io(&self.change.bucket.path, action, cause).about(&self.change.bucket.path)
    }
}

/// Takes each change that has not failed one stage further.
fn advance<T>(flights: &mut [Result<T>], mut stage: impl FnMut(&mut T) -> Result<()>) {
    for slot in flights {
        if let Ok(flight) = slot
            && let Err(error) = stage(flight)
        {
            *slot = Err(error);
        }
    }
}

/// The same for a stage that syncs.
fn advance_durably<'a>(
    flights: &mut [Result<InFlight<'a>>],
    mut stage: impl FnMut(&mut InFlight<'a>, &mut Barrier) -> Result<()>,
) {
    let mut barrier = Barrier::default();
    advance(flights, |flight| stage(flight, &mut barrier));
    if let Err(error) = barrier.wait() {
        advance(flights, |flight| Err(flight.unrecorded(&error)));
    }
}
