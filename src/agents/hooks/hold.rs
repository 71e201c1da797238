//! The few commands that wait for a person, because no undo could make up for them.

use std::env;
use std::path::{Path, PathBuf};

use crate::project::{leads_to, stores};
use crate::shell::{Effect, Target};
use crate::text::printable;
use crate::tree::outside::is_too_large;

/// The folders that must not go. All have their symlinks resolved, as targets do.
struct Precious<'a> {
    home: Option<PathBuf>,
    store: Option<PathBuf>,
    root: &'a Path,
}

/// Why a command with these targets is to be held, in a session at home in `root`.
pub fn reason(targets: &[Target], root: &Path) -> Option<String> {
    let goes = |target: &&Target| matches!(target.effect, Effect::Delete | Effect::Empty);
    let doomed: Vec<_> = targets.iter().filter(goes).collect();
    if doomed.is_empty() {
        return None;
    }
    let real = |path: Option<PathBuf>| leads_to(&path.filter(|path| path.is_absolute())?);
    let precious =
        Precious { home: real(env::home_dir()), store: real(stores::folder_for(root)), root };
    doomed.into_iter().find_map(|target| {
        let what = precious.described(target)?;
        let verb = if target.effect == Effect::Empty { "empty" } else { "delete" };
        let path = target.path.display().to_string();
        Some(format!(
            "ckpt: this would {verb} {}, {what}. No undo can bring that back.",
            printable(&path)
        ))
    })
}

impl Precious<'_> {
    fn described(&self, Target { path, effect }: &Target) -> Option<&'static str> {
        let (home, store) = (self.home.as_deref(), self.store.as_deref());
        // The entries of a folder that is emptied are targets too, and hidden ones may be spared.
        let takes =
            |kept: &Path| kept == path || *effect == Effect::Delete && kept.starts_with(path);
        let is_visible =
            path.file_name().is_some_and(|it| !it.as_encoded_bytes().starts_with(b"."));
        let is_top_level = is_visible && path.parent() == home && !path.starts_with(self.root);
        Some(if home == Some(path) {
            "the home folder"
        } else if home.is_some_and(takes) {
            "a folder above the home folder"
        } else if self.root.ancestors().skip(1).any(takes) {
            "a folder above the project"
        } else if store.is_some_and(|store| takes(store) || path.starts_with(store)) {
            "where the project's turns are kept"
        } else if is_top_level && !path.is_symlink() && is_too_large(path) {
            "which is too large to save"
        } else {
            return None;
        })
    }
}
