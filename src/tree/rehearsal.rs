//! What a command that only reads has "stored": it is kept in memory, or left in the project.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Mutex;

use super::pack_writer::locked;
use super::state::Id;
use crate::disk::{Dir, RelPath};

pub struct Rehearsal {
    root: Dir,
    sources: Mutex<HashMap<Id, Source>>,
}

#[derive(Clone)]
pub enum Source {
    Bytes(Vec<u8>),
    /// A turn may have written gigabytes, so a file is read again if its content is needed.
    File(RelPath),
}

impl Rehearsal {
    pub fn new(root: &Dir) -> Self {
        Self { root: root.clone(), sources: Mutex::default() }
    }

    pub fn add(&self, id: Id, source: Source) {
        locked(&self.sources).insert(id, source);
    }

    pub fn has(&self, id: Id) -> bool {
        locked(&self.sources).contains_key(&id)
    }

    /// `None` if the object is not among these.
    pub fn copy_to(&self, id: Id, sink: &mut dyn Write) -> Option<io::Result<()>> {
        let source = locked(&self.sources).get(&id)?.clone();
        let read = |path: RelPath| {
            // On Windows such a path starts with its drive, so any drive's top will do.
            let root =
                if path.is_outside() { Dir::open_top("/".as_ref())? } else { self.root.clone() };
            let bytes = root.reader_at(&path)?.map(|file| file.read_all()).transpose()?;
            let same = bytes.filter(|bytes| Id::of(bytes) == id);
            same.ok_or_else(|| io::Error::other(format!("{path} changed while it was being read")))
        };
        Some(match source {
            Source::Bytes(bytes) => sink.write_all(&bytes),
            Source::File(path) => read(path).and_then(|bytes| sink.write_all(&bytes)),
        })
    }
}
