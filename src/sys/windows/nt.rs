//! The system calls that work relative to an open folder. Win32 has only those that take a path.

#![allow(unsafe_code, reason = "the standard library has none of these calls")]

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::offset_of;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::PathBuf;
use std::{ptr, slice};

use windows_sys::Wdk::Foundation::OBJECT_ATTRIBUTES;
use windows_sys::Wdk::Storage::FileSystem::*;
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_NORMAL,
    FILE_ATTRIBUTE_REPARSE_POINT, FILE_ATTRIBUTE_TAG_INFO, FILE_BASIC_INFO, FILE_ID_BOTH_DIR_INFO,
    FILE_INFO_BY_HANDLE_CLASS, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE, FileAttributeTagInfo, FileBasicInfo, FileIdBothDirectoryInfo,
    GetFileInformationByHandle, GetFileInformationByHandleEx, GetFinalPathNameByHandleW,
    SYNCHRONIZE,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

/// In UTF-16 units.
const MAX_NAME: usize = 255;

/// Which rules a rename or a removal goes by.
#[derive(Clone, Copy, PartialEq)]
pub enum Semantics {
    /// The name goes at once, even if the file is open or read-only. NTFS has this.
    Posix,
    /// What FAT and many network drives are left with.
    Classic,
}

/// What is known of a file without opening it.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub flags: u32,
    /// What kind of reparse point it is, if it is one.
    pub tag: Option<u32>,
}

impl Attributes {
    fn new(flags: u32, tag: impl FnOnce() -> io::Result<u32>) -> io::Result<Self> {
        let tag = (flags & FILE_ATTRIBUTE_REPARSE_POINT != 0).then(tag).transpose()?;
        Ok(Self { flags, tag })
    }

    /// A link to a folder counts.
    pub fn is_folder(self) -> bool {
        self.flags & FILE_ATTRIBUTE_DIRECTORY != 0
    }
}

pub struct Details {
    pub attributes: Attributes,
    pub size: u64,
    /// In units of 100 ns since 1601, like `changed`.
    pub written: i64,
    pub changed: i64,
    pub id: u64,
}

/// Opens `name` in `folder`, or with an empty name the folder anew. Nobody is locked out: others,
/// and ckpt itself, may write, rename and remove what is open.
pub fn open(folder: &File, name: &str, rights: u32, create: u32, options: u32) -> io::Result<File> {
    let (mut name, length) = wide(name)?;
    let name = UNICODE_STRING { Length: length, MaximumLength: length, Buffer: name.as_mut_ptr() };
    let object = OBJECT_ATTRIBUTES {
        Length: size_of::<OBJECT_ATTRIBUTES>() as u32,
        RootDirectory: folder.as_raw_handle(),
        ObjectName: &name,
        Attributes: OBJ_CASE_INSENSITIVE,
        ..Default::default()
    };
    let mut handle = ptr::null_mut();
    // SAFETY: every pointer is to a local that outlives the call, which is synchronous. The handle
    // that a successful call returns has no other owner.
    unsafe {
        checked(NtCreateFile(
            &mut handle,
            rights | FILE_READ_ATTRIBUTES | SYNCHRONIZE,
            &object,
            &mut IO_STATUS_BLOCK::default(),
            ptr::null(),
            FILE_ATTRIBUTE_NORMAL,
            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
            create,
            options | FILE_SYNCHRONOUS_IO_NONALERT,
            ptr::null(),
            0,
        ))?;
        Ok(File::from_raw_handle(handle))
    }
}

/// Moves `file` to `name` in `folder`, in place of any file there.
pub fn rename(file: &File, folder: &File, name: &str, semantics: Semantics) -> io::Result<()> {
    /// `FILE_RENAME_INFORMATION`, with room for the name.
    #[repr(C)]
    struct Request {
        flags: u32,
        folder: HANDLE,
        length: u32,
        name: [u16; MAX_NAME],
    }
    const { assert!(offset_of!(Request, name) == offset_of!(FILE_RENAME_INFORMATION, FileName)) };

    let (class, more) = match semantics {
        Semantics::Posix => (
            FileRenameInformationEx,
            FILE_RENAME_POSIX_SEMANTICS | FILE_RENAME_IGNORE_READONLY_ATTRIBUTE,
        ),
        Semantics::Classic => (FileRenameInformation, 0),
    };
    let (name, length) = wide(name)?;
    let (flags, folder) = (FILE_RENAME_REPLACE_IF_EXISTS | more, folder.as_raw_handle());
    set(file, class, &Request { flags, folder, length: length.into(), name })
}

