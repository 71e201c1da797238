//! Capturing a project as a checkpoint, and keeping the stat cache for the next time.

use std::io;

use super::cache::Cache;
use super::pack_writer::MAX_THREADS;
use super::scanner::{Found, Scanner};
use super::scope::Scope;
use super::{Checkpoint, Objects, data};
use crate::disk::RelPath;
use crate::error::TreeTooLarge;
use crate::project::Project;

pub struct Scanned {
    pub checkpoint: Checkpoint,
    /// The outermost folders that are excluded or cannot be read, in order.
    pub unseen: Vec<RelPath>,
    /// Whether some data was left for [`data::Rest`].
    pub has_unsaved_data: bool,
}

/// Stores the project's tree, then whatever `complete` adds to make it a checkpoint. A scan that
/// passes the project's deadline fails, and the next one goes on from what it has stored. Source
/// comes first, and then at most `data_allowance` bytes of data.
pub fn scan(
    project: &Project,
    objects: &mut Objects,
    scope: &Scope,
    data_allowance: u64,
    complete: impl FnOnce(&Objects, Checkpoint) -> io::Result<Checkpoint>,
) -> io::Result<Scanned> {
    let bytes = Cache::read(objects);
    let cache = Cache::parse(bytes.as_deref(), objects);
    let scanner = Scanner::new(project, objects, &cache, scope);
    let pool = thread_pool()?;
    let Found { tree, files, folders, mut unseen, left_out, unread } =
        pool.install(|| scanner.run())?;
    let capture_data = || data::capture(project, objects, left_out, scope.data, data_allowance);
    let data = (unread == 0).then(|| pool.install(capture_data)).transpose()?;
    let checkpoint = match &data {
        Some(data) => Ok(complete(
            objects,
            Checkpoint { data: Some(data.tree), ..Checkpoint::of_tree(tree) },
        )?),
        None => Err(io::Error::new(io::ErrorKind::TimedOut, TreeTooLarge::Unread(unread))),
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
    let has_unsaved_data = data.as_ref().is_some_and(|data| data.has_rest);
    if let Some(listing) =
        data.and_then(|data| data.listing).filter(|_| objects.rehearsal.is_none())
    {
        data::remember(objects, &listing);
    }
    Ok(Scanned { checkpoint: checkpoint?, unseen, has_unsaved_data })
}

/// Each level of folders takes some stack.
pub(super) fn thread_pool() -> io::Result<rayon::ThreadPool> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
    pool.map_err(io::Error::other)
}
