//! The stores of other projects: which there are, and when that of a project which is gone can go.

use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Serialize;

use super::retention::is_kept_by_user;
use crate::clock::{self, SECOND, Time};
use crate::disk::{Dir, RelPath};
use crate::error::{Context, Result};
use crate::project::git::{self, Repository};
use crate::project::{Project, format, gone, stores};
use crate::tree::State;
use crate::turn::model::{FORMAT, Timeline};
use crate::turn::store::{self, Access, NAME, TIMELINE, Transaction, glance};

/// In a store: when the user was told that its project is gone.
const ANNOUNCED: &str = "gone";

/// A store that is not this project's.
pub struct Other {
    pub folder: PathBuf,
    /// Where its project was when it was last written.
    pub root: PathBuf,
    /// It may be gone. `None` if it has moved, and has yet to take the store along.
    pub project: Option<Project>,
}

/// A turn store whose project is gone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Orphan {
    /// Where the project was, for display.
    pub root: String,
    /// The store's folder, for display.
    pub store: String,
    /// When it is removed. Never, if the project has only moved, or has a pin or an open finding.
    pub(crate) expires: Option<Time>,
}

pub fn others(project: &Project) -> Result<Vec<Result<Other>>> {
    let own = store::folder(project)?;
    let folders = stores::all().doing("list them", "the turn stores")?;
    let open = |folder: PathBuf| {
        let context = format!("in {}", folder.display());
        Other::at(folder).map_err(|error| error.explained(context)).transpose()
    };
    Ok(folders.into_iter().filter(|folder| *folder != own).filter_map(open).collect())
}

impl Other {
    /// `None` if `folder` is no store.
    fn at(folder: PathBuf) -> Result<Option<Self>> {
        let Some(root) = stores::root_of(&folder).doing("read it", NAME)? else { return Ok(None) };
        let project = match root.try_exists().doing("look for it", root.display())? {
            true => root.is_dir().then(|| Project::open(&root)),
            false => gone::removed_root(&root).map(Project::gone_from),
        };
        let is_its_own =
            |project: &Project| stores::folder_for(project.root()).as_ref() == Some(&folder);
        let project = project.transpose()?.filter(is_its_own);
        Ok(Some(Self { folder, root, project }))
    }

    pub fn is_orphan(&self) -> bool {
        self.project.as_ref().is_none_or(Project::is_gone)
    }

    /// It is read with no lock, and may be out of date.
    pub fn timeline(&self) -> Result<Timeline> {
        let dir = self.dir().doing("read it", NAME)?;
        format::check(&dir, NAME, FORMAT)?;
        glance(&dir).doing("read it", NAME)
    }

    fn dir(&self) -> io::Result<Dir> {
        Dir::open(&self.folder)
    }

    /// The times that decide when the store of a project that is gone is removed. `None` if it stays.
    pub fn lifetime(&self) -> Result<Option<Lifetime>> {
        let timeline = self.timeline()?;
        let turns = || timeline.turns.values();
        if !self.project.as_ref().is_some_and(Project::is_gone) || turns().any(is_kept_by_user) {
            return Ok(None);
        }
        let dir = self.dir().doing("read it", NAME)?;
        let times =
            turns().map(|turn| turn.active).chain(timeline.undos.values().map(|undo| undo.time));
        let written = || Some(dir.stat(TIMELINE).ok()??.mtime / SECOND);
        let used = times.max().or_else(written).unwrap_or_default();
        let announced = dir.read(ANNOUNCED).doing("read it", NAME)?;
        let announced = announced.and_then(|time| time.to_str().ok()?.parse().ok());
        // An agent must not be able to shorten this before it removes the project.
        let max_age =
            turns().map(|turn| turn.limits.max_age).fold(timeline.head.limits.max_age, u64::max);
        Ok(Some(Lifetime {
            used,
            // One from before its last use is about an earlier absence, as of a disk that was unplugged.
            announced: announced.filter(|time| *time >= used.min(clock::now().timestamp())),
            max_age,
        }))
    }

