//! Collection: dropping what does not fit `max_size`, and removing the data that nothing needs.
//!
//! It holds the store's lock only to commit and to swap packs. Weighing, marking and copying go on
//! beside the hooks, and whatever those have come to need meanwhile is kept.

use std::time::Duration;

use super::budget::{Excess, weigh};
use super::retention::{Occasion, Retention, announce, drop_turn, drop_undo, is_protected};
use super::space::{is_nearly_full, keep_reserve};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::text;
use crate::tree::{State, Sweep};
use crate::turn::model::{Upkeep, Weighing};
use crate::turn::store::{NAME, Reader, Storing, Transaction, Workshop};

const ACTION: &str = "remove old data";
/// Unasked, data is collected after this many dropped turns. A collection walks every turn, so in
/// a long timeline it waits until as many as an eighth of them have been dropped.
const DROPS_DUE: usize = 20;
/// Each pack makes a lookup slower, so they are merged after this many new ones.
const PACKS_DUE: usize = 64;

/// Commits, and applies retention. The turn is safe by then, so a failure is only a warning. A hook
/// does not collect: it is told whether a collection is due, and has another process see to it.
pub fn commit_and_tidy(store: &mut Transaction) -> Result<bool> {
    let retention = Retention::new(store, Occasion::Unasked);
    if store.is_whole() || retention.is_due(store) {
        store.load_whole()?;
        retention.drop_expired(store)?;
    }
    store.commit()?;
    Ok(tidy(store, retention).unwrap_or_else(|error| {
        let gc = store.project.command("gc");
        store.project.warn(format!("{error}; `{gc}` tries again"));
        false
    }))
}

fn tidy(store: &mut Transaction, retention: Retention) -> Result<bool> {
    // Opening the store has warned of it.
    if store.is_damaged() {
        return Ok(false);
    }
    if !retention.is_disk_full {
        keep_reserve(store);
        merge_tiny_packs(store);
    }
    let is_due = is_due(store, retention);
    if is_due
        && !store.is_for_hook()
        && let Some(workshop) =
            Workshop::enter(&store.dir, Duration::ZERO).storing(store.project)?
    {
        collect(store, &workshop, retention)?;
    }
    if store.is_worth_compacting() {
        store.compact()?;
    }
    Ok(is_due && store.is_for_hook())
}

/// Every call that changes something adds a pack, and every hook opens them all.
pub fn merge_tiny_packs(store: &mut Transaction) {
    if let Some(batch) = store.objects.tiny_packs()
        && !store.is_damaged()
        && !is_nearly_full(store)
        && let Ok(Some(_workshop)) = Workshop::enter(&store.dir, Duration::ZERO)
    {
        // If this fails, the packs pile up until a collection is due, which says what is wrong.
        let _ = store.objects_mut().merge(&batch);
    }
}

/// The collection that a hook has left to this process.
pub fn collect_if_due(store: &mut Transaction, workshop: &Workshop) -> Result<()> {
    let retention = Retention::new(store, Occasion::Unasked);
    if is_due(store, retention) {
        collect(store, workshop, retention)?;
    }
    Ok(())
}

fn is_due(store: &Reader, retention: Retention) -> bool {
    let Upkeep { dropped, packs, weighing, .. } = store.timeline.head.upkeep;
    dropped >= DROPS_DUE.max(store.turn_count() / 8)
        || store.objects.pack_count() > packs.saturating_add(PACKS_DUE)
        || is_over_max_size(store)
            && weighing.is_none_or(|last| is_outdated(store, last, retention))
}

/// Only weighing tells whether the history is, since what the newest checkpoint holds does not count.
fn is_over_max_size(store: &Reader) -> bool {
    store.objects.size() > store.timeline.head.limits.max_size
}

/// History grows by at most what was stored since, and what has left the newest checkpoint.
fn is_outdated(store: &Reader, last: Weighing, retention: Retention) -> bool {
    let head = &store.timeline.head;
    let newest = head.checkpoint.unwrap_or(last.checkpoint);
    let Ok(deltas) = store.objects.view(last.checkpoint).diff(newest, &RelPath::ROOT) else {
        return true;
    };
    let mut growth = store.objects.size().saturating_sub(head.upkeep.size);
    for (_, delta) in deltas {
        if let State::File { size, .. } = delta.before {
            growth = growth.saturating_add(size);
        }
    }
    growth > last.room.min(head.limits.max_size)
        || retention.is_a_day_from(last.time)
        || retention.is_disk_full && last.holds_deleted
}

