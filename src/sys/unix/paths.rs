//! Whole paths, and where things are by convention.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{env, io};

/// Absolute, with symlinks resolved.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// A path that means the same to the system as its names do.
pub fn literal(path: PathBuf) -> PathBuf {
    path
}

/// Where programs keep what a user would miss, but did not write.
pub fn state_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let usual =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    chosen.or_else(|| Some(env::home_dir()?.join(usual)))
}

/// The file that a shell would run for `program` in `folder`.
pub fn program_in(folder: &Path, program: &Path) -> Option<PathBuf> {
    Some(folder.join(program)).filter(|it| it.is_file())
}

pub fn program_on_path(program: &Path) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| program_in(&folder, program))
}

pub fn way_from_top(top: &Path, path: &Path) -> Option<PathBuf> {
    path.strip_prefix(top).ok().map(Path::to_owned)
}

pub fn spelled_for_others(path: &[u8]) -> Cow<'_, [u8]> {
    path.into()
}
