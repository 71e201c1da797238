//! The scripts of `package.json`, as npm, pnpm, yarn and bun run them.

use std::rc::Rc;

use bstr::ByteSlice;

use super::Reader;
use crate::shell::arguments::Arguments;
use crate::shell::place::{Dialect, Place};
use crate::shell::reach::Certainty;
use crate::shell::scripts::{self, PackageScript};
use crate::shell::table;
use crate::shell::word::{GAP_IN_TEXT, Word};
use crate::text::shell_word;

/// The options with which a package manager is told which packages of a workspace are meant.
const SELECTORS: &str = "-w -F --filter --workspace";

impl Reader<'_> {
    pub(super) fn package_script(&mut self, arguments: &Arguments, place: &Place) {
        let (named, of_yarn) = match arguments.words {
            [verb, ..] if verb.is("test t start") => (arguments.words, None),
            [verb, package, ..] if verb.is("workspace") => (&arguments.operands[..], Some(package)),
            _ => (&arguments.operands[..], None),
        };
        let named = match named {
            [verb, rest @ ..] if verb.is("run") && of_yarn.is_some() => rest,
            _ => named,
        };
        // npm takes its own options from anywhere before a `--`.
        let (words, end) = (arguments.words, arguments.words.iter().position(|word| word.is("--")));
        let own = Arguments::parse(&words[..end.unwrap_or(words.len())], SELECTORS, None);
        let is_for_all = own.words.iter().any(|word| word.is("-ws --workspaces"));
        let selectors = own.values(SELECTORS).chain(of_yarn).filter(|_| !is_for_all);
        let selectors = Vec::from_iter(selectors.map(Word::outline));
        let is_for_packages =
            !selectors.is_empty() || arguments.has("-r --recursive") || is_for_all;
        let packages = place
            .folder
            .as_ref()
            .filter(|_| is_for_packages)
            .map(|folder| scripts::packages(folder, &selectors));
        let Some(packages) = packages.filter(|packages| !packages.is_empty()) else {
            return self.script_of_package(named, place, true);
        };
        let to_npm = Arguments::parse(named, SELECTORS, None);
        let named = if to_npm.has(SELECTORS) { &to_npm.operands } else { named };
        for folder in packages {
            let mut inner = place.clone();
            inner.folder = Some(folder);
            self.script_of_package(named, &inner, selectors.len() == 1);
        }
    }

    /// `named` is its name and its arguments. Unless it `is_required`, a package may lack it.
    fn script_of_package(&mut self, named: &[Word], place: &Place, is_required: bool) {
        let Some((name, words)) = named.split_first() else { return };
        let name = if name.is("t") {
            "test".into()
        } else {
            name.text().unwrap_or_default().to_str_lossy()
        };
        let script = place.folder.as_ref().and_then(|folder| PackageScript::find(folder, &name));
        let (mut inner, so_far) = (place.clone(), self.reach.certainty);
        match script {
            Some(PackageScript { folder, before, text, after }) => {
                inner.dialect = Dialect::Bash;
                inner.folder = Some(folder);
                inner.functions = Rc::default();
                let more = words
                    .iter()
                    .filter(|word| !word.is("--"))
                    .map(|word| word.text().map_or(GAP_IN_TEXT.to_owned(), shell_word));
                let text = [text].into_iter().chain(more).collect::<Vec<_>>().join(" ");
                [before, Some(text), after]
                    .iter()
                    .flatten()
                    .for_each(|text| self.script(text, &mut inner.clone()));
                self.raise(Certainty::Known);
            }
            None if !is_required => self.raise(Certainty::Known),
            // Most package managers also run the programs that are installed.
            None if table::find(name.as_bytes(), Dialect::Bash).is_some()
                && !scripts::is_harmless(&name) =>
            {
                self.program(named, Dialect::Bash, &mut inner)
            }
            None => self.give_up(),
        }
        if scripts::is_harmless(&name) {
            self.reach.certainty = so_far.max(Certainty::Known);
        }
    }
}
