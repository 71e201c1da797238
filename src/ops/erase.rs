//! All that ckpt keeps for a project: listing it, and deleting it.

use serde::Serialize;

use super::{gaps, watch};
use crate::bucket;
use crate::error::{Context, Result};
use crate::project::{Project, SNAPSHOTS, log};
use crate::turn::{self, upkeep};

/// One place that holds some of the project's history.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    pub kind: Holds,
    pub path: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Holds {
    Buckets,
    Log,
    Turns,
}

/// The places that exist.
pub fn places(project: &Project) -> Vec<Place> {
    let mut places = Vec::new();
    for (kind, name) in [(Holds::Buckets, SNAPSHOTS), (Holds::Log, log::FILE)] {
        if !matches!(project.dir.stat(name), Ok(None)) {
            places.push(Place { kind, path: name.to_owned() });
        }
    }
    let is_kept = !matches!(turn::find_store(project), Ok(None));
    if let Some(store) = turn::store_folder(project).ok().filter(|_| is_kept) {
        places.push(Place { kind: Holds::Turns, path: store.display().to_string() });
    }
    places
}

/// Deletes the buckets and the turn store, and returns those that there were. The log stays: it
/// holds no file's content, and is a document of the project's.
pub fn erase(project: &Project, dry_run: bool) -> Result<Vec<Place>> {
    let mut doomed = places(project);
    doomed.retain(|place| place.kind != Holds::Log);
    // If either store refuses, the other is not touched.
    upkeep::erase(project, true)?;
    bucket::erase_buckets(project, true)?;
    if !dry_run {
        watch::stop(project)?;
        upkeep::erase(project, false)?;
        gaps::forget(project).doing("delete them", "the hooks' notes")?;
        bucket::erase_buckets(project, false)?;
    }
    Ok(doomed)
}
