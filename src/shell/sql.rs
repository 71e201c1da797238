//! What a query does, by the first words of its statements: SQL, and the commands of Redis and MongoDB.

use std::collections::BTreeSet;

use super::reach::Harm;
use crate::server::Flavour;

const READING: &[&str] = &[
    "begin",
    "commit",
    "dbsize",
    "desc",
    "describe",
    "exists",
    "explain",
    "get",
    "hget",
    "hgetall",
    "info",
    "keys",
    "llen",
    "lrange",
    "ping",
    "pragma",
    "rollback",
    "scan",
    "select",
    "set search_path",
    "show",
    "smembers",
    "table",
    "ttl",
    "type",
    "use",
    "values",
    "with",
];
const DESTROYING: &[&str] = &[
    "drop database",
    "drop keyspace",
    "drop owned",
    "drop schema",
    "drop table",
    "flushall",
    "flushdb",
    "truncate",
];
/// What comes before the list of tables that are dropped or emptied. Of two that start alike, the longer is first.
const EMPTYING: &[&str] = &["drop table ", "truncate table ", "truncate ", "delete from "];
const DESTROYING_CALLS: &[&str] =
    &[".dropdatabase(", ".drop(", ".deletemany({})", ".deletemany()", ".remove({})"];
const READING_CALLS: &[&str] = &[
    ".aggregate(",
    ".count",
    ".distinct(",
    ".find(",
    ".findone(",
    ".getcollectionnames(",
    ".stats(",
];

/// The gravest statement of `query`, and its harm. `None` if it only reads.
pub fn gravest(query: &str) -> Option<(Harm, String)> {
    let mut found = None;
    let plain = without_text(query);
    let (whole, mut temporary) = (plain.to_lowercase(), BTreeSet::new());
    if whole.trim_start().starts_with("begin")
        && whole.trim_end_matches([';', ' ', '\n']).ends_with("rollback")
        && !whole.contains("commit")
    {
        return None;
    }
    for statement in plain.split(';') {
        let statement = statement.split_whitespace().collect::<Vec<_>>().join(" ");
        let lower = statement.to_lowercase();
        let made = ["create temp table ", "create temporary table "]
            .iter()
            .find_map(|start| lower.strip_prefix(start));
        temporary.extend(made.map(table_in).map(str::to_owned));
        let emptied = EMPTYING.iter().find_map(|start| lower.strip_prefix(start));
        let emptied = Vec::from_iter(emptied.iter().flat_map(|list| list.split(',')).map(table_in));
        let is_own = !emptied.is_empty() && emptied.iter().all(|table| temporary.contains(*table));
        // From here on, the name may mean a table that the temporary one has hidden.
        if lower.starts_with("drop") {
            temporary.retain(|table| !emptied.contains(&&**table));
        }
        let harm = harm_of(&lower).filter(|_| made.is_none() && !is_own);
        if harm > found.as_ref().map(|(harm, _)| *harm) {
            found = harm.map(|harm| (harm, statement));
        }
    }
    found
}

/// The name that `text` starts with.
fn table_in(text: &str) -> &str {
    let text =
        text.trim_start().trim_start_matches("if not exists ").trim_start_matches("if exists ");
    let name = text.split([' ', '(']).next().unwrap_or_default();
    name.trim_start_matches("pg_temp.").trim_matches(['"', '`'])
}

/// The databases that `query` writes to, where `None` is the one that its client is connected to. There is no list if it
/// may write to any, or to the server's own.
pub fn databases_in(query: &str, flavour: Flavour) -> Option<Vec<Option<String>>> {
    let (mut found, mut current) = (Vec::new(), None);
    if query.split('\\').skip(1).any(|rest| {
        matches!(rest.split_whitespace().next(), Some("c" | "connect" | "u" | "r" | "!" | "gexec"))
    }) {
        return None;
    }
    for statement in without_text(query).split(';') {
        let words = Vec::from_iter(
            statement.split([' ', '\t', '\r', '\n', ',', '(']).filter(|word| !word.is_empty()),
        );
        let lower = Vec::from_iter(words.iter().map(|word| word.to_lowercase()));
        let name = |word: &str| word.trim_matches(['"', '`']).to_owned();
        match &Vec::from_iter(lower.iter().map(String::as_str))[..] {
            ["connect", ..] => return None,
            ["use", _] => current = Some(name(words[1])),
            _ if harm_of(&lower.join(" ")).is_none() => {}
            [_, "role" | "user" | "system" | "tablespace" | "global", ..] => return None,
            [_, kind, ..]
                if *kind == "database" || *kind == "schema" && flavour == Flavour::Mysql =>
            {
                let at =
                    (2..words.len()).find(|&at| !["if", "not", "exists"].contains(&&*lower[at]))?;
                // A name with a space in it has been cut in two.
                found.push(Some(
                    Some(words[at])
                        .filter(|word| word.matches(['"', '`']).count() % 2 == 0)
                        .map(name)?,
                ));
            }
            start => {
                let end = start
                    .iter()
                    .position(|word| ["set", "where", "values", "select"].contains(word))
                    .unwrap_or(words.len());
                let others = words[..end]
                    .iter()
                    .filter(|_| flavour == Flavour::Mysql)
                    .filter_map(|word| Some(name(word.split_once('.')?.0)));
                let known = found.len();
                found.extend(others.map(Some));
                found.extend(
                    (found.len() == known || current.is_some() || statement.contains(','))
                        .then(|| current.clone()),
                );
            }
        }
    }
    Some(found)
}

