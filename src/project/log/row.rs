//! One event in the log.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::cell;
use crate::clock;

pub const COLUMNS: [&str; 6] = ["Timestamp", "Version", "Impact", "File", "Snapshot", "Summary"];

const TIME: &str = "%Y-%m-%d %H:%M";

/// What a cell holds when there is nothing to say.
pub const NONE: &str = "-";

/// A row of `REVISION_LOG.md`, with the Markdown escapes taken off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogRow {
    /// Local time, to the minute.
    pub timestamp: String,
    /// The version that the file is at after the event, or `-`.
    pub version: String,
    /// `MAJOR`, `MINOR`, `PATCH`, or the kind of event.
    pub impact: String,
    /// The file, relative to the root.
    pub file: String,
    /// The copy that holds the file as it was, or `-`.
    pub snapshot: String,
    /// What the edit was for.
    pub summary: String,
}

impl LogRow {
    /// An event of now, with no version and no snapshot.
    pub(crate) fn new(impact: impl Display, file: impl Display, summary: &str) -> Self {
        Self {
            timestamp: clock::now().format(TIME).to_string(),
            version: NONE.to_owned(),
            impact: impact.to_string(),
            file: file.to_string(),
            snapshot: NONE.to_owned(),
            summary: summary.to_owned(),
        }
    }

    /// The same event at another time, in seconds since the epoch.
    pub(crate) fn at(self, time: i64) -> Self {
        Self { timestamp: clock::local(time).format(TIME).to_string(), ..self }
    }

    pub(super) fn is_same_event(&self, other: &Self) -> bool {
        (&self.timestamp, &self.version, &self.file)
            == (&other.timestamp, &other.version, &other.file)
    }

    pub(super) fn to_line(&self) -> String {
        let Self { timestamp, version, impact, file, snapshot, summary } = self;
        let cells = [timestamp, version, impact, file, snapshot, summary];
        line(cells.map(|given| cell::escape(given)))
    }

    /// The rows among `lines` that are about the same file as this one, and are just as ckpt would write them.
    pub(crate) fn siblings_in(&self, lines: &[String]) -> Vec<(usize, Self)> {
        let file = cell::escape(&self.file);
        let likely = lines.iter().enumerate().filter(|(_, line)| line.contains(&file));
        let is_sibling = |row: &Self, line: &str| row.file == self.file && row.to_line() == line;
        likely
            .filter_map(|(at, line)| {
                Some((at, Self::parse(line).filter(|row| is_sibling(row, line))?))
            })
            .collect()
    }

    /// Rows written by hand spell time in many ways, so a row is known by its version and impact.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let [timestamp, version, impact, file, snapshot, summary] =
            cell::split(line)?.try_into().ok()?;
        let number = version.trim_matches(['*', '`']).trim_start_matches(['v', 'V']);
        // A power cut can leave the ends of two rows, with zeros between them.
        let is_row = !line.contains('\0')
            && (version == NONE || number.starts_with(|c: char| c.is_ascii_digit()))
            && impact.contains(char::is_alphabetic)
            && timestamp.contains(|c: char| c.is_ascii_digit());
        is_row.then_some(Self { timestamp, version, impact, file, snapshot, summary })
    }
}

pub fn line(cells: [impl AsRef<str>; 6]) -> String {
    format!("| {} |", cells.each_ref().map(AsRef::as_ref).join(" | "))
}

pub fn is_header(line: &str) -> bool {
    cell::split(line).is_some_and(|cells| {
        cells.iter().map(|cell| cell.to_lowercase()).eq(COLUMNS.map(str::to_lowercase))
    })
}

pub fn is_rule(line: &str) -> bool {
    let is_dashes = |cell: &String| !cell.is_empty() && cell.chars().all(|c| "-:".contains(c));
    // This is asked of every row in the log's tail, and nearly all are told by their first letter.
    line.trim_start_matches(['|', ' ', '\t']).starts_with(['-', ':'])
        && cell::split(line).is_some_and(|cells| cells.iter().all(is_dashes))
}
