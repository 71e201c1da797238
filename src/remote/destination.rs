//! Which remote a project has, under what name, and with which key.
//!
//! None of it is ever read from a file inside the project. A cloned repository or an agent could
//! otherwise have the project's secrets sent to a place of its own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::key::Key;
use crate::disk::{Dir, Lock, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Project, root, stores};
use crate::sys::text_variable;
use crate::text;
use crate::turn::{self, Access, STORE_NAME, Transaction};

pub const URL_VARIABLE: &str = "CKPT_REMOTE";
const KEY_VARIABLE: &str = "CKPT_KEY";
/// In the folder of stores, so one key serves all of a user's projects.
const KEY_FILE: &str = "key";
/// In the project's store.
const CHOICE_FILE: &str = "remote.json";
const MAX_NAME_CHARS: usize = 200;

/// What `set` or a pull has noted for a project.
#[derive(Default, Serialize, Deserialize)]
pub struct Choice {
    pub url: Option<String>,
    pub name: Option<String>,
}

impl Choice {
    pub fn of(store: &Dir) -> Result<Self> {
        let Some(bytes) = store.read(CHOICE_FILE).doing("read it", CHOICE_FILE)? else {
            return Ok(Self::default());
        };
        serde_json::from_slice(&bytes).map_err(|_| {
            Error::new(ErrorCode::Damaged, "the note of this project's remote is damaged")
                .hint("run `ckpt remote set URL` again")
        })
    }

    pub fn save(&self, store: &Dir) -> Result<()> {
        let save = || {
            Staged::holding(store, &serde_json::to_vec(self)?, 0o600)?
                .publish(store, CHOICE_FILE)?;
            store.sync()
        };
        save().doing("write to it", STORE_NAME)
    }
}

#[derive(Clone)]
pub struct Destination {
    pub(super) address: Address,
    pub name: String,
    pub(super) key: Key,
    key_source: KeySource,
    /// The URL as it was given to `set`, if that is where it comes from.
    pub(super) chosen_url: Option<String>,
}

#[derive(Clone)]
pub enum KeySource {
    Variable,
    File(PathBuf),
    /// `set` has just made it.
    NewFile(PathBuf),
}

impl Destination {
    /// `None` if the project has no remote.
    pub fn of(project: &Project) -> Result<Option<Self>> {
        let store = turn::find_store(project)?;
        let choice = store.as_ref().map(Choice::of).transpose()?.unwrap_or_default();
        let (address, chosen_url) = match (text_variable(URL_VARIABLE), choice.url) {
            (Some(url), _) => {
                let address = url.parse::<Address>();
                (address.map_err(|error| error.explained(format!("in {URL_VARIABLE}")))?, None)
            }
            (None, Some(url)) => {
                require_outside(project, &turn::store_folder(project)?, STORE_NAME)?;
                (url.parse()?, Some(url))
            }
            (None, None) => return Ok(None),
        };
        let (key, key_source) = find_key()?.ok_or_else(|| {
            Error::new(ErrorCode::BadKey, format!("{address}: there is no key for it")).hint(
                format!("set {KEY_VARIABLE} to its key; for an unused remote, `ckpt remote keygen` makes one"),
            )
        })?;
        let name = choice.name.unwrap_or_else(|| name_of_folder(project));
        Ok(Some(Self { address, name, key, key_source, chosen_url }))
    }

    pub fn required(project: &Project) -> Result<Self> {
        Self::of(project)?.ok_or_else(|| {
            let set = project.command("remote set URL");
            Error::new(ErrorCode::NoRemote, "no remote is set")
                .hint(format!("run `{set}`, or set {URL_VARIABLE} and {KEY_VARIABLE}"))
        })
    }

    pub fn url(&self) -> String {
        self.address.to_string()
    }

    pub fn key_source(&self) -> &KeySource {
        &self.key_source
    }

    /// Differs if the remote, the name or the key does.
    pub(super) fn fingerprint(&self) -> String {
        let server = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].map(text_variable);
        let server = server.into_iter().flatten().next();
        let server = server.filter(|_| matches!(self.address, Address::Bucket { .. }));
        self.key.disguise(&format!(
            "{}\n{}\n{}",
            server.unwrap_or_default(),
            self.address,
            self.name
        ))
    }

    /// What has to hold before anything of `project` is sent.
    pub(super) fn require_apart_from(&self, project: &Project) -> Result<()> {
        if let Address::Folder(folder) = &self.address {
            require_outside(project, folder, "the remote")?;
        }
        match &self.key_source {
            KeySource::Variable => Ok(()),
            KeySource::File(file) | KeySource::NewFile(file) => {
                require_outside(project, file, "the key")
            }
        }
    }

    pub(super) fn wrong_key(&self) -> Error {
        let source = match &self.key_source {
            KeySource::Variable => KEY_VARIABLE.to_owned(),
            KeySource::File(file) | KeySource::NewFile(file) => file.display().to_string(),
        };
        let why =
            format!("{}: wrong key: it was not written with the one in {source}", self.address);
        Error::new(ErrorCode::BadKey, why)
            .hint(format!("set {KEY_VARIABLE} to its key, or use another prefix or folder"))
    }
}

