//! Keeping count of a scan, which may meet too many files or run out of time.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use super::place::Rules;
use super::scope::{max_files, test_limit};
use crate::error::TreeTooLarge;
use crate::project::{Progress, Project};

pub struct Meter<'a> {
    project: &'a Project,
    /// The number of files that the last scan met.
    expected: usize,
    max_files: usize,
    files: AtomicUsize,
    is_too_large: OnceLock<bool>,
    /// Counted only in a test, which then has time for `max_reads`.
    reads: AtomicUsize,
    max_reads: Option<usize>,
    unread: AtomicU64,
    /// In a forecast, no file is read.
    pub is_forecast: bool,
}

impl<'a> Meter<'a> {
    pub fn new(project: &'a Project, expected: usize) -> Self {
        Self {
            project,
            expected,
            max_files: max_files(),
            files: AtomicUsize::new(0),
            is_too_large: OnceLock::new(),
            reads: AtomicUsize::new(0),
            max_reads: test_limit("CKPT_TEST_HOOK_READS"),
            unread: AtomicU64::new(0),
            is_forecast: false,
        }
    }

    pub fn count(&self, more: usize, rules: &Rules) -> io::Result<()> {
        let files = self.files.fetch_add(more, Relaxed) + more;
        // Names are counted far more quickly than files are stored, so a refusal need not wait.
        let is_first_sight = files > self.max_files / 20 + 2 * self.expected;
        let is_over = || self.project.has_over(self.max_files, &rules.guards);
        if files > self.max_files || is_first_sight && *self.is_too_large.get_or_init(is_over) {
            return Err(io::Error::other(TreeTooLarge::Files(self.max_files)));
        }
        self.project.progress(Progress::Capturing { files, expected: self.expected });
        Ok(())
    }

    /// Asked before each file is read. One that there is no time for counts as unread.
    pub fn has_time_for(&self, size: u64) -> bool {
        let has_time = |deadline| match self.max_reads {
            Some(most) => self.reads.fetch_add(1, Relaxed) < most,
            None => Instant::now() < deadline,
        };
        let has_time = size == 0 || !self.is_forecast && self.project.deadline.is_none_or(has_time);
        if !has_time {
            self.unread.fetch_add(size, Relaxed);
        }
        has_time
    }

    /// The size of the files that there was no time for.
    pub fn unread(&self) -> u64 {
        self.unread.load(Relaxed)
    }
}
