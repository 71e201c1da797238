//! Windows's facts about a file, in Unix's terms.

#![allow(unsafe_code, reason = "no safe call gives the time of a file's last change")]

use std::ffi::OsString;
use std::fs::File;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::AsRawHandle;
use std::{io, slice};

use windows_sys::Win32::Foundation::{ERROR_FILE_NOT_FOUND, ERROR_NO_MORE_FILES};
use windows_sys::Win32::Storage::FileSystem::*;
use windows_sys::Win32::System::SystemServices::{
    IO_REPARSE_TAG_AF_UNIX, IO_REPARSE_TAG_APPEXECLINK,
};

use super::errors::{is_any, succeeded};
use crate::sys::{Kind, Stat, after_leap};

/// Set in the tag of a symlink, a junction, and whatever else stands for another name.
const NAME_SURROGATE: u32 = 0x2000_0000;
/// The last three are WSL's pipes and devices.
const SPECIAL: [u32; 5] =
    [IO_REPARSE_TAG_AF_UNIX, IO_REPARSE_TAG_APPEXECLINK, 0x8000_0024, 0x8000_0025, 0x8000_0026];
const NOT_ON_DISK: u32 = FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS | FILE_ATTRIBUTE_OFFLINE;
/// 1970, in units of 100 ns since 1601.
const EPOCH: i64 = 116_444_736_000_000_000;

struct Facts {
    attributes: u32,
    /// What kind of reparse point it is, if it is one.
    tag: Option<u32>,
    size: u64,
    /// In units of 100 ns since 1601, like `changed`.
    written: i64,
    changed: i64,
    id: u64,
}

impl From<Facts> for Stat {
    fn from(Facts { attributes, tag, size, written, changed, id }: Facts) -> Self {
        let kind = match tag {
            Some(tag) if tag & NAME_SURROGATE != 0 => Kind::Symlink,
            Some(tag) if SPECIAL.contains(&tag) => Kind::Special,
            _ if attributes & FILE_ATTRIBUTE_DIRECTORY != 0 => Kind::Folder,
            _ => Kind::File,
        };
        let mode = match kind {
            Kind::Folder => 0o755,
            _ if attributes & FILE_ATTRIBUTE_READONLY != 0 => 0o444,
            _ => 0o644,
        };
        let nanos = |time: i64| after_leap(time.wrapping_sub(EPOCH).wrapping_mul(100));
        // FAT keeps no time of change.
        let (mtime, ctime) = (nanos(written), nanos(if changed == 0 { written } else { changed }));
        let is_placeholder = attributes & NOT_ON_DISK != 0;
        Self { kind, mode, size, mtime, ctime, inode: id, owner: (0, 0), is_placeholder }
    }
}

pub fn stat(file: &File) -> io::Result<Stat> {
    let known = winx::winapi_util::file::information(file)?;
    let attributes = known.file_attributes() as u32;
    let (mut times, mut reparse) =
        ([FILE_BASIC_INFO::default()], [FILE_ATTRIBUTE_TAG_INFO::default()]);
    fill(file, FileBasicInfo, &mut times)?;
    let mut tag = None;
    if attributes & FILE_ATTRIBUTE_REPARSE_POINT != 0 {
        fill(file, FileAttributeTagInfo, &mut reparse)?;
        tag = Some(reparse[0].ReparseTag);
    }
    let [FILE_BASIC_INFO { LastWriteTime: written, ChangeTime: changed, .. }] = times;
    Ok(Facts { attributes, tag, size: known.file_size(), written, changed, id: known.file_index() }
        .into())
}

/// The entries of a folder that was opened for this one listing, with `.` and `..`.
pub fn entries(folder: File) -> io::Result<Vec<(OsString, Stat)>> {
    let (mut entries, mut buffer) = (Vec::new(), vec![0u64; 8192]);
    loop {
        match fill(&folder, FileIdBothDirectoryInfo, &mut buffer) {
            // The top folder of a drive has no `.`, so it can have no entry at all.
            Err(error) if is_any(&error, &[ERROR_NO_MORE_FILES, ERROR_FILE_NOT_FOUND]) => {
                return Ok(entries);
            }
            filled => filled?,
        }
        let mut next = Some(0);
        while let Some(offset) = next {
            // SAFETY: the system has written a chain of whole records, each followed by its name.
            // Some drivers align them to less than they should.
            let (record, name) = unsafe {
                let at = buffer.as_ptr().byte_add(offset).cast::<FILE_ID_BOTH_DIR_INFO>();
                let (record, name) = (at.read_unaligned(), (&raw const (*at).FileName).cast());
                (record, slice::from_raw_parts(name, record.FileNameLength as usize / 2))
            };
            let facts = Facts {
                attributes: record.FileAttributes,
                // For a reparse point, the size of the extended attributes is its tag.
                tag: (record.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT != 0)
                    .then_some(record.EaSize),
                size: record.EndOfFile.cast_unsigned(),
                written: record.LastWriteTime,
                changed: record.ChangeTime,
                id: record.FileId.cast_unsigned(),
            };
            entries.push((OsString::from_wide(name), facts.into()));
            next = (record.NextEntryOffset != 0).then(|| offset + record.NextEntryOffset as usize);
        }
    }
}

/// `T` holds only integers.
fn fill<T: Copy>(
    file: &File,
    class: FILE_INFO_BY_HANDLE_CLASS,
    buffer: &mut [T],
) -> io::Result<()> {
    let (size, start) = (size_of_val(buffer) as u32, buffer.as_mut_ptr().cast());
    // SAFETY: the handle is open, and the call writes at most `size` bytes.
    succeeded(unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), class, start, size) })
}