pub fn remove(file: &File, semantics: Semantics) -> io::Result<()> {
    const POSIX: u32 = FILE_DISPOSITION_DELETE
        | FILE_DISPOSITION_POSIX_SEMANTICS
        | FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE;
    match semantics {
        Semantics::Posix => set(file, FileDispositionInformationEx, &POSIX),
        Semantics::Classic => set(file, FileDispositionInformation, &true),
    }
}

pub fn details(file: &File) -> io::Result<Details> {
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `info` is of the type that the call fills in.
    succeeded(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut info) })?;
    // SAFETY: each class goes with its type, which holds only integers.
    let times: FILE_BASIC_INFO = unsafe { get(file, FileBasicInfo) }?;
    let tag =
        || Ok(unsafe { get::<FILE_ATTRIBUTE_TAG_INFO>(file, FileAttributeTagInfo) }?.ReparseTag);
    let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    Ok(Details {
        attributes: Attributes::new(info.dwFileAttributes, tag)?,
        size: joined(info.nFileSizeHigh, info.nFileSizeLow),
        written: times.LastWriteTime,
        changed: times.ChangeTime,
        id: joined(info.nFileIndexHigh, info.nFileIndexLow),
    })
}

/// The entries of a folder that was opened for this one listing.
pub fn entries(folder: File) -> io::Result<Vec<(OsString, Attributes)>> {
    let (mut entries, mut buffer) = (Vec::new(), vec![0u64; 4096]);
    loop {
        let (size, start) = (size_of_val(&*buffer) as u32, buffer.as_mut_ptr().cast());
        // SAFETY: the buffer has `size` bytes, and the 8-byte alignment that the records need.
        let filled = succeeded(unsafe {
            GetFileInformationByHandleEx(
                folder.as_raw_handle(),
                FileIdBothDirectoryInfo,
                start,
                size,
            )
        });
        match filled {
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
                let at = start.byte_add(offset).cast::<FILE_ID_BOTH_DIR_INFO>();
                let (record, name) = (at.read_unaligned(), (&raw const (*at).FileName).cast());
                (record, slice::from_raw_parts(name, record.FileNameLength as usize / 2))
            };
            // For a reparse point, the size of the extended attributes is its tag.
            let attributes = Attributes::new(record.FileAttributes, || Ok(record.EaSize))?;
            entries.push((OsString::from_wide(name), attributes));
            next = (record.NextEntryOffset != 0).then(|| offset + record.NextEntryOffset as usize);
        }
    }
}

/// Where `file` is now, with each name as its folder lists it.
pub fn path_of(file: &File) -> io::Result<PathBuf> {
    let mut path = vec![0; 512];
    loop {
        let (start, room) = (path.as_mut_ptr(), path.len() as u32);
        // SAFETY: the call writes at most `room` units.
        match unsafe { GetFinalPathNameByHandleW(file.as_raw_handle(), start, room, 0) } {
            0 => return Err(io::Error::last_os_error()),
            needed if needed >= room => path.resize(needed as usize + 1, 0),
            length => return Ok(OsString::from_wide(&path[..length as usize]).into()),
        }
    }
}

pub fn is_any(error: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&code.cast_unsigned()))
}

/// For a Win32 call that returns zero on failure.
pub fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A name in UTF-16, and its length in bytes.
fn wide(name: &str) -> io::Result<([u16; MAX_NAME], u16)> {
    let (mut units, mut length) = ([0; MAX_NAME], 0);
    for (at, unit) in name.encode_utf16().enumerate() {
        *units.get_mut(at).ok_or(ErrorKind::InvalidFilename)? = unit;
        length += 2;
    }
    Ok((units, length))
}

/// # Safety
///
/// `T` must be the type that the system writes for `class`.
unsafe fn get<T: Default>(file: &File, class: FILE_INFO_BY_HANDLE_CLASS) -> io::Result<T> {
    let mut info = T::default();
    let (start, size) = ((&raw mut info).cast(), size_of::<T>() as u32);
    // SAFETY: the call writes at most `size` bytes.
    succeeded(unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), class, start, size) })?;
    Ok(info)
}

fn set<T>(file: &File, class: FILE_INFORMATION_CLASS, info: &T) -> io::Result<()> {
    let (start, size) = (ptr::from_ref(info).cast(), size_of::<T>() as u32);
    let status = &mut IO_STATUS_BLOCK::default();
    // SAFETY: the call reads at most `size` bytes, and is synchronous.
    checked(unsafe { NtSetInformationFile(file.as_raw_handle(), status, start, size, class) })
}

fn checked(status: NTSTATUS) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        // It is removed, and only waits for its last handle. Win32 calls this "access denied".
        STATUS_DELETE_PENDING => Err(ErrorKind::NotFound.into()),
        // SAFETY: it only looks a number up.
        _ => Err(io::Error::from_raw_os_error(unsafe { RtlNtStatusToDosError(status) } as i32)),
    }
}
