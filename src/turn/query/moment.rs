//! The project at a point on the timeline.

use std::io;
use std::time::SystemTime;

use crate::clock;
use crate::disk::RelPath;
use crate::error::{Context, Error, Result};
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, Overlay};
use crate::turn::effects::{Cause, Significance, chain, significance};
use crate::turn::model::{Turn, TurnRef};
use crate::turn::store::{NAME, Reader};

/// A point on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// When the turn or the call began.
    Before(TurnRef),
    /// When it ended; for an open turn, now.
    After(TurnRef),
    /// At one of its steps, counted from 1.
    Step(TurnRef, u32),
    /// Just before the undo, rewind, redo or restore with this number: 3 for `u3`.
    BeforeUndo(u64),
    /// Just after it.
    AfterUndo(u64),
    /// The last checkpoint at or before this time.
    At(SystemTime),
}

impl Moment {
    /// Whether it may take a capture to know the project as it was then.
    pub(crate) fn may_be_now(self, store: &Reader) -> bool {
        matches!(self, Self::At(_)) || store.timeline.turns_at_work().next().is_some()
    }
}

pub fn checkpoint_at(store: &Reader, moment: Moment) -> Result<Checkpoint> {
    let at_step = |turn: &Turn, step| {
        store.timeline.at_step(turn, step).doing("read it", format_args!("turn {}", turn.id))
    };
    match moment {
        Moment::BeforeUndo(id) => Ok(store.undo(id)?.from),
        Moment::AfterUndo(id) => Ok(store.undo(id)?.to),
        Moment::At(time) => at_time(store, clock::seconds(time)),
        Moment::Before(which @ TurnRef::Call(turn, number)) => {
            let first = store.call(turn, number)?.before.without_outside();
            with_later_saves(store, store.turn(which)?, first).doing("read it", NAME)
        }
        Moment::After(TurnRef::Call(turn, number)) => {
            let call = store.call(turn, number)?;
            let last = call.after.or(store.timeline.head.checkpoint).unwrap_or(call.before);
            Ok(last.without_outside())
        }
        Moment::Step(TurnRef::Call(..), _) => {
            Err(Error::usage("only a turn has steps").hint("leave --step out"))
        }
        Moment::Before(turn) => {
            let turn = store.turn(turn)?;
            with_later_saves(store, turn, turn.before).doing("read it", NAME)
        }
        Moment::After(turn) => at_step(store.turn(turn)?, u32::MAX),
        Moment::Step(turn, step) => match store.turn(turn)? {
            turn if step <= turn.steps => at_step(turn, step),
            Turn { id, steps, .. } => {
                Err(store.no_such_turn(format!("turn {id} has no step {step}; it has {steps}")))
            }
        },
    }
}

/// `first`, with the ignored files that `turn` saved as it touched them.
fn with_later_saves(store: &Reader, turn: &Turn, first: Checkpoint) -> io::Result<Checkpoint> {
    let mut saved = Overlay::new();
    for span in store.timeline.spans(turn.id).iter().rev() {
        for (path, state) in store.objects.overlay(span.from)?.iter() {
            if store.objects.lookup(first, path)?.is_out_of_reach() {
                saved.insert(path.clone(), state.clone());
            }
        }
    }
    store.objects.amended(first, saved)
}

fn at_time(store: &Reader, time: i64) -> Result<Checkpoint> {
    let links = chain(&store.timeline);
    let Some(link) = links.iter().rfind(|link| link.time <= time) else {
        let exact = |time| clock::local(time).format("%F %T");
        let oldest = links.first().map(|link| format!("; the oldest is from {}", exact(link.time)));
        let why = format!("no checkpoint is as old as {}", exact(time));
        return Err(store.no_such_turn(why + &oldest.unwrap_or_default()));
    };
    Ok(link.to.without_outside())
}

/// Outside a turn, a change is dated only by the checkpoints around it. If `moment` is a time between
/// those, this says what in `within` may have been otherwise by then.
pub fn warn_of_undated(store: &Reader, moment: Moment, within: &[RelPath]) -> Result<()> {
    let Moment::At(time) = moment else { return Ok(()) };
    let links = chain(&store.timeline);
    let known = links.iter().rposition(|link| link.time <= clock::seconds(time));
    let Some([last, next, ..]) = known.map(|at| &links[at..]) else { return Ok(()) };
    if !matches!(next.cause, Cause::User | Cause::Forgotten) {
        return Ok(());
    }
    let mut deltas =
        store.objects.view(next.from).diff(next.to, &RelPath::ROOT).doing("read it", NAME)?;
    deltas.retain(|(area, delta)| {
        !matches!(area, Area::Git | Area::Buckets | Area::Outside | Area::Server)
            && significance(*area, delta) == Significance::Change
            && delta.path.is_within_any(within)
    });
    if !deltas.is_empty() {
        store.project.warn(format!(
            "this is the checkpoint of {}; between then and {}, at a time that is not known, {} changed",
            clock::shown(last.time),
            clock::shown(next.time),
            some_of(deltas.into_iter().map(|(_, delta)| delta.path))
        ));
    }
    Ok(())
}
