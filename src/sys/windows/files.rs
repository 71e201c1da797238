//! A name is opened relative to its open folder, and a symlink or junction as itself.
//!
//! Renames and removals go by the folder's path, while it is held in its place. cap-std's own would drop the `\\?\`,
//! without which the removal of `x.` removes `x`, and it holds a folder in its place for as long as that is open.
//!
//! The read-only attribute of a file is the only mode. Who may read a file is up to the access list
//! that it inherits from its folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileTypeExt, MetadataExt, symlink_dir, symlink_file};
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Storage::FileSystem::*;
use winx::file::{AccessMode, Flags, ShareMode, get_file_path, reopen_file};

use super::errors::{is_any, patiently};
use super::open::{Creation, ITSELF, Opening};
use super::stat::{entries, stat};
use super::{drives, names};
use crate::sys::{Access, Kind, Rename, Stat};

/// How file systems say that they lack a call.
const UNSUPPORTED: [WIN32_ERROR; 4] = [
    ERROR_INVALID_FUNCTION,
    ERROR_INVALID_PARAMETER,
    ERROR_NOT_SUPPORTED,
    ERROR_CALL_NOT_IMPLEMENTED,
];

/// Whether a file that is open may keep itself, and the folders above it, from being renamed or removed.
pub const PINS_OPEN_FILES: bool = true;

const LOOK: Opening = Opening::with(0);
const LIST: Opening = Opening::with(FILE_LIST_DIRECTORY);

