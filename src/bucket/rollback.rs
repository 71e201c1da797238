//! Putting files back.

use std::path::Path;

use serde::Serialize;

use super::commit::{Change, Restore};
use super::compare::count_lines;
use super::copies::{Bucket, Verified};
use super::ledger::{Ledger, settled_store};
use super::manifest::{ABSENT, Entry, Event, Snapshot};
use super::staleness::staleness;
use super::store::Store;
use super::version::{Revision, Version};
use crate::diff::{FileDiff, Impact};
use crate::disk::{self, Reader, RelPath, database};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::project::Project;

/// How to roll back.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RollbackOptions {
    /// Where to go back to. By default, each file's base.
    pub to: Option<Revision>,
    /// Why.
    pub summary: Option<String>,
    /// Accepts a copy that was altered after it was saved.
    pub force: bool,
    /// Reports what would happen, and writes nothing.
    pub dry_run: bool,
}

/// One file of a rollback.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RolledBack {
    /// The file.
    pub path: RelPath,
    /// False if the file was in that state already.
    pub changed: bool,
    /// The state that it is in now.
    pub restored: Revision,
    /// The version that the working file now has.
    pub version: Version,
    /// What holds the state that was replaced. Rolling back to it takes this rollback back.
    pub safety: Option<Revision>,
    /// How many lines were taken out. None unless the file changed, and is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<usize>,
    /// How many lines were put back. None unless the file changed, and is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<usize>,
    /// Where nothing changed: the newest intact copy that differs from the file, if any.
    pub differs: Option<Version>,
    /// Where nothing changed: the newest such copy that is older than `restored`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Version>,
}

struct Rollback<'a> {
    options: &'a RollbackOptions,
    store: &'a Store<'a>,
    /// A dry run has none.
    ledger: Option<&'a Ledger<'a>>,
    /// Unknown if the settings are broken, and then nothing is pruned.
    keep: Option<usize>,
    has_base: &'a dyn Fn(&RelPath) -> bool,
}

/// Puts files back, after saving each as it is now. With no paths, those of the last snap. A file stays
/// as it is unless `has_base` says that its bucket's base is the one to go by.
pub fn rollback(
    project: &Project,
    paths: &[impl AsRef<Path>],
    options: &RollbackOptions,
    has_base: &dyn Fn(&RelPath) -> bool,
) -> Result<Report<RolledBack>> {
    let keep = project.settings_or_warn().map(|settings| settings.keep);
    let store =
        if options.dry_run { Store::open_untouched(project) } else { settled_store(project) }?;
    let selected = match paths {
        [] => store.reselect(store.last_snap()?),
        _ => store.select(paths),
    };
    if options.dry_run || selected.files.is_empty() {
        let rollback = Rollback { options, store: &store, ledger: None, keep, has_base };
        return Ok(selected.then(|path| rollback.one(&path).map(Some)));
    }
    drop(store);
    let ledger = Ledger::open(project)?;
    let rollback =
        Rollback { options, store: &ledger.store, ledger: Some(&ledger), keep, has_base };
    Ok(selected.then(|path| rollback.one(&path).map(Some)))
}

