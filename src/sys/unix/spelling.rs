//! Quick ways to be sure that a name is not another spelling of what a folder holds.

use std::os::fd::OwnedFd;

use rustix::fs::{self, AtFlags};
use rustix::io::Errno;

/// Where another case of the name leads nowhere, either case counts or nothing has this name.
#[cfg(not(target_os = "macos"))]
pub fn is_no_alias(folder: &OwnedFd, name: &[u8]) -> bool {
    crate::sys::in_other_case(name).is_none_or(|other| {
        matches!(fs::statat(folder, other, AtFlags::SYMLINK_NOFOLLOW), Err(Errno::NOENT))
    })
}

/// Even a volume that minds case takes `é` for `e` with an accent, so the system is asked.
#[cfg(target_os = "macos")]
pub fn is_no_alias(folder: &OwnedFd, name: &[u8]) -> bool {
    use rustix::fs::{FileType, Mode, OFlags};

    let kind = match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(stat) => FileType::from_raw_mode(stat.st_mode),
        Err(error) => return error == Errno::NOENT,
    };
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let path = || fs::getpath(fs::openat(folder, name, flags, Mode::empty())?);
    matches!(kind, FileType::RegularFile | FileType::Directory)
        && path().is_ok_and(|path| path.as_bytes().rsplit(|&it| it == b'/').next() == Some(name))
}
