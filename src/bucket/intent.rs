//! What a command is about to do, so that the next one can finish it.

use std::io;

use serde::{Deserialize, Serialize};

use super::copies::Bucket;
use super::manifest;
use crate::disk::{self, Dir, Obstacle, RelPath, Staged, Swap, Swapped};
use crate::project::log::LogRow;
use crate::text;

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

/// An intent is written over the last one, and a power cut can leave a mix of the two that parses.
#[derive(Serialize, Deserialize)]
struct Stored {
    /// None if an earlier ckpt wrote it.
    b3: Option<String>,
    #[serde(flatten)]
    fields: serde_json::Value,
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
#[derive(Clone, Serialize, Deserialize)]
pub struct PendingRollback {
    /// [`fingerprint`] of the file once it is replaced.
    pub target: String,
    /// [`manifest_id`] of the manifest that the new one follows.
    pub follows: Option<String>,
    /// The temporary file beside the working one.
    pub temporary: String,
    /// The checksum of the safety copy.
    pub saved: Option<String>,
}

impl PendingRollback {
    /// Gives `change` the swap of the working file at `path`, which lies in `folder`.
    pub fn swap(
        &self,
        folder: &Dir,
        path: &RelPath,
        change: impl FnOnce(&Swap) -> io::Result<Swapped>,
    ) -> io::Result<Swapped> {
        let can_go = |name: &[u8]| {
            let file = match folder.reader(name) {
                Ok(Some(file)) => file,
                Err(error) if Obstacle::behind(&error).is_none() => return Err(error),
                _ => return Ok(false),
            };
            let hash = file.hash()?;
            let is_saved = self.saved.as_ref().is_some_and(|b3| *b3 == hash.to_hex()[..16]);
            Ok(is_saved || fingerprint(Some((hash, file.stat.mode))) == self.target)
        };
        // The bucket may have another spelling than the file, which keeps its own.
        let name = folder.respell(&RelPath::ROOT.join(path.name()));
        change(&Swap::new(folder, name.as_bytes(), self.temporary.as_bytes(), &can_go))
    }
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
        let Some(Ok(Stored { b3, fields })) = first else { return Ok(Self::default()) };
        let is_whole = b3.is_none_or(|b3| b3 == text::digest(fields.to_string()));
        Ok(serde_json::from_value(fields).ok().filter(|_| is_whole).unwrap_or_default())
    }

    fn encode(&self) -> io::Result<Vec<u8>> {
        let fields = serde_json::to_value(self)?;
        Ok(serde_json::to_vec(&Stored { b3: Some(text::digest(fields.to_string())), fields })?)
    }

    pub fn write(&self, own: &Dir, durably: bool) -> io::Result<()> {
        let is_private = |mode: u32| mode & 0o044 == 0;
        let updates = self.postponed.iter().chain(&self.updates);
        if updates.filter_map(|update| update.manifest.as_ref()).any(|new| is_private(new.mode)) {
            Staged::holding(own, &self.encode()?, 0o600)?.publish(own, FILE)?;
            return own.sync();
        }
        let mut file = own.updater(FILE)?;
        if self.owed.is_empty() && self.postponed.is_empty() && self.updates.is_empty() {
            // A private one would shut out the others who share the project.
            let was_private = is_private(file.reader().stat.mode);
            return if was_private { own.remove(FILE) } else { file.truncate(0) };
        }
        file.overwrite(&self.encode()?)?;
        if durably { file.sync().and_then(|()| own.sync()) } else { Ok(()) }
    }
}
