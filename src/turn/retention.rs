//! Letting go of old turns, and then of the data that only they needed.

use std::collections::{BTreeSet, HashMap};
use std::io;

use super::limits::Limits;
use super::store::{NAME, TurnStore};
use super::timeline::{Phase, Record, Turn, Upkeep};
use crate::clock;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::tree::{Checkpoint, Live, Sweep};

/// Of a session's turns that changed nothing.
const UNCHANGED_KEPT: usize = 100;
/// Unasked, data is collected after this many dropped turns, or this many new packs.
const DROPS_DUE: usize = 20;
const PACKS_DUE: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Unasked,
    Asked,
}

impl TurnStore<'_> {
    /// Commits, and applies retention. The turn is safe by then, so a failure is only a warning.
    pub fn commit_and_tidy(&mut self) -> Result<()> {
        self.drop_expired(Occasion::Unasked);
        self.commit()?;
        if let Err(error) = self.tidy() {
            let gc = self.project.command("gc");
            self.project.warn(format!("{error}; `{gc}` tries again"));
        }
        Ok(())
    }

    /// Applies the current limits in full.
    pub fn collect_now(&mut self) -> Result<()> {
        self.require_whole_timeline()?;
        self.drop_expired(Occasion::Asked);
        self.collect(Occasion::Asked)?;
        self.trim_diagnostics(self.timeline.head.limits.max_diagnostics_size)?;
        self.compact()
    }

    /// A damaged line may have named anything, so nothing is known to be garbage.
    pub fn require_whole_timeline(&self) -> Result<()> {
        if self.journal.damaged.is_empty() {
            return Ok(());
        }
        let why = format!("{NAME}: its timeline is damaged, so nothing was removed from it");
        let repair = self.project.command("verify --repair");
        Err(Error::new(ErrorCode::Damaged, why).hint(format!("run `{repair}` first")))
    }

    pub fn compact(&mut self) -> Result<()> {
        self.journal.rewrite(&self.timeline).doing("rewrite its timeline", NAME)
    }

    fn tidy(&mut self) -> Result<()> {
        // Opening the store has warned of it.
        if !self.journal.damaged.is_empty() {
            return Ok(());
        }
        if self.is_collection_due() {
            self.collect(Occasion::Unasked)?;
        }
        if self.journal.is_worth_rewriting(&self.timeline) { self.compact() } else { Ok(()) }
    }

    /// Only growth counts, or a store that cannot shrink would be collected after every turn.
    fn is_collection_due(&self) -> bool {
        let Upkeep { dropped, packs, size } = self.timeline.head.upkeep;
        dropped >= DROPS_DUE
            || self.objects.pack_count() > packs + PACKS_DUE
            || self.objects.size() > size.max(self.timeline.head.limits.max_size)
    }

    /// Unasked, lowering a limit does not reach back, so an agent cannot disable its own undo.
    fn limits_for(&self, turn: &Turn, occasion: Occasion) -> Limits {
        let current = self.timeline.head.limits;
        if occasion == Occasion::Asked { current } else { current.or_more_lenient(turn.limits) }
    }

    fn is_protected(&self, turn: &Turn) -> bool {
        let mut unsettled = self.timeline.reversals.values().filter(|it| it.is_unsettled());
        turn.phase == Phase::Open
            || turn.pinned
            || turn.open_findings().next().is_some()
            || unsettled.any(|it| it.turns.contains(&turn.id))
    }

    fn drop_expired(&mut self, occasion: Occasion) {
        let now = clock::now().timestamp();
        let is_older = |time: i64, max_age| u64::try_from(now - time).is_ok_and(|it| it > max_age);
        let mut expired = Vec::new();
        let mut newer = HashMap::<&str, (usize, usize)>::new();
        for turn in self.timeline.newest_first(None).filter(|it| it.phase != Phase::Open) {
            let Limits { keep, max_age, .. } = self.limits_for(turn, occasion);
            let (changed, unchanged) = newer.entry(&turn.session).or_default();
            let is_surplus = *changed >= keep || !turn.changed && *unchanged >= UNCHANGED_KEPT;
            if (is_surplus || is_older(turn.active, max_age)) && !self.is_protected(turn) {
                expired.push(turn.id);
            }
            *(if turn.changed { changed } else { unchanged }) += 1;
        }
        let ages = self.timeline.turns.values().map(|it| self.limits_for(it, occasion).max_age);
        let max_age = ages.fold(self.timeline.head.limits.max_age, u64::max);
        let reversals = self.timeline.reversals.values();
        let reversals = reversals.filter(|it| !it.is_unsettled() && is_older(it.time, max_age));
        for id in reversals.map(|it| it.id).collect::<Vec<_>>() {
            self.timeline.head.upkeep.dropped += 1;
            self.record(Record::DropReversal(id));
        }
        expired.into_iter().for_each(|id| self.drop_turn(id));
    }

    fn drop_turn(&mut self, id: u64) {
        let held_data = self.timeline.turns.get(&id).is_some_and(|turn| turn.changed);
        self.timeline.head.upkeep.dropped += usize::from(held_data);
        self.record(Record::DropTurn(id));
    }

    /// References go, durably, before the data does.
    fn collect(&mut self, occasion: Occasion) -> Result<()> {
        const ACTION: &str = "remove old data";
        let is_too_large = self.objects.size() > self.timeline.head.limits.max_size;
        if is_too_large {
            let excess = self.turns_that_do_not_fit(occasion).doing(ACTION, NAME)?;
            excess.into_iter().for_each(|id| self.drop_turn(id));
        }
        let live = self.objects.mark_all(&self.timeline.checkpoints()).doing(ACTION, NAME)?;
        self.commit()?;
        self.journal.sync().doing(ACTION, NAME)?;
        let sweep = match occasion {
            Occasion::Asked => Sweep::AnyGarbage,
            Occasion::Unasked if is_too_large => Sweep::Noticeable,
            Occasion::Unasked => Sweep::MostlyDead,
        };
        self.objects.sweep(&live, sweep).doing(ACTION, NAME)?;
        let (packs, size) = (self.objects.pack_count(), self.objects.size());
        self.timeline.head.upkeep = Upkeep { dropped: 0, packs, size };
        self.commit()
    }

    /// Weighs what has to stay, then adds turns from the newest back. The oldest are left over.
    fn turns_that_do_not_fit(&self, occasion: Occasion) -> io::Result<BTreeSet<u64>> {
        let timeline = &self.timeline;
        let newest_change =
            timeline.newest_first(None).find(|it| it.changed && it.phase != Phase::Open);
        let (spared, others): (Vec<_>, Vec<_>) = timeline.newest_first(None).partition(|turn| {
            self.is_protected(turn) || newest_change.is_some_and(|it| it.id == turn.id)
        });
        let (weights, mut live, mut size) = (self.objects.weights()?, Live::default(), 0);
        let mut size_with = |checkpoints: Vec<Checkpoint>| -> io::Result<u64> {
            for checkpoint in checkpoints {
                let added = self.objects.mark(checkpoint, &mut live)?;
                size += added.iter().filter_map(|id| weights.get(id)).sum::<u64>();
            }
            Ok(size)
        };
        let spared = spared.into_iter().flat_map(|turn| timeline.checkpoints_of(turn));
        let reversals = timeline.reversals.values().flat_map(|it| [it.from, it.to]);
        size_with(spared.chain(reversals).chain(timeline.head.checkpoint).collect())?;
        let mut excess = BTreeSet::new();
        for turn in others {
            let budget = self.limits_for(turn, occasion).max_size;
            // Without room to grow, a full store would be rewritten after every turn.
            let room = if occasion == Occasion::Asked { 0 } else { budget / 8 };
            if size_with(timeline.checkpoints_of(turn))? > budget - room {
                excess.insert(turn.id);
            }
        }
        Ok(excess)
    }
}
