//! Whole paths, and where things are by convention.

use std::path::{Component, Path, PathBuf, Prefix};
use std::{env, io};

use super::names;

/// Absolute, with symlinks resolved, and as people write it: `C:\x`, which never equals `\\?\C:\x`.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let verbatim = path.canonicalize()?;
    Ok(without_verbatim_prefix(&verbatim).unwrap_or(verbatim))
}

/// `None` if the path would mean something else without it.
fn without_verbatim_prefix(path: &Path) -> Option<PathBuf> {
    let mut parts = path.components();
    let Component::Prefix(prefix) = parts.next()? else { return None };
    let top = match prefix.kind() {
        Prefix::VerbatimDisk(letter) => format!(r"{}:\", char::from(letter)),
        Prefix::VerbatimUNC(server, share) => {
            format!(r"\\{}\{}\", server.to_str()?, share.to_str()?)
        }
        _ => return None,
    };
    parts.try_fold(PathBuf::from(top), |path, part| match part {
        Component::Normal(name) => names::is_plain(name.to_str()?).then(|| path.join(name)),
        _ => Some(path),
    })
}

/// A path that means the same to the system as its names do. Without `\\?\`, `x.` means `x`.
pub fn literal(path: PathBuf) -> PathBuf {
    let odd_name =
        path.file_name().filter(|name| name.to_str().is_some_and(|name| !names::is_plain(name)));
    odd_name.and_then(|name| Some(path.parent()?.canonicalize().ok()?.join(name))).unwrap_or(path)
}

/// Where programs keep what a user would miss, but did not write.
pub fn state_folder() -> Option<PathBuf> {
    let chosen = env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|it| it.is_absolute());
    chosen.or_else(|| Some(env::home_dir()?.join(r"AppData\Local")))
}

/// The file that a shell would run for `program` in `folder`. Beside `npm.cmd`, `npm` is for `sh`.
pub fn program_in(folder: &Path, program: &Path) -> Option<PathBuf> {
    const RUNNABLE: [&str; 4] = ["com", "exe", "bat", "cmd"];
    let path = folder.join(program);
    let has_extension =
        path.extension().is_some_and(|own| RUNNABLE.iter().any(|it| own.eq_ignore_ascii_case(it)));
    let as_it_is = has_extension.then(|| path.clone());
    as_it_is
        .into_iter()
        .chain(RUNNABLE.map(|it| path.with_added_extension(it)))
        .find(|it| it.is_file())
}

pub fn program_on_path(program: &Path) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| program_in(&folder, program))
}
