//! The automatic journal: a turn's edits become bucket entries and log rows, at no cost in tokens.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::list::file_diff;
use super::store::TurnStore;
use super::timeline::{Phase, Turn, TurnRef};
use crate::bucket::{PastEdit, PastFile};
use crate::diff::{Detail, FileDiff, Impact};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::Project;
use crate::project::log::{self, LogRow};
use crate::text::count;
use crate::tree::{Delta, State};

/// A turn that changes more is a generator's or a formatter's work, and gets one row.
const MAX_FILES: usize = 50;
/// The agent waits for its hook, so the files that are left after this long get line counts.
const PARSING_TIME: Duration = Duration::from_secs(2);

impl Turn {
    pub(super) fn is_to_be_journalled(&self) -> bool {
        self.origin.is_some() && self.phase != Phase::Open && self.changed && self.limits.journal
    }
}

impl Project {
    /// Journals the files that an ended turn changed and no snap of it covers. Repeating it adds
    /// nothing, because a file's own row covers it.
    pub(super) fn journal_turn(&self, number: u64) -> Result<()> {
        let store = TurnStore::open_existing(self)?;
        let turn = store.turn(TurnRef::Number(number))?;
        let Some(origin) = turn.origin.as_ref().filter(|_| turn.is_to_be_journalled()) else {
            return Ok(());
        };
        let rows = self.rows_since(origin.log_length).doing("read it", log::FILE)?;
        let covered: HashSet<_> = rows
            .iter()
            .filter(|row| !log::OF_TURNS.contains(&&*row.impact))
            .map(|row| &row.file)
            .collect();
        let mut deltas = store.file_changes(&turn)?;
        deltas.retain(|delta| !covered.contains(&delta.path.to_string()));

        let guards = self.guards(&self.settings().unwrap_or_default())?;
        let is_ignored = |path: &RelPath| {
            guards.exclusion_of_named(&self.dir, path, false).is_some()
                || self.git_would_ignore(path)
        };
        let kept: Vec<_> =
            deltas.iter().filter(|it| !is_ignored(&it.path)).take(MAX_FILES + 1).collect();
        if kept.len() > MAX_FILES {
            let summary = format!("Turn {number}: see ckpt diff --turn {number}");
            let row = LogRow::new(Impact::Patch, count(deltas.len(), "file"), &summary);
            let is_there = rows.iter().any(|earlier| earlier.summary == summary);
            return if is_there { Ok(()) } else { self.record_row(row).doing("append", log::FILE) };
        }
        let started = Instant::now();
        let detail = || Detail::new(0, started.elapsed() < PARSING_TIME);
        let edits = kept.into_iter().map(|delta| describe(&store, delta, detail()));
        let edits = edits.collect::<Result<Vec<_>>>()?;
        if edits.is_empty() {
            return Ok(());
        }
        self.record_past_edits(&edits, |hash, sink| store.objects.copy_to(hash.into(), sink))
    }
}

fn describe(store: &TurnStore, delta: &Delta, detail: Detail) -> Result<PastEdit> {
    let Delta { path, before, after } = delta;
    let diff =
        file_diff(&store.objects, path, [before, after], detail).doing_to("read it", path)?;
    let impact = diff.as_ref().map(FileDiff::impact).unwrap_or_default();
    let summary = diff.map_or_else(|| "Edited".to_owned(), |diff| diff.summary());
    let before = match *before {
        State::File { id, mode, size } => Some(PastFile { hash: id.0.into(), mode, size }),
        _ => None,
    };
    Ok(PastEdit { path: path.clone(), before, impact, summary })
}
