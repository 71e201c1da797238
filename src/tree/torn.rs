//! The mark on content that was read from a file which would not hold still.
//!
//! A mark is a small object of its own, so it is durable and checked like the content. Its id follows
//! from the content and the path, so nothing has to refer to it, and states that hold the same bytes
//! stay equal.

use super::state::Id;
use crate::disk::RelPath;

const START: &[u8; 13] = b"ckpt: torn:\0\0";
pub const MARK_SIZE: u64 = START.len() as u64 + 64;

pub fn mark(content: Id, path: &RelPath) -> Vec<u8> {
    [&START[..], &content.0, &Id::of(path.as_bytes()).0].concat()
}

/// The content that `object` marks, if it is a mark.
pub fn marked_by(object: &[u8]) -> Option<Id> {
    object.strip_prefix(START)?.first_chunk().copied().map(Id)
}
