use std::path::Path;

use serde::Serialize;

use crate::bucket::{self, Purged};
use crate::disk::RelPath;
use crate::error::{Error, ErrorCode, Report, Result};
use crate::project::{Project, stores};
use crate::turn::{Access, Transaction, upkeep};

/// How to purge.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PurgeOptions {
    /// Reports what would go, and removes nothing.
    pub dry_run: bool,
}

/// What a purge removed.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PurgeReport {
    /// Each file, with its copies in buckets and turns together.
    pub files: Vec<Purged>,
    /// Other files that had the same content. Turns store it once, so they lose it too.
    pub shared: Vec<RelPath>,
    /// What could not be done.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

pub fn purge(
    project: &Project,
    paths: &[impl AsRef<Path>],
    options: &PurgeOptions,
) -> Result<PurgeReport> {
    if paths.is_empty() {
        return Err(Error::usage("no path to purge").hint("name a file or a folder"));
    }
    if stores::home().is_none() {
        project.warn("there is no home folder, so turns were not purged; set CKPT_HOME");
    }
    // A path that cannot be located is left for the buckets to report.
    let meanings = |path: &Path| [project.locate_as_written(path), project.locate(path)];
    let located = paths.iter().map(|it| meanings(it.as_ref()).into_iter().flatten().collect());
    let located: Vec<Vec<_>> = located.collect();
    let turns =
        Transaction::open(project, Access::unless_dry_run(options.dry_run)).and_then(|store| {
            store.map(|mut store| upkeep::purge(&mut store, &located, options.dry_run)).transpose()
        });

    let Report { mut files, mut errors } = bucket::purge_buckets(project, paths, options.dry_run)?;
    let turns = turns.map_err(|error| errors.push(error.explained("turns were not purged")));
    let mut turns = turns.ok().flatten().unwrap_or_default();
    let is_in_turns = |path: &RelPath| turns.copies.keys().any(|file| file.is_within(path));
    let known = located.iter().filter(|meanings| meanings.iter().any(is_in_turns));
    let known: Vec<_> = known.flatten().collect();
    errors.retain(|error| {
        let has_no_bucket = matches!(error.code(), ErrorCode::NotTracked | ErrorCode::Excluded);
        !(has_no_bucket && error.path().is_some_and(|path| known.contains(&path)))
    });
    for file in &mut files {
        file.copies += turns.copies.remove(&file.path).unwrap_or(0);
    }
    files.extend(turns.copies.into_iter().map(|(path, copies)| Purged { path, copies }));
    Ok(PurgeReport { files, shared: turns.shared.into_iter().collect(), errors })
}
