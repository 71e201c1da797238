//! A turn's changes, line by line.

use std::io;
use std::path::Path;

use super::changes::{Change, Changes};
use super::git_account::git_accounts;
use crate::diff::{ChangeKind, Content, Detail, FileDiff, MAX_TEXT_SIZE, Side};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::Project;
use crate::text;
use crate::tree::{Area, Objects, State};
use crate::turn::store::NAME;

/// The paths as written; with none, the root.
pub fn locate_all(project: &Project, paths: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
    match paths {
        [] => Ok(vec![RelPath::ROOT]),
        _ => paths.iter().map(|path| project.locate_as_written(path.as_ref())).collect(),
    }
}

/// Only source is shown line by line. The rest may be large or private, and is named.
pub fn diffs_of<'a>(
    objects: &'a Objects,
    changes: &'a Changes,
    within: &'a [RelPath],
    detail: Detail<'a>,
) -> impl Iterator<Item = Result<FileDiff>> + 'a {
    let is_selected = |path: &RelPath| within.iter().any(|selected| path.is_within(selected));
    let selected = changes.worth_listing().filter(move |(path, _)| is_selected(path));
    let each =
        selected.flat_map(|(path, changes)| changes.iter().map(move |change| (path, change)));
    let files = each.filter_map(move |(path, Change { before, after, area, .. })| match area {
        Area::Source => {
            file_diff(objects, path, [before, after], detail).doing_to("read it", path).transpose()
        }
        Area::Git => None,
        _ => Some(Ok(named_diff(path, [before, after], detail))),
    });
    let repositories = match git_accounts(objects, changes).doing("read it", NAME) {
        Ok(accounts) => {
            accounts.into_iter().filter(|(path, _)| is_selected(path)).map(Ok).collect()
        }
        Err(error) => vec![Err(error)],
    };
    files.chain(repositories.into_iter().map(move |account| {
        let (path, account) = account?;
        let line = format!("{path}: {}", account.summary());
        Ok(FileDiff::opaque(&path, ChangeKind::Modified, &line, detail))
    }))
}

/// Says that a file changed, and nothing of its content.
pub fn named_diff(path: &RelPath, states: [&State; 2], detail: Detail) -> FileDiff {
    let [before, after] = states.map(|state| match state {
        State::File { size, .. } => text::size(*size),
        _ => describe(state),
    });
    let what = if path.is_outside() { "Outside the project," } else { "Data" };
    let line = format!("{what} {path} was {before}, and is now {after}");
    FileDiff::opaque(path, kind(states[0], states[1]), &line, detail)
}

fn describe(state: &State) -> String {
    match state {
        State::Absent => "absent".to_owned(),
        State::File { .. } => "a file".to_owned(),
        State::Symlink { target } => format!("a symlink to {target}"),
        State::Folder { mode } => format!("a folder ({mode:o})"),
        State::Skipped { why, .. } => format!("skipped ({why})"),
    }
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
        let [before, after] = states.each_ref().map(describe);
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
