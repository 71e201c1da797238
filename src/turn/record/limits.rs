//! How much a checkpoint may hold, and how much of that is read while an agent waits.

use crate::tree::test_limit;
use crate::turn::model::Limits;
use crate::turn::store::Reader;

/// A turn keeps the limits that it began with, so it cannot lower them to hide a file.
pub fn recording_limits(store: &Reader) -> Limits {
    let of_open = store.timeline.open_turns().map(|turn| turn.limits);
    of_open.reduce(Limits::or_more_lenient).unwrap_or(store.timeline.head.limits)
}

/// How many bytes of data a hook reads, which takes about a second.
pub fn hook_allowance() -> u64 {
    test_limit("CKPT_TEST_HOOK_DATA").map_or(512 << 20, |bytes| bytes as u64)
}

/// There is a limit where an agent waits, or nothing is stored anyway.
pub fn data_allowance(store: &Reader) -> u64 {
    if store.is_for_hook() || store.is_rehearsal() { hook_allowance() } else { u64::MAX }
}
