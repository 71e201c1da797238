//! When hooks last fired, and what they failed to record.
//!
//! Whatever stopped a hook may have been the store's lock or its disk, so these notes are small
//! files of their own, written with no lock and no sync.

use std::io;
use std::path::PathBuf;

use bstr::ByteSlice;
use serde::Serialize;

use crate::clock;
use crate::disk::Dir;
use crate::project::{Project, SNAPSHOTS, gitignore, root, stores};

/// Where gaps go, in the project, when they cannot go beside the stores.
const FALLBACK: [&str; 3] = [SNAPSHOTS, ".ckpt", "gaps"];
const MAX_GAPS: usize = 20;
const MAX_AGE_SECONDS: i64 = 30 * clock::DAY_SECONDS;
const MAX_CAUSE_CHARS: usize = 500;

/// The latest time that a hook failed for one cause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    /// Seconds since the epoch.
    pub time: i64,
    pub host: String,
    pub cause: String,
    /// If the event itself went unrecorded: when, in nanoseconds since the epoch.
    #[serde(skip)]
    lost_at: Option<i64>,
}

/// When a hook last failed to record its event, in nanoseconds since the epoch.
pub fn last_lost_event(project: &Project) -> Option<i64> {
    recent(project).iter().filter_map(|gap| gap.lost_at).max()
}

/// The recent gaps, newest first.
pub fn recent(project: &Project) -> Vec<Gap> {
    let oldest = clock::now().timestamp() - MAX_AGE_SECONDS;
    let dirs = places_for_gaps(project).filter_map(|folder| Dir::open(&folder).ok());
    let mut gaps: Vec<_> = dirs.flat_map(|dir| gaps_in(&dir)).map(|(gap, _)| gap).collect();
    gaps.retain(|gap| gap.time >= oldest);
    gaps.sort_by(|a, b| b.cmp(a));
    gaps.dedup_by(|older, newer| {
        let is_same = (&older.host, &older.cause) == (&newer.host, &newer.cause);
        newer.lost_at = newer.lost_at.max(older.lost_at.filter(|_| is_same));
        is_same
    });
    gaps.truncate(MAX_GAPS);
    gaps
}

/// With `is_lost`, work may have gone to no turn. If no place takes it, there is nobody left to tell.
pub fn record(project: &Project, host: &str, cause: &str, is_lost: bool) {
    let suffix = if is_lost { format!(".{}", clock::nanoseconds()) } else { String::new() };
    let cause: String = cause.chars().take(MAX_CAUSE_CHARS).collect();
    // A full disk may still take an empty file, so the name says when and who.
    let hash = blake3::hash(cause.as_bytes()).to_hex();
    let name = format!("gap.{}.{host}.{hash:.8}{suffix}", clock::now().timestamp());
    let record = |dir: Dir| {
        let mut earlier = gaps_in(&dir);
        dir.private_updater(&name)?.overwrite(cause.as_bytes())?;
        earlier.sort_by(|a, b| b.cmp(a));
        for (newer, (gap, file)) in earlier.iter().filter(|(_, file)| *file != name).enumerate() {
            let is_same = gap.host == host && gap.cause == cause;
            if newer + 1 >= MAX_GAPS || is_same && (is_lost || gap.lost_at.is_none()) {
                dir.remove(file)?;
            }
        }
        io::Result::Ok(())
    };
    let beside_store = || Dir::open_or_create(&notes_folder(project)?, 0o700);
    if beside_store().and_then(record).is_err() && !root::is_too_wide(project.root()) {
        let _ = create_fallback(project).and_then(record);
    }
}

/// When a hook of `host` last fired, in seconds since the epoch.
pub fn last_hook(project: &Project, host: &str) -> Option<i64> {
    let dir = Dir::open(&notes_folder(project).ok()?).ok()?;
    dir.read(format!("last.{host}")).ok()??.to_str().ok()?.parse().ok()
}

pub fn note_hook(project: &Project, host: &str) -> io::Result<()> {
    let dir = Dir::open_or_create(&notes_folder(project)?, 0o700)?;
    let now = clock::now().timestamp().to_string();
    dir.private_updater(format!("last.{host}"))?.overwrite(now.as_bytes())
}

/// Removes the project's notes from beside the stores.
pub fn forget(project: &Project) -> io::Result<()> {
    let Ok(all) = stores::hook_notes().and_then(|folder| Dir::open(&folder)) else { return Ok(()) };
    let name = stores::name_for(project.root());
    if let Some(notes) = all.child(&name)? {
        notes.remove_contents()?;
        all.remove_if_empty(&name)?;
    }
    Ok(())
}

fn notes_folder(project: &Project) -> io::Result<PathBuf> {
    Ok(stores::hook_notes()?.join(stores::name_for(project.root())))
}

fn create_fallback(project: &Project) -> io::Result<Dir> {
    let dir = FALLBACK.iter().try_fold(project.dir.clone(), |dir, name| dir.create_child(name))?;
    // On a full disk, the gap matters more than hiding it from git.
    let _ = dir.updater(gitignore::FILE).and_then(|mut file| file.overwrite(b"*\n"));
    Ok(dir)
}

fn places_for_gaps(project: &Project) -> impl Iterator<Item = PathBuf> {
    notes_folder(project).into_iter().chain([project.root().join(PathBuf::from_iter(FALLBACK))])
}

/// Each with the name of its file.
fn gaps_in(dir: &Dir) -> Vec<(Gap, String)> {
    let read = |name: String| {
        let parts: Vec<_> = name.split('.').collect();
        let ["gap", time, host, _, ref rest @ ..] = parts[..] else { return None };
        let lost_at = rest.first().and_then(|at| at.parse().ok());
        let cause = match dir.read(&name).ok()?? {
            cause if cause.is_empty() => "there was no room to record why".to_owned(),
            cause => cause.to_str_lossy().into_owned(),
        };
        Some((Gap { time: time.parse().ok()?, host: host.to_owned(), cause, lost_at }, name))
    };
    let names = dir.list().unwrap_or_default().into_iter();
    names.filter_map(|(name, _)| read(String::from_utf8(name).ok()?)).collect()
}
