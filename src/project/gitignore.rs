//! Rules in gitignore syntax.

use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::{self, Repository};
use super::reserved::SNAPSHOTS;
use crate::disk::{Dir, RelPath};
use crate::text;

pub const FILE: &str = ".gitignore";

/// Compiled rules take some three hundred times the memory of their text.
const MAX_SIZE: u64 = 512 << 10;

/// The classes that git knows by name, as ranges. None may match a `/`.
const NAMED_CLASSES: [(&str, &str); 12] = [
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:blank:]", " \t"),
    ("[:cntrl:]", "\x01-\x1f\x7f"),
    ("[:digit:]", "0-9"),
    ("[:graph:]", "0-~!-."),
    ("[:lower:]", "a-z"),
    ("[:print:]", "0-~ -."),
    ("[:punct:]", ":-@!-.[-`{-~"),
    ("[:space:]", " \t\n\r"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
];

/// The `.gitignore` in `dir`. It fails with `FileTooLarge` if it is over the limit, together with the
/// `outer` ones, which are in memory at the same time.
pub fn read(dir: &Dir, outer: &Stack) -> io::Result<Option<Vec<u8>>> {
    match dir.reader(FILE)? {
        Some(file) if file.stat.size.saturating_add(outer.size()) > MAX_SIZE => {
            let why = format!("its {FILE}, with those above it, is over {}", text::size(MAX_SIZE));
            Err(io::Error::new(io::ErrorKind::FileTooLarge, why))
        }
        file => file.map(|file| file.read_range(0, MAX_SIZE)).transpose(),
    }
}

/// The rules of one file.
#[derive(Clone)]
pub struct Rules(Gitignore);

impl Rules {
    /// A line that is no pattern matches nothing, as in git.
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        Self::with_case(lines, false)
    }

    pub fn with_case<'a>(lines: impl IntoIterator<Item = &'a str>, ignores_case: bool) -> Self {
        let mut builder = builder();
        let _ = builder.case_insensitive(ignores_case);
        for line in lines {
            let _ = builder.add_line(None, &as_glob(line));
        }
        Self(builder.build().unwrap_or_else(|_| Gitignore::empty()))
    }

    pub fn is_pattern(line: &str) -> bool {
        !line.starts_with('#') && builder().add_line(None, &as_glob(line)).is_ok()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(encoding_rs::UTF_8.decode(bytes).0.lines())
    }

    /// `Some(true)` if `path` is ignored, `Some(false)` if a `!` rule takes it back.
    pub fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        match self.0.matched(path.to_path_lossy(), is_folder) {
            Match::None => None,
            found => Some(found.is_ignore()),
        }
    }

    /// Whether `path`, or else the nearest folder above it that has a verdict, is matched.
    pub fn covers(&self, path: &RelPath, is_folder: bool) -> bool {
        !self.0.is_empty()
            && self.0.matched_path_or_any_parents(path.to_path_buf(), is_folder).is_ignore()
    }
}

/// Rules that match the folders on the way to what `patterns` name.
pub fn ways_to<'a>(patterns: impl Iterator<Item = &'a str>, ignores_case: bool) -> Rules {
    let folders: Vec<_> = patterns.flat_map(folders_above).collect();
    Rules::with_case(folders.iter().map(String::as_str), ignores_case)
}

/// A pattern for each folder that `pattern` spells out. `**/name` is `name`, and spells out none.
fn folders_above(pattern: &str) -> impl Iterator<Item = String> {
    let pattern = pattern.trim_end().trim_matches('/');
    let folders = pattern.match_indices('/').map(|(end, _)| &pattern[..end]);
    folders.filter(|&folder| folder != "**").map(|folder| format!("/{folder}/"))
}

fn builder() -> GitignoreBuilder {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    builder
}

/// Git's pattern in the `ignore` crate's dialect, which has `{a,b}` and lacks named classes.
fn as_glob(pattern: &str) -> String {
    let (mut glob, mut is_in_class) = (String::new(), false);
    let mut chars = pattern.chars();
    loop {
        let rest = chars.as_str();
        let named = NAMED_CLASSES.iter().find(|(name, _)| is_in_class && rest.starts_with(name));
        if let Some((name, ranges)) = named {
            glob.push_str(ranges);
            chars = rest[name.len()..].chars();
            continue;
        }
        match chars.next() {
            None => return glob,
            Some('\\') => glob.extend(['\\'].into_iter().chain(chars.next())),
            Some(brace @ ('{' | '}')) if !is_in_class => glob.extend(['\\', brace]),
            Some(other) => {
                is_in_class = other == '[' || is_in_class && other != ']';
                glob.push(other);
            }
        }
    }
}

