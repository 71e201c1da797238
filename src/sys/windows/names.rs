//! Names that Windows reads as something else.

use std::io::{self, ErrorKind};

/// `\` leads to another folder, and `:` to another drive or to a stream inside a file.
pub const NOT_IN_NAMES: &[u8] = b"/\\:\0";

const DEVICES: [&str; 6] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];

/// Whether every program takes `name` to mean a file of that name. Most open `.git` when they are
/// given `.git.`, and a device for `nul.txt`.
pub fn is_plain(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port = port
        .is_some_and(|it| matches!(it.as_bytes(), [b'0'..=b'9']) || matches!(it, "¹" | "²" | "³"));
    !(is_port || DEVICES.contains(&&*stem) || name.ends_with(['.', ' ']))
}

/// Whether `name` may be the short alias of a longer one, as `GIT~1` is of `.git`.
pub fn may_be_short(name: &str) -> bool {
    name.contains('~') && name.chars().count() <= "NAMEOF~1.EXT".len()
}

/// A name to look up. The kernel takes it literally, so an odd one can be saved and removed.
pub fn existing(name: &[u8]) -> io::Result<&str> {
    str::from_utf8(name).map_err(|_| refused("its name is not valid Unicode"))
}

/// A name to give to something.
pub fn new(name: &[u8]) -> io::Result<&str> {
    let name = Some(existing(name)?).filter(|name| is_plain(name));
    name.ok_or_else(|| refused("Windows reads that name as a device or as another file"))
}

pub fn refused(why: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidFilename, why)
}
