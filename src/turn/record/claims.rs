//! What a command owns that has run for so long that a person may have saved a file meanwhile.

use std::collections::BTreeSet;

use super::ownership::{Actor, Role};
use crate::diff::is_only_reformatted;
use crate::disk::RelPath;
use crate::shell::is_called;
use crate::tree::{Area, Delta, State, test_limit};
use crate::turn::model::{Call, CallKind};
use crate::turn::store::Reader;

/// Larger files are not compared.
const MAX_FORMATTED_SIZE: u64 = 4 << 20;

/// In nanoseconds.
fn longest_short_run() -> i64 {
    test_limit("CKPT_TEST_SHORT_RUN_MS").map_or(3000, |millis| millis as i64) * 1_000_000
}

/// Has each long command among `actors` be sure only of what it has a claim to. They were at work until `now`.
pub fn narrow(store: &Reader, actors: &mut [Actor], areas: &[Area], deltas: &[Delta], now: i64) {
    for actor in
        actors.iter_mut().filter(|actor| matches!(actor.role, Role::Command | Role::Unreported))
    {
        let is_long =
            actor.ended.unwrap_or(now) - actor.started.unwrap_or(actor.began) > longest_short_run();
        let call = actor.call.and_then(|number| store.timeline.call(actor.turn, number));
        if let Some(call) = call.filter(|call| is_long && call.kind == CallKind::Command) {
            let claimed = deltas
                .iter()
                .zip(areas)
                .filter(|&(delta, &area)| area != Area::Source || has_claim(store, call, delta));
            actor.sure_only_of =
                Some(claimed.map(|(delta, _)| delta.path.clone()).collect::<BTreeSet<_>>());
        }
    }
}

fn has_claim(store: &Reader, Call { reading, before, .. }: &Call, delta: &Delta) -> bool {
    let is_new =
        |folder: &RelPath| matches!(store.objects.view(*before).state(folder), Ok(State::Absent));
    let is_written = |pattern: &str| match pattern.strip_suffix('/') {
        Some(folder) => delta.path.parent().names().any(|name| is_called(folder, name)),
        None => is_called(pattern, delta.path.name()),
    };
    delta.after == State::Absent
        || delta.after.is_folder()
        || reading.named.iter().any(|named| delta.path.is_within(&named.0))
        || reading.writes.iter().any(|pattern| is_written(pattern))
        || is_new(&delta.path.parent())
        || is_reformatted(store, delta)
}

fn is_reformatted(store: &Reader, Delta { path, before, after }: &Delta) -> bool {
    let read = |state: &State| {
        store.objects.read(state.content().filter(|_| state.size() <= MAX_FORMATTED_SIZE)?).ok()
    };
    read(before)
        .zip(read(after))
        .is_some_and(|(old, new)| old != new && is_only_reformatted(path.name(), &old, &new))
}
