//! Which turns have to stay, and letting go of those that are too many or too old.

use std::collections::{HashMap, HashSet};

use super::space::is_nearly_full;
use crate::clock::{self, DAY_SECONDS};
use crate::error::Result;
use crate::text::some_of;
use crate::tree::{Area, Delta, State};
use crate::turn::effects::{Effect, each_effect};
use crate::turn::model::{Call, Left, Limits, Record, Turn};
use crate::turn::store::{Reader, Transaction, notices};

/// How many turns that changed nothing are kept for each session.
const UNCHANGED_KEPT: usize = 100;
/// Of the turns that changed something, age drops none of this many newest. Otherwise a month's break,
/// or one turn under a wrong clock, would cost all of them.
const AGELESS: usize = 20;
/// People often miss a file only days after it went.
const DELETED_KEPT_SECONDS: i64 = 7 * DAY_SECONDS;
const LARGE_FILE: u64 = 16 << 10;
/// Retention has to load the whole timeline. So that hooks cost the same however long that is, it
/// waits until this part of the turns is new, or for a day.
const SHARE_OF_NEW_TURNS: u64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Unasked,
    Asked,
    /// Asked, and what turns deleted gets no special care.
    Forced,
}

/// The rules for one application of retention.
#[derive(Clone, Copy)]
pub struct Retention {
    pub occasion: Occasion,
    pub is_disk_full: bool,
    now: i64,
}

impl Retention {
    pub fn new(store: &Reader, occasion: Occasion) -> Self {
        Self { occasion, is_disk_full: is_nearly_full(store), now: clock::now().timestamp() }
    }

    pub fn is_due(self, store: &Reader) -> bool {
        let head = &store.timeline.head;
        let new_turns = head.last_turn.saturating_sub(head.upkeep.retained_at_turn);
        new_turns > store.turn_count() as u64 / SHARE_OF_NEW_TURNS
            || self.is_a_day_from(head.upkeep.retained_at)
    }

    pub fn is_a_day_from(self, time: i64) -> bool {
        self.now.abs_diff(time) >= DAY_SECONDS.unsigned_abs()
    }

    /// Unasked, lowering a limit does not reach back, so an agent cannot disable its own undo.
    pub fn limits_for(self, store: &Reader, turn: &Turn) -> Limits {
        let current = store.timeline.head.limits;
        match self.occasion {
            Occasion::Unasked => current.or_more_lenient(turn.limits),
            Occasion::Asked | Occasion::Forced => current,
        }
    }

    /// An undo has no limits of its own, and goes by the most lenient of any turn's.
    pub fn limits_for_undos(self, store: &Reader) -> Limits {
        let of_turns = store.timeline.turns.values().map(|turn| self.limits_for(store, turn));
        of_turns.fold(store.timeline.head.limits, Limits::or_more_lenient)
    }

    /// Whether `turn` may have the only copy of something that it deleted lately.
    pub fn holds_deleted(self, store: &Reader, turn: &Turn) -> bool {
        let may_hold = self.occasion != Occasion::Forced && !self.is_disk_full;
        may_hold
            && turn.changed
            && turn.left != Left::Nothing
            && self.now - turn.active < DELETED_KEPT_SECONDS
            && (turn.has_deleted || has_deleted(store, turn))
    }

