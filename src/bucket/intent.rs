//! What a command is about to do, so that the next one can finish it.

use std::io;

use serde::{Deserialize, Serialize};

use super::copies::Bucket;
use super::manifest;
use crate::disk::{self, Dir, RelPath, Staged};
use crate::project::log::LogRow;

const FILE: &str = "intent";

#[derive(Default, Serialize, Deserialize)]
pub struct Intent {
    /// The log's length before any of the rows below.
    pub log_length: u64,
    /// Rows of earlier changes that the log would not take.
    pub owed: Vec<LogRow>,
    /// Earlier updates that an I/O error kept from being finished.
    #[serde(default)]
    pub postponed: Vec<Update>,
    #[serde(rename = "steps")]
    pub updates: Vec<Update>,
}

/// A change to one bucket.
#[derive(Serialize, Deserialize)]
pub struct Update {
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
    pub fn read(own: &Dir) -> io::Result<Self> {
        let bytes = own.read(FILE)?.unwrap_or_default();
        let first = serde_json::Deserializer::from_slice(&bytes).into_iter().next();
        Ok(first.and_then(Result::ok).unwrap_or_default())
    }

    pub fn write(&self, own: &Dir, durably: bool) -> io::Result<()> {
        let is_private = |mode: u32| mode & 0o044 == 0;
        let updates = self.postponed.iter().chain(&self.updates);
        if updates.filter_map(|update| update.manifest.as_ref()).any(|new| is_private(new.mode)) {
            Staged::holding(own, &serde_json::to_vec(self)?, 0o600)?.publish(own, FILE)?;
            return own.sync();
        }
        let mut file = own.updater(FILE)?;
        if self.owed.is_empty() && self.postponed.is_empty() && self.updates.is_empty() {
            // A private one would shut out the others who share the project.
            let was_private = is_private(file.reader().stat.mode);
            return if was_private { own.remove(FILE) } else { file.truncate(0) };
        }
        file.overwrite(&serde_json::to_vec(self)?)?;
        if durably { file.sync().and_then(|()| own.sync()) } else { Ok(()) }
    }
}
