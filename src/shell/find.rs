//! What `find` finds, and what it is to do with that.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::arguments::Invocation;
use super::effects::{delete_tree, entries};
use super::glob;
use super::place::word_for;
use super::stream::Stream;
use super::target::Effect::{Delete, Empty, Vacate, Write};
use super::target::Link::{Follows, Replaces};
use super::target::Targets;
use super::word::Word;
use crate::project::guard::is_dependency;
use crate::project::is_repository_name;

/// Past this many names, a search is only known to stay below where it starts.
const MAX_NAMES: usize = 10_000;

pub struct Search<'a> {
    starts: Vec<(Word, PathBuf)>,
    tests: &'a [Word],
    pub action: Action<'a>,
}

pub enum Action<'a> {
    Print,
    Delete {
        is_recursive: bool,
    },
    /// A command with `{}` in it.
    Run(&'a [Word]),
    Other,
}

impl<'a> Search<'a> {
    pub fn of(run: &Invocation<'a>) -> Self {
        let words = run.arguments.words;
        let (options, words) =
            words.split_at(words.iter().take_while(|word| word.is("-H -L -P")).count());
        let is_start = |word: &&Word| word.after("-").is_none() && !word.is("( !");
        let (starts, expression) = words.split_at(words.iter().take_while(is_start).count());
        let is_action = |word: &Word| {
            word.is("-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf")
        };
        let (tests, rest) =
            expression.split_at(expression.iter().position(is_action).unwrap_or(expression.len()));
        let command = rest.split(|word| word.is("; +")).next().unwrap_or_default();
        let action = match command {
            [] => Action::Print,
            [action, ..] if action.is("-delete") => Action::Delete { is_recursive: false },
            [_, program, words @ ..] if program.name().is("rm shred unlink") => Action::Delete {
                is_recursive: words.iter().any(|word| word.is("-r -R -rf -fr -Rf -fR --recursive")),
            },
            [action, words @ ..] if action.is("-exec") && !rest[1..].iter().any(is_action) => {
                Action::Run(words)
            }
            _ => Action::Other,
        };
        let (here, follows) =
            ([Word::literal(".")], options.iter().any(|option| option.is("-H -L")));
        let start = |word: &Word| {
            let path = run.place.path(word)?;
            Some((word.clone(), if follows { path.join("") } else { path }))
        };
        Self {
            starts: if starts.is_empty() { &here } else { starts }
                .iter()
                .filter_map(start)
                .collect(),
            tests,
            action,
        }
    }

    pub fn found(&self) -> Stream {
        match self.walk() {
            Some((paths, Precision::Exact)) => {
                Stream::Lines(paths.iter().map(|path| word_for(path)).collect())
            }
            Some((paths, _)) => Stream::Among(paths.iter().map(|path| word_for(path)).collect()),
            None => Stream::Among(self.starts.iter().map(|(_, path)| word_for(path)).collect()),
        }
    }

    pub fn delete(&self, is_recursive: bool, targets: &mut Targets) {
        targets.deletes_trees = true;
        if spares_nothing(self.tests, is_recursive) {
            return self.delete_all(targets);
        }
        let Some((paths, precision)) = self.walk() else {
            return self.starts.iter().for_each(|(_, path)| targets.add(path, Replaces, Write));
        };
        for path in paths {
            match (precision, path.is_dir() && !is_recursive) {
                (_, true) if entries(&path).is_some_and(|names| names.is_empty()) => {
                    targets.add(&path, Replaces, Vacate)
                }
                (_, true) => {}
                (Precision::Exact, false) => targets.add(&path, Replaces, Delete),
                (Precision::ButForStats, false) if !path.is_dir() => {
                    targets.overwrite(&path, Replaces)
                }
                (_, false) => targets.add(&path, Replaces, Write),
            }
        }
    }

    fn delete_all(&self, targets: &mut Targets) {
        let keeps_start = self.tests.iter().any(|test| test.is("-mindepth"));
        for (word, path) in &self.starts {
            match entries(path).filter(|_| keeps_start && !path.is_symlink()) {
                Some(names) => {
                    names.iter().for_each(|name| targets.add(&path.join(name), Replaces, Delete));
                    targets.add(path, Follows, Empty);
                }
                None => delete_tree(word, path, targets),
            }
        }
    }

