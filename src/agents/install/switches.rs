//! The settings with which a host switches hooks off, though they are installed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::json;
use crate::agents::host::Host;

/// A setting that keeps ckpt's hooks from running.
pub struct Switch {
    pub file: PathBuf,
    pub key: String,
}

pub fn switched_off(host: Host, root: &Path) -> Option<Switch> {
    let levels: Vec<_> =
        files(host, root).into_iter().filter_map(|file| Some((parse(&file)?, file))).collect();
    let switch = |file: &PathBuf, pointer: &str| Switch {
        file: file.strip_prefix(root).unwrap_or(file).to_owned(),
        key: pointer[1..].replace('/', "."),
    };
    // The first level that has one of these names for a setting decides.
    let is = |off: bool, pointers: &[&str]| {
        let (value, found) = levels.iter().find_map(|(settings, file)| {
            let read = |at: &&str| Some((settings.pointer(at)?.as_bool()?, switch(file, at)));
            pointers.iter().find_map(read)
        })?;
        (value == off).then_some(found)
    };
    match host {
        Host::Claude => is(true, &["/disableAllHooks"]).or_else(|| {
            is(true, &["/allowManagedHooksOnly"]).filter(|found| found.file == Path::new(MANAGED))
        }),
        Host::Codex => is(false, &["/features/hooks", "/features/codex_hooks"]),
        Host::Gemini => is(false, &["/hooksConfig/enabled"]).or_else(|| {
            const LIST: &str = "/hooksConfig/disabled";
            let names_ours = |list: &Value| list.to_string().contains("ckpt hook");
            let found =
                levels.iter().find(|(level, _)| level.pointer(LIST).is_some_and(names_ours));
            found.map(|(_, file)| switch(file, LIST))
        }),
        Host::Opencode => None,
    }
}

/// Where an administrator's settings for Claude Code are on Linux.
const MANAGED: &str = "/etc/claude-code/managed-settings.json";

/// The host's settings files. An earlier one overrides a later one.
fn files(host: Host, root: &Path) -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let folder = |variable: &str, usual: PathBuf| {
        env::var_os(variable).filter(|moved| !moved.is_empty()).map_or(usual, PathBuf::from)
    };
    match host {
        Host::Claude => vec![
            MANAGED.into(),
            root.join(".claude/settings.local.json"),
            root.join(".claude/settings.json"),
            folder("CLAUDE_CONFIG_DIR", home.join(".claude")).join("settings.json"),
        ],
        Host::Codex => vec![
            root.join(".codex/config.toml"),
            folder("CODEX_HOME", home.join(".codex")).join("config.toml"),
        ],
        Host::Gemini => vec![
            "/etc/gemini-cli/settings.json".into(),
            root.join(".gemini/settings.json"),
            folder("GEMINI_CLI_HOME", home).join(".gemini/settings.json"),
        ],
        Host::Opencode => Vec::new(),
    }
}

fn parse(file: &Path) -> Option<Value> {
    let text = file.is_file().then(|| fs::read_to_string(file))?.ok()?;
    let text = text.trim_start_matches('\u{feff}');
    if file.extension()? == "toml" { ::toml::from_str(text).ok() } else { json::value(text) }
}
