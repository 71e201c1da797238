//! Every call is relative to an open folder, so a path is never resolved twice.

use std::ffi::CString;
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{limit, spelling};
use crate::sys::{Access, Kind, Rename, Stat};

pub const NOT_IN_NAMES: &[u8] = b"/\0";

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// Whether a file that is open may keep itself, and the folders above it, from being renamed or removed.
pub const PINS_OPEN_FILES: bool = false;

pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        limit::raise();
        Ok(Self(fs::open(path, FOLDER, Mode::empty())?))
    }

    pub fn open_top(path: &Path) -> io::Result<Self> {
        Self::open(path)
    }

    /// A path to `name` that fits a socket's address, however deep this folder lies.
    #[cfg(target_os = "linux")]
    pub fn short_path_to(&self, name: &str) -> String {
        format!("/proc/self/fd/{}/{name}", self.0.as_raw_fd())
    }

    pub fn open_folder(&self, name: &[u8]) -> io::Result<Self> {
        Ok(Self(fs::openat(&self.0, name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?))
    }

    pub fn open_file(&self, name: &[u8], access: Access) -> io::Result<File> {
        let (flags, mode) = match access {
            Access::Read => (OFlags::RDONLY, 0),
            Access::Update => (OFlags::RDWR | OFlags::CREATE, 0o666),
            Access::UpdatePrivate => (OFlags::RDWR | OFlags::CREATE, 0o600),
            Access::Append => (OFlags::RDWR | OFlags::CREATE | OFlags::APPEND, 0o666),
            Access::CreatePrivate => (OFlags::RDWR | OFlags::CREATE | OFlags::EXCL, 0o600),
        };
        // NONBLOCK, so that a pipe put there since the last look cannot hang the call.
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, Mode::from_raw_mode(mode))?.into())
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(convert(&fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn stat_self(&self) -> io::Result<Stat> {
        Ok(convert(&fs::fstat(&self.0)?))
    }

    /// How this folder would list `name`, where that can be told without listing it.
    pub fn spelling(&self, name: &[u8]) -> Option<Vec<u8>> {
        spelling::is_no_alias(&self.0, name).then(|| name.to_vec())
    }

    /// Not every file system says what kind an entry is.
    pub fn list(&self) -> io::Result<Vec<(Vec<u8>, Option<Kind>)>> {
        let mut entries = Vec::new();
        for entry in fs::Dir::read_from(&self.0)? {
            let entry = entry?;
            let (name, file_type) = (entry.file_name().to_bytes(), entry.file_type());
            if !matches!(name, b"." | b"..") {
                let known = (file_type != FileType::Unknown).then(|| kind(file_type));
                entries.push((name.to_vec(), known));
            }
        }
        Ok(entries)
    }

    /// A listing has no stats here.
    pub fn list_with_stats(&self) -> Option<Vec<(Vec<u8>, Stat)>> {
        None
    }

    pub fn is_pinned(&self, _name: &[u8]) -> bool {
        false
    }

    pub fn create_folder(&self, name: &[u8], mode: u32) -> io::Result<()> {
        Ok(fs::mkdirat(&self.0, name, Mode::from_raw_mode(mode as fs::RawMode))?)
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        Ok(fs::fchmod(&self.0, Mode::from_raw_mode(mode as fs::RawMode))?)
    }

    /// For what cannot be opened. A symlink is not followed.
    #[allow(unsafe_code, reason = "rustix cannot do this without following a symlink")]
    pub fn set_mode_of(&self, name: &[u8], mode: u32) -> io::Result<()> {
        let (name, mode) = (CString::new(name)?, mode as libc::mode_t);
        // SAFETY: the folder is open, and the name is a C string that outlives the call.
        match unsafe {
            libc::fchmodat(self.0.as_raw_fd(), name.as_ptr(), mode, libc::AT_SYMLINK_NOFOLLOW)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn try_set_owner(&self, name: &[u8], (user, group): (u32, u32)) {
        let (user, group) = (fs::Uid::from_raw_unchecked(user), fs::Gid::from_raw_unchecked(group));
        let _ = fs::chownat(&self.0, name, Some(user), Some(group), fs::AtFlags::SYMLINK_NOFOLLOW);
    }

    pub fn create_hard_link(&self, name: &[u8], source: &Path) -> io::Result<()> {
        Ok(fs::linkat(fs::CWD, source, &self.0, name, AtFlags::empty())?)
    }

    pub fn rename(&self, name: &[u8], folder: &Self, new_name: &[u8]) -> io::Result<()> {
        Ok(fs::renameat(&self.0, name, &folder.0, new_name)?)
    }

    /// Fails with `Unsupported` where the system cannot do that in one step.
    pub fn rename_carefully(
        &self,
        name: &[u8],
        folder: &Self,
        new_name: &[u8],
        how: Rename,
    ) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            let flags = match how {
                Rename::Exchange => fs::RenameFlags::EXCHANGE,
                Rename::UnlessTaken => fs::RenameFlags::NOREPLACE,
            };
            match fs::renameat_with(&self.0, name, &folder.0, new_name, flags) {
                Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
                result => return Ok(result?),
            }
        }
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub fn remove_folder(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.hand_to_drive(false)?.map_or(Ok(()), |(_, folder)| sync(&folder))
    }

    pub fn hand_to_drive(&self, is_one_of_many: bool) -> io::Result<Option<(u64, File)>> {
        match hand_to_drive(&self.0, is_one_of_many) {
            // Some network and virtual file systems cannot sync a folder, and need not.
            Err(error)
                if matches!(Errno::from_io_error(&error), Some(Errno::INVAL | Errno::NOTSUP)) =>
            {
                Ok(None)
            }
            result => result,
        }
    }
}

pub fn stat(file: &File) -> io::Result<Stat> {
    Ok(convert(&fs::fstat(file)?))
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn is_superuser() -> bool {
    rustix::process::geteuid().is_root()
}

/// Only root can give a file away, and only a member can give it to a group. Others keep it.
pub fn try_set_owner(file: &impl AsFd, (user, group): (u32, u32)) {
    let _ = fchown(file, Some(user), Some(group)).or_else(|_| fchown(file, None, Some(group)));
}

/// Starts writing a file out without waiting, so that the syncs of several share one journal commit.
pub fn start_writeback(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = fs::fadvise(_file, 0, None, fs::Advice::DontNeed);
}

/// Where that does not make it durable, this gives its device, and a file for [`wait_for_drive`].
pub fn hand_to_drive(file: impl AsFd, is_one_of_many: bool) -> io::Result<Option<(u64, File)>> {
    if !(is_one_of_many && syncs_as_a_whole(&file)) {
        rustix::io::retry_on_intr(|| fs::fsync(&file))?;
        if !cfg!(target_os = "macos") {
            return Ok(None);
        }
    }
    let file = File::from(file.as_fd().try_clone_to_owned()?);
    Ok(Some((file.metadata()?.dev(), file)))
}

/// On others, such as FUSE, `syncfs` succeeds and makes nothing durable.
#[cfg(target_os = "linux")]
fn syncs_as_a_whole(file: impl AsFd) -> bool {
    use libc::{BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, XFS_SUPER_MAGIC};

    let local = [BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, XFS_SUPER_MAGIC];
    fs::fstatfs(file)
        .is_ok_and(|system| local.iter().any(|&kind| kind as u32 == system.f_type as u32))
}

#[cfg(not(target_os = "linux"))]
fn syncs_as_a_whole(_file: impl AsFd) -> bool {
    false
}

/// Makes all that was handed to the drive of `file` durable.
pub fn wait_for_drive(file: &File) -> io::Result<()> {
    // Without a journal, this may leave its last writes in the drive's cache.
    #[cfg(target_os = "linux")]
    fs::syncfs(file)?;
    sync(file)
}

pub fn sync(file: &File) -> io::Result<()> {
    // There `fsync` stops at the drive's cache. Network volumes have nothing better.
    #[cfg(target_os = "macos")]
    match rustix::io::retry_on_intr(|| fs::fcntl_fullfsync(file)) {
        Err(Errno::INVAL | Errno::NOTSUP | Errno::OPNOTSUPP | Errno::NOTTY) => {}
        result => return Ok(result?),
    }
    Ok(rustix::io::retry_on_intr(|| fs::fsync(file))?)
}

fn kind(file_type: FileType) -> Kind {
    match file_type {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Folder,
        FileType::Symlink => Kind::Symlink,
        _ => Kind::Special,
    }
}

#[allow(clippy::unnecessary_cast, reason = "the widths of these fields differ between systems")]
pub(in crate::sys) fn convert(stat: &fs::Stat) -> Stat {
    let nanos = |seconds: i64, nanos: i64| {
        crate::sys::after_leap(seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos))
    };
    Stat {
        kind: kind(FileType::from_raw_mode(stat.st_mode)),
        mode: stat.st_mode as u32 & 0o7777,
        size: stat.st_size as u64,
        mtime: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        ctime: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        inode: stat.st_ino as u64,
        owner: (stat.st_uid, stat.st_gid),
        is_placeholder: is_placeholder(stat),
    }
}

#[cfg(target_os = "macos")]
fn is_placeholder(stat: &fs::Stat) -> bool {
    const SF_DATALESS: u32 = 0x4000_0000;
    stat.st_flags & SF_DATALESS != 0
}

/// There are none here. With `CKPT_TEST_PLACEHOLDERS`, a debug build takes a file with the sticky bit for one.
#[cfg(not(target_os = "macos"))]
fn is_placeholder(stat: &fs::Stat) -> bool {
    cfg!(debug_assertions)
        && stat.st_mode & libc::S_ISVTX != 0
        && std::env::var_os("CKPT_TEST_PLACEHOLDERS").is_some()
}
