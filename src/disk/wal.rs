//! What a SQLite database would be with its write-ahead log written into it.
//!
//! The last connection to close does just that. So a server that is stopped changes the files, and
//! nothing in the database. This only serves to tell that, and nothing is ever written from it.

use std::collections::BTreeMap;
use std::io::{self, Write};

const HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

/// Takes the bytes of the main file, and hashes them with the log's pages in their place.
pub struct Replay<'a> {
    /// By their number, from 0.
    pages: BTreeMap<u64, &'a [u8]>,
    page_size: u64,
    length: u64,
    offset: u64,
    hasher: blake3::Hasher,
}

impl<'a> Replay<'a> {
    /// `None` if nothing is committed in `log`.
    pub fn of(log: &'a [u8]) -> Option<Self> {
        let number = |bytes: &[u8], at: usize| {
            bytes.get(at..)?.first_chunk().map(|it| u64::from(u32::from_be_bytes(*it)))
        };
        let (header, frames) = log.split_at_checked(HEADER)?;
        let page_size = number(header, 8).filter(|size| (512..=65536).contains(size))?;
        let (mut pages, mut uncommitted, mut length) = (BTreeMap::new(), Vec::new(), None);
        // Frames from before the log was last restarted have another salt.
        let frames = frames.chunks_exact(FRAME_HEADER + page_size as usize);
        for frame in frames.take_while(|frame| frame[8..16] == header[16..24]) {
            uncommitted.push((number(frame, 0)?.checked_sub(1)?, &frame[FRAME_HEADER..]));
            if let Some(page_count) = number(frame, 4).filter(|&count| count > 0) {
                pages.extend(uncommitted.drain(..));
                length = Some(page_count * page_size);
            }
        }
        Some(Self { pages, page_size, length: length?, offset: 0, hasher: blake3::Hasher::new() })
    }

    /// `None` if neither file has one of the pages.
    pub fn finish(mut self) -> Option<blake3::Hash> {
        while self.offset < self.length {
            self.hasher.update(self.pages.get(&(self.offset / self.page_size))?);
            self.offset += self.page_size;
        }
        Some(self.hasher.finalize())
    }
}

impl Write for Replay<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let start = (self.offset % self.page_size) as usize;
        let count = bytes.len().min(self.page_size as usize - start);
        if self.offset < self.length {
            let newer = self.pages.get(&(self.offset / self.page_size));
            self.hasher.update(newer.map_or(&bytes[..count], |page| &page[start..start + count]));
        }
        self.offset += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
