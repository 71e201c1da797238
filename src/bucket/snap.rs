//! Saving files before an edit.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Serialize;

use super::commit::Change;
use super::copies::Bucket;
use super::ledger::Ledger;
use super::manifest::{self, ABSENT, Entry, Event, Snapshot};
use super::markers;
use super::staleness::staleness;
use super::store::Store;
use super::version::Version;
use crate::diff::Impact;
use crate::disk::{Kind, Reader, RelPath};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::project::guard::{Guards, Skip};
use crate::project::{Project, SNAPSHOTS, log};
use crate::text;

/// Files to a commit. Each holds a few descriptors, and the lock is let go in between.
const BATCH: usize = 32;

/// How to snap.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SnapOptions {
    /// The impact of the edit that follows.
    pub impact: Impact,
    /// What the edit that follows is for.
    pub summary: Option<String>,
    /// Accepts a file that does not exist yet, so that a rollback removes it.
    pub new: bool,
    /// Lifts the size guards and the exclusions.
    pub force: bool,
}

/// What a snap did about one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SnapOutcome {
    /// A copy was made.
    Saved,
    /// The newest copy already holds the file.
    Unchanged,
    /// The file does not exist, and that was recorded.
    Absent,
    /// The file is over a size guard: only its size was recorded.
    NotSaved,
}

/// One file of a snap.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Snapped {
    /// The file.
    pub path: RelPath,
    /// What was done.
    pub outcome: SnapOutcome,
    /// The version of the copy that holds the file, if one does.
    pub saved: Option<Version>,
    /// The version that the working file now has.
    pub version: Version,
    /// The copy that had to go for the new one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Version>,
    /// The guard that kept it from being saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Skip>,
}

/// The outcome of a snap.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SnapReport {
    /// The files that got or have an entry.
    pub files: Vec<Snapped>,
    /// What was left out of folders, by reason. A folder that was not entered counts once.
    pub skipped: BTreeMap<Skip, usize>,
    /// The paths that failed, and those named outright that are not protected.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

struct Target {
    path: RelPath,
    /// Named outright, not met in a folder: a guard is then an error.
    is_named: bool,
}

struct Snap<'a> {
    project: &'a Project,
    options: &'a SnapOptions,
    guards: Guards,
    keep: usize,
    report: SnapReport,
}

/// Saves each file as it is now, and bumps its version for the edit that follows.
pub fn snap(
    project: &Project,
    paths: &[impl AsRef<Path>],
    options: &SnapOptions,
) -> Result<SnapReport> {
    log::check_summary(options.summary.as_deref())?;
    let settings = project.settings()?;
    let guards = project.guards(&settings)?.forced(options.force);
    let report = SnapReport::default();
    let mut snap = Snap { project, options, guards, keep: settings.keep, report };

    let store = Store::peek(project)?;
    let mut targets = Vec::new();
    for argument in paths {
        match snap.expand(&store, argument.as_ref()) {
            Ok(found) => targets.extend(found),
            Err(error) => snap.report.errors.push(error),
        }
    }
    let named: HashSet<_> =
        targets.iter().filter(|target| target.is_named).map(|target| target.path.clone()).collect();
    let mut seen = HashSet::new();
    targets.retain(|target| {
        target.is_named == named.contains(&target.path) && seen.insert(target.path.clone())
    });

    let mut ledger = None;
    for batch in targets.chunks(BATCH) {
        drop(ledger.take());
        let saved =
            Ledger::open(project).and_then(|opened| snap.save(ledger.insert(opened), batch));
        if let Err(error) = saved {
            snap.report.errors.push(error);
            break;
        }
    }
    // Even a call that saved nothing is the most recent one, or `rollback` would reach past it.
    if targets.is_empty() && store.own()?.is_some() {
        ledger = Ledger::open(project).ok();
    }
    if let Some(ledger) = ledger {
        let saved = snap.report.files.iter().filter(|file| file.saved.is_some());
        super::guest::advise(&ledger, saved.map(|file| &file.path));
        ledger.remember_snap(snap.report.files.iter().map(|file| &file.path));
    }
    Ok(snap.report)
}

