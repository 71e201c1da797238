//! What was never held, and was renamed. Under its new name it looks like the turn's work, and
//! removing it would remove the only one. It goes back where its old name is known, or else it stays.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::time::UNIX_EPOCH;

use super::plan::Plan;
use crate::disk::{RelPath, Stat, StoredPath, database};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::text::some_of;
use crate::tree::{Area, Stamp, State};
use crate::turn::model::Rename;
use crate::turn::query::{Change, Changes};

/// Takes what is renamed back out of `changes`.
pub fn rename_back(plan: &mut Plan, project: &Project, changes: &mut Changes) {
    let changed =
        changes.by_path.iter().filter_map(|(path, all)| Some((path, &all.first()?.before)));
    let all: Vec<_> =
        changed.chain(&changes.ignored).filter(|(path, _)| !path.is_outside()).collect();
    let never_held = all.iter().filter_map(|&(path, before)| Some((path.clone(), before.stamp()?)));
    let mut never_held: Vec<_> = never_held.collect();
    never_held.retain(|(path, stamp)| inode_at(project, path) != Some(stamp.inode));
    if never_held.is_empty() {
        return;
    }
    let with_stat =
        |&(path, _): &(&RelPath, _)| Some((path.clone(), project.dir.stat_path(path).ok()??));
    let by_inode: HashMap<_, _> =
        all.iter().filter_map(with_stat).map(|it| (it.1.inode, it)).collect();

    for (old, stamp) in never_held {
        let found = by_inode.get(&stamp.inode);
        let Some((new, _)) = found.filter(|(new, stat)| is_same(project, stamp, new, stat)) else {
            continue;
        };
        let inside: Vec<_> =
            changes.by_path.extract_if(.., |path, _| path.is_within(new)).collect();
        changes.ignored.retain(|path, _| !path.is_within(new));
        if inode_at(project, &old).is_some() {
            project.warn(format!("{old} was renamed to {new}, and stays there: its name is taken"));
            continue;
        }
        changes.by_path.remove(&old);
        changes.ignored.remove(&old);
        // Once it has gone, the file that it replaced can come back.
        let replaced = inside.iter().find(|(path, _)| path == new).and_then(|(_, all)| all.first());
        let replaced =
            replaced.map(|change| change.before.clone()).filter(|it| it.content().is_some());
        plan.probed.insert(new.clone(), State::Absent);
        plan.wanted.insert(new.clone(), replaced.unwrap_or(State::Absent));
        let (from, to) = (StoredPath(new.clone()), StoredPath(old));
        plan.renames.push(Rename { from, to, inode: stamp.inode });
    }
}

/// A new file may get the inode of one that was just removed. So one that has changed since counts
/// only if it is known to be older than the stamp.
fn is_same(project: &Project, stamp: Stamp, path: &RelPath, stat: &Stat) -> bool {
    stamp.survives_in(stat)
        || born(project, path).is_some_and(|born| born <= stamp.mtime.max(stamp.ctime))
}

/// In nanoseconds since the epoch, where the file system says.
fn born(project: &Project, path: &RelPath) -> Option<i64> {
    let top = if path.is_outside() { project.top() } else { project.root() };
    let file = top.join(path.outside().as_ref().unwrap_or(path).to_path_buf());
    let born = file.symlink_metadata().and_then(|it| it.created()).ok()?;
    born.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
}

/// Takes the files out of `changes` that are new in their place, were made and last written before
/// the turns `began`, and have not gone from anywhere that is held.
pub fn spare_moved_in(project: &Project, changes: &mut Changes, began: i64) {
    let all = changes.by_path.values().flatten();
    let displaced: HashSet<_> = all.filter_map(|change| change.before.content()).collect();
    // A database's index is never stored, so it looks new once the database has gone.
    let indexes: HashSet<_> = changes.by_path.keys().map(database::index_of).collect();
    let is_moved_in = |path: &RelPath, changes: &mut Vec<Change>| {
        let [Change { before: State::Absent, after: State::File { id, .. }, area, .. }] =
            changes[..]
        else {
            return false;
        };
        let written = || Some(project.dir_for(path).ok()?.stat_path(path).ok()??.mtime);
        area != Area::Git
            && !displaced.contains(&id)
            && !indexes.contains(path)
            && written().is_some_and(|written| written < began)
            && born(project, path).is_some_and(|born| born < began)
    };
    let paths = some_of(changes.by_path.extract_if(.., is_moved_in).map(|(path, _)| path));
    if !paths.is_empty() {
        project.warn(format!(
            "moved from a place that is not held, and left as the only copy: {paths}"
        ));
    }
}

fn inode_at(project: &Project, path: &RelPath) -> Option<u64> {
    Some(project.dir.stat_path(path).ok()??.inode)
}

/// Returns those that failed, by the name that they were to get. It is harmless to repeat.
pub fn apply_renames(project: &Project, renames: &[Rename]) -> BTreeMap<RelPath, Error> {
    let failure = |rename: &Rename| Some((rename.to.0.clone(), apply(project, rename).err()?));
    renames.iter().filter_map(failure).collect()
}

fn apply(project: &Project, Rename { from, to, inode }: &Rename) -> Result<()> {
    let (from, to) = (&from.0, &to.0);
    let is_due = match (inode_at(project, from), inode_at(project, to)) {
        _ if project.is_never_held(from) || project.is_never_held(to) => None,
        (_, Some(there)) => (there == *inode).then_some(false),
        (here, None) => (here == Some(*inode)).then_some(true),
    };
    let Some(is_due) = is_due else {
        let why = format!("{from} was not renamed to it: one of them changed in the meantime");
        return Err(Error::at(ErrorCode::ChangedMeanwhile, to, why).hint("rename it by hand"));
    };
    let rename = || -> io::Result<()> {
        let (old_folder, new_folder) =
            (project.dir.descend(&from.parent())?, project.dir.create_all(&to.parent())?);
        if let Some(old_folder) = old_folder {
            if is_due {
                old_folder.rename(from.name(), &new_folder, to.name())?;
            }
            old_folder.sync()?;
        }
        new_folder.sync()
    };
    rename().doing_to("rename it back", to)
}
