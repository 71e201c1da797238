//! Reading a trace's log: what the command has done since the last capture, path by path.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::log::{Entry, Kept, next_frame};
use super::trace::{LOG, Trace};
use crate::disk::{Kind, RelPath, Stat};

/// Further gaps would say nothing new.
const MOST_GAPS: usize = 5;

/// How far captures have read a log. These are offsets in it, and part of the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// The oldest touch that the last capture may not have seen the end of.
    pub from: u64,
    /// The log's length when that capture began.
    pub scanned: u64,
    pub read: u64,
}

/// What the command did to one path.
#[derive(Debug, Default)]
pub struct Trail {
    /// `None` if the last checkpoint has that, or if the trail is carried over.
    pub former: Option<Former>,
    /// The command was at work on it during the last capture.
    pub is_carried_over: bool,
    /// The command is still at work on it, so the next capture carries it over.
    pub goes_on: bool,
    /// Otherwise the command has only opened it, or has failed to change it.
    pub is_written: bool,
    /// Someone else has changed it after the command first touched it.
    pub is_shared: bool,
    /// As the latest touch found it, or has left it.
    pub stat: Option<Stat>,
    /// When the touch began that has not settled yet.
    open_since: Option<i64>,
    is_changed_since: bool,
    touched_at: u64,
    settled_at: u64,
}

/// What stood at a path when the command first touched it.
#[derive(Debug)]
pub struct Former {
    pub stat: Option<Stat>,
    pub kept: Kept,
    /// Of its entry.
    pub offset: u64,
}

#[derive(Default)]
pub struct Account {
    pub trails: BTreeMap<RelPath, Trail>,
    /// What was changed at or below these is not told path by path.
    pub named: BTreeSet<RelPath>,
    pub gaps: BTreeSet<String>,
    pub refusal: Option<String>,
    has_delegated: bool,
    /// The tracer has said that it ends.
    pub has_ended: bool,
    /// For the next capture.
    pub next: Cursor,
}

impl Account {
    /// `scanned` is the log's length when this capture began, and `look` gives a path's present stat.
    pub fn of(
        trace: &Trace,
        cursor: Cursor,
        scanned: u64,
        look: impl Fn(&RelPath) -> io::Result<Stat>,
    ) -> io::Result<Self> {
        let from = |offset| {
            let log = trace.dir.reader(LOG)?.ok_or(io::ErrorKind::NotFound)?;
            log.into_file_at(offset).map(BufReader::new)
        };
        Self::replay(from, cursor, scanned, look)
    }

    /// `from` gives the log from an offset on.
    pub(super) fn replay<R: Read>(
        from: impl Fn(u64) -> io::Result<R>,
        cursor: Cursor,
        scanned: u64,
        look: impl Fn(&RelPath) -> io::Result<Stat>,
    ) -> io::Result<Self> {
        let mut account = Self { next: Cursor { read: cursor.from, ..cursor }, ..Self::default() };
        account.read(from(cursor.from)?, cursor);
        for (path, trail) in
            account.trails.iter_mut().filter(|(_, trail)| trail.open_since.is_none())
        {
            trail.is_changed_since = match look(path) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => false,
                found => !is_alike(trail.stat, found.ok()),
            };
        }
        // If the command itself has changed one just now, the log said so first.
        account.read(from(account.next.read)?, cursor);

        account.next = Cursor { from: scanned.min(account.next.read), scanned, ..account.next };
        for trail in account.trails.values_mut() {
            trail.is_written |= trail.open_since.is_some();
            trail.is_shared |= trail.is_changed_since;
            trail.goes_on = trail.open_since.is_some() || trail.settled_at >= scanned;
            if trail.goes_on {
                account.next.from = account.next.from.min(trail.touched_at);
            }
        }
        Ok(account)
    }

    /// Whether all that it does not tell of is someone else's work.
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty() && !self.has_delegated
    }

    fn read(&mut self, mut log: impl Read, cursor: Cursor) {
        while let Some((entry, length)) = next_frame(&mut log) {
            let offset = self.next.read;
            self.next.read += length;
            let is_new = offset >= cursor.read;
            match entry {
                Entry::Touch { path, stat, kept, time } => {
                    let trail = self.trails.entry(path).or_insert_with(|| Trail {
                        is_carried_over: !is_new,
                        stat,
                        ..Trail::default()
                    });
                    if trail.former.is_none() && is_new {
                        trail.former = kept.map(|kept| Former { stat, kept, offset });
                    }
                    trail.touch(stat, time, offset);
                }
                Entry::Settled { path, stat } => {
                    let Some(trail) = self.trails.get_mut(&path) else { continue };
                    trail.settle(stat, offset);
                    if offset < cursor.scanned || trail.has_come_and_gone() {
                        self.trails.remove(&path);
                    }
                }
                Entry::Named(path) if offset >= cursor.scanned => self.named.extend([path]),
                Entry::Delegated => self.has_delegated |= is_new,
                Entry::Gap(why) if is_new && self.gaps.len() < MOST_GAPS => self.gaps.extend([why]),
                Entry::Refusal(why) if is_new => self.refusal = Some(why),
                Entry::End => self.has_ended = true,
                Entry::Named(_) | Entry::Gap(_) | Entry::Refusal(_) => {}
            }
        }
    }
}

