//! Windows's facts about a file, in Unix's terms.

use std::fs::File;
use std::io;

use windows_sys::Wdk::Storage::FileSystem::{
    IO_REPARSE_TAG_LX_BLK, IO_REPARSE_TAG_LX_CHR, IO_REPARSE_TAG_LX_FIFO,
};
use windows_sys::Win32::Storage::FileSystem::FILE_ATTRIBUTE_READONLY;
use windows_sys::Win32::System::SystemServices::{
    IO_REPARSE_TAG_AF_UNIX, IO_REPARSE_TAG_APPEXECLINK,
};

use super::nt::{self, Attributes};
use crate::sys::{Kind, Stat};

/// Set in the tag of a symlink, a junction, and whatever else stands for another name.
const NAME_SURROGATE: u32 = 0x2000_0000;
const SPECIAL: [u32; 5] = [
    IO_REPARSE_TAG_AF_UNIX,
    IO_REPARSE_TAG_APPEXECLINK,
    IO_REPARSE_TAG_LX_BLK.cast_unsigned(),
    IO_REPARSE_TAG_LX_CHR.cast_unsigned(),
    IO_REPARSE_TAG_LX_FIFO.cast_unsigned(),
];
/// 1970, in units of 100 ns since 1601.
const EPOCH: i64 = 116_444_736_000_000_000;

pub fn stat(file: &File) -> io::Result<Stat> {
    let nt::Details { attributes, size, written, changed, id } = nt::details(file)?;
    let kind = kind(attributes);
    let mode = match kind {
        Kind::Folder => 0o755,
        _ if attributes.flags & FILE_ATTRIBUTE_READONLY != 0 => 0o444,
        _ => 0o644,
    };
    let nanos = |time: i64| time.wrapping_sub(EPOCH).wrapping_mul(100);
    // FAT keeps no time of change.
    let ctime = nanos(if changed == 0 { written } else { changed });
    Ok(Stat { kind, mode, size, mtime: nanos(written), ctime, inode: id, owner: (0, 0) })
}

pub fn kind(attributes: Attributes) -> Kind {
    match attributes.tag {
        Some(tag) if tag & NAME_SURROGATE != 0 => Kind::Symlink,
        Some(tag) if SPECIAL.contains(&tag) => Kind::Special,
        _ if attributes.is_folder() => Kind::Folder,
        _ => Kind::File,
    }
}
