//! Turns, as they are listed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::databases::{DatabaseChange, unsaved_in};
use super::diff::kind;
use super::sessions::Sessions;
use crate::clock;
use crate::diff::ChangeKind;
use crate::disk::RelPath;
use crate::process::Ending;
use crate::project::guard::Skip;
use crate::tree::Area;
use crate::turn::effects::{Changes, each_effect, fate_of};
use crate::turn::model::{Beyond, Diagnostic, FindingInfo, Left, Phase, Turn};
use crate::turn::store::{self, Reader};
use crate::turn::unit::Change;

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
    /// Every path that a plain undo can take back has gone back.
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
    pub id: String,
    #[serde(skip)]
    pub number: u32,
    pub tool: String,
    /// Its paths or its command line.
    pub detail: String,
    /// Whether it has been taken back apart from its turn.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    pub changes: Vec<PathChange>,
    #[serde(flatten)]
    pub others: OtherChanges,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beyond: Option<Beyond>,
}

impl CallInfo {
    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.others.paths_with(&self.changes)
    }
}

impl TurnInfo {
    /// What it changed, of any kind.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.others.paths_with(&self.changes)
    }
}

impl OtherChanges {
    fn paths_with<'a>(&'a self, changes: &'a [PathChange]) -> impl Iterator<Item = &'a RelPath> {
        let files = changes.iter().chain(&self.ignored).chain(&self.outside);
        files
            .map(|change| &change.path)
            .chain(self.git.iter().map(|change| &change.path))
            .chain(self.databases.iter().map(|change| &change.path))
    }
}

/// What was changed in ignored data, in git, outside the project, and in servers.
#[derive(Clone, Debug, Default, Serialize)]
pub struct OtherChanges {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<PathChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outside: Vec<PathChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<DatabaseChange>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GitChange {
    /// The git folder.
    pub path: RelPath,
    pub summary: String,
    /// Whether a commit, a branch or a stash went.
    pub lost: bool,
}

fn as_text<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(serializer)
}

/// One turn.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TurnInfo {
    /// Its number.
    pub id: u64,
    /// The project that it is of, where several are listed together.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_text")]
    pub(crate) root: Option<PathBuf>,
    /// When it began: RFC 3339, in local time.
    pub time: String,
    /// The same in nanoseconds since the epoch.
    #[serde(skip)]
    pub(crate) began: i64,
    /// The conversation that it is part of.
    pub session: String,
    /// The start of that, long enough to tell it from the others.
    #[serde(skip)]
    pub(crate) short_session: String,
    /// The host whose hook began it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<String>,
    /// Whether `ckpt watch` recorded it, which cannot tell who made a change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) author_unknown: bool,
    /// Whether the kernel told what its agent changed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) traced: bool,
    /// Why the tracer may have missed a change, or failed to save a file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) gaps: Vec<String>,
    /// Why the tracer made system calls fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refusal: Option<String>,
    /// The user's prompt.
    pub label: String,
    /// All that is kept of the prompt.
    pub prompt: String,
    /// Where it stands.
    pub state: TurnState,
    /// Whether some of it has been taken back, and some has not. With the state `Undone`, what is left
    /// needs the option `full`, or was never held.
    pub partly_undone: bool,
    /// Whether retention spares it.
    pub pinned: bool,
    /// How many steps it has had.
    pub steps: u32,
    /// Whether its changes could not be read. `changes` is then empty.
    pub damaged: bool,
    /// What it changed; for an open turn, so far.
    pub changes: Vec<PathChange>,
    #[serde(flatten)]
    pub(crate) others: OtherChanges,
    /// The named databases that were not saved, each with why.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) not_saved: BTreeMap<RelPath, Skip>,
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

pub fn describe(store: &Reader, sessions: &Sessions, turn: &Turn) -> TurnInfo {
    let (mut changes, mut by_call) = (Changes::default(), BTreeMap::<u32, Changes>::new());
    let mut undone = BTreeMap::new();
    let read = each_effect(store, turn.changed.then_some(turn), |effect| {
        if let Some(number) = effect.owner.call() {
            if turn.left == Left::Part && effect.is_work() {
                let fate = fate_of(turn, &effect, None);
                *undone.entry(number).or_insert(true) &= fate.is_undone() || fate.is_out_of_reach();
            }
            effect.clone().add_to(by_call.entry(number).or_default(), &store.objects)?;
        }
        effect.add_to(&mut changes, &store.objects)
    });
    if let Err(error) = &read {
        store.project.warn(error.to_string());
        changes = Changes::default();
        by_call.clear();
    }
    let calls = store.timeline.calls(turn.id).map(|call| {
        let (changes, others) =
            describe_changes(store, &by_call.remove(&call.number).unwrap_or_default());
        CallInfo {
            id: format!("{}.{}", turn.id, call.number),
            number: call.number,
            tool: call.tool.clone(),
            detail: store.detail_of(call).to_owned(),
            undone: undone.get(&call.number) == Some(&true),
            changes,
            others,
            beyond: call.beyond().cloned(),
        }
    });
    let (changes, others) = describe_changes(store, &changes);
    TurnInfo {
        id: turn.id,
        time: clock::local(turn.began).to_rfc3339(),
        session: turn.session.clone(),
        short_session: sessions.short_name(&turn.session).to_owned(),
        host: turn.origin.as_ref().map(|origin| origin.host.clone()),
        author_unknown: turn.is_author_unknown(),
        traced: turn.trace.is_some(),
        gaps: turn.gaps.iter().cloned().collect(),
        refusal: turn.refusal.clone(),
        root: None,
        began: turn.beginning(),
        label: store.label_of(turn),
        prompt: store.prompt_of(turn).to_owned(),
        state: match turn.phase {
            _ if turn.is_undone() => TurnState::Undone,
            Phase::Open => TurnState::Open,
            Phase::Done => TurnState::Done,
            Phase::Interrupted => TurnState::Interrupted,
        },
        partly_undone: matches!(turn.left, Left::Part | Left::Rest),
        pinned: turn.pinned,
        steps: turn.steps,
        damaged: read.is_err(),
        changes,
        others,
        not_saved: unsaved_in(store, turn),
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

fn describe_changes(store: &Reader, changes: &Changes) -> (Vec<PathChange>, OtherChanges) {
    let (mut listed, mut others) = (Vec::new(), OtherChanges::default());
    for (path, change) in changes.overall() {
        let list = match change.area {
            Area::Server => {
                others.databases.push(DatabaseChange::of(store, path, &change));
                continue;
            }
            Area::Source | Area::Data => &mut listed,
            Area::IgnoredData | Area::Buckets => &mut others.ignored,
            Area::Outside => &mut others.outside,
            Area::Git => continue,
        };
        let Change { before, after, unclear, .. } = change;
        let kind = kind(&before, &after);
        let skipped = before.skip().or(after.skip().filter(|_| kind == ChangeKind::Added));
        list.push(PathChange { path, kind, unclear, skipped });
    }
    let accounts = changes.git_accounts(&store.objects);
    for (path, account) in
        accounts.inspect_err(|error| store.project.warn(error.to_string())).unwrap_or_default()
    {
        others.git.push(GitChange {
            path,
            summary: account.summary(),
            lost: !account.lost.is_empty(),
        });
    }
    (listed, others)
}

/// Where the diff of a run that did not succeed is saved, if it is.
pub fn diagnostic_path(store: &Reader, turn: &Turn) -> Option<PathBuf> {
    turn.saved_diff()?;
    let folder = store::folder(store.project).ok()?;
    Some(folder.join(Diagnostic::FOLDER).join(Diagnostic::file_name(turn.id)))
}
