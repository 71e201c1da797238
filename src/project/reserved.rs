//! The paths that belong to version control or to ckpt itself.

use super::log;
use crate::disk::{RelPath, Staged};

pub const SNAPSHOTS: &str = ".snapshots";

const NAMES: [&str; 4] = [".git", ".jj", ".hg", SNAPSHOTS];

/// `stores_inside` is the folder of turn stores, where someone has put it inside the project.
pub fn is_reserved(path: &RelPath, stores_inside: Option<&RelPath>) -> bool {
    path.names().any(is_reserved_name)
        || path.as_bytes().eq_ignore_ascii_case(log::FILE.as_bytes())
        || is_never_held(path, stores_inside)
}

pub fn is_never_held(path: &RelPath, stores_inside: Option<&RelPath>) -> bool {
    Staged::is_temporary(path.name()) || stores_inside.is_some_and(|stores| path.is_within(stores))
}

/// In any letter case, because most users' file systems see none.
pub fn is_reserved_name(name: &[u8]) -> bool {
    NAMES.iter().any(|reserved| name.eq_ignore_ascii_case(reserved.as_bytes()))
}
