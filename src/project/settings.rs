//! `.ckpt.toml`.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Deserializer, de::Error as _};

use super::policy::{Glob, Policy};
use super::units::{Bytes, Seconds};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::text;

pub const FILE: &str = ".ckpt.toml";

/// Rule and settings files are read whole, on every command.
const MAX_CONFIG_SIZE: u64 = 1 << 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Copies in a bucket. A rollback needs two: its target and its safety copy.
    #[serde(deserialize_with = "at_least::<2, _>")]
    pub keep: usize,
    pub max_tabular_size: Bytes,
    /// If the user has set it, it keeps files out of data too.
    #[serde(rename = "max_file_size")]
    pub chosen_file_size: Option<Bytes>,
    pub turns: TurnSettings,
    pub run: RunSettings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    allow: Vec<Glob>,
    protect: Vec<Glob>,
    pub max_diagnostics_size: Bytes,
}

impl RunSettings {
    pub fn policy(&self) -> Policy {
        Policy::default().with(&self.allow, &self.protect)
    }
}

impl Default for RunSettings {
    fn default() -> Self {
        Self { allow: Vec::new(), protect: Vec::new(), max_diagnostics_size: Bytes(256 << 20) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TurnSettings {
    /// Turns per session, not counting those that changed nothing.
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub keep: usize,
    pub max_age: Seconds,
    pub max_size: Bytes,
    /// Whether hooks give buckets the edits that nobody snapped.
    pub journal: bool,
    /// Whether hooks hold a command that would destroy what cannot be saved.
    pub hold: bool,
    /// Whether hooks start a watcher where scans are slow.
    pub watch: bool,
    /// The budget for data and git's state. Zero turns both off.
    pub max_data_size: Bytes,
}

impl Default for TurnSettings {
    fn default() -> Self {
        Self {
            keep: 200,
            max_age: Seconds(30 * 86_400),
            max_size: Bytes(2 << 30),
            journal: true,
            hold: true,
            watch: true,
            max_data_size: Bytes(5 << 30),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            keep: 5,
            max_tabular_size: Bytes(1 << 20),
            chosen_file_size: None,
            turns: TurnSettings::default(),
            run: RunSettings::default(),
        }
    }
}

fn at_least<'de, const MIN: usize, D: Deserializer<'de>>(value: D) -> Result<usize, D::Error> {
    let number = i64::deserialize(value).ok().and_then(|number| usize::try_from(number).ok());
    number
        .filter(|&number| number >= MIN)
        .ok_or_else(|| D::Error::custom(format!("expected a whole number, at least {MIN}")))
}

impl Settings {
    pub fn max_file_size(&self) -> u64 {
        self.chosen_file_size.map_or(64 << 20, |size| size.0)
    }

    pub fn parse(source: &str) -> Result<Self> {
        toml::from_str(source).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = source.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            let quoted = source.lines().nth(line).unwrap_or_default().trim();
            invalid(FILE, format!("line {} (`{quoted:.80}`): {}", line + 1, error.message()))
        })
    }
}

pub fn invalid(file: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::BadSettings, format!("{file}: {cause}"))
        .hint(format!("correct {file}, then run the command again"))
}

/// A file at the root that configures ckpt; empty if there is none. It may be a symlink.
pub fn config_text(root: &Path, name: &str) -> Result<String> {
    let path = root.join(name);
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Ok(found) if !found.is_file() => Err(invalid(name, "it is not a file")),
        Ok(found) if found.len() > MAX_CONFIG_SIZE => Err(invalid(name, "it is over 1 MiB")),
        _ => {
            let bytes = fs::read(path).doing("read it", name)?;
            Ok(text::decode(&bytes).map_err(|cause| invalid(name, cause))?.into_owned())
        }
    }
}
