//! The work that a user wants to hear of at once.

use std::collections::HashSet;

use super::changes::{Change, Changes};
use super::effects::effects;
use super::git_account::{LOST_REPOSITORY, git_accounts};
use crate::disk::{RelPath, database};
use crate::error::{Context, Result};
use crate::text::count;
use crate::tree::{Area, State};
use crate::turn::model::Turn;
use crate::turn::store::{NAME, Reader};

/// Deleting fewer files of source than this is everyday work.
const MANY_FILES: usize = 20;
/// It has to fit on a line.
const MOST_NAMED: usize = 3;

/// One line that says what `turn` has destroyed and how to take that back, if it is much.
pub fn alarm(store: &Reader, turn: &Turn) -> Result<Option<String>> {
    if !turn.changed || turn.undone {
        return Ok(None);
    }
    let changes = effects(store, [turn])?;
    let (mut removed, mut overwritten, mut lost) = (Vec::new(), Vec::new(), Vec::new());
    let (mut deleted, mut is_all_saved) = (0, true);
    for (path, Change { before, after, area, .. }) in harmful(&changes) {
        is_all_saved &= area == Area::Git || before.skip().is_none();
        match area {
            Area::Git => {}
            Area::Source if after == State::Absent => deleted += 1,
            _ if after == State::Absent => removed.push(path),
            // A file that has grown was most likely added to.
            _ if after.size() > before.size() => {}
            Area::Data | Area::IgnoredData => overwritten.push(path),
            Area::Source | Area::Outside => {}
        }
    }
    for (_, account) in git_accounts(&store.objects, &changes).doing("read it", NAME)? {
        lost.extend(account.lost);
    }

    let is_repository_gone = lost.iter().any(|it| it == LOST_REPOSITORY);
    let needs_full = !overwritten.is_empty()
        || !lost.is_empty() && !is_repository_gone
        || removed.iter().any(RelPath::is_outside);
    let deeds = [
        (deleted >= MANY_FILES).then(|| format!("deleted {}", count(deleted, "file"))),
        named("removed", &removed),
        named("overwrote", &overwritten),
        named("lost", &lost),
    ];
    let deeds: Vec<_> = deeds.into_iter().flatten().collect();
    let full = if needs_full { " --full" } else { "" };
    let undo = store.project.command(&format!("undo {}{full}", turn.id));
    let offer = match is_all_saved {
        true => "to take that back",
        false => "not all of it was saved; to take back what was",
    };
    Ok((!deeds.is_empty())
        .then(|| format!("turn {} {}; {offer}: {undo}", turn.id, deeds.join(", and "))))
}

/// The changes to files that were there, less those that only moved, and a database's logs.
fn harmful(changes: &Changes) -> impl Iterator<Item = (RelPath, Change)> {
    let new = changes.overall().filter(|(_, change)| change.before == State::Absent);
    let arrived: HashSet<_> = new.filter_map(|(_, change)| change.after.content()).collect();
    changes.overall().filter(move |(path, Change { before, .. })| {
        !matches!(before, State::Absent | State::Folder { .. })
            && !before.content().is_some_and(|id| arrived.contains(&id))
            && database::owner_at(path).is_none()
    })
}

fn named(verb: &str, things: &[impl ToString]) -> Option<String> {
    let names: Vec<_> = things.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    match things.len().checked_sub(MOST_NAMED) {
        _ if things.is_empty() => None,
        None | Some(0) => Some(format!("{verb} {}", names.join(", "))),
        Some(more) => Some(format!("{verb} {} and {more} more", names.join(", "))),
    }
}
