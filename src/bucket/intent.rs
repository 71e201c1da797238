//! What a command is about to do, so that the next one can finish it.
//!
//! Recovery goes by what it finds on disk, can be repeated, and never touches a working file. A
//! stale or forged intent can therefore cost a log row, but no content.

use std::io;

use serde::{Deserialize, Serialize};

use super::copies::Bucket;
use super::manifest;
use super::store::Ledger;
use crate::disk::{self, Dir, Reader, RelPath, Staged};
use crate::error::{Context, Result};
use crate::project::SNAPSHOTS;
use crate::project::log::{self, LogRow};

const FILE: &str = "intent";

#[derive(Default, Serialize, Deserialize)]
pub struct Intent {
    /// The log's length before any of the rows below.
    pub log_length: u64,
    /// Rows of earlier changes that the log would not take.
    pub owed: Vec<LogRow>,
    pub steps: Vec<Step>,
}

/// A change to one bucket.
#[derive(Serialize, Deserialize)]
pub struct Step {
    #[serde(with = "disk::exact")]
    pub path: RelPath,
    /// The new manifest, or none for a purge. The change has happened once the bucket has this.
    pub manifest: Option<String>,
    pub prune: Option<String>,
    pub row: Option<LogRow>,
    pub rollback: Option<PendingRollback>,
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
        let mut file = own.updater(FILE)?;
        if self.owed.is_empty() && self.steps.is_empty() {
            return file.truncate(0);
        }
        file.overwrite(&serde_json::to_vec(self)?)?;
        if durably { file.sync().and_then(|()| own.sync()) } else { Ok(()) }
    }
}

impl Ledger<'_> {
    /// Only a rollback's intent is synced. Losing a snap's to a power cut loses the row of a snap
    /// that was never reported as done, which is not worth a sync on every snap.
    pub fn announce(&self, steps: Vec<Step>) -> Result<Intent> {
        self.recover()?;
        let mut intent = Intent::read(&self.own).doing("read it", SNAPSHOTS)?;
        if intent.owed.is_empty() {
            intent.log_length = self.store.project.log_length();
        }
        intent.steps = steps;
        let durably = intent.steps.iter().any(|step| step.rollback.is_some());
        intent.write(&self.own, durably).doing("write there", SNAPSHOTS)?;
        Ok(intent)
    }

    /// Prunes and logs for steps that have all happened. What fails here is only late, not lost.
    pub fn conclude(&self, mut intent: Intent) {
        let project = self.store.project;
        for step in intent.steps.drain(..) {
            intent.owed.extend(step.row);
            let Some(name) = step.prune else { continue };
            let dir = self.snapshots.descend(&step.path);
            let removed = dir.and_then(|dir| dir.map_or(Ok(()), |dir| dir.remove(&name)));
            if let Err(error) = removed.doing_to(&format!("prune {name}"), &step.path) {
                project.warn(error.to_string());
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
        intent.steps.retain_mut(|step| {
            self.settle(step).unwrap_or_else(|error| {
                self.store.project.warn(format!("an interrupted change was given up: {error}"));
                false
            })
        });
        self.conclude(intent);
        Ok(())
    }

    /// Whether `step` has happened, now that a rollback which got far enough has been recorded.
    fn settle(&self, step: &mut Step) -> Result<bool> {
        if self.store.project.is_reserved(&step.path) {
            return Ok(false);
        }
        let bucket = self.store.unparsed(&step.path)?;
        let on_disk = bucket.manifest.as_ref().map(|(bytes, _)| bytes.as_slice());
        let has_happened = on_disk == step.manifest.as_deref().map(str::as_bytes)
            || self.record_rollback(&bucket, step).doing_to("record its rollback", &step.path)?;
        if has_happened {
            self.snapshots.sync_at(&step.path).doing_to("sync its bucket", &step.path)?;
            let entries = self.store.bucket(&step.path)?.entries;
            step.prune.take_if(|name| entries.iter().any(|entry| entry.names(name)));
        }
        Ok(has_happened)
    }

    fn record_rollback(&self, bucket: &Bucket, step: &Step) -> io::Result<bool> {
        let (project, path) = (self.store.project, &step.path);
        let (Some(rollback), Some(text), Some(dir)) = (&step.rollback, &step.manifest, &bucket.dir)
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
        if now != rollback.target || manifest_id(bucket) != rollback.follows {
            return Ok(false);
        }
        let mode = bucket.manifest.as_ref().map_or(0o600, |&(_, mode)| mode);
        Staged::holding(&self.own, text.as_bytes(), mode)?.publish(dir, manifest::FILE)?;
        project.warn(format!("{path}: recorded a rollback that had been interrupted"));
        Ok(true)
    }
}
