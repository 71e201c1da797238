//! The settings with which a host switches hooks off, though they are installed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::json;
use crate::hosts::{Host, Switch};
use crate::sys;

/// A setting that keeps ckpt's hooks from running.
pub struct SwitchedOff {
    pub file: PathBuf,
    pub key: String,
}

pub fn switched_off(host: &Host, root: &Path) -> Option<SwitchedOff> {
    let hooks = host.hooks.as_ref()?;
    let managed = hooks.managed_files.iter().map(Path::new).filter(|file| file.is_absolute());
    let managed: Vec<_> = managed.flat_map(with_drop_ins).collect();
    let own =
        (hooks.settings_files)(root, &user_folder(host, &env::home_dir().unwrap_or_default()));
    let levels: Vec<_> =
        managed.iter().chain(&own).filter_map(|file| Some((file, parse(file)?))).collect();
    let first_flag = |keys: &[&'static str]| {
        levels.iter().find_map(|(file, settings)| {
            keys.iter().find_map(|key| Some((*file, *key, settings.pointer(key)?.as_bool()?)))
        })
    };
    let (file, key) = hooks.switches.iter().find_map(|switch| match *switch {
        Switch::Flag { keys, is_off_when } => {
            let (file, key, value) = first_flag(keys)?;
            (value == is_off_when).then_some((file, key))
        }
        Switch::Managed { key } => {
            let (file, key, value) = first_flag(&[key])?;
            (value && managed.contains(file)).then_some((file, key))
        }
        Switch::List { key } => {
            let names_ours = |list: &Value| list.to_string().contains("ckpt hook");
            let found = levels.iter().find(|(_, level)| level.pointer(key).is_some_and(names_ours));
            found.map(|(file, _)| (*file, key))
        }
    })?;
    let file = file.strip_prefix(root).unwrap_or(file).to_owned();
    Some(SwitchedOff { file, key: key[1..].replace('/', ".") })
}

/// `NAME.json`, after the files in `NAME.d/` that override it, strongest first.
fn with_drop_ins(file: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(file.with_extension("d")).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|path| path.extension() == file.extension());
    files.sort_by(|a, b| b.cmp(a));
    files.push(file.to_owned());
    files
}

/// The folder that the host reads its user settings from.
pub fn user_folder(host: &Host, home: &Path) -> PathBuf {
    let Some((variable, usual)) = host.moved_by else { return home.to_owned() };
    sys::variable(variable).map_or(home.join(usual), PathBuf::from)
}

fn parse(file: &Path) -> Option<Value> {
    let text = file.is_file().then(|| fs::read_to_string(file))?.ok()?;
    let text = text.trim_start_matches('\u{feff}');
    if file.extension()? == "toml" { ::toml::from_str(text).ok() } else { json::value(text) }
}
