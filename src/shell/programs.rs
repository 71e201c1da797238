//! What the table of programs consists of, and which of its rows a command has.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::arguments::{Arguments, Invocation};
use super::place::Dialect;
use super::stream::Stream;
use super::target::Targets;
use super::word::Word;

pub struct Program {
    /// With spaces between them. One that ends in `*` stands for all that begin so.
    pub names: &'static str,
    /// The shell that has it built in. Programs on the disk are bash's, and any shell can run them.
    pub dialect: Dialect,
    /// Its options that take a value, as [`Arguments::parse`] or [`Arguments::translate`] takes them.
    pub options: &'static str,
    /// Those of them that say where it runs.
    pub chdir: &'static str,
    /// Whether its first argument may be letters with no dash, whose values follow in their order.
    has_old_style: bool,
    /// The first that fits is taken. With none, the command is unknown.
    pub rows: &'static [Row],
}

/// What the arguments have to be, what the program then does, and an example.
///
/// The first is a list of terms. One that starts with `-` is an option that has to be given, with the value after its `=` if it has one. Each other term is for
/// the next operand: `_` for any, `$` for none, and `..` to pass over some. A term may have alternatives with `|`
/// between them, and each of those a `*` at one end.
pub type Row = (&'static str, Does, &'static str);

#[derive(Clone, Copy)]
pub enum Does {
    Reads,
    /// It only reads, and the function says what it prints.
    Prints(fn(&Invocation) -> Stream),
    /// It only reads if the function says so of its script, and is unknown otherwise.
    Filters(fn(&str) -> bool),
    /// It builds, tests or serves. Whatever it writes in the project, a checkpoint sees.
    Builds,
    /// The same, and it is known to write the files with these names.
    Writes(&'static str),
    /// It changes the files that it is given, and the function says which.
    Files(fn(&Invocation, &mut Targets)),
    /// It does this out of sight.
    Changes(&'static str),
    /// The same, and nothing brings back what was there.
    Destroys(&'static str),
    /// The same if the function says so. Otherwise it is unknown.
    DestroysIf(fn(&Invocation) -> bool, &'static str),
    /// It runs the tasks that it is given, which are known only by their names.
    Tasks,
    /// It migrates the project's database.
    Migrates,
    /// It drops, empties or resets that.
    Resets,
    /// It sends a server the query that it is given.
    Queries,
    /// It runs its other operands as a command.
    Wraps,
    /// The same in a container.
    Enters,
    /// It has another machine run them as a script.
    Connects,
    /// It runs them with what it reads from its input.
    Xargs,
    Find,
    /// It runs a script that it is given, or finds in a file or its input.
    Shell(Dialect),
    /// It runs the script of `package.json` that its next operand names.
    PackageScript,
    /// It runs each of its operands as that, or as a command.
    PackageScripts,
    Builtin(Builtin),
    Unknown,
}

/// What changes the shell itself.
#[derive(Clone, Copy)]
pub enum Builtin {
    Cd,
    Pushd,
    Popd,
    Eval,
    Source,
    Trap,
    /// It gives the variables that it names values from out of sight.
    Read,
    Shift,
    /// From here on, a command that fails or a variable that is not set stops the shell.
    Strict,
}

impl Program {
    pub const fn new(names: &'static str, options: &'static str, rows: &'static [Row]) -> Self {
        Self { names, dialect: Dialect::Bash, options, chdir: "", has_old_style: false, rows }
    }

    pub const fn at(self, chdir: &'static str) -> Self {
        Self { chdir, ..self }
    }

    pub const fn of(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    pub const fn with_old_style(self) -> Self {
        Self { has_old_style: true, ..self }
    }

    /// `words`, with a dash before each option.
    pub fn dashed<'w>(&self, words: &'w [Word]) -> Cow<'w, [Word]> {
        let first = words.first().filter(|_| self.has_old_style).and_then(Word::text);
        let Some(letters) = first.filter(|letters| !letters.starts_with(b"-")) else {
            return words.into();
        };
        let (mut dashed, mut rest) = (Vec::new(), words[1..].iter().cloned());
        for option in letters.iter().map(|letter| Word::literal([b'-', *letter])) {
            let value = option.is(self.options).then(|| rest.next()).flatten();
            dashed.extend([option].into_iter().chain(value));
        }
        dashed.into_iter().chain(rest).collect()
    }

    pub fn is_called(&self, name: &[u8]) -> bool {
        self.names.split(' ').any(|pattern| fits(pattern, name))
    }

    /// With the arguments, less the operands that the row has matched if the program runs the others.
    pub fn row_for<'w>(&self, words: &'w [Word]) -> Option<(&'static Row, Arguments<'w>)> {
        let parse = |own| match self.dialect {
            Dialect::Bash => Arguments::parse(words, self.options, own),
            Dialect::PowerShell => Arguments::translate(words, self.options, b'-'),
            Dialect::Cmd => Arguments::translate(words, self.options, b'/'),
        };
        let passes_all_on = self.rows.last().and_then(own_operands) == Some(0);
        let usual = parse(passes_all_on.then_some(0));
        for row in self.rows {
            let Some(own) = own_operands(row) else {
                if matches(row.0, &usual) {
                    return Some((row, usual));
                }
                continue;
            };
            let mut arguments = parse(Some(own));
            if matches(row.0, &arguments) {
                arguments.operands.drain(..own.min(arguments.operands.len()));
                return Some((row, arguments));
            }
        }
        None
    }
}

/// How many operands come before what it runs, if it runs something.
fn own_operands((terms, does, _): &Row) -> Option<usize> {
    let runs = matches!(
        does,
        Does::Wraps
            | Does::Enters
            | Does::Connects
            | Does::Xargs
            | Does::Shell(_)
            | Does::PackageScript
    );
    runs.then(|| terms.split_whitespace().filter(|term| !term.starts_with('-')).count())
}

/// An operand such as `+nightly` only chooses a version.
fn matches(terms: &str, arguments: &Arguments) -> bool {
    let (mut operands, mut may_skip) =
        (arguments.operands.iter().skip_while(|word| word.after("+").is_some()), false);
    terms.split_whitespace().all(|term| {
        let is_it = |word: &Word| {
            word.text().is_some_and(|text| term.split('|').any(|choice| fits(choice, text)))
        };
        match term {
            "$" => operands.next().is_none(),
            "_" => operands.next().is_some(),
            ".." => {
                may_skip = true;
                true
            }
            _ if term.starts_with('-') => {
                term.split('|').any(|option| match option.split_once('=') {
                    Some((name, value)) => arguments.values(name).any(|given| given.is(value)),
                    None => {
                        arguments.has(option)
                            || option.len() > 2
                                && arguments.words.iter().any(|word| word.is(option))
                    }
                })
            }
            _ if std::mem::take(&mut may_skip) => operands.any(is_it),
            _ => operands.next().is_some_and(is_it),
        }
    })
}

pub fn fits(pattern: &str, text: &[u8]) -> bool {
    let (part, plain) = match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => (text.get(text.len().saturating_sub(end.len())..), end),
        (_, Some(start)) => (text.get(..start.len()), start),
        _ => (Some(text), pattern),
    };
    part.is_some_and(|part| part.eq_ignore_ascii_case(plain.as_bytes()))
}

/// `word` less its folder, Windows' endings, and the version that `npx` may be given.
pub fn name_of(word: &Word) -> Option<Vec<u8>> {
    let name = word.name().text()?.to_vec();
    let name = name.split_str("@").next().filter(|name| !name.is_empty()).unwrap_or(&name);
    let stem = name
        .len()
        .checked_sub(4)
        .filter(|_| ["*.exe", "*.cmd", "*.com"].iter().any(|end| fits(end, name)));
    Some(name[..stem.unwrap_or(name.len())].to_vec())
}
