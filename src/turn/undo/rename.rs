//! What was never held, and was renamed. Under its new name it looks like the turn's work, and
//! removing it would remove the only one. It goes back where its old name is known, or else it stays.

use std::collections::{BTreeMap, HashMap};
use std::io;

use crate::disk::{RelPath, Stat, StoredPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::tree::{Area, Stamp, State};
use crate::turn::effects::{Birth, Changes};
use crate::turn::model::Rename;
use crate::turn::unit::{Case, Present, Route};

/// Takes what is renamed back out of `changes`.
pub fn renamed_back(project: &Project, present: &mut Present, changes: &mut Changes) -> Vec<Case> {
    let changed =
        changes.by_path.iter().filter_map(|(path, all)| Some((path, &all.first()?.before)));
    let all: Vec<_> =
        changed.chain(&changes.ignored).filter(|(path, _)| !path.is_outside()).collect();
    let never_held = all.iter().filter_map(|&(path, before)| Some((path.clone(), before.stamp()?)));
    let mut never_held: Vec<_> = never_held.collect();
    never_held.retain(|(path, stamp)| inode_at(project, path) != Some(stamp.inode));
    let mut cases = Vec::new();
    if never_held.is_empty() {
        return cases;
    }
    let with_stat =
        |&(path, _): &(&RelPath, _)| Some((path.clone(), project.dir.stat_path(path).ok()??));
    let by_inode: HashMap<_, _> =
        all.iter().filter_map(with_stat).map(|(path, stat)| (stat.inode, (path, stat))).collect();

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
            replaced.map(|change| change.before.clone()).filter(|state| state.content().is_some());
        present.probed.insert(new.clone(), State::Absent);
        let writes = [(new.clone(), replaced.unwrap_or(State::Absent))].into();
        let rename = Some(Rename {
            from: StoredPath(new.clone()),
            to: StoredPath(old.clone()),
            inode: stamp.inode,
        });
        let parts = inside.into_iter().map(|(path, _)| path).chain([old]).collect();
        cases.push(Case {
            parts,
            ..Case::new(new, Area::Source, Route { writes, rename, ..Route::default() })
        });
    }
    cases
}

/// A new file may get the inode of one that was just removed. So one that has changed since counts
/// only if it is known to be older than the stamp.
fn is_same(project: &Project, stamp: Stamp, path: &RelPath, stat: &Stat) -> bool {
    stamp.survives_in(stat)
        || Birth::of(project, path).is_some_and(|birth| birth.time <= stamp.mtime.max(stamp.ctime))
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
