//! What a scan and the watcher say to each other: one question and one answer on each connection.

use std::path::Path;

use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ledger::Mark;
use crate::disk::RelPath;
use crate::sys;

const VERSION: &str = concat!("ckpt ", env!("CARGO_PKG_VERSION"), ", watcher protocol 1");

/// Every message starts with this. It is the same only for one version of ckpt and one folder at one
/// path, so a watcher is not believed after an upgrade, or after the project has been moved or replaced.
#[derive(Clone, Copy, PartialEq)]
pub struct Greeting(blake3::Hash);

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// What has changed since this mark? The answer is [`News`].
    Since(Option<Mark>),
    /// Follow these folders. The answer is empty.
    Follow(Folders),
}

#[derive(Serialize, Deserialize)]
pub struct News {
    /// The watcher has seen all that happened before it was asked.
    pub now: Mark,
    /// `None` if it cannot tell.
    pub dirty: Option<Folders>,
}

#[derive(Serialize, Deserialize)]
pub struct Folders(Vec<BString>);

impl Folders {
    pub fn new(paths: &[RelPath]) -> Self {
        Self(paths.iter().map(|path| path.as_bytes().into()).collect())
    }

    /// `None` if any of them climbs.
    pub fn paths(self) -> Option<Vec<RelPath>> {
        let checked = |path: BString| match path.is_empty() {
            true => Some(RelPath::ROOT),
            false => RelPath::new(path),
        };
        self.0.into_iter().map(checked).collect()
    }
}

impl Greeting {
    /// `None` if `root` is gone.
    pub fn for_root(root: &Path) -> Option<Self> {
        let identity = sys::device_and_inode(root, &root.metadata().ok()?)?;
        Some(Self(blake3::hash(format!("{VERSION} {identity:?} {root:?}").as_bytes())))
    }

    pub fn encode(self, message: &impl Serialize) -> Option<Vec<u8>> {
        postcard::to_extend(message, self.0.as_bytes().to_vec()).ok()
    }

    pub fn starts(self, bytes: &[u8]) -> bool {
        bytes.starts_with(self.0.as_bytes())
    }

    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Option<T> {
        postcard::from_bytes(bytes.strip_prefix(self.0.as_bytes())?).ok()
    }
}

/// A message, less its greeting.
#[cfg(fuzzing)]
pub fn fuzz(input: &[u8]) {
    let asked = match postcard::from_bytes(input) {
        Ok(Question::Follow(folders)) => Some(folders),
        _ => None,
    };
    let told = postcard::from_bytes::<News>(input).ok().and_then(|news| news.dirty);
    for path in asked.into_iter().chain(told).filter_map(Folders::paths).flatten() {
        assert!(path.is_root() || path.as_bytes().split(|&it| it == b'/').all(RelPath::is_name));
    }
}
