//! A remote as its key shows it: catalogs, packs and lists of doomed packs.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use age::DecryptError;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::catalog::{CATALOGS, Catalog, DOOMED, FORMAT, History, MARKER, Rank};
use super::destination::Destination;
use super::s3::REQUESTS;
use super::storage::{Listed, Storage};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::turn::STORE_NAME;

/// Of a catalog or a list, once it is decoded.
const MAX_RECORD_SIZE: u64 = 256 << 20;
/// How often to list again while pushes keep replacing the catalogs that were listed.
pub const LISTINGS: usize = 10;

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
}

pub struct Vault<'a> {
    pub destination: &'a Destination,
    pub storage: Storage,
    threads: rayon::ThreadPool,
}

impl<'a> Vault<'a> {
    pub fn connect(destination: &'a Destination, may_create: bool) -> Result<Self> {
        let storage = Storage::connect(&destination.address, may_create)?;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(REQUESTS).build();
        let threads =
            threads.map_err(io::Error::other).doing("connect to it", destination.url())?;
        Ok(Self { destination, storage, threads })
    }

    /// The destination's folder of `kind`.
    pub fn folder(&self, kind: &str) -> String {
        format!("{kind}/{}", self.destination.key.disguise(&self.destination.name))
    }

    /// Runs `work`, whose parallel iterators then have a thread for each request.
    pub fn side_by_side<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.threads.install(work)
    }

    /// Fails unless the key and the format are right. Says whether anything was ever pushed here.
    pub fn check(&self) -> Result<bool> {
        let Some(Marker { format }) = self.read(MARKER)? else { return Ok(false) };
        if format > FORMAT {
            let why = format!("{}: it was written by a newer ckpt", self.destination.address);
            return Err(
                Error::new(ErrorCode::NewerFormat, why).hint("upgrade ckpt; nothing was changed")
            );
        }
        Ok(true)
    }

    /// The same, but an unused remote is taken for this key. Of two first pushes, one key wins.
    pub fn claim(&self) -> Result<()> {
        if self.check()? {
            return Ok(());
        }
        let seal = || {
            let mut sealed = self.destination.key.encrypt_to(Vec::new())?;
            encode(&Marker { format: FORMAT }, &mut sealed)?;
            sealed.finish()
        };
        self.storage.put_unless_taken(MARKER, seal().doing("encrypt it", MARKER)?)?;
        self.check().map(drop)
    }

    pub fn send(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let send = || {
            let mut sealed = self.destination.key.encrypt_to(self.storage.create(name))?;
            fill(&mut sealed)?;
            sealed.finish()
        };
        let upload = send().map_err(|cause| match cause.downcast::<Error>() {
            Ok(error) => error,
            Err(cause) => Error::io(STORE_NAME, "read it", &cause),
        });
        upload?.finish()
    }

    /// `None` if there is no such object.
    pub fn receive<T>(
        &self,
        name: &str,
        take: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Option<T>> {
        let Some(sealed) = self.storage.open(name)? else { return Ok(None) };
        let cause = match self.destination.key.decrypt_from(sealed) {
            Ok(mut plain) => match take(&mut plain) {
                Ok(taken) => return Ok(Some(taken)),
                Err(cause) => cause,
            },
            Err(DecryptError::Io(cause)) => cause,
            Err(DecryptError::NoMatchingKeys) if name == MARKER && !self.opens_a_catalog() => {
                return Err(self.destination.wrong_key());
            }
            Err(_) => io::ErrorKind::InvalidData.into(),
        };
        Err(match cause.downcast::<Error>() {
            Ok(error) => error,
            Err(cause) if is_damage(&cause) => self.damaged(name),
            Err(cause) => Error::io(STORE_NAME, "write to it", &cause),
        })
    }

    /// A marker with a damaged header looks as if it were another key's.
    fn opens_a_catalog(&self) -> bool {
        let listed = self.storage.list(CATALOGS).unwrap_or_default();
        listed.first().is_some_and(|first| matches!(self.catalog(&first.name), Ok(Some(_))))
    }

    pub fn damaged(&self, name: &str) -> Error {
        let why = format!("{}: the object {name} is damaged or missing", self.destination.address);
        Error::new(ErrorCode::Damaged, why).hint(match name {
            MARKER => "remove it; it holds no history, and is not needed for a pull",
            _ => "if a machine still has the project, remove that object and run `ckpt remote prune` there",
        })
    }

    pub fn write(&self, name: &str, record: &impl Serialize) -> Result<()> {
        self.send(name, |sink| encode(record, sink))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.receive(name, |plain| decode(plain))
    }

    pub fn catalog(&self, name: &str) -> Result<Option<Catalog>> {
        match self.read::<Catalog>(name)? {
            Some(catalog) if catalog.object != name => Err(self.damaged(name)),
            catalog => Ok(catalog),
        }
    }

    /// The catalogs in `folder`, last written first. They are not read.
    pub fn list_catalogs(&self, folder: &str) -> Result<Vec<Listed>> {
        let mut listed = self.storage.list(folder)?;
        listed.retain(|object| is_own_work(&object.name));
        listed.sort_by_cached_key(|object| Reverse(Rank::of(&object.name, object.written)));
        Ok(listed)
    }

    /// Every catalog in `folder`, newest first, and the names of those that are damaged.
    pub fn catalogs(&self, folder: &str) -> Result<(Vec<Catalog>, Vec<String>)> {
        let mut read = std::collections::HashMap::new();
        for _ in 0..LISTINGS {
            let listed = self.list_catalogs(folder)?;
            let names: Vec<_> = listed.iter().map(|object| object.name.clone()).collect();
            let unread = names.par_iter().filter(|name| !read.contains_key(*name));
            let more: Vec<_> = self
                .side_by_side(|| unread.map(|name| (name.clone(), self.catalog(name))).collect());
            for (name, outcome) in more {
                match outcome {
                    Ok(None) => {}
                    Err(error) if error.code() != ErrorCode::Damaged => return Err(error),
                    outcome => drop(read.insert(name, outcome.ok().flatten())),
                }
            }
            if names.iter().all(|name| read.contains_key(name)) {
                let (mut whole, mut damaged) = (Vec::new(), Vec::new());
                for Listed { name, written, .. } in listed {
                    match read.remove(&name).flatten() {
                        Some(catalog) => whole.push((catalog.rank(written), catalog)),
                        None => damaged.push(name),
                    }
                }
                whole.sort_by(|a, b| b.0.cmp(&a.0));
                return Ok((whole.into_iter().map(|(_, catalog)| catalog).collect(), damaged));
            }
        }
        Err(self.kept_changing())
    }

    pub fn kept_changing(&self) -> Error {
        let why = format!("{}: other machines kept changing it", self.destination.address);
        Error::new(ErrorCode::ChangedMeanwhile, why).hint("run the command again")
    }

    pub fn lists_of_doomed(&self) -> Result<BTreeSet<String>> {
        let listed = self.storage.list(&self.folder(DOOMED))?.into_iter();
        Ok(listed.map(|object| object.name).filter(|name| is_own_work(name)).collect())
    }

    /// Nothing, if the list is gone: then its prune is long over.
    pub fn doomed_by(&self, list: &str) -> Result<Vec<String>> {
        Ok(self.read(list)?.unwrap_or_default())
    }
}

