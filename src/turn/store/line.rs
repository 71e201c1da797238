//! One line of JSON behind its checksum.

use std::io;

use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::text::digest;

pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok([digest(&json).as_bytes(), b" ", &json, b"\n"].concat())
}

pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (sum, json) = line.split_once_str(" ")?;
    (sum == digest(json).as_bytes())
        .then(|| serde_json::from_str(str::from_utf8(json).ok()?).ok())?
}
