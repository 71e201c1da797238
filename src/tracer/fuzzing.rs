//! What the fuzzer asserts of a trace's log.

use super::account::{Account, Cursor};
use super::log::{Entry, frame, next_frame};
use super::trace::Baseline;
use crate::fuzzing::assert_stays_inside;

/// The bodies of entries, one after another. No fuzzer would get a frame's checksum right.
pub fn trace(input: &[u8]) {
    let _ = (next_frame::<Baseline>(&mut &input[..]), postcard::from_bytes::<Baseline>(input));
    let (mut log, mut rest) = (Vec::new(), input);
    while let Ok((entry, after)) = postcard::take_from_bytes::<Entry>(rest) {
        log.extend(frame(&entry).unwrap_or_default());
        rest = after;
    }
    log.extend(rest);
    let mut cursor = Cursor::default();
    for length in [log.len() / 2, log.len()] {
        let from = |offset| Ok(&log[offset as usize..length]);
        let Ok(account) =
            Account::replay(
                from,
                cursor,
                cursor.read,
                |_| Err(std::io::ErrorKind::NotFound.into()),
            )
        else {
            return;
        };
        assert!(account.next.from <= account.next.read && account.next.read <= length as u64);
        for path in account.trails.keys().chain(&account.named).filter(|path| !path.is_root()) {
            assert_stays_inside(&path.outside().unwrap_or_else(|| path.clone()));
        }
        cursor = account.next;
    }
}