/// A damaged line may have named anything, so nothing is known to be garbage.
pub fn require_whole_timeline(store: &Reader) -> Result<()> {
    if !store.is_damaged() {
        return Ok(());
    }
    let why = format!("{NAME}: its timeline is damaged, so nothing was removed from it");
    let repair = store.project.command("verify --repair");
    Err(Error::new(ErrorCode::Damaged, why).hint(format!("run `{repair}` first")))
}

/// References go, durably, before the data does. Returns the number of bytes freed.
pub fn collect(store: &mut Transaction, workshop: &Workshop, retention: Retention) -> Result<u64> {
    require_whole_timeline(store)?;
    let weighing = drop_excess(store, retention)?;
    store.commit()?;
    store.sync().doing(ACTION, NAME)?;
    let collected = store.timeline.head.upkeep.dropped;

    let sweep = match retention.occasion {
        _ if retention.is_disk_full => Sweep::OnFullDisk,
        Occasion::Asked | Occasion::Forced => Sweep::AnyGarbage,
        Occasion::Unasked if weighing.is_some() => Sweep::Noticeable,
        Occasion::Unasked => Sweep::MostlyDead,
    };
    let marked = store.unlocked(|store| {
        let live = store.objects.mark_all(&store.timeline.checkpoints())?;
        store.objects.stale_packs(&live, sweep).map(|batches| (live, batches))
    })?;
    let (mut live, batches) = marked.doing(ACTION, NAME)?;
    let (mut freed, mut removed) = (0, Vec::new());
    for batch in batches {
        let copies = store.unlocked(|store| {
            removed = store.objects.hold_open(&batch);
            store.objects.copy_ahead(&batch, &live, &workshop.dir)
        })?;
        require_whole_timeline(store)?;
        let replaced = copies.and_then(|copies| {
            live.absorb(store.objects.needed_beyond(&live, &store.timeline.checkpoints())?);
            store.objects_mut().replace(&batch, copies, &live)
        });
        freed += replaced.doing(ACTION, NAME)?;
    }
    store
        .unlocked(|store| {
            drop(removed);
            store.objects.sync_packs()
        })?
        .doing(ACTION, NAME)?;

    let (packs, size) = (store.objects.pack_count(), store.objects.size());
    let upkeep = store.upkeep_mut();
    *upkeep = Upkeep {
        dropped: upkeep.dropped.saturating_sub(collected),
        packs,
        size,
        weighing,
        ..*upkeep
    };
    store.commit().map(|()| freed)
}

/// Drops what does not fit `max_size`, and says so. `None` if all of the store fits.
fn drop_excess(store: &mut Transaction, retention: Retention) -> Result<Option<Weighing>> {
    let Some(newest) = store.timeline.head.checkpoint.filter(|_| is_over_max_size(store)) else {
        return Ok(None);
    };
    let (excess, weighing) =
        store.unlocked(|store| weigh(store, newest, retention))?.doing(ACTION, NAME)?;
    require_whole_timeline(store)?;
    let mut names = Vec::new();
    for excess in excess {
        match excess {
            // It may have been pinned, or undone, since it was weighed.
            Excess::Turn(id)
                if store.timeline.turns.get(&id).is_some_and(|turn| !is_protected(store, turn)) =>
            {
                drop_turn(store, id);
                names.push(format!("turn {id}"));
            }
            Excess::Undo(id) if store.timeline.undos.contains_key(&id) => {
                drop_undo(store, id);
                names.push(format!("u{id}"));
            }
            _ => {}
        }
    }
    let max_size = text::size(store.timeline.head.limits.max_size);
    let disk = if retention.is_disk_full { ", on a nearly full disk" } else { "" };
    announce(
        store,
        &names,
        &format!("to keep the history within [turns] max_size ({max_size}){disk}"),
    )?;
    Ok(Some(weighing))
}
