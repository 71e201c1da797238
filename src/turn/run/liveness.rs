//! Whether a run is still going, and whether this process is part of it.
//!
//! The supervisor holds a lock that its command inherits, so the lock is free only once both are
//! gone. Some programs close what they inherit, so the command's process id is noted as well.

use std::time::Duration;
use std::{env, io};

use bstr::ByteSlice;

use crate::disk::{Dir, Lock};
use crate::process::{self, Table};
use crate::turn::model::{Run, Turn};

/// In the command's environment, with the run's token.
pub const VARIABLE: &str = "CKPT_RUN";

const FOLDER: &[u8] = b"runs";

/// Shows that a run is going for as long as it, or the command, lives.
pub struct SignOfLife {
    dir: Dir,
    pub token: String,
    lock: Lock,
}

impl SignOfLife {
    /// The caller holds the store's lock.
    pub fn new(store: &Dir) -> io::Result<Self> {
        let dir = store.create_child_with_mode(FOLDER, 0o700)?;
        let token = uuid::Uuid::new_v4().simple().to_string();
        let lock = Lock::exclusive_named(&dir, &token, Duration::ZERO)?
            .ok_or(io::ErrorKind::WouldBlock)?;
        Ok(Self { dir, token, lock })
    }

    pub fn bequeath(&self) -> io::Result<()> {
        self.lock.bequeath()
    }

    pub fn note_command(&self, id: u32) -> io::Result<()> {
        let note = format!("{id} {}", process::seconds_now());
        self.dir.private_updater(note_name(&self.token))?.overwrite(note.as_bytes())
    }
}

pub fn is_going(run: &Run, store: &Dir) -> io::Result<bool> {
    let Some(dir) = store.child(FOLDER)?.filter(|_| run.outcome.is_none()) else {
        return Ok(false);
    };
    if Lock::is_held(&dir, &run.token)? {
        return Ok(true);
    }
    let note = dir.read(note_name(&run.token))?.unwrap_or_default();
    let command = note.to_str().ok().and_then(|note| {
        let (id, time) = note.split_once(' ')?;
        Some((id.parse().ok()?, time.parse().ok()?))
    });
    Ok(command.is_some_and(|(id, time)| Table::new().still_runs(id, time)))
}

/// Goes by the locks alone, so it needs no timeline.
pub fn is_any_going(store: &Dir) -> io::Result<bool> {
    let Some(dir) = store.child(FOLDER)? else { return Ok(false) };
    for (name, _) in dir.list()? {
        if Lock::is_held(&dir, &name.to_str_lossy())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Of `runs`, the one whose command started this process. Hosts may empty a hook's environment.
pub fn enclosing<'a>(runs: &[(&'a Turn, &'a Run)]) -> Option<(&'a Turn, &'a Run)> {
    if runs.is_empty() {
        return None;
    }
    let token = env::var(VARIABLE).unwrap_or_default();
    let by_descent = || {
        let ancestors = Table::new().ancestors();
        runs.iter().find(|(_, run)| ancestors.contains(&run.supervisor))
    };
    runs.iter().find(|(_, run)| run.token == token).or_else(by_descent).copied()
}

/// Removes the files of all runs but `open`. The caller holds the store's lock.
pub fn sweep(store: &Dir, open: &[&Run]) -> io::Result<()> {
    let Some(dir) = store.child(FOLDER)? else { return Ok(()) };
    let is_over = |name: &[u8]| !open.iter().any(|run| name.starts_with(run.token.as_bytes()));
    dir.list()?.iter().filter(|(name, _)| is_over(name)).try_for_each(|(name, _)| dir.remove(name))
}

fn note_name(token: &str) -> String {
    format!("{token}.pid")
}
