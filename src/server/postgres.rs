//! PostgreSQL. A dump is loaded in one transaction, over the database that is there, so that an app keeps its
//! connections, and the role needs no more than to own what it replaces.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use bstr::ByteSlice;

use super::address::Address;
use super::engine::{Check, Engine, Load, PATIENCE};
use super::postgres_dump::RESTRICT;
use super::programs::{self, Client};
use super::session::{Failure, Session};
use super::summary::{Recipe, Summary};

/// Creating or dropping a database waits for the disk.
const PATIENCE_WITH_FILES: Duration = Duration::from_secs(120);

/// Locks the tables against writers. Others can still read, and so can a dump.
const KEEP_WRITERS_OUT: &str = include_str!("postgres_lock.sql");
const RECIPE: &str = include_str!("postgres_recipe.sql");
const FORGET_SETTINGS: &str = include_str!("postgres_reset.sql");
const EMPTY: &str = include_str!("postgres_empty.sql");
const UNTRUSTED_EXTENSIONS: &str = "SELECT name FROM pg_catalog.pg_available_extension_versions \
    WHERE superuser AND NOT trusted AND current_setting('is_superuser') = 'off'";

pub struct Postgres;

impl Engine for Postgres {
    /// The snapshot moves with each transaction that writes, in any database. A sequence moves without one.
    fn fingerprint_query(&self) -> &'static str {
        "SELECT txid_current_snapshot(), extract(epoch FROM pg_postmaster_start_time()), \
         (SELECT sum(pg_sequence_last_value(seqrelid)) FROM pg_catalog.pg_sequence WHERE has_sequence_privilege(seqrelid, 'SELECT, USAGE') \
          AND (SELECT relpersistence <> 't' FROM pg_catalog.pg_class WHERE oid = seqrelid))"
    }

    fn recipe(&self, session: &mut Session) -> Result<Recipe, Failure> {
        let mut values = session.values(RECIPE)?.into_iter();
        Ok(Recipe {
            creation: values.next().unwrap_or_default(),
            settings: values.collect(),
            ..Recipe::default()
        })
    }

    fn dumper(&self, address: &Address, root: &Path, _: &Recipe) -> Result<Command, Failure> {
        let mut command = command("pg_dump", address, root)?;
        command.args(["--no-subscriptions", "--lock-wait-timeout=10s"]);
        Ok(command)
    }

    fn client(&self, address: &Address, root: &Path) -> Result<Command, Failure> {
        let mut command = command("psql", address, root)?;
        command.args([
            "--no-psqlrc",
            "--quiet",
            "--no-align",
            "--tuples-only",
            "--set=ON_ERROR_STOP=1",
        ]);
        Ok(command)
    }

    fn package(&self, session: Option<&mut Session>) -> String {
        match session.and_then(major_version) {
            Some(major) => format!(
                "pg_dump and psql {major} or later: `apt install postgresql-client-{major}`, or `brew install libpq`"
            ),
            None => "pg_dump and psql: `apt install postgresql-client`, or `brew install libpq`"
                .to_owned(),
        }
    }

    fn is_too_old(&self, version: &str, session: &mut Session) -> bool {
        let own = version
            .split(|letter: char| !letter.is_ascii_digit())
            .find_map(|number| number.parse::<u32>().ok());
        own.zip(major_version(session)).is_some_and(|(own, servers)| own < servers)
    }

    fn hindrance(
        &self,
        address: &Address,
        now: &Summary,
        then: &Summary,
    ) -> Result<Option<String>, Failure> {
        let (mut session, query) = match Session::open(address, PATIENCE) {
            Err(Failure::NoSuchDatabase) => (
                Session::beside(address, PATIENCE)?,
                "SELECT format('the role %I may not create databases; create it empty, and add --full', rolname) \
                 FROM pg_catalog.pg_roles WHERE rolname = current_user AND NOT (rolcreatedb OR rolsuper)",
            ),
            session => (
                session?,
                "SELECT format('its process %s has written, and not committed; end that transaction', pid) \
                 FROM pg_catalog.pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%' AND backend_xid IS NOT NULL \
                 UNION ALL SELECT format('%s belongs to %I; name the database with that role', c.oid::regclass, pg_get_userbyid(relowner)) \
                 FROM pg_catalog.pg_class c WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'S') AND relpersistence <> 't' \
                 AND NOT pg_has_role(relowner, 'USAGE') AND NOT EXISTS ( \
                   SELECT FROM pg_catalog.pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype IN ('e', 'a', 'i')) LIMIT 1",
            ),
        };
        let beyond_role = session.values(UNTRUSTED_EXTENSIONS)?;
        let mut lacking = then.extensions.difference(&now.extensions);
        let lacking = lacking.find(|name| beyond_role.contains(name)).map(|name| {
            format!("only a superuser can give it the extension {name} again; have one create that in it, and add --full --force")
        });
        Ok(session.values(query)?.pop().or(lacking))
    }

    fn replace(
        &self,
        address: &Address,
        root: &Path,
        load: Option<&Load>,
        check: Check,
    ) -> Result<(), Failure> {
        let name = format!("\"{}\"", address.database.replace('"', "\"\""));
        let run_beside =
            |sql: String| Session::beside(address, PATIENCE_WITH_FILES)?.rows(&sql).map(drop);
        let Some(Load { summary, write }) = load else {
            return check().and_then(|_| run_beside(format!("DROP DATABASE {name} WITH (FORCE)")));
        };
        if let Err(Failure::NoSuchDatabase) = Session::open(address, PATIENCE) {
            check()?;
            run_beside(format!("CREATE DATABASE {name} {}", summary.recipe.creation))?;
        }
        let mut client = Client::start(self.client(address, root)?)?;
        let mut feed = || {
            client.run(KEEP_WRITERS_OUT)?;
            if check()?.recipe.settings != summary.recipe.settings {
                client.run(
                    &[FORGET_SETTINGS.to_owned(), summary.recipe.settings.join("\n")].concat(),
                )?;
            }
            client.run(EMPTY)?;
            write(&mut Restricting { sink: &mut client.input, is_past_start: false })?;
            // Input that ends before this is rolled back.
            Ok(writeln!(client.input, "COMMIT;")?)
        };
        let fed = feed();
        client.finish(fed)
    }
}

