//! Findings, and the needs-human state.
//!
//! That state is not stored: a project is in it while any turn has an open finding. A finding goes
//! into the same line of the timeline as the end of its turn, so no kill can part the two.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::evidence::{Finding, FindingKind, OwedRows};
use super::record::BeginOptions;
use super::store::TurnStore;
use super::timeline::{Phase, Turn};
use crate::bucket;
use crate::disk::{RelPath, StoredPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::project::log::{self, LogRow};
use crate::text::count;

/// Of one turn. Each is a row in the log, and a formatter let loose can touch every file.
const MAX_FINDINGS: usize = 1000;

/// A finding, as it is shown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FindingInfo {
    pub turn: u64,
    pub kind: FindingKind,
    pub path: Option<RelPath>,
    pub detail: String,
    pub acknowledged: bool,
}

impl fmt::Display for FindingInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "turn {}: ", self.turn)?;
        self.path.iter().try_for_each(|path| write!(f, "{path}: "))?;
        f.write_str(&self.detail)
    }
}

impl Finding {
    pub fn at(kind: FindingKind, path: &RelPath, detail: impl Into<String>) -> Self {
        Self { path: Some(StoredPath(path.clone())), ..Self::new(kind, detail.into()) }
    }

    pub fn incomplete(cause: impl fmt::Display) -> Self {
        Self::new(FindingKind::AuditIncomplete, format!("the audit was not completed: {cause}"))
    }

    fn new(kind: FindingKind, detail: String) -> Self {
        Self { kind, path: None, detail, acknowledged: false }
    }

    pub fn describe(&self, turn: u64) -> FindingInfo {
        let Self { kind, path, detail, acknowledged } = self.clone();
        FindingInfo { turn, kind, path: path.map(|it| it.0), detail, acknowledged }
    }
}

impl Turn {
    pub(super) fn open_findings(&self) -> impl Iterator<Item = FindingInfo> {
        self.findings.iter().filter(|it| !it.acknowledged).map(|it| it.describe(self.id))
    }
}

impl Project {
    /// What nobody has acknowledged, oldest first.
    pub(crate) fn open_findings(&self) -> Result<Vec<FindingInfo>> {
        Ok(TurnStore::open(self)?.map(|store| store.open_findings()).unwrap_or_default())
    }

    /// Clears those of `seen` that are still open, and returns them. One that came while the person
    /// was reading stays.
    pub(crate) fn acknowledge(
        &self,
        seen: &[FindingInfo],
        note: Option<&str>,
    ) -> Result<Vec<FindingInfo>> {
        let mut store = TurnStore::open_existing(self)?;
        if store.joined_run().is_some() {
            let why = "a command under `ckpt run` cannot acknowledge findings";
            return Err(Error::new(ErrorCode::NeedsHuman, why).hint("leave that to a person"));
        }
        let mut cleared = Vec::new();
        for seen in seen.chunk_by(|a, b| a.turn == b.turn) {
            let id = seen[0].turn;
            store.update_turn(id, |turn| {
                for finding in turn.findings.iter_mut().filter(|it| seen.contains(&it.describe(id)))
                {
                    finding.acknowledged = true;
                    cleared.push(finding.describe(id));
                }
            });
        }
        if !cleared.is_empty() {
            let note = note.map(|note| format!(": {note}")).unwrap_or_default();
            let summary = format!("Acknowledged {}{note}", count(cleared.len(), "finding"));
            store.owe([LogRow::new(log::ACK, log::NONE, &summary)]);
        }
        store.commit().map(|()| cleared)
    }

    pub(crate) fn needs_human(&self, findings: usize) -> Error {
        let why = format!("needs-human: {} for a person to look at", count(findings, "finding"));
        Error::new(ErrorCode::NeedsHuman, why)
            .hint(format!("a person clears it with `{}`", self.command("ack")))
    }
}

impl TurnStore<'_> {
    pub fn open_findings(&self) -> Vec<FindingInfo> {
        self.timeline.turns.values().flat_map(Turn::open_findings).collect()
    }

    /// Only a person clears needs-human, so findings that damage took leave one in their place.
    pub(super) fn stand_in_for_lost_findings(&mut self) -> Result<()> {
        if self.journal.lost_findings == 0 {
            return Ok(());
        }
        let now = self.timeline.head.checkpoint.map_or_else(|| self.capture(), Ok)?;
        let label = "findings whose record was lost".to_owned();
        let id = self.open_turn(self.own_session(), &BeginOptions { label, key: None }, now);
        self.update_turn(id, |turn| turn.phase = Phase::Interrupted);
        let lost = count(std::mem::take(&mut self.journal.lost_findings), "open finding");
        let detail = format!("damage to the timeline took {lost}; see {}", log::FILE);
        self.add_findings(id, vec![Finding::new(FindingKind::AuditIncomplete, detail)]);
        self.commit_durably()
    }

    /// An audit that is tried again adds nothing twice.
    pub(super) fn add_findings(&mut self, id: u64, mut findings: Vec<Finding>) {
        let Some(turn) = self.timeline.turns.get(&id) else { return };
        if findings.len() > MAX_FINDINGS {
            // What is merely not allowed is the least grave, and so the first to go unlisted.
            findings.sort_by_key(|finding| finding.kind == FindingKind::OutsideAllow);
            let more = findings.drain(MAX_FINDINGS..).count();
            let detail = format!("and {more} more; see `ckpt diff --turn {id}`");
            findings.push(Finding::new(FindingKind::Unlisted, detail));
        }
        let mut known: BTreeSet<_> =
            turn.findings.iter().map(|it| (it.kind, it.path.clone())).collect();
        findings.retain(|finding| known.insert((finding.kind, finding.path.clone())));
        if findings.is_empty() {
            return;
        }
        if turn.run.is_none() {
            let (found, list) =
                (count(findings.len(), "finding"), self.project.command("findings"));
            self.project.warn(format!("turn {id} has {found}; see `{list}`"));
        }
        self.owe(findings.iter().map(|Finding { path, detail, .. }| {
            let file = path.as_ref().map_or(log::NONE.to_owned(), |path| path.0.to_string());
            LogRow::new(log::FINDING, file, &format!("Turn {id}: {detail}"))
        }));
        self.update_turn(id, |turn| turn.findings.extend(findings));
    }

    fn owe(&mut self, rows: impl IntoIterator<Item = LogRow>) {
        let none_yet = || OwedRows { since: self.project.log_length(), rows: Vec::new() };
        self.timeline.head.owed.get_or_insert_with(none_yet).rows.extend(rows);
    }

    /// It can be repeated. Says whether the log has them now.
    pub(super) fn write_owed_rows(&self) -> bool {
        let Some(OwedRows { since, rows }) = &self.timeline.head.owed else { return true };
        let _buckets = bucket::hold_buckets(self.project);
        let written = self.project.append_rows(rows, *since).doing("append", log::FILE);
        let missing = count(rows.len(), "row");
        written
            .inspect_err(|error| self.project.warn(format!("{error}; it lacks {missing}")))
            .is_ok()
    }
}
