//! The list of a large file's chunks, as it stands in a pack.
//!
//! A list is found under the id of its file and not under a hash of its own, so it carries a
//! checksum. It is a skippable zstd frame, and is not compressed: hashes would not shrink, and no
//! list can take more memory than it takes in its pack.

use std::io;

use bstr::ByteSlice;

use super::Id;

const SKIPPABLE_FRAME: [u8; 4] = [0x50, 0x2a, 0x4d, 0x18];
/// That magic number, and the length of what follows.
const FRAME_HEADER: usize = 8;
const TAG: &[u8; 8] = b"ckptlist";
const ENTRY_SIZE: usize = 36;

/// A part of a file. It is stored as any small object is.
#[derive(Clone, Copy, PartialEq)]
pub struct Chunk {
    pub id: Id,
    pub size: u32,
}

#[derive(PartialEq)]
pub struct ChunkList {
    /// The hash of all the chunks, one after the other.
    pub file: Id,
    pub chunks: Vec<Chunk>,
}

/// What a pack's index has the list of `file` under. It differs from the file's id so that a list
/// whose chunks are gone is never taken for a second copy of a file that is stored in one piece.
pub fn key_of(mut file: Id) -> Id {
    file.0[31] ^= 1;
    file
}

impl ChunkList {
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let mut body = [&TAG[..], &self.file.0].concat();
        for chunk in &self.chunks {
            body.extend(chunk.id.0);
            body.extend(chunk.size.to_le_bytes());
        }
        body.extend(Id::of(&body).0);
        let length = u32::try_from(body.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        Ok([&SKIPPABLE_FRAME[..], &length.to_le_bytes(), &body].concat())
    }

    /// The list that `bytes` starts with, unless it is damaged.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (length, rest) = bytes.strip_prefix(&SKIPPABLE_FRAME)?.split_first_chunk()?;
        let (body, checksum) =
            rest.get(..u32::from_le_bytes(*length) as usize)?.split_last_chunk()?;
        let (file, entries) = body.strip_prefix(TAG)?.split_first_chunk()?;
        let (entries, []) = entries.as_chunks::<ENTRY_SIZE>() else { return None };
        if Id::of(body) != Id(*checksum) {
            return None;
        }
        let chunk = |&[id @ .., a, b, c, d]: &[u8; ENTRY_SIZE]| Chunk {
            id: Id(id),
            size: u32::from_le_bytes([a, b, c, d]),
        };
        Some(Self { file: Id(*file), chunks: entries.iter().map(chunk).collect() })
    }

    /// Each whole list that stands anywhere in `pack`, whatever has become of its index.
    pub fn find_all(pack: &[u8]) -> impl Iterator<Item = Self> {
        pack.find_iter(TAG).filter_map(|at| Self::decode(&pack[at.checked_sub(FRAME_HEADER)?..]))
    }
}
