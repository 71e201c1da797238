//! Where a database is, and how to get in.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use percent_encoding::{
    AsciiSet, NON_ALPHANUMERIC, PercentEncode, percent_decode_str, utf8_percent_encode,
};
use serde::{Deserialize, Serialize};

use crate::disk::RelPath;

const LOOPBACK: &str = "localhost";
const USUAL_SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];
const TLS_SETTINGS: [&str; 6] =
    ["sslmode", "sslrootcert", "sslcert", "sslkey", "ssl-mode", "ssl-ca"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flavour {
    Postgres,
    /// MariaDB too.
    Mysql,
}

/// This is part of the stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub flavour: Flavour,
    /// A machine, or a socket's path, which for PostgreSQL is that of its folder. Empty for the usual one.
    pub host: String,
    pub port: u16,
    pub database: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub tls: BTreeMap<String, String>,
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url())
    }
}

impl Flavour {
    /// Frameworks add their driver, as in `postgresql+psycopg`.
    pub fn called(scheme: &str) -> Option<Self> {
        match &*scheme.split('+').next()?.to_lowercase() {
            "postgres" | "postgresql" | "postgis" | "pgsql" => Some(Self::Postgres),
            "mysql" | "mysql2" | "mariadb" => Some(Self::Mysql),
            _ => None,
        }
    }

    fn usual_port(self) -> u16 {
        if self == Self::Postgres { 5432 } else { 3306 }
    }
}

impl Address {
    pub fn new(flavour: Flavour, database: &str) -> Self {
        Self {
            flavour,
            host: String::new(),
            port: flavour.usual_port(),
            database: database.to_owned(),
            user: None,
            password: None,
            tls: BTreeMap::new(),
        }
    }

    /// Whether `text` is meant as one, however well it is formed.
    pub fn is_meant(text: &str) -> bool {
        text.split_once("://").is_some_and(|(scheme, _)| Flavour::called(scheme.trim()).is_some())
    }

    /// An error has none of `url` in it, which may hold a password anywhere.
    pub fn parse(url: &str) -> Result<Self, &'static str> {
        let (flavour, rest) = url
            .trim()
            .split_once("://")
            .and_then(|(scheme, rest)| Some((Flavour::called(scheme)?, rest)))
            .ok_or("it does not start with postgres:// or mysql://")?;
        // People paste passwords as they are, with `@`, `/`, `?` or `#` in them.
        let is_before_host = |at: &usize| {
            rest[*at..].split(['?', '&']).next().is_some_and(|next| next.contains('/'))
        };
        let is_before_path_and_query = |at: &usize| {
            let before = &rest[..*at];
            !before.contains('/')
                && before.split_once('?').is_none_or(|(_, query)| !query.contains('='))
        };
        let marks = || rest.rmatch_indices('@').map(|(at, _)| at);
        let at = marks().find(is_before_host).or_else(|| marks().find(is_before_path_and_query));
        let (account, rest) = match at {
            Some(at) => (&rest[..at], &rest[at + 1..]),
            None => ("", rest),
        };
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (server, database) = place.split_once('/').unwrap_or((place, ""));
        let (host, port) =
            server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));

        let mut address = Self::new(flavour, "");
        let parts = [
            ("host", host),
            ("port", port),
            ("dbname", database),
            ("user", user),
            ("password", password),
        ];
        let parts = Vec::from_iter(
            parts.into_iter().chain(query.split('&').filter_map(|pair| pair.split_once('='))),
        );
        if !parts.iter().any(|&(name, value)| name == "dbname" && !value.is_empty()) {
            return Err("it names no database after the host");
        }
        for (name, value) in parts {
            address.set(
                name,
                &percent_decode_str(value).decode_utf8().map_err(|_| "it is not UTF-8 text")?,
            )?;
        }
        Ok(address)
    }

    /// `name` is as in a URL's query. What only a framework understands is passed over.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        match name {
            _ if value.is_empty() => {}
            _ if value.contains('\0') => return Err("it has a NUL in it"),
            "host" | "hostaddr" | "socket" | "unix_socket" => {
                let host = value.trim_start_matches('[').trim_end_matches(']');
                let is_machine =
                    host.chars().all(|letter| letter.is_alphanumeric() || "._-:".contains(letter));
                self.host = match () {
                    () if value.starts_with('/') => value.trim_end_matches('/').to_owned(),
                    () if is_machine => host.to_lowercase(),
                    () => return Err("its host is not one machine or socket"),
                };
            }
            "port" => self.port = value.parse().map_err(|_| "its port is not a number")?,
            "dbname" => self.database = value.to_owned(),
            "user" => self.user = Some(value.to_owned()),
            "password" => self.password = Some(value.to_owned()),
            _ if TLS_SETTINGS.contains(&name) => {
                drop(self.tls.insert(name.to_owned(), value.to_owned()))
            }
            _ => {}
        }
        Ok(())
    }

    /// What checkpoints and reports call it: a URL with no account, the same however the address was spelled.
    pub fn name(&self) -> RelPath {
        let host = if self.is_loopback() { LOOPBACK } else { &self.host };
        RelPath::of_server(
            &Self {
                host: host.to_owned(),
                port: self.port,
                ..Self::new(self.flavour, &self.database)
            }
            .url(),
        )
    }

    /// All of it but the password.
    pub fn url(&self) -> String {
        let Self { flavour, host, port, database, user, tls, .. } = self;
        let (scheme, socket) =
            if *flavour == Flavour::Postgres { ("postgres", "host") } else { ("mysql", "socket") };
        let account = user.as_ref().map(|user| format!("{}@", escaped(user))).unwrap_or_default();
        let mut query = Vec::from_iter(
            tls.iter().map(|(name, value)| format!("{name}={}", escaped_path(value))),
        );
        let server = match () {
            () if self.is_socket() || host.is_empty() => {
                query.extend(self.is_socket().then(|| format!("{socket}={}", escaped_path(host))));
                query.extend((*port != flavour.usual_port()).then(|| format!("port={port}")));
                String::new()
            }
            () if host.contains(':') => format!("[{host}]:{port}"),
            () => format!("{host}:{port}"),
        };
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{scheme}://{account}{server}/{}{mark}{}", escaped(database), query.join("&"))
    }

    pub fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }

    fn is_loopback(&self) -> bool {
        [LOOPBACK, "127.0.0.1", "::1"].contains(&&*self.host)
    }

    /// As far as an address tells. A port on loopback may be a tunnel.
    pub fn seems_local(&self) -> bool {
        self.is_loopback() || self.is_socket() || self.host.is_empty()
    }

    /// The host to connect to, which is never left to a client's environment.
    pub(super) fn way_in(&self) -> &str {
        let has_socket =
            |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{}", self.port)).exists();
        match (&*self.host, self.flavour) {
            ("", Flavour::Postgres) => {
                USUAL_SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or(LOOPBACK)
            }
            ("", Flavour::Mysql) => LOOPBACK,
            (host, _) => host,
        }
    }

    /// Two servers cannot both have a port on loopback, and one that has it has the usual socket too.
    pub fn has_server_of(&self, other: &Self) -> bool {
        let is_usual = |address: &Self| {
            address.is_loopback()
                || address.host.is_empty()
                || USUAL_SOCKET_FOLDERS.contains(&&*address.host)
        };
        (self.flavour, self.port) == (other.flavour, other.port)
            && (self.host == other.host || is_usual(self) && is_usual(other))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.has_server_of(other) && self.database == other.database
    }
}

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

