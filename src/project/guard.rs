//! Which files ckpt leaves alone, and why.

use std::collections::BTreeSet;
use std::fmt;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::gitignore::{self, Rules, Stack, ways_to};
use super::settings::{self, Settings};
use crate::disk::{Dir, RelPath};

pub const IGNORE_FILE: &str = ".ckptignore";
pub const CACHE_TAG: &str = "CACHEDIR.TAG";

const DEPENDENCIES: [&str; 4] = ["node_modules", "venv", ".venv", "__pycache__"];
const TABULAR: [&str; 3] = ["csv", "tsv", "jsonl"];
const MODELS: [&str; 7] = ["pt", "pth", "onnx", "safetensors", "ckpt", "gguf", "h5"];
const ARCHIVES: [&str; 9] = ["zip", "tar", "gz", "tgz", "bz2", "xz", "zst", "7z", "rar"];

/// Why a file was not saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Skip {
    /// A `.csv`, `.tsv` or `.jsonl` file over `max_tabular_size`.
    #[serde(rename = "exceeds_1mb_cap")]
    ExceedsTabularCap,
    /// A file over `max_file_size`.
    ExceedsSizeLimit,
    /// Model weights, by extension.
    Model,
    /// An archive, by extension.
    Archive,
    /// In a folder of installed packages, or one tagged as a cache.
    Dependency,
    /// Matched by `.ckptignore`.
    Ckptignore,
    /// Matched by a `.gitignore`.
    Gitignore,
    /// Belongs to version control or to ckpt itself.
    Reserved,
    /// A symlink met in a folder.
    Symlink,
    /// A socket, pipe or device.
    Special,
    /// It could not be read.
    Unreadable,
    /// Its content was removed by `ckpt purge`.
    Purged,
    /// It did not fit what is set aside for data, or for files outside the project.
    OverBudget,
    /// It is data that a hook had no time for, and left to be saved in the background.
    NotYetSaved,
    /// It is a database engine's folder, which only data can hold.
    Database,
    /// It is a database that changed while it was being copied.
    Torn,
    /// It is a database whose server was down.
    ServerDown,
    /// It is a database whose server was slow or refused, or whose dump failed.
    NotDumped,
    /// It is a placeholder of OneDrive, iCloud or their like, and a scan fetches none.
    InCloud,
    // Trees store a variant's position, so new ones go last.
}

impl Skip {
    /// Whether a rule keeps the path out of sight altogether, so that it is no part of any turn.
    pub(crate) fn is_ignored(self) -> bool {
        matches!(self, Self::Dependency | Self::Ckptignore | Self::Gitignore)
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ExceedsTabularCap => "exceeds_1mb_cap",
            Self::ExceedsSizeLimit => "exceeds_size_limit",
            Self::Model => "model",
            Self::Archive => "archive",
            Self::Dependency => "dependency or cache",
            Self::Ckptignore => "in .ckptignore",
            Self::Gitignore => "in .gitignore",
            Self::Reserved => "version control's or ckpt's own",
            Self::Symlink => "symlink",
            Self::Unreadable => "unreadable",
            Self::Purged => "purged",
            Self::OverBudget => "over the budget",
            Self::NotYetSaved => "not yet saved",
            Self::Database => "a database's folder",
            Self::Torn => "it changed while it was being copied",
            Self::ServerDown => "its server was down",
            Self::NotDumped => "it could not be dumped",
            Self::InCloud => "only in the cloud",
            Self::Special => "socket, pipe or device",
        })
    }
}

/// Whether a folder of this name holds installed packages.
pub fn is_dependency(name: &[u8]) -> bool {
    DEPENDENCIES.iter().any(|known| known.as_bytes() == name)
}

/// A path to judge, with what its surroundings say about it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub path: &'a RelPath,
    pub is_folder: bool,
    /// It is a folder with a `CACHEDIR.TAG`.
    pub is_cache: bool,
    /// Why its folder is excluded, if it is.
    pub inherited: Option<Skip>,
    pub gitignore: &'a Stack,
}

pub struct Guards {
    ckptignore: Rules,
    /// The folders on the way to what the `!` patterns of `.ckptignore` name.
    ways_in: Rules,
    watched: Option<Watched>,
    max_tabular_size: u64,
    max_file_size: u64,
    force: bool,
}

/// What a policy protects. A checkpoint holds it whatever else excludes it.
struct Watched {
    paths: Rules,
    ways_in: Rules,
    /// Whether a glob, such as `*.pem`, can match in any folder.
    is_anywhere: bool,
}

impl Guards {
    pub fn new(settings: &Settings, ckptignore: &str) -> Self {
        let lifted = ckptignore.lines().filter_map(|line| line.strip_prefix('!'));
        Self {
            ckptignore: Rules::new(ckptignore.lines()),
            ways_in: ways_to(lifted, false),
            watched: None,
            max_tabular_size: settings.max_tabular_size.0,
            max_file_size: settings.max_file_size(),
            force: false,
        }
    }

