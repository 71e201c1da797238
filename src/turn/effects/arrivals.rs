//! Telling a file that was moved in from one that was made. Removing the first would leave it nowhere.
//!
//! It is older than the work that brought it. But so is a new hard link, and a file that was renamed
//! inside the project. This is judged twice. When the file is first seen, no editor's save has made it young
//! again. When it is to be removed, a hard link may have become its last name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::time::UNIX_EPOCH;

use super::losses::lost_paths;
use crate::disk::{RelPath, StoredPath, database};
use crate::project::{Project, is_repository_name};
use crate::tree::{Area, Delta, Id, State};
use crate::turn::model::{Call, Paths, Turn};
use crate::turn::store::Reader;
use crate::{clock, sys};

/// A file that lay untouched for this many nanoseconds before it got its name was no temporary one.
const AT_REST: i64 = 500_000_000;

/// Each with its content when it came.
pub type MovedIn = BTreeMap<RelPath, Id>;

pub struct Birth {
    /// In nanoseconds since the epoch.
    pub time: i64,
    inode: u64,
    names: u64,
}

impl Birth {
    /// `None` where the file system does not say.
    pub fn of(project: &Project, path: &RelPath) -> Option<Self> {
        let found = sys::literal(project.absolute_of(path)).symlink_metadata().ok()?;
        let time =
            found.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()?;
        let inode = project.dir_for(path).ok()?.stat_path(path).ok()??.inode;
        Some(Self { time, inode, names: sys::link_count(&found) })
    }
}

pub fn moved_in_by(store: &Reader, turns: &[&Turn]) -> io::Result<MovedIn> {
    let mut moved = MovedIn::new();
    for &turn in turns {
        let of_spans =
            store.timeline.spans(turn.id).iter().map(|span| ([span.from, span.to], Some(span)));
        // No span has what a call named outside.
        let of_calls = store
            .timeline
            .calls(turn.id)
            .map(Call::checkpoints)
            .filter(|[from, to]| from.outside != to.outside);
        let (mut arrivals, mut written_outside) = (Vec::new(), HashSet::new());
        let first_call = store.timeline.call(turn.id, 1).map(|call| call.began);
        for ([from, to], span) in of_spans.chain(of_calls.map(|between| (between, None))) {
            let (areas, deltas): (Vec<_>, Vec<_>) =
                store.objects.view(from).diff(to, &RelPath::ROOT)?.into_iter().unzip();
            let outside = deltas.iter().filter(|delta| delta.path.is_outside());
            written_outside.extend(outside.filter_map(|delta| delta.after.content()));
            let paths = judge_arrivals(store, turn, first_call, &areas, &deltas).into_iter();
            let paths = paths
                .chain(span.into_iter().flat_map(|span| span.moved_in.clone()))
                .map(|path| path.0);
            // What the user made before a call is older than that call too.
            let owners = span.and_then(|span| span.owners.as_ref());
            let is_own =
                |path: &RelPath| owners.is_none_or(|owners| owners.get(path).concerns_turn());
            arrivals.extend(paths.filter(is_own).map(|path| (path, to)));
        }
        for (path, then) in arrivals {
            let Some(id) = store.objects.view(then).state(&path)?.content() else { continue };
            // One call has made a temporary file outside, and a later one has moved that in.
            let since = nothing_made_before(store, turn, first_call);
            let is_older =
                || Birth::of(store.project, &path).is_none_or(|birth| birth.time < since);
            if !written_outside.contains(&id) || is_older() {
                moved.insert(path, id);
            }
        }
    }
    Ok(moved)
}

/// Those of `deltas` that `turn` has moved in from a place that is not held, by the disk as it is now.
/// `began` is when the first call began that may have made them, if there is one.
pub fn judge_arrivals(
    store: &Reader,
    turn: &Turn,
    began: Option<i64>,
    areas: &[Area],
    deltas: &[Delta],
) -> Paths {
    let (project, since) = (store.project, nothing_made_before(store, turn, began));
    let displaced: HashSet<_> = deltas.iter().filter_map(|delta| delta.before.content()).collect();
    // A database's index is never stored, so it looks new once the database has gone.
    let indexes: HashSet<_> = deltas.iter().map(|delta| database::index_of(&delta.path)).collect();
    let has_lost_any = !lost_paths(deltas).is_empty();
    let old_birth = |Delta { path, before, after }: &Delta| {
        after.content().filter(|id| !displaced.contains(id) && !indexes.contains(path))?;
        let birth = Birth::of(project, path)?;
        let last_touch =
            || Some(birth.time.max(project.dir_for(path).ok()?.stat_path(path).ok()??.mtime));
        let is_older = match before {
            // One that was written since may be a file of the project's own, renamed and edited.
            State::Absent if birth.time < since => last_touch()? < since || !has_lost_any,
            // Nobody knows when a burst's work began.
            State::Absent => turn.is_burst && last_touch()? < last_rename(project, path)? - AT_REST,
            _ => {
                birth.time < since && last_touch()? < since && last_rename(project, path).is_some()
            }
        };
        is_older.then_some(birth)
    };
    // The first of a file's names stands for it, if all of them are new.
    let mut by_inode = HashMap::new();
    let new_folders: HashSet<_> =
        deltas.iter().filter(|delta| delta.is_new_folder()).map(|delta| &delta.path).collect();
    // Git moves files about in a repository that stays, and that brings nothing in.
    let may_have_come = |&(area, delta): &(&Area, &Delta)| match area {
        Area::Git => {
            let mut folders = delta.path.ancestors();
            folders.any(|folder| is_repository_name(folder.name()) && new_folders.contains(&folder))
        }
        area => *area != Area::Buckets,
    };
    for (_, delta) in areas.iter().zip(deltas).filter(may_have_come) {
        if let Some(Birth { inode, names, .. }) = old_birth(delta) {
            let (_, other_names) = by_inode.entry(inode).or_insert((&delta.path, names));
            *other_names = other_names.saturating_sub(1);
        }
    }
    by_inode
        .into_values()
        .filter(|(_, other_names)| *other_names == 0)
        .map(|(path, _)| StoredPath(path.clone()))
        .collect()
}

/// A time, in nanoseconds, that is earlier than the birth of any file which `turn` has made.
fn nothing_made_before(store: &Reader, turn: &Turn, began: Option<i64>) -> i64 {
    let began = match turn.is_burst {
        true => store
            .timeline
            .turns
            .range(..turn.id)
            .next_back()
            .map(|(_, earlier)| earlier.beginning()),
        false => began.or(Some(turn.beginning())),
    };
    // Otherwise the clock has been set back since, and says nothing.
    let began = began.filter(|&began| began <= clock::nanoseconds());
    began.map_or(i64::MIN, |began| began.saturating_sub(clock::FILE_SLACK))
}

/// When `path`, or a folder around it, was last seen to get its name. A rename dates what is moved and
/// its new folder alike, and later work in that folder hides it.
fn last_rename(project: &Project, path: &RelPath) -> Option<i64> {
    let top = project.dir_for(path).ok()?;
    let stats: Option<Vec<_>> =
        path.ancestors().chain([path.clone()]).map(|step| top.stat_path(&step).ok()?).collect();
    let stats = stats?;
    let renames = stats.windows(2).filter(|pair| {
        pair[1].ctime > pair[1].mtime
            && pair[0].mtime.abs_diff(pair[1].ctime) <= clock::FILE_SLACK.unsigned_abs()
    });
    renames.map(|pair| pair[1].ctime).max()
}
