//! What a shell's words depend on, and a subshell has a copy of.

use std::mem;
use std::path::{Component, Path, PathBuf};

/// Each part is `None` once a command has set it to what cannot be read.
#[derive(Clone)]
pub struct Place {
    /// The current folder, with its symlinks as `cd` was given them.
    pub folder: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// Where `cd -` leads.
    pub previous: Option<PathBuf>,
    /// Where `popd` leads. Only the innermost `pushd` is kept.
    pub pushed: Option<PathBuf>,
}

impl Place {
    pub fn new(folder: &Path, home: Option<&Path>) -> Self {
        let (folder, home) = (Some(folder.to_owned()), home.map(Path::to_owned));
        Self { folder, home, previous: None, pushed: None }
    }

    pub fn absolute(&self, path: &Path) -> Option<PathBuf> {
        match &self.folder {
            _ if path.as_os_str().is_empty() => None,
            Some(folder) => Some(folder.join(path)),
            None => path.is_absolute().then(|| path.to_owned()),
        }
    }

    /// For `cd`, `link/..` is where the link lies, not the parent of where it leads.
    pub fn enter(&mut self, folder: Option<PathBuf>) {
        let step = |mut so_far: PathBuf, part| {
            match part {
                Component::ParentDir => drop(so_far.pop()),
                part => so_far.push(part),
            }
            so_far
        };
        let folder = folder.as_ref().map(|folder| folder.components().fold(PathBuf::new(), step));
        self.previous = mem::replace(&mut self.folder, folder);
    }
}