impl Rollback<'_> {
    fn one(&self, path: &RelPath) -> Result<RolledBack> {
        let mut bucket = self.store.bucket(path)?;
        if !(self.has_base)(path) {
            let working = self.store.project.dir.reader_at(path).doing_to("read it", path)?;
            return Ok(unchanged(&bucket, Revision::Version(bucket.version()), working.as_ref()));
        }
        let restored = bucket.or_base(self.options.to.as_ref())?;
        let target = bucket.load(&restored, self.options.force)?;
        let root = &self.store.project.dir;
        let way = if target.is_some() { root.check_way(&path.parent()) } else { Ok(()) };
        // A FUSE mount gives each spelling its own inode, and the swap goes by the one that is listed.
        let working = way.and_then(|()| root.reader_at(&root.respell(path)));
        let working = working.doing_to("roll it back", path)?;

        if is_same(target.as_ref(), working.as_ref()).doing_to("read it", path)? {
            return Ok(unchanged(&bucket, restored, working.as_ref()));
        }

        if root.is_pinned(path) {
            return Err(Error::at(
                ErrorCode::Conflict,
                path,
                "conflict: another program has it open",
            )
            .hint("close that, then run the command again"));
        }
        if database::is_only_a_part(root, path) {
            let restore = self.store.project.command_on("restore", path, "");
            return Err(Error::at(
                ErrorCode::Blocked,
                path,
                "it is only a part of a database, which would not open",
            )
            .hint(format!("to take all of that from an earlier turn: {restore}")));
        }
        if target.as_ref().is_some_and(|target| target.snapshot.may_be_torn) {
            self.store.project.warn(format!("{path}: {}", disk::KEPT_CHANGING));
        }
        let stale = staleness(&bucket).filter(|_| self.options.to.is_none());
        let lines = count_lines(path, working.as_ref(), target.as_ref().map(|copy| &copy.file));
        let lines = lines.doing_to("read it", path)?;
        let default_summary = format!("Rolled back to {restored}");
        let summary = self.options.summary.as_deref().unwrap_or(&default_summary);
        let mut entry = Entry::new(bucket.version(), Event::Rollback, summary);
        entry.restored = Some(restored.clone());
        let mut copy = None;
        let safety = match (&working, self.ledger) {
            (None, _) => {
                entry.reason = Some(ABSENT.to_owned());
                None
            }
            (Some(file), _) if let Some(same) = retained_copy_of(&bucket, file) => {
                Some(entry.snapshot.insert(same).version.clone())
            }
            (Some(_), None) => Some(bucket.free_version(bucket.version())),
            (Some(file), Some(ledger)) => {
                let (snapshot, staged) = ledger.stage_copy(&bucket, file)?;
                copy = Some(staged);
                Some(entry.snapshot.insert(snapshot).version.clone())
            }
        };
        let latest = safety.clone().into_iter().fold(bucket.version(), Version::max);
        entry.version = bucket.free_version(latest.bump(Impact::Patch));
        let outcome =
            RolledBack::changed(path, restored, safety, entry.version.clone(), lines.as_ref());

        if let Some(ledger) = self.ledger {
            let spare = target.as_ref().map(|target| target.snapshot.name.as_str());
            let safety = entry.snapshot.clone();
            let prune = bucket.push(entry, self.keep, spare);
            let target = target.map(|target| {
                let mode = target.mode(working.as_ref());
                (target, mode)
            });
            let restore = Some(Restore { target, expected: working.map(|file| file.stat), safety });
            ledger.commit_one(Change {
                copy,
                prune,
                restore,
                ..Change::of_newest_entry(bucket)
            })?;
        }
        if let Some(age) = stale {
            self.store.project.warn(format!(
                "{path}: its last snap is {age}, so this takes back all that was done to it since"
            ));
        }
        Ok(outcome)
    }
}

impl RolledBack {
    pub(super) fn changed(
        path: &RelPath,
        restored: Revision,
        safety: Option<Version>,
        version: Version,
        diff: Option<&FileDiff>,
    ) -> Self {
        let text = diff.filter(|diff| !diff.binary);
        let safety = Some(safety.map_or(Revision::Absent, Revision::Version));
        Self {
            path: path.clone(),
            changed: true,
            restored,
            version,
            safety,
            removed: text.map(|diff| diff.removed),
            added: text.map(|diff| diff.added),
            differs: None,
            earlier: None,
        }
    }
}

/// The outcome for a file that is `restored` already, with where else it could go.
fn unchanged(bucket: &Bucket, restored: Revision, working: Option<&Reader>) -> RolledBack {
    let mut others = bucket.retained();
    others.retain(|copy| {
        working.is_none_or(|file| bucket.same_as(copy, file).is_none())
            && bucket.verify(copy.clone(), false).is_ok()
    });
    let differs = others.last().map(|copy| copy.version.clone());
    // What a rollback saved is the very edit that was taken back.
    let is_taken_back = |copy: &Snapshot| {
        bucket
            .entries
            .iter()
            .find(|entry| entry.names(&copy.name))
            .is_some_and(|entry| entry.event == Event::Rollback)
    };
    let older = others.into_iter().filter(|copy| !is_taken_back(copy)).map(|copy| copy.version);
    let earlier =
        older.filter(|older| matches!(&restored, Revision::Version(it) if older < it)).max();
    let (path, version) = (bucket.path.clone(), bucket.version());
    RolledBack {
        path,
        changed: false,
        restored,
        version,
        safety: None,
        removed: None,
        added: None,
        differs,
        earlier,
    }
}

/// Naming a copy that is already there lets a user try versions out without using up the window.
fn retained_copy_of(bucket: &Bucket, file: &Reader) -> Option<Snapshot> {
    bucket.retained().iter().rev().find_map(|copy| bucket.same_as(copy, file))
}

/// Whether the working file is in the state of `copy`, in bytes and mode. `None` is absent.
pub fn is_same(copy: Option<&Verified>, working: Option<&Reader>) -> std::io::Result<bool> {
    let (Some(copy), Some(file)) = (copy, working) else {
        return Ok(copy.is_none() && working.is_none());
    };
    let looks_same = (copy.file.stat.size, copy.mode(working)) == (file.stat.size, file.stat.mode);
    Ok(looks_same && file.hash()? == copy.hash)
}
