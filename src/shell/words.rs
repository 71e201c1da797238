//! From a word as it was typed in bash to the arguments that a program gets.

use bstr::ByteSlice;

use super::glob::{self, Globber, quoted, unquoted};
use super::place::Place;
use super::word::{GAP_IN_TEXT, LIST, Word};

/// How many words the braces in one may spell.
const MAX_ALTERNATIVES: usize = 64;
/// A longer word is no path, and its braces are left as they are.
const MAX_BRACED_SIZE: usize = 4096;
/// Where the value of a variable falls into several words. No argument can have this byte.
const GAP: u8 = 0;

pub fn expand(typed: &str, place: &Place, globber: &mut Globber) -> Vec<Word> {
    if matches!(typed, "\"$@\"" | "$@" | "$*" | "\"${@}\"") {
        return place.arguments.clone().unwrap_or_else(|| vec![Word::default()]);
    }
    let Some(pattern) = Pattern::of(typed.as_bytes(), place, false) else {
        return vec![Word::default()];
    };
    if pattern.has_gap {
        return vec![Word::outlined(glob::unescape(&pattern.bytes).replace([GAP], " "))];
    }
    let mut words = Vec::new();
    let fields = pattern.bytes.split(|&byte| byte == GAP);
    for field in fields.filter(|field| !field.is_empty() || pattern.has_quotes || pattern.is_guess)
    {
        for alternative in alternatives(field.to_vec()) {
            let expanded =
                with_home(alternative, place).map(|pattern| globber.expand(&pattern, place));
            words.extend(expanded.unwrap_or_else(|| vec![Word::default()]));
        }
    }
    for word in &mut words {
        word.is_guess = pattern.is_guess;
        word.is_one_of_all |= pattern.is_one_of_all;
    }
    words
}

/// The value of an assignment, in which globs, braces and spaces mean nothing.
pub fn value(typed: &str, place: &Place) -> Word {
    let value = || {
        let pattern =
            Pattern::of(typed.as_bytes(), place, true).filter(|pattern| !pattern.has_gap)?;
        let mut word = Word::literal(glob::unescape(&with_home(pattern.bytes, place)?));
        word.is_guess = pattern.is_guess;
        Some(word)
    };
    value().unwrap_or_default()
}

/// A word without its quotes and variables, in which a backslash marks what was quoted.
#[derive(Default)]
struct Pattern {
    bytes: Vec<u8>,
    has_quotes: bool,
    /// A part of it is not known.
    has_gap: bool,
    is_guess: bool,
    is_one_of_all: bool,
}

impl Pattern {
    fn of(mut typed: &[u8], place: &Place, is_one_word: bool) -> Option<Self> {
        let (mut pattern, mut in_quotes) = (Self::default(), false);
        loop {
            typed = match typed {
                [] => return (!in_quotes).then_some(pattern),
                [b'"', rest @ ..] => {
                    (in_quotes, pattern.has_quotes) = (!in_quotes, true);
                    rest
                }
                [b'\'', rest @ ..] if !in_quotes => {
                    let (text, rest) = rest.split_once_str("'")?;
                    pattern.bytes.extend(quoted(text));
                    pattern.has_quotes = true;
                    rest
                }
                [b'\\', b'\n', rest @ ..] => rest,
                [b'\\', byte, rest @ ..] if !in_quotes || b"$`\"\\".contains(byte) => {
                    pattern.bytes.extend(quoted(&[*byte]));
                    rest
                }
                [b'$', next, ..] | [next @ b'`', ..]
                    if next.is_ascii_alphanumeric() || b"_{(`@*#?$!-".contains(next) =>
                {
                    let (value, rest) = place
                        .substituted(typed)
                        .or_else(|| variable(typed.strip_prefix(b"$")?, place))?;
                    pattern.push(&value, in_quotes || is_one_word);
                    pattern.is_one_of_all = value.is_one_of_all && matches!(rest, b"" | b"\"");
                    rest
                }
                [b'(', ..] | [b'$', b'\'', ..] | [b'<' | b'>', b'(', ..] if !in_quotes => {
                    return None;
                }
                [byte, rest @ ..] => {
                    pattern.bytes.extend(if in_quotes { quoted(&[*byte]) } else { vec![*byte] });
                    rest
                }
            };
        }
    }

    fn push(&mut self, value: &Word, is_quoted: bool) {
        self.is_guess |= value.is_guess;
        self.has_gap |= value.text().is_none();
        let text = value.text().unwrap_or(GAP_IN_TEXT.as_bytes());
        // Braces spell a word for each item.
        if text.contains_str(LIST) {
            return self.bytes.extend(
                [b"{", &bstr::join(",", text.split_str(LIST).map(quoted))[..], b"}"].concat(),
            );
        }
        for &byte in text {
            match byte {
                b' ' | b'\t' | b'\n' if !is_quoted => self.bytes.push(GAP),
                b'*' | b'?' if !is_quoted => self.bytes.push(byte),
                _ => self.bytes.extend(quoted(&[byte])),
            }
        }
    }
}

/// The value of the variable that `typed` starts with, and what follows it.
fn variable<'t>(typed: &'t [u8], place: &Place) -> Option<(Word, &'t [u8])> {
    let name_in = |text: &'t [u8]| {
        let length =
            text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let (name, rest) = text.split_at(if text.first()?.is_ascii_digit() { 1 } else { length });
        Some((place.variable(name.to_str().ok().filter(|name| !name.is_empty())?), rest))
    };
    let Some(braced) = typed.strip_prefix(b"{") else { return name_in(typed) };
    let (inside, rest) =
        braced.split_once_str("}").filter(|(inside, _)| !inside.contains(&b'{'))?;
    let (own, operation) = name_in(inside)?;
    let Some(is_empty) = own.text().map(<[u8]>::is_empty) else { return Some((own, rest)) };
    let value = match operation.strip_prefix(b":").unwrap_or(operation) {
        [] | b"[@]" | b"[*]" => own,
        // That is how a careful script spells it: the shell stops where it would be empty.
        [b'?', ..] if !is_empty => own,
        [b'-' | b'=', default @ ..] if is_empty => value(default.to_str().ok()?, place),
        [b'-' | b'=', ..] => own,
        [b'%', ending @ ..] if ending.find_byteset("%*?[$\\\"'").is_none() => {
            let text = own.text()?;
            Word::literal(text.strip_suffix(ending).unwrap_or(text))
        }
        _ => Word::default(),
    };
    Some((value, rest))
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
            Some([name, &quoted(place.home().text()?), rest].concat())
        }
        (_, [b'~', ..]) => None,
        _ => Some(pattern),
    }
}