impl Trail {
    fn touch(&mut self, stat: Option<Stat>, time: i64, offset: u64) {
        if self.open_since.is_none() {
            self.is_shared |= !is_alike(self.stat, stat);
            (self.stat, self.open_since, self.is_changed_since) = (stat, Some(time), false);
        }
        self.touched_at = offset;
    }

    fn settle(&mut self, stat: Option<Stat>, offset: u64) {
        let Some(time) = self.open_since.take() else { return };
        self.is_written |= match self.stat {
            Some(old) if old.kind == Kind::File => Some(old) != stat || !old.is_settled_at(time),
            old => !is_alike(old, stat),
        };
        (self.stat, self.settled_at) = (stat, offset);
    }

    fn has_come_and_gone(&self) -> bool {
        let was_absent = self.former.as_ref().is_some_and(|former| former.stat.is_none());
        was_absent && self.stat.is_none() && !self.is_shared && !self.is_carried_over
    }
}

/// A new hard link moves a file's ctime, and what happens in a folder moves all of its times.
fn is_alike(a: Option<Stat>, b: Option<Stat>) -> bool {
    let essence = |stat: Stat| {
        let content = (stat.kind != Kind::Folder).then_some((stat.size, stat.mtime));
        (stat.kind, stat.inode, stat.mode, content)
    };
    a.map(essence) == b.map(essence)
}

#[cfg(test)]
mod tests {
    use super::super::log::frame;
    use super::*;

    /// `-` is absent, and a digit is a file of that size.
    fn stat(word: &str) -> Option<Stat> {
        let (kind, owner) = (Kind::File, (0, 0));
        Some(Stat {
            kind,
            mode: 0o644,
            size: word.parse().ok()?,
            mtime: 1,
            ctime: 1,
            inode: 1,
            owner,
            is_placeholder: false,
        })
    }

    #[test]
    fn a_trail_says_who_has_written_a_file() -> io::Result<()> {
        // `t` is a touch and `s` its settling, each with the stat then. An earlier capture began at `[`, and read
        // up to `]`. Then comes the file's stat now.
        let table = [
            ("t1 s2", "2", "written"),
            ("t1", "2", "written"),
            ("t1 s1", "1", ""),
            ("t1 s1", "3", "shared"),
            ("t1 s2", "3", "written shared"),
            ("t1 s2 t2 s3", "3", "written"),
            ("t1 s2 t3 s4", "4", "written shared"),
            ("t1 s-", "3", "written shared"),
            ("t- s1 t1 s-", "3", "no trail"),
            ("t1 s2 [ ]", "3", "no trail"),
            ("t1 [ ]", "2", "written carried"),
            ("t1 [ s2 ]", "2", "written carried"),
            ("[ t1 ] s2", "3", "written shared carried"),
            ("t1 s2 [ ] t3 s4", "4", "written"),
        ];
        let path = RelPath::ROOT.join("f");
        for (words, now, expected) in table {
            let (mut log, mut cursor) = (Vec::new(), Cursor::default());
            let replay = |log: &[u8], cursor, scanned| {
                Account::replay(
                    |offset| Ok(&log[offset as usize..]),
                    cursor,
                    scanned,
                    |_| stat(now).ok_or(io::ErrorKind::NotFound.into()),
                )
            };
            for word in words.split(' ') {
                let (path, stat, kept) = (path.clone(), stat(&word[1..]), Some(Kept::File));
                match &word[..1] {
                    "t" => log.extend(frame(&Entry::Touch { path, stat, kept, time: 1 << 40 })?),
                    "s" => log.extend(frame(&Entry::Settled { path, stat })?),
                    "[" => cursor.scanned = log.len() as u64,
                    _ => cursor = replay(&log, Cursor::default(), cursor.scanned)?.next,
                }
            }
            let told = replay(&log, cursor, log.len() as u64)?.trails.get(&path).map(|trail| {
                let facts = [trail.is_written, trail.is_shared, trail.is_carried_over];
                let words = ["written", "shared", "carried"].into_iter().zip(facts);
                Vec::from_iter(words.filter_map(|(word, is_so)| is_so.then_some(word))).join(" ")
            });
            assert_eq!(told.as_deref().unwrap_or("no trail"), expected, "{words}, now {now}");
        }
        Ok(())
    }
}
