//! MySQL and MariaDB. No transaction covers a change of schema there. So only what differs is replaced, a load that
//! breaks off leaves whole tables and empty ones, and whoever began it has to see it through.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::address::Address;
use super::engine::{Check, Engine, Load, PATIENCE};
use super::mysql_dump::Excerpt;
use super::programs::{self, Client};
use super::session::{Failure, Session};
use super::summary::{Recipe, Summary};

/// Replacing a database reads every table, and drops those that differ.
const PATIENCE_WITH_TABLES: Duration = Duration::from_secs(3600);
/// A hook does not see the end of a larger dump, and the command after it must not change the tables under that.
pub const QUICK_SIZE: u64 = 16 << 20;
const MAY_SET_DEFINER: [&str; 5] =
    ["ALL PRIVILEGES", "SUPER", "SET USER", "SET_USER_ID", "SET_ANY_DEFINER"];

pub struct Mysql;

impl Engine for Mysql {
    /// The counters of statements miss a commit that comes later, and InnoDB's log misses other engines. At a fixed
    /// time, `Uptime` tells when the server started.
    fn fingerprint_query(&self) -> &'static str {
        "SET timestamp = 2140000000; SHOW GLOBAL STATUS WHERE Variable_name REGEXP \
         '^(Com_(alter|create|delete|drop|insert|load|rename|replace|truncate|update)|Innodb_(lsn_current|redo_log_current_lsn|os_log_written)$|Uptime$)'"
    }

    fn recipe(&self, session: &mut Session) -> Result<Recipe, Failure> {
        let creation = session.values("SELECT CONCAT('CHARACTER SET ', QUOTE(@@character_set_database), ' COLLATE ', QUOTE(@@collation_database))")?;
        let (mut recipe, mut size) =
            (Recipe { creation: creation.concat(), ..Recipe::default() }, 0);
        for row in session.rows("SELECT table_name, table_type, engine, data_length, table_comment FROM information_schema.tables WHERE table_schema = DATABASE()")? {
            let [name, kind, engine, length, comment] = &row[..] else { continue };
            size += length.parse().unwrap_or(0);
            recipe.needs_locks |= kind == "BASE TABLE" && engine != "InnoDB" || size > QUICK_SIZE;
            if kind == "VIEW" && comment.contains("references invalid") {
                let query = session.rows(&format!("SHOW CREATE VIEW {}", quoted(name)))?.concat();
                recipe.broken_views.insert(name.clone(), query.get(1).cloned().unwrap_or_default());
            }
        }
        Ok(recipe)
    }

    /// With a row in each statement, a change to one row changes one line.
    fn dumper(&self, address: &Address, root: &Path, recipe: &Recipe) -> Result<Command, Failure> {
        const OPTIONS: &str = "--routines --events --hex-blob --no-tablespaces --skip-extended-insert --skip-add-locks --no-autocommit --skip-dump-date";
        // Each of the two programs passes over what only the other knows.
        const OF_ONE_MAKER: &str =
            "--loose-column-statistics=0 --loose-set-gtid-purged=OFF --loose-dump-history";
        if address.database.starts_with('-') {
            return Err(Failure::Other("its name would be taken for an option".to_owned()));
        }
        let mut command = command(&["mysqldump", "mariadb-dump"], address, root)?;
        command.args(OPTIONS.split(' ')).args(OF_ONE_MAKER.split(' '));
        command.arg(if recipe.needs_locks { "--lock-tables" } else { "--single-transaction" });
        command.args(
            recipe
                .broken_views
                .keys()
                .map(|view| format!("--ignore-table={}.{view}", address.database)),
        );
        command.arg(&address.database);
        Ok(command)
    }

    fn client(&self, address: &Address, root: &Path) -> Result<Command, Failure> {
        let mut command = command(&["mysql", "mariadb"], address, root)?;
        command
            .args(["--batch", "--binary-mode", "--comments", "--skip-reconnect"])
            .arg(format!("--database={}", address.database));
        Ok(command)
    }

    fn package(&self, _: Option<&mut Session>) -> String {
        "mysqldump and mysql, or MariaDB's: `apt install default-mysql-client`, or `brew install mysql-client`".to_owned()
    }

    fn hindrance(
        &self,
        address: &Address,
        now: &Summary,
        then: &Summary,
    ) -> Result<Option<String>, Failure> {
        let mut session = Session::beside(address, PATIENCE)?;
        let (own, grants) =
            (session.values("SELECT CURRENT_USER()")?.concat(), session.values("SHOW GRANTS")?);
        let has = |rights: &[&str]| {
            grants.iter().any(|grant| {
                grant.contains(" ON *.* ") && rights.iter().any(|right| grant.contains(right))
            })
        };
        let distrusts =
            session.values("SELECT @@log_bin AND NOT @@log_bin_trust_function_creators")? == ["1"];
        // If the load fails, what it has replaced is loaded again.
        for (name, section) in now.sections_unlike(then).chain(then.sections_unlike(now)) {
            if let Some(other) =
                section.definers.iter().find(|definer| **definer != own && !has(&MAY_SET_DEFINER))
            {
                return Ok(Some(format!(
                    "something in its {name} belongs to {other}; name the database with that account"
                )));
            }
            if section.has_function && distrusts && !has(&MAY_SET_DEFINER[..2]) {
                return Ok(Some(format!(
                    "this account may not make a function or trigger of its {name}; name it with one that has SUPER"
                )));
            }
        }
        let mut session = match Session::open(address, PATIENCE) {
            Err(Failure::NoSuchDatabase) => return Ok(None),
            session => session?,
        };
        let tables = tables(&mut session)?;
        Ok(lock(&mut session, &tables, "READ").err().map(|why| {
            format!(
                "a transaction has written to it and not committed, or it cannot be locked: {why}"
            )
        }))
    }

    fn replace(
        &self,
        address: &Address,
        root: &Path,
        load: Option<&Load>,
        check: Check,
    ) -> Result<(), Failure> {
        let (client, name) = (self.client(address, root)?, quoted(&address.database));
        let (nothing, mut session) =
            (Summary::default(), Session::open(address, PATIENCE_WITH_TABLES));
        let then = load.map_or(&nothing, |load| load.summary);
        if let (Err(Failure::NoSuchDatabase), Some(_)) = (&session, load) {
            check()?;
            Session::beside(address, PATIENCE)?
                .rows(&format!("CREATE DATABASE {name} {}", then.recipe.creation))?;
            session = Session::open(address, PATIENCE_WITH_TABLES);
        }
        let session = &mut session?;
        let now = drop_tables(session, then, check)?;
        session.rows("SET lock_wait_timeout = 60")?;
        let Some(Load { write, .. }) = load else {
            return session.rows(&format!("DROP DATABASE {name}")).map(drop);
        };
        if now.recipe.creation != then.recipe.creation {
            session.rows(&format!("ALTER DATABASE {name} {}", then.recipe.creation))?;
        }
        let mut unlike: BTreeSet<_> = now
            .sections_unlike(then)
            .chain(then.sections_unlike(&now))
            .map(|(section, _)| section)
            .collect();
        unlike.extend(
            now.recipe
                .broken_views
                .keys()
                .any(|view| !then.recipe.broken_views.contains_key(view))
                .then_some("views"),
        );
        unlike.iter().try_for_each(|section| drop_others(session, section, then))?;
        let mut client = Client::start(client)?;
        let fed = write(&mut Excerpt::new(unlike, &mut client.input));
        client.finish(fed.map_err(Failure::from))
    }
}

