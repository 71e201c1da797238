//! What a command is about to do, so that the next one can finish it.
//!
//! Recovery goes by what it finds on disk, can be repeated, and never touches a working file. A
//! stale or forged intent can therefore cost a log row, but no content.

use std::io;

use serde::{Deserialize, Serialize};

use super::copies::Bucket;
use super::manifest::{self, Snapshot};
use super::store::Ledger;
use crate::disk::{self, Dir, Reader, RelPath, Staged};
use crate::error::{Context, ErrorCode, Result};
use crate::project::SNAPSHOTS;
use crate::project::log::{self, LogRow};

const FILE: &str = "intent";

#[derive(Default, Serialize, Deserialize)]
pub struct Intent {
    /// The log's length before any of the rows below.
    pub log_length: u64,
    /// Rows of earlier changes that the log would not take.
    pub owed: Vec<LogRow>,
    /// Earlier steps that an I/O error kept from being finished.
    #[serde(default)]
    pub postponed: Vec<Step>,
    pub steps: Vec<Step>,
}

/// A change to one bucket.
#[derive(Serialize, Deserialize)]
pub struct Step {
    #[serde(with = "disk::exact")]
    pub path: RelPath,
    /// The new manifest, or none for a purge. The change has happened once the bucket has this.
    #[serde(flatten)]
    pub manifest: Option<NewManifest>,
    pub prune: Option<String>,
    pub row: Option<LogRow>,
    pub rollback: Option<PendingRollback>,
}

#[derive(Serialize, Deserialize)]
pub struct NewManifest {
    #[serde(rename = "manifest")]
    pub text: String,
    #[serde(default)]
    pub mode: u32,
    /// The copy that is made for it.
    pub copy: Option<String>,
}

/// A rollback replaces the working file before its manifest says so.
#[derive(Serialize, Deserialize)]
pub struct PendingRollback {
    /// [`fingerprint`] of the file once it is replaced.
    pub target: String,
    /// [`manifest_id`] of the manifest that the new one follows.
    pub follows: Option<String>,
    /// The temporary file beside the working one.
    pub temporary: String,
}

pub fn fingerprint(file: Option<(blake3::Hash, u32)>) -> String {
    file.map_or(manifest::ABSENT.to_owned(), |(hash, mode)| format!("{hash} {mode:o}"))
}

pub fn manifest_id(bucket: &Bucket) -> Option<String> {
    bucket.manifest.as_ref().map(|(bytes, _)| blake3::hash(bytes).to_string())
}

impl Intent {
    pub fn is_pending(own: &Dir) -> bool {
        matches!(own.stat(FILE), Ok(Some(stat)) if stat.size > 0)
    }

    /// A torn intent is no intent: nothing is done until one is whole.
    fn read(own: &Dir) -> io::Result<Self> {
        let bytes = own.read(FILE)?.unwrap_or_default();
        let first = serde_json::Deserializer::from_slice(&bytes).into_iter().next();
        Ok(first.and_then(Result::ok).unwrap_or_default())
    }

    fn write(&self, own: &Dir, durably: bool) -> io::Result<()> {
        let is_private = |mode: u32| mode & 0o044 == 0;
        let steps = self.postponed.iter().chain(&self.steps);
        if steps.filter_map(|step| step.manifest.as_ref()).any(|it| is_private(it.mode)) {
            Staged::holding(own, &serde_json::to_vec(self)?, 0o600)?.publish(own, FILE)?;
            return own.sync();
        }
        let mut file = own.updater(FILE)?;
        if self.owed.is_empty() && self.postponed.is_empty() && self.steps.is_empty() {
            // A private one would shut out the others who share the project.
            let was_private = is_private(file.reader().stat.mode);
            return if was_private { own.remove(FILE) } else { file.truncate(0) };
        }
        file.overwrite(&serde_json::to_vec(self)?)?;
        if durably { file.sync().and_then(|()| own.sync()) } else { Ok(()) }
    }
}

