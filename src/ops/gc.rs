//! Retention for this project's stores, and for those of all others.

use super::erase::erase_turns;
use crate::bucket;
use crate::clock::{self, DAY_SECONDS};
use crate::error::Result;
use crate::project::{Project, stores};
use crate::text::{shell_word, some_of};
use crate::turn::upkeep::{self, Other};
use crate::turn::{Access, GcOptions, GcReport, Transaction, open};

pub fn gc(project: &Project, options: &GcOptions) -> Result<GcReport> {
    let mut report = GcReport::default();
    // Catching up on killed commands takes room, and can wait until there is some.
    let own = open::if_any(project, Access::Write).or_else(|error| {
        if error.is_disk_full() { Transaction::open(project, Access::Write) } else { Err(error) }
    });
    match own.and_then(|store| report.collect(store, options)) {
        Err(error) if !options.all => return Err(error),
        own => report.errors.extend(own.err()),
    }
    if options.all {
        each_other(project, &mut report, |other, report| match &other.project {
            Some(its) if !its.is_gone() => {
                let collected = report.collect(Transaction::open(its, Access::Write)?, options);
                for warning in its.take_warnings() {
                    project.warn(format!("{}: {warning}", other.root.display()));
                }
                collected.and_then(|()| other.withdraw_announcement())
            }
            _ => announce_or_remove(other, options.force, report).map(drop),
        })?;
    }
    match expire_buckets(project) {
        Ok(freed) => report.bytes_freed += freed,
        Err(error) => report.errors.push(error),
    }
    Ok(report)
}

/// Broken settings expire nothing.
pub(super) fn expire_buckets(project: &Project) -> Result<u64> {
    let Ok(settings) = project.settings() else { return Ok(0) };
    bucket::expire_journal_buckets(project, settings.turns.max_age.0)
}

/// Applies retention where no turn ends any more. What it has to say is a warning of `project`'s.
pub(super) fn tend_others(project: &Project) -> Result<()> {
    let (mut report, mut announced) = (GcReport::default(), Vec::new());
    each_other(project, &mut report, |other, report| match &other.project {
        Some(its) if !its.is_gone() => {
            other.withdraw_announcement()?;
            let retained_at = other.timeline()?.head.upkeep.retained_at;
            if clock::now().timestamp().abs_diff(retained_at) < DAY_SECONDS.unsigned_abs() {
                return Ok(());
            }
            let store = Transaction::open(its, Access::Write)?;
            store.map_or(Ok(()), |mut store| upkeep::apply_retention(&mut store))
        }
        _ => {
            let end = announce_or_remove(other, false, report)?;
            announced.extend(end.map(|end| (end, other.root.clone())));
            Ok(())
        }
    })?;
    if let Some((end, first)) = announced.iter().min() {
        let roots = some_of(announced.iter().map(|(_, root)| root.display()));
        let first = shell_word(first.as_os_str().as_encoded_bytes());
        project.warn(format!(
            "no longer there: {roots}; the turns are kept until {}. `ckpt --root {first} restore --missing` brings a project back, and `ckpt gc --adopt {first}` takes its turns to where it has moved",
            clock::shown(*end)
        ));
    }
    if !report.removed.is_empty() {
        let roots = some_of(report.removed.iter().map(|orphan| &orphan.root));
        project.warn(format!("removed the turns of what has been gone for max_age: {roots}"));
    }
    report.errors.iter().for_each(|error| project.warn(error.to_string()));
    Ok(())
}

/// A failure in one store does not keep the others from being seen to.
fn each_other(
    project: &Project,
    report: &mut GcReport,
    mut work: impl FnMut(&Other, &mut GcReport) -> Result<()>,
) -> Result<()> {
    for other in upkeep::others(project)? {
        let outcome = other.and_then(|other| {
            work(&other, report)
                .map_err(|error| error.explained(format!("in {}", other.folder.display())))
        });
        report.errors.extend(outcome.err());
    }
    Ok(())
}

/// If it is announced now for the first time, returns when the store is to go. The caller tells the user.
fn announce_or_remove(
    other: &Other,
    is_forced: bool,
    report: &mut GcReport,
) -> Result<Option<i64>> {
    let Some((project, lifetime)) = other.project.as_ref().zip(other.lifetime()?) else {
        report.orphans.push(other.as_orphan(None));
        return Ok(None);
    };
    if lifetime.is_over(is_forced) {
        let size = stores::size_of(&other.folder);
        erase_turns(project)?;
        report.bytes_freed += size;
        report.removed.push(other.as_orphan(None));
        return Ok(None);
    }
    report.orphans.push(other.as_orphan(Some(lifetime.end())));
    if lifetime.announced.is_some() {
        return Ok(None);
    }
    other.note_announcement().map(|()| Some(lifetime.end()))
}
