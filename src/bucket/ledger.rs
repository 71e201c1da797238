//! The buckets, open for writing: announcing a change, and finishing one that was cut short.
//!
//! Recovery goes by what it finds on disk, and can be repeated. It touches a working file only to put
//! back a save that a killed rollback had moved aside.

use std::io;

use super::copies::{Bucket, folder_of, remove_copy};
use super::hiding::Hiding;
use super::intent::{Intent, Update, fingerprint, manifest_id};
use super::manifest::{self, Snapshot};
use super::record::{self, Note};
use super::redo_log;
use super::replay::Replay;
use super::seal::twin_of;
use super::store::{FORMAT, Store, hold_buckets};
use crate::disk::{Dir, Kind, Lock, Reader, RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::format::{self, Format};
use crate::project::{OWN, Project, SNAPSHOTS, gitignore, log};

const IGNORE_ALL: &[u8] = b"*\n";

/// The buckets, locked for writing, with whatever a killed command left already settled.
pub struct Ledger<'a> {
    pub store: Store<'a>,
    pub snapshots: Dir,
    pub own: Dir,
}

/// Whether a change's rows are durable in its twins.
#[derive(Clone, Copy)]
pub enum Rows {
    Recorded,
    ToSync,
}

/// The buckets for a reading command. It writes only if a kill or a restart has left work to finish.
pub fn settled_store(project: &Project) -> Result<Store<'_>> {
    let mut store = Store::open_untouched(project)?;
    store.mends = true;
    let Some(own) = store.own()? else { return Ok(store) };
    let is_pending = Intent::is_pending(&own);
    let has_restarted = Note::read(&own).is_some_and(|note| !note.is_of_this_boot());
    if !is_pending && !has_restarted && !redo_log::has_any(&own) {
        return Ok(store);
    }
    drop(store);
    Ledger::open(project).map(|ledger| ledger.store).or_else(|error| {
        // Most restarts follow no power cut.
        if is_pending {
            project.warn(format!("an interrupted command is still unfinished: {error}"));
        }
        Store::open_untouched(project)
    })
}

/// For adding rows that are no bucket's. Once a log that a person has cut or removed grows again, nothing shows
/// that a power cut did not take the snaps' rows. So their records are put out of use first.
pub fn hold_log(project: &Project) -> Result<Option<Lock>> {
    let note = Store::peek(project)?.own()?.and_then(|own| Note::read(&own));
    if note.is_some_and(|note| note.is_of_longer_log(project.log_length())) {
        Ledger::open(project)?;
    }
    hold_buckets(project)
}

impl<'a> Ledger<'a> {
    /// Creates the store if there is none.
    pub fn open(project: &'a Project) -> Result<Self> {
        // A store of a newer format is refused before anything is created in it.
        Store::peek(project)?;
        let snapshots = project.dir.create_child(SNAPSHOTS).doing("create it", SNAPSHOTS)?;
        let own = snapshots.create_child(OWN).doing("write there", SNAPSHOTS)?;
        let store = Store::exclusive(project, &snapshots, &own)?;

        let ledger = Self { store, snapshots, own };
        if ledger.store.format()? != Format::Current {
            ledger.initialise().doing("write there", SNAPSHOTS)?;
        }
        Staged::sweep(&ledger.own).doing("clean up", SNAPSHOTS)?;
        ledger.hiding().by_default().doing("hide it from git", SNAPSHOTS)?;
        let note = Note::read(&ledger.own);
        let has_restarted = note.as_ref().is_some_and(|note| !note.is_of_this_boot());
        if has_restarted {
            ledger.make_durable()?;
        }
        if redo_log::has_any(&ledger.own) {
            let redos = redo_log::read(&ledger.own).doing("read it", SNAPSHOTS)?;
            ledger.replay(true, |replay| replay.redos(redos))?;
            redo_log::remove(&ledger.own).doing("write there", SNAPSHOTS)?;
        }
        ledger.recover()?;
        // The rows in the records so far belong to a log that is gone.
        if !has_restarted && note.is_some_and(|note| note.is_of_longer_log(project.log_length())) {
            ledger.make_durable()?;
        }
        Ok(ledger)
    }

