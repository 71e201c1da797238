//! `REVISION_LOG.md`: only ever appended to, and only ever read from its end.

mod cell;
mod mark;
mod row;

use std::io::{self, Write};

use bstr::ByteSlice;
pub use mark::LogMark;
pub use row::{LogRow, NONE};

use super::Project;
use crate::disk::Reader;
use crate::error::{Context, Error, Result};

pub const FILE: &str = "REVISION_LOG.md";

pub const REWIND: &str = "REWIND";
pub const FINDING: &str = "FINDING";
pub const ACK: &str = "ACK";
/// The kinds of row that say nothing of a bucket.
pub const OF_TURNS: [&str; 3] = [REWIND, FINDING, ACK];

const TITLE: &str = "# Revision log";
const MAX_SUMMARY_CHARS: usize = 2000;
/// Holds the longest row that ckpt writes.
const TAIL: u64 = 32 * 1024;

pub fn check_summary(summary: Option<&str>) -> Result<()> {
    match summary.map_or(0, |summary| summary.chars().count()) {
        0..=MAX_SUMMARY_CHARS => Ok(()),
        length => Err(Error::usage(format!(
            "the summary has {length} characters, and the limit is {MAX_SUMMARY_CHARS}"
        ))
        .hint("shorten the text after -m")),
    }
}

impl Project {
    /// The last `count` rows of the log, oldest first.
    pub fn log(&self, count: usize) -> Result<Vec<LogRow>> {
        self.read_last_rows(count).doing("read it", FILE)
    }

    fn read_last_rows(&self, count: usize) -> io::Result<Vec<LogRow>> {
        let Some(log) = self.dir.reader(FILE)? else { return Ok(Vec::new()) };
        let mut length = TAIL;
        loop {
            let tail = self.tail(&log, length)?;
            let rows = tail.lines().rev().filter_map(LogRow::parse);
            let mut rows: Vec<_> = rows.take(count).collect();
            if rows.len() == count || length >= log.stat.size {
                rows.reverse();
                return Ok(rows);
            }
            length *= 4;
        }
    }

    /// The rows that the log has gained since it was `length` long.
    pub(crate) fn rows_since(&self, length: u64) -> io::Result<Vec<LogRow>> {
        let Some(log) = self.dir.reader(FILE)? else { return Ok(Vec::new()) };
        // One that is shorter now was removed or rewritten, and all of it is new.
        let gained = log.stat.size.checked_sub(length).unwrap_or(log.stat.size);
        Ok(self.tail(&log, gained)?.lines().filter_map(LogRow::parse).collect())
    }

    /// Where the next row will go. A log that cannot be examined cannot be appended to either.
    pub(crate) fn log_length(&self) -> u64 {
        self.dir.stat(FILE).ok().flatten().map_or(0, |stat| stat.size)
    }

    /// Appends and syncs those of `rows` that the log has not gained since it was `since` long.
    /// So it can be repeated after a kill, and finishes a row that a full disk cut short.
    pub(crate) fn append_rows(&self, rows: &[LogRow], since: u64) -> io::Result<()> {
        let mut log = self.dir.appender(FILE)?;
        let length = log.reader().stat.size;
        let gained = log.reader().read_range(since, length.saturating_sub(since))?;
        let mut gained: Vec<&[u8]> = gained.lines().collect();
        let mut missing: Vec<String> = rows.iter().map(LogRow::to_line).collect();
        missing.retain(|line| {
            let found = gained.iter().position(|gained| *gained == line.as_bytes());
            found.map(|at| gained.remove(at)).is_none()
        });

        if let Some(first) = missing.first_mut() {
            let tail = self.tail(log.reader(), TAIL)?;
            let newline = if tail.contains("\r\n") { "\r\n" } else { "\n" };
            let torn = gained.last().filter(|torn| !torn.is_empty() && !tail.ends_with('\n'));
            let (lead, written) = match torn.filter(|torn| first.as_bytes().starts_with(torn)) {
                Some(torn) => (String::new(), torn.len()),
                None => (lead_in(&tail, length > TAIL).replace('\n', newline), 0),
            };
            let rows = missing.join(newline) + newline;
            log.write_all(&[lead.as_bytes(), &rows.as_bytes()[written..]].concat())?;
        }
        log.sync()?;
        if since == 0 { self.dir.sync() } else { Ok(()) }
    }

    fn tail(&self, log: &Reader, length: u64) -> io::Result<String> {
        let bytes = log.read_range(log.stat.size.saturating_sub(length), length)?;
        // Wide text has zeros between its letters. A longer run is a row lost in a power cut.
        if bytes.chunk_by(|a, b| a == b).any(|run| run[0] == 0 && run.len() < 4) {
            self.warn(format!("{FILE} is not UTF-8 text (saved as UTF-16?); new rows are UTF-8"));
        }
        Ok(encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.into_owned())
    }
}

/// What has to come between `tail` and a new row for that row to be part of this table.
fn lead_in(tail: &str, is_cut: bool) -> String {
    let header = format!("{}\n{}\n", row::line(row::COLUMNS), row::line(["---"; 6]));
    if tail.is_empty() {
        return format!("{TITLE}\n\n{header}");
    }
    let end_of_line = if tail.ends_with('\n') { "" } else { "\n" };
    match tail.lines().next_back() {
        _ if ends_in_this_table(tail, is_cut) => end_of_line.to_owned(),
        Some(last) if !last.trim().is_empty() => format!("{end_of_line}\n{header}"),
        _ => format!("{end_of_line}{header}"),
    }
}

/// A tail that `is_cut` from a longer log may begin in the middle of a line.
fn ends_in_this_table(tail: &str, is_cut: bool) -> bool {
    let lines: Vec<&str> = tail.lines().skip(is_cut.into()).collect();
    let table = lines.rsplit(|line| !line.contains('|')).next().unwrap_or_default();
    match table.windows(2).rfind(|pair| row::is_rule(pair[1])) {
        Some(heading) => row::is_header(heading[0]),
        // The header may lie before the tail, and then the rows are all there is to go by.
        None => {
            let fills_tail = is_cut && table.len() == lines.len();
            fills_tail && table.last().is_some_and(|last| LogRow::parse(last).is_some())
        }
    }
}
