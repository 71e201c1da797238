//! The programs that run other commands, here or elsewhere.

use std::mem;
use std::path::PathBuf;
use std::rc::Rc;

use bstr::ByteSlice;

use super::Reader;
use crate::shell::arguments::{Arguments, Invocation};
use crate::shell::find::{Action, Search};
use crate::shell::place::{Dialect, Place, word_for};
use crate::shell::reach::{Certainty, Harm};
use crate::shell::scripts;
use crate::shell::stream::{Stream, text_of};
use crate::shell::target::{Effect, Link, NOWHERE};
use crate::shell::word::Word;

impl Reader<'_> {
    pub(super) fn wrapped(&mut self, words: &[Word], place: &mut Place) {
        let assignment = |word: &Word| {
            let (name, value) = word.text()?.to_str().ok()?.split_once('=')?;
            Some((name.to_owned(), Word::literal(value)))
        };
        let assignments: Vec<_> = words.iter().map_while(assignment).collect();
        let words = &words[assignments.len()..];
        // `command cd` moves the shell itself.
        if assignments.is_empty() {
            return self.program(words, Dialect::Bash, place);
        }
        let mut inner = place.clone();
        assignments.into_iter().for_each(|(name, value)| inner.set(&name, value));
        self.program(words, Dialect::Bash, &mut inner);
    }

    /// Its paths mean nothing here. A container's own files are made again, but it may have some of ours.
    pub(super) fn elsewhere(&mut self, words: &[Word], place: &Place, is_machine: bool) {
        let (mut inner, mut there) = (Reader::new(self.root, self.read_script), Place::elsewhere());
        inner.depth = self.depth;
        inner.scripts = self.scripts + 1;
        inner.deadline = self.deadline;
        inner.typed.clone_from(&self.typed);
        there.input = place.input.clone();
        match words {
            _ if !is_machine => inner.wrapped(words, &mut there),
            [] => inner.script_in(&place.input.whole(), &mut there),
            _ => inner.script(&Word::joined(words, " ").outline(), &mut there),
        }
        self.scripts = inner.scripts;
        let (deletes_trees, reach) = (inner.targets.deletes_trees, inner.finish());
        self.reach.beyond.extend(reach.beyond);
        match reach.certainty {
            Certainty::OnlyReads => {}
            _ if deletes_trees && is_machine => {
                self.out_of_sight("delete folders on another machine", Harm::Destroys)
            }
            _ if is_machine => self.out_of_sight("change another machine", Harm::Changes),
            Certainty::Known if reach.targets.is_empty() => self.raise(Certainty::Known),
            _ => self.give_up(),
        }
    }

    /// Runs `words` with the paths from the input, where `mark` stands or else at their end.
    pub(super) fn for_each(
        &mut self,
        words: &[Word],
        mark: Option<&[u8]>,
        dialect: Dialect,
        place: &Place,
    ) {
        let mut place = place.clone();
        let lines = match mem::take(&mut place.input) {
            // What it would do to one of them says whether they have to be saved.
            Stream::Among(paths) => {
                let before = mem::replace(&mut self.reach.certainty, Certainty::OnlyReads);
                place.input = Stream::of(NOWHERE);
                let targets = mem::take(&mut self.targets);
                self.for_each(words, mark, dialect, &place);
                let tried = mem::replace(&mut self.targets, targets);
                self.targets.deletes_trees |= tried.deletes_trees;
                // As a copy's destination is, which depends on the names.
                if tried.finish().iter().any(|target| !target.path.ends_with(&NOWHERE[1..])) {
                    self.give_up();
                }
                if self.reach.certainty != Certainty::OnlyReads {
                    let is_around_mark = |word: &&Word| {
                        mark.zip(word.text()).is_some_and(|(mark, text)| text.contains_str(mark))
                    };
                    let filled = paths.iter().flat_map(|path| {
                        words
                            .iter()
                            .filter(is_around_mark)
                            .map(|word| word.filled(mark.unwrap_or_default(), path))
                    });
                    let all = filled
                        .chain(paths.clone())
                        .filter_map(|word| place.path(&word))
                        .filter(|path| path.exists());
                    all.for_each(|path| self.targets.add(&path, Link::Replaces, Effect::Write));
                }
                return self.raise(before);
            }
            input => self.lines_of(&input, &place).unwrap_or_else(|| vec![Word::default()]),
        };
        match mark {
            _ if words.is_empty() || lines.is_empty() => {}
            None => {
                self.deeper(|this| this.program(&[words, &lines].concat(), dialect, &mut place))
            }
            Some(mark) => {
                for line in lines {
                    let words: Vec<_> = words.iter().map(|word| word.filled(mark, &line)).collect();
                    self.deeper(|this| this.program(&words, dialect, &mut place));
                }
            }
        }
    }

    pub(super) fn find(&mut self, arguments: Arguments, place: &Place) {
        let is_plain = arguments.words.iter().all(Word::is_certain) && place.folder.is_some();
        let search = Search::of(&Invocation { arguments, place });
        match search.action {
            Action::Print if place.is_piped && is_plain => self.output = search.found(),
            Action::Print => {}
            Action::Delete { is_recursive } => {
                self.raise(if is_plain { Certainty::Known } else { Certainty::Unknown });
                search.delete(is_recursive, &mut self.targets);
            }
            Action::Run(words) => {
                let mut place = place.clone();
                place.input = if is_plain { search.found() } else { Stream::Unknown };
                self.for_each(words, Some(b"{}"), Dialect::Bash, &place);
            }
            Action::Other => self.give_up(),
        }
    }

    pub(super) fn shell(&mut self, dialect: Dialect, arguments: &Arguments, place: &Place) {
        let mut inner = place.clone();
        inner.dialect = dialect;
        inner.functions = Rc::default();
        let after = |option: fn(&[u8]) -> bool| {
            let at = arguments.words.iter().position(|word| {
                word.text().is_some_and(|text| option(&text.to_ascii_lowercase()))
            })?;
            Some(&arguments.words[at + 1..])
        };
        let (script, file) = match (dialect, &arguments.operands[..]) {
            (Dialect::Bash, [script, rest @ ..]) if arguments.has("-c") => {
                inner.arguments = Some(rest.get(1..).unwrap_or_default().to_vec());
                (Some(std::slice::from_ref(script)), None)
            }
            (Dialect::Bash, operands) => (None, Some(operands).filter(|_| !arguments.has("-s"))),
            (Dialect::Cmd, _) => (after(|option| matches!(option, b"/c" | b"//c" | b"/k")), None),
            (Dialect::PowerShell, _) => {
                let file = after(|option| option.len() > 1 && b"-file".starts_with(option));
                let script = after(|option| option.len() > 1 && b"-command".starts_with(option));
                (
                    script.or(Some(&arguments.operands[..])
                        .filter(|words| file.is_none() && !words.is_empty())),
                    file,
                )
            }
        };
        match (script, file) {
            (Some(words @ [_, _, ..]), _) if dialect == Dialect::Cmd => {
                let quote = |word: &Word| match word.text() {
                    Some(text) if text.contains(&b' ') => {
                        Word::literal([b"\"", text, b"\""].concat())
                    }
                    // Git Bash passes `//s` on as `/s`, which it would have taken for a path.
                    Some(&[b'/', b'/', switch]) => Word::literal([b'/', switch]),
                    _ => word.clone(),
                };
                let mut words: Vec<_> = words.iter().map(quote).collect();
                // PowerShell ends a string at `\"`, and the rest of what was meant as one script becomes arguments.
                words[0] = arguments.words[arguments.words.len() - words.len()].clone();
                self.script_in(&Word::joined(&words, " "), &mut inner);
            }
            (Some(words), _) => self.script_in(&Word::joined(words, " "), &mut inner),
            (None, Some([file, words @ ..])) => {
                self.script_file(file, Some(dialect), words, &mut inner)
            }
            (None, _) => self.script_in(&mem::take(&mut inner.input).whole(), &mut inner),
        }
    }

    pub(super) fn script_file(
        &mut self,
        file: &Word,
        dialect: Option<Dialect>,
        words: &[Word],
        place: &mut Place,
    ) {
        let read = |path: PathBuf| {
            let text = text_of(&path)?;
            Some((dialect.or_else(|| scripts::dialect_of(&path, &text))?, path, text))
        };
        let Some((dialect, path, text)) =
            place.path(file).filter(|_| place.folder.is_some()).and_then(read)
        else {
            place.knows_all_variables = false;
            return self.give_up();
        };
        if self.targets.writes(&path) {
            self.give_up();
        }
        // The parameters of these are variables that nothing is seen to set.
        place.knows_all_variables &= dialect == Dialect::Bash;
        (place.dialect, place.arguments) = (dialect, Some(words.to_vec()));
        ["0", "BASH_SOURCE"].iter().for_each(|name| place.set(name, word_for(&path)));
        place.set("PSScriptRoot", path.parent().map(word_for).unwrap_or_default());
        self.script(&text, place);
    }
}