/// The `.gitignore` files in force in a folder, innermost first.
#[derive(Clone, Default)]
pub struct Stack(Option<Arc<Level>>);

struct Level {
    /// How much of a path to drop to make it relative to the rules' folder.
    prefix: usize,
    /// Compiled when first asked. A scan that meets no new name never asks.
    rules: LazyLock<Rules, Box<dyn FnOnce() -> Rules + Send>>,
    /// The size of the files of this level and the outer ones.
    size: u64,
    outer: Stack,
}

impl Stack {
    /// With the `.gitignore` in `folder`, which has `bytes`.
    pub fn with_file(&self, folder: &RelPath, bytes: Vec<u8>) -> Self {
        self.with_level(folder, bytes.len() as u64, move || Rules::from_bytes(&bytes))
    }

    pub fn with(&self, folder: &RelPath, rules: impl FnOnce() -> Rules + Send + 'static) -> Self {
        self.with_level(folder, 0, rules)
    }

    fn size(&self) -> u64 {
        self.0.as_ref().map_or(0, |level| level.size)
    }

    fn with_level(
        &self,
        folder: &RelPath,
        size: u64,
        rules: impl FnOnce() -> Rules + Send + 'static,
    ) -> Self {
        let rules = LazyLock::new(Box::new(rules) as _);
        let prefix = if folder.is_root() { 0 } else { folder.as_bytes().len() + 1 };
        Self(Some(Arc::new(Level { prefix, rules, size: self.size() + size, outer: self.clone() })))
    }

    pub fn ignores(&self, path: &RelPath, is_folder: bool) -> bool {
        let Some(level) = &self.0 else { return false };
        let verdict = level.rules.verdict(&path.as_bytes()[level.prefix..], is_folder);
        verdict.unwrap_or_else(|| level.outer.ignores(path, is_folder))
    }
}

/// Whether git, here or in a repository made here later, would ignore the file at `path`.
///
/// A rule for `.snapshots/` as a whole does not count. It is gone on a branch from before it, or
/// once the buckets are shared, and a secret's copy has to stay hidden then.
pub fn git_would_ignore(root: &Path, path: &RelPath) -> bool {
    let outer = Repository::around(root).unwrap_or_else(|| Repository::yet_to_be_made(root));
    // A submodule has rules of its own, while the copies of its files lie in the outer repository.
    let folders = path.ancestors().skip(1).map(|folder| root.join(folder.to_path_buf()));
    let nested = folders.filter_map(|folder| Repository::at(&folder));
    let file = root.join(path.to_path_buf());
    [outer].into_iter().chain(nested).any(|repository| is_ignored_in(&repository, &file))
}

fn is_ignored_in(repository: &Repository, file: &Path) -> bool {
    let Some(path) = repository.relative(file) else { return false };
    let excludes = repository.excludes();
    let mut stack = Stack::default();
    for file in &excludes.files {
        let rules = rules_that_could_match(file, &path, excludes.ignores_case);
        stack = stack.with(&RelPath::ROOT, || rules);
    }
    for folder in path.ancestors() {
        let counts = !folder.is_root() && folder.name() != SNAPSHOTS.as_bytes();
        if counts && stack.ignores(&folder, true) {
            return true;
        }
        // Git follows no symlink to a `.gitignore`.
        let file = repository.top.join(folder.to_path_buf()).join(FILE);
        if file.symlink_metadata().is_ok_and(|found| found.is_file()) {
            let rules = rules_that_could_match(&file, &path, excludes.ignores_case);
            stack = stack.with(&folder, || rules);
        }
    }
    stack.ignores(&path, false)
}

/// Compiling a real project's rules takes longer than a whole snap. A rule can only match if each
/// of its plain fragments occurs in the path, and hardly any pass that test.
fn rules_that_could_match(file: &Path, path: &RelPath, ignores_case: bool) -> Rules {
    let (bytes, path) = (git::read(file).unwrap_or_default(), path.as_bytes().to_ascii_lowercase());
    let could_match = |line: &&str| {
        let pattern = line.trim().trim_start_matches('!');
        let plain_start = pattern.split(['[', '\\']).next().unwrap_or_default();
        let plain_start = plain_start.to_ascii_lowercase();
        plain_start.split(['*', '?', '/']).all(|fragment| path.contains_str(fragment))
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Rules::with_case(text.lines().filter(could_match), ignores_case)
}