    pub fn note_announcement(&self) -> Result<()> {
        let now = clock::now().timestamp().to_string();
        let note = self.dir().and_then(|dir| dir.private_updater(ANNOUNCED));
        note.and_then(|mut note| note.overwrite(now.as_bytes())).doing("write to it", NAME)
    }

    /// For a project that is there.
    pub fn withdraw_announcement(&self) -> Result<()> {
        self.dir().and_then(|dir| dir.remove(ANNOUNCED)).doing("write to it", NAME)
    }

    pub fn as_orphan(&self, expires: Option<i64>) -> Orphan {
        let (root, store) = (self.root.display().to_string(), self.folder.display().to_string());
        Orphan { root, store, expires: expires.map(Time) }
    }
}

/// Times are in seconds since the epoch.
pub struct Lifetime {
    used: i64,
    pub announced: Option<i64>,
    max_age: u64,
}

impl Lifetime {
    /// If it has not been announced, this is as if it were now.
    pub fn end(&self) -> i64 {
        self.announced.unwrap_or(clock::now().timestamp()).saturating_add_unsigned(self.max_age)
    }

    pub fn is_over(&self, is_forced: bool) -> bool {
        let end =
            if is_forced { self.used.saturating_add_unsigned(self.max_age) } else { self.end() };
        clock::now().timestamp() > end
    }
}

/// The same project in another working tree of its repository.
pub struct Worktree {
    pub project: Project,
    /// What stands there for the root of the project that it was found from. `None` for a removed
    /// worktree whose repository has moved, and may be this one: only the same content goes from it.
    pub counterpart: Option<PathBuf>,
}

/// Those that have a store or buckets, whether or not they are still there.
pub fn worktrees(project: &Project) -> Result<Vec<Worktree>> {
    let Some(own) = repository_of(project) else { return Ok(Vec::new()) };
    let below_top = project.root().strip_prefix(&own.top).unwrap_or(Path::new(""));
    let with_store = if stores::home().is_some() { others(project)? } else { Vec::new() };
    let mut projects: Vec<_> =
        with_store.into_iter().filter_map(|other| other.ok()?.project).collect();
    for root in own.working_trees().into_iter().map(|top| top.join(below_top)) {
        let is_new = |found: &Project| projects.iter().all(|known| known.root() != found.root());
        let found = Project::open(root).ok().filter(is_new);
        projects.extend(found);
    }
    let as_worktree = |project: Project| {
        let its = repository_of(&project).filter(|its| its.top != own.top)?;
        let counterpart = (its.common == own.common).then(|| its.top.join(below_top));
        (counterpart.is_some() || its.is_stray()).then_some(Worktree { counterpart, project })
    };
    Ok(projects.into_iter().filter_map(as_worktree).collect())
}

/// Git forgets a worktree that is removed. Its last checkpoint still has the file that points to git.
fn repository_of(project: &Project) -> Option<Repository> {
    let as_it_was = || {
        let store = Transaction::open(project, Access::Rehearse).ok()??;
        let path = RelPath::ROOT.join(git::FOLDER);
        let checkpoints = store.timeline.checkpoints();
        let mut newest_first =
            store.timeline.head.checkpoint.iter().chain(checkpoints.iter().rev());
        newest_first.find_map(|at| match store.objects.view(*at).state(&path).ok()? {
            State::File { id, .. } => {
                Repository::of_removed_worktree(project.root(), &store.objects.read(id).ok()?)
            }
            State::Folder { .. } => Some(Repository::yet_to_be_made(project.root())),
            _ => None,
        })
    };
    let now = (!project.is_gone()).then(|| Repository::at(project.root())).flatten();
    now.or_else(as_it_was).or_else(|| Repository::around(project.root()))
}
