//! The number that says which ckpt can read a store.

use std::{fmt, io};

use crate::disk::{Dir, Staged};
use crate::error::{Context, Error, ErrorCode, Result};

const NAME: &str = "format";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Current,
    /// An earlier ckpt wrote it.
    Older,
    /// A new store, or one whose creation was cut short.
    Missing,
    Damaged,
}

/// Refuses a store that is newer than `current`.
pub fn check(dir: &Dir, store: impl fmt::Display, current: u32) -> Result<Format> {
    let Some(bytes) = dir.read(NAME).doing("read its format", &store)? else {
        return Ok(Format::Missing);
    };
    match String::from_utf8_lossy(bytes.trim_ascii()).parse::<u32>() {
        Ok(found) if found == current => Ok(Format::Current),
        Ok(found) if (1..current).contains(&found) => Ok(Format::Older),
        Ok(found) if found > current => Err(Error::new(
            ErrorCode::NewerFormat,
            format!("{store} has format {found}, and this ckpt reads up to {current}"),
        )
        .hint("upgrade ckpt; nothing was changed")
        .hint(format!(
            "if no newer ckpt ever wrote there, its `{NAME}` file is damaged: remove it"
        ))),
        _ => Ok(Format::Damaged),
    }
}

pub fn write(dir: &Dir, number: u32, mode: u32) -> io::Result<()> {
    Staged::holding(dir, format!("{number}\n").as_bytes(), mode)?.publish(dir, NAME)?;
    dir.sync()
}