    pub fn hiding(&self) -> Hiding<'_> {
        Hiding { project: self.store.project, snapshots: &self.snapshots, own: &self.own }
    }

    /// Gives the bucket in `dir` a `.gitignore`, if git would ignore the file but not `copy`.
    pub fn hide_from_git(&self, bucket: &Bucket, dir: &Dir, copy: &str) -> Result<()> {
        let Bucket { project, path, .. } = bucket;
        if bucket.kind_of(gitignore::FILE) == Some(Kind::File)
            || !project.git_would_ignore(path)
            || [copy, &twin_of(copy)]
                .iter()
                .all(|name| project.git_would_ignore(&bucket.location(name)))
        {
            return Ok(());
        }
        if bucket.kind_of(gitignore::FILE).is_some() {
            return Err(self.clash(path, &path.join(gitignore::FILE)));
        }
        Staged::holding(&self.own, IGNORE_ALL, 0o644)
            .and_then(|staged| staged.publish(dir, gitignore::FILE))
            .and_then(|()| dir.sync())
            .doing_to("hide its bucket from git", path)
    }

    pub fn clash(&self, path: &RelPath, other: &RelPath) -> Error {
        let why = format!("its bucket and that of {other} need the same name in {SNAPSHOTS}/");
        let purge = self.store.project.command_on("purge", other, "");
        Error::at(ErrorCode::BucketClash, path, why)
            .hint(format!("if the history of {other} can go: {purge}"))
    }

    /// The format number goes last, and vouches for the rest.
    fn initialise(&self) -> io::Result<()> {
        Staged::holding(&self.own, IGNORE_ALL, 0o644)?.publish(&self.own, gitignore::FILE)?;
        self.own.sync()?;
        self.snapshots.sync()?;
        self.store.project.dir.sync()?;
        format::write(&self.own, FORMAT, 0o644)
    }
}