impl Ledger<'_> {
    /// The intent of a rollback or a purge is synced. Losing a snap's to a power cut loses the row
    /// of a snap that was never reported as done, which is not worth a sync on every snap.
    pub fn announce(&self, steps: Vec<Step>) -> Result<Intent> {
        self.recover()?;
        let mut intent = Intent::read(&self.own).doing("read it", SNAPSHOTS)?;
        if intent.owed.is_empty() && intent.postponed.is_empty() {
            intent.log_length = self.store.project.log_length();
        }
        intent.steps = steps;
        let durably =
            intent.steps.iter().any(|step| step.rollback.is_some() || step.manifest.is_none());
        intent.write(&self.own, durably).doing("write there", SNAPSHOTS)?;
        Ok(intent)
    }

    /// Prunes and logs for steps that have all happened. What fails here is only late, not lost.
    pub fn conclude(&self, mut intent: Intent) {
        let project = self.store.project;
        for mut step in intent.steps.drain(..) {
            intent.owed.extend(step.row.take());
            let Some(name) = &step.prune else { continue };
            let dir = self.snapshots.descend(&step.path);
            let removed = dir.and_then(|dir| dir.map_or(Ok(()), |dir| dir.remove(name)));
            if let Err(error) = removed.doing_to(&format!("prune {name}"), &step.path) {
                project.warn(error.to_string());
                intent.postponed.push(step);
            }
        }
        if !intent.owed.is_empty() {
            match project.append_rows(&intent.owed, intent.log_length).doing("append", log::FILE) {
                Ok(()) => intent.owed.clear(),
                Err(error) => project.warn(format!("{error}; the rows will follow when it can")),
            }
        }
        // If this fails, the next command finds the steps done and the rows there.
        let _ = intent.write(&self.own, false);
    }

    pub fn recover(&self) -> Result<()> {
        if !Intent::is_pending(&self.own) {
            return Ok(());
        }
        let mut intent = Intent::read(&self.own).doing("read it", SNAPSHOTS)?;
        let project = self.store.project;
        let steps: Vec<_> = intent.postponed.drain(..).chain(intent.steps.drain(..)).collect();
        for mut step in steps {
            match self.settle(&mut step) {
                Ok(has_happened) => intent.steps.extend(has_happened.then_some(step)),
                Err(error) if error.code() == ErrorCode::Io => {
                    project.warn(format!("an interrupted change is still unfinished: {error}"));
                    intent.postponed.push(step);
                }
                Err(error) => project.warn(format!("an interrupted change was given up: {error}")),
            }
        }
        self.conclude(intent);
        Ok(())
    }

    /// Whether `step` has happened, now that a rollback which got far enough has been recorded.
    fn settle(&self, step: &mut Step) -> Result<bool> {
        if self.store.project.is_reserved(&step.path) {
            return Ok(false);
        }
        let path = &step.path;
        let bucket = self.store.unparsed(path)?;
        let on_disk = bucket.manifest.as_ref().map(|(bytes, _)| bytes.as_slice());
        let has_happened = match &step.manifest {
            None => !bucket.exists(),
            Some(new) if on_disk == Some(new.text.as_bytes()) => true,
            Some(_) => self.record_rollback(&bucket, step).doing_to("record its rollback", path)?,
        };
        if has_happened {
            self.snapshots.sync_at(path).doing_to("sync its bucket", path)?;
            let bucket = self.store.bucket(path)?;
            step.prune.take_if(|name| bucket.unnamed_copy(name).is_none());
        } else if let Some(name) = step.manifest.as_ref().and_then(|new| new.copy.as_ref()) {
            self.store.bucket(path)?.withdraw(name).doing_to(&format!("remove {name}"), path)?;
        }
        Ok(has_happened)
    }

    fn record_rollback(&self, bucket: &Bucket, step: &Step) -> io::Result<bool> {
        let (project, path) = (self.store.project, &step.path);
        let (Some(rollback), Some(new), Some(dir)) = (&step.rollback, &step.manifest, &bucket.dir)
        else {
            return Ok(false);
        };
        if let Some(folder) = project.dir.descend(&path.parent())? {
            if Staged::is_temporary(rollback.temporary.as_bytes()) {
                folder.remove(&rollback.temporary)?;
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
    fn unnamed_copy(&self, name: &str) -> Option<Snapshot> {
        let is_named = self.entries.iter().any(|entry| entry.names(name));
        self.retained().into_iter().find(|copy| copy.name == name && !is_named)
    }

    /// Removes the copy made for a change that never happened, which would widen the window for
    /// good. It stays unless the working file still holds the same.
    fn withdraw(&self, name: &str) -> io::Result<()> {
        let (Some(dir), Some(copy)) = (&self.dir, self.unnamed_copy(name)) else { return Ok(()) };
        let working = self.project.dir.reader_at(&self.path)?;
        working.and_then(|file| self.same_as(&copy, &file)).map_or(Ok(()), |_| dir.remove(name))
    }
}
