//! The paths that belong to version control or to ckpt itself.

use super::log;
use crate::disk::{RelPath, Staged};

pub const SNAPSHOTS: &str = ".snapshots";
/// ckpt's own folder among the buckets.
pub const OWN: &str = ".ckpt";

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

/// Whether `path` is the log, `.snapshots`, or in that and outside ckpt's own folder there.
pub fn is_bucket_or_log(path: &RelPath) -> bool {
    path.as_bytes() == log::FILE.as_bytes() || file_of_bucket(path).is_some()
}

/// The file whose bucket `folder` would be. For `.snapshots` itself, that is the root.
pub fn file_of_bucket(folder: &RelPath) -> Option<RelPath> {
    let mut names = folder.names();
    names.next().filter(|top| *top == SNAPSHOTS.as_bytes() && !folder.is_outside())?;
    let file = names.fold(RelPath::ROOT, |file, name| file.join(name));
    let is_own = file.names().next().is_some_and(|top| top.eq_ignore_ascii_case(OWN.as_bytes()));
    (!is_own && !is_reserved(&file, None)).then_some(file)
}

/// In any letter case, because most users' file systems see none.
pub fn is_reserved_name(name: &[u8]) -> bool {
    NAMES.iter().any(|reserved| name.eq_ignore_ascii_case(reserved.as_bytes()))
}
