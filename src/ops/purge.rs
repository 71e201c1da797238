//! Removing what a path ever held: from the buckets, the turns and the remote, here and in each worktree.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::pushing;
use crate::bucket::{self, Purged};
use crate::disk::RelPath;
use crate::error::{Error, ErrorCode, Report, Result};
use crate::project::{Project, leads_to, stores};
use crate::remote;
use crate::tree::Id;
use crate::turn::query;
use crate::turn::upkeep::{self, Doomed, PurgedTurns};
use crate::turn::{Access, Transaction, record};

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
    /// Other files that had the same content, and lose those copies too.
    pub shared: Vec<RelPath>,
    /// The same two for files outside the project, which only the command line reports.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) outside: Vec<PurgedOutside>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) shared_outside: Vec<String>,
    /// How many of git's files went, which only older checkpoints held.
    pub(crate) git_objects: usize,
    /// The same for each other worktree that had any of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) worktrees: Vec<PurgedWorktree>,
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

#[derive(Debug, Serialize)]
pub(crate) struct PurgedWorktree {
    pub root: String,
    #[serde(flatten)]
    pub report: PurgeReport,
}

impl PurgeReport {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.len() + self.shared.len() + self.outside.len() + self.shared_outside.len() == 0
            && self.git_objects == 0
            && self.worktrees.is_empty()
    }
}

pub fn purge(
    project: &Project,
    paths: &[impl AsRef<Path>],
    options: &PurgeOptions,
) -> Result<PurgeReport> {
    if paths.is_empty() {
        return Err(Error::usage("no path to purge").hint("name a file or a folder"));
    }
    // Nobody can stand in a project that is gone, so a path may start from its root.
    let from_here =
        |path: &Path| match project.is_gone() && project.locate_as_written(path).is_err() {
            true => project.root().join(path),
            false => path.to_owned(),
        };
    let here = Request::new(project, paths.iter().map(|path| from_here(path.as_ref())).collect());
    let worktrees = upkeep::worktrees(project)?;
    let elsewhere: Vec<_> = worktrees
        .iter()
        .map(|its| here.moved_to(&its.project, its.counterpart.as_deref()))
        .collect();
    for request in elsewhere.iter().chain([&here]).filter(|_| !options.dry_run) {
        take_in_traces(request.project)?;
    }
    let mut doomed = Doomed::default();
    // What cannot be read here is reported when it cannot be purged.
    elsewhere.iter().chain([&here]).for_each(|request| drop(request.gather(&mut doomed)));

    // The worktrees go first. If this is cut short, the content can still be found from here.
    let (mut purged, mut errors) = (Vec::new(), Vec::new());
    for request in &elsewhere {
        let root = request.project.root().display().to_string();
        match request.run_if_needed(&doomed, options.dry_run) {
            Ok(mut report) => {
                errors.extend(
                    report.errors.drain(..).map(|error| error.explained(format!("in {root}"))),
                );
                purged.extend(
                    (!report.is_empty()).then(|| PurgedWorktree { root: root.clone(), report }),
                );
            }
            Err(error) => errors.push(error.explained(format!("in {root}"))),
        }
        for warning in request.project.take_warnings() {
            project.warn(format!("in {root}: {warning}"));
        }
    }
    let mut report = here.run(&doomed, options.dry_run)?;
    let is_in_worktree = |path: &RelPath| {
        purged.iter().flat_map(|its| &its.report.files).any(|file| file.path.is_within(path))
    };
    report
        .errors
        .retain(|error| !(has_no_bucket(error) && error.path().is_some_and(is_in_worktree)));
    if stores::home().is_none() {
        let why = "there is no home folder, so turns were not purged";
        errors.push(Error::new(ErrorCode::NotPurged, why).hint("set CKPT_HOME to where they are"));
    }
    report.errors.extend(errors);
    Ok(PurgeReport { worktrees: purged, ..report })
}

/// What a tracer has kept is out of a purge's reach until a capture has stored it.
fn take_in_traces(project: &Project) -> Result<()> {
    // A store that cannot be opened is reported when it cannot be purged.
    let Ok(Some(mut store)) = Transaction::open(project, Access::Write) else { return Ok(()) };
    if store.timeline.head.traces.is_empty() || project.is_gone() {
        return Ok(());
    }
    record::capture(&mut store)?;
    store.commit()
}

/// The arguments of a purge, and what each may mean in one project.
struct Request<'a> {
    project: &'a Project,
    paths: Vec<PathBuf>,
    inside: Vec<Vec<RelPath>>,
    outside: Vec<Vec<RelPath>>,
}

impl<'a> Request<'a> {
    fn new(project: &'a Project, paths: Vec<PathBuf>) -> Self {
        // A path that cannot be located is left for the buckets to report.
        let meanings = |path: &PathBuf| [project.locate_as_written(path), project.locate(path)];
        let inside =
            paths.iter().map(|path| meanings(path).into_iter().flatten().collect()).collect();
        let outside = paths.iter().map(|path| meanings_outside(project, path)).collect();
        Self { project, paths, inside, outside }
    }

