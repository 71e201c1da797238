//! A file's versions, and their content.

use std::fs::File;
use std::path::Path;

use serde::Serialize;

use super::copies::{Bucket, Verified};
use super::ledger::settled_store;
use super::manifest::{self, Event};
use super::version::{Revision, Version};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;

/// One version, with the label of the edit that produced it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileVersion {
    /// The version.
    pub version: Version,
    /// The name of its copy. The working file has none.
    pub snapshot: Option<String>,
    /// Unknown once the entry for that edit has left the window.
    pub impact: Option<String>,
    /// When that edit began, or else when the copy was made, spelled as the manifest has it.
    pub ts: Option<String>,
    /// What that edit was for.
    pub summary: String,
}

/// What a file can go back to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The file.
    pub path: RelPath,
    /// The working file.
    pub current: FileVersion,
    /// Where a rollback goes by default, if the file has a base.
    pub base: Option<Revision>,
    /// The versions that can be restored, newest first.
    pub versions: Vec<FileVersion>,
}

/// The versions of a file that can be restored.
pub fn history(project: &Project, file: &Path) -> Result<History> {
    project.settings_or_warn();
    let store = settled_store(project)?;
    let bucket = store.select_one(file)?;
    let mut versions = Vec::new();
    for copy in bucket.copies() {
        match bucket.verify(copy, false) {
            Ok(Verified { snapshot, .. }) => {
                versions.push(bucket.label(snapshot.version, Some(snapshot.name)))
            }
            Err(error) => project.warn(error.to_string()),
        }
    }
    versions.sort_by(|a, b| b.version.cmp(&a.version));
    let (current, base) = (bucket.label(bucket.version(), None), bucket.base().ok());
    Ok(History { path: bucket.path, current, base, versions })
}

/// Opens a verified copy of a file: by default, its base.
pub fn show(project: &Project, file: &Path, revision: Option<&Revision>) -> Result<File> {
    let store = settled_store(project)?;
    let bucket = store.select_one(file)?;
    let path = &bucket.path;
    let Some(copy) = bucket.load(&bucket.or_base(revision)?, false)? else {
        let history = project.command_on("history", path, "");
        return Err(Error::at(ErrorCode::NotFound, path, "it was absent, so there is no copy")
            .hint(format!("`{history}` lists its versions")));
    };
    copy.file.into_file_at(0).doing_to("read its copy", path)
}

impl Bucket<'_> {
    /// A version's own label is in the entry before the one that holds its copy.
    fn label(&self, version: Version, snapshot: Option<String>) -> FileVersion {
        let own = self.entries.iter().rfind(|entry| entry.version == version);
        let holder =
            || self.entries.iter().find(|it| snapshot.as_ref().is_some_and(|name| it.names(name)));
        let event =
            own.map(|it| it.event).or((version == Version::FIRST).then_some(Event::Initial));
        FileVersion {
            impact: event.map(|event| event.to_string()),
            ts: own.or_else(holder).and_then(|entry| manifest::as_text(&entry.ts)),
            summary: own.map(|entry| entry.summary.clone()).unwrap_or_default(),
            version,
            snapshot,
        }
    }
}
