//! Taking a checkpoint, and giving what changed to the turns that are open.

use super::watched::with_watched;
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::Progress;
use crate::project::policy::Policy;
use crate::tree::{self, Checkpoint, Scope};
use crate::turn::model::{Claims, Record, Span, Stage, Turn, Undo};
use crate::turn::query::{Owner, Significance, owner, significance};
use crate::turn::store::{Reader, Transaction};

pub fn capture(store: &mut Transaction) -> Result<Checkpoint> {
    capture_doubting(store, &[])
}

/// Nothing since the last checkpoint is certain to be the work of the `doubted` turns.
pub fn capture_doubting(store: &mut Transaction, doubted: &[u64]) -> Result<Checkpoint> {
    capture_with(store, &scope(store, &Policy::default()), doubted)
}

/// What the settings, the open turns and `policy` need a checkpoint to hold.
pub fn scope(store: &Reader, policy: &Policy) -> Scope {
    let terms = store.timeline.open_turns().filter_map(|turn| turn.terms.as_ref());
    let policies = terms.map(|terms| &terms.policy).chain([&store.timeline.head.policy, policy]);
    let watched = policies.flat_map(Policy::watched).cloned().collect();
    Scope { max_file_size: recording_limit(store), watched }
}

/// A turn keeps the limit that it began with, so it cannot lower it to hide a file.
pub fn recording_limit(store: &Reader) -> u64 {
    let of_open = store.timeline.open_turns().map(|turn| turn.limits.max_file_size).max();
    of_open.unwrap_or(store.timeline.head.limits.max_file_size)
}

pub fn capture_with(store: &mut Transaction, scope: &Scope, doubted: &[u64]) -> Result<Checkpoint> {
    let (project, previous) = (store.project, store.timeline.head.checkpoint);
    let mut open: Vec<Turn> = store.timeline.open_turns().cloned().collect();
    for turn in open.iter_mut().filter(|turn| doubted.contains(&turn.id)) {
        turn.touched.clear();
    }
    let previous = previous.filter(|_| !open.is_empty());

    let scanned = tree::scan(project, store.objects_mut(), scope, |objects, scanned| {
        let Some(previous) = previous else { return Ok(scanned) };
        with_watched(project, objects, [previous, scanned], &open, scope.max_file_size)
    });
    project.progress(Progress::Done);
    let scanned = scanned.doing("capture it", project.root().display());
    let scanned = scanned.map_err(|error| project.mention_store(error))?;
    let now = scanned.checkpoint;
    store.unseen = scanned.unseen;

    store.move_head(now);
    if let Some(from) = previous.filter(|&previous| previous != now) {
        attribute(store, &open, doubted, [from, now]);
    }
    Ok(now)
}

fn attribute(store: &mut Transaction, open: &[Turn], doubted: &[u64], [from, to]: [Checkpoint; 2]) {
    let tick = store.next_tick();
    // If the old checkpoint is damaged, new work is still recorded, and an undo will say so.
    let deltas = store.objects.diff(Some(from), to, &RelPath::ROOT).ok();
    let mut is_any_changed = false;
    for turn in open {
        let claims = (open.len() > 1 || doubted.contains(&turn.id)).then(|| {
            let others = open.iter().filter(|other| other.id != turn.id);
            let others = others.map(|other| other.touched.clone()).collect();
            Claims { own: turn.touched.clone(), others }
        });
        let changed = deltas.as_ref().is_none_or(|deltas| {
            let mut changes =
                deltas.iter().filter(|delta| significance(delta) == Significance::Change);
            changes.any(|delta| owner(claims.as_ref(), delta) != Owner::Other)
        });
        is_any_changed |= changed;
        let span = Span { turn: turn.id, step: turn.steps + 1, tick, from, to, claims };
        store.record(Record::Span(span));
        store.update_turn(turn.id, |turn| {
            turn.spans += 1;
            turn.changed |= changed;
        });
    }
    if is_any_changed {
        settle_staged_undos(store);
    }
}

fn settle_staged_undos(store: &mut Transaction) {
    let staged = store.timeline.undos.values().filter(|undo| undo.stage == Stage::Staged);
    for undo in staged.cloned().collect::<Vec<_>>() {
        store.record(Record::Undo(Undo { stage: Stage::Settled, ..undo }));
    }
}
