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