/// Whether `argument` is something that exists or has a bucket.
pub fn knows(project: &Project, argument: &Path) -> bool {
    project.locate_as_written(argument).map_or(argument.exists(), |path| {
        !matches!(project.dir.stat_path(&path), Ok(None))
            || Store::peek(project).is_ok_and(|store| store.tracks(&path))
    })
}

impl<'a> Snap<'a> {
    /// The files that `argument` stands for. Nothing is written for one that is refused here.
    fn expand(&mut self, store: &Store, argument: &Path) -> Result<Vec<Target>> {
        let project = self.project;
        let path = project.locate(argument)?;
        if project.is_reserved(&path) {
            return Err(project.excluded(&path, Skip::Reserved));
        }
        let kind = project.dir.stat_path(&path).doing_to("read it", &path)?.map(|stat| stat.kind);
        let is_folder = kind == Some(Kind::Folder);
        let skip = self.guards.exclusion_of_named(&project.dir, &path, is_folder);
        let skip = skip.filter(|_| !(is_folder && self.guards.lifts_inside(&path)));
        if let Some(skip) = skip.or((kind == Some(Kind::Special)).then_some(Skip::Special)) {
            return Err(project.excluded(&path, skip));
        }
        if kind.is_none() && !self.options.new && !store.tracks(&path) {
            return Err(self.no_such_file(&path));
        }
        if !is_folder {
            return Ok(vec![Target { path, is_named: true }]);
        }
        let walk = project.walk(&self.guards, Guards::exclusion, &path);
        self.report.errors.extend(walk.errors);
        for (.., skip) in walk.skipped {
            *self.report.skipped.entry(skip).or_default() += 1;
        }
        Ok(walk.files.into_iter().map(|path| Target { path, is_named: false }).collect())
    }

    fn no_such_file(&self, path: &RelPath) -> Error {
        let project = self.project;
        let wanted = text::from_bytes(path.name()).to_lowercase();
        let folder = project.dir.descend(&path.parent()).ok().flatten();
        let names = folder.and_then(|folder| folder.list().ok()).unwrap_or_default();
        let distances = names.into_iter().map(|(name, _)| {
            (strsim::damerau_levenshtein(&wanted, &text::from_bytes(&name).to_lowercase()), name)
        });
        let mut error = Error::at(ErrorCode::NotFound, path, "no such file");
        if let Some((_, near)) = distances.min().filter(|it| it.0 <= (wanted.len() / 3).min(3)) {
            error = error
                .hint(format!("did you mean {}?", project.argument(&path.parent().join(near))));
        }
        let new = project.command_on("snap", path, "--new");
        error.hint(format!("if you are about to create it: {new}"))
    }

    fn save(&mut self, ledger: &Ledger<'a>, batch: &[Target]) -> Result<()> {
        let (mut planned, mut changes) = (Report::default(), Vec::new());
        for target in batch {
            match self.plan(ledger, target) {
                Ok(None) => {}
                Ok(Some((file, change))) => {
                    planned.files.push((target, file, change.is_some()));
                    changes.extend(change);
                }
                Err(error) => planned.errors.push(error),
            }
        }
        let results = if changes.is_empty() { Vec::new() } else { ledger.commit(changes)? };
        let mut results = results.into_iter();
        let done = planned.then(|(target, file, has_change)| {
            has_change.then(|| results.next()).flatten().transpose()?;
            if let Some(reason) = file.reason.filter(|_| target.is_named) {
                let force = self.project.command_on("snap", &file.path, "--force");
                let error =
                    Error::at(ErrorCode::NotSaved, &file.path, format!("not saved ({reason})"));
                self.report.errors.push(error.hint(format!("to save it all the same: {force}")));
            }
            Ok(Some(file))
        });
        self.report.files.extend(done.files);
        self.report.errors.extend(done.errors);
        Ok(())
    }

