//! The time of day.

use chrono::{DateTime, FixedOffset, Local};

/// Now, in local time. Debug builds let tests set it through `CKPT_TEST_NOW` (RFC 3339).
pub fn now() -> DateTime<FixedOffset> {
    #[cfg(debug_assertions)]
    if let Some(fixed) = std::env::var("CKPT_TEST_NOW").ok().and_then(|now| now.parse().ok()) {
        return fixed;
    }
    Local::now().fixed_offset()
}

/// Seconds since the epoch, in local time.
pub fn local(seconds: i64) -> DateTime<FixedOffset> {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default().with_timezone(&Local).fixed_offset()
}
