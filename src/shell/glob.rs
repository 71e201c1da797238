//! The shell's globs: `*`, `?` and `[...]`. In a pattern, a backslash marks what stands for itself.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::place::{Dialect, Place};
use super::word::Word;

/// How many names the globs of one command may look at. It is over what a call can save, so
/// that a command which is cut off here is still known to delete more than that.
const MAX_NAMES: usize = 120_000;
/// No file system has longer names, and matching takes time by the length.
const MAX_PATTERN_SIZE: usize = 1024;

#[derive(Default)]
pub struct Globber {
    names_seen: usize,
}

impl Globber {
    /// The paths that `pattern` matches, spelled as it spells them. With no match, it is its own.
    pub fn expand(&mut self, pattern: &[u8], place: &Place) -> Vec<Word> {
        let last = pattern.rsplit_str("/").find(|name| !name.is_empty());
        let is_one_of_all = last.is_some_and(|name| name.iter().all(|&byte| byte == b'*'));
        let mut words: Vec<_> = self.paths(pattern, place).into_iter().map(Word::literal).collect();
        words.iter_mut().for_each(|word| word.is_one_of_all = is_one_of_all);
        words
    }

    /// Whether a glob has had more names than were looked at.
    pub fn is_exhausted(&self) -> bool {
        self.names_seen == MAX_NAMES
    }

    fn paths(&mut self, pattern: &[u8], place: &Place) -> Vec<Vec<u8>> {
        if !is_wild(pattern) || pattern.len() > MAX_PATTERN_SIZE {
            return vec![unescape(pattern)];
        }
        let mut paths = vec![Vec::new()];
        for part in pattern.split_inclusive(|&byte| byte == b'/') {
            let (name, slash) = part.split_at(part.len() - usize::from(part.ends_with(b"/")));
            let mut longer = Vec::new();
            for path in &paths {
                let folder = if path.is_empty() { b"." } else { &path[..] };
                let names = match place.absolute(folder) {
                    _ if !is_wild(name) => vec![unescape(name)],
                    Some(folder) => self.matches_in(&folder, name, place.dialect),
                    None => Vec::new(),
                };
                longer.extend(names.iter().map(|name| [path, name, slash].concat()));
            }
            paths = longer;
        }
        paths.retain(|path| {
            place.absolute(path).is_some_and(|path| path.symlink_metadata().is_ok())
        });
        if paths.is_empty() { vec![unescape(pattern)] } else { paths }
    }

    fn matches_in(&mut self, folder: &Path, pattern: &[u8], dialect: Dialect) -> Vec<Vec<u8>> {
        let letters = |text: &[u8]| match dialect {
            Dialect::Bash => Vec::from_iter(text.chars()),
            _ => Vec::from_iter(text.chars().flat_map(char::to_lowercase)),
        };
        let pattern = letters(pattern);
        let takes_dot_names = pattern.starts_with(&['.']) || !dialect.hides_dot_names();
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let entries = entries.take(MAX_NAMES - self.names_seen).inspect(|_| self.names_seen += 1);
        let mut names: Vec<_> = entries
            .map(|entry| entry.file_name().into_encoded_bytes())
            .filter(|name| takes_dot_names || !name.starts_with(b"."))
            .filter(|name| matches(&pattern, &letters(name)))
            .collect();
        names.sort();
        names
    }
}

/// Each byte that has no backslash before it, and its position.
pub fn unquoted(pattern: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut is_escaped = false;
    pattern.iter().copied().enumerate().filter(move |&(_, byte)| {
        let is_plain = !is_escaped && byte != b'\\';
        is_escaped = !is_escaped && byte == b'\\';
        is_plain
    })
}

pub fn quoted(text: &[u8]) -> Vec<u8> {
    let escape = |byte| b"\\*?[]{},~".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    text.iter().copied().flat_map(escape).collect()
}

pub fn unescape(pattern: &[u8]) -> Vec<u8> {
    let mut bytes = pattern.iter().copied();
    let next =
        || bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) });
    std::iter::from_fn(next).collect()
}

fn is_wild(pattern: &[u8]) -> bool {
    unquoted(pattern).any(|(_, byte)| b"*?[".contains(&byte))
}

pub fn matches(mut pattern: &[char], mut name: &[char]) -> bool {
    // Only the last star ever has to take more, which keeps the time from growing with their number.
    let mut last_star = None;
    loop {
        if let ['*', rest @ ..] = pattern {
            (pattern, last_star) = (rest, Some((rest, name)));
        } else if let [letter, others @ ..] = name
            && let Some(rest) = after_letter(pattern, *letter)
        {
            (pattern, name) = (rest, others);
        } else if pattern.is_empty() && name.is_empty() {
            return true;
        } else if let Some((rest, [_, others @ ..])) = last_star {
            (pattern, name, last_star) = (rest, others, Some((rest, others)));
        } else {
            return false;
        }
    }
}

/// The rest of `pattern`, if its start matches `letter`.
fn after_letter(pattern: &[char], letter: char) -> Option<&[char]> {
    let (is_match, rest) = match pattern {
        [] => return None,
        ['?', rest @ ..] => (true, rest),
        ['[', rest @ ..] => in_class(rest, letter).unwrap_or((letter == '[', rest)),
        ['\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == letter, rest),
    };
    is_match.then_some(rest)
}

/// Whether the class that `pattern` is inside has `letter`, and what follows it. `None` if it is
/// never closed.
fn in_class(pattern: &[char], letter: char) -> Option<(bool, &[char])> {
    let is_negated = matches!(pattern, ['!' | '^', ..]);
    let pattern = &pattern[usize::from(is_negated)..];
    let end = 1 + pattern.get(1..)?.iter().position(|&it| it == ']')?;
    let class = &pattern[..end];
    let is_in_range = |it: &[char]| it[1] == '-' && (it[0]..=it[2]).contains(&letter);
    let is_listed = class.contains(&letter) || class.windows(3).any(is_in_range);
    Some((is_listed != is_negated, &pattern[end + 1..]))
}
