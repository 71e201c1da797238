//! From a word as it was typed to the arguments that a program gets.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::glob::{self, Globber, unquoted};
use super::place::Place;
use crate::sys;

/// How many words the braces in one may spell.
const MAX_ALTERNATIVES: usize = 64;
/// A longer word is no path, and its braces are left as they are.
const MAX_BRACED_SIZE: usize = 4096;

/// One argument.
#[derive(Clone, Default)]
pub struct Word {
    /// `None` if only running the command would tell.
    text: Option<Vec<u8>>,
    /// It comes of a glob that ends in `/*`, and so takes all that is visible in a folder.
    pub is_one_of_all: bool,
}

impl Word {
    pub fn literal(text: &[u8]) -> Self {
        Self { text: Some(text.to_vec()), is_one_of_all: false }
    }

    pub fn text(&self) -> Option<&[u8]> {
        self.text.as_deref()
    }

    /// Whether it is one of `choices`, which have spaces between them.
    pub fn is(&self, choices: &str) -> bool {
        choices.split_whitespace().any(|choice| self.text() == Some(choice.as_bytes()))
    }

    pub fn after(&self, prefix: &str) -> Option<Self> {
        self.text()?.strip_prefix(prefix.as_bytes()).map(Self::literal)
    }

    /// What follows its last slash.
    pub fn name(&self) -> Self {
        self.text()
            .and_then(|text| text.rsplit_str("/").next())
            .map(Self::literal)
            .unwrap_or_default()
    }

    pub fn path(&self, place: &Place) -> Option<PathBuf> {
        place.absolute(&self.text()?.to_path_lossy())
    }
}

pub fn expand(typed: &str, place: &Place, globber: &mut Globber) -> Vec<Word> {
    let Some(pattern) = without_quotes(typed.as_bytes(), place) else {
        return vec![Word::default()];
    };
    let mut words = Vec::new();
    for pattern in alternatives(pattern) {
        let Some(pattern) = with_home(pattern, place) else {
            words.push(Word::default());
            continue;
        };
        let last = pattern.rsplit_str("/").find(|name| !name.is_empty());
        let is_one_of_all = last.is_some_and(|name| name.iter().all(|&byte| byte == b'*'));
        let paths = globber.expand(&pattern, place).into_iter();
        words.extend(paths.map(|path| Word { text: Some(path), is_one_of_all }));
    }
    words
}

/// The word as a pattern, in which a backslash marks what was quoted.
fn without_quotes(mut typed: &[u8], place: &Place) -> Option<Vec<u8>> {
    let (mut pattern, mut in_quotes) = (Vec::new(), false);
    loop {
        typed = match typed {
            [] => return (!in_quotes).then_some(pattern),
            [b'"', rest @ ..] => {
                in_quotes = !in_quotes;
                rest
            }
            [b'\'', rest @ ..] if !in_quotes => {
                let (text, rest) = rest.split_once_str("'")?;
                pattern.extend(quoted(text));
                rest
            }
            [b'\\', b'\n', rest @ ..] => rest,
            [b'\\', byte, rest @ ..] if !in_quotes || b"$`\"\\".contains(byte) => {
                pattern.extend(quoted(&[*byte]));
                rest
            }
            [b'$', rest @ ..] => {
                let (value, rest) = variable(rest, place)?;
                pattern.extend(quoted_path(value));
                rest
            }
            [b'`', ..] => return None,
            [b'(', ..] if !in_quotes => return None,
            [byte, rest @ ..] => {
                pattern.extend(if in_quotes { quoted(&[*byte]) } else { vec![*byte] });
                rest
            }
        };
    }
}

/// The value of the variable that `typed` starts with, and what follows its name.
fn variable<'t, 'p>(typed: &'t [u8], place: &'p Place) -> Option<(&'p Path, &'t [u8])> {
    let (name, rest) = match typed.strip_prefix(b"{") {
        Some(braced) => braced.split_once_str("}")?,
        None => {
            let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
            typed.split_at(typed.iter().take_while(is_in_name).count())
        }
    };
    // `${HOME:?}` is how a careful script spells it.
    let value = match name.split_str(":?").next()? {
        b"HOME" => &place.home,
        b"PWD" => &place.folder,
        _ => return None,
    };
    Some((value.as_deref()?, rest))
}

/// `a{b,c}` is `ab` and `ac`.
fn alternatives(pattern: Vec<u8>) -> Vec<Vec<u8>> {
    let (mut spelled, mut pending) = (Vec::new(), vec![pattern]);
    while let Some(pattern) = pending.pop() {
        let has_room = |marks: &Vec<usize>| {
            pattern.len() <= MAX_BRACED_SIZE
                && spelled.len() + pending.len() + marks.len() - 1 <= MAX_ALTERNATIVES
        };
        match innermost_braces(&pattern).filter(has_room).as_deref() {
            Some(marks @ &[open, .., close]) => {
                let choices = marks.windows(2).rev().map(|pair| &pattern[pair[0] + 1..pair[1]]);
                let (start, end) = (&pattern[..open], &pattern[close + 1..]);
                pending.extend(choices.map(|choice| [start, choice, end].concat()));
            }
            _ => spelled.push(pattern),
        }
    }
    spelled
}

/// The positions of a `{`, its commas and its `}`.
fn innermost_braces(pattern: &[u8]) -> Option<Vec<usize>> {
    let mut marks = Vec::new();
    for (at, byte) in unquoted(pattern) {
        match byte {
            b'{' => marks = vec![at],
            b',' if !marks.is_empty() => marks.push(at),
            b'}' if marks.len() > 1 => return Some([marks, vec![at]].concat()),
            b'}' => marks.clear(),
            _ => {}
        }
    }
    None
}

/// A tilde counts at the start, and after `name=` as in `dd of=~/file`. Another user's is not read.
fn with_home(pattern: Vec<u8>, place: &Place) -> Option<Vec<u8>> {
    let name = pattern.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let start = if name > 0 && pattern.get(name) == Some(&b'=') { name + 1 } else { 0 };
    match pattern.split_at(start) {
        (name, [b'~', rest @ ..]) if matches!(rest, [] | [b'/', ..]) => {
            Some([name, &quoted_path(place.home.as_deref()?), rest].concat())
        }
        (_, [b'~', ..]) => None,
        _ => Some(pattern),
    }
}

fn quoted_path(path: &Path) -> Vec<u8> {
    quoted(&sys::with_slashes(path.as_os_str().as_encoded_bytes()))
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let escape = |byte| b"\\*?[]{},~".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    text.iter().copied().flat_map(escape).collect()
}

/// The value of an assignment, in which globs and braces mean nothing.
pub fn assigned_path(typed: &str, place: &Place) -> Option<PathBuf> {
    let pattern = with_home(without_quotes(typed.as_bytes(), place)?, place)?;
    place.absolute(&glob::unescape(&pattern).to_path_lossy())
}