    /// Lifts the size guards and the exclusions, but not `.gitignore`.
    pub fn forced(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// `ignores_case` has to look at the disk, so it is called only if there are globs.
    pub fn watching(self, globs: &BTreeSet<String>, ignores_case: impl FnOnce() -> bool) -> Self {
        let globs = || globs.iter().map(String::as_str);
        let is_anywhere =
            |it: &str| it.starts_with("**/") || !it.trim_end_matches('/').contains('/');
        let watched = globs().next().map(|_| ignores_case()).map(|ignores_case| Watched {
            paths: Rules::with_case(globs(), ignores_case),
            ways_in: ways_to(globs(), ignores_case),
            is_anywhere: globs().any(is_anywhere),
        });
        Self { watched, ..self }
    }

    pub fn oversize(&self, path: &RelPath, size: u64) -> Option<Skip> {
        if self.force {
            None
        } else if has_extension(path, &TABULAR) {
            (size > self.max_tabular_size).then_some(Skip::ExceedsTabularCap)
        } else {
            (size > self.max_file_size).then_some(Skip::ExceedsSizeLimit)
        }
    }

    pub fn exclusion(&self, candidate: Candidate) -> Option<Skip> {
        let Candidate { path, is_folder, is_cache, inherited, gitignore } = candidate;
        let excluded = match self.ckptignore.verdict(path.as_bytes(), is_folder) {
            // As in git, a file's own rules cannot take back what is inside a folder they ignore.
            _ if inherited == Some(Skip::Ckptignore) => inherited,
            Some(false) => return None,
            Some(true) => Some(Skip::Ckptignore),
            None if inherited.is_some() => return inherited,
            None if is_folder => {
                (is_cache || is_dependency(path.name())).then_some(Skip::Dependency)
            }
            None if has_extension(path, &MODELS) => Some(Skip::Model),
            None => has_extension(path, &ARCHIVES).then_some(Skip::Archive),
        };
        let excluded = excluded.filter(|_| !self.force);
        excluded.or_else(|| gitignore.ignores(path, is_folder).then_some(Skip::Gitignore))
    }

    /// Like [`Self::exclusion`], but a checkpoint also holds rule files, ignored local settings,
    /// and what is watched.
    pub fn exclusion_from_turns(&self, candidate: Candidate) -> Option<Skip> {
        let Candidate { path, is_folder, .. } = candidate;
        self.exclusion(candidate).filter(|&why| {
            let is_held = is_rule_file(&path.parent(), path.name())
                || why == Skip::Gitignore && is_local_setting(path.name());
            let is_watched = || self.watched.iter().any(|it| it.paths.covers(path, is_folder));
            (is_folder || !is_held) && !is_watched()
        })
    }

    /// Why a path that was named outright is excluded. `.gitignore` has no say in that.
    pub fn exclusion_of_named(&self, root: &Dir, path: &RelPath, is_folder: bool) -> Option<Skip> {
        let gitignore = &Stack::default();
        let folders = path.ancestors().map(|folder| (folder, true));
        let steps = folders.chain([(path.clone(), is_folder)]).filter(|(step, _)| !step.is_root());
        steps.fold(None, |inherited, (path, is_folder)| {
            let is_cache =
                is_folder && matches!(root.stat_path(&path.join(CACHE_TAG)), Ok(Some(_)));
            self.exclusion(Candidate { path: &path, is_folder, is_cache, inherited, gitignore })
        })
    }

    /// Whether a `!` pattern names something inside `folder`, so that it is worth entering.
    pub fn lifts_inside(&self, folder: &RelPath) -> bool {
        self.ways_in.verdict(folder.as_bytes(), true).is_some()
    }

    /// Whether something watched may be inside `folder`, which is excluded for `why`. Installed
    /// packages are too many to search unless a glob names their folder.
    pub fn watches_inside(&self, folder: &RelPath, why: Skip) -> bool {
        self.watched.as_ref().is_some_and(|watched| {
            watched.is_anywhere && why != Skip::Dependency
                || watched.ways_in.verdict(folder.as_bytes(), true).is_some()
        })
    }
}

fn has_extension(path: &RelPath, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// These are always held, or a turn could hide its own changes.
pub fn is_rule_file(folder: &RelPath, name: &[u8]) -> bool {
    let is = |file: &str| name.eq_ignore_ascii_case(file.as_bytes());
    is(gitignore::FILE) || folder.is_root() && (is(settings::FILE) || is(IGNORE_FILE))
}

/// Ignored, small, and the hardest thing in a project to get back.
pub fn is_local_setting(name: &[u8]) -> bool {
    matches!(name, b".env" | b".envrc")
        || name.starts_with(b".env.")
        || name.ends_with(b".local")
        || name.contains_str(".local.")
}
