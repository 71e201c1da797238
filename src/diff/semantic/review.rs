//! A file's changed definitions, put into words.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Change, Kind, Severity};
use super::fallback::Fallback;
use crate::diff::Impact;
use crate::text;

/// With the verb that goes before it, a summary fits in 80 columns.
const SUMMARY_WIDTH: usize = 71;
/// Leaves room for the longest verb and the count of the rest.
const NAME_WIDTH: usize = 36;

/// What the semantic diff found in one file.
#[derive(Clone, Debug)]
pub struct Review {
    pub changes: Vec<Change>,
    pub fallback: Option<Fallback>,
}

impl From<Result<Vec<Change>, Fallback>> for Review {
    fn from(outcome: Result<Vec<Change>, Fallback>) -> Self {
        Self { fallback: outcome.as_ref().err().copied(), changes: outcome.unwrap_or_default() }
    }
}

impl Review {
    pub fn impact(&self) -> Impact {
        match self.changes.iter().map(|change| change.severity).max() {
            Some(Severity::Breaks) => Impact::Major,
            Some(Severity::Adds) => Impact::Minor,
            Some(Severity::None) | None => Impact::Patch,
        }
    }

    /// One line for each kind of change, but one for each signature that it shows.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (kind, changes) in by_kind(&self.changes) {
            let mut names = Vec::new();
            for change in changes {
                match (kind, &change.before, &change.after) {
                    (Kind::SignatureChanged, Some(before), Some(after)) => {
                        lines.push(format!("signature {}: {before} -> {after}", change.name));
                    }
                    _ => names.push(change.label()),
                }
            }
            if !names.is_empty() {
                lines.push(format!("{} {}", kind.verb(), names.join(", ")));
            }
        }
        lines
    }

    /// Names the gravest changes and counts the rest. It has no signatures, which can hold values.
    pub fn summary(&self) -> Option<String> {
        let mut gravest: Vec<_> = self.changes.iter().collect();
        gravest.sort_by_key(|change| std::cmp::Reverse(change.severity));
        // Overloads share a name, and so do a property's accessors.
        let mut seen = BTreeSet::new();
        gravest.retain(|change| seen.insert((change.kind, &change.name)));
        let naming = |count| sentence(&gravest[..count], gravest.len() - count);
        let fits = |line: &String| line.chars().count() <= SUMMARY_WIDTH;
        (1..=gravest.len().min(SUMMARY_WIDTH)).rev().map(naming).find(fits)
    }
}

fn sentence(named: &[&Change], unnamed: usize) -> String {
    let clause = |(kind, changes): (Kind, Vec<&Change>)| {
        let names: Vec<_> = changes.into_iter().map(|it| clipped(it.label())).collect();
        format!("{} {}", kind.verb(), names.join(", "))
    };
    let rest = (unnamed > 0).then(|| format!("{unnamed} more"));
    let clauses: Vec<_> =
        by_kind(named.iter().copied()).into_iter().map(clause).chain(rest).collect();
    clauses.join("; ")
}

fn clipped(name: String) -> String {
    if name.chars().count() <= NAME_WIDTH {
        return name;
    }
    name.chars().take(NAME_WIDTH - 1).chain(['…']).collect()
}

fn by_kind<'a>(changes: impl IntoIterator<Item = &'a Change>) -> BTreeMap<Kind, Vec<&'a Change>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        groups.entry(change.kind).or_default().push(change);
    }
    groups
}

impl Change {
    fn label(&self) -> String {
        let label = match (self.kind, &self.after) {
            (Kind::Renamed, Some(new_name)) => &format!("{} -> {new_name}", self.name),
            _ => &self.name,
        };
        text::printable(label).into_owned()
    }
}

impl Kind {
    fn verb(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Renamed => "renamed",
            Self::SignatureChanged => "changed signature of",
            Self::BodyChanged => "changed",
        }
    }
}
