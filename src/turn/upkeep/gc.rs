//! Retention on request, and the stores of projects that are gone.

use std::path::Path;

use serde::Serialize;

use super::collect::{collect, require_whole_timeline};
use super::retention::{Occasion, Retention};
use super::space::{keep_reserve, make_room};
use crate::error::{Context, Error, Result};
use crate::project::{Project, stores};
use crate::text::count;
use crate::turn::run::trim_diagnostics;
use crate::turn::store::{self, Access, NAME, Transaction};

/// How to collect.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GcOptions {
    /// Covers every root that has turns, each by its own settings.
    pub all: bool,
    /// Applies the limits also to turns that deleted something in the last seven days.
    pub force: bool,
}

/// What a collection removed.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct GcReport {
    /// By how much the stored content shrank.
    pub bytes_freed: u64,
    /// Turns that retention let go of.
    pub turns_dropped: usize,
    /// Stores whose project is gone. They are left as they are.
    pub orphans: Vec<Orphan>,
    /// What could not be done.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

/// A turn store whose project is gone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Orphan {
    /// Where the project was, for display.
    pub root: String,
    /// The store's folder, for display.
    pub store: String,
}

/// Collects the project's `own` store and, if the options say so, all others.
pub fn gc(
    project: &Project,
    own: Result<Option<Transaction>>,
    options: &GcOptions,
) -> Result<GcReport> {
    let mut report = GcReport::default();
    let occasion = if options.force { Occasion::Forced } else { Occasion::Asked };
    // Catching up on killed commands takes room, and can wait until there is some.
    let own = own.or_else(|error| {
        if error.is_disk_full() { Transaction::open(project, Access::Write) } else { Err(error) }
    });
    let own = own.and_then(|store| report.collect(store, occasion));
    if !options.all {
        return own.map(|()| report);
    }
    report.errors.extend(own.err());
    let (own, others) =
        (store::folder(project)?, stores::all().doing("list them", "the turn stores")?);
    for folder in others.into_iter().filter(|folder| *folder != own) {
        if let Err(error) = collect_other(project, &folder, occasion, &mut report) {
            report.errors.push(error.explained(format!("in {}", folder.display())));
        }
    }
    Ok(report)
}

fn collect_other(
    project: &Project,
    folder: &Path,
    occasion: Occasion,
    report: &mut GcReport,
) -> Result<()> {
    let Some(root) = stores::root_of(folder).doing("read it", NAME)? else { return Ok(()) };
    let exists = root.try_exists().doing("look for it", root.display())?;
    let other = (exists && root.is_dir()).then(|| Project::open(&root)).transpose()?;
    match other.filter(|other| stores::folder_for(other.root()).as_deref() == Some(folder)) {
        Some(other) => {
            let collected = report.collect(Transaction::open(&other, Access::Write)?, occasion);
            for warning in other.take_warnings() {
                project.warn(format!("{}: {warning}", root.display()));
            }
            collected
        }
        None => {
            let (root, store) = (root.display().to_string(), folder.display().to_string());
            report.orphans.push(Orphan { root, store });
            Ok(())
        }
    }
}

impl GcReport {
    fn collect(&mut self, store: Option<Transaction>, occasion: Occasion) -> Result<()> {
        let Some(mut store) = store else { return Ok(()) };
        let turns: Vec<_> = store.timeline.turns.keys().copied().collect();
        let dropped = |store: &Transaction| {
            turns.iter().filter(|id| !store.timeline.turns.contains_key(id)).count()
        };
        let freed = apply_in_full(&mut store, occasion);
        keep_reserve(&store);
        match freed {
            Ok(freed) => {
                self.bytes_freed += freed;
                self.turns_dropped += dropped(&store);
                Ok(())
            }
            // Turns go before their data does, so they may be gone although that failed.
            Err(error) => Err(match store.forget_uncommitted().map(|()| dropped(&store)) {
                Ok(dropped @ 1..) => {
                    error.explained(format!("after dropping {}", count(dropped, "turn")))
                }
                _ => error,
            }),
        }
    }
}

/// Returns the number of bytes freed.
fn apply_in_full(store: &mut Transaction, occasion: Occasion) -> Result<u64> {
    let retention = Retention::new(store, occasion);
    if retention.is_disk_full {
        make_room(store).doing("make room in it", NAME)?;
    }
    let workshop = store.wait_for_workshop()?;
    require_whole_timeline(store)?;
    retention.drop_expired(store)?;
    let freed = collect(store, &workshop, retention)?;
    trim_diagnostics(store, store.timeline.head.limits.max_diagnostics_size)?;
    store.compact().map(|()| freed)
}
