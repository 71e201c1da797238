//! One line of JSON behind its checksum.

use std::io;

use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok([&checksum(&json)[..], b" ", &json, b"\n"].concat())
}

pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (sum, json) = line.split_once_str(" ")?;
    (sum == checksum(json)).then(|| serde_json::from_str(str::from_utf8(json).ok()?).ok())?
}

fn checksum(json: &[u8]) -> [u8; 16] {
    let hex = blake3::hash(json).to_hex();
    std::array::from_fn(|at| hex.as_bytes()[at])
}