    fn plan(
        &mut self,
        ledger: &Ledger<'a>,
        Target { path, is_named }: &Target,
    ) -> Result<Option<(Snapped, Option<Change<'a>>)>> {
        let mut bucket = ledger.store.bucket(path)?;
        let (impact, summary) = (self.options.impact, self.options.summary.as_deref());
        let mut entry = Entry::new(bucket.version(), Event::Edit(impact), summary.unwrap_or(""));
        let size = self.project.dir.stat_path(path).doing_to("read it", path)?.map(|it| it.size);
        let reason = size.and_then(|size| self.guards.oversize(path, size));

        let mut copy = None;
        let outcome = if let Some(reason) = reason {
            if !is_named {
                *self.report.skipped.entry(reason).or_default() += 1;
                // One that has a bucket needs the entry, or its base would be an older state.
                if !bucket.exists() {
                    return Ok(None);
                }
            }
            (entry.reason, entry.size) = (Some(reason.to_string()), size);
            SnapOutcome::NotSaved
        } else if let Some(file) = self.project.dir.reader_at(path).doing_to("read it", path)? {
            if let Some(snapshot) = newest_copy_if_same(&bucket, &file) {
                // The file may have been added to `.gitignore` since its copy was made.
                if let Some(dir) = &bucket.dir {
                    ledger.hide_from_git(&bucket, dir, &snapshot.name)?;
                }
                // The journal's copy is only sealed, and a snap leaves a plain one.
                if bucket.kind_of(&snapshot.name).is_none()
                    && let Some((content, label)) = bucket.unsealed(&snapshot)
                {
                    let written = bucket.write_plain_copy(&snapshot.name, &content, label.mode);
                    written.doing_to("save a copy", path)?;
                }
                markers::place(ledger).doing("write there", SNAPSHOTS)?;
                return Ok(Some(self.relabel(bucket, snapshot)));
            }
            // A snap that was killed may have left this very copy.
            let left = bucket.find(&entry.version).and_then(|it| bucket.same_as(&it, &file));
            let snapshot = match left {
                Some(snapshot) => snapshot,
                None => {
                    let (snapshot, staged) = ledger.stage_copy(&bucket, &file)?;
                    copy = Some(staged);
                    snapshot
                }
            };
            entry.version = snapshot.version.clone();
            entry.snapshot = Some(snapshot);
            SnapOutcome::Saved
        } else {
            entry.reason = Some(ABSENT.to_owned());
            SnapOutcome::Absent
        };
        bucket.advance(&mut entry, impact);

        let saved = entry.snapshot.as_ref().map(|snapshot| snapshot.version.clone());
        let version = entry.version.clone();
        let prune = bucket.push(entry, Some(self.keep), None);
        let dropped = prune.as_deref().and_then(Version::of_copy);
        let change = Change { copy, prune, ..Change::of_newest_entry(bucket) };
        Ok(Some((
            Snapped { path: path.clone(), outcome, saved, version, dropped, reason },
            Some(change),
        )))
    }

    /// No edit came after the last snap, so this one describes the same edit.
    fn relabel(&self, mut bucket: Bucket<'a>, snapshot: Snapshot) -> (Snapped, Option<Change<'a>>) {
        let impact = match bucket.entries.last().map(|entry| entry.event) {
            Some(Event::Edit(earlier)) => earlier.max(self.options.impact),
            _ => self.options.impact,
        };
        let is_relabelled = bucket.relabel(Some(impact), self.options.summary.as_deref());
        let file = Snapped {
            path: bucket.path.clone(),
            outcome: SnapOutcome::Unchanged,
            saved: Some(snapshot.version.clone()),
            version: bucket.version(),
            dropped: None,
            reason: None,
        };
        // An entry written by hand gains the mode, without which a rollback would not be exact.
        let earlier = bucket.entries.last_mut().and_then(|entry| entry.snapshot.replace(snapshot));
        let gains_mode = earlier.is_some_and(|earlier| earlier.mode.is_none());
        // The file is known to be the same now, so a rollback need not warn of the first snap's age.
        let was_stale = staleness(&bucket).is_some();
        if let Some(entry) = bucket.entries.last_mut().filter(|_| was_stale) {
            entry.ts = manifest::timestamp();
        }
        let mut change = Change::of_newest_entry(bucket);
        change.row.take_if(|_| !is_relabelled);
        (file, (is_relabelled || gains_mode || was_stale).then_some(change))
    }
}

fn newest_copy_if_same(bucket: &Bucket, file: &Reader) -> Option<Snapshot> {
    let entry = bucket.entries.last().filter(|entry| entry.event != Event::Rollback)?;
    bucket.same_as(entry.snapshot.as_ref()?, file)
}
