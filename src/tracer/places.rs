//! The places outside a project where nothing is kept: the hosts' own state, caches, and what a build makes again.

use std::env;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::disk::{RelPath, real_path};
use crate::hosts;
use crate::project::guard::is_dependency;
use crate::project::rebuildable::is_rebuildable;
use crate::project::{Project, is_repository_name};

/// Each with its usual place in the home folder. A host has a folder of its own name in these.
const STATE_FOLDERS: [(&str, &str); 3] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// In the home folder, or in a temporary one.
const OTHER_CACHES: [&str; 5] =
    [".npm", ".lesshst", ".viminfo", ".wget-hsts", "node-compile-cache"];

/// What a path's names say of it.
#[derive(Debug, PartialEq)]
pub enum Place {
    /// Nobody misses what is here, or wants to hear of it.
    Private,
    /// It is, or is in, this folder that a build or an install makes again.
    Rebuildable(RelPath),
    Ordinary,
}

/// All of these paths are marked as outside.
#[derive(Default)]
pub struct Places {
    root: RelPath,
    home: Option<RelPath>,
    private: Vec<RelPath>,
    temporary: Vec<RelPath>,
}

impl Places {
    pub fn around(project: &Project) -> Self {
        let mark = |path: &Path| {
            let real = real_path(path).unwrap_or_else(|_| path.to_owned());
            project
                .below_top(&real)
                .filter(|path| !path.is_root())
                .map(|path| path.marked_outside())
        };
        let variable =
            |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = env::home_dir().and_then(|home| real_path(&home).ok());
        let in_home = |path: &str| Some(home.as_ref()?.join(path));
        let mut private = vec![variable("XDG_CACHE_HOME"), variable("XDG_RUNTIME_DIR")];
        for host in hosts::ALL {
            private.extend(host.user.signs.iter().map(|sign| in_home(sign)));
            // Any other such variable moves a folder that is not the host's alone.
            let own_variable = host.moved_by.filter(|(_, folder)| host.user.signs.contains(folder));
            private.push(own_variable.and_then(|(name, _)| variable(name)));
            for (name, usual) in STATE_FOLDERS {
                private
                    .push(variable(name).or(in_home(usual)).map(|folder| folder.join(host.name)));
            }
        }
        let temporary = TEMPORARY_FOLDERS.iter().map(PathBuf::from).chain(variable("TMPDIR"));
        Self {
            root: mark(project.root()).unwrap_or_default(),
            home: home.as_deref().and_then(mark),
            private: private.iter().flatten().filter_map(|path| mark(path)).collect(),
            temporary: temporary.filter_map(|path| mark(&path)).collect(),
        }
    }

    /// `is_tagged` says whether a folder calls itself a cache.
    pub fn of(
        &self,
        path: &RelPath,
        is_folder: bool,
        is_tagged: impl Fn(&RelPath) -> bool,
    ) -> Place {
        if path.is_within_any(&self.private) {
            return Place::Private;
        }
        let mut is_hidden_in_home = false;
        // The project may itself lie in a folder called `build`.
        for step in path.ancestors().chain([path.clone()]).filter(|step| !self.root.is_within(step))
        {
            let (name, parent, is_folder) =
                (step.name(), step.parent(), is_folder || step != *path);
            let is_in_home = self.home.as_ref() == Some(&parent) && name.starts_with(b".");
            is_hidden_in_home |= is_in_home;
            if is_repository_name(name) {
                break;
            }
            if is_in_home && is_hosts(&name[1..], b".")
                || self.temporary.contains(&parent) && is_hosts(name, b".-_")
                || (is_in_home || self.temporary.contains(&parent)) && is_other_cache(name)
                || is_hidden_in_home && name.to_ascii_lowercase().contains_str("cache")
            {
                return Place::Private;
            }
            if is_folder && (is_dependency(name) || is_rebuildable(name, true) || is_tagged(&step))
            {
                return if is_hidden_in_home { Place::Private } else { Place::Rebuildable(step) };
            }
        }
        Place::Ordinary
    }

    /// Whether a host that starts for the first time has to make this folder.
    pub fn leads_to_private(&self, folder: &RelPath) -> bool {
        self.private.iter().any(|private| private.is_within(folder))
    }

    /// What `path` is or lies in, right in a folder for temporary files.
    pub fn in_temporary(&self, path: &RelPath) -> Option<RelPath> {
        let folders =
            self.temporary.iter().filter(|folder| path.is_within(folder) && path != *folder);
        let folder = folders.max_by_key(|folder| folder.as_bytes().len())?;
        Some(folder.join(path.below(folder).split_str("/").next()?))
    }
}

/// Whether `name` is a host's, with nothing after it or one of `separators`.
fn is_hosts(name: &[u8], separators: &[u8]) -> bool {
    let rests = hosts::with_hooks().filter_map(|(host, _)| name.strip_prefix(host.name.as_bytes()));
    rests.map(<[u8]>::first).any(|next| next.is_none_or(|next| separators.contains(next)))
}

fn is_other_cache(name: &[u8]) -> bool {
    name.ends_with(b"_history") || OTHER_CACHES.iter().any(|known| known.as_bytes() == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outside(text: &str) -> RelPath {
        text.split('/').skip(1).fold(RelPath::ROOT, |path, name| path.join(name)).marked_outside()
    }

    #[test]
    fn only_what_nobody_misses_is_left_out() {
        let places = Places {
            root: outside("/home/me/build/project"),
            home: Some(outside("/home/me")),
            private: vec![outside("/home/me/.config/opencode")],
            temporary: vec![outside("/tmp")],
        };
        let table = [
            ("/home/me/notes/a.txt", "ordinary"),
            ("/home/me/.bashrc", "ordinary"),
            ("/home/me/.config/git/config", "ordinary"),
            ("/home/me/claude-notes/a", "ordinary"),
            ("/home/me/.claude-backup/a", "ordinary"),
            ("/home/me/my-cache/a", "ordinary"),
            ("/home/me/build/other/a", "ordinary"),
            ("/home/me/other/build", "ordinary"),
            ("/home/me/other/.git/refs/heads/build/x", "ordinary"),
            ("/home/me/.claude/projects/a", "private"),
            ("/home/me/.claude.json.backup", "private"),
            ("/home/me/.config/opencode/a", "private"),
            ("/home/me/.cache/pip/a", "private"),
            ("/home/me/.cargo/.global-cache", "private"),
            ("/home/me/.cargo/tagged/a", "private"),
            ("/home/me/.bash_history", "private"),
            ("/tmp/claude-1000/a", "private"),
            ("/home/me/other/build/a", "/home/me/other/build"),
            ("/srv/app/node_modules/a/dist/b", "/srv/app/node_modules"),
            ("/srv/tagged/a", "/srv/tagged"),
        ];
        for (path, expected) in table {
            let found = match places.of(&outside(path), false, |folder| folder.name() == b"tagged")
            {
                Place::Private => "private".to_owned(),
                Place::Rebuildable(folder) => folder.to_string(),
                Place::Ordinary => "ordinary".to_owned(),
            };
            assert_eq!(found, expected, "{path}");
        }
    }
}
