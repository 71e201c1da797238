//! `REVISION_LOG.md`: only ever appended to, and only ever read from its end.

mod cell;
mod file;
mod mark;
mod row;

pub use file::{
    FILE, TAIL, append_rows, last_block, last_rows, length, lost_among, rows_since, write_rows,
};
pub use mark::{LogMark, loss_since, mark};
pub use row::{LogRow, NONE};

use crate::error::{Error, Result};

pub const REWIND: &str = "REWIND";
pub const FINDING: &str = "FINDING";
pub const ACK: &str = "ACK";
/// The kinds of row that say nothing of a bucket.
pub const OF_TURNS: [&str; 3] = [REWIND, FINDING, ACK];

const MAX_SUMMARY_CHARS: usize = 2000;

pub fn check_summary(summary: Option<&str>) -> Result<()> {
    match summary.map_or(0, |summary| summary.chars().count()) {
        0..=MAX_SUMMARY_CHARS => Ok(()),
        length => Err(Error::usage(format!(
            "the summary has {length} characters, and the limit is {MAX_SUMMARY_CHARS}"
        ))
        .hint("shorten the text after -m")),
    }
}
