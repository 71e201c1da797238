//! Reading cmd's commands. It has no grammar to speak of: variables are put in, and the line is then cut up.

use std::mem;

use bstr::ByteSlice;

use super::place::Place;
use super::reader::Reader;
use super::word::Word;

/// Stands for a value that is not known, and for one that is taken to be empty.
const UNKNOWN: char = '\0';
const GUESSED: char = '\u{1}';

pub fn read(reader: &mut Reader, source: &str, place: &mut Place) {
    for line in source.replace("^\n", "").lines() {
        let line = line.trim().trim_start_matches('@');
        // What follows is reached only by a jump, and the conditions of those are not read.
        if ["goto :eof", "exit"].iter().any(|end| line.to_lowercase().starts_with(end))
            && source.contains("\n:")
        {
            return reader.give_up();
        }
        let is_remark = line.starts_with(':')
            || line.split(' ').next().is_some_and(|first| first.eq_ignore_ascii_case("rem"));
        for command in commands(&with_variables(line, place)).into_iter().filter(|_| !is_remark) {
            reader.deeper(|reader| run(reader, command, place));
        }
    }
}

fn with_variables(line: &str, place: &Place) -> String {
    let line = line.replace("%~dp0", "%PSScriptRoot%\\").replace("%%", &UNKNOWN.to_string());
    let (mut plain, mut rest) = (String::new(), &*line);
    while let Some((before, after)) = rest.split_once('%') {
        plain.push_str(before);
        let Some((name, after)) =
            after.split_once('%').filter(|(name, _)| !name.contains([' ', ':', '"']))
        else {
            plain.push(UNKNOWN);
            rest = after;
            continue;
        };
        let value = place.variable(if name.eq_ignore_ascii_case("CD") { "PWD" } else { name });
        plain.push_str(&value.text().map_or(UNKNOWN.to_string().into(), <[u8]>::to_str_lossy));
        plain.extend(value.is_guess.then_some(GUESSED));
        rest = after;
    }
    plain + rest
}

/// The words of each command, with each sign of a redirection as a word.
fn commands(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word, mut in_quotes) =
        (Vec::new(), Vec::new(), None::<String>, false);
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '"' => in_quotes = !in_quotes,
            _ if in_quotes => word.get_or_insert_default().push(letter),
            '^' => word.get_or_insert_default().extend(letters.next()),
            ' ' | '\t' => words.extend(word.take()),
            '>' | '<' => {
                words.extend(word.take().filter(|word| !matches!(&**word, "1" | "2")));
                letters.next_if_eq(&'>');
                match letters.next_if_eq(&'&') {
                    Some(_) => drop(letters.next()),
                    None => words.push(letter.into()),
                }
            }
            '&' | '|' | '(' | ')' => {
                words.extend(word.take());
                commands.push(mem::take(&mut words));
            }
            // Switches need no space between them, as in `rd /s/q`.
            '/' if word.as_ref().is_some_and(|word| word.len() == 2 && word.starts_with('/')) => {
                words.extend(word.replace("/".into()));
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    commands.push(words);
    commands
}

fn run(reader: &mut Reader, typed: Vec<String>, place: &mut Place) {
    let (mut words, mut rest) = (Vec::new(), typed.iter());
    while let Some(typed) = rest.next() {
        match &**typed {
            ">" => match rest.next() {
                Some(file) if !file.eq_ignore_ascii_case("nul") => {
                    reader.redirect(&word(file), place)
                }
                _ => {}
            },
            "<" => drop(rest.next()),
            _ => words.push(&**typed),
        }
    }
    let mut words = &words[..];
    // A condition is passed over, and what depends on it counts as run.
    while let [first, rest @ ..] = words {
        let is = |word: Option<&&str>, choices: &[&str]| {
            word.is_some_and(|word| choices.contains(&&*word.to_lowercase()))
        };
        words = match &*first.to_lowercase() {
            "if" => {
                let rest =
                    &rest[rest.iter().take_while(|word| is(Some(word), &["not", "/i"])).count()..];
                let length = if is(rest.first(), &["exist", "defined", "errorlevel"]) {
                    2
                } else if is(rest.get(1), &["==", "equ", "neq"]) {
                    3
                } else {
                    1
                };
                rest.get(length..).unwrap_or_default()
            }
            "else" | "do" | "call" => rest,
            "set" => {
                if let Some((name, value)) = rest.join(" ").split_once('=') {
                    place.set(
                        name.rsplit(' ').next().unwrap_or(name),
                        if name.starts_with('/') { Word::default() } else { word(value) },
                    );
                }
                return;
            }
            _ => break,
        };
    }
    reader.typed = words.join(" ").replace([UNKNOWN, GUESSED], "");
    reader.command(&words.iter().map(|typed| word(typed)).collect::<Vec<_>>(), place);
}

fn word(typed: &str) -> Word {
    let mut word = if typed.contains(UNKNOWN) {
        Word::default()
    } else {
        Word::literal(typed.replace(GUESSED, ""))
    };
    word.is_guess = typed.contains(GUESSED);
    word
}
