//! Telling a program's options from its operands, as `getopt` does.

use bstr::ByteSlice;

use super::word::Word;

pub struct Arguments<'a> {
    /// As they were given, for a program with a syntax of its own.
    pub words: &'a [Word],
    options: Vec<(Word, Option<Word>)>,
    pub operands: Vec<Word>,
}

/// Where a program stops looking for options.
#[derive(Clone, Copy, PartialEq)]
pub enum Options {
    Anywhere,
    BeforeOperands,
}

impl<'a> Arguments<'a> {
    /// `valued` lists the options that take a value. One that ends in `?` takes only a value that
    /// is attached to it.
    pub fn parse(words: &'a [Word], valued: &str, options: Options) -> Self {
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
                Some([b'-', letters @ ..]) if !letters.is_empty() => {
                    parsed.take_letters(letters, valued, &mut rest);
                }
                _ => {
                    parsed.operands.push(word);
                    if options == Options::BeforeOperands {
                        break;
                    }
                }
            }
        }
        parsed.operands.extend(rest);
        parsed
    }

    fn take_letters(
        &mut self,
        mut letters: &[u8],
        valued: &str,
        rest: &mut impl Iterator<Item = Word>,
    ) {
        while let [letter, others @ ..] = letters {
            let name = Word::literal(&[b'-', *letter]);
            let attached = || (!others.is_empty()).then(|| Word::literal(others));
            if name.is(valued) {
                return self.options.push((name, attached().or_else(|| rest.next())));
            }
            if Word::literal(&[b'-', *letter, b'?']).is(valued) {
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