/// It does not reach for the network. Makes a key if there is none.
pub fn set(project: &Project, url: &str, name: Option<String>) -> Result<Destination> {
    let address: Address = url.parse()?;
    if name.as_ref().is_some_and(|name| name.is_empty() || name.chars().count() > MAX_NAME_CHARS) {
        return Err(Error::usage(format!("a name has 1 to {MAX_NAME_CHARS} characters")));
    }
    require_outside(project, &turn::store_folder(project)?, STORE_NAME)?;
    if let Address::Folder(folder) = &address {
        require_outside(project, folder, "the remote")?;
    }
    let store = Transaction::create(project, Access::Write).map_err(|error| {
        error.hint(format!("to list or pull from here, set {URL_VARIABLE} and {KEY_VARIABLE}"))
    })?;
    let (key, key_source) = find_key()?.map_or_else(make_key, Ok)?;
    let name = name.or_else(|| Choice::of(&store.dir).ok()?.name);
    let name = name.unwrap_or_else(|| name_of_folder(project));
    let chosen_url = Some(url.to_owned());
    Choice { url: chosen_url.clone(), name: Some(name.clone()) }.save(&store.dir)?;
    if text_variable(URL_VARIABLE)
        .is_some_and(|other| other.parse().ok().as_ref() != Some(&address))
    {
        project.warn(format!("{URL_VARIABLE} names another remote, and wins wherever it is set"));
    }
    Ok(Destination { address, name, key, key_source, chosen_url })
}

/// Says whether a remote had been set. What was pushed stays there.
pub fn unset(project: &Project) -> Result<bool> {
    if text_variable(URL_VARIABLE).is_some() {
        project.warn(format!("{URL_VARIABLE} is set, so pushes go on wherever it is"));
    }
    let Some(store) = Transaction::open(project, Access::Write)? else { return Ok(false) };
    let was_set = Choice::of(&store.dir).map_or(true, |choice| choice.url.is_some());
    let name = Choice::of(&store.dir).ok().and_then(|choice| choice.name);
    Choice { url: None, name }.save(&store.dir).map(|()| was_set)
}

fn name_of_folder(project: &Project) -> String {
    text::from_bytes(project.root().file_name().unwrap_or_default().as_encoded_bytes())
}

fn require_outside(project: &Project, path: &Path, what: &str) -> Result<()> {
    // The home folder is no project, though a command that runs there takes it for the root.
    if root::is_too_wide(project.root()) || project.locate(path).is_err() {
        return Ok(());
    }
    let why = format!("{}: {what} is inside the project, so no remote is used", path.display());
    Err(Error::new(ErrorCode::Blocked, why)
        .hint("keep the remote and CKPT_HOME outside the project"))
}

fn find_key() -> Result<Option<(Key, KeySource)>> {
    let parse = |text: &str, source: &dyn std::fmt::Display| {
        Key::find_in(text).ok_or_else(|| {
            Error::new(ErrorCode::BadKey, format!("{source} does not hold a whole key")).hint(
                "a key is the line from `ckpt remote keygen`, which starts with AGE-SECRET-KEY-1",
            )
        })
    };
    if let Some(text) = text_variable(KEY_VARIABLE) {
        return Ok(Some((parse(&text, &KEY_VARIABLE)?, KeySource::Variable)));
    }
    let Some(file) = stores::home().map(|home| home.join(KEY_FILE)).filter(|file| file.exists())
    else {
        return Ok(None);
    };
    let bytes = std::fs::read(&file).doing("read it", file.display())?;
    let text = text::decode(&bytes).unwrap_or_else(|_| bytes.to_str_lossy());
    Ok(Some((parse(&text, &file.display())?, KeySource::File(file))))
}

/// A key is never replaced, so of two commands that both make one, the second takes the first's.
fn make_key() -> Result<(Key, KeySource)> {
    let home = stores::home().unwrap_or_default();
    let (file, key) = (home.join(KEY_FILE), Key::generate());
    let dir = Dir::open(&home).doing("open it", home.display())?;
    let lock = Lock::exclusive_named(&dir, "key.lock", Duration::MAX);
    let _lock = lock.doing("lock it", file.display())?;
    if let Some(found) = find_key()? {
        return Ok(found);
    }
    let write = || {
        let line = format!("{}\n", key.reveal());
        Staged::holding(&dir, line.as_bytes(), 0o600)?.publish(&dir, KEY_FILE)?;
        dir.sync()
    };
    write().doing("write it", file.display())?;
    Ok((key, KeySource::NewFile(file)))
}
