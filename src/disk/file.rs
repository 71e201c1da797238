//! Open regular files.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};

use blake3::Hash;
use memmap2::Mmap;

use super::trace::{self, Event};
use super::{Stat, fault};
use crate::sys;

const CHUNK: u64 = 256 * 1024;

/// A regular file open for reading, with its stat at the moment it was opened.
pub struct Reader {
    pub(super) file: File,
    pub stat: Stat,
}

impl Reader {
    /// Copies the whole file in constant memory, and returns the hash of exactly what was copied.
    pub fn copy_to(&self, sink: &mut (impl Write + ?Sized)) -> io::Result<Hash> {
        self.copy_counting(sink).map(|(hash, _)| hash)
    }

    /// The same, with the number of bytes.
    pub fn copy_counting(&self, sink: &mut (impl Write + ?Sized)) -> io::Result<(Hash, u64)> {
        let capacity = self.stat.size.clamp(4096, CHUNK) as usize;
        let mut source = BufReader::with_capacity(capacity, self.seek(0)?);
        let mut hasher = blake3::Hasher::new();
        loop {
            let chunk = source.fill_buf()?;
            if chunk.is_empty() {
                return Ok((hasher.finalize(), hasher.count()));
            }
            hasher.update(chunk);
            sink.write_all(chunk)?;
            let length = chunk.len();
            source.consume(length);
        }
    }

    pub fn hash(&self) -> io::Result<Hash> {
        self.copy_to(&mut io::sink())
    }

    pub fn read_all(&self) -> io::Result<Vec<u8>> {
        self.read_range(0, u64::MAX)
    }

    /// Up to `limit` bytes from `offset` on.
    pub fn read_range(&self, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
        let expected = self.stat.size.saturating_sub(offset).min(limit);
        let mut bytes = Vec::with_capacity(expected as usize);
        self.seek(offset)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The bytes without a copy. Only for a file of ckpt's own, under its store's lock.
    #[allow(unsafe_code, reason = "no safe call maps a file")]
    pub fn map(&self) -> io::Result<Mmap> {
        // SAFETY: whoever writes such a file holds that lock, and drops the map first.
        unsafe { Mmap::map(&self.file) }
    }

    /// A file with no name, which `write` fills. It is gone once it is closed.
    pub fn anonymous<T>(write: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut file = sys::anonymous_file()?;
        let outcome = write(&mut file)?;
        Ok((Self { stat: sys::stat(&file)?, file }, outcome))
    }

    /// Whether another process has a lock on it, with that process's id if the system tells.
    pub fn locker(&self) -> Option<Option<u32>> {
        // The second kind of lock can only be asked about by taking it, and goes when the file is closed.
        let is_locked_whole =
            || matches!(self.file.try_lock_shared(), Err(TryLockError::WouldBlock));
        sys::locker(&self.file).or_else(|| is_locked_whole().then_some(None))
    }

    pub fn sync(&self) -> io::Result<()> {
        fault::boundary("sync")?;
        sys::sync(&self.file)?;
        trace::record(|| Ok(Event::Sync { inode: self.stat.inode }))
    }

    pub fn into_file_at(self, offset: u64) -> io::Result<File> {
        self.seek(offset)?;
        Ok(self.file)
    }

    pub(super) fn seek(&self, offset: u64) -> io::Result<&File> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        Ok(&self.file)
    }
}

/// A regular file open for writing.
pub struct Writer(Reader);

impl Writer {
    pub(super) fn new(opened: Reader) -> Self {
        Self(opened)
    }

    pub fn reader(&self) -> &Reader {
        &self.0
    }

    pub fn into_reader(self) -> Reader {
        self.0
    }

    /// Replaces the content in place. A reader must be able to tell a torn one from a whole one.
    pub fn overwrite(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.seek(0)?;
        self.write_all(bytes)?;
        let length = bytes.len() as u64;
        if std::mem::replace(&mut self.0.stat.size, length) > length {
            self.truncate(length)
        } else {
            Ok(())
        }
    }

    /// Writes at `offset`, and drops whatever came after it.
    pub fn replace_from(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.0.stat.size > offset {
            self.truncate(offset)?;
        }
        self.0.stat.size = offset + bytes.len() as u64;
        self.write_at(offset, bytes)
    }

    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.seek(offset)?;
        self.write_all(bytes)
    }

    /// Where a file that is opened for adding to ends, if nobody else adds to it.
    pub fn length(&self) -> u64 {
        self.0.stat.size
    }

    /// Adds all of `bytes` to such a file, or none.
    pub fn append_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes).inspect_err(|_| drop(self.truncate(self.length())))?;
        self.0.stat.size += bytes.len() as u64;
        Ok(())
    }

    /// Copies the next `length` bytes of `original`. The system shares their blocks where it can.
    pub fn copy_from(&mut self, original: &Reader, length: u64) -> io::Result<()> {
        fault::boundary("write")?;
        io::copy(&mut (&original.file).take(length), &mut self.0.file).map(drop)
    }

    pub fn take_mtime_of(&self, original: &Reader) -> io::Result<()> {
        self.0.file.set_modified(original.file.metadata()?.modified()?)
    }

    /// Has `fill` write a new file, and leaves a hole for each block of zeros.
    pub fn fill_sparsely(
        &mut self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut sparse = Sparse { file: self, length: 0, ends_in_hole: false };
        fill(&mut sparse)?;
        if sparse.ends_in_hole { sparse.file.truncate(sparse.length) } else { Ok(()) }
    }

    /// Empties the file, so that the next write goes to its start.
    pub fn start_over(&mut self) -> io::Result<()> {
        self.0.seek(0)?;
        self.truncate(0)
    }

    pub fn truncate(&mut self, length: u64) -> io::Result<()> {
        fault::boundary("truncate")?;
        self.0.file.set_len(length)?;
        trace::record(|| Ok(Event::Truncate { inode: self.0.stat.inode, length }))
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        fault::boundary("chmod")?;
        sys::set_mode(&self.0.file, mode)?;
        trace::record(|| Ok(Event::Chmod { inode: self.0.stat.inode, mode }))
    }

    pub fn try_set_owner(&mut self, owner: (u32, u32)) {
        if std::mem::replace(&mut self.0.stat.owner, owner) != owner {
            sys::try_set_owner(&self.0.file, owner);
        }
    }

    /// Lets the disk get on with this file while others are written.
    pub fn start_sync(&self) {
        sys::start_writeback(&self.0.file);
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync()
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        fault::write_boundary(&self.0.file, bytes)?;
        let Reader { file, stat } = &mut self.0;
        let bytes = &bytes[..file.write(bytes)?];
        trace::record(|| {
            Ok(Event::Write { inode: stat.inode, end: file.stream_position()?, bytes })
        })?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Sparse<'a> {
    file: &'a mut Writer,
    length: u64,
    ends_in_hole: bool,
}

impl Write for Sparse<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const BLOCK: usize = 4096;
        let (first, rest) = bytes.split_at(bytes.len().min(BLOCK - self.length as usize % BLOCK));
        let is_zero = |block: &[u8]| *block == [0; BLOCK][..block.len()];
        let is_hole = is_zero(first);
        let alike = rest.chunks(BLOCK).take_while(|block| is_zero(block) == is_hole);
        let run = first.len() + alike.map(<[u8]>::len).sum::<usize>();
        if !is_hole && self.ends_in_hole {
            self.file.0.seek(self.length)?;
        }
        let taken = if is_hole { run } else { self.file.write(&bytes[..run])? };
        (self.length, self.ends_in_hole) = (self.length + taken as u64, is_hole);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
