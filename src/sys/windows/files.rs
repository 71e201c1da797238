//! Every call is relative to an open folder, and opens a symlink or junction as itself.
//!
//! The read-only attribute of a file is the only mode. Who may read a file is up to the access list
//! that it inherits from its folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{OpenOptionsExt, symlink_dir, symlink_file};
use std::path::Path;
use std::thread;
use std::time::Duration;

use bstr::ByteSlice;
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_CREATE, FILE_DIRECTORY_FILE, FILE_NON_DIRECTORY_FILE, FILE_OPEN, FILE_OPEN_IF,
    FILE_OPEN_REPARSE_POINT,
};
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Storage::FileSystem::*;

use super::names;
use super::nt::{self, Semantics, is_any};
use super::stat::{kind, stat};
use crate::sys::{Access, Kind, Rename, Stat};

/// How file systems say that they lack a call.
const UNSUPPORTED: [WIN32_ERROR; 4] = [
    ERROR_INVALID_FUNCTION,
    ERROR_INVALID_PARAMETER,
    ERROR_NOT_SUPPORTED,
    ERROR_CALL_NOT_IMPLEMENTED,
];

/// Whether a folder cannot be renamed while a file in it is open.
pub const OPEN_FILES_PIN_FOLDERS: bool = true;

pub struct Folder(File);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let folder = File::options()
            .access_mode(FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
            .open(path)?;
        let is_folder = stat(&folder)?.kind == Kind::Folder;
        if is_folder { Ok(Self(folder)) } else { Err(ErrorKind::NotADirectory.into()) }
    }

    pub fn open_folder(&self, name: &[u8]) -> io::Result<Self> {
        self.content(names::existing(name)?, FILE_LIST_DIRECTORY, FILE_OPEN, Kind::Folder).map(Self)
    }

    pub fn open_file(&self, name: &[u8], access: Access) -> io::Result<File> {
        const UPDATE: u32 = FILE_GENERIC_READ | FILE_GENERIC_WRITE;
        let (name, rights, create) = match access {
            Access::Read => (names::existing(name)?, FILE_GENERIC_READ, FILE_OPEN),
            Access::Update | Access::UpdatePrivate => (names::new(name)?, UPDATE, FILE_OPEN_IF),
            // With only the right to append, a write goes to the end wherever a read has left off.
            Access::Append => (names::new(name)?, UPDATE & !FILE_WRITE_DATA, FILE_OPEN_IF),
            Access::CreatePrivate => (names::new(name)?, UPDATE, FILE_CREATE),
        };
        self.content(name, rights, create, Kind::File)
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        stat(&self.entry(names::existing(name)?, 0, FILE_OPEN, 0)?)
    }

    pub fn stat_self(&self) -> io::Result<Stat> {
        stat(&self.0)
    }

    /// How this folder would list `name`, where that can be told without listing it.
    pub fn spelling(&self, name: &[u8]) -> Option<Vec<u8>> {
        match nt::open(&self.0, names::existing(name).ok()?, 0, FILE_OPEN, FILE_OPEN_REPARSE_POINT)
        {
            Ok(entry) => Some(nt::path_of(&entry).ok()?.file_name()?.as_encoded_bytes().to_vec()),
            Err(error) => (error.kind() == ErrorKind::NotFound).then(|| name.to_vec()),
        }
    }

    pub fn list(&self) -> io::Result<Vec<(Vec<u8>, Option<Kind>)>> {
        let mut entries = Vec::new();
        for (name, attributes) in nt::entries(self.reopen(FILE_LIST_DIRECTORY)?)? {
            let name = name.into_encoded_bytes();
            if name.find_byteset(names::NOT_IN_NAMES).is_some() {
                return Err(names::refused("it holds a name that Windows cannot open"));
            }
            if !matches!(&name[..], b"." | b"..") {
                entries.push((name, Some(kind(attributes))));
            }
        }
        Ok(entries)
    }

    pub fn create_folder(&self, name: &[u8], _mode: u32) -> io::Result<()> {
        let name = names::new(name)?;
        nt::open(&self.0, name, FILE_LIST_DIRECTORY, FILE_CREATE, FILE_DIRECTORY_FILE).map(drop)
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        let link = nt::path_of(&self.0)?.join(names::existing(name)?);
        Ok(fs::read_link(link)?.into_os_string().into_encoded_bytes())
    }

    /// Takes Developer Mode or an administrator. A junction comes back as a symlink.
    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let (folder, target) = (nt::path_of(&self.0)?, Path::new(names::existing(target)?));
        let link = folder.join(names::new(name)?);
        // A link has to say whether it leads to a folder, even if that is not there yet.
        let leads_to = folder.join(target).metadata();
        let to_folder = leads_to.map_or(target.extension().is_none(), |it| it.is_dir());
        if to_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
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
        std::fs::hard_link(source, nt::path_of(&self.0)?.join(names::new(name)?))
    }

    pub fn rename(&self, name: &[u8], folder: &Self, new_name: &[u8]) -> io::Result<()> {
        let (name, new_name) = (names::existing(name)?, names::new(new_name)?);
        // The look also refuses a short alias, through which another file would be replaced.
        match folder.entry(new_name, 0, FILE_OPEN, 0).and_then(|old| nt::details(&old)) {
            // No rename replaces a link to a folder.
            Ok(old) if old.attributes.is_folder() && kind(old.attributes) == Kind::Symlink => {
                folder.remove_file(new_name.as_bytes())?;
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        folder.take_name(new_name, |semantics| {
            nt::rename(&self.entry(name, DELETE, FILE_OPEN, 0)?, &folder.0, new_name, semantics)
        })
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
        self.remove(names::existing(name)?, false)
    }

    pub fn remove_folder(&self, name: &[u8]) -> io::Result<()> {
        self.remove(names::existing(name)?, true)
    }

    pub fn hand_to_drive(&self, _is_one_of_many: bool) -> io::Result<Option<(u64, File)>> {
        self.sync().map(|()| None)
    }

    pub fn sync(&self) -> io::Result<()> {
        match self.reopen(FILE_ADD_SUBDIRECTORY).and_then(|folder| folder.sync_all()) {
            // Network drives cannot sync a folder, and one that may not be written has no changes.
            Err(error)
                if is_any(&error, &UNSUPPORTED) || is_any(&error, &[ERROR_ACCESS_DENIED]) =>
            {
                Ok(())
            }
            result => result,
        }
    }

    fn reopen(&self, rights: u32) -> io::Result<File> {
        nt::open(&self.0, "", rights, FILE_OPEN, FILE_DIRECTORY_FILE)
    }

    /// Opens what stands at `name` itself, and never what `name` is only a short alias of.
    fn entry(&self, name: &str, rights: u32, create: u32, options: u32) -> io::Result<File> {
        let entry = nt::open(&self.0, name, rights, create, options | FILE_OPEN_REPARSE_POINT)?;
        let is_own = |path: &Path| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        if names::may_be_short(name) && !is_own(&nt::path_of(&entry)?) {
            return Err(names::refused("that is the short name of another file"));
        }
        Ok(entry)
    }

    /// Opens a file or a folder for what is in it.
    fn content(&self, name: &str, rights: u32, create: u32, wanted: Kind) -> io::Result<File> {
        let only = if wanted == Kind::File { FILE_NON_DIRECTORY_FILE } else { 0 };
        let entry = patiently(|| self.entry(name, rights, create, only))?;
        let seen = nt::details(&entry)?;
        if kind(seen.attributes) != wanted {
            return Err(io::Error::other(format!("it is not {wanted}")));
        }
        if seen.attributes.tag.is_none() {
            return Ok(entry);
        }
        // OneDrive and deduplication keep the content elsewhere, and only fetch it for a plain open.
        let fetched = nt::open(&self.0, name, rights, FILE_OPEN, only)?;
        let is_same = nt::details(&fetched)?.id == seen.id;
        if is_same { Ok(fetched) } else { Err(io::Error::other("it was replaced while opened")) }
    }

    fn remove(&self, name: &str, is_folder: bool) -> io::Result<()> {
        self.take_name(name, |semantics| {
            let entry = self.entry(name, DELETE, FILE_OPEN, 0)?;
            match (is_folder, stat(&entry)?.kind == Kind::Folder) {
                (true, false) => Err(ErrorKind::NotADirectory.into()),
                (false, true) => Err(ErrorKind::IsADirectory.into()),
                _ => nt::remove(&entry, semantics),
            }
        })
    }

    /// Makes a change that takes `name` away from whatever has it, even if that is read-only.
    fn take_name(
        &self,
        name: &str,
        change: impl Fn(Semantics) -> io::Result<()>,
    ) -> io::Result<()> {
        match patiently(|| change(Semantics::Posix)) {
            Err(error) if is_any(&error, &UNSUPPORTED) => {}
            result => return result,
        }
        let set_read_only = |is_read_only| {
            set_read_only(&self.entry(name, FILE_WRITE_ATTRIBUTES, FILE_OPEN, 0)?, is_read_only)
        };
        let was_read_only = set_read_only(false).unwrap_or(false);
        patiently(|| change(Semantics::Classic)).inspect_err(|_| {
            let _ = was_read_only.then(|| set_read_only(true));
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

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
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

/// Virus scanners and indexers hold each new file for a moment, and lock everyone else out.
fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for millis in [1, 10, 50, 200] {
        match attempt() {
            Err(error) if is_any(&error, &[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED]) => {
                thread::sleep(Duration::from_millis(millis));
            }
            result => return result,
        }
    }
    attempt()
}
