//! The files around the one that is compared, as they are now in the working tree.

use std::io;

use crate::disk::{Dir, Kind, RelPath};
use crate::text;

/// A larger file is not parsed.
pub const MAX_SIZE: usize = 2 << 20;

/// All that the rules can do to a project: look.
#[derive(Clone, Copy)]
pub struct Neighbours<'a>(pub &'a Dir);

impl Neighbours<'_> {
    pub fn has(self, path: &RelPath) -> io::Result<bool> {
        Ok(self.0.stat_path(path)?.is_some())
    }

    pub fn list(self, folder: &RelPath) -> io::Result<Vec<(Vec<u8>, Kind)>> {
        self.0.descend(folder)?.map_or(Ok(Vec::new()), |dir| dir.list())
    }

    /// An absent file is an empty one.
    pub fn text(self, path: &RelPath) -> io::Result<String> {
        let Some(file) = self.0.reader_at(path)? else { return Ok(String::new()) };
        if file.stat.size > MAX_SIZE as u64 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(text::decode(&file.read_all()?).map_err(io::Error::other)?.into_owned())
    }
}
