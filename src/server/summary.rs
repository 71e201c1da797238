//! What a dump holds, in brief. These types are part of the stored format.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::text::{count, some_of};

/// How a dump's last line begins. It is a comment, so the whole loads anywhere.
pub const LAST_LINE: &str = "-- ckpt: ";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub recipe: Recipe,
    pub tables: BTreeMap<String, Table>,
    /// Stands for the definitions, less those that a server words otherwise once it has loaded them.
    schema: u64,
    /// MySQL's, by what each is for, as in `table users` or `views`. Each can be loaded by itself.
    pub sections: BTreeMap<String, Section>,
    /// PostgreSQL's dump has no rows for those, and fills them afresh.
    pub has_materialized_views: bool,
    /// PostgreSQL's.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub extensions: BTreeSet<String>,
}

/// What a server says of a database that its dump does not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// What follows the name in `CREATE DATABASE`.
    pub creation: String,
    /// The statements that give it its settings and its privileges.
    pub settings: Vec<String>,
    /// The views whose tables are gone, which would make a dump fail. Each is here with its query.
    pub broken_views: BTreeMap<String, String>,
    /// Whether a dump has to keep writers out, because no snapshot covers some table, or it would take too long.
    #[serde(skip)]
    pub needs_locks: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    rows: u64,
    /// Stands for its rows, in any order.
    content: u64,
    pub(super) columns: usize,
    /// The greatest hashes of its rows, greatest first. They are a sample that another dump can be searched for.
    sample: [u32; 8],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Section {
    /// Stands for all of it but the rows.
    pub digest: u64,
    /// The accounts that its views, triggers and routines belong to.
    pub definers: BTreeSet<String>,
    /// Whether it has a function or a trigger, which not every account may make.
    pub has_function: bool,
    /// Whether it has a `FLOAT` column, of which a dump has only six digits.
    pub has_float: bool,
}

impl Table {
    pub(super) fn add_row(&mut self, row: &[u8]) {
        let hash = xxh3_64(row);
        (self.rows, self.content) = (self.rows + 1, self.content.wrapping_add(hash));
        if let [.., least] = &mut self.sample
            && hash as u32 > *least
        {
            *least = hash as u32;
            self.sample.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// Whether it had several rows, and none of its sample is left in `later`. A new column changes every row, and
    /// loses none.
    fn is_replaced_in(&self, later: &Self) -> bool {
        let [.., least] = later.sample;
        let mut sought = self.sample.iter().filter(|&&hash| hash > 0 && hash >= least);
        self.columns == later.columns
            && sought.clone().count() > 1
            && sought.all(|hash| !later.sample.contains(hash))
    }
}

impl Summary {
    pub fn in_line(last: &[u8]) -> Option<Self> {
        serde_json::from_slice(last.strip_prefix(LAST_LINE.as_bytes())?).ok()
    }

    pub(super) fn add_definition(&mut self, line: &[u8]) {
        if !["::", "((", "COLLATE"].iter().any(|mark| line.contains_str(mark)) {
            self.schema = xxh3_64_with_seed(line, self.schema);
        }
    }

    /// Its sections that `other` lacks, or has otherwise.
    pub fn sections_unlike<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a str, &'a Section)> {
        let has_same_rows = |name: &str| {
            name.strip_prefix("table ")
                .is_none_or(|table| self.tables.get(table) == other.tables.get(table))
        };
        let all = self.sections.iter().map(|(name, section)| (&**name, section));
        all.filter(move |(name, section)| {
            other.sections.get(*name) != Some(section) || !has_same_rows(name)
        })
    }

    /// The tables that are replaced on the way from this to `other` or back, and whose numbers may not be exact then.
    pub fn rounded_against<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        let rounded = |[own, other]: [&'a Self; 2]| {
            let tables = own
                .sections_unlike(other)
                .filter(|(_, section)| section.has_float)
                .filter_map(|(name, _)| name.strip_prefix("table "));
            tables.filter(|table| own.tables.get(*table).is_some_and(|table| table.rows > 0))
        };
        rounded([self, other]).chain(rounded([other, self])).collect()
    }

    /// Whether this is what loading `other` gives.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.schema, &self.tables) == (other.schema, &other.tables)
    }

    /// Whether it is what is left of loading one of `dumps` over another: it has no rows that they lack.
    pub fn is_made_of(&self, dumps: &[&Self]) -> bool {
        self.tables.iter().all(|(name, own)| {
            dumps
                .iter()
                .filter_map(|dump| dump.tables.get(name))
                .any(|table| own.rows == 0 || own == table)
        })
    }

    /// The tables that `later` lacks.
    pub fn dropped_in<'a>(&'a self, later: &Self) -> Vec<&'a str> {
        self.tables
            .keys()
            .filter(|name| !later.tables.contains_key(*name))
            .map(|name| &**name)
            .collect()
    }

    /// The tables that have fewer rows in `later`, each with how many it had and has.
    pub fn shrunk_in<'a>(&'a self, later: &Self) -> Vec<(&'a str, [u64; 2])> {
        let counts = self.tables.iter().filter_map(|(name, table)| {
            Some((&**name, [table.rows, later.tables.get(name)?.rows]))
        });
        counts.filter(|(_, [had, has])| has < had).collect()
    }

    /// `dropped orders; users lost 3 rows`, if anything like that has happened.
    pub fn losses_in(&self, later: &Self) -> Option<String> {
        let dropped = Some(some_of(self.dropped_in(later))).filter(|names| !names.is_empty());
        let shrunk = self.shrunk_in(later).into_iter().map(|(name, [had, has])| {
            format!("{name} lost {}", count((had - has) as usize, "row"))
        });
        let is_replaced = |(name, old): &(&String, &Table)| {
            later
                .tables
                .get(*name)
                .is_some_and(|new| new.rows >= old.rows && old.is_replaced_in(new))
        };
        let replaced = self
            .tables
            .iter()
            .filter(is_replaced)
            .map(|(name, _)| format!("{name} had its rows replaced"));
        let shrunk = Some(some_of(shrunk.chain(replaced))).filter(|names| !names.is_empty());
        let losses = Vec::from_iter(
            dropped.map(|names| format!("dropped {names}")).into_iter().chain(shrunk),
        );
        (!losses.is_empty()).then(|| losses.join("; "))
    }
}
