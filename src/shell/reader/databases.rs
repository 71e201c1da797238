//! The commands that reach a database.

use super::Reader;
use crate::shell::aim::Aim;
use crate::shell::arguments::Arguments;
use crate::shell::client;
use crate::shell::database::{self, Database};
use crate::shell::place::Place;
use crate::shell::reach::{Certainty, Harm};
use crate::shell::sql;
use crate::shell::stream::{Stream, text_of};
use crate::shell::target::{Effect, Link};
use crate::shell::word::Word;

impl Reader<'_> {
    pub(super) fn on_database(
        &mut self,
        what: &'static str,
        harm: Harm,
        arguments: &Arguments,
        place: &Place,
    ) {
        // A migration may be written as it is applied.
        self.reach.writes.extend(["*.sql", "schema.rb"]);
        match database::of(arguments, place, self.root) {
            Database::OfTests => self.raise(Certainty::Known),
            Database::File(paths) => {
                paths
                    .iter()
                    .for_each(|path| self.targets.add_file(path, Link::Follows, Effect::Write));
                if harm == Harm::Destroys {
                    self.out_of_sight(what, Harm::InFile)
                } else {
                    self.raise(Certainty::Known)
                }
            }
            Database::Other(aim) => self.aimed(what, harm, aim),
        }
    }

    pub(super) fn query(&mut self, program: &str, arguments: &Arguments, place: &Place) {
        let mut queries: Vec<_> =
            arguments.values("-c -e -q -Q --command --eval --execute --query").cloned().collect();
        let files = arguments
            .values("-f --file")
            .map(|file| place.path(file).map(Stream::File).unwrap_or_default());
        queries.extend(files.map(|file| file.whole()));
        if queries.is_empty() {
            // Redis takes its command as operands, and the others a database's name.
            let is_redis = self.typed.contains("-cli") && !arguments.operands.is_empty();
            queries.push(if is_redis {
                Word::joined(&arguments.operands, " ")
            } else {
                place.input.whole()
            });
        }
        self.raise(Certainty::Known);
        // One query can connect the next to another database.
        let all = Word::joined(&queries, ";\n");
        for query in queries {
            let mut text = query.outline();
            for file in query.outline().lines().filter_map(|line| {
                line.trim().strip_prefix("\\i ").or(line.trim().strip_prefix("source "))
            }) {
                text += &format!(
                    ";{}",
                    place
                        .absolute(file.trim_end_matches(';').as_bytes())
                        .and_then(|path| text_of(&path))
                        .unwrap_or_default()
                );
            }
            let aim = || {
                if all.text().is_some() {
                    client::aim(
                        program,
                        arguments,
                        place,
                        Some(&format!("{};\n{text}", all.outline())),
                    )
                } else {
                    Aim::Unknown
                }
            };
            match sql::gravest(&text) {
                Some((Harm::Destroys, statement)) => {
                    self.typed = statement;
                    self.aimed("drop or empty a database's tables", Harm::Destroys, aim());
                }
                _ if query.text().is_none() => self.give_up(),
                Some((harm, _)) => self.aimed("change a database", harm, aim()),
                None => {}
            }
        }
    }
}
