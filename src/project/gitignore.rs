//! Rules in gitignore syntax.

use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::{self, Excludes, Repository};
use super::reserved::{GITIGNORE, SNAPSHOTS};
use crate::disk::{Dir, RelPath, composed, real_home};
use crate::text;

pub const FILE: &str = GITIGNORE;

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

    pub fn from_bytes(bytes: &[u8], ignores_case: bool) -> Self {
        Self::with_case(encoding_rs::UTF_8.decode(bytes).0.lines(), ignores_case)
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

/// The files of rules in force in a folder, innermost first.
#[derive(Clone, Default)]
pub struct Stack {
    innermost: Option<Arc<Level>>,
    ignores_case: bool,
    composes: bool,
}

struct Level {
    /// How much of a path to drop, and what to put in its place, to make it relative to the rules' folder.
    prefix: usize,
    lead: RelPath,
    /// Compiled when first asked. A scan that meets no new name never asks.
    rules: LazyLock<Rules, Box<dyn FnOnce() -> Rules + Send>>,
    /// The size of the files of this level and the outer ones.
    size: u64,
    outer: Stack,
}

impl Stack {
    /// With the `.gitignore` in `folder`, which has `bytes`.
    pub fn with_file(&self, folder: &RelPath, bytes: Vec<u8>) -> Self {
        self.with_level(folder, RelPath::ROOT, bytes)
    }

    /// `lead` is the way from the rules' own folder to `folder`.
    fn with_level(&self, folder: &RelPath, lead: RelPath, bytes: Vec<u8>) -> Self {
        let (ignores_case, size) = (self.ignores_case, self.size() + bytes.len() as u64);
        let rules = LazyLock::new(Box::new(move || Rules::from_bytes(&bytes, ignores_case)) as _);
        let prefix = if folder.is_root() { 0 } else { folder.as_bytes().len() + 1 };
        let level = Level { prefix, lead, rules, size, outer: self.clone() };
        Self { innermost: Some(Arc::new(level)), ..*self }
    }

    fn size(&self) -> u64 {
        self.innermost.as_ref().map_or(0, |level| level.size)
    }

    pub fn ignores(&self, path: &RelPath, is_folder: bool) -> bool {
        let Some(level) = &self.innermost else { return false };
        let own = level.lead.join(&path.as_bytes()[level.prefix..]);
        let own = if self.composes { composed(own.as_bytes()) } else { own.as_bytes().into() };
        let verdict = level.rules.verdict(&own, is_folder);
        verdict.unwrap_or_else(|| level.outer.ignores(path, is_folder))
    }
}

/// Git's rules for a folder, whether that is in a repository or one is made there later.
pub struct GitRules<'a> {
    root: &'a Path,
    pub repository: Repository,
    excludes: Excludes,
}

impl<'a> GitRules<'a> {
    pub fn of(root: &'a Path) -> Self {
        Self::in_repository(root, Repository::around(root))
    }

    /// The same for turns. A project is no part of a repository that ignores all of it, or of the home folder's.
    pub fn for_turns(root: &'a Path) -> Self {
        let rules = Self::of(root);
        let (top, home) = (&rules.repository.top, real_home());
        let is_short_of_home =
            |folder: &&Path| folder.parent().is_some() && Some(*folder) != home.as_deref();
        let is_part = top == root
            || root.ancestors().take_while(is_short_of_home).any(|folder| folder == top)
                && (!rules.is_ignored(root, true)
                    || matches!(rules.repository.tracks(root), Ok(true)));
        if is_part { rules } else { Self::in_repository(root, None) }
    }

    fn in_repository(root: &'a Path, repository: Option<Repository>) -> Self {
        let repository = repository.unwrap_or_else(|| Repository::yet_to_be_made(root));
        Self { root, excludes: repository.excludes(), repository }
    }

    /// Whether git would ignore the file at `path`.
    ///
    /// A rule for `.snapshots/` as a whole does not count. It is gone once the buckets are shared,
    /// and a secret's copy has to stay hidden then.
    pub fn ignore(&self, path: &RelPath) -> bool {
        let file = self.root.join(path.to_path_buf());
        // A submodule has rules of its own, while the copies of its files lie in the outer repository.
        let folders = path.ancestors().skip(1).map(|folder| self.root.join(folder.to_path_buf()));
        let nested = folders.filter_map(|folder| Repository::at(&folder));
        let mut nested = nested.map(|repository| Self::in_repository(self.root, Some(repository)));
        self.is_ignored(&file, false) || nested.any(|rules| rules.is_ignored(&file, false))
    }

    /// All that reach the root from outside it, for a scan that calls the root `folder`. `note` is given each.
    pub fn stack(&self, folder: &RelPath, mut note: impl FnMut(&[u8])) -> Stack {
        let mut stack = self.empty_stack();
        note(&[stack.ignores_case.into(), stack.composes.into()]);
        let root = self.repository.relative(self.root).unwrap_or_default();
        for (home, bytes) in self.files_above(&root) {
            if !bytes.is_empty() && stack.size() + bytes.len() as u64 <= MAX_SIZE {
                let lead = RelPath::new(root.below(&home)).unwrap_or_default();
                note(&[lead.as_bytes(), b"\0", &bytes].concat());
                stack = stack.with_level(folder, lead, bytes);
            }
        }
        stack
    }

    fn empty_stack(&self) -> Stack {
        let Excludes { ignores_case, composes, .. } = self.excludes;
        Stack { innermost: None, ignores_case, composes }
    }

    fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let Some(path) = self.repository.relative(path) else { return false };
        let mut stack = self.empty_stack();
        for (folder, bytes) in self.files_above(&path) {
            if !folder.is_root() && stack.ignores(&folder, true) {
                return true;
            }
            let rules = lines_that_could_match(&bytes, &path);
            if !rules.is_empty() {
                stack = stack.with_file(&folder, rules);
            }
        }
        stack.ignores(&path, is_folder)
    }

    /// The rules that git has for each folder above `path`, weakest first. Both start from the repository's top.
    fn files_above(&self, path: &RelPath) -> impl Iterator<Item = (RelPath, Vec<u8>)> {
        let excludes = self.excludes.files.iter().map(|file| (RelPath::ROOT, git::read(file)));
        let folders = path.ancestors().filter(|folder| folder.name() != SNAPSHOTS.as_bytes());
        let in_folders = folders.map(|folder| {
            // Git follows no symlink to a `.gitignore`.
            let file = self.repository.top.join(folder.to_path_buf()).join(FILE);
            (folder, (!file.is_symlink()).then(|| git::read(&file)).flatten())
        });
        excludes.chain(in_folders).map(|(folder, bytes)| (folder, bytes.unwrap_or_default()))
    }
}

/// Compiling a real project's rules takes longer than a whole snap. A rule can only match if each
/// of its plain fragments occurs in the path, and hardly any pass that test.
fn lines_that_could_match(rules: &[u8], path: &RelPath) -> Vec<u8> {
    let path = path.as_bytes().to_ascii_lowercase();
    let could_match = |line: &&str| {
        let pattern = line.trim().trim_start_matches('!');
        let plain_start = pattern.split(['[', '\\']).next().unwrap_or_default();
        let plain_start = plain_start.to_ascii_lowercase();
        !pattern.is_empty()
            && plain_start
                .split(['*', '?', '/'])
                .all(|fragment| !fragment.is_ascii() || path.contains_str(fragment))
    };
    bstr::join("\n", encoding_rs::UTF_8.decode(rules).0.lines().filter(could_match))
}
