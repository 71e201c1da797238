//! Saving what a call names outside the root, before the call and after it.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::actors::{is_idle, of_call};
use super::dating::date;
use super::limits::{data_allowance, recording_limits};
use super::ownership::{Actor, Role, Sighting, decide};
use super::targets::secure;
use super::testimony::consult;
use crate::disk::{Dir, Obstacle, RelPath};
use crate::project::Project;
use crate::project::guard::{Skip, is_dependency};
use crate::project::rebuildable::is_rebuildable;
use crate::shell::{Effect, Target};
use crate::sys;
use crate::text::some_of;
use crate::tree::outside::Room;
use crate::tree::{Checkpoint, Id, Overlay, outside};
use crate::turn::model::{Call, CallState, Owner, Owners};
use crate::turn::store::Reader;

/// `before`, with the present state of those `targets` that lie outside. What it has already stays.
pub fn with_targets(
    store: &Reader,
    before: Checkpoint,
    targets: &[Target],
) -> io::Result<Checkpoint> {
    let (project, paths) = (store.project, paths_outside(store.project, targets));
    warn_of_what_is_out_of_reach(project, targets);
    if paths.is_empty() {
        return Ok(before);
    }
    let is_linkable = |target: &&Target| {
        target.effect == Effect::Delete || target.effect == Effect::Write && target.path.is_dir()
    };
    let mut can_wait = paths_outside(project, targets.iter().filter(is_linkable));
    can_wait.sort();
    let room = Room {
        size: recording_limits(store).data.budget,
        at_once: data_allowance(store),
        can_wait: &can_wait,
    };
    let mut states = outside::save(project, &store.objects, &paths, room)?;
    warn_of_what_did_not_fit(project, &paths, &states);
    let unsaved = states.iter().filter(|(_, state)| state.skip() == Some(Skip::NotYetSaved));
    let unsaved = unsaved
        .filter_map(|(path, state)| Some((path.marked_outside(), state.stamp()?, true)))
        .collect();
    states.extend(Overlay::clone(&*store.objects.outside(before)?));
    secure(store, with_owners(store, before, states)?, targets, unsaved)
}

fn with_owners(store: &Reader, base: Checkpoint, states: Overlay) -> io::Result<Checkpoint> {
    let top = sys::is_superuser().then(|| Dir::open_top(store.project.top())).transpose()?;
    let owner_of = |path: &RelPath| Some(top.as_ref()?.stat_path(path).ok()??.owner);
    store.objects.with_outside_owned(base, states, owner_of)
}

/// The same for a call that is over already. Its targets can be named, but they cannot go back.
pub fn with_missed_targets(
    store: &Reader,
    before: Checkpoint,
    targets: &[Target],
) -> io::Result<Checkpoint> {
    let paths = paths_outside(store.project, targets);
    if paths.is_empty() {
        return Ok(before);
    }
    store.objects.with_outside(before, outside::missed(store.project, &store.objects, &paths)?)
}

/// What has become of the paths that were saved before `call`.
pub fn outside_after(store: &Reader, call: &Call) -> io::Result<Option<Id>> {
    if call.before.outside.is_none() || call.state == CallState::Denied {
        return Ok(call.before.outside);
    }
    // Damage to one call's record must not keep every later event from being recorded.
    let Ok(earlier) = store.objects.outside(call.before) else { return Ok(None) };
    let states = outside::save_again(
        store.project,
        &store.objects,
        &earlier,
        recording_limits(store).data.budget.min(data_allowance(store)),
    )?;
    Ok(with_owners(store, call.before, states)?.outside)
}