/// All of the address goes by the environment, where a database's name is no more than that.
fn command(program: &str, address: &Address, root: &Path) -> Result<Command, Failure> {
    let mut command = programs::command(&[program], root)?;
    command
        .arg("--no-password")
        .env("PGHOST", address.way_in())
        .env("PGPORT", address.port.to_string());
    command.env("PGDATABASE", &address.database).env("PGCONNECT_TIMEOUT", "10");
    command.envs(address.user.iter().map(|user| ("PGUSER", user)));
    command.envs(address.password.iter().map(|password| ("PGPASSWORD", password)));
    command.envs(
        address.tls.iter().map(|(name, value)| (format!("PG{}", name.to_uppercase()), value)),
    );
    Ok(command)
}

fn major_version(session: &mut Session) -> Option<u32> {
    Some(session.values("SHOW server_version_num").ok()?.pop()?.parse::<u32>().ok()? / 10_000)
}

/// Gives psql a key that nothing in the dump can know. A dump's first write has its first lines.
struct Restricting<'a> {
    sink: &'a mut dyn Write,
    is_past_start: bool,
}

impl Write for Restricting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if std::mem::replace(&mut self.is_past_start, true) {
            return self.sink.write(bytes);
        }
        let restrict = format!("\\restrict {}\n", uuid::Uuid::new_v4().simple());
        let (start, rest) = bytes.split_at(bytes.len().min(100));
        self.sink.write_all(&start.replacen(RESTRICT, restrict, 1))?;
        self.sink.write_all(rest).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
