//! A copy that is about to be committed, and sealing it.

use std::io::{self, Write};

use blake3::Hash;

use super::copies::{Bucket, copy_mode};
use super::ledger::Ledger;
use super::manifest::Snapshot;
use super::seal::{Label, seal};
use crate::disk::{self, Dir, Reader, RelPath, Staged};
use crate::error::{Context, Result};

/// Writes out the content with a hash.
pub type Source<'a> = &'a dyn Fn(Hash, &mut dyn Write) -> io::Result<()>;

pub struct NewCopy<'a> {
    pub content: Content<'a>,
    pub name: String,
    label: Label,
    pub is_private: bool,
}

pub enum Content<'a> {
    /// The plain copy, under a temporary name.
    Staged(Staged),
    /// The journal makes no plain copy.
    Held(Source<'a>),
}

impl NewCopy<'_> {
    pub fn plain(&mut self) -> Option<&mut Staged> {
        match &mut self.content {
            Content::Staged(plain) => Some(plain),
            Content::Held(_) => None,
        }
    }

    /// Its twin, under a temporary name in `own`.
    pub fn seal(&self, own: &Dir, record: Option<&[u8]>) -> io::Result<Staged> {
        let mut twin = Staged::new(own)?;
        seal(self.label, record, &mut twin.file, |sink| match &self.content {
            Content::Staged(plain) => plain.file.reader().copy_to(sink).map(drop),
            Content::Held(write) => write(self.label.hash, sink),
        })?;
        if let Content::Staged(plain) = &self.content {
            twin.file.try_set_owner(plain.file.reader().stat.owner);
        }
        twin.file.set_mode(copy_mode(self.label.mode, self.is_private) & 0o444)?;
        Ok(twin)
    }
}

impl Ledger<'_> {
    /// Copies `file` to a temporary name, to become the bucket's copy at its current version.
    pub fn stage_copy(
        &self,
        bucket: &Bucket,
        file: &Reader,
    ) -> Result<(Snapshot, NewCopy<'static>)> {
        let (path, mut is_repeat) = (&bucket.path, false);
        let mut plain = Staged::new(&self.own).doing_to("save a copy", path)?;
        let read = file.read_steadily(|| {
            if std::mem::replace(&mut is_repeat, true) {
                plain.file.start_over()?;
            }
            file.copy_counting(&mut plain.file)
        });
        let read = read.doing_to("save a copy", path)?;
        if read.may_be_torn {
            bucket.project.warn(format!("{path}: {}", disk::KEPT_CHANGING));
        }
        let label =
            Label { hash: read.hash, size: read.value, mode: file.stat.mode, has_plain_copy: true };
        let is_private = !self.is_public(path, label.mode);
        // Run as root, ckpt must not show a private file to whoever owns the buckets.
        if is_private {
            plain.file.try_set_owner(file.stat.owner);
        }
        plain.file.set_mode(copy_mode(label.mode, is_private)).doing_to("save a copy", path)?;
        let (snapshot, copy) = new_copy(bucket, label, Content::Staged(plain), is_private);
        Ok((Snapshot { may_be_torn: read.may_be_torn, ..snapshot }, copy))
    }

    /// The same for a twin alone.
    pub fn sealed_copy<'s>(
        &self,
        bucket: &Bucket,
        label: Label,
        source: Source<'s>,
    ) -> (Snapshot, NewCopy<'s>) {
        new_copy(bucket, label, Content::Held(source), !self.is_public(&bucket.path, label.mode))
    }

    /// A copy has another group and other folders above it, so it is open to others only if the
    /// original is open to everyone.
    fn is_public(&self, path: &RelPath, mode: u32) -> bool {
        // Since a past edit, a folder may have been locked, or have become a link.
        let is_open = |folder: RelPath| {
            let stat = self.store.project.dir.stat_path(&folder);
            stat.is_ok_and(|stat| stat.is_none_or(|stat| stat.mode & 0o011 == 0o011))
        };
        mode & 0o044 == 0o044 && path.ancestors().skip(1).all(is_open)
    }
}

fn new_copy<'a>(
    bucket: &Bucket,
    label: Label,
    content: Content<'a>,
    is_private: bool,
) -> (Snapshot, NewCopy<'a>) {
    let version = bucket.free_version(bucket.version());
    let name = version.copy_name(&bucket.path);
    let snapshot =
        Snapshot { name: name.clone(), version, b3: None, mode: None, may_be_torn: false };
    (snapshot.holding(&label.hash, label.mode), NewCopy { content, name, label, is_private })
}
