//! Where turn stores live: outside the project, so that they survive what they protect against.

use std::io;
use std::path::{self, Path, PathBuf};

use bstr::ByteSlice;

use crate::disk::{Dir, Kind};
use crate::error::{Error, ErrorCode};
use crate::{sys, text};

/// The file in a store that has the path of its root.
pub const ROOT_FILE: &str = "root";

/// `CKPT_HOME`, or the platform's per-user state folder.
pub fn home() -> Option<PathBuf> {
    match sys::variable("CKPT_HOME") {
        Some(home) => path::absolute(home).ok(),
        None => Some(sys::state_folder()?.join("ckpt")),
    }
}

/// What hooks note down outside any store. No store has this name.
pub fn hook_notes() -> io::Result<PathBuf> {
    Ok(home().ok_or(io::ErrorKind::NotFound)?.join("hooks"))
}

pub fn folder_for(root: &Path) -> Option<PathBuf> {
    Some(home()?.join(name_for(root)))
}

/// The folder of every store, and any other folder that stands among them.
pub fn all() -> io::Result<Vec<PathBuf>> {
    let Some(home) = home().filter(|home| home.exists()) else { return Ok(Vec::new()) };
    let folders = Dir::open(&home)?.list()?.into_iter().filter(|(_, kind)| *kind == Kind::Folder);
    Ok(folders.map(|(name, _)| home.join(name.to_path_lossy())).collect())
}

/// The root that `store` was last written for. `None` if it is no store.
pub fn root_of(store: &Path) -> io::Result<Option<PathBuf>> {
    Ok(Dir::open(store)?.read(ROOT_FILE)?.map(|root| root.to_path_lossy().into_owned()))
}

/// What cannot be read counts as empty.
pub fn size_of(store: &Path) -> u64 {
    fn size_in(dir: &Dir) -> io::Result<u64> {
        let size = |(name, kind): (Vec<u8>, Kind)| match kind {
            Kind::Folder => dir.child(name)?.map_or(Ok(0), |child| size_in(&child)),
            _ => Ok(dir.stat(name)?.map_or(0, |stat| stat.size)),
        };
        dir.list()?.into_iter().map(size).sum()
    }
    Dir::open(store).and_then(|dir| size_in(&dir)).unwrap_or(0)
}

/// What files beyond source may take of the store's disk. It leaves twice as much as retention calls
/// nearly full.
pub fn room(root: &Path) -> u64 {
    let store = folder_for(root).unwrap_or_default();
    let Some(disk) = store.ancestors().find_map(|folder| fs4::statvfs(folder).ok()) else {
        return u64::MAX;
    };
    disk.available_space().saturating_sub((disk.total_space() / 10).min(2 << 30))
}

/// The name is for people who look around; the hash is what tells roots apart.
pub fn name_for(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().as_encoded_bytes().iter();
    let name: String =
        name.filter(|it| it.is_ascii_alphanumeric()).take(32).map(|&it| char::from(it)).collect();
    format!("{name}_{}", text::digest(root.as_os_str().as_encoded_bytes()))
}

/// Adds, to a failure of the file system, where the turn store is and how to move it.
pub fn mention_store(root: &Path, mut error: Error) -> Error {
    if error.is_write_refused() {
        error = error
            .hint("an agent's sandbox may keep the store read-only: run it outside the sandbox");
    }
    if error.is_disk_full() {
        error = error.hint("`ckpt gc` frees what it can of the store, also on a full disk");
    }
    match folder_for(root) {
        Some(folder) if error.code() == ErrorCode::Io => error.explained(format!(
            "turns are kept in {}; set CKPT_HOME to keep them somewhere else",
            folder.display()
        )),
        _ => error,
    }
}
