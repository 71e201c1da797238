//! Replacing or removing a working file that someone may save at that very moment.
//!
//! No check before a rename can rule out a save between the two. So the old file is not destroyed
//! by the rename: it is moved aside, and looked at there. If it turns out to be a new save, it goes
//! back. Where the system cannot exchange two names, a stat just before the rename has to do.

use std::io::{self, ErrorKind};

use super::{Dir, Kind, Staged, Stat, temporary};
use crate::sys::Rename;
use crate::text;

/// One name in the project that is about to change.
pub struct Swap<'a> {
    dir: &'a Dir,
    name: &'a [u8],
    aside: String,
    can_go: &'a dyn Fn(&[u8]) -> io::Result<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Swapped {
    Done,
    /// It is done, and a process that has the old file open now writes to nothing.
    LeftWriterBehind,
    /// Someone has changed the file, which is as they left it.
    Refused,
}

impl Swapped {
    /// For a warning, after the path.
    pub const WRITER_LEFT_BEHIND: &str = "a process still has the old file open, and what it writes there is lost; stop it, then check the file";
}

impl<'a> Swap<'a> {
    /// `can_go` says whether what stands at a name in `dir` is stored elsewhere. A command that
    /// takes over from a killed one passes the same `key`.
    pub fn new(
        dir: &'a Dir,
        name: &'a [u8],
        key: &[u8],
        can_go: &'a dyn Fn(&[u8]) -> io::Result<bool>,
    ) -> Self {
        Self { dir, name, aside: temporary::aside_name(key), can_go }
    }

    /// `seen` is the file's stat from before the caller last looked at its content.
    pub fn put_file(&self, staged: Staged, seen: Option<Stat>) -> io::Result<Swapped> {
        staged.publish(self.dir, &self.aside)?;
        self.bring_in(seen)
    }

    pub fn put_link(&self, target: &[u8], seen: Option<Stat>) -> io::Result<Swapped> {
        self.dir.create_link(self.aside.as_bytes(), target)?;
        self.bring_in(seen)
    }

    pub fn remove(&self, seen: Option<Stat>) -> io::Result<Swapped> {
        if self.dir.stat(self.name)? != seen {
            return Ok(Swapped::Refused);
        }
        self.dir.rename(self.name, self.dir, self.aside.as_bytes())?;
        self.settle()
    }

    /// Gives the name to the new file, which stands aside.
    fn bring_in(&self, seen: Option<Stat>) -> io::Result<Swapped> {
        let aside = self.aside.as_bytes();
        let if_as_seen = |change: &dyn Fn() -> io::Result<()>| {
            if self.dir.stat(self.name)? != seen {
                return Err(ErrorKind::AlreadyExists.into());
            }
            change()
        };
        let how = if seen.is_some() { Rename::Exchange } else { Rename::UnlessTaken };
        let mut moved = if_as_seen(&|| self.dir.rename_carefully(aside, self.dir, self.name, how));
        if has_kind(&moved, ErrorKind::Unsupported) {
            moved = if_as_seen(&|| self.dir.rename(aside, self.dir, self.name));
        }
        if has_kind(&moved, ErrorKind::ResourceBusy) {
            moved = if_as_seen(&|| self.overwrite_mount_point());
        }
        let Err(error) = moved else { return self.settle() };
        self.dir.remove(aside)?;
        match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::NotFound => Ok(Swapped::Refused),
            _ => Err(error),
        }
    }

    /// No rename replaces a file that is mounted, so it is written in place.
    fn overwrite_mount_point(&self) -> io::Result<()> {
        let new = self.dir.reader(&self.aside)?.ok_or(ErrorKind::NotFound)?;
        if !(self.can_go)(self.name)? {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let mut file = self.dir.updater(self.name)?;
        new.copy_to(&mut file)?;
        file.truncate(new.stat.size)?;
        if file.reader().stat.mode != new.stat.mode {
            file.set_mode(new.stat.mode)?;
        }
        file.sync()
    }

    /// Deals with what stands aside, if anything does. It also finishes a swap that was killed.
    pub fn settle(&self) -> io::Result<Swapped> {
        let aside = self.aside.as_bytes();
        let Some(stat) = self.dir.stat(aside)? else { return Ok(Swapped::Done) };
        // This comes first, so that the look sees all that a writer who has gone since wrote.
        let has_writer = stat.kind == Kind::File
            && matches!(self.dir.reader_of_known_file(aside), Ok(Some(file)) if file.is_open_for_writing());
        if !(self.can_go)(aside)? {
            return self.put_back().map(|()| Swapped::Refused);
        }
        self.dir.remove(aside)?;
        Ok(if has_writer { Swapped::LeftWriterBehind } else { Swapped::Done })
    }

    /// Returns a save that was moved aside to its name. If there is yet another save by now, both stay.
    fn put_back(&self) -> io::Result<()> {
        let aside = self.aside.as_bytes();
        let is_free = self.dir.stat(self.name)?.is_none();
        if is_free || (self.can_go)(self.name)? {
            let how = if is_free { Rename::UnlessTaken } else { Rename::Exchange };
            match self.dir.rename_carefully(aside, self.dir, self.name, how) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    return self.dir.rename(aside, self.dir, self.name);
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
                Ok(()) if is_free => return Ok(()),
                Ok(()) if (self.can_go)(aside)? => return self.dir.remove(aside),
                Ok(()) => {}
            }
        }
        let beside = format!("ckpt-saved-{:.8}", text::digest(temporary::fresh_name()));
        self.dir.rename(aside, self.dir, beside.as_bytes())?;
        Err(io::Error::other(format!(
            "it was saved twice meanwhile; one save is beside it, as {beside}"
        )))
    }
}

fn has_kind(result: &io::Result<()>, kind: ErrorKind) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == kind)
}