pub struct Folder {
    handle: File,
    has_drives: bool,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let folder = LIST.following().open_path(path)?;
        let is_folder = stat(&folder)?.kind == Kind::Folder;
        let folder = Self { handle: folder, has_drives: false };
        if is_folder { Ok(folder) } else { Err(ErrorKind::NotADirectory.into()) }
    }

    /// Only from there can a name lead to another drive.
    pub fn open_top(path: &Path) -> io::Result<Self> {
        Ok(Self { has_drives: true, ..Self::open(path)? })
    }

    pub fn open_folder(&self, name: &[u8]) -> io::Result<Self> {
        let handle = self.content(names::existing(name)?, LIST, Kind::Folder)?;
        Ok(Self { handle, has_drives: false })
    }

    pub fn open_file(&self, name: &[u8], access: Access) -> io::Result<File> {
        const UPDATE: u32 = FILE_GENERIC_READ | FILE_GENERIC_WRITE;
        let (name, rights, creation) = match access {
            Access::Read => (names::existing(name)?, FILE_GENERIC_READ, Creation::Never),
            Access::Update | Access::UpdatePrivate => {
                (names::new(name)?, UPDATE, Creation::IfMissing)
            }
            // With only the right to append, a write goes to the end wherever a read has left off.
            Access::Append => (names::new(name)?, UPDATE & !FILE_WRITE_DATA, Creation::IfMissing),
            Access::CreatePrivate => (names::new(name)?, UPDATE, Creation::Always),
        };
        self.content(name, Opening { creation, ..Opening::with(rights) }, Kind::File)
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        stat(&self.entry(names::existing(name)?, LOOK)?)
    }

    pub fn stat_self(&self) -> io::Result<Stat> {
        stat(&self.handle)
    }

    /// How this folder would list `name`, where that can be told without listing it.
    pub fn spelling(&self, name: &[u8]) -> Option<Vec<u8>> {
        let text = names::new(name).ok()?;
        if self.drive(text).is_some() {
            return Some(name.to_vec());
        }
        match LOOK.open(&self.handle, text) {
            Ok(entry) => Some(get_file_path(&entry).ok()?.file_name()?.as_encoded_bytes().to_vec()),
            Err(error) => (error.kind() == ErrorKind::NotFound).then(|| name.to_vec()),
        }
    }

    pub fn list(&self) -> io::Result<Vec<(Vec<u8>, Option<Kind>)>> {
        Ok(self.entries()?.into_iter().map(|(name, stat)| (name, Some(stat.kind))).collect())
    }

    pub fn list_with_stats(&self) -> Option<Vec<(Vec<u8>, Stat)>> {
        self.entries().ok()
    }

    /// Most programs let nobody remove what they have open. Nor can anyone remove code that is loaded, which only shows
    /// in that it cannot be opened for writing.
    pub fn is_pinned(&self, name: &[u8]) -> bool {
        const CODE: [&str; 4] = ["exe", "dll", "node", "pyd"];
        let Ok(name) = names::existing(name) else { return false };
        let is_refused = |rights| {
            let attempt = || match self.entry(name, Opening::with(rights)) {
                Err(error) if is_any(&error, &[ERROR_SHARING_VIOLATION]) => Err(error),
                _ => Ok(()),
            };
            patiently(attempt).is_err()
        };
        let is_code = Path::new(name)
            .extension()
            .is_some_and(|own| CODE.iter().any(|known| own.eq_ignore_ascii_case(known)));
        is_refused(DELETE) || is_code && is_refused(FILE_WRITE_DATA)
    }

    pub fn create_folder(&self, name: &[u8], _mode: u32) -> io::Result<()> {
        self.in_place(|folder| fs::create_dir(folder.join(names::new(name)?)))
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        let target = self.in_place(|folder| fs::read_link(folder.join(names::existing(name)?)))?;
        Ok(target.into_os_string().into_encoded_bytes())
    }

    /// Takes Developer Mode or an administrator. A junction comes back as a symlink.
    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let (name, target) = (names::new(name)?, Path::new(names::existing(target)?));
        self.in_place(|folder| {
            // A link has to say whether it leads to a folder, even if that is not there yet.
            let (link, leads_to) = (folder.join(name), folder.join(target).metadata());
            let to_folder = leads_to.map_or(target.extension().is_none(), |found| found.is_dir());
            if to_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
        })
    }

    /// On a folder, the read-only attribute protects nothing: it tells Explorer to show an icon.
    pub fn set_mode(&self, _mode: u32) -> io::Result<()> {
        Ok(())
    }

    /// No mode keeps anyone from reading.
    pub fn set_mode_of(&self, _name: &[u8], _mode: u32) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn try_set_owner(&self, _name: &[u8], _owner: (u32, u32)) {}

    pub fn create_hard_link(&self, name: &[u8], source: &Path) -> io::Result<()> {
        self.in_place(|folder| fs::hard_link(source, folder.join(names::new(name)?)))
    }

    pub fn rename(&self, name: &[u8], folder: &Self, new_name: &[u8]) -> io::Result<()> {
        let (name, new_name) = (names::existing(name)?, names::new(new_name)?);
        // The looks also refuse a short alias, through which another file would be moved or replaced.
        self.entry(name, LOOK)?;
        match folder.entry(new_name, LOOK).and_then(|old| old.metadata()) {
            // No rename replaces a link to a folder.
            Ok(old) if old.file_type().is_symlink_dir() => {
                folder.remove_file(new_name.as_bytes())?
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        self.in_place(|from| folder.take_name(new_name, |to| fs::rename(from.join(name), to)))
    }

    pub fn rename_carefully(
        &self,
        _name: &[u8],
        _folder: &Self,
        _new_name: &[u8],
        _how: Rename,
    ) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        let name = names::existing(name)?;
        match self.entry(name, LOOK)?.metadata()?.file_type() {
            found if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            found if found.is_symlink_dir() => self.take_name(name, |link| fs::remove_dir(link)),
            _ => self.take_name(name, |file| fs::remove_file(file)),
        }
    }

    pub fn remove_folder(&self, name: &[u8]) -> io::Result<()> {
        if self.stat(name)?.kind != Kind::Folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        self.take_name(names::existing(name)?, |folder| fs::remove_dir(folder))
    }

    pub fn hand_to_drive(&self, _is_one_of_many: bool) -> io::Result<Option<(u64, File)>> {
        self.sync().map(|()| None)
    }

    pub fn sync(&self) -> io::Result<()> {
        match Opening::with(FILE_ADD_SUBDIRECTORY)
            .open(&self.handle, ITSELF)
            .and_then(|folder| folder.sync_all())
        {
            // Network drives cannot sync a folder, and one that may not be written has no changes.
            Err(error)
                if is_any(&error, &UNSUPPORTED) || is_any(&error, &[ERROR_ACCESS_DENIED]) =>
            {
                Ok(())
            }
            result => result,
        }
    }

    fn entries(&self) -> io::Result<Vec<(Vec<u8>, Stat)>> {
        let mut listed = Vec::new();
        for (name, stat) in entries(LIST.open(&self.handle, ITSELF)?)? {
            let name = name.into_encoded_bytes();
            if name.find_byteset(names::NOT_IN_NAMES).is_some() {
                return Err(names::refused("it holds a name that Windows cannot open"));
            }
            if !matches!(&name[..], b"." | b"..") {
                listed.push((name, stat));
            }
        }
        Ok(listed)
    }

    fn drive(&self, name: &str) -> Option<PathBuf> {
        drives::named(name).filter(|_| self.has_drives)
    }

    /// Opens what stands at `name` itself, and never what `name` is only a short alias of.
    fn entry(&self, name: &str, opening: Opening) -> io::Result<File> {
        if let Some(drive) = self.drive(name) {
            return opening.open_path(&drive);
        }
        let entry = opening.open(&self.handle, name)?;
        let is_own =
            |path: &Path| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
        if names::may_be_short(name) && !is_own(&get_file_path(&entry)?) {
            return Err(names::refused("that is the short name of another file"));
        }
        Ok(entry)
    }

    /// Opens a file or a folder for what is in it.
    fn content(&self, name: &str, opening: Opening, wanted: Kind) -> io::Result<File> {
        let entry = patiently(|| self.entry(name, opening))?;
        let seen = stat(&entry)?;
        if seen.kind != wanted {
            return Err(io::Error::other(format!("it is not {wanted}")));
        }
        if !seen.is_placeholder
            && entry.metadata()?.file_attributes() & FILE_ATTRIBUTE_REPARSE_POINT == 0
        {
            return Ok(entry);
        }
        // OneDrive and deduplication keep the content elsewhere, and only fetch it for a plain open.
        let fetched = self.in_place(|folder| opening.following().open_path(&folder.join(name)))?;
        let is_same = stat(&fetched)?.inode == seen.inode;
        if is_same { Ok(fetched) } else { Err(io::Error::other("it was replaced while opened")) }
    }

    /// Does `work` on this folder's path. Meanwhile nobody can rename it or a folder above it, so no junction can
    /// take its place.
    fn in_place<T>(&self, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        let holding = Opening { sharing: FILE_SHARE_READ | FILE_SHARE_WRITE, ..LIST };
        let _held = patiently(|| holding.open(&self.handle, ITSELF))?;
        work(&get_file_path(&self.handle)?)
    }

    /// Makes a change that takes `name` away from whatever has it, even if that is read-only.
    fn take_name(&self, name: &str, change: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
        self.in_place(|folder| {
            let path = folder.join(name);
            match change(&path) {
                Err(error) if is_any(&error, &[ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION]) => {}
                result => return result,
            }
            let set_read_only = |is_read_only| {
                set_read_only(
                    &self.entry(name, Opening::with(FILE_WRITE_ATTRIBUTES))?,
                    is_read_only,
                )
            };
            let was_read_only = set_read_only(false).unwrap_or(false);
            patiently(|| change(&path)).inspect_err(|_| {
                let _ = was_read_only.then(|| set_read_only(true));
            })
        })
    }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    set_read_only(file, mode & 0o200 == 0).map(drop)
}

