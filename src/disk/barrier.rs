//! Syncs that share one wait for the drive.
//!
//! On macOS a file is handed to the drive quickly, and only emptying the drive's cache is slow. That covers all
//! that the drive has been handed. Linux empties that cache for each file, unless it is asked to sync a whole file
//! system.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use super::trace::{self, Event};
use super::{Dir, Reader, RelPath, Writer, fault};
use crate::sys;

/// A sync of a whole file system also waits for what others have written, which is worth it from this many files.
const MANY: usize = 128;

/// What has been added is durable once [`Self::wait`] has returned.
#[derive(Default)]
pub struct Barrier {
    /// For each device that has to be waited for, a file on it.
    drives: BTreeMap<u64, File>,
    has_any: bool,
    is_for_many: bool,
}

impl Barrier {
    /// For a command that writes `count` files in all.
    pub fn for_files(count: usize) -> Self {
        Self { is_for_many: count >= MANY, ..Self::default() }
    }

    /// Lets the disk get on with a file that will be added, while others are written.
    pub fn expect(&self, file: &Writer) {
        if !self.is_for_many {
            file.start_sync();
        }
    }

    pub fn add(&mut self, Reader { file, stat }: &Reader) -> io::Result<()> {
        fault::boundary("sync")?;
        self.drives.extend(sys::hand_to_drive(file, self.is_for_many)?);
        self.has_any = true;
        trace::record(|| Ok(Event::Flush { inode: stat.inode }))
    }

    /// For the creations, renames and removals in it.
    pub fn add_folder(&mut self, dir: &Dir) -> io::Result<()> {
        fault::boundary("sync folder")?;
        self.drives.extend(dir.0.hand_to_drive(self.is_for_many)?);
        self.has_any = true;
        trace::record(|| Ok(Event::Flush { inode: dir.stat_self()?.inode }))
    }

    /// The same for the folder at `path` below `top`, if there is one.
    pub fn add_folder_at(&mut self, top: &Dir, path: &RelPath) -> io::Result<()> {
        top.descend(path)?.map_or(Ok(()), |dir| self.add_folder(&dir))
    }

    pub fn wait(self) -> io::Result<()> {
        self.drives.values().try_for_each(sys::wait_for_drive)?;
        if self.has_any { trace::record(|| Ok(Event::Barrier)) } else { Ok(()) }
    }
}
