//! Taking over the turns that a project had in another place.
//!
//! A project with no store takes the old one as it is. One that has turns of its own gets a copy of
//! the old data, then one timeline with both histories in a single rename, and only then is the old
//! store removed. So a kill leaves each history whole in one store or the other.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::erase::remove_emptied;
use crate::disk::{Dir, Kind, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::stores::{self, ROOT_FILE};
use crate::project::{Project, gone, identity};
use crate::text::{digest, shell_word};
use crate::turn::model::{Diagnostic, Record, Timeline, Turn, join};
use crate::turn::store::{self, NAME, Reader, Storing, TIMELINE, Transaction, Workshop, databases};

const PACKS: &str = "packs";
/// The files that say why an object is in no pack. Each is a run of hashes.
const ABSENCES: [&str; 2] = ["purged", "lost"];

/// The store of a place that the project was in.
pub struct FormerStore {
    root: PathBuf,
    folder: PathBuf,
}

impl FormerStore {
    pub fn at(project: &Project, old_root: &Path) -> Result<Self> {
        let root = gone::as_it_was_resolved(&project.absolute(old_root));
        let Some(folder) = stores::folder_for(&root).filter(|folder| folder.is_dir()) else {
            let (gc, turns) = (project.command("gc --all"), project.command("turns"));
            let why = format!("{}: no turns are kept for that path", root.display());
            return Err(Error::new(ErrorCode::NotFound, why)
                .hint(format!("`{gc}` lists the stores whose project is gone"))
                .hint(format!("after a rename, the turns may be here already: see `{turns}`")));
        };
        if root == project.root() {
            let why = format!("{}: that is where the project is now", root.display());
            return Err(
                Error::new(ErrorCode::Blocked, why).hint("name the path that it had before")
            );
        }
        Ok(Self { root, folder })
    }

    /// Takes over its turns. `own` is the project's store, if it has one.
    pub fn adopt(&self, project: &Project, own: Option<Transaction>) -> Result<()> {
        match own {
            // Opening the project's store has recognised this one, and moved it.
            Some(_) if !self.folder.exists() => Ok(()),
            Some(own) => self.merge_into(own),
            None => {
                store::relocate(project, &self.folder, project.root())?;
                // The folder's identity goes in, so that the next rename needs no adoption.
                let dir = store::find(project)?;
                dir.map_or(Ok(()), |dir| identity::note(&dir, project.root())).storing(project)
            }
        }
    }

    fn merge_into(&self, mut own: Transaction) -> Result<()> {
        let project = own.project;
        self.require_abandoned(project)?;
        let workshop = own.wait_for_workshop()?;
        let dir = Dir::open(&self.folder).doing("open it", self.folder.display())?;
        let mut old = Transaction::of_former_root(project, dir.clone())?;
        let old_workshop = old.wait_for_workshop()?;

        let timeline = dir.read(TIMELINE).doing("read it", self.folder.display())?;
        if let Some(mark) =
            timeline.map(digest).filter(|mark| !own.timeline.head.adopted.contains(mark))
        {
            self.require_undamaged(&own, &old)?;
            let packs = own.unlocked(|_| copy_packs(&dir, &workshop))?.storing(project)?;
            self.require_undamaged(&own, &old)?;
            take_in_data(&own.dir, &dir, &workshop, &packs).storing(project)?;
            join_timelines(&mut own, &old, &workshop, mark)?;
        }
        let mut named = databases::named(&own.dir).unwrap_or_default();
        let known = named.len();
        for address in databases::named(&dir).unwrap_or_default() {
            named.extend(named.iter().all(|own| own.name() != address.name()).then_some(address));
        }
        if named.len() > known {
            databases::set_named(&own.dir, &named).storing(project)?;
        }
        // A command that was killed may not have made the joined timeline durable.
        own.sync().storing(project)?;
        drop((own, workshop));
        let emptied = empty(&dir);
        drop((old, old_workshop));
        emptied
            .and_then(|()| remove_emptied(&self.folder))
            .doing("remove it", self.folder.display())
    }

    /// Two histories cannot be parted again, so a project that is still in use keeps its own.
    fn require_abandoned(&self, project: &Project) -> Result<()> {
        if !identity::is_of(&self.folder, &self.root) {
            return Ok(());
        }
        let (old, new) = (self.root.display(), project.root().display());
        let why = format!("{old}: it is still there, and {new} already has turns of its own");
        Err(Error::new(ErrorCode::Blocked, why)
            .hint("if this project takes its place, remove or rename that folder first"))
    }

    /// Writing the timeline anew would drop damaged lines, which only a repair may do.
    fn require_undamaged(&self, own: &Reader, old: &Reader) -> Result<()> {
        let repair = if own.is_damaged() {
            own.project.command("verify --repair")
        } else if old.is_damaged() {
            let root = shell_word(self.root.as_os_str().as_encoded_bytes());
            format!("mkdir -p {root}; ckpt --root {root} verify --repair; rmdir {root}")
        } else {
            return Ok(());
        };
        let why = format!("{NAME}: a timeline is damaged, so nothing was adopted");
        Err(Error::new(ErrorCode::Damaged, why).hint(format!("run `{repair}` first")))
    }
}

/// This is the slow part, so it goes to the workshop, where it keeps no hook waiting.
fn copy_packs(old: &Dir, workshop: &Workshop) -> io::Result<Vec<Vec<u8>>> {
    let mut copied = Vec::new();
    let Some(packs) = old.child(PACKS)? else { return Ok(copied) };
    for (name, _) in packs.list()? {
        if let Some(copy) = copy_of(&packs, &name, workshop)? {
            copy.publish(&workshop.dir, &name)?;
            copied.push(name);
        }
    }
    Ok(copied)
}

fn copy_of(dir: &Dir, name: &[u8], workshop: &Workshop) -> io::Result<Option<Staged>> {
    let Some(file) = dir.reader(name)? else { return Ok(None) };
    let mut copy = Staged::new(&workshop.dir)?;
    file.copy_to(&mut copy.file).map(|_| Some(copy))
}

fn take_in_data(own: &Dir, old: &Dir, workshop: &Workshop, copied: &[Vec<u8>]) -> io::Result<()> {
    let packs = own.create_child_with_mode(PACKS.as_bytes(), 0o700)?;
    // A temporary file there tells the next command to sync the packs' names before it relies on them.
    let unsynced = Staged::fresh_name();
    packs.private_updater(&unsynced)?;
    for name in copied {
        // A pack is named for its bytes, and the project's own is not known to be damaged.
        match packs.stat(name)? {
            Some(_) => workshop.dir.remove(name)?,
            None => workshop.dir.rename(name, &packs, name)?,
        }
    }
    packs.sync()?;
    packs.remove(&unsynced)?;

    for name in ABSENCES {
        let Some(theirs) = old.read(name)? else { continue };
        let ours = own.read(name)?.unwrap_or_default();
        let hashes: BTreeSet<[u8; 32]> =
            [ours, theirs].iter().flat_map(|bytes| bytes.as_chunks().0).copied().collect();
        Staged::holding(own, Vec::from_iter(hashes).as_flattened(), 0o600)?.publish(own, name)?;
        own.sync()?;
    }
    Ok(())
}

/// `mark` stands for the old timeline, so that a repeat does not add it a second time.
fn join_timelines(
    own: &mut Transaction,
    old: &Reader,
    workshop: &Workshop,
    mark: String,
) -> Result<()> {
    let (project, shift) = (own.project, old.timeline.head.last_turn);
    let mut diffs = copy_diffs(old, 0, workshop).storing(project)?;
    diffs.extend(copy_diffs(own, shift, workshop).storing(project)?);
    let first_own = own.timeline.turns.keys().next().copied();

    let mut joined = join(&old.timeline, &own.timeline);
    joined.head.adopted.insert(mark);
    let saved = make_diffs_due(&mut joined);
    own.replace_timeline(joined)?;
    if let Some(first) = first_own.filter(|_| shift > 0) {
        let now = first + shift;
        project.warn(format!(
            "the turns recorded here follow the old ones: turn {first} is now {now}"
        ));
    }

    if diffs.is_empty() {
        return Ok(());
    }
    let publish = |store: &Dir| {
        let dir = store.create_child_with_mode(Diagnostic::FOLDER.as_bytes(), 0o700)?;
        for (turn, diff) in diffs {
            diff.publish(&dir, Diagnostic::file_name(turn))?;
        }
        dir.sync().and_then(|()| store.sync())
    };
    publish(&own.dir).storing(project)?;
    saved.into_iter().for_each(|turn| own.record(Record::Turn(turn)));
    own.commit()
}

/// The saved diffs of `store`, each with the number that its turn is going to have.
fn copy_diffs(store: &Reader, shift: u64, workshop: &Workshop) -> io::Result<Vec<(u64, Staged)>> {
    let mut copies = Vec::new();
    let Some(dir) = store.dir.child(Diagnostic::FOLDER)? else { return Ok(copies) };
    for turn in store.timeline.turns.values().filter(|turn| turn.saved_diff().is_some()) {
        let copy = copy_of(&dir, Diagnostic::file_name(turn.id).as_bytes(), workshop)?;
        copies.extend(copy.map(|copy| (turn.id + shift, copy)));
    }
    Ok(copies)
}

/// A diff's file is named for its turn, and no rename changes both. So until the files have their
/// new names, the diffs count as still to be written. Returns the turns as they were.
fn make_diffs_due(timeline: &mut Timeline) -> Vec<Turn> {
    let mut saved = Vec::new();
    for turn in timeline.turns.values_mut().filter(|turn| turn.saved_diff().is_some()) {
        saved.push(turn.clone());
        turn.run.iter_mut().for_each(|run| run.diagnostic = Some(Diagnostic::Due));
    }
    saved
}

/// The timeline and the root outlast the rest, because they are what a repeat goes by.
fn empty(store: &Dir) -> io::Result<()> {
    for (name, kind) in store.list()? {
        if kind == Kind::Folder {
            store.child(&name)?.map_or(Ok(()), |folder| folder.remove_contents())?;
        } else if name != TIMELINE.as_bytes() && name != ROOT_FILE.as_bytes() {
            store.remove(&name)?;
        }
    }
    store.remove_contents()
}