pub fn is_superuser() -> bool {
    false
}

/// A new file takes its access list from its folder, whoever makes it.
pub fn try_set_owner(_file: &File, _owner: (u32, u32)) {}

/// The system's lazy writer needs no hint.
pub fn start_writeback(_file: &File) {}

/// That makes it durable, so there is no drive to wait for.
pub fn hand_to_drive(file: &File, _is_one_of_many: bool) -> io::Result<Option<(u64, File)>> {
    sync(file).map(|()| None)
}

pub use sync as wait_for_drive;

/// Windows has no such limit, and this is as many as are of use.
pub fn most_open_files() -> usize {
    1024
}

/// Only one who may write a file may sync it, and nobody may write one that is read-only.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if is_any(&error, &[ERROR_ACCESS_DENIED]) => {}
        result => return result,
    }
    let reopen = |rights| {
        let rights = rights | AccessMode::FILE_READ_ATTRIBUTES;
        reopen_file(file.as_handle(), rights, ShareMode::all(), Flags::empty())
    };
    let attributes = reopen(AccessMode::FILE_WRITE_ATTRIBUTES)?;
    let was_read_only = set_read_only(&attributes, false)?;
    let writer = reopen(AccessMode::FILE_APPEND_DATA);
    set_read_only(&attributes, was_read_only)?;
    writer?.sync_all()
}

/// Says whether that changed anything.
fn set_read_only(file: &File, is_read_only: bool) -> io::Result<bool> {
    let mut permissions = file.metadata()?.permissions();
    if permissions.readonly() == is_read_only {
        return Ok(false);
    }
    permissions.set_readonly(is_read_only);
    file.set_permissions(permissions).map(|()| true)
}
