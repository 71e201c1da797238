//! What the programs print whose output is often another's script, query or list of paths.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::arguments::Invocation;
use super::effects::{entries, searched_for};
use super::place::{Dialect, without_dots, word_for};
use super::stream::Stream;
use super::target::NOWHERE;
use super::word::Word;

fn line(word: Option<Word>) -> Stream {
    Stream::Lines(vec![word.unwrap_or_default()])
}

pub fn echo(run: &Invocation) -> Stream {
    let words = run.arguments.words.iter().skip_while(|word| word.is("-n -e")).cloned();
    line(Some(Word::joined(&words.collect::<Vec<_>>(), " ")))
}

pub fn printf(run: &Invocation) -> Stream {
    match &run.arguments.operands[..] {
        [format, lines @ ..] if format.is(r"%s\n %s\0 %s") => Stream::Lines(lines.to_vec()),
        [format] => {
            format.text().map(|text| Stream::of(text.replace(r"\n", "\n"))).unwrap_or_default()
        }
        _ => Stream::Unknown,
    }
}

pub fn cat(run: &Invocation) -> Stream {
    match &run.operands()[..] {
        _ if run.arguments.operands.is_empty() => run.place.input.clone(),
        [file] if run.arguments.operands.len() == 1 => Stream::File(file.clone()),
        _ => Stream::Unknown,
    }
}

/// It passes on some of the lines that it is given.
pub fn filter(run: &Invocation) -> Stream {
    match &run.place.input {
        Stream::Lines(lines) if lines.iter().all(Word::is_certain) => Stream::Among(lines.clone()),
        Stream::Among(among) | Stream::AtLeast { among, .. } => Stream::Among(among.clone()),
        _ => Stream::Unknown,
    }
}

/// It lists some of the files below its operands, of which the first is a pattern or a verb.
pub fn search(run: &Invocation) -> Stream {
    let is_there = |word: &&Word| run.place.path(word).is_some_and(|path| path.exists());
    let paths: Vec<_> = run.arguments.operands.iter().skip(1).filter(is_there).cloned().collect();
    Stream::Among(if paths.is_empty() { vec![Word::literal(".")] } else { paths })
}

pub fn ls(run: &Invocation) -> Stream {
    let (here, operands) = ([Word::literal(".")], &run.arguments.operands[..]);
    let paths = run.paths(if operands.is_empty() { &here } else { operands });
    let among = || Stream::Among(paths.iter().map(|path| word_for(path)).collect());
    match &paths[..] {
        _ if run.has("--below") && !paths.iter().all(|path| path.is_dir()) => {
            let is_listed = |path: &&PathBuf| path.is_file() && !run.has("--some");
            Stream::AtLeast {
                lines: paths.iter().filter(is_listed).map(|path| word_for(path)).collect(),
                among: paths.iter().map(|path| word_for(searched_for(path))).collect(),
            }
        }
        _ if run.has("-l -R --some") => among(),
        _ if run.has("--files") && paths.iter().any(|path| path.is_dir()) => among(),
        [folder] if folder.is_dir() && !run.has("-d") => {
            let Some(names) = entries(folder) else { return among() };
            let shows_all = run.has("-a -A") || !run.place.dialect.hides_dot_names();
            let names = names
                .into_iter()
                .filter(|name| shows_all || !name.as_encoded_bytes().starts_with(b"."));
            // PowerShell hands on the files themselves, and not their names.
            let base =
                if run.place.dialect == Dialect::Bash { "".as_ref() } else { folder.as_path() };
            let mut lines: Vec<_> = names.map(|name| word_for(&base.join(name))).collect();
            lines.iter_mut().for_each(|line| line.is_one_of_all = true);
            Stream::Lines(lines)
        }
        _ if run.has("-d") || paths.iter().all(|path| !path.is_dir()) => {
            Stream::Lines(operands.to_vec())
        }
        _ => among(),
    }
}

pub fn pwd(run: &Invocation) -> Stream {
    line(Some(run.place.variable("PWD")))
}

pub fn realpath(run: &Invocation) -> Stream {
    line(run.operands().first().map(|path| word_for(&without_dots(path))))
}

pub fn dirname(run: &Invocation) -> Stream {
    let text = run.arguments.operands.first().and_then(Word::text);
    line(text.map(|text| match text.trim_end_with(|letter| letter == '/').rsplit_once_str("/") {
        Some((b"", _)) => Word::literal("/"),
        Some((folder, _)) => Word::literal(folder),
        None => Word::literal("."),
    }))
}

pub fn join_path(run: &Invocation) -> Stream {
    line(Some(Word::joined(&run.arguments.operands, "/")))
}

pub fn mktemp(_: &Invocation) -> Stream {
    Stream::of(format!("{NOWHERE}/temporary"))
}

/// Awk can write files and run commands, and `>` is also how it compares.
pub fn is_plain_awk(script: &str) -> bool {
    let redirects = script
        .split("print")
        .skip(1)
        .any(|rest| rest.split([';', '}']).next().is_some_and(|rest| rest.contains(['>', '|'])));
    !redirects && !script.contains("system") && !script.contains("getline")
}

/// Sed's `w` writes a file, and its `e` runs a command.
pub fn is_plain_sed(script: &str) -> bool {
    let is_lone = |at: usize| {
        !script[..at].trim_end_matches(['g', 'p']).ends_with(char::is_alphabetic)
            && script[at + 1..].chars().next().is_none_or(|next| " ;".contains(next))
    };
    !script.match_indices(['w', 'W', 'e']).any(|(at, _)| is_lone(at))
}

/// `clean` and `format` are two of diskpart's commands.
pub fn erases_by_diskpart(run: &Invocation) -> bool {
    let script = run.place.input.whole().outline().to_lowercase();
    script
        .lines()
        .any(|line| ["clean", "delete", "format"].iter().any(|verb| line.trim().starts_with(verb)))
}

/// Given a folder, `rclone delete` takes all below it.
pub fn names_no_file(run: &Invocation) -> bool {
    run.arguments.operands.last().is_some_and(|path| !path.name().outline().contains('.'))
}

/// To rclone, a colon after the first name marks another place than this machine.
pub fn ends_in_remote(run: &Invocation) -> bool {
    run.arguments.operands.get(2).is_some_and(|path| path.outline().contains(':'))
}
