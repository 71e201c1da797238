//! What is the same everywhere, given each system's own parts.

use std::env;
use std::path::{self, Path, PathBuf};

use bstr::ByteSlice;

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
