//! Letting go of old turns, and then of the data that only they needed.

use std::collections::{BTreeSet, HashMap};
use std::io;

use crate::clock;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::tree::{Checkpoint, Live, Sweep};
use crate::turn::model::{Call, Limits, Record, Stage, Turn, Upkeep};
use crate::turn::run::trim_diagnostics;
use crate::turn::store::{NAME, Reader, Transaction};

/// Of a session's turns that changed nothing.
const UNCHANGED_KEPT: usize = 100;
/// Unasked, data is collected after this many dropped turns. A collection walks every turn, so in
/// a long timeline it waits until as many as an eighth of them have been dropped.
const DROPS_DUE: usize = 20;
/// Each pack makes a lookup slower, so small ones are merged after this many new ones.
const PACKS_DUE: usize = 64;
/// Retention has to load the whole timeline. So that hooks cost the same however long that is, it
/// waits until this part of the turns is new, or for a day.
const SHARE_OF_NEW_TURNS: u64 = 128;
const DAY_SECONDS: u64 = 86_400;

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Unasked,
    Asked,
}

/// Commits, and applies retention. The turn is safe by then, so a failure is only a warning.
pub fn commit_and_tidy(store: &mut Transaction) -> Result<()> {
    if store.is_whole() || is_retention_due(store) {
        store.load_whole()?;
        drop_expired(store, Occasion::Unasked);
    }
    store.commit()?;
    if let Err(error) = tidy(store) {
        let gc = store.project.command("gc");
        store.project.warn(format!("{error}; `{gc}` tries again"));
    }
    Ok(())
}

fn is_retention_due(store: &Reader) -> bool {
    let head = &store.timeline.head;
    let new_turns = head.last_turn.saturating_sub(head.upkeep.retained_at_turn);
    new_turns > store.turn_count() as u64 / SHARE_OF_NEW_TURNS
        || clock::now().timestamp().abs_diff(head.upkeep.retained_at) >= DAY_SECONDS
        || is_collection_due(store)
}

