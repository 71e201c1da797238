//! Telling a program's options from its operands, as `getopt` does.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::place::Place;
use super::word::Word;

#[derive(Clone)]
pub struct Arguments<'a> {
    /// As they were given, for a program with a syntax of its own.
    pub words: &'a [Word],
    options: Vec<(Word, Option<Word>)>,
    pub operands: Vec<Word>,
}

/// A program's arguments, and where it runs.
pub struct Invocation<'a> {
    pub arguments: Arguments<'a>,
    pub place: &'a Place,
}

impl Invocation<'_> {
    pub fn has(&self, options: &str) -> bool {
        self.arguments.has(options)
    }

    pub fn paths<'w>(&self, words: impl IntoIterator<Item = &'w Word>) -> Vec<PathBuf> {
        words.into_iter().filter_map(|word| self.place.path(word)).collect()
    }

    pub fn operands(&self) -> Vec<PathBuf> {
        self.paths(&self.arguments.operands)
    }
}

impl<'a> Arguments<'a> {
    /// `valued` lists the options that take a value. One that ends in `?` takes only a value that
    /// is attached to it. A program that runs another has `own` operands, and what follows those is no option.
    pub fn parse(words: &'a [Word], valued: &str, own: Option<usize>) -> Self {
        let mut parsed = Self { words, options: Vec::new(), operands: Vec::new() };
        let mut rest = words.iter().cloned();
        while let Some(word) = rest.next() {
            match word.text() {
                Some(b"--") => break,
                Some(long @ [b'-', b'-', ..]) => {
                    parsed.options.push(match long.split_once_str("=") {
                        Some((name, value)) => (Word::literal(name), Some(Word::literal(value))),
                        None => (word.clone(), word.is(valued).then(|| rest.next()).flatten()),
                    });
                }
                Some([b'-', _, _, ..]) if word.is(valued) => {
                    parsed.options.push((word, rest.next()))
                }
                Some([b'-', letters @ ..]) if !letters.is_empty() => {
                    parsed.take_letters(letters, valued, &mut rest);
                }
                _ => {
                    parsed.operands.push(word);
                    if own.is_some_and(|own| parsed.operands.len() > own) {
                        break;
                    }
                }
            }
        }
        parsed.operands.extend(rest);
        parsed
    }

    /// For PowerShell's and cmd's own commands, whose options are known by their start and in any case. In
    /// `known`, `-name=-x` stands for the option `-x`, and `-name:` takes a value. With `<` or `>` after that, the
    /// value is a first or a last operand.
    pub fn translate(words: &'a [Word], known: &str, mark: u8) -> Self {
        let mut parsed = Self { words, options: Vec::new(), operands: Vec::new() };
        let (mut rest, mut last) = (words.iter().cloned(), Vec::new());
        let is_option = |word: &Word| matches!(word.text(), Some([first, name @ ..]) if *first == mark && !name.is_empty() && !name.contains(&b'/'));
        while let Some(word) = rest.next() {
            let Some(typed) = word.text().filter(|_| is_option(&word)) else {
                parsed.operands.push(word);
                continue;
            };
            let (name, attached) = typed.split_once_str(":").unwrap_or((typed, b""));
            let name = name.to_ascii_lowercase();
            let entry = known
                .split(' ')
                .find(|entry| entry.as_bytes().starts_with(&name))
                .unwrap_or_default();
            let (entry, meaning) = entry.split_once('=').unwrap_or((entry, ""));
            let mut value =
                || if attached.is_empty() { rest.next() } else { Some(Word::literal(attached)) };
            match entry.split_once(':') {
                Some((_, "<")) => drop(parsed.operands.splice(..0, value())),
                Some((_, ">")) => last.extend(value()),
                Some(_) => parsed.options.push((Word::literal(meaning), value())),
                None if attached.eq_ignore_ascii_case(b"false") => {}
                None => parsed.options.push((Word::literal(meaning), None)),
            }
        }
        parsed.operands.extend(last);
        parsed
    }

    fn take_letters(
        &mut self,
        mut letters: &[u8],
        valued: &str,
        rest: &mut impl Iterator<Item = Word>,
    ) {
        while let [letter, others @ ..] = letters {
            let name = Word::literal([b'-', *letter]);
            let attached = || (!others.is_empty()).then(|| Word::literal(others));
            if name.is(valued) {
                return self.options.push((name, attached().or_else(|| rest.next())));
            }
            if Word::literal([b'-', *letter, b'?']).is(valued) {
                return self.options.push((name, attached()));
            }
            self.options.push((name, None));
            letters = others;
        }
    }

    /// Whether any of `names`, which have spaces between them, is given.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| name.is(names))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        let given = self.options.iter().filter(move |(name, _)| name.is(names));
        given.filter_map(|(_, value)| value.as_ref())
    }
}
