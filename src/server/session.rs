//! ckpt's own connection to a server.

use std::time::{Duration, Instant};
use std::{env, fmt, io};

use sqlx::mysql::{MySqlConnectOptions, MySqlConnection, MySqlDatabaseError};
use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Row};
use tokio::runtime::{Builder, Runtime};

use super::address::{Address, Flavour};

/// A server logs a connection that just breaks off.
const TIME_TO_LEAVE: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    NoSuchDatabase,
    /// Nothing listens there, or it has stopped doing so.
    Down,
    Slow,
    Other(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSuchDatabase => "its server has no such database",
            Self::Down => "its server is down",
            Self::Slow => "its server did not answer in time",
            Self::Other(why) => why,
        })
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::Io(cause) if cause.kind() != io::ErrorKind::PermissionDenied => Self::Down,
            sqlx::Error::Database(said) => {
                let number =
                    said.try_downcast_ref::<MySqlDatabaseError>().map(MySqlDatabaseError::number);
                match (said.code().as_deref(), number) {
                    (Some("3D000"), None) | (_, Some(1049)) => Self::NoSuchDatabase,
                    // It is starting or stopping.
                    (Some("57P01" | "57P02" | "57P03"), _) | (_, Some(1053)) => Self::Down,
                    _ => Self::Other(said.message().to_owned()),
                }
            }
            other => Self::Other(other.to_string()),
        }
    }
}

enum Link {
    Postgres(PgConnection),
    Mysql(MySqlConnection),
}

/// Its fields are taken only as it is dropped.
pub struct Session {
    runtime: Option<Runtime>,
    link: Option<Link>,
    deadline: Instant,
}

impl Session {
    /// All that is asked of it has to be over within `patience`.
    pub fn open(address: &Address, patience: Duration) -> Result<Self, Failure> {
        Self::to(address, Some(&address.database), patience)
    }

    /// For creating or dropping the database. PostgreSQL has one for that purpose.
    pub fn beside(address: &Address, patience: Duration) -> Result<Self, Failure> {
        let own = if address.database == "postgres" { "template1" } else { "postgres" };
        Self::to(address, (address.flavour == Flavour::Postgres).then_some(own), patience)
    }

    fn to(address: &Address, database: Option<&str>, patience: Duration) -> Result<Self, Failure> {
        let runtime = Some(Builder::new_current_thread().enable_all().build()?);
        let mut session = Self { runtime, link: None, deadline: Instant::now() + patience };
        let link = wait(&session.runtime, session.deadline, async {
            Ok(match address.flavour {
                Flavour::Postgres => {
                    Link::Postgres(for_postgres(address, database)?.connect().await?)
                }
                Flavour::Mysql => Link::Mysql(for_mysql(address, database)?.connect().await?),
            })
        })?;
        session.link = Some(link);
        Ok(session)
    }

    /// The rows of all statements in `sql`, as text. NULL is empty.
    pub fn rows(&mut self, sql: &str) -> Result<Vec<Vec<String>>, Failure> {
        let query = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        let Self { runtime, link, deadline } = self;
        wait(runtime, *deadline, async {
            match link.as_mut().ok_or(Failure::Down)? {
                Link::Postgres(link) => query.fetch_all(link).await?.iter().map(as_text).collect(),
                Link::Mysql(link) => query.fetch_all(link).await?.iter().map(as_text).collect(),
            }
        })
    }

    /// Each value in each row.
    pub fn values(&mut self, sql: &str) -> Result<Vec<String>, Failure> {
        Ok(self.rows(sql)?.concat())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let link = self.link.take();
        let _ = wait(&self.runtime, Instant::now() + TIME_TO_LEAVE, async {
            match link.ok_or(Failure::Down)? {
                Link::Postgres(link) => Ok(link.close().await?),
                Link::Mysql(link) => Ok(link.close().await?),
            }
        });
        // Otherwise it would wait for a host's name to be looked up.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn wait<T>(
    runtime: &Option<Runtime>,
    deadline: Instant,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let in_time = async { tokio::time::timeout_at(deadline.into(), work).await };
    runtime.as_ref().ok_or(Failure::Down)?.block_on(in_time).map_err(|_| Failure::Slow)?
}

fn as_text<R: Row>(row: &R) -> Result<Vec<String>, Failure>
where
    usize: sqlx::ColumnIndex<R>,
    for<'r> Option<String>: sqlx::Decode<'r, R::Database>,
{
    (0..row.len())
        .map(|at| Ok(row.try_get_unchecked::<Option<String>, _>(at)?.unwrap_or_default()))
        .collect()
}

/// The options take what they can from a URL, and only that way do they look for a password in `~/.pgpass`.
fn for_postgres(address: &Address, database: Option<&str>) -> Result<PgConnectOptions, Failure> {
    if env::var_os("PGHOSTADDR").is_some() {
        return Err(Failure::Other(
            "PGHOSTADDR is set, and would lead to another server".to_owned(),
        ));
    }
    let place = [
        ("host", address.way_in()),
        ("port", &address.port.to_string()),
        ("dbname", database.unwrap_or_default()),
    ];
    let account = [("user", &address.user), ("password", &address.password)];
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(place).extend_pairs(&address.tls).append_pair("application_name", "ckpt");
    query.extend_pairs(account.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
    Ok(format!("postgres://?{}", query.finish()).parse()?)
}

fn for_mysql(address: &Address, database: Option<&str>) -> Result<MySqlConnectOptions, Failure> {
    let tls =
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&address.tls).finish();
    let mut options =
        format!("mysql://localhost?{tls}").parse::<MySqlConnectOptions>()?.port(address.port);
    options = if address.is_socket() {
        options.socket(&address.host)
    } else {
        options.host(address.way_in())
    };
    options = address.user.iter().fold(options, |options, user| options.username(user));
    options = address.password.iter().fold(options, |options, password| options.password(password));
    Ok(database.into_iter().fold(options, MySqlConnectOptions::database))
}