    /// Drops what `keep` and `max_age` do not allow.
    pub fn drop_expired(self, store: &mut Transaction) -> Result<()> {
        let is_older =
            |time: i64, max_age| u64::try_from(self.now - time).is_ok_and(|age| age > max_age);
        let last_turn = store.timeline.head.last_turn;
        store.upkeep_mut().retained_at_turn = last_turn;
        store.upkeep_mut().retained_at = self.now;
        let (mut expired, mut newly_held, mut given_up) = (Vec::new(), Vec::new(), Vec::new());
        let mut newer = HashMap::<&str, (usize, usize)>::new();
        // Nothing after this tick is too old: neither a turn, nor an undo between two of them.
        let changing = store.timeline.newest_first(None).filter(|turn| turn.changed);
        let ageless_from = changing.map(|turn| turn.tick).nth(AGELESS - 1).unwrap_or(0);
        for turn in store.timeline.newest_first(None).filter(|turn| !turn.is_open()) {
            let Limits { keep, max_age, .. } = self.limits_for(store, turn);
            let (changed, unchanged) = newer.entry(&turn.session).or_default();
            let is_surplus = *changed >= keep || !turn.changed && *unchanged >= UNCHANGED_KEPT;
            let is_too_old = turn.tick < ageless_from && is_older(turn.active, max_age);
            if (is_surplus || is_too_old) && !is_protected(store, turn) {
                if !self.holds_deleted(store, turn) {
                    expired.push(turn.id);
                    if self.is_disk_full
                        && (Self { is_disk_full: false, ..self }).holds_deleted(store, turn)
                    {
                        given_up.push(format!("turn {}", turn.id));
                    }
                } else if !turn.has_deleted {
                    newly_held.push(turn.id);
                }
            }
            *(if turn.changed { changed } else { unchanged }) += 1;
        }
        let max_age = self.limits_for_undos(store).max_age;
        let undos = store.timeline.undos.values();
        let undos = undos.filter(|undo| {
            !undo.is_pending() && undo.tick < ageless_from && is_older(undo.time, max_age)
        });
        let undos: Vec<_> = undos.map(|undo| undo.id).collect();

        newly_held.into_iter().for_each(|id| store.update_turn(id, |turn| turn.has_deleted = true));
        undos.into_iter().for_each(|id| drop_undo(store, id));
        expired.into_iter().rev().for_each(|id| drop_turn(store, id));
        announce(store, &given_up, "and the files deleted there, because the disk is nearly full")
    }
}

/// Commits, and tells the user that `dropped` have gone for want of room.
pub fn announce(store: &mut Transaction, dropped: &[String], why: &str) -> Result<()> {
    if !dropped.is_empty() {
        store.commit()?;
        let message = format!("dropped {} {why}", some_of(dropped));
        notices::post(store.project, &message);
        store.project.warn(message);
    }
    Ok(())
}

/// Whether `turn` removed or emptied a file that it found, or wiped out most of a large one, as
/// resetting a database does. Content that it put elsewhere, as a rename does, is not deleted.
fn has_deleted(store: &Reader, turn: &Turn) -> bool {
    let (mut deleted, mut written) = (Vec::new(), HashMap::new());
    // Span by span, because a file that is removed and then made again ends up merely changed.
    let read = each_effect(store, [turn], |Effect { unit, area, delta, owner, .. }| {
        let Delta { path, before, after } = delta;
        let (had, has) = (before.size(), after.stamp().map_or(after.size(), |stamp| stamp.size));
        let is_wiped = had > 0 && has == 0 || had >= LARGE_FILE && has < had / 2;
        // A database empties its log all the time.
        if owner.concerns_turn()
            && is_wiped
            && (unit.root == path || area == Area::Git)
            && (path.is_outside() || store.objects.view(turn.before).state(&path)? != State::Absent)
        {
            deleted.extend(before.content());
        }
        written.insert(path, after.content());
        Ok(())
    });
    let written: HashSet<_> = written.into_values().flatten().collect();
    read.is_ok() && deleted.iter().any(|content| !written.contains(content))
}

/// Whether only the user can release `turn`.
pub fn is_kept_by_user(turn: &Turn) -> bool {
    turn.pinned || turn.open_findings().next().is_some()
}

/// Whether no limit may drop `turn`.
pub fn is_protected(store: &Reader, turn: &Turn) -> bool {
    turn.is_open()
        || store.timeline.calls(turn.id).any(Call::is_live)
        || is_kept_by_user(turn)
        || store.timeline.fresh_undos().any(|undo| undo.turns.contains(&turn.id))
}

/// The session's turn before it learns of the hole, so that no rewind passes over that.
pub fn drop_turn(store: &mut Transaction, id: u64) {
    let Some(turn) = store.timeline.turns.get(&id) else { return };
    let (held_data, hole) =
        (turn.changed, turn.dropped_after.or((turn.changed && !turn.is_undone()).then_some(id)));
    let mut earlier = store.timeline.turns.range(..id).map(|(_, earlier)| earlier);
    if hole.is_some()
        && let Some(earlier) = earlier.rfind(|earlier| earlier.session == turn.session)
    {
        store.update_turn(earlier.id, |turn| turn.dropped_after = turn.dropped_after.max(hole));
    }
    store.upkeep_mut().dropped += usize::from(held_data);
    store.record(Record::DropTurn(id));
}

pub fn drop_undo(store: &mut Transaction, id: u64) {
    store.upkeep_mut().dropped += 1;
    store.record(Record::DropUndo(id));
}
