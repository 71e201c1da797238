//! The paths that git tracks. They are source, whatever the ignore rules say.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::git::Repository;
use crate::disk::{RelPath, Stat};

/// One repository's index. It is read only when a path is first asked about.
pub struct Tracked {
    root: PathBuf,
    repository: Repository,
    /// While this stays the same, so do the answers.
    pub index: Option<Stat>,
    paths: OnceLock<Vec<Vec<u8>>>,
}

impl Tracked {
    /// `root` is the project's.
    pub fn new(root: &Path, repository: Repository) -> Self {
        let (root, index) = (root.to_owned(), repository.index_stat());
        Self { root, repository, index, paths: OnceLock::new() }
    }

    /// Whether the index has the file at `path`, or any file below it. One that git cannot read
    /// either has nothing.
    pub fn has(&self, path: &RelPath) -> bool {
        let paths = self.paths.get_or_init(|| self.repository.tracked().unwrap_or_default());
        self.repository.is_among(paths, &self.root.join(path.to_path_buf()))
    }
}
