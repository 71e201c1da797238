//! Syncs that share one wait for the drive.
//!
//! On macOS a file is handed to the drive quickly, and only emptying the drive's cache is slow. That covers all
//! that the drive has been handed. Elsewhere a file is durable once it has been added.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use super::trace::{self, Event};
use super::{Dir, Reader, fault};
use crate::sys;

/// What has been added is durable once [`Self::wait`] has returned.
#[derive(Default)]
pub struct Barrier {
    /// For each device that has to be waited for, a file on it.
    drives: BTreeMap<u64, File>,
    has_any: bool,
}

impl Barrier {
    pub fn add(&mut self, Reader { file, stat }: &Reader) -> io::Result<()> {
        fault::boundary("sync")?;
        self.drives.extend(sys::hand_to_drive(file)?);
        self.has_any = true;
        trace::record(|| Ok(Event::Flush { inode: stat.inode }))
    }

    /// For the creations, renames and removals in it.
    pub fn add_folder(&mut self, dir: &Dir) -> io::Result<()> {
        fault::boundary("sync folder")?;
        self.drives.extend(dir.0.hand_to_drive()?);
        self.has_any = true;
        trace::record(|| Ok(Event::Flush { inode: dir.stat_self()?.inode }))
    }

    pub fn wait(self) -> io::Result<()> {
        self.drives.values().try_for_each(sys::sync)?;
        if self.has_any { trace::record(|| Ok(Event::Barrier)) } else { Ok(()) }
    }
}
