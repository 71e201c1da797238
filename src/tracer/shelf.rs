//! Keeping what a file holds until a capture stores it: as a hard link where that stays true, and else as a copy.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use super::log::Kept;
use crate::disk::{Dir, Kind, Reader, Stat};
use crate::sys::Act;
use crate::tree::max_data_files;

/// A copy is made in steps of this many bytes, between which the tracer shows that it is at work.
const STEP: u64 = 8 << 20;
/// A copy that is to take the place of a link has this name until it is whole.
const UNFINISHED: &[u8] = b"unfinished";

pub struct Shelf {
    dir: Dir,
    /// What is left of the budget.
    bytes: u64,
    files: usize,
    /// By inode, each with its name here. Such a file may still have another name.
    linked: HashMap<u64, u64>,
    /// The inodes of the files that did not fit.
    lacking: HashSet<u64>,
}

impl Shelf {
    pub fn new(dir: Dir) -> Self {
        Self { dir, bytes: 0, files: 0, linked: HashMap::new(), lacking: HashSet::new() }
    }

    pub fn start_over(&mut self, budget: u64) {
        *self = Self { bytes: budget, files: max_data_files(), ..Self::new(self.dir.clone()) };
    }

    pub fn has_room_for(&self, stat: &Stat) -> bool {
        stat.kind != Kind::File || stat.size <= self.bytes && self.files > 0
    }

    /// Whether the file has been touched, under any name, without being kept.
    pub fn lacks(&self, stat: &Stat) -> bool {
        self.lacking.contains(&stat.inode)
    }

    /// Keeps what `stat` describes at `path` from `act`, under `name` if it is a file.
    pub fn keep(
        &mut self,
        path: &Path,
        stat: &Stat,
        act: Act,
        name: u64,
        is_at_work: &mut dyn FnMut(),
    ) -> io::Result<Kept> {
        match stat.kind {
            Kind::Folder | Kind::Special => return Ok(Kept::Stat),
            Kind::Symlink => {
                return Ok(Kept::Symlink(
                    path.read_link()?.into_os_string().into_encoded_bytes().into(),
                ));
            }
            Kind::File if !self.has_room_for(stat) => {
                self.lacking.insert(stat.inode);
                return Ok(Kept::OverBudget);
            }
            Kind::File => {}
        }
        let shelved = name.to_string();
        if !writes_in_place(act)
            && !self.linked.contains_key(&stat.inode)
            && self.dir.create_hard_link(shelved.as_bytes(), path).is_ok()
        {
            self.linked.insert(stat.inode, name);
        } else {
            let Some(original) = open(path) else { return Ok(Kept::Unreadable) };
            self.copy(&original, shelved.as_bytes(), is_at_work)?;
        }
        (self.bytes, self.files) = (self.bytes - stat.size, self.files - 1);
        Ok(Kept::File)
    }

    pub fn give_up(&mut self, name: u64) {
        self.linked.retain(|_, linked| *linked != name);
        // If it stays, the next file of that name cannot be kept, and that is a gap too.
        let _ = self.dir.remove(name.to_string());
    }

    /// A link to a file that is about to be written in place, or made unreadable, keeps nothing. It becomes a copy.
    pub fn part_from(&mut self, stat: &Stat, is_at_work: &mut dyn FnMut()) -> io::Result<()> {
        let Some(name) = self.linked.remove(&stat.inode).map(|name| name.to_string()) else {
            return Ok(());
        };
        // A capture may have stored it already, or it may be another disk's file with the same number.
        let Some(link) = self.dir.reader(&name)?.filter(|link| link.stat.mtime == stat.mtime)
        else {
            return Ok(());
        };
        self.copy(&link, UNFINISHED, is_at_work)?;
        self.dir.rename(UNFINISHED, &self.dir, name.as_bytes())
    }

    /// The copy has the original's mtime, like a link that nothing has been written through.
    fn copy(&self, original: &Reader, name: &[u8], is_at_work: &mut dyn FnMut()) -> io::Result<()> {
        let mut copy = || {
            let mut copy = self.dir.create_private(name)?;
            // A file that another process keeps adding to has no end.
            for _ in 0..original.stat.size.div_ceil(STEP) {
                copy.copy_from(original, STEP)?;
                is_at_work();
            }
            copy.take_mtime_of(original)
        };
        copy().inspect_err(|_| drop(self.dir.remove(name)))
    }
}

pub fn writes_in_place(act: Act) -> bool {
    matches!(act, Act::Append | Act::Write | Act::Truncate(_) | Act::SetMode | Act::SetTimes)
}

pub fn is_being_written(path: &Path) -> bool {
    open(path).is_some_and(|file| file.is_open_for_writing())
}

fn open(path: &Path) -> Option<Reader> {
    let folder = Dir::open(path.parent()?).ok()?;
    folder.reader_of_known_file(path.file_name()?.as_encoded_bytes()).ok()?
}
