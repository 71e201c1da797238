//! The text that `pg_dump` prints.

use bstr::ByteSlice;

use super::summary::{Summary, Table};
use crate::text::from_bytes;

pub const LAST_WORDS: &str = "-- PostgreSQL database dump complete";
/// It keeps psql from taking anything in the dump for a command of its own. A new key in each would make all differ.
pub const RESTRICT: &[u8] = b"\\restrict ckpt\n";

#[derive(Default)]
pub struct Sieve {
    /// The comment that says what the statements at hand are for.
    heading: String,
    /// The table whose rows are being read.
    table: Option<(String, Table)>,
    /// The line with which psql is let off again.
    release: Vec<u8>,
}

impl Sieve {
    /// Makes `line` as it is to be stored, and says whether it is a row.
    pub fn take(&mut self, line: &mut Vec<u8>, summary: &mut Summary) -> bool {
        let text = line.trim_ascii_end();
        match &mut self.table {
            Some(_) if text == b"\\." => summary.tables.extend(self.table.take()),
            Some((_, table)) => {
                table.add_row(line);
                return true;
            }
            None if (text.starts_with(b"-- Name: ") || text.starts_with(b"-- Data for Name: "))
                && text.contains_str("; Type: ") =>
            {
                self.heading = from_bytes(text);
                let extension = self
                    .heading
                    .strip_prefix("-- Name: ")
                    .and_then(|rest| rest.split_once("; Type: EXTENSION; "));
                summary.extensions.extend(extension.map(|(name, _)| name.to_owned()));
                summary.has_materialized_views |=
                    self.heading.contains("; Type: MATERIALIZED VIEW DATA; ");
            }
            None if text.ends_with(b" FROM stdin;") => {
                let mut table = Table::default();
                table.columns = text.split_str(", ").count();
                self.table = table_in(&self.heading).map(|name| (name, table));
            }
            None => self.reworded(line).into_iter().for_each(|reworded| *line = reworded),
        }
        false
    }

    fn reworded(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        let is_in_preamble = self.heading.is_empty();
        let rest_after = |start: &str| line.strip_prefix(start.as_bytes());
        match () {
            () if is_in_preamble && let Some(key) = rest_after("\\restrict ") => {
                self.release = [b"\\unrestrict ", key].concat();
                Some(RESTRICT.to_vec())
            }
            () if line == self.release || is_in_preamble && line.starts_with(b"-- Dumped ") => {
                Some(Vec::new())
            }
            // A server that is older than the program does not know this setting.
            () if is_in_preamble && line.starts_with(b"SET transaction_timeout ") => {
                Some(Vec::new())
            }
            // A function that checks a row may name a table with no schema.
            () if is_in_preamble
                && let Some(rest) =
                    rest_after("SELECT pg_catalog.set_config('search_path', ''") =>
            {
                Some(
                    [b"SELECT pg_catalog.set_config('search_path', 'pg_catalog, public'", rest]
                        .concat(),
                )
            }
            // Only an extension's owner may say that, and it comes with the extension.
            () if self.heading.starts_with("-- Name: EXTENSION ")
                && let Some(rest) = rest_after("COMMENT ON EXTENSION ") =>
            {
                rest.trim_ascii_end().ends_with(b"';").then(Vec::new)
            }
            // One that holds another role's extension is still there.
            () if self.heading.contains("; Type: SCHEMA; ") => {
                Some([b"CREATE SCHEMA IF NOT EXISTS ", rest_after("CREATE SCHEMA ")?].concat())
            }
            () => None,
        }
    }
}

fn table_in(heading: &str) -> Option<String> {
    let (name, rest) =
        heading.strip_prefix("-- Data for Name: ")?.rsplit_once("; Type: TABLE DATA; Schema: ")?;
    Some(match rest.rsplit_once("; Owner: ")?.0 {
        "public" => name.to_owned(),
        schema => format!("{schema}.{name}"),
    })
}
