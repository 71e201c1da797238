//! What is done alike for each kind of server.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::address::{Address, Flavour};
use super::dump::sift;
use super::engine::{Check, Engine, Load, PATIENCE};
use super::mysql::Mysql;
use super::postgres::Postgres;
use super::programs::{complaint_in, listen};
use super::session::{Failure, Session};
use super::summary::{Recipe, Summary};

fn engine(address: &Address) -> &'static dyn Engine {
    match address.flavour {
        Flavour::Postgres => &Postgres,
        Flavour::Mysql => &Mysql,
    }
}

/// What a server says of a database, at little cost.
pub struct Sighting {
    /// While this is the same, so is the database.
    pub fingerprint: u64,
    /// It is asked for only if the fingerprint is new.
    pub recipe: Option<Recipe>,
}

pub fn sight(
    address: &Address,
    known: Option<u64>,
    patience: Duration,
) -> Result<Sighting, Failure> {
    let (engine, mut session) = (engine(address), Session::open(address, patience)?);
    let fingerprint = xxhash_rust::xxh3::xxh3_64(
        session.values(engine.fingerprint_query())?.join("\n").as_bytes(),
    );
    let recipe = (known != Some(fingerprint)).then(|| engine.recipe(&mut session)).transpose()?;
    Ok(Sighting { fingerprint, recipe })
}

/// What it prints is for [`sift`].
pub fn dump_command(address: &Address, root: &Path, recipe: &Recipe) -> Result<Command, Failure> {
    engine(address).dumper(address, root, recipe)
}

/// The hash, the size and the summary that a dump has, which is not kept.
pub fn identify(
    address: &Address,
    root: &Path,
    recipe: Recipe,
) -> Result<(blake3::Hash, u64, Summary), Failure> {
    let mut hasher = blake3::Hasher::new();
    let summary = dump_to(
        address,
        root,
        recipe,
        u64::MAX,
        &mut io::BufWriter::with_capacity(1 << 20, &mut hasher),
    )?;
    Ok((hasher.finalize(), hasher.count(), summary.unwrap_or_default()))
}

/// Fails as the start of a dump would.
pub fn try_dumping(address: &Address, root: &Path) -> Result<(), Failure> {
    let recipe = sight(address, None, PATIENCE)?.recipe.unwrap_or_default();
    dump_to(address, root, recipe, 256 << 20, &mut io::sink()).map(drop)
}

/// `None` if it has over `most` bytes.
fn dump_to(
    address: &Address,
    root: &Path,
    recipe: Recipe,
    most: u64,
    sink: &mut dyn Write,
) -> Result<Option<Summary>, Failure> {
    let recipe = Recipe { needs_locks: false, ..recipe };
    let mut child = dump_command(address, root, &recipe)?
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let said = listen(&mut child);
    let mut dump = BufReader::new(child.stdout.take().ok_or(Failure::Down)?).take(most);
    let (summary, is_cut) = (sift(address.flavour, &recipe, &mut dump, sink), dump.limit() == 0);
    drop(dump);
    child.wait()?;
    match summary? {
        None if !is_cut => Err(complaint_in(&said.join().unwrap_or_default())),
        summary => Ok(summary),
    }
}

/// What is wrong with the programs here, and what to install.
pub fn shortcoming(address: &Address, root: &Path) -> Option<(String, String)> {
    let (engine, mut session) = (engine(address), Session::open(address, PATIENCE).ok());
    let why = match engine
        .client(address, root)
        .and_then(|_| engine.dumper(address, root, &Recipe::default()))
    {
        Err(missing) => missing.to_string(),
        Ok(dumper) => {
            let version = Command::new(dumper.get_program()).arg("--version").output().ok()?.stdout;
            let version = String::from_utf8_lossy(&version);
            engine
                .is_too_old(&version, session.as_mut()?)
                .then(|| format!("{} is older than the server", version.trim()))?
        }
    };
    Some((why, engine.package(session.as_mut())))
}

/// Why the database cannot be replaced just now, with what to do about that.
pub fn hindrance(address: &Address, root: &Path, now: &Summary, then: &Summary) -> Option<String> {
    let engine = engine(address);
    if let Err(missing) = engine.client(address, root) {
        return Some(format!("{missing}; install {}", engine.package(None)));
    }
    engine.hindrance(address, now, then).unwrap_or_else(|failure| Some(failure.to_string()))
}

pub fn replace(
    address: &Address,
    root: &Path,
    load: Option<&Load>,
    check: Check,
) -> Result<(), Failure> {
    engine(address).replace(address, root, load, check)
}
