//! Saving what a command names in the project, where the checkpoint before it has not.

use std::io;

use super::limits::{data_allowance, recording_limits};
use crate::disk::{Kind, RelPath};
use crate::project::guard::Skip;
use crate::project::rebuildable::is_compiled;
use crate::shell::{Effect, Target};
use crate::tree::{self, Checkpoint, Objects, Overlay, Stamp, State};
use crate::turn::store::Reader;
use crate::turn::store::deposits::{self, Original};

/// Those of `targets` that lie in the project.
pub fn inside<'t>(
    store: &Reader,
    targets: &'t [Target],
) -> impl Iterator<Item = (RelPath, Effect)> + use<'t> {
    let root = store.project.root().to_owned();
    targets.iter().filter_map(move |target| {
        let below = target.path.strip_prefix(&root).ok()?;
        Some((
            RelPath::from_path(below).or(below.as_os_str().is_empty().then_some(RelPath::ROOT))?,
            target.effect,
        ))
    })
}

/// `head`, with the files in rebuildable places or in the cloud that are named one by one, and with the data that had to wait.
pub fn with_named(store: &Reader, head: Checkpoint, all: &[Target]) -> io::Result<Checkpoint> {
    let (view, targets) = (store.objects.view(head), Vec::from_iter(inside(store, all)));
    let (mut room, mut named, mut unsaved) =
        (recording_limits(store).data.budget, Overlay::new(), Vec::new());
    for (path, effect) in &targets {
        let state = view.state(path)?;
        if matches!(state.skip(), Some(Skip::Gitignore | Skip::Dependency | Skip::InCloud)) {
            // As in `rm -r build/*`, which means all of the folder.
            let is_one_of_all = targets.contains(&(path.parent(), Effect::Empty));
            let file = store
                .project
                .dir
                .stat_path(path)
                .ok()
                .flatten()
                .filter(|stat| stat.kind == Kind::File && stat.size <= room);
            let is_at_risk = *effect != Effect::AddToLog && !is_compiled(path.name());
            if let Some(stat) = file.filter(|_| !is_one_of_all && is_at_risk) {
                room -= stat.size;
                named.insert(path.clone(), State::skipped(Skip::NotYetSaved, &stat));
                unsaved.push((
                    path.clone(),
                    Stamp::from(&stat),
                    *effect == Effect::Delete
                        && stat.size > data_allowance(store)
                        && !stat.is_placeholder,
                ));
            }
        } else if store.timeline.head.upkeep.has_unsaved_data && *effect != Effect::Vacate {
            let can_wait = !matches!(effect, Effect::Write | Effect::AddToLog) || state.is_folder();
            for (path, state) in view
                .all_in(path)?
                .into_iter()
                .filter(|(_, state)| state.skip() == Some(Skip::NotYetSaved))
            {
                unsaved.extend(state.stamp().map(|stamp| (path, stamp, can_wait)));
            }
        }
    }
    secure(store, store.objects.amended(head, named)?, all, unsaved)
}

/// `checkpoint` has each of `files` as not yet saved. Those that can wait are deposited, and the rest is read now.
pub fn secure(
    store: &Reader,
    checkpoint: Checkpoint,
    targets: &[Target],
    files: Vec<(RelPath, Stamp, bool)>,
) -> io::Result<Checkpoint> {
    // A link does not keep a file that is written in place.
    let is_written = |path: &RelPath| {
        targets
            .binary_search(&Target { path: store.project.absolute_of(path), effect: Effect::Write })
            .is_ok()
    };
    let (later, now): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(path, _, can_wait)| *can_wait && !is_written(path));
    let original = |(path, stamp, _)| {
        let stat = store.project.dir_for(&path).and_then(|top| top.stat_path(&path));
        let mode = stat.ok().flatten().map(|stat| stat.mode);
        Original { place: store.project.absolute_of(&path), path, stamp, mode }
    };
    let failed = deposits::make(store, &Vec::from_iter(later.into_iter().map(original)))?;
    let mut states = Overlay::new();
    for path in now
        .into_iter()
        .map(|(path, ..)| path)
        .chain(failed)
        .take_while(|_| !store.project.is_late())
    {
        let state = tree::probe(&store.project.dir_for(&path)?, &store.objects, &path, u64::MAX)?;
        states.extend(state.is_held().then_some((path, state)));
    }
    with_saved(&store.objects, checkpoint, states)
}

/// `checkpoint` with the `states` of files that it has as not yet saved.
pub fn with_saved(
    objects: &Objects,
    checkpoint: Checkpoint,
    states: Overlay,
) -> io::Result<Checkpoint> {
    if states.is_empty() {
        return Ok(checkpoint);
    }
    let overlay = objects.overlay(checkpoint)?;
    objects.with_states(checkpoint, states, |path| !overlay.contains_key(path))
}
