//! The work that a user wants to hear of at once.

use std::collections::{BTreeSet, HashMap};
use std::io;

use super::changes::{Change, Changes, paths_changed_by};
use super::effects::effects;
use super::git_account::git_accounts;
use crate::disk::{RelPath, database};
use crate::error::{Context, Result};
use crate::shell::discards_uncommitted_work;
use crate::text::count;
use crate::tree::{Area, Objects, State};
use crate::turn::model::{CallKind, Turn};
use crate::turn::store::{NAME, Reader};

/// Deleting fewer files of source than this is everyday work.
const MANY_FILES: usize = 20;
/// How many bytes of a database are searched for its rows.
const MOST_READ: u64 = 16 << 20;
/// It has to fit on a line.
const MOST_NAMED: usize = 3;

/// One line that says what `turn` has destroyed and how to take that back, if it is much.
pub fn alarm(store: &Reader, turn: &Turn) -> Result<Option<String>> {
    if !turn.changed || turn.undone {
        return Ok(None);
    }
    let changes = effects(store, [turn])?;
    let (mut removed, mut overwritten, mut lost) = (Vec::new(), Vec::new(), Vec::new());
    let (mut deleted, mut discarded, mut is_all_saved) = (Vec::new(), Vec::new(), true);
    let reverted = reverted_by_git(store, turn).doing("read it", NAME)?;
    for (path, Change { before, after, area, .. }) in harmful(&changes) {
        is_all_saved &= area == Area::Git || before.skip().is_none();
        match area {
            Area::Git => {}
            Area::Source if reverted.contains(&path) => discarded.push(path),
            Area::Source if after == State::Absent => deleted.push(path),
            _ if after == State::Absent => removed.push(path),
            Area::Data | Area::IgnoredData
                if has_lost_content(&store.objects, [&before, &after]) =>
            {
                overwritten.push(path);
            }
            Area::Data | Area::IgnoredData | Area::Source | Area::Outside => {}
        }
    }
    // An ignored file such as `.env` is source to ckpt, and has no copy in git.
    if deleted.len() < MANY_FILES {
        removed.extend(deleted.drain(..).filter(|path| store.project.git_would_ignore(path)));
    }
    let mut needs_full = !overwritten.is_empty() || removed.iter().any(RelPath::is_outside);
    for (folder, account) in git_accounts(&store.objects, &changes).doing("read it", NAME)? {
        needs_full |= !account.lost.is_empty() && !account.is_gone();
        let place = Some(folder.parent()).filter(|it| !it.is_root());
        let place = place.map(|it| format!(" in {it}")).unwrap_or_default();
        lost.extend(account.lost.iter().map(|it| format!("{it}{place}")));
    }
    let deeds = [
        (!deleted.is_empty()).then(|| format!("deleted {}", count(deleted.len(), "file"))),
        named("discarded uncommitted work in", &discarded),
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

/// What was changed by a command such as `git reset --hard`, which leaves git no copy of it.
fn reverted_by_git(store: &Reader, turn: &Turn) -> io::Result<BTreeSet<RelPath>> {
    let mut paths = BTreeSet::new();
    for call in store.timeline.calls(turn.id).filter(|call| call.kind == CallKind::Command) {
        if discards_uncommitted_work(&call.detail, store.project.root()) {
            paths.extend(paths_changed_by(store, call)?);
        }
    }
    Ok(paths)
}

/// The changes to files that were there, less those that only moved, and a database's logs.
fn harmful(changes: &Changes) -> impl Iterator<Item = (RelPath, Change)> {
    let mut arrived = HashMap::<_, usize>::new();
    for (_, change) in changes.overall().filter(|(_, change)| change.before == State::Absent) {
        *arrived.entry(change.after.content()).or_default() += 1;
    }
    let mut has_moved = move |before: &State| {
        let left = before.content().and_then(|id| arrived.get_mut(&Some(id)));
        left.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    };
    changes.overall().filter(move |(path, Change { before, .. })| {
        !matches!(before, State::Absent | State::Folder { .. })
            && database::owner_at(path).is_none()
            && !has_moved(before)
    })
}

/// A file that has grown was most likely added to. So was a database that has all its rows.
fn has_lost_content(objects: &Objects, states @ [before, after]: [&State; 2]) -> bool {
    let fullness = |state: &State| {
        let id = state.content().filter(|_| database::could_have_size(state.size()))?;
        let mut start = vec![0; state.size().min(MOST_READ) as usize];
        // The copy stops, with an error, once this is full.
        let _ = objects.copy_to(id, &mut &mut start[..]);
        database::Fullness::of(&start)
    };
    if after.size() != before.size() {
        return after.size() < before.size();
    }
    match states.map(fullness) {
        [Some(old), Some(new)] => new.rows < old.rows || new.free_pages > old.free_pages,
        _ => true,
    }
}

fn named(verb: &str, things: &[impl ToString]) -> Option<String> {
    let names: Vec<_> = things.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    match things.len().checked_sub(MOST_NAMED) {
        _ if things.is_empty() => None,
        None | Some(0) => Some(format!("{verb} {}", names.join(", "))),
        Some(more) => Some(format!("{verb} {} and {more} more", names.join(", "))),
    }
}
