//! Telling that a store whose project is gone may be this project's, from before it was copied here.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::disk::{Dir, Kind, RelPath, real_path};
use crate::project::stores::{self, ROOT_FILE};
use crate::project::{Project, identity, root};
use crate::text::shell_word;
use crate::tree::{Objects, State};
use crate::turn::store::{self, TIMELINE};

/// Of the stores that could be the project's, only the newest are opened and compared with it.
const STORES_COMPARED: usize = 16;
const FILES_COMPARED: usize = 32;
const MAX_COMPARED_SIZE: u64 = 1 << 20;

/// A root that is gone, and whose turns are likely to be this project's.
pub struct FormerRoot(PathBuf);

impl FormerRoot {
    /// Writes nothing.
    pub fn of(project: &Project) -> Option<Self> {
        let (here, own) = (project.root(), store::folder(project).ok()?);
        // Worktrees come and go with the same files, and none carries on from another.
        if root::is_worktree(here) {
            return None;
        }
        let began = modified(&own.join(ROOT_FILE));
        let mut orphans = Vec::new();
        for store in stores::all().ok()?.into_iter().filter(|store| *store != own) {
            let Ok(Some(root)) = stores::root_of(&store) else { continue };
            let leads_here = match real_path(&root) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => false,
                Ok(real) if real == here && root != here => true,
                _ => continue,
            };
            if leads_here || identity::is_of(&store, here) {
                return Some(Self(root));
            }
            // One that was still in use when this project's history began is another project's.
            let ended = modified(&store.join(TIMELINE));
            if ended.is_some() && began.is_none_or(|_| ended <= began) {
                orphans.push((root.file_name() == here.file_name(), ended, root, store));
            }
        }
        orphans.sort();
        let mut likeliest = orphans.into_iter().rev().take(STORES_COMPARED);
        let found =
            likeliest.find(|(is_namesake, .., store)| *is_namesake || resembles(project, store));
        found.map(|(_, _, root, _)| Self(root))
    }

    pub fn observation(&self) -> String {
        format!("turns are kept for {}, which is gone", self.0.display())
    }

    pub fn advice(&self, project: &Project) -> String {
        let root = shell_word(self.0.as_os_str().as_encoded_bytes());
        format!("if this project was there: {}", project.command(&format!("gc --adopt {root}")))
    }

    /// Both, on one line.
    pub fn hint(&self, project: &Project) -> String {
        format!("{}; {}", self.observation(), self.advice(project))
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// Whether at least half of the files nearest the root are as the newest checkpoint of `store` has
/// them, of those that it has.
fn resembles(project: &Project, store: &Path) -> bool {
    let compare = || {
        let store = Dir::open(store).ok()?;
        let head = store::glance(&store).ok()?.head.checkpoint?;
        let objects = Objects::rehearsing(&store, &project.dir).ok()?;
        let (mut folders, mut verdicts) = (VecDeque::from([RelPath::ROOT]), Vec::new());
        while let Some(folder) = folders.pop_front().filter(|_| verdicts.len() < FILES_COMPARED) {
            let Ok(Some(dir)) = project.dir.descend(&folder) else { continue };
            for (name, kind) in dir.list().unwrap_or_default() {
                let path = folder.join(&name);
                match (kind, objects.lookup(head, &path).ok()?) {
                    (Kind::Folder, State::Folder { .. }) => folders.push_back(path),
                    (Kind::File, State::File { id, size: size @ 1..=MAX_COMPARED_SIZE, .. })
                        if verdicts.len() < FILES_COMPARED =>
                    {
                        let file = dir.reader(&name).ok().flatten();
                        let hash = file.filter(|it| it.stat.size == size).map(|it| it.hash());
                        verdicts.push(matches!(hash, Some(Ok(hash)) if id == hash.into()));
                    }
                    _ => {}
                }
            }
        }
        let same = verdicts.iter().filter(|is_same| **is_same).count();
        Some(same > 0 && 2 * same >= verdicts.len())
    };
    compare().unwrap_or(false)
}
