//! A file's changed definitions, put into words.

use std::collections::BTreeMap;

use super::change::{Change, Kind, Severity};
use super::fallback::Fallback;
use crate::diff::Impact;
use crate::text;

/// The characters that a summary spends on names, so that it fits a row of the log.
const SUMMARY_WIDTH: usize = 100;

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
        let mut room = SUMMARY_WIDTH;
        let named = gravest.into_iter().map_while(|change| {
            room = room.checked_sub(change.label().chars().count() + ", ".len())?;
            Some(change)
        });
        let (mut parts, mut unnamed) = (Vec::new(), self.changes.len());
        for (kind, changes) in by_kind(named) {
            let names: Vec<_> = changes.into_iter().map(Change::label).collect();
            unnamed -= names.len();
            parts.push(format!("{} {}", kind.verb(), names.join(", ")));
        }
        match unnamed {
            0 => {}
            _ if parts.is_empty() => parts.push(text::count(unnamed, "definition")),
            _ => parts.push(format!("{unnamed} more")),
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }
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