    /// What passes the tests of name, type and depth, and what others there are. Packages and repositories
    /// are not entered: checkpoints hold none of the first, and all of the second.
    fn walk(&self) -> Option<(Vec<PathBuf>, Precision)> {
        let filter = Filter::of(self.tests)?;
        let mut pending: Vec<_> = self.starts.iter().map(|(_, path)| (path.clone(), 0)).collect();
        let (mut found, mut seen) = (Vec::new(), 0);
        while let Some((path, depth)) = pending.pop() {
            let Ok(kind) = path.symlink_metadata().map(|found| found.file_type()) else { continue };
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            if kind.is_dir()
                && depth < filter.max_depth
                && (depth == 0 || !is_dependency(name) && !is_repository_name(name))
            {
                for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                    seen = Some(seen + 1).filter(|&seen| seen <= MAX_NAMES)?;
                    pending.push((entry.path(), depth + 1));
                }
            }
            if depth >= filter.min_depth && filter.passes(&path, kind) {
                found.push(path);
            }
        }
        found.sort();
        Some((found, filter.precision))
    }
}

/// How near a [`Filter`] comes to the tests that it was made from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    Exact,
    /// It has left out tests of age, or of a least size.
    ButForStats,
    Loose,
}

/// A glob for a name, and whether it ignores case.
type Pattern = (Vec<char>, bool);

struct Filter {
    /// A name has to fit one of each.
    names: Vec<Vec<Pattern>>,
    kind: Option<Word>,
    min_depth: usize,
    max_depth: usize,
    precision: Precision,
}

impl Filter {
    /// `None` unless all of `tests` have to pass.
    fn of(tests: &[Word]) -> Option<Self> {
        let mut filter = Self {
            names: Vec::new(),
            kind: None,
            min_depth: 0,
            max_depth: usize::MAX,
            precision: Precision::Exact,
        };
        let mut tests = tests.iter();
        let number = |word: Option<&Word>| word?.text()?.to_str().ok()?.parse().ok();
        while let Some(test) = tests.next() {
            match test.text()? {
                b"-o" | b"-or" | b"," => return None,
                b"(" => {
                    let group: Vec<_> = tests.by_ref().take_while(|word| !word.is(")")).collect();
                    let choices =
                        group.split(|word| word.is("-o -or")).map(|choice| match choice {
                            [test, name] => pattern(test, name),
                            _ => None,
                        });
                    filter.names.push(choices.collect::<Option<_>>()?);
                }
                b"-name" | b"-iname" => filter.names.push(vec![pattern(test, tests.next()?)?]),
                b"-type" => filter.kind = tests.next().cloned(),
                b"-mindepth" => filter.min_depth = number(tests.next())?,
                b"-maxdepth" => filter.max_depth = number(tests.next())?,
                b"-print" | b"-print0" | b"-depth" | b"-prune" | b"-a" => {}
                b"-size" if tests.as_slice().first()?.after("+").is_none() => {
                    filter.precision = Precision::Loose
                }
                b"-size" | b"-mtime" | b"-mmin" | b"-atime" | b"-ctime" | b"-newer" => {
                    tests.next();
                    filter.precision = filter.precision.max(Precision::ButForStats);
                }
                b"!" | b"-not" if tests.next()?.is("(") => return None,
                _ => filter.precision = Precision::Loose,
            }
        }
        Some(filter)
    }

    fn passes(&self, path: &Path, kind: fs::FileType) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_named = |(pattern, ignores_case): &Pattern| {
            let name = if *ignores_case { name.to_lowercase().into() } else { name.clone() };
            glob::matches(pattern, &name.chars().collect::<Vec<_>>())
        };
        let letter = if kind.is_dir() {
            "d"
        } else if kind.is_symlink() {
            "l"
        } else {
            "f"
        };
        self.kind.as_ref().is_none_or(|kind| kind.is(letter))
            && self.names.iter().all(|choices| choices.iter().any(is_named))
    }
}

fn pattern(test: &Word, name: &Word) -> Option<Pattern> {
    match test.text()? {
        b"-name" => Some((name.text()?.chars().collect(), false)),
        b"-iname" => Some((name.text()?.to_lowercase().chars().collect(), true)),
        _ => None,
    }
}

/// Whether every file is deleted that `find` meets with these tests.
fn spares_nothing(tests: &[Word], is_recursive: bool) -> bool {
    let mut tests = tests.iter();
    while let Some(test) = tests.next() {
        let mut has_value = |values| tests.next().is_some_and(|value| value.is(values));
        let passes_all = match test.text().unwrap_or_default() {
            b"-depth" | b"-xdev" | b"-mount" | b"-print" => true,
            b"-mindepth" => has_value("0 1"),
            b"-maxdepth" => has_value("0 1") && is_recursive,
            b"-type" => has_value(if is_recursive { "f d" } else { "f" }),
            b"-name" => has_value("*"),
            _ => false,
        };
        if !passes_all {
            return false;
        }
    }
    true
}
