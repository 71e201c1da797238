//! `.snapshots/` as a whole: opening it, locking it, and finding the buckets in it.

use std::io;
use std::path::{Path, is_separator};

use super::copies::{Bucket, folder_of, is_bucket};
use super::redo_log;
use crate::disk::{Dir, Kind, Lock, RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::project::format::{self, Format};
use crate::project::guard::Skip;
use crate::project::{OWN, Project, SNAPSHOTS, name_behind, root};

pub const FORMAT: u32 = 2;

/// The buckets, held still for reading.
pub struct Store<'a> {
    pub project: &'a Project,
    pub dir: Option<Dir>,
    /// Whether a copy that is altered or missing is written again, and not only read from its twin.
    pub mends: bool,
    _lock: Option<Lock>,
}

/// Keeps the buckets' writers away until the result is dropped. Writes nothing.
pub fn hold_buckets(project: &Project) -> Result<Option<Lock>> {
    Ok(Store::open_untouched(project)?._lock)
}

impl<'a> Store<'a> {
    /// Locked against writers. What a killed command left unfinished stays so.
    pub fn open_untouched(project: &'a Project) -> Result<Self> {
        let mut store = Self::peek(project)?;
        if let Some(own) = store.own()?
            && Lock::exists(&own)
        {
            store._lock = Some(project.lock(SNAPSHOTS, |wait| Lock::shared(&own, wait))?);
        }
        Ok(store)
    }

    /// With no lock: good for asking whether a bucket exists, and no more.
    pub fn peek(project: &'a Project) -> Result<Self> {
        let dir = if project.is_gone() { Ok(None) } else { project.dir.child(SNAPSHOTS) };
        let dir = dir.doing("open it", SNAPSHOTS)?;
        let store = Self { project, dir, mends: false, _lock: None };
        store.format()?;
        Ok(store)
    }

    /// Locked against everyone. `own` is ckpt's own folder in `snapshots`.
    pub fn exclusive(project: &'a Project, snapshots: &Dir, own: &Dir) -> Result<Self> {
        let lock = project.lock(SNAPSHOTS, |wait| Lock::exclusive(own, wait))?;
        Ok(Self { project, dir: Some(snapshots.clone()), mends: true, _lock: Some(lock) })
    }

    pub fn own(&self) -> Result<Option<Dir>> {
        self.dir.as_ref().map_or(Ok(None), |dir| dir.child(OWN)).doing("open it", SNAPSHOTS)
    }

    /// Whether any content lies outside the buckets: in an earlier ckpt's redo log, or where a killed command left it.
    pub fn has_leftovers(&self) -> Result<bool> {
        let Some(own) = self.own()? else { return Ok(false) };
        let listing = own.list().doing("read it", SNAPSHOTS)?;
        Ok(redo_log::has_any(&own) || listing.iter().any(|(name, _)| Staged::is_temporary(name)))
    }

    pub fn format(&self) -> Result<Format> {
        self.own()?.map_or(Ok(Format::Missing), |own| format::check(&own, SNAPSHOTS, FORMAT))
    }

