//! An open folder, and what can be done by name inside it.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::trace::{self, Event};
use super::{Kind, Obstacle, Reader, RelPath, Stat, Writer, fault};
use crate::sys::{self, Access, Rename};

/// Lookups return `None` for "no such file" and for nothing else.
#[derive(Clone)]
pub struct Dir(pub(super) Arc<sys::Folder>);

impl Dir {
    /// The one call that follows symlinks: the user chose this path.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(sys::Folder::open(path)?)))
    }

    /// The folder that paths outside a project start from.
    pub fn open_top(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(sys::Folder::open_top(path)?)))
    }

    /// Like [`Self::open`], but first creates what is missing of `path`, durably.
    pub fn open_or_create(path: &Path, mode: u32) -> io::Result<Self> {
        match (Self::open(path), path.parent(), path.file_name()) {
            (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
                let parent = Self::open_or_create(parent, mode)?;
                let created = parent.create_child_with_mode(name.as_encoded_bytes(), mode)?;
                parent.sync().map(|()| created)
            }
            (opened, ..) => opened,
        }
    }

    pub fn stat(&self, name: impl AsRef<[u8]>) -> io::Result<Option<Stat>> {
        optional(self.0.stat(checked(name.as_ref())?))
    }

    pub fn stat_self(&self) -> io::Result<Stat> {
        self.0.stat_self()
    }

    /// The folder's entries, sorted by name.
    pub fn list(&self) -> io::Result<Vec<(Vec<u8>, Kind)>> {
        let mut entries = Vec::new();
        for (name, kind) in self.0.list()? {
            let kind = match kind {
                Some(kind) => Some(kind),
                None => self.stat(&name)?.map(|stat| stat.kind),
            };
            entries.extend(kind.map(|kind| (name, kind)));
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    pub(super) fn known_spelling(&self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.spelling(checked(name)?))
    }

    /// Anything there but a folder is an [`Obstacle`].
    pub fn child(&self, name: impl AsRef<[u8]>) -> io::Result<Option<Self>> {
        let name = checked(name.as_ref())?;
        let folder = optional(self.0.open_folder(name));
        let folder = folder.map_err(|error| self.explain(error, name, Kind::Folder))?;
        Ok(folder.map(|folder| Self(Arc::new(folder))))
    }

    /// The folder at `path`. Nothing exists below a file, but a symlink on the way is an error.
    pub fn descend(&self, path: &RelPath) -> io::Result<Option<Self>> {
        let mut dir = self.clone();
        for name in path.names() {
            dir = match dir.child(name) {
                Ok(Some(child)) => child,
                Ok(None) => return Ok(None),
                Err(error) => match Obstacle::behind(&error) {
                    Some(obstacle) if obstacle.kind != Kind::Symlink => return Ok(None),
                    _ => return Err(error),
                },
            };
        }
        Ok(Some(dir))
    }

    /// Fails where [`Self::create_all`] would meet an [`Obstacle`], and creates nothing.
    pub fn check_way(&self, path: &RelPath) -> io::Result<()> {
        let step = |dir: Option<Self>, name| dir.map_or(Ok(None), |dir| dir.child(name));
        path.names().try_fold(Some(self.clone()), step).map(drop)
    }

    pub fn stat_path(&self, path: &RelPath) -> io::Result<Option<Stat>> {
        if path.is_root() {
            return self.stat_self().map(Some);
        }
        self.descend(&path.parent())?.map_or(Ok(None), |dir| dir.stat(path.name()))
    }

    /// Whether another program has `path` open in a way that keeps it from being replaced or removed.
    pub fn is_pinned(&self, path: &RelPath) -> bool {
        let folder = sys::PINS_OPEN_FILES.then(|| self.descend(&path.parent()).ok()?).flatten();
        folder
            .is_some_and(|folder| RelPath::is_name(path.name()) && folder.0.is_pinned(path.name()))
    }

    /// Anything there but a regular file is an [`Obstacle`], and is not opened.
    pub fn reader(&self, name: impl AsRef<[u8]>) -> io::Result<Option<Reader>> {
        let name = name.as_ref();
        match self.stat(name)? {
            None => Ok(None),
            Some(Stat { kind: Kind::File, .. }) => self.reader_of_known_file(name),
            Some(stat) => Err(Obstacle::error(name, stat.kind)),
        }
    }

    /// For a caller whose own stat has just shown a regular file.
    pub fn reader_of_known_file(&self, name: &[u8]) -> io::Result<Option<Reader>> {
        optional(self.open_file(name, Access::Read))
    }

    pub fn reader_at(&self, path: &RelPath) -> io::Result<Option<Reader>> {
        self.descend(&path.parent())?.map_or(Ok(None), |dir| dir.reader(path.name()))
    }

    pub fn read(&self, name: impl AsRef<[u8]>) -> io::Result<Option<Vec<u8>>> {
        self.reader(name)?.map(|file| file.read_all()).transpose()
    }

    /// Opens a file that is only ever added to, creating it if need be.
    pub fn appender(&self, name: impl AsRef<[u8]>) -> io::Result<Writer> {
        self.writer(name.as_ref(), Access::Append)
    }

    /// Opens a file to be written in place, which is not atomic, creating it if need be.
    pub fn updater(&self, name: impl AsRef<[u8]>) -> io::Result<Writer> {
        self.writer(name.as_ref(), Access::Update)
    }

    /// Like [`Self::updater`], for a file that only its owner may read.
    pub fn private_updater(&self, name: impl AsRef<[u8]>) -> io::Result<Writer> {
        self.writer(name.as_ref(), Access::UpdatePrivate)
    }

    /// A new file that only its owner may read. Fails with `AlreadyExists` if something has that name.
    pub fn create_private(&self, name: &[u8]) -> io::Result<Writer> {
        self.writer(name, Access::CreatePrivate)
    }

    pub(super) fn writer(&self, name: &[u8], access: Access) -> io::Result<Writer> {
        fault::boundary("create")?;
        let file = self.open_file(name, access)?;
        let Stat { inode, mode, .. } = file.stat;
        self.trace(|folder| Ok(Event::Open { folder, name, inode, mode }))?;
        let is_new = file.stat.size == 0 && file.stat.owner.0 == 0;
        let mut file = Writer::new(file);
        if is_new && let Some(owner) = self.owner_of_new_files()? {
            file.try_set_owner(owner);
        }
        Ok(file)
    }

    /// What root makes in a user's folder goes to that user, who would otherwise be shut out of it.
    fn owner_of_new_files(&self) -> io::Result<Option<(u32, u32)>> {
        if !sys::is_superuser() {
            return Ok(None);
        }
        Ok(Some(self.stat_self()?.owner).filter(|&(user, _)| user != 0))
    }

    /// Opens a folder, creating it if need be. It is durable once this one is synced.
    pub fn create_child(&self, name: impl AsRef<[u8]>) -> io::Result<Self> {
        self.create_child_with_mode(name.as_ref(), 0o777)
    }

    pub fn create_child_with_mode(&self, name: &[u8], mode: u32) -> io::Result<Self> {
        self.child(name)?.map_or_else(|| self.make_child(name, mode), Ok)
    }

    /// The same without a look first, which a mounted file system may answer from a stale cache.
    pub fn make_child(&self, name: &[u8], mode: u32) -> io::Result<Self> {
        fault::boundary("mkdir")?;
        let is_new = match self.0.create_folder(name, mode) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            created => created.is_ok(),
        };
        let child = self.child(name)?.ok_or(ErrorKind::NotFound)?;
        if is_new && let Some(owner) = self.owner_of_new_files()? {
            self.try_set_owner(name, owner);
        }
        self.trace(|folder| {
            let Stat { inode, mode, .. } = child.stat_self()?;
            Ok(Event::Mkdir { folder, name, inode, mode })
        })?;
        Ok(child)
    }

    pub fn create_all(&self, path: &RelPath) -> io::Result<Self> {
        path.names().try_fold(self.clone(), |dir, name| dir.create_child(name))
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        self.0.read_link(checked(name)?)
    }

    /// Fails with `AlreadyExists` if something has that name.
    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        fault::boundary("symlink")?;
        self.0.create_link(checked(name)?, target)?;
        self.trace(|folder| Ok(Event::Symlink { folder, name, target }))
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        fault::boundary("chmod")?;
        self.0.set_mode(mode)?;
        self.trace(|inode| Ok(Event::Chmod { inode, mode }))
    }

    /// For what cannot be opened.
    pub fn set_mode_of(&self, name: &[u8], mode: u32) -> io::Result<()> {
        fault::boundary("chmod")?;
        self.0.set_mode_of(checked(name)?, mode)?;
        trace::record(|| {
            Ok(Event::Chmod { inode: self.stat(name)?.map_or(0, |stat| stat.inode), mode })
        })
    }

    pub fn try_set_owner(&self, name: &[u8], owner: (u32, u32)) {
        checked(name).into_iter().for_each(|name| self.0.try_set_owner(name, owner));
    }

    /// Gives the file at `source` one more name, here.
    pub fn create_hard_link(&self, name: &[u8], source: &Path) -> io::Result<()> {
        fault::boundary("link")?;
        self.0.create_hard_link(checked(name)?, source)
    }

    pub fn rename(&self, name: &[u8], dir: &Self, new_name: &[u8]) -> io::Result<()> {
        fault::boundary("rename")?;
        self.0.rename(checked(name)?, &dir.0, checked(new_name)?)?;
        self.trace(|folder| {
            Ok(Event::Rename { folder, name, new_folder: dir.stat_self()?.inode, new_name })
        })
    }

    /// Fails with `Unsupported` where the system cannot do that in one step.
    pub(super) fn rename_carefully(
        &self,
        name: &[u8],
        dir: &Self,
        new_name: &[u8],
        how: Rename,
    ) -> io::Result<()> {
        fault::boundary("rename")?;
        self.0.rename_carefully(checked(name)?, &dir.0, checked(new_name)?, how)?;
        self.trace(|folder| {
            let new_folder = dir.stat_self()?.inode;
            Ok(match how {
                Rename::Exchange => Event::Exchange { folder, name, new_folder, new_name },
                Rename::UnlessTaken => Event::Rename { folder, name, new_folder, new_name },
            })
        })
    }

    /// Removes a file or a symlink. One that is already gone is no error.
    pub fn remove(&self, name: impl AsRef<[u8]>) -> io::Result<()> {
        fault::boundary("remove")?;
        let name = checked(name.as_ref())?;
        optional(self.0.remove_file(name))?;
        self.trace(|folder| Ok(Event::Remove { folder, name }))
    }

    /// Removes a folder unless something is in it, and says whether it is gone.
    pub fn remove_if_empty(&self, name: impl AsRef<[u8]>) -> io::Result<bool> {
        fault::boundary("rmdir")?;
        let name = checked(name.as_ref())?;
        match optional(self.0.remove_folder(name)) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(false),
            Err(error) => Err(error),
            Ok(_) => self.trace(|folder| Ok(Event::Remove { folder, name })).map(|()| true),
        }
    }

    /// Removes all that is in this folder. The names go in descending order, so a `.gitignore`
    /// outlasts the files that it hides.
    pub fn remove_contents(&self) -> io::Result<()> {
        self.remove_contents_but("")
    }

    pub fn remove_contents_but(&self, spared: &str) -> io::Result<()> {
        for (name, kind) in self.list()?.iter().rev().filter(|(name, _)| name != spared.as_bytes())
        {
            if *kind != Kind::Folder {
                self.remove(name)?;
            } else if let Some(folder) = self.child(name)? {
                folder.remove_contents()?;
                // On some of Windows's disks, a folder that is open keeps its name.
                drop(folder);
                self.remove_if_empty(name)?;
            }
        }
        Ok(())
    }

    /// Puts a question to whoever serves the socket `name`.
    pub fn ask(&self, name: &str, question: &[u8], patience: Duration) -> io::Result<Vec<u8>> {
        sys::ask(&self.0, name, question, patience)
    }

    /// Makes the socket `name`, for its owner alone, and answers on it from another thread.
    pub fn serve(
        &self,
        name: &str,
        answer: impl Fn(&[u8]) -> Option<Vec<u8>> + Send + 'static,
    ) -> io::Result<()> {
        sys::serve(&self.0, name, answer)
    }

    /// Makes the creations, renames and removals in this folder durable.
    pub fn sync(&self) -> io::Result<()> {
        fault::boundary("sync folder")?;
        self.0.sync()?;
        self.trace(|inode| Ok(Event::Sync { inode }))
    }

    /// Syncs the folder at `path`, if there is one.
    pub fn sync_at(&self, path: &RelPath) -> io::Result<()> {
        self.descend(path)?.map_or(Ok(()), |dir| dir.sync())
    }

    fn trace<'a>(&self, event: impl FnOnce(u64) -> io::Result<Event<'a>>) -> io::Result<()> {
        trace::record(|| event(self.stat_self()?.inode))
    }

    fn open_file(&self, name: &[u8], access: Access) -> io::Result<Reader> {
        let file = self.0.open_file(checked(name)?, access);
        let file = file.map_err(|error| self.explain(error, name, Kind::File))?;
        match sys::stat(&file)? {
            stat if stat.kind == Kind::File => Ok(Reader { file, stat }),
            stat => Err(Obstacle::error(name, stat.kind)),
        }
    }

    /// Systems report a symlink in the way as "not a directory" or "too many links".
    fn explain(&self, error: io::Error, name: &[u8], wanted: Kind) -> io::Error {
        match self.0.stat(name) {
            Ok(stat) if stat.kind != wanted => Obstacle::error(name, stat.kind),
            _ => error,
        }
    }
}

fn checked(name: &[u8]) -> io::Result<&[u8]> {
    if RelPath::is_name(name) { Ok(name) } else { Err(ErrorKind::InvalidFilename.into()) }
}

fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
