//! Relabelling a snap once the edit is known.

use std::path::Path;

use serde::Serialize;

use super::commit::Change;
use super::copies::Bucket;
use super::manifest::Event;
use super::store::{Ledger, Store};
use super::version::{Impact, Version};
use crate::disk::RelPath;
use crate::error::{Error, ErrorCode, Result};
use crate::project::{Project, log};

/// What to change in a label. What is `None` stays.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AmendOptions {
    /// The impact that the edit turned out to have.
    pub impact: Option<Impact>,
    /// What the edit was for.
    pub summary: Option<String>,
}

/// A label after an amend.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Amended {
    /// The file.
    pub path: RelPath,
    /// Whether the label is another than before.
    pub changed: bool,
    /// The version that the working file now has.
    pub version: Version,
    /// `MAJOR`, `MINOR`, `PATCH` or `INITIAL`.
    pub impact: String,
    /// The summary.
    pub summary: String,
}

impl Project {
    /// Relabels the newest snap of a file.
    pub fn amend(&self, file: impl AsRef<Path>, options: &AmendOptions) -> Result<Amended> {
        log::check_summary(options.summary.as_deref())?;
        self.settings()?;
        let path = Store::peek(self)?.select_one(file.as_ref())?.path;
        let ledger = Ledger::open(self)?;
        let mut bucket = ledger.store.bucket(&path)?;

        let refuse = |why: &str, verb: &str, rest: &str| {
            let instead = self.command_on(verb, &path, rest);
            Err(Error::at(ErrorCode::CannotAmend, &path, why).hint(format!("try: {instead}")))
        };
        match bucket.entries.last().map(|entry| entry.event) {
            Some(Event::Initial) if options.impact.is_some() => {
                return refuse(
                    "a new file is INITIAL, and takes only a summary",
                    "amend",
                    "-m TEXT",
                );
            }
            Some(Event::Rollback) => return refuse("its newest entry is a rollback", "snap", ""),
            _ => {}
        }
        let changed = bucket.relabel(options.impact, options.summary.as_deref());
        let Some(entry) = bucket.entries.last().cloned() else {
            return refuse("its bucket has no entry to relabel", "snap", "");
        };
        if changed {
            ledger.commit_one(Change::of_newest_entry(bucket))?;
        }
        let impact = entry.event.to_string();
        Ok(Amended { path, changed, version: entry.version, impact, summary: entry.summary })
    }
}

impl Bucket<'_> {
    /// Gives the newest entry another impact or summary, and says whether that changed it.
    pub(super) fn relabel(&mut self, impact: Option<Impact>, summary: Option<&str>) -> bool {
        let Some((newest, earlier)) = self.entries.split_last() else { return false };
        let before = match &newest.snapshot {
            Some(snapshot) => snapshot.version.clone(),
            None => earlier.last().map_or(Version::FIRST, |entry| entry.version.clone()),
        };
        let mut entry = newest.clone();
        if let Some(impact) = impact.filter(|&impact| Event::Edit(impact) != entry.event) {
            // By hand, an entry may name an older copy, and versions must keep rising.
            let before = earlier.iter().map(|it| it.version.clone()).fold(before, Version::max);
            (entry.event, entry.version) =
                (Event::Edit(impact), self.free_version(before.bump(impact)));
        }
        if let Some(summary) = summary {
            summary.clone_into(&mut entry.summary);
        }
        let is_changed = (entry.event, &entry.summary) != (newest.event, &newest.summary);
        self.entries.pop();
        self.entries.push(entry);
        is_changed
    }
}
