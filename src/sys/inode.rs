//! The numbers that a file system knows a folder by.

use std::fs::Metadata;
use std::path::Path;

/// Of the folder at `path`, which `found` describes.
#[cfg(unix)]
pub fn device_and_inode(_path: &Path, found: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((found.dev(), found.ino()))
}

/// Windows gives no device.
#[cfg(windows)]
pub fn device_and_inode(path: &Path, _found: &Metadata) -> Option<(u64, u64)> {
    Some((0, super::Folder::open(path).ok()?.stat_self().ok()?.inode))
}
