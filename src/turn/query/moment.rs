//! The project at a point on the timeline.

use std::io;

use crate::error::{Context, Result};
use crate::tree::{Checkpoint, Overlay};
use crate::turn::model::{Turn, TurnRef};
use crate::turn::store::{NAME, Reader};

/// A point on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// When the turn began.
    Before(TurnRef),
    /// When it ended; for an open turn, now.
    After(TurnRef),
    /// At one of its steps, counted from 1.
    Step(TurnRef, u32),
    /// Just before the undo, rewind, redo or restore with this number: 3 for `u3`.
    BeforeUndo(u64),
    /// Just after it.
    AfterUndo(u64),
}

pub fn checkpoint_at(store: &Reader, moment: Moment) -> Result<Checkpoint> {
    let undo = |id: u64| {
        let unknown = || format!("there is no u{id}, or it is no longer retained");
        store.timeline.undos.get(&id).ok_or_else(|| store.no_such_turn(unknown()))
    };
    let at_step = |turn: &Turn, step| {
        store.timeline.at_step(turn, step).doing("read it", format_args!("turn {}", turn.id))
    };
    match moment {
        Moment::BeforeUndo(id) => Ok(undo(id)?.from),
        Moment::AfterUndo(id) => Ok(undo(id)?.to),
        Moment::Before(turn) => before(store, store.turn(turn)?).doing("read it", NAME),
        Moment::After(turn) => at_step(store.turn(turn)?, u32::MAX),
        Moment::Step(turn, step) => match store.turn(turn)? {
            turn if step <= turn.steps => at_step(turn, step),
            Turn { id, steps, .. } => {
                Err(store.no_such_turn(format!("turn {id} has no step {step}; it has {steps}")))
            }
        },
    }
}

/// The turn's first checkpoint, with the ignored files that it saved as it touched them.
fn before(store: &Reader, turn: &Turn) -> io::Result<Checkpoint> {
    let mut saved = Overlay::new();
    for span in store.timeline.spans(turn.id).iter().rev() {
        for (path, state) in store.objects.overlay(span.from)?.iter() {
            if store.objects.lookup(turn.before, path)?.is_out_of_reach() {
                saved.insert(path.clone(), state.clone());
            }
        }
    }
    store.objects.amended(turn.before, saved)
}
