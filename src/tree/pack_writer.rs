//! Writing a pack, from several threads at once.

use std::io::{self, BufWriter, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Id;
use super::chunk_list::{ChunkList, key_of};
use super::pack::{EXTENSION, LIST, MAGIC, Pack, Slot};
use crate::disk::{Dir, Staged};

const LEVEL: i32 = 1;
/// Source files compress far better side by side, but reading one means decoding its whole frame.
const CONTENT_FRAME: usize = 256 << 10;
/// Trees are read on every change, so theirs are smaller.
const RECORD_FRAME: usize = 16 << 10;
/// No pack grows past this size, so that a capture which is cut short keeps what it has stored, and a
/// collection rewrites little at a time.
pub const FULL_PACK: u64 = 64 << 20;
/// The first packs of a capture are smaller. On a full disk, each that is rewritten makes room for
/// the next.
pub const FIRST_PACK: u64 = 1 << 20;
pub const MAX_THREADS: usize = 8;

pub struct PackWriter {
    dir: Dir,
    /// The size at which the first packs are closed.
    first_pack: u64,
    /// None until there is something to write.
    output: Mutex<Option<Output>>,
    /// One for each thread, so that they compress side by side.
    content: [Mutex<Frame>; MAX_THREADS],
    records: Mutex<Frame>,
    /// The packs that are durable already.
    closed: Mutex<Vec<Pack>>,
}

#[derive(Default)]
struct Frame {
    bytes: Vec<u8>,
    slots: Vec<Slot>,
    compressor: Option<zstd::bulk::Compressor<'static>>,
}

struct Output {
    staged: Staged,
    hasher: blake3::Hasher,
    length: u64,
    slots: Vec<Slot>,
}

/// A panic ends the operation, so a poisoned lock is never relied on.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PackWriter {
    pub fn new(dir: &Dir) -> Self {
        Self {
            dir: dir.clone(),
            first_pack: FIRST_PACK,
            output: Mutex::default(),
            content: Default::default(),
            records: Mutex::default(),
            closed: Mutex::default(),
        }
    }

    /// For joining packs, which would be of no use if they were cut up again.
    pub fn for_merging(dir: &Dir) -> Self {
        Self { first_pack: FULL_PACK, ..Self::new(dir) }
    }

    /// `bytes` is at most [`super::pack::MAX_SHARED`] long.
    pub fn add_small(&self, id: Id, bytes: &[u8], is_record: bool) -> io::Result<()> {
        let thread = rayon::current_thread_index().unwrap_or(0) % MAX_THREADS;
        let (frame, full) = match is_record {
            true => (&self.records, RECORD_FRAME),
            false => (&self.content[thread], CONTENT_FRAME),
        };
        let frame = &mut *locked(frame);
        let (offset, size) = (frame.bytes.len() as u32, bytes.len() as u64);
        frame.slots.push(Slot { frame: 0, offset, size, id });
        frame.bytes.extend_from_slice(bytes);
        if frame.bytes.len() >= full { self.flush(frame) } else { Ok(()) }
    }

    /// Gives `write` a frame of its own, to fill with the object `id`.
    pub fn add_large(
        &self,
        id: Id,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        self.with_output(|output| {
            let frame = output.length;
            let mut counted = Counted(zstd::Encoder::new(&mut *output, LEVEL)?, 0);
            write(&mut counted)?;
            let Counted(encoder, size) = counted;
            encoder.finish()?;
            output.slots.push(Slot { frame, offset: 0, size, id });
            Ok(())
        })
    }

    pub fn add_list(&self, list: &ChunkList) -> io::Result<()> {
        let (id, bytes) = (key_of(list.file), list.encode()?);
        self.with_output(|output| {
            let (frame, size) = (output.length, bytes.len() as u64);
            output.slots.push(Slot { frame, offset: LIST, size, id });
            output.write_all(&bytes)
        })
    }

    /// Makes what was added durable, as new packs.
    pub fn finish(&self) -> io::Result<Vec<Pack>> {
        for frame in self.content.iter().chain([&self.records]) {
            self.flush(&mut locked(frame))?;
        }
        locked(&self.output).take().map_or(Ok(()), |output| self.close(output))?;
        Ok(std::mem::take(&mut locked(&self.closed)))
    }

    fn close(&self, mut output: Output) -> io::Result<()> {
        let mut slots = std::mem::take(&mut output.slots);
        slots.sort_unstable_by_key(|slot| slot.id);
        let mut index = BufWriter::with_capacity(CONTENT_FRAME, &mut output);
        slots.iter().try_for_each(|slot| index.write_all(&slot.encode()))?;
        index.write_all(&[(slots.len() as u64).to_le_bytes(), *MAGIC].concat())?;
        index.into_inner()?;

        let name = format!("{}{EXTENSION}", &output.hasher.finalize().to_hex()[..32]);
        // A kill leaves this behind, which tells the next command to sync the folder.
        let _unsynced = Staged::new(&self.dir)?;
        output.staged.publish(&self.dir, &name)?;
        self.dir.sync()?;
        locked(&self.closed).push(Pack::new(&self.dir, name, output.length));
        Ok(())
    }

    fn pack_size(&self) -> u64 {
        let written: u64 = locked(&self.closed).iter().map(|pack| pack.size).sum();
        (written / 2).clamp(self.first_pack, FULL_PACK)
    }

    fn flush(&self, frame: &mut Frame) -> io::Result<()> {
        if frame.slots.is_empty() {
            return Ok(());
        }
        let compressor = match &mut frame.compressor {
            Some(compressor) => compressor,
            none => none.insert(zstd::bulk::Compressor::new(LEVEL)?),
        };
        let compressed = compressor.compress(&frame.bytes)?;
        frame.bytes.clear();
        self.with_output(|output| {
            let start = output.length;
            output.slots.extend(frame.slots.drain(..).map(|slot| Slot { frame: start, ..slot }));
            output.write_all(&compressed)
        })
    }

    fn with_output(&self, write: impl FnOnce(&mut Output) -> io::Result<()>) -> io::Result<()> {
        let mut open = locked(&self.output);
        write(match &mut *open {
            Some(output) => output,
            none => none.insert(Output {
                staged: Staged::new(&self.dir)?,
                hasher: blake3::Hasher::new(),
                length: 0,
                slots: Vec::new(),
            }),
        })?;
        let full = open.take_if(|output| output.length >= self.pack_size());
        drop(open);
        full.map_or(Ok(()), |output| self.close(output))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const WRITE_BEHIND: u64 = 8 << 20;
        let written = self.staged.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        let before = self.length;
        self.length += written as u64;
        // The disk works while the scan does, and the final sync finds little left.
        if before / WRITE_BEHIND != self.length / WRITE_BEHIND {
            self.staged.file.start_sync();
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Counted<W>(W, u64);

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1 += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
