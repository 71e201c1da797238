//! From a path as the user typed it to a path in the project, and back.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::root;
use crate::disk::{RelPath, join_as_listed, meant_by};
use crate::error::{Error, ErrorCode, Result};
use crate::sys;
use crate::text::shell_word;

const MAX_LINKS: u32 = 40;

/// Where the user stands, and the project that they mean.
#[derive(Clone, Copy)]
pub struct Standpoint<'a> {
    pub root: &'a Path,
    /// What relative path arguments start from. It need not be inside the root.
    pub cwd: &'a Path,
}

impl Standpoint<'_> {
    /// Where `argument` leads once every symlink is followed, spelled as on disk. It need not exist.
    pub fn locate(self, argument: &Path) -> Result<RelPath> {
        self.resolve(argument, true)
    }

    /// Like [`Self::locate`], but a symlink inside the project stands for itself.
    pub fn locate_as_written(self, argument: &Path) -> Result<RelPath> {
        self.resolve(argument, false)
    }

    fn resolve(self, argument: &Path, follow_inside: bool) -> Result<RelPath> {
        if argument.as_os_str().is_empty() {
            // An unset shell variable must not stand for the whole project.
            return Err(Error::usage("a path is empty").hint("write `.` for the current folder"));
        }
        let shown = argument.display();
        if argument.to_str().is_some_and(|text| text.contains("://"))
            && !self.cwd.join(argument).exists()
        {
            let why = "that is a URL, where a file is expected";
            return Err(Error::usage(why)
                .hint("a named database's URL works with turns, show, restore, purge and --only"));
        }
        let name = argument.file_name().unwrap_or_default().as_encoded_bytes();
        if cfg!(windows) && name.iter().any(|byte| b"*?".contains(byte)) {
            return Err(Error::usage(format!("{shown}: the shell has not expanded that wildcard"))
                .hint(format!(
                    "name the files or their folder; in PowerShell: (Get-Item {shown})"
                )));
        }
        let mut path = self.cwd.to_owned();
        let keep_below = (!follow_inside).then_some(self.root);
        follow(&mut path, argument, keep_below, &mut 0).ok_or_else(|| {
            Error::new(ErrorCode::Blocked, format!("{shown}: its symlinks lead in a circle"))
                .hint("name the file itself")
        })?;
        path.strip_prefix(self.root).ok().and_then(RelPath::from_path).ok_or_else(|| {
            let root = self.root.display();
            Error::new(ErrorCode::OutsideRoot, format!("{shown}: outside the project, {root}"))
                .hint("run ckpt in that file's own project, or name it with `--root DIR`")
        })
    }

    /// `ckpt WORDS`, with whatever it takes to reach this project from where the user stands.
    pub fn command(self, words: &str) -> String {
        if root::discover(self.cwd) == self.root {
            return format!("ckpt {words}");
        }
        format!("ckpt --root {} {words}", shell_word(self.root.as_os_str().as_encoded_bytes()))
    }

    /// `ckpt VERB PATH REST`, ready to paste.
    pub fn command_on(self, verb: &str, path: &RelPath, rest: &str) -> String {
        self.command(format!("{verb} {} {rest}", self.argument(path)).trim_end())
    }

    /// `path` as a shell word, from where the user stands.
    pub fn argument(self, path: &RelPath) -> String {
        if path.is_server() {
            return shell_word(path.to_string());
        }
        self.way_to(&self.root.join(path.to_path_buf()))
    }

    /// The same for an absolute path.
    pub fn way_to(self, path: &Path) -> String {
        let relative = pathdiff::diff_paths(path, self.cwd).unwrap_or_else(|| path.to_owned());
        match &sys::with_slashes(relative.as_os_str().as_encoded_bytes())[..] {
            bytes @ ([] | [b'-', ..]) => shell_word([b"./", bytes].concat()),
            bytes => shell_word(bytes),
        }
    }
}

/// Each of `paths` in all the spellings that it has in `known`. A path that `known` does not have stays as it is.
pub fn spellings<'a>(
    paths: Vec<RelPath>,
    known: impl Iterator<Item = &'a RelPath>,
    ignores_case: bool,
) -> Vec<RelPath> {
    if !ignores_case && paths.iter().all(|path| path.as_bytes().is_ascii()) {
        return paths;
    }
    let known: BTreeSet<_> =
        known.flat_map(|known| known.ancestors().chain([known.clone()])).collect();
    let (known, mut spellings) = (Vec::from_iter(known), Vec::new());
    for path in paths {
        let found = meant_by(path.as_bytes(), &known, RelPath::as_bytes, ignores_case);
        spellings.extend(if found.is_empty() { vec![path] } else { found });
    }
    spellings
}

/// Where an absolute path leads once every symlink is followed. It need not exist.
pub fn leads_to(absolute: &Path) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    follow(&mut path, absolute, None, &mut 0).map(|()| path)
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