impl Ledger<'_> {
    /// The intent of a rollback or a purge is synced. Losing any other to a power cut loses at most the row
    /// of a change that was never reported as done, which is not worth a sync.
    pub fn announce(&self, updates: Vec<Update>) -> Result<Intent> {
        self.recover()?;
        let mut intent = Intent::read(&self.own).doing("read it", SNAPSHOTS)?;
        if intent.owed.is_empty() && intent.postponed.is_empty() {
            intent.log_length = self.store.project.log_length();
        }
        intent.updates = updates;
        let durably = intent
            .updates
            .iter()
            .any(|update| update.rollback.is_some() || update.manifest.is_none());
        intent.write(&self.own, durably).doing("write there", SNAPSHOTS)?;
        Ok(intent)
    }

    /// Makes all that the twins' records say durable where it belongs, so that none of them is needed any more.
    pub fn make_durable(&self) -> Result<()> {
        let Some(note) = Note::read(&self.own) else { return Ok(()) };
        self.replay(!note.is_of_this_boot(), |replay| replay.twins(&note.boot))?;
        record::forget_boot(&self.own).doing("write there", SNAPSHOTS)
    }

    fn replay(
        &self,
        has_restarted: bool,
        records: impl FnOnce(&mut Replay) -> Result<()>,
    ) -> Result<()> {
        let mut replay = Replay::new(&self.store, &self.own, has_restarted);
        records(&mut replay)?;
        let Some((rows, start)) = replay.finish()? else { return Ok(()) };
        // An edit further up may have moved a row, which is then not missing.
        let since = start.saturating_sub(log::TAIL);
        let rows = log::lost_among(&self.store.project.dir, rows, since);
        if self.store.project.append_rows(&rows, since).is_err() {
            // The intent keeps rows until the log takes them.
            let mut intent = Intent::read(&self.own).doing("read it", SNAPSHOTS)?;
            intent.log_length =
                if Intent::is_pending(&self.own) { intent.log_length.min(since) } else { since };
            intent.owed.retain(|owed| !rows.contains(owed));
            intent.owed.splice(..0, rows);
            intent.write(&self.own, true).doing("write there", SNAPSHOTS)?;
            self.recover()?;
        }
        Ok(())
    }

    /// Logs and prunes for updates that have all happened. What fails here is only late, not lost. The rows
    /// come first, since a twin that is pruned may have some.
    pub fn conclude(&self, mut intent: Intent, rows: Rows) {
        let project = self.store.project;
        intent.owed.extend(intent.updates.iter_mut().filter_map(|update| update.row.take()));
        let appended = match rows {
            _ if intent.owed.is_empty() => Ok(()),
            Rows::Recorded => project.write_rows(&intent.owed, intent.log_length),
            Rows::ToSync => project.append_rows(&intent.owed, intent.log_length),
        };
        match appended.doing("append", log::FILE) {
            Ok(()) => intent.owed.clear(),
            Err(error) => project.warn(format!("{error}; the rows will follow when it can")),
        }
        for update in intent.updates.drain(..) {
            let Some(name) = &update.prune else { continue };
            let dir = self.snapshots.descend(&folder_of(Some(&self.snapshots), &update.path));
            let removed = dir.and_then(|dir| dir.map_or(Ok(()), |dir| remove_copy(&dir, name)));
            if let Err(error) = removed.doing_to(&format!("prune {name}"), &update.path) {
                project.warn(error.to_string());
                intent.postponed.push(update);
            }
        }
        // If this fails, the next command finds the updates done and the rows there.
        let _ = intent.write(&self.own, false);
    }

    pub fn recover(&self) -> Result<()> {
        if !Intent::is_pending(&self.own) {
            return Ok(());
        }
        let mut intent = Intent::read(&self.own).doing("read it", SNAPSHOTS)?;
        let project = self.store.project;
        let updates: Vec<_> = intent.postponed.drain(..).chain(intent.updates.drain(..)).collect();
        for mut update in updates {
            match self.settle(&mut update) {
                Ok(true) => intent.updates.push(update),
                Ok(false) => {}
                Err(error) if error.code() == ErrorCode::Io => {
                    project.warn(format!("an interrupted change is still unfinished: {error}"));
                    intent.postponed.push(update);
                }
                Err(error) => project.warn(format!("an interrupted change was given up: {error}")),
            }
        }
        self.conclude(intent, Rows::ToSync);
        Ok(())
    }

    /// Whether `update` has happened, now that a rollback which got far enough has been recorded.
    fn settle(&self, update: &mut Update) -> Result<bool> {
        if self.store.project.is_reserved(&update.path) {
            return Ok(false);
        }
        let path = &update.path;
        let bucket = self.store.unparsed(path)?;
        let on_disk = bucket.manifest.as_ref().map(|(bytes, _)| bytes.as_slice());
        let has_happened = match &update.manifest {
            None => !bucket.exists(),
            Some(new) if on_disk == Some(new.text.as_bytes()) => true,
            Some(_) => {
                self.record_rollback(&bucket, update).doing_to("record its rollback", path)?
            }
        };
        if has_happened {
            self.snapshots.sync_at(&bucket.folder).doing_to("sync its bucket", path)?;
            let bucket = self.store.bucket(path)?;
            update.prune.take_if(|name| !bucket.is_unnamed_copy(name));
        } else if let Some(name) = update.manifest.as_ref().and_then(|new| new.copy.as_ref()) {
            self.store.bucket(path)?.withdraw(name).doing_to(&format!("remove {name}"), path)?;
        }
        Ok(has_happened)
    }

    fn record_rollback(&self, bucket: &Bucket, update: &Update) -> io::Result<bool> {
        let (project, path) = (self.store.project, &update.path);
        let (Some(rollback), Some(new), Some(dir)) =
            (&update.rollback, &update.manifest, &bucket.dir)
        else {
            return Ok(false);
        };
        if let Some(folder) = project.dir.descend(&path.parent())? {
            if Staged::is_temporary(rollback.temporary.as_bytes()) {
                folder.remove(&rollback.temporary)?;
                rollback.swap(&folder, path, |swap| swap.settle())?;
            }
            folder.sync()?;
        }
        let identify = |file: Reader| file.hash().map(|hash| (hash, file.stat.mode));
        let now = fingerprint(project.dir.reader_at(path)?.map(identify).transpose()?);
        let (text, mode) = (new.text.as_bytes(), new.mode & 0o666 | 0o600);
        let is_due = now == rollback.target && manifest_id(bucket) == rollback.follows;
        if !is_due || manifest::parse(text).is_err() {
            return Ok(false);
        }
        Staged::holding(&self.own, text, mode)?.publish(dir, manifest::FILE)?;
        project.warn(format!("{path}: recorded a rollback that had been interrupted"));
        Ok(true)
    }
}

impl Bucket<'_> {
    /// Removes the copy made for a change that never happened, which would widen the window for
    /// good. It stays unless the working file still holds the same.
    fn withdraw(&self, name: &str) -> io::Result<()> {
        let copy = Snapshot::unverified(name).filter(|_| self.is_unnamed_copy(name));
        let (Some(dir), Some(copy)) = (&self.dir, copy) else { return Ok(()) };
        // A twin comes before its copy, and one that is alone was made by the journal or never relied on.
        let is_alone = self.kind_of(name).is_none();
        let working = self.project.dir.reader_at(&self.path)?;
        if is_alone || working.is_some_and(|file| self.same_as(&copy, &file).is_some()) {
            remove_copy(dir, name)?;
        }
        Ok(())
    }
}
