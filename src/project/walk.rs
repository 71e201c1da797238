//! The files in a folder that the guards allow.

use std::io;

use super::gitignore::{self, Stack};
use super::guard::{CACHE_TAG, Candidate, Guards, Skip};
use crate::disk::{Dir, Kind, Obstacle, RelPath};
use crate::error::{Context, Error};

#[derive(Default)]
pub struct Walk {
    pub files: Vec<RelPath>,
    /// A folder that is not entered stands for all that is in it.
    pub skipped: Vec<(RelPath, Kind, Skip)>,
    pub errors: Vec<Error>,
}

/// What buckets leave out, or what turns do.
pub type Exclusion = fn(&Guards, Candidate) -> Option<Skip>;

/// Lists `folder`, and stops once it has met more than `most` paths. `.gitignore` files from the
/// root down apply to what is in `folder`, but not to it.
pub fn walk(
    root: &Dir,
    is_reserved: &dyn Fn(&RelPath) -> bool,
    guards: &Guards,
    exclusion: Exclusion,
    folder: &RelPath,
    most: usize,
) -> Walk {
    let mut walker = Walker { root, is_reserved, guards, exclusion, most, found: Walk::default() };
    if let Err(error) = walker.start(folder).doing_to("list it", folder) {
        walker.found.errors.push(error);
    }
    walker.found
}

impl Walk {
    pub(super) fn count(&self) -> usize {
        self.files.len() + self.skipped.len()
    }
}

/// The rules in force inside `dir`. As in git, a `.gitignore` that is no plain file has none.
fn rules_inside(dir: &Dir, folder: &RelPath, outer: &Stack) -> io::Result<Stack> {
    match gitignore::read(dir, outer) {
        Ok(Some(bytes)) => Ok(outer.with_file(folder, bytes)),
        Err(error) if Obstacle::behind(&error).is_none() => Err(error),
        _ => Ok(outer.clone()),
    }
}

struct Walker<'a> {
    root: &'a Dir,
    is_reserved: &'a dyn Fn(&RelPath) -> bool,
    guards: &'a Guards,
    exclusion: Exclusion,
    most: usize,
    found: Walk,
}

impl Walker<'_> {
    fn start(&mut self, folder: &RelPath) -> io::Result<()> {
        let open = |path: &RelPath| -> io::Result<Dir> {
            self.root.descend(path)?.ok_or_else(|| io::ErrorKind::NotFound.into())
        };
        let mut rules = Stack::default();
        for ancestor in folder.ancestors() {
            rules = rules_inside(&open(&ancestor)?, &ancestor, &rules)?;
        }
        let inherited = self.guards.exclusion_of_named(self.root, folder, true);
        self.enter(&open(folder)?, folder, &rules, inherited)
    }

    fn enter(
        &mut self,
        dir: &Dir,
        folder: &RelPath,
        outer: &Stack,
        inherited: Option<Skip>,
    ) -> io::Result<()> {
        let gitignore = &rules_inside(dir, folder, outer)?;
        for (name, kind) in dir.list()? {
            if self.found.count() > self.most {
                break;
            }
            let path = &folder.join(&name);
            if (self.is_reserved)(path) {
                continue;
            }
            let is_folder = kind == Kind::Folder;
            let candidate = Candidate { path, is_folder, is_cache: false, inherited, gitignore };
            let skip = match ((self.exclusion)(self.guards, candidate), kind) {
                (Some(skip), _) if !self.guards.lifts_inside(path) => Some(skip),
                (_, Kind::Folder) => {
                    self.enter_child(dir, candidate).doing_to("list it", path).unwrap_or_else(|e| {
                        self.found.errors.push(e);
                        None
                    })
                }
                (Some(skip), _) => Some(skip),
                (None, Kind::Symlink) => Some(Skip::Symlink),
                (None, Kind::Special) => Some(Skip::Special),
                (None, Kind::File) => {
                    self.found.files.push(path.clone());
                    None
                }
            };
            self.found.skipped.extend(skip.map(|skip| (path.clone(), kind, skip)));
        }
        Ok(())
    }

    /// Returns why the folder was left out, if it was.
    fn enter_child(&mut self, parent: &Dir, candidate: Candidate) -> io::Result<Option<Skip>> {
        let Candidate { path, gitignore, .. } = candidate;
        let Some(dir) = parent.child(path.name())? else { return Ok(None) };
        let is_cache = dir.stat(CACHE_TAG)?.is_some();
        match (self.exclusion)(self.guards, Candidate { is_cache, ..candidate }) {
            Some(skip) if !self.guards.lifts_inside(path) => Ok(Some(skip)),
            inherited => self.enter(&dir, path, gitignore, inherited).map(|()| None),
        }
    }
}
