//! Reading the end of the log, and appending to it.

use std::io::{self, Write};

use bstr::ByteSlice;

use super::row::{self, LogRow};
use crate::disk::{Dir, Reader, Writer};
use crate::project::warnings::Warnings;

pub const FILE: &str = "REVISION_LOG.md";

const TITLE: &str = "# Revision log";
/// Holds the longest row that ckpt writes.
pub const TAIL: u64 = 32 * 1024;
const BLOCK: u64 = 4096;

/// The last `count` rows of the log, oldest first.
pub fn last_rows(root: &Dir, warnings: &Warnings, count: usize) -> io::Result<Vec<LogRow>> {
    let Some(log) = root.reader(FILE)? else { return Ok(Vec::new()) };
    let mut length = TAIL;
    loop {
        let tail = tail(&log, length, warnings)?;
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
pub fn rows_since(root: &Dir, warnings: &Warnings, length: u64) -> io::Result<Vec<LogRow>> {
    let Some(log) = root.reader(FILE)? else { return Ok(Vec::new()) };
    // One that is shorter now was removed or rewritten, and all of it is new.
    let gained = log.stat.size.checked_sub(length).unwrap_or(log.stat.size);
    Ok(tail(&log, gained, warnings)?.lines().filter_map(LogRow::parse).collect())
}

/// Where the next row will go. A log that cannot be examined cannot be appended to either.
pub fn length(root: &Dir) -> u64 {
    root.stat(FILE).ok().flatten().map_or(0, |stat| stat.size)
}

/// Appends and syncs those of `rows` that the log has not gained since it was `since` long.
/// So it can be repeated after a kill, and finishes a row that a full disk cut short.
pub fn append_rows(root: &Dir, warnings: &Warnings, rows: &[LogRow], since: u64) -> io::Result<()> {
    sync(root, &write_missing(root, warnings, rows, since)?, since)
}

/// The same for rows that are durable elsewhere. It syncs only when the log begins or fills a block, so all that
/// a power cut can cost is in its [`last_block`].
pub fn write_rows(root: &Dir, warnings: &Warnings, rows: &[LogRow], since: u64) -> io::Result<()> {
    let log = write_missing(root, warnings, rows, since)?;
    if since == 0 || length(root) / BLOCK != since / BLOCK {
        sync(root, &log, since)
    } else {
        Ok(())
    }
}

fn sync(root: &Dir, log: &Writer, since: u64) -> io::Result<()> {
    log.sync()?;
    if since == 0 { root.sync() } else { Ok(()) }
}

/// Where the part of the log begins that may not be durable, and the lines that begin in that.
pub fn last_block(root: &Dir) -> io::Result<(u64, Vec<String>)> {
    let Some(log) = root.reader(FILE)? else { return Ok((0, Vec::new())) };
    let start = log.stat.size - log.stat.size % BLOCK;
    let bytes = log.read_range(start.saturating_sub(1), BLOCK)?;
    Ok((start, bytes.lines().skip(1).map(|line| line.to_str_lossy().into_owned()).collect()))
}

/// Those of `rows` that a power cut may have cost. They were written in this order, once the log was `since` long.
/// A person may have reworded any of them, or taken it out.
pub fn lost_among(root: &Dir, mut rows: Vec<LogRow>, since: u64) -> Vec<LogRow> {
    let read = |log: Reader| log.read_range(since, log.stat.size.saturating_sub(since)).ok();
    let gained = root.reader(FILE).ok().flatten().and_then(read).unwrap_or_default();
    let whole_lines = gained.lines_with_terminator().filter(|line| line.ends_with(b"\n"));
    let mut present =
        Vec::from_iter(whole_lines.filter_map(|line| LogRow::parse(&line.to_str_lossy())));
    let mut take = |row: &LogRow| {
        present.iter().position(|found| found.is_same_event(row)).map(|at| present.remove(at))
    };
    let found: Vec<_> = rows.iter().map(|row| take(row).is_some()).collect();
    // A cut takes the end of the log, or leaves zeros.
    let last_found = found.iter().rposition(|&is_found| is_found).filter(|_| !gained.contains(&0));
    let mut is_lost =
        found.iter().enumerate().map(|(at, &is_found)| !is_found && Some(at) > last_found);
    rows.retain(|_| is_lost.next() == Some(true));
    rows
}

fn write_missing(
    root: &Dir,
    warnings: &Warnings,
    rows: &[LogRow],
    since: u64,
) -> io::Result<Writer> {
    let mut log = root.appender(FILE)?;
    let length = log.reader().stat.size;
    let gained = log.reader().read_range(since, length.saturating_sub(since))?;
    let mut gained: Vec<&[u8]> = gained.lines().collect();
    let mut missing: Vec<String> = rows.iter().map(LogRow::to_line).collect();
    missing.retain(|line| {
        let found = gained.iter().position(|gained| *gained == line.as_bytes());
        found.map(|at| gained.remove(at)).is_none()
    });

    if let Some(first) = missing.first_mut() {
        let tail = tail(log.reader(), TAIL, warnings)?;
        let newline = if tail.contains("\r\n") { "\r\n" } else { "\n" };
        let torn = gained.last().filter(|torn| !torn.is_empty() && !tail.ends_with('\n'));
        let (lead, written) = match torn.filter(|torn| first.as_bytes().starts_with(torn)) {
            Some(torn) => (String::new(), torn.len()),
            None => (lead_in(&tail, length > TAIL).replace('\n', newline), 0),
        };
        let rows = missing.join(newline) + newline;
        log.write_all(&[lead.as_bytes(), &rows.as_bytes()[written..]].concat())?;
    }
    Ok(log)
}

fn tail(log: &Reader, length: u64, warnings: &Warnings) -> io::Result<String> {
    let bytes = log.read_range(log.stat.size.saturating_sub(length), length)?;
    // Wide text has zeros between its letters. A longer run is a row lost in a power cut.
    if bytes.contains(&0) && bytes.chunk_by(|a, b| a == b).any(|run| run[0] == 0 && run.len() < 4) {
        warnings.add(format!("{FILE} is not UTF-8 text (saved as UTF-16?); new rows are UTF-8"));
    }
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.into_owned())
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
