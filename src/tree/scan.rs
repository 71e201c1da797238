//! Capturing a project as a checkpoint, and keeping the stat cache for the next time.

use std::io;

use super::cache::Cache;
use super::pack_writer::MAX_THREADS;
use super::scanner::{Found, Scanner, Scope};
use super::{Checkpoint, Objects};
use crate::disk::RelPath;
use crate::error::TreeTooLarge;
use crate::project::Project;

pub struct Scanned {
    pub checkpoint: Checkpoint,
    /// The outermost folders that are excluded or cannot be read, in order.
    pub unseen: Vec<RelPath>,
}

/// Stores the project's tree, then whatever `complete` adds to make it a checkpoint. A scan that
/// passes the project's deadline fails, and the next one goes on from what it has stored.
pub fn scan(
    project: &Project,
    objects: &mut Objects,
    scope: &Scope,
    complete: impl FnOnce(&Objects, Checkpoint) -> io::Result<Checkpoint>,
) -> io::Result<Scanned> {
    let bytes = Cache::read(objects);
    let cache = Cache::parse(bytes.as_deref(), objects);
    let scanner = Scanner::new(project, objects, &cache, scope);
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
    let Found { tree, files, folders, mut unseen, unread } =
        pool.map_err(io::Error::other)?.install(|| scanner.run())?;
    let checkpoint = match unread {
        0 => Ok(complete(objects, Checkpoint::of_tree(tree))?),
        _ => Err(io::Error::new(io::ErrorKind::TimedOut, TreeTooLarge::Unread(unread))),
    };
    unseen.sort();

    objects.seal()?;
    if objects.rehearsal.is_none()
        && folders.iter().any(|(_, record)| record.is_some())
        && let Some(updated) = cache.updated(files, &folders).encode(objects)
    {
        drop(bytes);
        // Without it the next scan is slower, and no less right.
        let _ = Cache::write(objects, &updated);
    }
    Ok(Scanned { checkpoint: checkpoint?, unseen })
}
