//! Capturing a project as a checkpoint, and keeping the stat cache for the next time.

use std::io;

use super::cache::{Cache, Watched};
use super::data::{self, Listing};
use super::pack_writer::MAX_THREADS;
use super::scanner::{Found, Scanner};
use super::scope::{Scope, test_limit};
use super::{Checkpoint, Objects};
use crate::disk::RelPath;
use crate::error::TreeTooLarge;
use crate::project::Project;
use crate::watcher::{Home, Round};

/// From this many names, asking a watcher is quicker than a stat of each.
const WORTH_WATCHING: usize = 2_000;

pub struct ScanOptions<'a> {
    pub scope: &'a Scope,
    /// Source comes first, and then at most this many bytes of data.
    pub data_allowance: u64,
    /// The watcher that is to follow what the scan meets.
    pub watcher: Option<Home>,
    /// Whether to pass over the folders in which the watcher has heard of no change.
    pub may_be_partial: bool,
    /// Whether a turn is at work. It has not removed a repository just by taking the project out of that.
    pub is_in_turn: bool,
}

pub struct Scanned {
    pub checkpoint: Checkpoint,
    /// Whether some data was left for [`data::Rest`].
    pub has_unsaved_data: bool,
    pub account: ScanAccount,
}

/// How a scan went.
#[derive(Default)]
pub struct ScanAccount {
    /// The outermost folders that are excluded or cannot be read, in order. A partial scan misses some.
    pub unseen: Vec<RelPath>,
    /// Whether it took a watcher's word for any folder.
    pub was_partial: bool,
    /// Whether a watcher follows all the folders that it met.
    pub is_followed: bool,
    /// Whether it met so many names that a watcher would help.
    pub is_worth_watching: bool,
}

/// Stores the project's tree, then whatever `complete` adds to make it a checkpoint. A scan that
/// passes the project's deadline fails, and the next one goes on from what it has stored.
pub fn scan(
    project: &Project,
    objects: &mut Objects,
    ScanOptions { scope, data_allowance, watcher, may_be_partial, is_in_turn }: ScanOptions,
    complete: impl FnOnce(&Objects, Checkpoint) -> io::Result<Checkpoint>,
) -> io::Result<Scanned> {
    let is_real = objects.rehearsal.is_none();
    let (cache_bytes, listing_bytes) = (Cache::read(objects), Listing::read(objects));
    let cache = Cache::parse(cache_bytes.as_deref(), objects);
    let listing = Listing::parse(listing_bytes.as_deref(), objects);

    let (limits, last_listing) = ((scope.max_file_size, scope.data), listing.checksum);
    let still_holds = |last: &Watched| (Some(last.listing), last.limits) == (last_listing, limits);
    let last = cache.summary.watched.filter(|last| may_be_partial && still_holds(last));
    let begin = |home| Round::begin(home, project.root(), last.map(|last| last.mark));
    let round = watcher.filter(|_| is_real).map(begin).unwrap_or_default();
    let was_partial = round.is_partial();

    let (update, pool) = (cache.update(!was_partial), thread_pool()?);
    let scanner = Scanner::new(project, objects, scope, &cache, &update, &round);
    let Found { root, mut unseen, mut edges, unread } = pool.install(|| scanner.run())?;
    edges.former = if is_in_turn { listing.outer_folders() } else { Vec::new() };
    let worktree = edges
        .outer
        .as_ref()
        .and_then(|outer| Some(Checkpoint::key_of_worktree(outer.worktree.as_ref()?)));
    unseen.sort();
    let capture_data =
        || data::capture(project, objects, listing, edges, &round, scope.data, data_allowance);
    let data = (unread == 0).then(|| pool.install(capture_data)).transpose()?;
    let names = root.names + data.as_ref().map_or(0, |data| data.names);
    let is_worth_watching = names >= test_limit("CKPT_TEST_WATCH_FROM").unwrap_or(WORTH_WATCHING);
    let root_mode = Some(project.dir.stat_self()?.mode);
    let checkpoint = match &data {
        Some(data) => Ok(complete(
            objects,
            Checkpoint {
                data: Some(data.tree),
                around: data.around,
                worktree,
                root_mode,
                ..Checkpoint::of_tree(root.tree)
            },
        )?),
        None => Err(io::Error::new(io::ErrorKind::TimedOut, TreeTooLarge::Unread(unread))),
    };
    let has_unsaved_data = data.as_ref().is_some_and(|data| data.has_rest);

    objects.seal()?;
    drop(listing_bytes);
    let mut is_followed = false;
    if is_real {
        let listing = data.and_then(|data| match data.listing {
            // Without it the next scan is slower, and no less right.
            Some(changed) => Listing::write(objects, &changed).ok(),
            None => last_listing,
        });
        let watched = listing.zip(round.end());
        let watched = watched.map(|(listing, mark)| Watched { mark, listing, limits });
        is_followed = watched.is_some();
        let is_new = (Some(&root), watched) != (cache.summary.root.as_ref(), cache.summary.watched);
        drop(cache_bytes);
        if is_new && let Some(update) = update.with_summary(objects, root, watched) {
            update.write(objects);
        }
    }
    let account = ScanAccount { unseen, was_partial, is_followed, is_worth_watching };
    Ok(Scanned { checkpoint: checkpoint?, has_unsaved_data, account })
}

/// Each level of folders takes some stack.
pub(super) fn thread_pool() -> io::Result<rayon::ThreadPool> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
    pool.map_err(io::Error::other)
}
