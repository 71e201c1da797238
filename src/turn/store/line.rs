//! One line of JSON behind its checksum.

use std::io;

use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::text::digest;
use crate::turn::model::Record;

pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok([digest(&json).as_bytes(), b" ", &json, b"\n"].concat())
}

pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (sum, json) = line.split_once_str(" ")?;
    (sum == digest(json).as_bytes())
        .then(|| serde_json::from_str(str::from_utf8(json).ok()?).ok())?
}

/// A line of the timeline. One with a counter that could overflow counts as damaged.
pub fn decode_records(line: &[u8]) -> Option<Vec<Record>> {
    decode::<Vec<Record>>(line).filter(|records| records.iter().all(Record::is_far_from_overflow))
}