pub(super) fn escaped(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}

fn escaped_path(path: &str) -> PercentEncode<'_> {
    const IN_PATH: &AsciiSet = &ESCAPED.remove(b'/');
    utf8_percent_encode(path, IN_PATH)
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a test fails by panicking")]
mod tests {
    use super::*;

    #[test]
    fn a_url_has_one_name_however_it_is_spelled() {
        for (url, name, password) in [
            ("postgres://app:s3@localhost/shop", "postgres://localhost:5432/shop", Some("s3")),
            (
                " postgresql+psycopg://app@127.0.0.1:5432/shop?schema=public\n",
                "postgres://localhost:5432/shop",
                None,
            ),
            (
                "postgres://app:p@s/s?#@[::1]:6543/shop",
                "postgres://localhost:6543/shop",
                Some("p@s/s?#"),
            ),
            (
                "postgres://app:a%40b@DB.example/my%20shop",
                "postgres://db.example:5432/my%20shop",
                Some("a@b"),
            ),
            (
                "postgres://app@/shop?host=/run/pg/&port=5433&password=x",
                "postgres:///shop?host=/run/pg&port=5433",
                Some("x"),
            ),
            ("postgres://%2Frun%2Fpg/shop", "postgres:///shop?host=/run/pg", None),
            ("postgres:///shop", "postgres:///shop", None),
            (
                "postgres://app:s?3@localhost?dbname=shop&user=a@b",
                "postgres://localhost:5432/shop",
                Some("s?3"),
            ),
            (
                "mysql2://root:@localhost/shop?socket=/run/my.sock",
                "mysql:///shop?socket=/run/my.sock",
                None,
            ),
            ("mariadb://localhost/shop?user=a@b", "mysql://localhost:3306/shop", None),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!(
                (&*address.name().to_string(), address.password.as_deref()),
                (name, password)
            );
            assert_eq!(Address::parse(name).unwrap().name(), address.name());
            assert!(
                Address::parse(&address.url()).unwrap() == Address { password: None, ..address }
            );
        }
    }

    #[test]
    fn a_url_that_is_not_one_database_is_refused() {
        for (url, why) in [
            ("sqlite:///shop.db", "does not start"),
            ("postgres://app:secret@localhost", "no database"),
            ("postgres://localhost:port/shop", "not a number"),
            ("postgres://one,two/shop", "not one machine"),
            ("mysql://localhost/a%00b", "NUL"),
        ] {
            assert!(Address::parse(url).err().unwrap().contains(why), "{url}");
        }
    }
}
