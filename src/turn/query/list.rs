//! Turns, as they are listed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::changes::{Change, Changes, each_delta};
use super::diff::kind;
use crate::clock;
use crate::diff::ChangeKind;
use crate::disk::RelPath;
use crate::process::Ending;
use crate::project::guard::Skip;
use crate::turn::model::{Diagnostic, FindingInfo, Phase, Turn};
use crate::turn::store::{self, Reader};

/// Where a turn stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TurnState {
    /// Still being recorded.
    Open,
    /// Ended.
    Done,
    /// Closed by ckpt, because nobody ended it.
    Interrupted,
    /// Every path that can go back has.
    Undone,
}

/// A path that a turn changed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PathChange {
    /// The path.
    pub path: RelPath,
    /// How it changed.
    pub kind: ChangeKind,
    /// Someone else may have made the change.
    pub unclear: bool,
    /// Why it cannot be taken back, if it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Skip>,
}

/// One use of a tool that can write.
#[derive(Clone, Debug, Serialize)]
pub struct CallInfo {
    /// `7.2` for the second call of turn 7.
    id: String,
    tool: String,
    /// Its paths or its command line.
    detail: String,
    changes: Vec<PathChange>,
}

/// One turn.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TurnInfo {
    /// Its number.
    pub id: u64,
    /// When it began: RFC 3339, in local time.
    pub time: String,
    /// The conversation that it is part of.
    pub session: String,
    /// The user's prompt.
    pub label: String,
    /// Where it stands.
    pub state: TurnState,
    /// Whether retention spares it.
    pub pinned: bool,
    /// How many steps it has had.
    pub steps: u32,
    /// Whether its changes could not be read. `changes` is then empty.
    pub damaged: bool,
    /// What it changed; for an open turn, so far.
    pub changes: Vec<PathChange>,
    pub(crate) calls: Vec<CallInfo>,
    /// For a run that has ended.
    #[serde(flatten)]
    pub(crate) ending: Option<Ending>,
    pub(crate) findings: Vec<FindingInfo>,
    /// The saved diff of a run that did not succeed.
    pub(crate) diagnostic: Option<String>,
    /// Why there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) diagnostic_note: Option<String>,
}

pub fn describe(store: &Reader, turn: &Turn) -> TurnInfo {
    let (mut changes, mut by_call) = (Changes::default(), BTreeMap::<u32, Changes>::new());
    let read = each_delta(store, turn.changed.then_some(turn), |delta, owner| {
        if let Some(number) = owner.call() {
            by_call.entry(number).or_default().add(delta.clone(), owner);
        }
        changes.add(delta, owner);
    });
    if let Err(error) = &read {
        store.project.warn(error.to_string());
        (changes, by_call) = Default::default();
    }
    let calls = store.timeline.calls(turn.id).map(|call| CallInfo {
        id: format!("{}.{}", turn.id, call.number),
        tool: call.tool.clone(),
        detail: call.detail.clone(),
        changes: describe_changes(store, &by_call.remove(&call.number).unwrap_or_default()),
    });
    TurnInfo {
        id: turn.id,
        time: clock::local(turn.began).to_rfc3339(),
        session: turn.session.clone(),
        label: turn.label.clone(),
        state: match turn.phase {
            _ if turn.undone => TurnState::Undone,
            Phase::Open => TurnState::Open,
            Phase::Done => TurnState::Done,
            Phase::Interrupted => TurnState::Interrupted,
        },
        pinned: turn.pinned,
        steps: turn.steps,
        damaged: read.is_err(),
        changes: describe_changes(store, &changes),
        calls: calls.collect(),
        ending: turn.run.as_ref().and_then(|run| run.outcome).map(Ending::from),
        findings: turn.findings.iter().map(|finding| finding.describe(turn.id)).collect(),
        diagnostic: diagnostic_path(store, turn).map(|path| path.display().to_string()),
        diagnostic_note: match turn.diagnostic() {
            Some(Diagnostic::Missing(why)) => Some(why.clone()),
            _ => None,
        },
    }
}

fn describe_changes(store: &Reader, changes: &Changes) -> Vec<PathChange> {
    let describe = |(path, Change { before, after, unclear })| {
        let kind = kind(&before, &after);
        let skipped = store.objects.unless_purged(before).skip();
        let skipped = skipped.or(after.skip().filter(|_| kind == ChangeKind::Added));
        PathChange { path, kind, unclear, skipped }
    };
    changes.overall().map(describe).collect()
}

/// Where the diff of a run that did not succeed is saved, if it is.
pub fn diagnostic_path(store: &Reader, turn: &Turn) -> Option<PathBuf> {
    turn.saved_diff()?;
    let folder = store::folder(store.project).ok()?;
    Some(folder.join(Diagnostic::FOLDER).join(Diagnostic::file_name(turn.id)))
}