    pub fn unparsed(&self, path: &RelPath) -> Result<Bucket<'a>> {
        Ok(Bucket { mends: self.mends, ..Bucket::unparsed(self.project, self.dir.as_ref(), path)? })
    }

    pub fn bucket(&self, path: &RelPath) -> Result<Bucket<'a>> {
        let mut bucket = self.unparsed(path)?;
        bucket.parse()?;
        Ok(bucket)
    }

    /// A bucket that cannot be read counts, so that the reason comes out.
    pub fn tracks(&self, path: &RelPath) -> bool {
        let may_have_one = !path.is_root() && !self.project.is_reserved(path);
        may_have_one && self.unparsed(path).map_or(true, |bucket| bucket.exists())
    }

    /// The bucket of the one file that `argument` means.
    pub fn select_one(&self, argument: &Path) -> Result<Bucket<'a>> {
        match self.meanings(argument, |path| self.tracks(path).then(|| path.clone()))? {
            Ok(path) => self.bucket(&path),
            Err(path) => Err(self.not_tracked(&path)),
        }
    }

    /// The tracked files that `arguments` mean, each once; with no arguments, all of them.
    pub fn select(&self, arguments: &[impl AsRef<Path>]) -> Report<RelPath> {
        if arguments.is_empty() {
            return self.tracked_under(&RelPath::ROOT);
        }
        let mut selected = Report::default();
        for argument in arguments.iter().map(AsRef::as_ref) {
            // A file that became a folder has both: `name` is the file, `name/` the folder.
            let wants_folder = argument.to_string_lossy().ends_with(is_separator);
            let found = self.meanings(argument, |path| {
                if !wants_folder && self.tracks(path) {
                    return Some(Report { files: vec![path.clone()], errors: Vec::new() });
                }
                Some(self.tracked_under(path)).filter(|it| it.files.len() + it.errors.len() > 0)
            });
            match found.and_then(|found| found.map_err(|path| self.not_tracked(&path))) {
                Ok(found) => selected.absorb(found),
                Err(error) => selected.errors.push(error),
            }
        }
        let mut seen = std::collections::HashSet::new();
        selected.files.retain(|path| seen.insert(path.clone()));
        selected
    }

    /// Those of `paths`, which come from a stored record, that are still tracked.
    pub fn reselect(&self, paths: Vec<RelPath>) -> Report<RelPath> {
        let check =
            |path| if self.tracks(&path) { Ok(Some(path)) } else { Err(self.not_tracked(&path)) };
        Report { files: paths, errors: Vec::new() }.then(check)
    }

    /// Tries `argument` as written before where it leads, so that a symlink put in a tracked file's
    /// place never redirects a command. If neither is found, gives the path it leads to.
    fn meanings<T>(
        &self,
        argument: &Path,
        find: impl Fn(&RelPath) -> Option<T>,
    ) -> Result<Result<T, RelPath>> {
        if let Some(found) = find(&self.as_tracked(self.project.locate_as_written(argument)?)) {
            return Ok(Ok(found));
        }
        let path = self.as_tracked(self.project.locate(argument)?);
        Ok(find(&path).ok_or(path))
    }

    /// `path` as its bucket spells it. Once the file is gone, nothing else knows how.
    fn as_tracked(&self, path: RelPath) -> RelPath {
        self.dir.as_ref().map(|dir| dir.respell(&path)).unwrap_or(path)
    }

    /// The tracked files below `folder`.
    pub fn tracked_under(&self, folder: &RelPath) -> Report<RelPath> {
        let mut found = Report::default();
        let start =
            self.dir.as_ref().map_or(Ok(None), |dir| dir.descend(&folder_of(Some(dir), folder)));
        self.collect(start, folder, &mut found);
        found.files.retain(|path| path != folder);
        found
    }

    fn collect(&self, dir: io::Result<Option<Dir>>, path: &RelPath, found: &mut Report<RelPath>) {
        if self.project.is_reserved(path) || path.as_bytes() == OWN.as_bytes() {
            return;
        }
        let listed = dir.and_then(|dir| dir.map(|dir| Ok((dir.list()?, dir))).transpose());
        match listed.doing_to("read its bucket", path) {
            Ok(None) => {}
            Ok(Some((listing, dir))) => {
                found.files.extend(is_bucket(path, &listing).then(|| path.clone()));
                for (name, _) in listing.iter().filter(|(_, kind)| *kind == Kind::Folder) {
                    let inside = path.join(if path.is_root() { name_behind(name) } else { name });
                    self.collect(dir.child(name), &inside, found);
                }
            }
            Err(error) => found.errors.push(error),
        }
    }

    fn not_tracked(&self, path: &RelPath) -> Error {
        let project = self.project;
        let guards = project.settings().and_then(|settings| project.guards(&settings));
        let excluded = || guards.ok()?.exclusion_of_named(&project.dir, path, false);
        if let Some(skip) = project.is_reserved(path).then_some(Skip::Reserved).or_else(excluded) {
            return project.excluded(path, skip);
        }
        let error = Error::at(ErrorCode::NotTracked, path, "no history: it was never snapped");
        let status = project.command("status");
        let error = project
            .mention_history_above(error)
            .hint(format!("`{status}` lists the tracked files"));
        let turns = || {
            format!("`{}` lists the turns that changed it", project.command_on("turns", path, ""))
        };
        root::has_turns(project.root()).then(turns).into_iter().fold(error, Error::hint)
    }
}
