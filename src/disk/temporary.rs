//! The names that files and symlinks have until they are renamed into place.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

const PREFIX: &str = ".ckpt-";
/// What stands under such a name may be a user's only copy, so no sweep removes it.
const ASIDE_PREFIX: &str = ".ckpt-aside-";
const SUFFIX: &str = ".tmp";

pub fn fresh_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    // Containers reuse process ids, so the time goes in too.
    let nanos = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    format!("{PREFIX}{:x}-{nanos:x}-{count:x}{SUFFIX}", std::process::id())
}

pub fn is_temporary(name: &[u8]) -> bool {
    name.starts_with(PREFIX.as_bytes()) && name.ends_with(SUFFIX.as_bytes())
}

/// The same `key` gives the same name, so that the next command can find what a killed one left.
pub fn aside_name(key: &[u8]) -> String {
    format!("{ASIDE_PREFIX}{}{SUFFIX}", crate::text::digest(key))
}

pub fn is_aside(name: &[u8]) -> bool {
    name.starts_with(ASIDE_PREFIX.as_bytes())
}
