//! Looking at turns.

use std::io;
use std::path::Path;

use serde::Serialize;

use super::changes::{Changes, Edit};
use super::evidence::Diagnostic;
use super::findings::FindingInfo;
use super::store::TurnStore;
use super::timeline::{Origin, Phase, Turn, TurnRef};
use crate::clock;
use crate::diff::{ChangeKind, Content, Detail, FileDiff, MAX_TEXT_SIZE, Side};
use crate::disk::RelPath;
use crate::error::{Context, Report, Result};
use crate::process::Ending;
use crate::project::Project;
use crate::project::guard::Skip;
use crate::tree::{Delta, Objects, State};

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

impl Project {
    /// The retained turns of one session, or of all, newest first.
    pub fn turns(&self, session: Option<&str>) -> Result<Vec<TurnInfo>> {
        TurnStore::open(self)?.map_or(Ok(Vec::new()), |mut it| it.newest_turns(session, usize::MAX))
    }

    /// The newest turn, and the open findings of all.
    pub(crate) fn turn_status(&self) -> Result<(Option<TurnInfo>, Vec<FindingInfo>)> {
        let Some(mut store) = TurnStore::open(self)? else { return Ok(Default::default()) };
        // What keeps a project from being captured is often what the finding is about.
        let newest = store.newest_turns(None, 1).inspect_err(|error| self.warn(error.to_string()));
        Ok((newest.unwrap_or_default().pop(), store.open_findings()))
    }

    /// A turn's changes to `paths`, or to all, with `context` unchanged lines around each.
    pub fn diff_turn(
        &self,
        turn: TurnRef,
        paths: &[impl AsRef<Path>],
        context: usize,
    ) -> Result<Report<FileDiff>> {
        self.compare_turn(turn, paths, Detail::Lines { context })
    }

    pub(crate) fn compare_turn(
        &self,
        turn: TurnRef,
        paths: &[impl AsRef<Path>],
        detail: Detail,
    ) -> Result<Report<FileDiff>> {
        let within = self.locate_all(paths)?;
        let mut store = TurnStore::open_existing(self)?;
        if store.turn(turn)?.phase == Phase::Open {
            store.capture().and_then(|_| store.commit())?;
        }
        let changes = store.changes(&store.turn(turn)?)?;
        let selected =
            changes.worth_listing().filter(|(path, _)| within.iter().any(|it| path.is_within(it)));
        let edits = selected.flat_map(|(path, edits)| edits.iter().map(move |edit| (path, edit)));
        let edits = Report { files: edits.collect(), errors: Vec::new() };
        Ok(edits.then(|(path, edit)| {
            file_diff(&store.objects, path, [&edit.before, &edit.after], detail)
                .doing_to("read it", path)
        }))
    }

    /// A turn's number, its session, and the hook that began it.
    pub(crate) fn origin_of(&self, turn: TurnRef) -> Result<(u64, String, Option<Origin>)> {
        let turn = TurnStore::open_existing(self)?.turn(turn)?;
        let session = turn.origin.as_ref().and_then(|origin| origin.session.clone());
        Ok((turn.id, session.unwrap_or(turn.session), turn.origin))
    }

    /// The paths as written; with none, the root.
    pub(super) fn locate_all(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
        match paths {
            [] => Ok(vec![RelPath::ROOT]),
            _ => paths.iter().map(|path| self.locate_as_written(path.as_ref())).collect(),
        }
    }
}

impl TurnStore<'_> {
    fn newest_turns(&mut self, session: Option<&str>, most: usize) -> Result<Vec<TurnInfo>> {
        if self.timeline.newest_first(session).take(most).any(|turn| turn.phase == Phase::Open) {
            self.capture().and_then(|_| self.commit())?;
        }
        Ok(self.timeline.newest_first(session).take(most).map(|it| self.describe(it)).collect())
    }

    /// From first to last, each regular file that `turn` certainly changed.
    pub fn file_changes(&self, turn: &Turn) -> Result<Vec<Delta>> {
        let is_file = |state: &State| matches!(state, State::Absent | State::File { .. });
        let whole = |(path, edits): (RelPath, Vec<Edit>)| {
            let Edit { before, after, unclear } = Edit::spanning(&edits)?;
            (!unclear && is_file(&before) && is_file(&after)).then_some(Delta {
                path,
                before,
                after,
            })
        };
        Ok(self.changes(turn)?.edits.into_iter().filter_map(whole).collect())
    }

    fn describe(&self, turn: &Turn) -> TurnInfo {
        let changes = if turn.changed { self.changes(turn) } else { Ok(Changes::default()) };
        let changes = changes.inspect_err(|error| self.project.warn(error.to_string()));
        let describe = |(path, edits): (&RelPath, &[Edit])| {
            let Edit { before, after, unclear } = Edit::spanning(edits)?;
            let kind = kind(&before, &after);
            let skipped = self.objects.unless_purged(before).skip();
            let skipped = skipped.or(after.skip().filter(|_| kind == ChangeKind::Added));
            Some(PathChange { path: path.clone(), kind, unclear, skipped })
        };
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
            damaged: changes.is_err(),
            changes: changes.unwrap_or_default().worth_listing().filter_map(describe).collect(),
            ending: turn.run.as_ref().and_then(|run| run.outcome).map(Ending::from),
            findings: turn.findings.iter().map(|finding| finding.describe(turn.id)).collect(),
            diagnostic: self.diagnostic_path(turn).map(|path| path.display().to_string()),
            diagnostic_note: match turn.diagnostic() {
                Some(Diagnostic::Missing(why)) => Some(why.clone()),
                _ => None,
            },
        }
    }
}

fn kind(before: &State, after: &State) -> ChangeKind {
    match (before, after) {
        (State::Absent, _) => ChangeKind::Added,
        (_, State::Absent) => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    }
}

pub fn file_diff(
    objects: &Objects,
    path: &RelPath,
    states: [&State; 2],
    detail: impl Into<Detail>,
) -> io::Result<Option<FileDiff>> {
    let detail = detail.into();
    let states = states.map(|state| objects.unless_purged(state.clone()));
    if !states.iter().all(|state| matches!(state, State::Absent | State::File { .. })) {
        let [before, after] = states.each_ref().map(|state| match state {
            State::Absent => "absent".to_owned(),
            State::File { .. } => "a file".to_owned(),
            State::Symlink { target } => format!("a symlink to {target}"),
            State::Folder { mode } => format!("a folder ({mode:o})"),
            State::Skipped { why, .. } => format!("skipped ({why})"),
        });
        let line = format!("{path} was {before}, and is now {after}");
        return Ok(Some(FileDiff::opaque(path, kind(&states[0], &states[1]), &line, detail)));
    }
    let [old, new] = states.map(|state| -> io::Result<_> {
        let State::File { id, mode, size } = state else { return Ok(None) };
        let content = match size {
            ..=MAX_TEXT_SIZE => Content::Bytes(objects.read(id)?),
            _ => Content::Large { size, hash: id.0.into() },
        };
        Ok(Some(Side { content, mode }))
    });
    Ok(FileDiff::between(path, old?.as_ref(), new?.as_ref(), detail))
}
