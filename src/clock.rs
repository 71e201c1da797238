//! The time of day.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, FixedOffset, Local};

use crate::sys;

/// In nanoseconds.
pub const SECOND: i64 = 1_000_000_000;
pub const DAY_SECONDS: i64 = 86_400;
/// The system stamps files from a clock that lags the one that programs read, by up to these nanoseconds.
pub const FILE_SLACK: i64 = 20_000_000;

/// Now, in local time. Debug builds let tests set it through `CKPT_TEST_NOW` (RFC 3339).
pub fn now() -> DateTime<FixedOffset> {
    #[cfg(debug_assertions)]
    if let Some(fixed) = std::env::var("CKPT_TEST_NOW").ok().and_then(|now| now.parse().ok()) {
        return fixed;
    }
    DateTime::from_timestamp_nanos(nanoseconds()).with_timezone(&Local).fixed_offset()
}

/// Nanoseconds since the epoch. `CKPT_TEST_NOW` leaves this alone, because it is compared with
/// files' times.
pub fn nanoseconds() -> i64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    sys::after_leap(since_epoch.as_nanos() as i64)
}

/// The earliest time that a write below `root` could get now, in nanoseconds. A file server goes by
/// its own clock, which is allowed to be a minute behind.
pub fn earliest_on_disk(root: &Path) -> i64 {
    nanoseconds() - if sys::may_be_remote(root) { 60_000_000_000 } else { 0 }
}

/// Seconds since the epoch, in local time.
pub fn local(seconds: i64) -> DateTime<FixedOffset> {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default().with_timezone(&Local).fixed_offset()
}

/// Seconds since the epoch.
pub fn seconds(time: SystemTime) -> i64 {
    DateTime::<Local>::from(time).timestamp()
}

/// Seconds since the epoch, as listings and messages show them.
pub fn shown(seconds: i64) -> String {
    local(seconds).format("%F %R").to_string()
}

/// Seconds since the epoch, shown in RFC 3339.
#[derive(Clone, Copy, Debug)]
pub struct Time(pub i64);

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&local(self.0).to_rfc3339())
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
