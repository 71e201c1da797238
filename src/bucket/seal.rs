//! A copy's sealed twin: the same content in a form that no text tool matches or rewrites.
//!
//! Compression alone leaves a short text readable, and any binary file has some word in it by chance.
//! So each byte of a twin but the first has its high bit set, and the first is a zero, by which tools
//! know a binary file.

use std::io::{self, BufWriter, Read, Write};

use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use base64::read::DecoderReader;
use base64::write::EncoderWriter;
use blake3::Hash;

const MAGIC: [u8; 2] = [0x00, 0x81];
const SUFFIX: &str = ".sealed";
const LEVEL: i32 = 1;
/// A decoder allocates the window that a frame's header asks for.
const MAX_WINDOW_LOG: u32 = 23;
/// zstd passes over a frame that starts with this, so a twin's record is nothing to one who wants its content.
const SKIPPABLE: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();
/// A change that has more to say is synced where it belongs.
pub const MAX_RECORD: usize = 1 << 20;
const LABEL_SIZE: usize = 45;

/// What a twin says of its content.
#[derive(Clone, Copy)]
pub struct Label {
    pub hash: Hash,
    pub size: u64,
    /// The permission bits of the file that was saved.
    pub mode: u32,
    /// Whether a plain copy was made too. The journal makes none.
    pub has_plain_copy: bool,
}

pub fn twin_of(copy: &str) -> String {
    format!(".{copy}{SUFFIX}")
}

/// The copy that `name` is the twin of, if it is one.
pub fn copy_of(name: &str) -> Option<&str> {
    name.strip_prefix('.')?.strip_suffix(SUFFIX)
}

/// `write` gives the content that `label` describes.
pub fn seal(
    label: Label,
    record: Option<&[u8]>,
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(32 << 10, sink);
    sink.write_all(&MAGIC)?;
    let mut letters = EncoderWriter::new(HighBit(sink), &BASE64);
    if let Some(record) = record {
        let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
        compressor.include_checksum(true)?;
        let frame = compressor.compress(record)?;
        letters
            .write_all(&[&SKIPPABLE[..], &(frame.len() as u32).to_le_bytes(), &frame].concat())?;
    }
    let mut encoder = zstd::Encoder::new(letters, LEVEL)?;
    encoder.include_checksum(true)?;
    // The encoder then takes only as much memory as a small file needs.
    encoder.set_pledged_src_size(Some(LABEL_SIZE as u64 + label.size))?;
    encoder.write_all(&label.encode())?;
    write(&mut encoder)?;
    encoder.finish()?.finish()?.0.flush()
}

/// The record that `twin` carries, if any, and the frame of its content.
pub fn split(mut twin: impl Read) -> io::Result<(Option<Vec<u8>>, impl Read)> {
    let (mut magic, mut start) = ([0; MAGIC.len()], [0; SKIPPABLE.len()]);
    twin.read_exact(&mut magic)?;
    let mut bytes = DecoderReader::new(HighBit(twin), &BASE64);
    bytes.read_exact(&mut start)?;
    if magic != MAGIC {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut record = None;
    if start == SKIPPABLE {
        let mut frame = Vec::new();
        bytes.read_exact(&mut start)?;
        let length = u32::from_le_bytes(start).min(2 * MAX_RECORD as u32);
        bytes.by_ref().take(length.into()).read_to_end(&mut frame)?;
        record = Some(zstd::bulk::decompress(&frame, MAX_RECORD)?);
        bytes.read_exact(&mut start)?;
    }
    Ok((record, io::Cursor::new(start).chain(bytes)))
}

/// Fails, once it has written them, unless the bytes are the ones that were sealed.
pub fn unseal(twin: impl Read, sink: &mut impl Write) -> io::Result<Label> {
    let (mut decoder, mut label) = (zstd::Decoder::new(split(twin)?.1)?, [0; LABEL_SIZE]);
    decoder.window_log_max(MAX_WINDOW_LOG)?;
    decoder.read_exact(&mut label)?;
    let label = Label::decode(&label).ok_or(io::ErrorKind::InvalidData)?;

    // Asking for a byte too many takes the decoder to the frame's end, where its checksum is.
    let mut content = decoder.take(label.size.saturating_add(1));
    let (mut hasher, mut chunk) = (blake3::Hasher::new(), vec![0; 32 << 10]);
    while let length @ 1.. = content.read(&mut chunk)? {
        hasher.update(&chunk[..length]);
        sink.write_all(&chunk[..length])?;
    }
    if hasher.finalize() == label.hash { Ok(label) } else { Err(io::ErrorKind::InvalidData.into()) }
}

/// The hash of what the file `name` holds, if that is a twin. `open` is not called for any other.
pub fn hash_in_twin<R: Read>(name: &[u8], open: impl FnOnce() -> Option<R>) -> Option<Hash> {
    copy_of(str::from_utf8(name).ok()?)?;
    unseal(open()?, &mut io::sink()).ok().map(|label| label.hash)
}

/// The bytes that are written in a twin's `letters`.
pub fn unscramble(letters: &[u8]) -> Option<Vec<u8>> {
    base64::Engine::decode(&BASE64, flipped(letters)).ok()
}

impl Label {
    fn encode(&self) -> Vec<u8> {
        let Self { hash, size, mode, has_plain_copy } = *self;
        [&hash.as_bytes()[..], &size.to_le_bytes(), &mode.to_le_bytes(), &[has_plain_copy.into()]]
            .concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (hash, rest) = bytes.split_first_chunk()?;
        let (size, rest) = rest.split_first_chunk()?;
        let (mode, rest) = rest.split_first_chunk()?;
        let (size, mode) = (u64::from_le_bytes(*size), u32::from_le_bytes(*mode));
        let label = Self { hash: Hash::from_bytes(*hash), size, mode, has_plain_copy: rest == [1] };
        (mode <= 0o7777).then_some(label)
    }
}

fn flipped(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| byte ^ 0x80).collect()
}

/// Flips the high bit of each byte that passes.
struct HighBit<T>(T);

impl<W: Write> Write for HighBit<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(&flipped(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<R: Read> Read for HighBit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        buffer[..length].iter_mut().for_each(|byte| *byte ^= 0x80);
        Ok(length)
    }
}
