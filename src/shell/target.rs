//! The paths that a call is about to change.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::path::{Path, PathBuf, is_separator};

use crate::disk::join_as_listed;
use crate::project::leads_to;

/// Nothing at or below this is anyone's work.
pub const NOWHERE: &str = "/dev/null";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// Absolute, with no symlink above it. It need not exist.
    pub path: PathBuf,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It goes, with all that is below it.
    Delete,
    /// It goes, and no content with it: it is moved, or is an empty folder.
    Vacate,
    /// It is made or overwritten. In a folder, anything may change.
    Write,
    /// It is a log, and only gains lines.
    AddToLog,
    /// The folder stays and its entries go, as with `rm -r folder/*`. Each is a target too.
    Empty,
}

/// What a program does with a path that ends in a symlink.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Follows,
    Replaces,
}

#[derive(Default)]
pub struct Targets {
    found: BTreeSet<Target>,
    /// Of those that are written, the ones whose content may well go.
    at_stake: BTreeSet<PathBuf>,
    /// Where each folder leads. A glob can name thousands of paths in one.
    real_folders: HashMap<PathBuf, Option<PathBuf>>,
    /// What the first git command that deals with uncommitted work does with it.
    pub uncommitted: Option<Fate>,
    /// Whether any command deletes a folder with all in it, even one whose path is not known.
    pub deletes_trees: bool,
    /// Whether one copies files to another machine, and whether it then deletes others there.
    pub writes_elsewhere: bool,
    pub deletes_elsewhere: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Kept,
    Discarded,
}

impl Targets {
    /// `path` is absolute, and otherwise as it was typed.
    pub fn add(&mut self, path: &Path, link: Link, effect: Effect) {
        let path = self.resolve(path, link);
        self.found.extend(path.map(|path| Target { path, effect }));
    }

    /// The same for a program that fails on a folder.
    pub fn add_file(&mut self, path: &Path, link: Link, effect: Effect) {
        let path = self.resolve(path, link).filter(|path| !is_folder(path));
        self.found.extend(path.map(|path| Target { path, effect }));
    }

    /// For a file that is given other content, or may be deleted.
    pub fn overwrite(&mut self, path: &Path, link: Link) {
        self.add_file(path, link, Effect::Write);
        if path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
            self.put_at_stake(path, link);
        }
    }

    /// For what lies in a target that is written.
    pub fn put_at_stake(&mut self, path: &Path, link: Link) {
        let has_moved = |found: &BTreeSet<Target>, path: &Path| {
            path.ancestors()
                .any(|top| found.contains(&Target { path: top.to_owned(), effect: Effect::Vacate }))
        };
        let path = self.resolve(path, link).filter(|path| !has_moved(&self.found, path));
        self.at_stake.extend(path);
    }

    pub fn take_at_stake(&mut self) -> Vec<PathBuf> {
        Vec::from_iter(mem::take(&mut self.at_stake))
    }

    pub fn len(&self) -> usize {
        self.found.len()
    }

    /// Whether the file at `path` may be another by the time that it is read.
    pub fn writes(&mut self, path: &Path) -> bool {
        self.resolve(path, Link::Follows)
            .is_some_and(|path| self.found.contains(&Target { path, effect: Effect::Write }))
    }

    /// Sorted, so a folder comes before what is in it.
    pub fn finish(self) -> Vec<Target> {
        self.found.into_iter().collect()
    }

    fn resolve(&mut self, path: &Path, link: Link) -> Option<PathBuf> {
        if path.starts_with(NOWHERE) {
            return None;
        }
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return leads_to(path);
        };
        let folder = self.real_folders.entry(folder.to_owned()).or_insert_with(|| leads_to(folder));
        let folder = folder.as_ref()?;
        let entry = join_as_listed(folder, name);
        // `/dev/stdout` and its like lead somewhere else for each process that asks.
        let is_per_process = folder == Path::new("/dev") || folder.starts_with("/proc");
        let follows = (link == Link::Follows || names_contents(path)) && !is_per_process;
        if follows && entry.is_symlink() { leads_to(&entry) } else { Some(entry) }
    }
}

/// An edit of a symlink may write where that leads, or replace the link, so both count.
pub fn targets_of_edit(files: impl IntoIterator<Item = PathBuf>) -> Vec<Target> {
    let mut targets = Targets::default();
    for file in files {
        targets.add_file(&file, Link::Follows, Effect::Write);
        targets.add_file(&file, Link::Replaces, Effect::Write);
    }
    targets.finish()
}

/// Whether it ends in `/` or `/.`, which leads through a symlink.
pub fn names_contents(path: &Path) -> bool {
    let path = path.to_string_lossy();
    path.strip_suffix('.').unwrap_or(&path).ends_with(is_separator)
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
