//! A turn's changes, line by line.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use super::secrets::privacy_in;
use crate::diff::{ChangeKind, Content, Detail, FileDiff, MAX_TEXT_SIZE, SYMLINK, Side};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::privacy::{is_env_or_kin, is_template};
use crate::project::{Project, leads_to};
use crate::server::Address;
use crate::text;
use crate::tree::{Area, Id, Objects, State};
use crate::turn::effects::Changes;
use crate::turn::store::{NAME, Reader};
use crate::turn::unit::Change;

/// The paths as written; with none, the root.
pub fn locate_all(project: &Project, paths: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
    match paths {
        [] => Ok(vec![RelPath::ROOT]),
        _ => paths.iter().map(|path| locate(project, path.as_ref())).collect(),
    }
}

/// A path as written, or a database's URL.
pub fn locate(project: &Project, argument: &Path) -> Result<RelPath> {
    match argument.to_str().filter(|text| Address::is_meant(text)) {
        Some(url) => Ok(parse_url(url)?.name()),
        None => project.locate_as_written(argument),
    }
}

pub fn parse_url(url: &str) -> Result<Address> {
    Address::parse(url).map_err(|why| {
        Error::usage(format!("the database's URL is not valid: {why}"))
            .hint("write it as postgres://USER:PASSWORD@HOST:PORT/NAME, or the same with mysql://")
    })
}

/// Like [`locate_all`], but a path may lie outside the project.
pub fn locate_anywhere(project: &Project, paths: &[impl AsRef<Path>]) -> Result<Vec<RelPath>> {
    let outside = |path: &Path| {
        Some(project.below_top(&leads_to(&std::path::absolute(path).ok()?)?)?.marked_outside())
    };
    let locate = |path: &Path| {
        locate(project, path).or_else(|error| match error.code() {
            ErrorCode::OutsideRoot => outside(path).ok_or(error),
            _ => Err(error),
        })
    };
    if paths.is_empty() {
        Ok(vec![RelPath::ROOT])
    } else {
        paths.iter().map(|path| locate(path.as_ref())).collect()
    }
}

/// A diff hides these contents under any name, so that `mv .env notes` does not show them.
fn content_of_env_files(changes: &Changes) -> HashSet<Id> {
    let of_env = changes.worth_listing().filter(|(path, _)| is_env_or_kin(path));
    let states =
        of_env.flat_map(|(_, changes)| changes).flat_map(|change| [&change.before, &change.after]);
    states.filter_map(content_of).collect()
}

fn content_of(state: &State) -> Option<Id> {
    match *state {
        State::File { id, size: 1.., .. } => Some(id),
        _ => None,
    }
}

/// Only source is shown line by line. The rest may be large or private, and is named.
pub fn diffs_of<'a>(
    store: &'a Reader,
    changes: &'a Changes,
    within: &'a [RelPath],
    detail: Detail<'a>,
) -> impl Iterator<Item = Result<FileDiff>> + 'a {
    let (objects, privacy) =
        (&store.objects, privacy_in(store, within, changes.turns.iter().copied()));
    let secrets = content_of_env_files(changes);
    let is_selected = |path: &RelPath| path.is_within_any(within);
    let selected = changes.worth_listing().filter(move |(path, _)| is_selected(path));
    let each =
        selected.flat_map(|(path, changes)| changes.iter().map(move |change| (path, change)));
    let files = each.filter_map(move |(path, Change { before, after, area, .. })| match area {
        Area::Source => {
            let diff = patch_for(objects, path, [before, after], detail).doing_to("read it", path);
            let is_copy = !is_template(path)
                && !privacy.is_named(path)
                && [before, after]
                    .into_iter()
                    .filter_map(content_of)
                    .any(|id| secrets.contains(&id));
            let censor = |diff: FileDiff| match is_copy {
                true => diff.without_content(),
                false => diff.censored(&privacy),
            };
            diff.map(|diff| diff.map(censor)).transpose()
        }
        Area::Git => None,
        _ => Some(Ok(named_diff(path, [before, after], detail))),
    });
    let repositories = match changes.git_accounts(objects).doing("read it", NAME) {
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

/// A path that changes its kind, or a symlink, is named in a line. To a patch program, the old one goes and
/// the new one comes.
fn patch_for(
    objects: &Objects,
    path: &RelPath,
    states: [&State; 2],
    detail: Detail,
) -> io::Result<Option<FileDiff>> {
    let is_other = |state: &&State| matches!(state, State::Symlink { .. } | State::Folder { .. });
    let diff = file_diff(objects, path, states, detail)?;
    let (Some(mut named), Detail::Lines { .. }) =
        (diff.clone().filter(|_| states.iter().any(is_other)), detail)
    else {
        return Ok(diff);
    };
    if states.iter().all(|state| state.skip().is_none()) {
        let [old, new] = [side(objects, states[0])?, side(objects, states[1])?];
        for half in [[old.as_ref(), None], [None, new.as_ref()]]
            .into_iter()
            .filter_map(|[old, new]| FileDiff::between(path, old, new, detail))
        {
            named.patch.extend(half.patch);
            (named.added, named.removed) = (named.added + half.added, named.removed + half.removed);
        }
    }
    Ok(Some(named))
}

fn side(objects: &Objects, state: &State) -> io::Result<Option<Side>> {
    Ok(match *state {
        State::File { id, mode, size: ..=MAX_TEXT_SIZE } => {
            Some(Side { content: Content::Bytes(objects.read(id)?), mode })
        }
        State::File { id, mode, size } => {
            Some(Side { content: Content::Large { size, hash: id.0.into() }, mode })
        }
        State::Symlink { ref target } => {
            Some(Side { content: Content::Bytes(target.to_vec()), mode: SYMLINK })
        }
        _ => None,
    })
}

/// Says that a file changed, and nothing of its content.
pub fn named_diff(path: &RelPath, states: [&State; 2], detail: Detail) -> FileDiff {
    let [before, after] = states.map(|state| match state {
        State::File { size, .. } => text::size(*size),
        _ => describe(state),
    });
    let what = match () {
        () if path.is_server() => "The dump of",
        () if path.is_outside() => "Outside the project,",
        () => "Data",
    };
    let line = match states.map(State::content) {
        [Some(old), Some(new)] if old == new => format!("{what} {path} has other permissions"),
        [Some(_), Some(_)] if before == after => {
            format!("{what} {path} has other content, and is still {after}")
        }
        [Some(_), Some(_)] => {
            format!("{what} {path} has other content, and went from {before} to {after}")
        }
        _ => format!("{what} {path} was {before}, and is now {after}"),
    };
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

pub fn file_diff(
    objects: &Objects,
    path: &RelPath,
    states: [&State; 2],
    detail: Detail,
) -> io::Result<Option<FileDiff>> {
    if !states.iter().all(|state| matches!(state, State::Absent | State::File { .. })) {
        let [before, after] = states.map(describe);
        let line = format!("{path} was {before}, and is now {after}");
        return Ok(Some(FileDiff::opaque(path, kind(states[0], states[1]), &line, detail)));
    }
    let [old, new] = states.map(|state| side(objects, state));
    Ok(FileDiff::between(path, old?.as_ref(), new?.as_ref(), detail))
}
