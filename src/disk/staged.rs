//! Atomic replacement: write under a temporary name, sync, then rename.

use std::io::{self, ErrorKind, Write};

use super::{Barrier, Dir, Writer, temporary};
use crate::sys::Rename;

/// A file that is not yet under its real name. It starts owner-only, and is removed if dropped.
pub struct Staged {
    dir: Dir,
    name: String,
    pub file: Writer,
    synced: bool,
    published: bool,
}

impl Staged {
    /// A name that can be noted down before the file exists.
    pub fn fresh_name() -> String {
        temporary::fresh_name()
    }

    pub fn is_temporary(name: &[u8]) -> bool {
        temporary::is_temporary(name)
    }

    pub fn new(dir: &Dir) -> io::Result<Self> {
        Self::named(dir, Self::fresh_name())
    }

    pub fn named(dir: &Dir, name: String) -> io::Result<Self> {
        let file = dir.create_private(name.as_bytes())?;
        Ok(Self { dir: dir.clone(), name, file, synced: false, published: false })
    }

    pub fn holding(dir: &Dir, bytes: &[u8], mode: u32) -> io::Result<Self> {
        let mut staged = Self::new(dir)?;
        staged.file.write_all(bytes)?;
        staged.file.set_mode(mode)?;
        Ok(staged)
    }

    /// Syncs ahead of [`Self::publish`], so that a full disk shows before anything is renamed.
    pub fn sync(&mut self) -> io::Result<()> {
        if !self.synced {
            self.file.sync()?;
            self.synced = true;
        }
        Ok(())
    }

    /// The same among other files. The caller waits for `barrier` before it publishes this one.
    pub fn sync_with(&mut self, barrier: &mut Barrier) -> io::Result<()> {
        barrier.add(self.file.reader())?;
        self.synced = true;
        Ok(())
    }

    /// Gives the file its real name, which is durable once `dir` is synced.
    pub fn publish(mut self, dir: &Dir, name: impl AsRef<[u8]>) -> io::Result<()> {
        self.sync()?;
        self.publish_unsynced(dir, name)
    }

    /// The same in its own folder. It fails with `AlreadyExists` or `Unsupported`, and replaces nothing.
    pub fn publish_unless_taken(mut self, name: &[u8]) -> io::Result<()> {
        self.sync()?;
        self.dir.rename_carefully(self.name.as_bytes(), &self.dir, name, Rename::UnlessTaken)?;
        self.published = true;
        Ok(())
    }

    /// Like [`Self::publish`], for a file that can be made again. A power cut may leave it short.
    pub fn publish_unsynced(&mut self, dir: &Dir, name: impl AsRef<[u8]>) -> io::Result<()> {
        self.dir.rename(self.name.as_bytes(), dir, name.as_ref())?;
        self.published = true;
        Ok(())
    }

    /// The same in place of another file. After a rename over one, ext4 would start to write the new one out.
    pub fn replace_unsynced(mut self, dir: &Dir, name: &str) -> io::Result<()> {
        match self.dir.rename_carefully(
            self.name.as_bytes(),
            dir,
            name.as_bytes(),
            Rename::Exchange,
        ) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported) => {
                self.publish_unsynced(dir, name)
            }
            // The old file now has the temporary name.
            exchanged => {
                exchanged.and_then(|()| self.dir.remove(&self.name))?;
                self.published = true;
                Ok(())
            }
        }
    }

    /// Removes what killed processes left in `dir`. The caller holds the lock on it.
    pub fn sweep(dir: &Dir) -> io::Result<()> {
        for (name, _) in dir.list()? {
            if Self::is_temporary(&name) && !temporary::is_aside(&name) {
                dir.remove(&name)?;
            }
        }
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.published {
            // One that stays is swept by the next command.
            let _ = self.dir.remove(&self.name);
        }
    }
}
