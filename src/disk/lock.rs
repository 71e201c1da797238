//! Operating-system file locks, which die with their process.

use std::fs::{File, TryLockError};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use super::{Dir, Reader};
use crate::sys;

/// Held until dropped.
pub struct Lock {
    file: File,
}

impl Lock {
    /// The file that stands for its folder.
    pub const FILE: &str = "lock";

    pub fn exists(dir: &Dir) -> bool {
        matches!(dir.stat(Self::FILE), Ok(Some(_)))
    }

    /// Locks `dir` against everyone. `None` if that did not happen within `wait`.
    pub fn exclusive_private(dir: &Dir, wait: Duration) -> io::Result<Option<Self>> {
        Self::exclusive_named(dir, Self::FILE, wait)
    }

    /// The same, in a folder that others may share.
    pub fn exclusive(dir: &Dir, wait: Duration) -> io::Result<Option<Self>> {
        Self::acquire(dir.updater(Self::FILE)?.into_reader(), wait, File::try_lock, File::lock)
    }

    /// Locks `dir` against writers, and needs no right to write there.
    pub fn shared(dir: &Dir, wait: Duration) -> io::Result<Option<Self>> {
        let file = dir.reader(Self::FILE)?.ok_or(io::ErrorKind::NotFound)?;
        Self::acquire(file, wait, File::try_lock_shared, File::lock_shared)
    }

    /// Locks one private file, which it creates. `None` if someone still has it after `wait`.
    pub fn exclusive_named(dir: &Dir, name: &str, wait: Duration) -> io::Result<Option<Self>> {
        Self::acquire(dir.private_updater(name)?.into_reader(), wait, File::try_lock, File::lock)
    }

    /// Whether someone has the file `name` locked. It needs no right to write there.
    pub fn is_held(dir: &Dir, name: &str) -> io::Result<bool> {
        match dir.reader(name)?.map(|opened| opened.file.try_lock_shared()) {
            None | Some(Ok(())) => Ok(false),
            Some(Err(TryLockError::WouldBlock)) => Ok(true),
            Some(Err(TryLockError::Error(error))) => Err(error),
        }
    }

    /// Lets the processes that this one starts hold the lock too, even after it has died.
    pub fn bequeath(&self) -> io::Result<()> {
        sys::bequeath(&self.file)
    }

    fn acquire(
        Reader { file, .. }: Reader,
        wait: Duration,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        lock: fn(&File) -> io::Result<()>,
    ) -> io::Result<Option<Self>> {
        match try_lock(&file) {
            Ok(()) => return Ok(Some(Self { file })),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if wait.is_zero() => return Ok(None),
            Err(TryLockError::WouldBlock) => {}
        }
        // A blocked call wakes the moment the lock is free, where polling would lose its turn. It
        // has no time-out, so a thread makes it; a lock that comes too late is dropped unsent.
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new()
            .spawn(move || drop(sender.send(lock(&file).map(|()| Self { file }))))?;
        receiver.recv_timeout(wait).ok().transpose()
    }
}