/// Applies the current limits in full.
pub fn collect_now(store: &mut Transaction) -> Result<()> {
    require_whole_timeline(store)?;
    drop_expired(store, Occasion::Asked);
    collect(store, Occasion::Asked)?;
    trim_diagnostics(store, store.timeline.head.limits.max_diagnostics_size)?;
    store.compact()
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

fn tidy(store: &mut Transaction) -> Result<()> {
    // Opening the store has warned of it.
    if store.is_damaged() {
        return Ok(());
    }
    if is_collection_due(store) {
        collect(store, Occasion::Unasked)?;
    } else if store.objects.pack_count() > store.timeline.head.upkeep.packs + PACKS_DUE {
        store.objects_mut().merge_packs().doing("merge its packs", NAME)?;
        store.upkeep_mut().packs = store.objects.pack_count();
        store.commit()?;
    }
    if store.is_worth_compacting() { store.compact() } else { Ok(()) }
}

/// Only growth counts, or a store that cannot shrink would be collected after every turn.
fn is_collection_due(store: &Reader) -> bool {
    let Upkeep { dropped, size, .. } = store.timeline.head.upkeep;
    dropped >= DROPS_DUE.max(store.turn_count() / 8)
        || store.objects.size() > size.max(store.timeline.head.limits.max_size)
}

/// Unasked, lowering a limit does not reach back, so an agent cannot disable its own undo.
fn limits_for(store: &Reader, turn: &Turn, occasion: Occasion) -> Limits {
    let current = store.timeline.head.limits;
    if occasion == Occasion::Asked { current } else { current.or_more_lenient(turn.limits) }
}

fn is_protected(store: &Reader, turn: &Turn) -> bool {
    let mut unsettled = store.timeline.undos.values().filter(|undo| undo.stage != Stage::Settled);
    turn.is_open()
        || store.timeline.calls(turn.id).any(Call::is_live)
        || turn.pinned
        || turn.open_findings().next().is_some()
        || unsettled.any(|undo| undo.turns.contains(&turn.id))
}

fn drop_expired(store: &mut Transaction, occasion: Occasion) {
    let now = clock::now().timestamp();
    let is_older = |time: i64, max_age| u64::try_from(now - time).is_ok_and(|age| age > max_age);
    let last_turn = store.timeline.head.last_turn;
    (store.upkeep_mut().retained_at_turn, store.upkeep_mut().retained_at) = (last_turn, now);
    let mut expired = Vec::new();
    let mut newer = HashMap::<&str, (usize, usize)>::new();
    for turn in store.timeline.newest_first(None).filter(|turn| !turn.is_open()) {
        let Limits { keep, max_age, .. } = limits_for(store, turn, occasion);
        let (changed, unchanged) = newer.entry(&turn.session).or_default();
        let is_surplus = *changed >= keep || !turn.changed && *unchanged >= UNCHANGED_KEPT;
        if (is_surplus || is_older(turn.active, max_age)) && !is_protected(store, turn) {
            expired.push(turn.id);
        }
        *(if turn.changed { changed } else { unchanged }) += 1;
    }
    let ages = store.timeline.turns.values().map(|turn| limits_for(store, turn, occasion).max_age);
    let max_age = ages.fold(store.timeline.head.limits.max_age, u64::max);
    let undos = store.timeline.undos.values();
    let undos = undos.filter(|undo| undo.stage == Stage::Settled && is_older(undo.time, max_age));
    for id in undos.map(|undo| undo.id).collect::<Vec<_>>() {
        store.upkeep_mut().dropped += 1;
        store.record(Record::DropUndo(id));
    }
    expired.into_iter().for_each(|id| drop_turn(store, id));
}

fn drop_turn(store: &mut Transaction, id: u64) {
    let held_data = store.timeline.turns.get(&id).is_some_and(|turn| turn.changed);
    store.upkeep_mut().dropped += usize::from(held_data);
    store.record(Record::DropTurn(id));
}

/// References go, durably, before the data does.
fn collect(store: &mut Transaction, occasion: Occasion) -> Result<()> {
    const ACTION: &str = "remove old data";
    // What a turn that is not loaded needs would pass for garbage.
    store.load_whole()?;
    require_whole_timeline(store)?;
    let is_too_large = store.objects.size() > store.timeline.head.limits.max_size;
    if is_too_large {
        let excess = turns_that_do_not_fit(store, occasion).doing(ACTION, NAME)?;
        excess.into_iter().for_each(|id| drop_turn(store, id));
    }
    let live = store.objects.mark_all(&store.timeline.checkpoints()).doing(ACTION, NAME)?;
    store.commit()?;
    store.sync().doing(ACTION, NAME)?;
    let sweep = match occasion {
        Occasion::Asked => Sweep::AnyGarbage,
        Occasion::Unasked if is_too_large => Sweep::Noticeable,
        Occasion::Unasked => Sweep::MostlyDead,
    };
    store.objects_mut().sweep(&live, sweep).doing(ACTION, NAME)?;
    let (packs, size) = (store.objects.pack_count(), store.objects.size());
    *store.upkeep_mut() = Upkeep { dropped: 0, packs, size, ..store.timeline.head.upkeep };
    store.commit()
}

/// Weighs what has to stay, then adds turns from the newest back. The oldest are left over.
fn turns_that_do_not_fit(store: &Reader, occasion: Occasion) -> io::Result<BTreeSet<u64>> {
    let timeline = &store.timeline;
    let newest_change = timeline.newest_first(None).find(|turn| turn.changed && !turn.is_open());
    let (spared, others): (Vec<_>, Vec<_>) = timeline.newest_first(None).partition(|turn| {
        is_protected(store, turn) || newest_change.is_some_and(|newest| newest.id == turn.id)
    });
    let (weights, mut live, mut size) = (store.objects.weights()?, Live::default(), 0);
    let mut size_with = |checkpoints: Vec<Checkpoint>| -> io::Result<u64> {
        for checkpoint in checkpoints {
            let added = store.objects.mark(checkpoint, &mut live)?;
            size += added.iter().filter_map(|id| weights.get(id)).sum::<u64>();
        }
        Ok(size)
    };
    let spared = spared.into_iter().flat_map(|turn| timeline.checkpoints_of(turn));
    let undos = timeline.undos.values().flat_map(|undo| [undo.from, undo.to]);
    size_with(spared.chain(undos).chain(timeline.head.checkpoint).collect())?;
    let mut excess = BTreeSet::new();
    for turn in others {
        let budget = limits_for(store, turn, occasion).max_size;
        // Without room to grow, a full store would be rewritten after every turn.
        let room = if occasion == Occasion::Asked { 0 } else { budget / 8 };
        if size_with(timeline.checkpoints_of(turn))? > budget - room {
            excess.insert(turn.id);
        }
    }
    Ok(excess)
}
