//! Names on file systems that take several spellings for one, as macOS's and Windows's do.
//!
//! A path means the entry that its folder lists under exactly that name. Through another spelling,
//! the removal of `Readme.md` would remove `README.md`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use unicode_normalization::UnicodeNormalization;

use super::{Dir, RelPath};
use crate::sys;

impl Dir {
    /// The name that this folder lists for what `name` leads to, if that is not `name`.
    pub fn other_spelling(&self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        if let Some(listed) = self.known_spelling(name)? {
            return Ok((listed != name).then_some(listed));
        }
        let Some(found) = self.stat(name)? else { return Ok(None) };
        let names: Vec<_> = self.list()?.into_iter().map(|(name, _)| name).collect();
        if names.iter().any(|listed| listed == name) {
            return Ok(None);
        }
        // Systems fold accents and more, each in its own way. Not all give a file one lasting id.
        let is_found = |listed: &&Vec<u8>| self.stat(listed).is_ok_and(|it| it == Some(found));
        let by_case = names.iter().find(|listed| differ_only_in_case(listed, name));
        Ok(by_case.or_else(|| names.iter().find(is_found)).cloned())
    }

    /// Like [`Self::descend`], but a folder that is spelled otherwise is not there.
    pub fn descend_exactly(&self, path: &RelPath) -> io::Result<Option<Self>> {
        let mut dir = self.clone();
        for name in path.names() {
            match dir.descend(&RelPath::ROOT.join(name))? {
                Some(child) if dir.other_spelling(name)?.is_none() => dir = child,
                _ => return Ok(None),
            }
        }
        Ok(Some(dir))
    }

    /// `path` as the folders on its way list it, as far as it exists.
    pub fn respell(&self, path: &RelPath) -> RelPath {
        let mut dir = Some(self.clone());
        path.names().fold(RelPath::ROOT, |spelled, name| {
            let listed = dir.as_ref().and_then(|dir| dir.other_spelling(name).ok()?);
            let name = listed.as_deref().unwrap_or(name);
            dir = dir.take().and_then(|dir| dir.child(name).ok()?);
            spelled.join(name)
        })
    }

    /// Whether this folder takes a name in any case. `None` if it holds nothing to try that on.
    pub fn ignores_case(&self) -> Option<bool> {
        let other = self.list().ok()?.iter().find_map(|(name, _)| sys::in_other_case(name))?;
        Some(self.other_spelling(&other).ok()?.is_some())
    }
}

/// `name` with each accent joined to its letter, as keyboards type it. Programs on macOS often write the two apart.
pub fn composed(name: &[u8]) -> Cow<'_, [u8]> {
    match name.to_str() {
        Ok(text) if !text.is_ascii() => String::from_iter(text.nfc()).into_bytes().into(),
        _ => name.into(),
    }
}

/// Those of `known` that a user means by `typed`, where the disk cannot be asked. One that has its accents
/// in the other form is meant only if none has them as typed.
pub fn meant_by<T: Clone>(
    typed: &[u8],
    known: &[T],
    name_of: impl Fn(&T) -> &[u8],
    ignores_case: bool,
) -> Vec<T> {
    let is_same = |a: &[u8], b: &[u8]| a == b || ignores_case && differ_only_in_case(a, b);
    let as_typed = Vec::from_iter(known.iter().filter(|one| is_same(name_of(one), typed)).cloned());
    if !as_typed.is_empty() || typed.is_ascii() {
        return as_typed;
    }
    let typed = composed(typed);
    known.iter().filter(|one| is_same(&composed(name_of(one)), &typed)).cloned().collect()
}

fn differ_only_in_case(a: &[u8], b: &[u8]) -> bool {
    a.chars().flat_map(char::to_uppercase).eq(b.chars().flat_map(char::to_uppercase))
}

/// `name` in `folder`, as that lists it.
pub fn join_as_listed(folder: &Path, name: &OsStr) -> PathBuf {
    let listed = Dir::open(folder).and_then(|dir| dir.other_spelling(name.as_encoded_bytes()));
    match listed {
        Ok(Some(listed)) => folder.join(listed.to_path_lossy()),
        _ => folder.join(name),
    }
}

/// The user's home folder, as [`real_path`] writes it.
pub fn real_home() -> Option<PathBuf> {
    std::env::home_dir().map(|home| real_path(&home).unwrap_or(home))
}

/// The one way to write `path`: absolute, with symlinks resolved, and each name as it is listed.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    Ok(sys::canonical(path)?.components().fold(PathBuf::new(), |so_far, part| match part {
        Component::Normal(name) => join_as_listed(&so_far, name),
        top => so_far.join(top),
    }))
}