/// Drops those that are not as `then` has them, and returns how the database was. A check may need a dump, which
/// cannot get past the lock. So checksums say that nothing has changed since.
fn drop_tables(session: &mut Session, then: &Summary, check: Check) -> Result<Summary, Failure> {
    let tables = tables(session)?;
    if tables.is_empty() {
        return check();
    }
    let checksums = checksums(session, &tables)?;
    let (checked, now) = (session.rows(&checksums)?, check()?);
    let doomed = Vec::from_iter(
        now.sections_unlike(then)
            .filter_map(|(section, _)| section.strip_prefix("table ").map(quoted)),
    );
    if lock(session, &tables, "WRITE").is_err() {
        // Many drivers leave a transaction open after a query. One that has written nothing loses nothing by its end.
        lock(session, &tables, "READ")?;
        for id in session.values("SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND command = 'Sleep'")? {
            let _ = id.parse::<u64>().map(|id| session.rows(&format!("KILL {id}")));
        }
        lock(session, &tables, "WRITE")?;
    }
    if session.rows(&checksums)? != checked {
        return Err(Failure::Other("it was written to meanwhile".to_owned()));
    }
    if !doomed.is_empty() {
        session.rows(&format!("SET foreign_key_checks = 0; DROP TABLE {}", doomed.join(", ")))?;
    }
    session.rows("UNLOCK TABLES").map(|_| now)
}

