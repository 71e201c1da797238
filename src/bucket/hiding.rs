//! The `.gitignore` at the top of `.snapshots/`, which keeps every bucket out of git.
//!
//! A copy may hold what was never meant to be committed. A rule inside the folder needs no set-up,
//! and holds for a repository that is made later, or further up.

use std::io;

use crate::disk::{Dir, Kind, Staged};
use crate::project::git::Repository;
use crate::project::gitignore::FILE;
use crate::project::{Project, SNAPSHOTS, displaced_bucket};

const HIDDEN: &[u8] = b"# Written by ckpt. `ckpt init --share` lets git see this folder.\n*\n";
/// Has no rule. It remembers the choice, for every clone too.
const SHARED: &[u8] = b"# Written by `ckpt init --share`, so that git sees this folder.\n";

/// `own` is ckpt's own folder in `snapshots`, and the caller has its lock.
pub struct Hiding<'a> {
    pub project: &'a Project,
    pub snapshots: &'a Dir,
    pub own: &'a Dir,
}

impl Hiding<'_> {
    /// Hides the buckets, unless that is decided already or git tracks them.
    pub fn by_default(&self) -> io::Result<()> {
        let is_decided = self.snapshots.stat(FILE)?.is_some_and(|stat| stat.kind != Kind::Folder);
        if is_decided || self.are_tracked() { Ok(()) } else { self.write(HIDDEN) }
    }

    /// Decides afresh. A file that someone has edited stays as it is.
    pub fn choose(&self, share: bool) -> io::Result<()> {
        let wanted = if share || self.are_tracked() { SHARED } else { HIDDEN };
        match rules_in(self.snapshots)? {
            Some(found) if found == wanted || !is_own_work(&found) => Ok(()),
            _ => self.write(wanted),
        }
    }

    /// An index that cannot be read tracks nothing, which is the side that gives nothing away.
    fn are_tracked(&self) -> bool {
        let root = self.project.root();
        Repository::around(root)
            .is_some_and(|git| git.tracks(&root.join(SNAPSHOTS)).unwrap_or(false))
    }

    /// The bucket of the project's own `.gitignore` may have the name, and moves out of the way first.
    fn write(&self, rules: &[u8]) -> io::Result<()> {
        let Self { snapshots, own, .. } = *self;
        if snapshots.stat(FILE)?.is_some_and(|stat| stat.kind == Kind::Folder) {
            snapshots.rename(FILE.as_bytes(), snapshots, &displaced_bucket(FILE.as_bytes()))?;
            snapshots.sync()?;
        }
        Staged::holding(own, rules, 0o644)?.publish(snapshots, FILE)?;
        snapshots.sync()
    }
}

pub fn remove(snapshots: &Dir) -> io::Result<()> {
    match rules_in(snapshots)? {
        Some(found) if is_own_work(&found) => snapshots.remove(FILE),
        _ => Ok(()),
    }
}

fn rules_in(snapshots: &Dir) -> io::Result<Option<Vec<u8>>> {
    match snapshots.stat(FILE)? {
        Some(stat) if stat.kind == Kind::File => snapshots.read(FILE),
        _ => Ok(None),
    }
}

/// Git may have checked it out with other line endings.
fn is_own_work(found: &[u8]) -> bool {
    let found: Vec<_> = found.iter().copied().filter(|&byte| byte != b'\r').collect();
    found == HIDDEN || found == SHARED
}
