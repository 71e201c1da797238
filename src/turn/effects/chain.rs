//! The timeline as one chain of checkpoints, from the oldest that is retained to the head.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::stream::owner;
use crate::clock;
use crate::tree::{Checkpoint, Delta};
use crate::turn::model::{Head, Owner, Span, Timeline, TurnRef, Undo, Verb};
use crate::turn::store::Reader;

/// From one checkpoint to the next. They may be the same.
pub struct Link<'a> {
    pub from: Checkpoint,
    pub to: Checkpoint,
    pub tick: u64,
    /// When `to` was taken, in seconds since the epoch.
    pub time: i64,
    pub cause: Cause<'a>,
}

pub enum Cause<'a> {
    /// The turn with this number began, and nothing differs.
    Beginning(u64),
    /// The span of each turn that was at work.
    Turns(Vec<&'a Span>),
    Undo(&'a Undo),
    /// No turn was at work.
    User,
    /// A turn that is no longer retained may have been.
    Forgotten,
}

/// Who made a change, as far as all turns together know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Agent {
        turn: u64,
        call: Option<u32>,
        is_unclear: bool,
    },
    User,
    Undo(u64),
    /// The retained history does not say.
    Older,
}

/// Oldest first. Each link begins where the one before it ends.
pub fn chain(timeline: &Timeline) -> Vec<Link<'_>> {
    chain_through(timeline, None)
}

/// [`chain`] with one more checkpoint, which no record has: the head from before the last capture.
pub fn chain_through<'a>(timeline: &'a Timeline, last_known: Option<&Head>) -> Vec<Link<'a>> {
    let mut recorded = BTreeMap::new();
    for turn in timeline.turns.values() {
        let (from, tick, cause) = (turn.before, turn.tick, Cause::Beginning(turn.id));
        recorded.insert(tick, Link { from, to: from, tick, time: turn.began, cause });
        for span in timeline.spans(turn.id) {
            let [from, to] = [span.from, span.to].map(Checkpoint::without_outside);
            let (tick, time) = (span.tick, span.time.unwrap_or(turn.active));
            let link = Link { from, to, tick, time, cause: Cause::Turns(Vec::new()) };
            if let Cause::Turns(spans) = &mut recorded.entry(tick).or_insert(link).cause {
                spans.push(span);
            }
        }
    }
    // A bisect ends where it began.
    for undo in timeline.undos.values().filter(|undo| undo.verb != Verb::Bisect) {
        let Undo { from, to, tick, time, .. } = *undo;
        recorded.insert(tick, Link { from, to, tick, time, cause: Cause::Undo(undo) });
    }

    if let Some(&Head { checkpoint: Some(at), tick, .. }) = last_known {
        let (time, cause) = (clock::now().timestamp(), Cause::User);
        recorded.entry(tick).or_insert(Link { from: at, to: at, tick, time, cause });
    }

    let (mut links, mut next_turn) = (Vec::<Link>::new(), 1);
    let is_dropped = |turn| turn <= timeline.head.last_turn && !timeline.turns.contains_key(&turn);
    let lead_up_to = |links: &mut Vec<Link>, to, tick, time, next_turn| {
        let cause = if is_dropped(next_turn) { Cause::Forgotten } else { Cause::User };
        let from = links.last().map(|last| last.to).filter(|&from| from != to);
        links.extend(from.map(|from| Link { from, to, tick, time, cause }));
    };
    for link in recorded.into_values() {
        lead_up_to(&mut links, link.from, link.tick, link.time, next_turn);
        if let Cause::Beginning(turn) = link.cause {
            next_turn = turn + 1;
        }
        links.push(link);
    }
    if let Some(head) = timeline.head.checkpoint {
        lead_up_to(&mut links, head, u64::MAX, clock::now().timestamp(), next_turn);
    }
    links
}

impl Link<'_> {
    /// A turn that was at work, if any was.
    pub fn turn(&self) -> Option<u64> {
        if let Cause::Turns(spans) = &self.cause { Some(spans.first()?.turn) } else { None }
    }

    /// `delta` is one of those between its checkpoints.
    pub fn author(&self, store: &Reader, delta: &Delta) -> Author {
        let spans = match &self.cause {
            Cause::Turns(spans) => spans,
            Cause::Undo(undo) => return Author::Undo(undo.id),
            Cause::Beginning(_) | Cause::User => return Author::User,
            Cause::Forgotten => return Author::Older,
        };
        // The order of owners is from the most certain claim to none.
        match spans.iter().map(|span| (owner(store, span, delta), span.turn)).min() {
            Some((owner @ (Owner::Turn(_) | Owner::Unclear(_) | Owner::Presumed(_)), turn)) => {
                let is_unclear = !matches!(owner, Owner::Turn(_));
                Author::Agent { turn, call: owner.call(), is_unclear }
            }
            Some((Owner::User, _)) => Author::User,
            Some((Owner::OtherTurn, _)) | None => Author::Older,
        }
    }
}

impl Author {
    /// The call, or else the turn.
    pub fn work(self) -> Option<TurnRef> {
        let Self::Agent { turn, call, .. } = self else { return None };
        Some(TurnRef::new(turn, call))
    }

    pub fn turn(self) -> Option<u64> {
        if let Self::Agent { turn, .. } = self { Some(turn) } else { None }
    }

    /// The start of the prompt that led to it.
    pub fn label(self, store: &Reader) -> Option<String> {
        Some(store.label_of(store.timeline.turns.get(&self.turn()?)?))
    }
}

impl Serialize for Author {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let owner = match self {
            Self::Agent { .. } => "agent",
            Self::User | Self::Undo(_) => "user",
            Self::Older => "older",
        };
        map.serialize_entry("owner", owner)?;
        map.serialize_entry("turn", &self.turn())?;
        let call = self.work().filter(|work| work.call().is_some());
        map.serialize_entry("call", &call.map(|call| call.to_string()))?;
        match self {
            Self::Agent { is_unclear: true, .. } => map.serialize_entry("unclear", &true)?,
            Self::Undo(id) => map.serialize_entry("undo", &format!("u{id}"))?,
            _ => {}
        }
        map.end()
    }
}
