//! From a simple command to its row of the table, and what that says.

use bstr::ByteSlice;

use super::Reader;
use crate::shell::arguments::{Arguments, Invocation};
use crate::shell::client;
use crate::shell::glob::quoted;
use crate::shell::place::{Dialect, Place};
use crate::shell::programs::{Does, Program, name_of};
use crate::shell::reach::{ANYTHING, Certainty, Harm};
use crate::shell::scripts;
use crate::shell::stream::Stream;
use crate::shell::table;
use crate::shell::target::{Effect, Link};
use crate::shell::word::Word;
use crate::text::shell_word;

impl Reader<'_> {
    /// Whether the arguments of `program` matter. Expanding a glob reads the disk.
    pub fn minds_arguments(program: &Word, place: &Place) -> bool {
        let program_of = || table::find(&name_of(program)?, place.dialect);
        place.is_piped
            || program_of().is_none_or(|program| {
                !matches!(program.rows, [("", Does::Reads | Does::Prints(_) | Does::Builds, _)])
            })
    }

    /// Reads a simple command as the shell itself runs it, so a function comes before a program.
    pub fn command(&mut self, words: &[Word], place: &mut Place) {
        let function = words.first().and_then(|name| place.functions.get(name.text()?)).cloned();
        let Some(function) = function else { return self.program(words, place.dialect, place) };
        let outer = place.arguments.replace(words[1..].to_vec());
        self.script(&function, place);
        place.arguments = outer;
    }

    /// `dialect` says whose built-in commands there are.
    pub(super) fn program(&mut self, words: &[Word], dialect: Dialect, place: &mut Place) {
        (self.output, self.commands) = (Stream::Unknown, self.commands + 1);
        let Some((first, words)) = words.split_first() else { return };
        let Some(name) = name_of(first).filter(|_| first.is_certain()) else {
            return self.give_up();
        };
        let is_file =
            first.name().text() != first.text() || dialect != Dialect::Bash && name.contains(&b'.');
        let program = table::find(&name, dialect);
        // A file of the project's may have the name of a program that only reads.
        let is_namesake = |program: &&Program| {
            is_file && first.after("/").is_none() && matches!(program.rows, [("", Does::Reads, _)])
        };
        let Some(program) = program.filter(|program| !is_namesake(program)) else {
            self.has_met_cmdlet |= self.scripts == 1
                && name.contains(&b'-')
                && table::find(&name, Dialect::PowerShell).is_some();
            return match words {
                _ if is_file => self.script_file(first, None, words, &mut place.clone()),
                [only] if only.is("--help --version") => self.raise(Certainty::Known),
                _ => self.give_up(),
            };
        };
        if matches!(words, [only] if only.is("--help --version")) {
            return;
        }
        let words = &*program.dashed(words);
        let Some(((_, does, _), mut arguments)) = program.row_for(words) else {
            return self.give_up();
        };
        if program.dialect != Dialect::Bash && matches!(does, Does::Files(_) | Does::Prints(_)) {
            if arguments.operands.is_empty()
                && matches!(does, Does::Files(_))
                && dialect == Dialect::PowerShell
            {
                return self.for_each(
                    // A listing may have gone into the folders.
                    &[&[first.clone(), Word::literal("-Recurse")], words].concat(),
                    None,
                    dialect,
                    place,
                );
            }
            arguments.operands =
                arguments.operands.iter().flat_map(|word| self.wildcards(word, place)).collect();
        }
        let mut moved = None;
        for folder in arguments.values(program.chdir) {
            let inner = moved.get_or_insert_with(|| place.clone());
            inner.enter(inner.path(folder));
        }
        self.deeper(|this| {
            this.act(&name.to_str_lossy(), *does, arguments, moved.as_mut().unwrap_or(place))
        });
    }

    /// On Windows, each program expands its own.
    fn wildcards(&mut self, word: &Word, place: &Place) -> Vec<Word> {
        let Some(text) = word.text() else { return vec![word.clone()] };
        let text = text.replace("\\", "/");
        let text = match text.strip_prefix(b"~").zip(place.home().text()) {
            Some((rest @ ([] | [b'/', ..]), home)) => [home, rest].concat(),
            _ => text,
        };
        let text = text.strip_suffix(b"*.*").map_or(text.clone(), |folder| [folder, b"*"].concat());
        let mut found =
            self.globber.expand(&quoted(&text).replace(r"\*", "*").replace(r"\?", "?"), place);
        for found in &mut found {
            found.is_guess = word.is_guess;
            found.is_one_of_all |= word.is_one_of_all;
        }
        found
    }

    fn act(&mut self, program: &str, does: Does, arguments: Arguments, place: &mut Place) {
        let is_trial = arguments.has("--help --dry-run --dryrun --preview-only")
            || arguments.words.iter().any(|word| word.is("-help"));
        let is_plain = arguments.operands.iter().all(Word::is_certain) && place.folder.is_some();
        match does {
            Does::Files(_)
            | Does::Changes(_)
            | Does::Destroys(_)
            | Does::Migrates
            | Does::Resets
                if is_trial =>
            {
                self.raise(Certainty::Known)
            }
            Does::Reads => {}
            Does::Prints(print) if place.is_piped => {
                self.output = print(&Invocation { arguments, place })
            }
            Does::Prints(_) => {}
            Does::Filters(only_reads) => {
                let mut scripts = arguments.values("-e --expression").chain(
                    arguments.operands.first().filter(|_| !arguments.has("-e --expression")),
                );
                if !scripts.all(|script| {
                    script.text().is_some_and(|text| only_reads(&text.to_str_lossy()))
                }) {
                    self.give_up();
                }
            }
            Does::Builds => self.raise(Certainty::Known),
            Does::Writes(_) if !place.is_within(self.root) => self.give_up(),
            Does::Writes(names) => {
                self.raise(Certainty::Known);
                self.reach.writes.extend(names.split_whitespace());
            }
            Does::Files(effects) => {
                let is_plain =
                    is_plain && arguments.values("-o -O -t -C -d --output").all(Word::is_certain);
                if !arguments.operands.iter().all(Word::is_certain) {
                    for path in self.searched.drain(..) {
                        self.targets.add(&path, Link::Replaces, Effect::Write);
                    }
                }
                let known = self.targets.len();
                effects(&Invocation { arguments, place }, &mut self.targets);
                // With no target of its own, as for a commit, it changes what is around it.
                let is_in_sight = self.targets.len() > known || place.is_within(self.root);
                self.raise(if is_plain && is_in_sight {
                    Certainty::Known
                } else {
                    Certainty::Unknown
                });
            }
            Does::Changes(what) => {
                self.aimed(what, Harm::Changes, client::aim(program, &arguments, place, None))
            }
            Does::Destroys(what) => {
                self.aimed(what, Harm::Destroys, client::aim(program, &arguments, place, None))
            }
            Does::DestroysIf(destroys, what) => match destroys(&Invocation { arguments, place }) {
                true => self.out_of_sight(what, Harm::Destroys),
                false => self.give_up(),
            },
            Does::Tasks => self.tasks(&arguments.operands),
            Does::PackageScripts => {
                for word in &arguments.operands {
                    let line = word.outline();
                    let name = line
                        .strip_prefix("npm:")
                        .or(Some(&*line).filter(|line| !line.contains(' ')));
                    self.script(
                        &name.map_or(line.clone(), |name| format!("npm run {}", shell_word(name))),
                        &mut place.clone(),
                    );
                }
            }
            Does::Migrates => {
                self.on_database("migrate the database", Harm::Changes, &arguments, place)
            }
            Does::Resets => {
                self.on_database("drop or empty the database", Harm::Destroys, &arguments, place)
            }
            Does::Queries => self.query(program, &arguments, place),
            // They set variables from a vault, or from files that they choose.
            Does::Wraps if ["doppler", "infisical", "op"].contains(&program) => {
                let mut inner = place.clone();
                inner.knows_all_variables = false;
                self.wrapped(&arguments.operands, &mut inner);
            }
            Does::Wraps if arguments.has("-e --env-file") => {
                let mut inner = place.clone();
                arguments
                    .values("-e --env-file")
                    .for_each(|file| self.script_file(file, Some(Dialect::Bash), &[], &mut inner));
                self.wrapped(&arguments.operands, &mut inner);
            }
            Does::Wraps => self.wrapped(&arguments.operands, place),
            Does::Enters => self.elsewhere(&arguments.operands, place, false),
            Does::Connects => self.elsewhere(&arguments.operands, place, true),
            Does::Xargs => {
                let mark = arguments
                    .values("-I")
                    .last()
                    .cloned()
                    .or(arguments.has("-i").then(|| Word::literal("{}")));
                if mark.is_none()
                    && !arguments.has("-0 --null -d")
                    && let Some(lines) = place.input.lines()
                {
                    let split = |line: &Word| match line.text().filter(|text| text.contains(&b' '))
                    {
                        Some(text) => text.fields().map(Word::literal).collect(),
                        None => vec![line.clone()],
                    };
                    place.input = Stream::Lines(lines.iter().flat_map(split).collect());
                }
                self.for_each(
                    &arguments.operands,
                    mark.as_ref().and_then(Word::text),
                    Dialect::Bash,
                    place,
                );
            }
            Does::Find => self.find(arguments, place),
            Does::Shell(dialect) => self.shell(dialect, &arguments, place),
            Does::PackageScript => self.package_script(&arguments, place),
            Does::Builtin(builtin) => self.builtin(builtin, &arguments, place),
            Does::Unknown => self.give_up(),
        }
    }

    fn tasks(&mut self, operands: &[Word]) {
        for name in
            operands.iter().map(Word::outline).filter(|name| name != "run" && !name.contains('='))
        {
            match &*name {
                "fmt" | "format" | "fix" | "generate" | "lint:fix" => {
                    _ = self.reach.writes.insert(ANYTHING)
                }
                _ if scripts::is_harmless(&name) => {}
                _ => self.give_up(),
            }
        }
        self.raise(Certainty::Known);
    }
}
