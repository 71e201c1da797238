use std::path::Path;

use serde::Serialize;

use super::pushing;
use crate::bucket::{self, Purged};
use crate::disk::RelPath;
use crate::error::{Error, ErrorCode, Report, Result};
use crate::project::{Project, leads_to, stores};
use crate::remote;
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
    /// The same two for files outside the project, which only the command line reports.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) outside: Vec<PurgedOutside>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) shared_outside: Vec<String>,
    /// Whether nothing of it is left on any remote. None if the project was never pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) remote_purged: Option<bool>,
    /// What could not be done.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

#[derive(Debug, Serialize)]
pub(crate) struct PurgedOutside {
    pub path: String,
    pub copies: usize,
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
    let located_outside: Vec<_> =
        paths.iter().map(|path| meanings_outside(project, path.as_ref())).collect();
    let mut remotes = Vec::new();
    let purge = |store: &mut Transaction| {
        upkeep::purge(store, [&located, &located_outside], options.dry_run, |store| {
            remote::note_purge(project, &store.dir).map(|used| remotes = used)
        })
    };
    // It stays locked until the buckets are purged too, or a hook could store them again.
    let mut store = Transaction::open(project, Access::unless_dry_run(options.dry_run));
    let turns =
        store.as_mut().map_err(|it| it.clone()).and_then(|it| it.as_mut().map(purge).transpose());
    let ([mut turns, outside], failure) = match turns {
        Ok(purged) => (purged.unwrap_or_default(), None),
        Err(error) => (Default::default(), Some(error.explained("turns were not purged"))),
    };

    let is_outside = |path: &RelPath| outside.copies.keys().any(|file| file.is_within(path));
    let rest = paths.iter().zip(&located_outside).filter(|(_, it)| !it.iter().any(is_outside));
    let Report { mut files, mut errors } = match &rest.map(|(path, _)| path).collect::<Vec<_>>()[..]
    {
        [] => Report::default(),
        rest => bucket::purge_buckets(project, rest, options.dry_run)?,
    };
    errors.extend(failure);
    drop(store);
    let remote_purged = (!remotes.is_empty()).then(|| pushing::after_purge(project, &remotes));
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
    let purged = |(path, &copies)| PurgedOutside { path: project.show_outside(path), copies };
    Ok(PurgeReport {
        files,
        shared: turns.shared.into_iter().collect(),
        outside: outside.copies.iter().map(purged).collect(),
        shared_outside: outside.shared.iter().map(|path| project.show_outside(path)).collect(),
        remote_purged,
        errors,
    })
}

/// The symlink itself, and where it leads. A folder above the root would be purged only in part.
fn meanings_outside(project: &Project, argument: &Path) -> Vec<RelPath> {
    let (path, root) = (project.absolute(argument), project.root());
    let link = path.parent().and_then(leads_to).zip(path.file_name());
    let both = link.map(|(folder, name)| folder.join(name)).into_iter().chain(leads_to(&path));
    let outside = both.filter(|path| !path.starts_with(root) && !root.starts_with(path));
    let is_given = !argument.as_os_str().is_empty() && project.locate_as_written(argument).is_err();
    outside.filter(|_| is_given).filter_map(|path| project.below_top(&path)).collect()
}
