//! A root or a current folder that is no longer there, and the way back to it.

use std::path::{self, Component, Path, PathBuf};
use std::{env, io};

use super::{identity, stores};
use crate::disk::real_path;
use crate::error::{Error, ErrorCode};
use crate::text::shell_word;

/// The root that the absolute `path` was: symlinks above it are resolved, as far as those folders
/// still exist. It is not followed itself, since a link to the new place is often left there.
pub fn as_it_was_resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |so_far, step| {
        let mut path = real_path(&so_far).unwrap_or(so_far);
        match step {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(step),
        }
        path
    })
}

/// The root that `path` names, if that was removed and has left turns.
pub fn removed_root(path: &Path) -> Option<PathBuf> {
    let root = as_it_was_resolved(&path::absolute(path).ok()?);
    let is_gone = root.symlink_metadata().is_err_and(|it| it.kind() == io::ErrorKind::NotFound);
    let store = store_of(&root).filter(|_| is_gone)?;
    identity::moved_to(&store, &root).is_none().then_some(root)
}

/// What to say in place of `error`, if the root at `path` cannot be opened because it is gone.
pub fn explain_root(path: &Path, error: Error) -> Error {
    let root = path::absolute(path).map(|path| as_it_was_resolved(&path));
    let Some(root) = root.ok().filter(|root| matches!(root.try_exists(), Ok(false))) else {
        return error;
    };
    way_back(&root).map_or(error, |hint| is_gone(path.display()).hint(hint))
}

/// The same for the current folder. Only the shell still knows where that was.
pub fn explain_current_folder(error: Error) -> Error {
    let Some(folder) = env::var_os("PWD").map(PathBuf::from).filter(|it| it.is_absolute()) else {
        return error.hint("if the project was removed: ckpt --root DIR restore --missing");
    };
    as_it_was_resolved(&folder).ancestors().find_map(way_back).map_or(error, |hint| {
        is_gone("the current folder").hint(hint).hint("then `cd` into it again")
    })
}

fn is_gone(folder: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("{folder}: it is gone, and its turns are kept"))
}

fn way_back(root: &Path) -> Option<String> {
    let word = |path: &Path| shell_word(path.as_os_str().as_encoded_bytes());
    Some(match identity::moved_to(&store_of(root)?, root) {
        Some(new) => {
            format!("the project has moved; its turns follow it to `--root {}`", word(&new))
        }
        None => format!("to bring it back: ckpt --root {} restore --missing", word(root)),
    })
}

fn store_of(root: &Path) -> Option<PathBuf> {
    stores::folder_for(root).filter(|store| store.is_dir())
}
