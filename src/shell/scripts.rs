//! Finding the text of a script that a command names.

use std::path::{Path, PathBuf};

use ignore::overrides::{Override, OverrideBuilder};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::place::Dialect;
use super::programs::fits;
use super::stream::text_of;
use crate::project::guard::is_dependency;

/// By custom, the scripts and targets with these names only build or test, unless they have one of the others in them.
const HARMLESS: &str = "all|analyze|assemble|bench*|build*|check*|compile|coverage|dev|e2e|lint|package|test*|*:test|*:build|tsc|type-check|typecheck|verify|vet";
const HARMFUL: [&str; 9] =
    ["db", "deploy", "drop", "migrat", "publish", "push", "release", "reset", "seed"];

/// The language of a file that is run as a program, if a reader knows it.
pub fn dialect_of(path: &Path, text: &str) -> Option<Dialect> {
    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    let is_shell = |word: &str| {
        ["sh", "bash", "dash", "ksh", "zsh"].contains(&word.rsplit('/').next().unwrap_or(word))
    };
    match (
        interpreter,
        path.extension().and_then(|ending| ending.to_str()).map(str::to_lowercase).as_deref(),
    ) {
        (_, Some("ps1")) => Some(Dialect::PowerShell),
        (_, Some("bat" | "cmd")) => Some(Dialect::Cmd),
        (Some(line), _) => line.split_whitespace().any(is_shell).then_some(Dialect::Bash),
        (None, ending) => (ending == Some("sh")).then_some(Dialect::Bash),
    }
}

/// A script of `package.json`.
pub struct PackageScript {
    pub folder: PathBuf,
    pub before: Option<String>,
    pub text: String,
    pub after: Option<String>,
}

impl PackageScript {
    /// In the nearest package from `folder` upward.
    pub fn find(folder: &Path, name: &str) -> Option<Self> {
        let (folder, manifest) =
            folder.ancestors().find_map(|folder| Some((folder, manifest_in(folder)?)))?;
        let script =
            |start: &str| manifest["scripts"][format!("{start}{name}")].as_str().map(String::from);
        Some(Self {
            folder: folder.to_owned(),
            before: script("pre"),
            text: script("")?,
            after: script("post"),
        })
    }
}

fn manifest_in(folder: &Path) -> Option<Value> {
    serde_json::from_str(&text_of(&folder.join("package.json"))?).ok()
}

/// The patterns for the packages of the workspace at `top`, if there is one.
fn members_of(top: &Path) -> Option<Override> {
    let patterns: Vec<String> = match text_of(&top.join("pnpm-workspace.yaml")) {
        Some(text) => {
            let listed = YamlLoader::load_from_str(&text).ok()?.first()?["packages"].clone();
            listed.into_iter().filter_map(Yaml::into_string).collect()
        }
        None => {
            let mut listed = manifest_in(top)?.get_mut("workspaces")?.take();
            let listed = listed.get_mut("packages").map(Value::take).unwrap_or(listed);
            serde_json::from_value(listed).ok()?
        }
    };
    let mut members = OverrideBuilder::new(top);
    for pattern in patterns {
        let (not, path) = pattern.strip_prefix('!').map_or(("", &*pattern), |path| ("!", path));
        members.add(&format!("{not}/{}", path.trim_start_matches("./"))).ok()?;
    }
    members.build().ok()
}

/// The folders of the packages, in the workspace around `folder`, that one of `selectors` means by their name or their
/// path. With no selector, all of them.
pub fn packages(folder: &Path, selectors: &[String]) -> Vec<PathBuf> {
    const MAX_DEPTH: usize = 3;
    const MAX_FOLDERS: usize = 2000;
    let Some((top, members)) = folder.ancestors().find_map(|top| Some((top, members_of(top)?)))
    else {
        return Vec::new();
    };
    let is_meant = |package: &PathBuf| {
        if !members.matched(package, true).is_whitelist() {
            return false;
        }
        let Some(manifest) = manifest_in(package) else { return false };
        let name = manifest["name"].as_str().unwrap_or_default();
        let means = |selector: &String| {
            let selector =
                selector.trim_start_matches("./").trim_end_matches("...").trim_end_matches('/');
            let path = package.strip_prefix(top).unwrap_or(package).as_os_str().as_encoded_bytes();
            [name.as_bytes(), name.rsplit('/').next().unwrap_or(name).as_bytes(), path]
                .iter()
                .any(|text| fits(selector, text))
        };
        selectors.is_empty() || selectors.iter().any(means)
    };
    let mut walk = ignore::WalkBuilder::new(top);
    walk.standard_filters(false)
        .hidden(true)
        .max_depth(Some(MAX_DEPTH))
        .sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !is_dependency(entry.file_name().as_encoded_bytes())
    });
    let folders = walk.build().flatten().skip(1).take(MAX_FOLDERS);
    folders.map(ignore::DirEntry::into_path).filter(is_meant).collect()
}

pub fn is_harmless(name: &str) -> bool {
    HARMLESS.split('|').any(|pattern| fits(pattern, name.as_bytes()))
        && !HARMFUL.iter().any(|part| name.contains(part))
}
