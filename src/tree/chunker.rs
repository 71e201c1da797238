//! Cutting a file where its content says, so that an edit leaves most of its chunks as they were.

use std::io::{self, Write};

use fastcdc::v2020::{FastCDC, MAXIMUM_MIN};

use super::pack::MAX_SHARED;

/// No file of up to this size has been stored in chunks, whatever a test has asked for.
pub const NEVER_CUT: u64 = if cfg!(debug_assertions) { MAXIMUM_MIN as u64 } else { MAX_SHARED };

/// A larger file is stored in chunks.
pub fn largest_chunk() -> usize {
    #[cfg(debug_assertions)]
    if std::env::var_os("CKPT_TEST_SMALL_CHUNKS").is_some() {
        return MAXIMUM_MIN;
    }
    MAX_SHARED as usize
}

/// Hands what is written to it on, a chunk at a time.
pub struct Chunker<F> {
    take: F,
    largest: usize,
    uncut: Vec<u8>,
}

impl<F: FnMut(&[u8]) -> io::Result<()>> Chunker<F> {
    pub fn new(take: F) -> Self {
        Self { take, largest: largest_chunk(), uncut: Vec::new() }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.cut_while_over(0)
    }

    fn cut_while_over(&mut self, length: usize) -> io::Result<()> {
        // An edit costs about one chunk, and every version a list of them all. A quarter of a MiB
        // keeps both small for files of up to several GiB.
        let (smallest, usual) = (self.largest / 8, self.largest / 4);
        let (cutter, mut start) = (FastCDC::new(&self.uncut, smallest, usual, self.largest), 0);
        while self.uncut.len() - start > length {
            let (_, end) = cutter.cut(start, self.uncut.len() - start);
            (self.take)(&self.uncut[start..end])?;
            start = end;
        }
        self.uncut.drain(..start);
        Ok(())
    }
}

impl<F: FnMut(&[u8]) -> io::Result<()>> Write for Chunker<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.uncut.extend_from_slice(bytes);
        // What is left over has to be moved to the front, so several chunks are cut at a time.
        if self.uncut.len() >= 3 * self.largest {
            // With less than a whole chunk in sight, a cut would depend on how the file was read.
            self.cut_while_over(self.largest)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