/// The histories of every name, newest first.
pub fn list(destination: &Destination) -> Result<Report<History>> {
    let vault = Vault::connect(destination, false)?;
    vault.check()?;
    let (catalogs, damaged) = vault.catalogs(CATALOGS)?;
    let (current, _) = split_off_replaced(catalogs);
    Ok(Report {
        files: current.iter().map(|catalog| catalog.describe(&current)).collect(),
        errors: damaged.iter().map(|name| vault.damaged(name)).collect(),
    })
}

/// Returns the catalogs that are current, and those that one of these has replaced.
pub fn split_off_replaced(catalogs: Vec<Catalog>) -> (Vec<Catalog>, Vec<Catalog>) {
    let replaced: BTreeSet<_> = catalogs.iter().flat_map(|it| it.replaces.clone()).collect();
    catalogs.into_iter().partition(|catalog| !replaced.contains(&catalog.object))
}

/// File managers and sync tools leave files of their own in a folder.
pub fn is_own_work(name: &str) -> bool {
    name.split('/').skip(1).all(|part| part.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_damage(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
}

fn encode(record: &impl Serialize, sink: &mut dyn Write) -> io::Result<()> {
    zstd::stream::copy_encode(&serde_json::to_vec(record)?[..], sink, 0)
}

pub fn decode<T: DeserializeOwned>(source: impl Read) -> io::Result<T> {
    let (mut compressed, mut json) = (Vec::new(), Vec::new());
    source.take(MAX_RECORD_SIZE).read_to_end(&mut compressed)?;
    let decoded = zstd::Decoder::new(&compressed[..])?.take(MAX_RECORD_SIZE).read_to_end(&mut json);
    let record = decoded.ok().and_then(|_| serde_json::from_slice(&json).ok());
    record.ok_or_else(|| io::ErrorKind::InvalidData.into())
}