    /// The same files in a worktree, where `root` stands for this project's.
    fn moved_to<'b>(&self, worktree: &'b Project, root: Option<&Path>) -> Request<'b> {
        let paths = self.inside.iter().filter_map(|meanings| meanings.first());
        let paths = paths.filter_map(|path| Some(root?.join(path.to_path_buf())));
        Request::new(worktree, paths.filter(|path| path.starts_with(worktree.root())).collect())
    }

    fn gather(&self, doomed: &mut Doomed) -> Result<()> {
        let in_buckets = bucket::content_of_buckets(self.project, &self.paths);
        doomed.add(in_buckets.into_iter().flatten().map(Id::from));
        let store = Transaction::open(self.project, Access::Rehearse)?;
        store.map_or(Ok(()), |store| doomed.gather(&store, [&self.inside, &self.outside]))
    }

    /// A worktree need not have the files, and is left alone if it has nothing of them.
    fn run_if_needed(&self, doomed: &Doomed, dry_run: bool) -> Result<PurgeReport> {
        let mut report = self.run(doomed, true)?;
        if !dry_run && !report.is_empty() {
            report = self.run(doomed, false)?;
        }
        report.errors.retain(|error| !has_no_bucket(error));
        Ok(report)
    }

    fn run(&self, doomed: &Doomed, dry_run: bool) -> Result<PurgeReport> {
        let (project, mut remotes) = (self.project, Vec::new());
        let purge = |store: &mut Transaction| {
            // The older checkpoints are about to lack commits, so the newest has to have the repository as it is now.
            if !dry_run && !project.is_gone() && doomed.takes_git_objects(store)? {
                record::capture(store)?;
                store.commit()?;
            }
            upkeep::purge(store, [&self.inside, &self.outside], doomed, dry_run, |store| {
                remote::note_purge(project, &store.dir).map(|used| remotes = used)
            })
        };
        // It stays locked until the buckets are purged too, or a hook could store them again.
        let mut store = Transaction::open(project, Access::unless_dry_run(dry_run));
        let turns = store.as_mut().map_err(|error| error.clone());
        let turns = turns.and_then(|store| store.as_mut().map(purge).transpose());
        let PurgedTurns { mut inside, outside, git_objects, unreached } = match turns {
            Ok(purged) => purged.unwrap_or_default(),
            Err(error) => {
                let unreached = vec![error.explained("turns were not purged")];
                PurgedTurns { unreached, ..PurgedTurns::default() }
            }
        };

        let is_outside = |path: &RelPath| outside.copies.keys().any(|file| file.is_within(path));
        let rest = self
            .paths
            .iter()
            .zip(&self.outside)
            .filter(|(_, meanings)| !meanings.iter().any(is_outside));
        let rest: Vec<_> = rest.map(|(path, _)| path).collect();
        let is_doomed = |hash| doomed.has(&Id::from(hash));
        let same = bucket::purge_same_content(project, &rest, is_doomed, dry_run)?;
        let Report { mut files, mut errors } = match rest.is_empty() {
            true => Report::default(),
            false => bucket::purge_buckets(project, &rest, dry_run)?,
        };
        drop(store);
        let is_in_turns = |path: &RelPath| inside.copies.keys().any(|file| file.is_within(path));
        let known = self.inside.iter().filter(|meanings| {
            git_objects > 0 || !unreached.is_empty() || meanings.iter().any(is_in_turns)
        });
        let known: Vec<_> = known.flatten().collect();
        errors.retain(|error| {
            !(has_no_bucket(error) && error.path().is_some_and(|path| known.contains(&path)))
        });
        errors.extend(same.errors.into_iter().chain(unreached));
        let remote_purged = pushing::after_purge(project, &remotes, &mut errors);

        for file in &mut files {
            file.copies += inside.copies.remove(&file.path).unwrap_or(0);
        }
        files.extend(inside.copies.into_iter().map(|(path, copies)| Purged { path, copies }));
        inside.shared.extend(same.files);
        let purged = |(path, &copies)| PurgedOutside { path: RelPath::shown_outside(path), copies };
        Ok(PurgeReport {
            files,
            shared: inside.shared.into_iter().collect(),
            outside: outside.copies.iter().map(purged).collect(),
            shared_outside: outside.shared.iter().map(RelPath::shown_outside).collect(),
            git_objects,
            worktrees: Vec::new(),
            remote_purged,
            errors,
        })
    }
}

fn has_no_bucket(error: &Error) -> bool {
    matches!(error.code(), ErrorCode::NotTracked | ErrorCode::Excluded)
}

/// The symlink itself, and where it leads. A folder above the root would be purged only in part.
fn meanings_outside(project: &Project, argument: &Path) -> Vec<RelPath> {
    if let Some(name) = query::locate(project, argument).ok().filter(RelPath::is_server) {
        return vec![name];
    }
    let (path, root) = (project.absolute(argument), project.root());
    let link = path.parent().and_then(leads_to).zip(path.file_name());
    let both = link.map(|(folder, name)| folder.join(name)).into_iter().chain(leads_to(&path));
    let outside = both.filter(|path| !path.starts_with(root) && !root.starts_with(path));
    let is_given = !argument.as_os_str().is_empty() && project.locate_as_written(argument).is_err();
    outside.filter(|_| is_given).filter_map(|path| project.below_top(&path)).collect()
}
