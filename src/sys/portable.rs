//! What is the same everywhere, given each system's own parts.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::sync::LazyLock;
use std::{env, io};

use bstr::ByteSlice;

/// Whether one call makes all that was written to a file system durable, and waits for that.
pub const SYNCS_FILE_SYSTEM: bool = cfg!(target_os = "linux");

pub fn program_on_path(program: &Path) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| super::program_in(&folder, program))
}

/// A path or a glob with `/` between its names, which every system and every shell takes.
pub fn with_slashes(path: impl AsRef<[u8]>) -> Vec<u8> {
    path.as_ref().replace(path::MAIN_SEPARATOR_STR, "/")
}

/// `name` with its letters in the other case. `None` if it has none.
pub fn in_other_case(name: &[u8]) -> Option<Vec<u8>> {
    if name.iter().any(u8::is_ascii_alphabetic) {
        let swap = |&it: &u8| if it.is_ascii_alphabetic() { it ^ b'a' ^ b'A' } else { it };
        return Some(name.iter().map(swap).collect());
    }
    let name = name.to_str().ok()?;
    [name.to_uppercase(), name.to_lowercase()].into_iter().find(|it| it != name).map(Vec::from)
}

/// In memory where the system has such files, so that no folder has to be writable.
pub fn anonymous_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("ckpt", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

/// What tells this start of the system from every other. Only Linux says.
pub fn boot_id() -> Option<&'static str> {
    static ID: LazyLock<Option<String>> = LazyLock::new(|| {
        #[cfg(debug_assertions)]
        if let Ok(id) = env::var("CKPT_TEST_BOOT") {
            return Some(id);
        }
        cfg!(target_os = "linux")
            .then(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").ok())?
    });
    ID.as_deref()
}
