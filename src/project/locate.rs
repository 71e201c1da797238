//! From a path as the user typed it to a path in the project, and back.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::{Project, root};
use crate::disk::{RelPath, differ_only_in_case, join_as_listed};
use crate::error::{Error, ErrorCode, Result};
use crate::sys;
use crate::text::shell_word;

const MAX_LINKS: u32 = 40;

impl Project {
    /// Where `argument` leads once every symlink is followed, spelled as on disk. It need not exist.
    pub(crate) fn locate(&self, argument: &Path) -> Result<RelPath> {
        self.resolve(argument, true)
    }

    pub(crate) fn absolute(&self, argument: &Path) -> PathBuf {
        self.cwd.join(argument)
    }

    /// Like [`Self::locate`], but a symlink inside the project stands for itself.
    pub(crate) fn locate_as_written(&self, argument: &Path) -> Result<RelPath> {
        self.resolve(argument, false)
    }

    fn resolve(&self, argument: &Path, follow_inside: bool) -> Result<RelPath> {
        if argument.as_os_str().is_empty() {
            // An unset shell variable must not stand for the whole project.
            return Err(Error::usage("a path is empty").hint("write `.` for the current folder"));
        }
        let shown = argument.display();
        let mut path = self.cwd.clone();
        let keep_below = (!follow_inside).then_some(self.root.as_path());
        follow(&mut path, argument, keep_below, &mut 0).ok_or_else(|| {
            Error::new(ErrorCode::Blocked, format!("{shown}: its symlinks lead in a circle"))
                .hint("name the file itself")
        })?;
        path.strip_prefix(&self.root).ok().and_then(RelPath::from_path).ok_or_else(|| {
            let root = self.root.display();
            Error::new(ErrorCode::OutsideRoot, format!("{shown}: outside the project, {root}"))
                .hint("run ckpt in that file's own project, or name it with `--root DIR`")
        })
    }

    /// Each of `paths` in all the spellings that it has in `known`, where case is ignored. The disk
    /// knows neither the name of what is gone nor the one before a rename.
    pub(crate) fn spellings<'a, I: Iterator<Item = &'a RelPath>>(
        &self,
        paths: Vec<RelPath>,
        known: impl Fn() -> I,
    ) -> Vec<RelPath> {
        if paths.iter().all(RelPath::is_root) || !self.ignores_case() {
            return paths;
        }
        let spellings = |path: RelPath| {
            let mut found: BTreeSet<_> = known()
                .flat_map(|it| it.ancestors().chain([it.clone()]))
                .filter(|it| differ_only_in_case(it.as_bytes(), path.as_bytes()))
                .collect();
            found.extend(found.is_empty().then_some(path));
            found
        };
        paths.into_iter().flat_map(spellings).collect()
    }

    /// `ckpt WORDS`, with whatever it takes to reach this project from where the user stands.
    pub(crate) fn command(&self, words: &str) -> String {
        if root::discover(&self.cwd) == self.root {
            return format!("ckpt {words}");
        }
        format!("ckpt --root {} {words}", shell_word(self.root.as_os_str().as_encoded_bytes()))
    }

    /// `ckpt VERB PATH REST`, ready to paste.
    pub(crate) fn command_on(&self, verb: &str, path: &RelPath, rest: &str) -> String {
        self.command(format!("{verb} {} {rest}", self.argument(path)).trim_end())
    }

    /// `path` as a shell word, from where the user stands.
    pub(crate) fn argument(&self, path: &RelPath) -> String {
        let absolute = self.root.join(path.to_path_buf());
        let relative = pathdiff::diff_paths(&absolute, &self.cwd).unwrap_or(absolute);
        match &sys::with_slashes(relative.as_os_str().as_encoded_bytes())[..] {
            bytes @ ([] | [b'-', ..]) => shell_word([b"./", bytes].concat()),
            bytes => shell_word(bytes),
        }
    }
}

/// Moves `path` along `steps` as the system would, except that names need not exist and symlinks
/// under `keep_below` are not followed. `None` if the links never end.
fn follow(
    path: &mut PathBuf,
    steps: &Path,
    keep_below: Option<&Path>,
    links: &mut u32,
) -> Option<()> {
    let mut steps = steps.components().peekable();
    while let Some(step) = steps.next() {
        match step {
            Component::CurDir => {}
            Component::ParentDir => drop(path.pop()),
            Component::Prefix(_) => path.push(step),
            Component::RootDir => {
                path.push(step);
                // A drive letter can stand for a share or for a folder.
                *path = sys::canonical(path).unwrap_or_else(|_| path.clone());
            }
            Component::Normal(name) => {
                // `link/..` is the parent of where the link leads.
                let keep = keep_below.is_some_and(|root| path.starts_with(root))
                    && steps.peek() != Some(&Component::ParentDir);
                *path = join_as_listed(path, name);
                if !keep && let Ok(target) = path.read_link() {
                    *links = Some(*links + 1).filter(|&links| links <= MAX_LINKS)?;
                    path.pop();
                    follow(path, &target, None, links)?;
                }
            }
        }
    }
    Some(())
}
