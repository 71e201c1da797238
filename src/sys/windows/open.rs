//! Opening a name inside an open folder, which Win32 itself has no call for.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt as _;
use std::path::Path;

use cap_primitives::fs::{OpenOptions, OpenOptionsExt};
use windows_sys::Win32::Storage::FileSystem::*;
use winx::file::get_file_path;

use super::names;

/// The folder itself.
pub const ITSELF: &str = ".";

#[derive(Clone, Copy, PartialEq)]
pub enum Creation {
    Never,
    IfMissing,
    Always,
}

#[derive(Clone, Copy)]
pub struct Opening {
    pub rights: u32,
    /// What others may do meanwhile.
    pub sharing: u32,
    pub flags: u32,
    pub creation: Creation,
}

impl Opening {
    /// A symlink or a junction is opened as itself. Nobody is locked out: others, and ckpt itself, may
    /// write, rename and remove what is open.
    pub const fn with(rights: u32) -> Self {
        Self {
            rights: rights | FILE_READ_ATTRIBUTES,
            sharing: FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
            flags: FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT,
            creation: Creation::Never,
        }
    }

    /// The same, but of what a link or a placeholder leads to.
    pub fn following(self) -> Self {
        Self { flags: FILE_FLAG_BACKUP_SEMANTICS, ..self }
    }

    pub fn open(self, folder: &File, name: &str) -> io::Result<File> {
        let Self { rights, sharing, flags, creation } = self;
        // The library says that there is no `aux.c`, where WSL or Git Bash may have made one.
        if name != ITSELF && !names::is_plain(name) {
            return self.open_path(&get_file_path(folder)?.join(name));
        }
        let mut options = OpenOptions::new();
        options
            .write(creation != Creation::Never)
            .create(creation == Creation::IfMissing)
            .create_new(creation == Creation::Always);
        options.access_mode(rights).share_mode(sharing).custom_flags(flags);
        cap_primitives::fs::open(folder, name.as_ref(), &options)
    }

    /// This creates nothing.
    pub fn open_path(self, path: &Path) -> io::Result<File> {
        let Self { rights, sharing, flags, .. } = self;
        File::options().access_mode(rights).share_mode(sharing).custom_flags(flags).open(path)
    }
}