/// Whose the changes to those paths are, now that `call` has ended. `earlier` is its record until now.
pub fn outside_owners(store: &Reader, call: &Call, earlier: Option<&Call>) -> io::Result<Owners> {
    let [before, after] = call.checkpoints().map(|checkpoint| store.objects.view(checkpoint));
    let deltas = before.diff_outside(after.checkpoint)?;
    let was_in_background =
        earlier.is_some_and(|earlier| matches!(earlier.state, CallState::Background { .. }));
    let mut actors = vec![actor_outside(store, call, was_in_background)?];
    for rival in store.timeline.turns_at_work().filter(|turn| turn.id != call.turn) {
        for other in store
            .timeline
            .calls(rival.id)
            .filter(|other| other.before.outside.is_some() && other.state != CallState::Denied)
        {
            let actor =
                actor_outside(store, other, matches!(other.state, CallState::Background { .. }))?;
            actors.extend(Some(actor).filter(|actor| {
                matches!(actor.role, Role::Edit(_))
                    && actor.ended.is_none_or(|ended| ended > call.began)
            }));
        }
    }
    let times = date(store.project, &deltas, call.began);
    let mut owners = Vec::new();
    for (delta, when) in deltas.iter().zip(times) {
        // A command that went to the background has been looked at once already.
        let is_known = |earlier: &&Call| {
            earlier.after.is_some_and(|then| {
                store.objects.view(then).state(&delta.path).is_ok_and(|state| state == delta.after)
            })
        };
        let known = earlier
            .filter(is_known)
            .and_then(|earlier| Some(earlier.outside_owners.as_ref()?.get(&delta.path)));
        owners.push((
            &delta.path,
            known.unwrap_or_else(|| {
                decide(&actors, delta, when, &Sighting::default()).as_seen_by(call.turn)
            }),
        ));
    }
    Ok(Owners::new(owners.into_iter(), Owner::User))
}

/// Outside the project, a call is known to be at work only on the paths that it names.
fn actor_outside(store: &Reader, call: &Call, is_in_background: bool) -> io::Result<Actor> {
    let named = store.objects.outside(call.before)?.keys().map(RelPath::marked_outside).collect();
    let role = if is_in_background { Role::Background } else { Role::Edit(named) };
    let ended = match call.state {
        CallState::Done { at } | CallState::Lapsed { at } => Some(at),
        _ => None,
    };
    let said = consult(call);
    let is_reported = matches!(call.state, CallState::Done { .. }) || said.ended.is_some();
    let is_doubted = !is_reported && store.timeline.turns.get(&call.turn).is_some_and(is_idle);
    Ok(Actor { started: said.started, ended, is_doubted, ..of_call(store, call, role) })
}

fn paths_outside<'t>(
    project: &Project,
    targets: impl IntoIterator<Item = &'t Target>,
) -> Vec<RelPath> {
    let outside = targets.into_iter().filter(|target| !target.path.starts_with(project.root()));
    outside.filter_map(|target| project.below_top(&target.path)).collect()
}

/// On Windows, no way leads from the top to a network share, and a volume that is mounted in a folder passes for a link.
fn warn_of_what_is_out_of_reach(project: &Project, targets: &[Target]) {
    if !cfg!(windows) {
        return;
    }
    let is_behind_link = |way: RelPath| {
        let folder = Dir::open_top(project.top()).and_then(|top| top.descend(&way.parent()));
        folder.is_err_and(|error| Obstacle::behind(&error).is_some())
    };
    let is_out_of_reach = |path: &&Path| {
        !path.starts_with(project.root())
            && path.exists()
            && project.below_top(path).is_none_or(is_behind_link)
    };
    let paths = targets.iter().map(|target| &*target.path).filter(is_out_of_reach);
    let named: Vec<_> = paths.map(Path::display).collect();
    if !named.is_empty() {
        let place = "on a network share or a volume with no letter";
        project.warn(format!("{}: {place}, so not saved before a call", some_of(named)));
    }
}

/// A change inside a folder that was skipped whole goes unseen, so an undo cannot be left to say so.
fn warn_of_what_did_not_fit(project: &Project, targets: &[RelPath], states: &Overlay) {
    let skipped = states.iter().filter(|(_, state)| state.skip() == Some(Skip::OverBudget));
    let at_or_above =
        |(path, _): (&RelPath, _)| Vec::from_iter(path.ancestors().chain([path.clone()]));
    let incomplete: BTreeSet<_> = skipped.flat_map(at_or_above).collect();
    let mut named: Vec<_> = targets.iter().filter(|path| incomplete.contains(path)).collect();
    named.dedup();
    named.retain(|path| !is_dependency(path.name()) && !is_rebuildable(path.name(), true));
    if !named.is_empty() {
        let why = if project.is_late() { "time ran out" } else { "max_data_size limits that" };
        project.warn(format!(
            "{}: not saved in full before a call; {why}",
            some_of(named.into_iter().map(RelPath::shown_outside)),
        ));
    }
}
