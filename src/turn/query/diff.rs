//! A turn's changes, line by line.

use std::io;
use std::path::Path;

use super::changes::changes;
use crate::diff::{ChangeKind, Content, Detail, FileDiff, MAX_TEXT_SIZE, Side};
use crate::disk::RelPath;
use crate::error::{Context, Report, Result};
use crate::project::Project;
use crate::tree::{Objects, State};
use crate::turn::model::Turn;
use crate::turn::store::Reader;

/// The paths as written; with none, the root.
pub fn locate_all(project: &Project, paths: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
    match paths {
        [] => Ok(vec![RelPath::ROOT]),
        _ => paths.iter().map(|path| project.locate_as_written(path.as_ref())).collect(),
    }
}

/// What `turn` changed at or below any of `within`.
pub fn diff_turn(
    store: &Reader,
    turn: &Turn,
    within: &[RelPath],
    detail: Detail,
) -> Result<Report<FileDiff>> {
    let mut report = Report::default();
    for (path, changes) in changes(store, turn)?.worth_listing() {
        if !within.iter().any(|selected| path.is_within(selected)) {
            continue;
        }
        for change in changes {
            let diff = file_diff(&store.objects, path, [&change.before, &change.after], detail);
            if let Some(outcome) = diff.doing_to("read it", path).transpose() {
                report.push(outcome);
            }
        }
    }
    Ok(report)
}

pub fn kind(before: &State, after: &State) -> ChangeKind {
    match (before, after) {
        (State::Absent, _) => ChangeKind::Added,
        (_, State::Absent) => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    }
}

pub fn file_diff<'a>(
    objects: &Objects,
    path: &RelPath,
    states: [&State; 2],
    detail: impl Into<Detail<'a>>,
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
