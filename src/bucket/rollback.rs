//! Putting files back.

use std::path::Path;

use serde::Serialize;

use super::commit::{Change, Restore};
use super::copies::{Bucket, Verified};
use super::ledger::{Ledger, settled_store};
use super::manifest::{ABSENT, Entry, Event, Snapshot};
use super::store::Store;
use super::version::{Revision, Version};
use crate::diff::Impact;
use crate::disk::{self, Reader, RelPath};
use crate::error::{Context, Report, Result};
use crate::project::{Project, log};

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
    /// Where nothing changed: the newest intact copy that differs from the file, if any.
    pub differs: Option<Version>,
}

struct Rollback<'a> {
    options: &'a RollbackOptions,
    store: &'a Store<'a>,
    /// A dry run has none.
    ledger: Option<&'a Ledger<'a>>,
    /// Unknown if the settings are broken, and then nothing is pruned.
    keep: Option<usize>,
}

/// Puts files back, after saving each as it is now. With no paths, those of the last snap.
pub fn rollback(
    project: &Project,
    paths: &[impl AsRef<Path>],
    options: &RollbackOptions,
) -> Result<Report<RolledBack>> {
    log::check_summary(options.summary.as_deref())?;
    let keep = project.settings_or_warn().map(|settings| settings.keep);
    let store =
        if options.dry_run { Store::open_untouched(project) } else { settled_store(project) }?;
    let selected = match paths {
        [] => store.reselect(store.last_snap()?),
        _ => store.select(paths),
    };
    if options.dry_run || selected.files.is_empty() {
        let rollback = Rollback { options, store: &store, ledger: None, keep };
        return Ok(selected.then(|path| rollback.one(&path).map(Some)));
    }
    drop(store);
    let ledger = Ledger::open(project)?;
    let rollback = Rollback { options, store: &ledger.store, ledger: Some(&ledger), keep };
    Ok(selected.then(|path| rollback.one(&path).map(Some)))
}

impl Rollback<'_> {
    fn one(&self, path: &RelPath) -> Result<RolledBack> {
        let mut bucket = self.store.bucket(path)?;
        let restored = bucket.or_base(self.options.to.as_ref())?;
        let target = bucket.load(&restored, self.options.force)?;
        let root = &self.store.project.dir;
        let way = if target.is_some() { root.check_way(&path.parent()) } else { Ok(()) };
        let working = way.and_then(|()| root.reader_at(path)).doing_to("roll it back", path)?;

        let mut outcome = RolledBack {
            path: path.clone(),
            changed: !is_same(target.as_ref(), working.as_ref()).doing_to("read it", path)?,
            restored: restored.clone(),
            version: bucket.version(),
            safety: None,
            differs: None,
        };
        if !outcome.changed {
            let differs = |copy: &Snapshot| {
                working.as_ref().is_none_or(|file| bucket.same_as(copy, file).is_none())
                    && bucket.verify(copy.clone(), false).is_ok()
            };
            outcome.differs = bucket.retained().into_iter().rfind(differs).map(|copy| copy.version);
            return Ok(outcome);
        }

        if target.as_ref().is_some_and(|target| target.snapshot.may_be_torn) {
            self.store.project.warn(format!("{path}: {}", disk::KEPT_CHANGING));
        }
        let default_summary = format!("Rolled back to {restored}");
        let summary = self.options.summary.as_deref().unwrap_or(&default_summary);
        let mut entry = Entry::new(bucket.version(), Event::Rollback, summary);
        entry.restored = Some(restored);
        let mut copy = None;
        let safety = match (&working, self.ledger) {
            (None, _) => {
                entry.reason = Some(ABSENT.to_owned());
                None
            }
            (Some(file), _) if let Some(same) = retained_twin(&bucket, file) => {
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
        outcome.version = entry.version.clone();
        outcome.safety = Some(safety.map_or(Revision::Absent, Revision::Version));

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
        Ok(outcome)
    }
}

/// Naming a copy that is already there lets a user try versions out without using up the window.
fn retained_twin(bucket: &Bucket, file: &Reader) -> Option<Snapshot> {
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
