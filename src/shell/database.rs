//! Which database a framework would reset, as far as the project's settings tell.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::aim::Aim;
use super::arguments::Arguments;
use super::place::Place;
use super::stream::text_of;
use crate::server::{self, Address};

const VARIABLES: [&str; 3] = ["DATABASE_URL", "DB_CONNECTION", "SQLALCHEMY_DATABASE_URI"];
const STAGES: [&str; 4] = ["APP_ENV", "MIX_ENV", "NODE_ENV", "RAILS_ENV"];
const SETTINGS: [&str; 9] = [
    "alembic.ini",
    "config/database.yml",
    "config/dev.exs",
    "drizzle.config.js",
    "drizzle.config.ts",
    "knexfile.js",
    "knexfile.ts",
    "prisma/schema.prisma",
    "settings.py",
];
const FILES: [&str; 2] = ["sqlite", "file:"];
/// With one of these in it, a line works out a place outside the project.
const ELSEWHERE: [&str; 10] = [
    "~/",
    "home(",
    "homedir(",
    "Dir.home",
    "'HOME'",
    "\"HOME\"",
    "$HOME",
    ".HOME",
    "expanduser",
    "user_data_dir",
];
const SERVERS: [&str; 8] =
    ["libsql:", "mariadb", "mongodb", "mysql", "oracle", "pgsql", "postgres", "sqlserver"];

pub enum Database {
    /// One that tests make anew whenever they run.
    OfTests,
    /// With the paths that the settings give for it.
    File(Vec<PathBuf>),
    Other(Aim),
}

pub fn of(arguments: &Arguments, place: &Place, root: &Path) -> Database {
    let stages: Vec<_> = STAGES
        .iter()
        .filter(|name| place.has(name))
        .map(|name| place.variable(name))
        .chain(arguments.values("-e --env").cloned())
        .collect();
    let given: Vec<_> = VARIABLES
        .iter()
        .filter(|name| place.has(name))
        .map(|name| place.variable(name).outline())
        .filter(|value| !value.is_empty())
        .collect();
    if stages.iter().any(|stage| stage.is("test testing"))
        && given.iter().all(|url| url.contains("test"))
    {
        return Database::OfTests;
    }
    // The usual settings are not those that count.
    if stages.iter().any(|stage| !stage.is("dev development local test testing"))
        || arguments.has("-c --config --database --settings --url")
        || place.has("DJANGO_SETTINGS_MODULE")
    {
        return Database::Other(Aim::Unknown);
    }
    let lines = match &place.folder {
        Some(folder) if given.is_empty() => settings_in(folder),
        _ => given,
    };
    let names = |engines: &[&str]| {
        lines.iter().any(|line| engines.iter().any(|name| line.to_lowercase().contains(name)))
    };
    if !names(&FILES) || names(&SERVERS) {
        return Database::Other(aim(&lines, arguments, place, root).unwrap_or(Aim::Unknown));
    }
    let files: Vec<_> = lines.iter().filter_map(|line| Some((line, file_in(line)?))).collect();
    if files.iter().any(|(line, _)| ELSEWHERE.iter().any(|mark| line.contains(mark))) {
        return Database::Other(Aim::Unknown);
    }
    // Prisma starts from its own folder.
    let places = |path: PathBuf| {
        ["", "prisma"]
            .map(|start| place.folder.as_ref().map(|folder| folder.join(start).join(&path)))
    };
    Database::File(
        files
            .into_iter()
            .map(|(_, path)| path)
            .flat_map(places)
            .flatten()
            .filter(|path| path.is_file())
            .collect(),
    )
}

/// The path that a line of settings gives for a SQLite database, or its last part.
fn file_in(line: &str) -> Option<PathBuf> {
    if let Some((_, rest)) = line.split_once("sqlite:///").or(line.split_once("file:")) {
        return rest.split(['"', '\'', '?']).next().map(PathBuf::from);
    }
    let is_file = |word: &&str| {
        [".db", ".sqlite", ".sqlite3"].iter().any(|ending| word.ends_with(ending))
            && !word.contains(".backends.")
    };
    line.split(['"', '\'', ' ']).find(is_file).map(PathBuf::from)
}

/// `lines` are the settings. There is no aim if anything may lead elsewhere that cannot be made out.
fn aim(lines: &[String], arguments: &Arguments, place: &Place, root: &Path) -> Option<Aim> {
    const OVERRIDES: [&str; 6] =
        ["DB_HOST", "DB_PORT", "DB_DATABASE", "DB_NAME", "PGHOST", "PGDATABASE"];
    const REDIRECTIONS: &str = "--schema --connection --context --project --startup-project --repo -r --db-url --linked --knexfile --env-file -x --conn";
    let folder = place.folder.as_ref().filter(|folder| folder.starts_with(root))?;
    if !place.knows_all_variables
        || OVERRIDES.iter().any(|name| place.has(name))
        || arguments.has(REDIRECTIONS)
        || lines.iter().any(|line| leads_elsewhere(line))
    {
        return None;
    }
    let given = VARIABLES.iter().filter(|name| place.has(name)).map(|name| place.variable(name));
    let given = given
        .filter(|value| value.text() != Some(b""))
        .map(|value| Address::parse(str::from_utf8(value.text()?).ok()?).ok());
    // Of the variables that name one in parts, the lines have only the first.
    let in_settings =
        lines.iter().filter(|line| line.contains("://")).flat_map(|line| server::in_text(line));
    let in_files = BTreeSet::from([root, folder])
        .into_iter()
        .flat_map(server::in_env_files)
        .map(|(_, address)| address);
    given.chain(in_settings).chain(in_files).collect::<Option<_>>().map(Aim::Own)
}

/// Whether a line of settings has another engine, another machine, or a URL that is none of a server's.
fn leads_elsewhere(line: &str) -> bool {
    let line = line.to_lowercase();
    let (name, value) = line.split_once([':', '=']).unwrap_or_default();
    let (name, value) =
        (name.trim_matches(['"', '\'', ' ']), value.trim_matches(['"', '\'', ' ', ',']));
    let is_machine = !value.is_empty()
        && value.chars().all(|letter| letter.is_alphanumeric() || ".-".contains(letter));
    ["libsql:", "mongodb", "oracle", "sqlserver"].iter().any(|engine| line.contains(engine))
        || matches!(name, "host" | "hostname")
            && is_machine
            && !["localhost", "127.0.0.1"].contains(&value)
        || name.ends_with("database_url")
            && value.contains(':')
            && !value.contains('(')
            && !Address::is_meant(value)
}

/// The lines of the settings, less comments. Django keeps its settings in one of the project's packages.
fn settings_in(folder: &Path) -> Vec<String> {
    let packages = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .take(200)
        .map(|entry| entry.path().join("settings.py"));
    let files = SETTINGS.iter().map(|name| folder.join(name)).chain(packages);
    let mut lines = Vec::new();
    for text in files.filter_map(|file| text_of(&file)) {
        lines.extend(
            text.lines()
                .map(str::trim)
                .filter(|line| !line.starts_with(['#', '/']))
                .map(String::from),
        );
    }
    for text in
        [".env", ".env.local", "prisma/.env"].iter().filter_map(|name| text_of(&folder.join(name)))
    {
        let is_about_it = |line: &&str| {
            VARIABLES.iter().any(|name| line.trim_start_matches("export ").starts_with(name))
        };
        lines.extend(text.lines().filter(is_about_it).map(String::from));
    }
    lines
}
