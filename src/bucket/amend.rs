//! Relabelling a snap once the edit is known.

use std::path::Path;

use serde::Serialize;

use super::commit::Change;
use super::compare::{DiffOptions, compare};
use super::copies::Bucket;
use super::ledger::Ledger;
use super::manifest::Event;
use super::store::Store;
use super::version::Version;
use crate::diff::{FileDiff, Impact};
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
    /// Take the impact, and a summary if there is none, from the semantic diff.
    pub(crate) auto: bool,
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

/// Relabels the newest snap of a file.
pub fn amend(project: &Project, file: &Path, options: &AmendOptions) -> Result<Amended> {
    log::check_summary(options.summary.as_deref())?;
    project.settings()?;
    let path = Store::peek(project)?.select_one(file)?.path;
    let ledger = Ledger::open(project)?;
    let mut bucket = ledger.store.bucket(&path)?;

    let refuse = |why: &str, verb: &str, rest: &str| {
        let instead = project.command_on(verb, &path, rest);
        Err(Error::at(ErrorCode::CannotAmend, &path, why).hint(format!("try: {instead}")))
    };
    match bucket.entries.last().map(|entry| entry.event) {
        Some(Event::Initial) if options.impact.is_some() => {
            return refuse("a new file is INITIAL, and takes only a summary", "amend", "-m TEXT");
        }
        Some(Event::Rollback) => return refuse("its newest entry is a rollback", "snap", ""),
        _ => {}
    }
    let (impact, summary) = if options.auto { bucket.suggest_label()? } else { (None, None) };
    let summary = options.summary.as_deref().or(summary.as_deref());
    let changed = bucket.relabel(options.impact.or(impact), summary);
    let Some(entry) = bucket.entries.last().cloned() else {
        return refuse("its bucket has no entry to relabel", "snap", "");
    };
    if changed {
        ledger.commit_one(Change::of_newest_entry(bucket))?;
    }
    let impact = entry.event.to_string();
    Ok(Amended { path, changed, version: entry.version, impact, summary: entry.summary })
}

impl Bucket<'_> {
    /// What the edit since the newest entry suggests, less the parts that the entry cannot take.
    fn suggest_label(&self) -> Result<(Option<Impact>, Option<String>)> {
        let Some(newest) = self.entries.last() else { return Ok((None, None)) };
        let diff = compare(self, &DiffOptions { semantic: true, ..DiffOptions::default() })?;
        let impact = diff.as_ref().map(FileDiff::impact).unwrap_or_default();
        let summary = diff.filter(|_| newest.summary.is_empty()).map(|diff| diff.summary());
        Ok(((newest.event != Event::Initial).then_some(impact), summary))
    }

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
