//! The work that a user wants to hear of at once.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::changes::Changes;
use super::losses::lost_paths;
use super::stream::{effects, paths_changed_by};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::git_files::WORKTREES;
use crate::project::guard::Skip;
use crate::project::rebuildable::is_in_rebuildable;
use crate::text::count;
use crate::tree::{Area, State};
use crate::turn::model::Turn;
use crate::turn::store::{NAME, Reader, deposits};
use crate::turn::unit::{self, Change, Unit};

/// Deleting fewer files of source than this is everyday work.
const MANY_FILES: usize = 20;
/// It has to fit on a line.
const MOST_NAMED: usize = 3;

pub struct Alarm {
    /// One line that says what a turn has destroyed, and how to take that back.
    pub text: String,
    pub needs_full: bool,
}

/// `None` unless `turn` has destroyed much.
pub fn alarm(store: &Reader, turn: &Turn) -> Result<Option<Alarm>> {
    if !turn.stands() {
        return Ok(None);
    }
    let changes = effects(store, [turn])?;
    let (mut removed, mut overwritten, mut lost) = (Vec::new(), Vec::new(), Vec::new());
    let (mut deleted, mut discarded) = (Vec::new(), Vec::new());
    let reverted = reverted_by_git(store, turn).doing("read it", NAME)?;
    let mut unsaved = BTreeMap::new();
    for Harm { path, change: Change { before, after, area, .. }, is_overwritten, is_torn } in
        harms(store, turn, &changes).doing("read it", NAME)?
    {
        let list = match area {
            Area::Source if reverted.contains(&path) => &mut discarded,
            Area::Source if after == State::Absent => &mut deleted,
            _ if after == State::Absent => &mut removed,
            Area::Data | Area::IgnoredData if is_overwritten => &mut overwritten,
            _ => continue,
        };
        unsaved.extend(
            before
                .skip()
                .filter(|_| !before.stamp().is_some_and(|stamp| deposits::has(store, stamp)))
                .or(is_torn.then_some(Skip::Torn))
                .map(|why| (path.clone(), why)),
        );
        list.push(path);
    }
    // An ignored file such as `.env` is source to ckpt, and has no copy in git.
    if deleted.len() < MANY_FILES {
        removed.extend(
            deleted
                .drain(..)
                .filter(|path| store.project.git_would_ignore(path) && !is_in_rebuildable(path)),
        );
    }
    let mut needs_full = !overwritten.is_empty() || removed.iter().any(RelPath::is_outside);
    for (folder, account) in changes.git_accounts(&store.objects).doing("read it", NAME)? {
        needs_full |= !account.lost.is_empty() && (!account.is_gone || folder.is_outside());
        let place = Some(folder.parent())
            .filter(|place| !place.is_root() && place.name() != WORKTREES.as_bytes());
        let place = place.map(|place| format!(" in {place}")).unwrap_or_default();
        lost.extend(account.lost.iter().map(|what| format!("{what}{place}")));
    }
    let mut emptied = Vec::new();
    for (name, Change { before, after, .. }) in
        changes.overall().filter(|(name, _)| name.is_server())
    {
        let losses = || store.objects.summary(&before)?.losses_in(&store.objects.summary(&after)?);
        if after == State::Absent {
            unsaved.extend(
                before
                    .skip()
                    .filter(|&why| why != Skip::NotYetSaved)
                    .map(|why| (name.clone(), why)),
            );
            removed.push(name);
        } else if let Some(losses) = losses() {
            emptied.push(format!("changed {name} ({losses})"));
            needs_full = true;
        }
    }
    let deeds = [
        (!deleted.is_empty()).then(|| format!("deleted {}", count(deleted.len(), "file"))),
        named("discarded uncommitted work in", &discarded),
        named("removed", &removed),
        named("overwrote", &overwritten),
        named("lost", &lost),
    ];
    let deeds: Vec<_> = deeds.into_iter().flatten().chain(emptied.iter().cloned()).collect();
    let full = if needs_full { " --full" } else { "" };
    let undo = store.project.command(&format!("undo {}{full}", turn.id));
    let mut harmed = [&removed, &overwritten, &discarded, &deleted].into_iter().flatten();
    let is_any_saved =
        !lost.is_empty() || !emptied.is_empty() || harmed.any(|path| !unsaved.contains_key(path));
    let advice = match unsaved.values().next() {
        None => format!("to take that back: {undo}"),
        Some(_) if is_any_saved => {
            format!("not all of it was saved; to take back what was: {undo}")
        }
        Some(why) => format!("that is not protected ({why})"),
    };
    let text = format!("turn {} {}; {advice}", turn.id, deeds.join(", and "));
    Ok((!deeds.is_empty()).then_some(Alarm { text, needs_full }))
}

/// What was changed by a command such as `git reset --hard`, which leaves git no copy of it.
fn reverted_by_git(store: &Reader, turn: &Turn) -> io::Result<BTreeSet<RelPath>> {
    let mut paths = BTreeSet::new();
    for call in store.timeline.calls(turn.id).filter(|call| call.reading.discards_work) {
        paths.extend(paths_changed_by(store, call)?);
    }
    Ok(paths)
}

/// A change to a file that was there, or to a database.
struct Harm {
    path: RelPath,
    change: Change,
    is_overwritten: bool,
    /// Its copy from before is of no one moment.
    is_torn: bool,
}

/// What only moved is none. What happens to a database's log happens to the database.
fn harms(store: &Reader, turn: &Turn, changes: &Changes) -> io::Result<Vec<Harm>> {
    let lost =
        lost_paths(&changes.overall().map(|(path, change)| change.at(path)).collect::<Vec<_>>());
    let stretches: BTreeMap<_, _> = changes
        .wholes
        .values()
        .flat_map(|(_, whole)| whole.parts.iter().map(|part| (part, whole.stretch)))
        .collect();
    let mut harms = Vec::new();
    for (path, change) in
        changes.overall().filter(|(_, change)| !matches!(change.area, Area::Git | Area::Server))
    {
        if matches!(change.before, State::Absent | State::Folder { .. })
            || change.after == State::Absent && !lost.contains(&path)
        {
            continue;
        }
        let stretch = stretches.get(&path);
        let then = store.objects.view(stretch.map_or(turn.before, |stretch| stretch.from));
        let Unit { kind, root } = unit::held_at(then, &path)?;
        let is_overwritten = matches!(change.area, Area::Data | Area::IgnoredData)
            && match stretch {
                Some(stretch) => kind.is_overwritten(stretch.ends(&store.objects), &root)?,
                None => change.after.size() <= change.before.size(),
            };
        let is_torn = change.before.skip() == Some(Skip::Torn) || kind.is_torn(then, &root)?;
        if root == path {
            harms.push(Harm { path, change, is_overwritten, is_torn });
        } else if is_overwritten && !changes.by_path.contains_key(&root) {
            let main = then.state(&root)?;
            harms.push(Harm {
                path: root,
                change: Change { before: main.clone(), after: main, ..change },
                is_overwritten,
                is_torn,
            });
        }
    }
    Ok(harms)
}

fn named(verb: &str, things: &[impl ToString]) -> Option<String> {
    let names: Vec<_> = things.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    match things.len().checked_sub(MOST_NAMED) {
        _ if things.is_empty() => None,
        None | Some(0) => Some(format!("{verb} {}", names.join(", "))),
        Some(more) => Some(format!("{verb} {} and {more} more", names.join(", "))),
    }
}