fn harm_of(statement: &str) -> Option<Harm> {
    let starts_with = |words: &&str| {
        statement
            .strip_prefix(words)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '(']))
    };
    let has = |part: &&str| statement.contains(part);
    let is_emptying = statement.starts_with("delete from ") && !has(&" where ") && !has(&" limit ");
    let writes_inside =
        ["delete from ", "insert into ", "update ", ".delete", ".insert", ".remove", ".update"]
            .iter()
            .any(has);
    match () {
        () if DESTROYING.iter().any(starts_with)
            || DESTROYING_CALLS.iter().any(has)
            || is_emptying =>
        {
            Some(Harm::Destroys)
        }
        () if statement.is_empty()
            || !writes_inside
                && (READING.iter().any(starts_with) || READING_CALLS.iter().any(has)) =>
        {
            None
        }
        () => Some(Harm::Changes),
    }
}

/// Less its strings, its comments, and those of the client's own commands, which begin with a backslash, that only show or set something.
fn without_text(mut query: &str) -> String {
    let mut plain = String::new();
    while let Some((at, end)) = ["'", "--", "/*", "\\"]
        .iter()
        .zip(["'", "\n", "*/", "\n"])
        .filter_map(|(start, end)| Some((query.find(start)?, end)))
        .min()
    {
        let is_doing = [r"\i", r"\copy", r"\gexec", r"\!"]
            .iter()
            .any(|command| query[at..].starts_with(command));
        plain.extend([
            &query[..at],
            if is_doing {
                ";client;"
            } else if query[at..].starts_with('\\') {
                ";"
            } else {
                " "
            },
        ]);
        query = query[at + 1..].split_once(end).map_or("", |(_, rest)| rest);
    }
    plain + query
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_as_grave_as_its_gravest_statement() {
        use Harm::{Changes, Destroys};
        for (query, expected) in [
            ("select * from t; \\dt", None),
            ("SELECT 'drop table t; truncate t' -- ; drop table t", None),
            ("/* ; truncate t */ show tables", None),
            ("db.users.find({})", None),
            ("insert into log values ('drop table t')", Some(Changes)),
            ("delete from t where id = 1", Some(Changes)),
            ("with gone as (delete from t returning *) select 1", Some(Changes)),
            ("begin; delete from t; rollback;", None),
            ("create temp table x(a int); drop table x", None),
            ("create temp table x(a int); truncate table x; drop table if exists x", None),
            ("create temp table if not exists x(a int); drop table pg_temp.\"x\" cascade", None),
            ("create temp table x(a int); drop table x; drop table x", Some(Destroys)),
            ("create temp table x(a int); drop table users, x", Some(Destroys)),
            ("create temp table x(a int); insert into users select * from x", Some(Changes)),
            ("\\copy t from x.csv", Some(Changes)),
            ("db.u.find().forEach(d => db.u.deleteOne(d))", Some(Changes)),
            ("drop index i", Some(Changes)),
            ("truncated_at", Some(Changes)),
            ("select 1;\nDROP\n  TABLE leads", Some(Destroys)),
            ("\\c app\ndelete from t", Some(Destroys)),
            ("FLUSHALL", Some(Destroys)),
            ("db.users.deleteMany({})", Some(Destroys)),
        ] {
            assert_eq!(gravest(query).map(|(harm, _)| harm), expected, "{query}");
        }
    }
}
