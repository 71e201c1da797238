//! Each tracked file against its base.

use std::path::Path;

use serde::Serialize;

use super::copies::Bucket;
use super::expiry::is_unasked;
use super::intent::Intent;
use super::rollback::is_same;
use super::store::Store;
use super::version::{Revision, Version};
use crate::disk::{Obstacle, RelPath};
use crate::error::{Context, ErrorCode, Report, Result};
use crate::project::Project;

/// How a working file stands to its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileState {
    /// The same, in bytes and mode.
    Unchanged,
    /// Other bytes, or another mode.
    Modified,
    /// It exists, and its base is "absent".
    Added,
    /// It is gone.
    Deleted,
    /// A symlink or a folder stands at its path, or a symlink at one of its parents.
    Replaced,
    /// Its base was over a size guard, so there is nothing to compare.
    NotSaved,
    /// Its bucket does not say what its base is.
    NoBase,
}

/// One tracked file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileStatus {
    /// The file.
    pub path: RelPath,
    /// The version of the working file.
    pub version: Version,
    /// Its base, if it has one.
    pub base: Option<Revision>,
    /// Whether it differs from that.
    pub state: FileState,
    /// Whether the journal made all that is in its bucket.
    #[serde(skip)]
    pub(crate) is_unasked: bool,
}

pub fn bucket_status(project: &Project, paths: &[impl AsRef<Path>]) -> Result<Report<FileStatus>> {
    let store = Store::open_untouched(project)?;
    if store.own()?.is_some_and(|own| Intent::is_pending(&own)) {
        let verify = project.command("verify");
        project.warn(format!("an interrupted command is unfinished; `{verify}` finishes it"));
    }
    Ok(store.select(paths).then(|path| {
        let bucket = store.bucket(&path)?;
        let base = bucket.base();
        let state = match &base {
            Ok(base) => bucket.state(base)?,
            Err(error) if error.code() == ErrorCode::NotSaved => FileState::NotSaved,
            Err(_) => FileState::NoBase,
        };
        let (version, is_unasked) = (bucket.version(), is_unasked(&bucket));
        Ok(Some(FileStatus { path, version, base: base.ok(), state, is_unasked }))
    }))
}

impl Bucket<'_> {
    fn state(&self, base: &Revision) -> Result<FileState> {
        let copy = self.load(base, false)?;
        let working = match self.project.dir.reader_at(&self.path) {
            Err(error) if Obstacle::behind(&error).is_some() => return Ok(FileState::Replaced),
            working => working.doing_to("read it", &self.path)?,
        };
        Ok(match (&copy, &working) {
            _ if is_same(copy.as_ref(), working.as_ref()).doing_to("read it", &self.path)? => {
                FileState::Unchanged
            }
            (None, _) => FileState::Added,
            (_, None) => FileState::Deleted,
            _ => FileState::Modified,
        })
    }
}