/// The query for them. MariaDB's own checksum of a table with a stored generated column is another each time.
fn checksums(session: &mut Session, tables: &[String]) -> Result<String, Failure> {
    let mut generated = BTreeMap::<_, Vec<_>>::new();
    for row in session.rows(
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name IN \
         (SELECT table_name FROM information_schema.columns WHERE table_schema = DATABASE() AND extra LIKE '%STORED GENERATED%')",
    )? {
        if let [table, column] = &row[..] {
            generated.entry(quoted(table)).or_default().push(format!("IFNULL(CRC32({}), -1)", quoted(column)));
        }
    }
    let query = |table: &String| match generated.get(table) {
        Some(columns) => {
            format!("SELECT SUM(CRC32(CONCAT_WS(',', {}))) FROM {table}", columns.join(", "))
        }
        None => format!("CHECKSUM TABLE {table}"),
    };
    Ok(Vec::from_iter(tables.iter().map(query)).join("; "))
}

/// Drops what `section` is for, unless that is a table. A view that was broken `then` cannot be made again, and stays.
fn drop_others(session: &mut Session, section: &str, then: &Summary) -> Result<(), Failure> {
    let listed = match section {
        "views" => session.rows("SELECT 'VIEW', table_name FROM information_schema.views WHERE table_schema = DATABASE()")?,
        "events" => session.rows("SELECT 'EVENT', event_name FROM information_schema.events WHERE event_schema = DATABASE()")?,
        "routines" => session.rows("SELECT routine_type, routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()")?,
        _ => Vec::from_iter(section.strip_prefix("sequence ").map(|name| vec!["SEQUENCE".to_owned(), name.to_owned()])),
    };
    for row in listed {
        if let [kind, name] = &row[..]
            && !then.recipe.broken_views.contains_key(name)
        {
            session.rows(&format!("DROP {kind} IF EXISTS {}", quoted(name)))?;
        }
    }
    Ok(())
}

/// Each is quoted.
fn tables(session: &mut Session) -> Result<Vec<String>, Failure> {
    let names = session.values("SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')")?;
    Ok(names.iter().map(|name| quoted(name)).collect())
}

fn lock(session: &mut Session, tables: &[String], mode: &str) -> Result<(), Failure> {
    let locks = Vec::from_iter(tables.iter().map(|table| format!("{table} {mode}"))).join(", ");
    if tables.is_empty() {
        Ok(())
    } else {
        session.rows(&format!("SET lock_wait_timeout = 1; LOCK TABLES {locks}")).map(drop)
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn command(names: &[&str], address: &Address, root: &Path) -> Result<Command, Failure> {
    let mut command = programs::command(names, root)?;
    command.args(["--no-defaults", "--default-character-set=utf8mb4", "--max-allowed-packet=1G"]);
    match address.is_socket() {
        true => {
            command.args(["--protocol=socket".to_owned(), format!("--socket={}", address.host)])
        }
        false => command.args([
            "--protocol=tcp".to_owned(),
            format!("--host={}", address.way_in()),
            format!("--port={}", address.port),
        ]),
    };
    command.arg(format!("--user={}", address.user.as_deref().unwrap_or("root")));
    command.args(address.tls.iter().map(|(name, value)| format!("--loose-{name}={value}")));
    command.envs(address.password.iter().map(|password| ("MYSQL_PWD", password)));
    Ok(command)
}
