//! What is remembered of a session between its events.

use std::io;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::disk::Dir;
use crate::project::{Project, stores};
use crate::text;

/// Past this many, the least recently begun are forgotten.
const MAX_SESSIONS: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Session {
    /// The session whose turns get the work: itself, unless it is a subagent's.
    pub owner: String,
    root: BString,
}

impl Session {
    pub fn new(owner: &str, project: &Project) -> Self {
        Self { owner: owner.to_owned(), root: project.root().as_os_str().as_encoded_bytes().into() }
    }

    pub fn root(&self) -> PathBuf {
        self.root.to_path_lossy().into_owned()
    }

    pub fn recall(id: &str) -> Option<Self> {
        let bytes = Dir::open(&folder().ok()?).ok()?.read(file_name(id)).ok()??;
        postcard::from_bytes(&bytes).ok()
    }

    /// It is not synced: a power cut ends the session too.
    pub fn remember(&self, id: &str) -> io::Result<()> {
        let dir = Dir::open_or_create(&folder()?, 0o700)?;
        let bytes = postcard::to_stdvec(self).map_err(io::Error::other)?;
        dir.private_updater(file_name(id))?.overwrite(&bytes)?;
        forget_oldest(&dir)
    }
}

fn folder() -> io::Result<PathBuf> {
    Ok(stores::hook_notes()?.join("sessions"))
}

fn file_name(id: &str) -> String {
    text::digest(id)
}

/// Half go at once, so that few hooks pay for it.
fn forget_oldest(dir: &Dir) -> io::Result<()> {
    let mut entries = dir.list()?;
    if entries.len() <= MAX_SESSIONS {
        return Ok(());
    }
    entries.sort_by_cached_key(|(name, _)| dir.stat(name).ok().flatten().map(|stat| stat.mtime));
    entries.iter().take(MAX_SESSIONS / 2).try_for_each(|(name, _)| dir.remove(name))
}
