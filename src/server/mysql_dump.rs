//! The text that `mysqldump` prints, which is in sections.

use std::collections::BTreeSet;
use std::io::{self, Write};

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::summary::{Summary, Table};
use crate::text::from_bytes;

pub const LAST_WORDS: &str = "-- Dump completed";
const ROW: &[u8] = b"INSERT INTO ";
/// Rows are loaded in statements of about this size.
const BATCH: usize = 256 << 10;

/// Follows which section a line is in. The first lines are in none.
#[derive(Default)]
struct Position {
    section: Option<String>,
    is_after_rule: bool,
    is_in_rows: bool,
}

impl Position {
    /// Says whether `line` is a row.
    fn pass(&mut self, line: &[u8]) -> bool {
        if self.is_in_rows && line.starts_with(ROW) {
            return true;
        }
        let text = line.trim_ascii_end();
        if let Some(heading) = text.strip_prefix(b"-- ").filter(|_| self.is_after_rule) {
            self.is_in_rows = heading.starts_with(b"Dumping data for table ");
            self.section = section_for(&from_bytes(heading)).or(self.section.take());
        }
        self.is_in_rows &= !text.eq_ignore_ascii_case(b"commit;");
        self.is_after_rule = text == b"--";
        false
    }
}

fn section_for(heading: &str) -> Option<String> {
    let name_after =
        |start: &str| Some(heading.strip_prefix(start)?.strip_suffix('`')?.replace("``", "`"));
    match () {
        () if let Some(name) = name_after("Table structure for table `") => {
            Some(format!("table {name}"))
        }
        () if let Some(name) = name_after("Sequence structure for `") => {
            Some(format!("sequence {name}"))
        }
        () if heading.contains(" structure for view `") => Some("views".to_owned()),
        () => ["events", "routines"]
            .into_iter()
            .find(|kind| heading.starts_with(&format!("Dumping {kind} for ")))
            .map(String::from),
    }
}

#[derive(Default)]
pub struct Sieve {
    position: Position,
    is_by_mariadb: bool,
    is_of_mariadb: bool,
    table: Table,
}

impl Sieve {
    /// Says whether `line` is a row.
    pub fn take(&mut self, line: &[u8], summary: &mut Summary) -> io::Result<bool> {
        let was_in_rows = self.position.is_in_rows;
        if self.position.pass(line) {
            self.table.add_row(line);
            return Ok(true);
        }
        let text = line.trim_ascii_end();
        let Some(name) = &self.position.section else {
            self.is_by_mariadb |= text.starts_with(b"-- MariaDB dump");
            self.is_of_mariadb |=
                text.starts_with(b"-- Server version") && text.contains_str("MariaDB");
            return Ok(false);
        };
        if let Some(table) =
            name.strip_prefix("table ").filter(|_| was_in_rows && !self.position.is_in_rows)
        {
            summary.tables.insert(table.to_owned(), std::mem::take(&mut self.table));
        }
        let column = text
            .strip_prefix(b"  `")
            .and_then(|rest| Some(rest.split_once_str("` ")?.1))
            .unwrap_or_default();
        self.table.columns += usize::from(!column.is_empty() && name.starts_with("table "));
        if self.is_by_mariadb && !self.is_of_mariadb && column.contains_str(" GENERATED ALWAYS AS ")
        {
            return Err(io::Error::other(
                "MySQL cannot load MariaDB's dump of a generated column; put MySQL's own mysqldump first on PATH",
            ));
        }
        // The dump's last lines fall into whichever section is last.
        if !matches!(text, b"" | b"--")
            && text != LAST_WORDS.as_bytes()
            && !(text.starts_with(b"/*") && text.contains_str("=@OLD_"))
        {
            let section = summary.sections.entry(name.clone()).or_default();
            section.digest = xxh3_64_with_seed(text, section.digest);
            section.has_float |=
                matches!(column.strip_prefix(b"float"), Some([] | [b' ' | b',', ..]));
            if let Some((definer, rest)) = definer_in(text) {
                section.definers.insert(definer);
                section.has_function |= ["function ", "trigger "]
                    .iter()
                    .any(|kind| rest.to_ascii_lowercase().contains_str(kind));
            }
        }
        Ok(false)
    }
}

/// As `CURRENT_USER()` words it, with the rest of the line.
fn definer_in(line: &[u8]) -> Option<(String, &[u8])> {
    let (_, rest) = line
        .split_once_str(" DEFINER=`")
        .filter(|_| line.starts_with(b"/*!") || line.starts_with(b"CREATE "))?;
    let (user, rest) = rest.split_once_str("`@`")?;
    let (host, rest) = rest.split_once_str("`")?;
    Some((from_bytes(&[user, b"@", host].concat()), rest))
}

/// Passes on the `wanted` sections of a dump, with many rows in each statement.
pub struct Excerpt<'a> {
    wanted: BTreeSet<&'a str>,
    sink: &'a mut dyn Write,
    position: Position,
    line: Vec<u8>,
    /// A statement that has yet to be ended.
    batch: Vec<u8>,
}

impl<'a> Excerpt<'a> {
    pub fn new(wanted: BTreeSet<&'a str>, sink: &'a mut dyn Write) -> Self {
        Self { wanted, sink, position: Position::default(), line: Vec::new(), batch: Vec::new() }
    }

    fn pass_on(&mut self) -> io::Result<()> {
        let Self { wanted, sink, position, line, batch } = self;
        let is_row = position.pass(line);
        let is_wanted = position.section.as_ref().is_none_or(|section| wanted.contains(&**section));
        let row = line.trim_ascii_end().strip_suffix(b";").filter(|_| is_row && is_wanted);
        let values = row.and_then(|row| {
            Some((
                row,
                ["` VALUES (", "`) VALUES ("]
                    .iter()
                    .filter_map(|end| Some(row.find(end)? + end.len() - 1))
                    .min()?,
            ))
        });
        if !batch.is_empty() && (values.is_none() || batch.len() >= BATCH) {
            batch.extend(b";\n");
            sink.write_all(batch)?;
            batch.clear();
        }
        match values {
            Some((row, _)) if batch.is_empty() => batch.extend(row),
            Some((row, at)) => batch.extend([b",", &row[at..]].concat()),
            None if is_wanted => sink.write_all(line)?,
            None => {}
        }
        line.clear();
        Ok(())
    }
}

impl Write for Excerpt<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.lines_with_terminator() {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                self.pass_on()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
