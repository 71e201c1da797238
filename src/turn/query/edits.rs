//! The history of the source as a row of edits, each by one author.

use std::io;

use crate::disk::RelPath;
use crate::tree::{Delta, Overlay};
use crate::turn::effects::{Author, chain};
use crate::turn::model::{Owners, Turn};
use crate::turn::store::Reader;

pub struct Edit {
    pub author: Author,
    /// The tick of the last link that the edit is part of.
    pub tick: u64,
    pub deltas: Vec<Delta>,
}

/// Oldest first. What several did between two checkpoints is an edit for each.
pub fn source_edits(store: &Reader) -> io::Result<Vec<Edit>> {
    let mut edits: Vec<Edit> = Vec::new();
    for link in chain(&store.timeline).iter().filter(|link| link.from != link.to) {
        let mut own: Vec<Edit> = Vec::new();
        for (_, delta) in store.objects.view(link.from).source().diff(link.to, &RelPath::ROOT)? {
            if delta.before.skip().or(delta.after.skip()).is_some() {
                continue;
            }
            let author = link.author(store, &delta);
            match own.iter_mut().find(|edit| edit.author == author) {
                Some(edit) => edit.deltas.push(delta),
                None => own.push(Edit { author, tick: link.tick, deltas: vec![delta] }),
            }
        }
        for mut edit in own {
            // The user's edits before and after a turn stay apart, even if that changed nothing.
            let goes_on =
                |earlier: &mut Edit| earlier.author == edit.author && edit.author.turn().is_some();
            if let Some(earlier) = edits.pop_if(goes_on) {
                edit.deltas.splice(..0, earlier.deltas);
            }
            edits.push(edit);
        }
    }
    Ok(edits)
}

/// What each path that `edits` changed was before them.
pub fn states_before(edits: &[Edit]) -> Overlay {
    let newest_first = edits.iter().flat_map(|edit| &edit.deltas).rev();
    let mut states = Overlay::new();
    states.extend(newest_first.map(|delta| (delta.path.clone(), delta.before.clone())));
    states
}

/// How many of `edits` had been made when `turn` ended, or its `call` did.
pub fn edits_through(store: &Reader, edits: &[Edit], turn: &Turn, call: Option<u32>) -> usize {
    let has_call = |owners: &Owners, last| {
        (1..=last).any(|number| owners.values().any(|owner| owner.call() == Some(number)))
    };
    let mut spans = store.timeline.spans(turn.id).iter();
    let last = spans.rfind(|span| {
        call.is_none_or(|last| span.owners.as_ref().is_some_and(|owners| has_call(owners, last)))
    });
    let tick = last.map_or(turn.tick, |span| span.tick);
    edits.partition_point(|edit| edit.tick <= tick)
}
