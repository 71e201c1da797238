//! Bringing back a bucket or the log that a turn removed whole.

use std::{io, mem};

use bstr::ByteSlice;

use super::plan::{Hindrance, Plan};
use crate::bucket;
use crate::disk::{Kind, RelPath};
use crate::project::{Project, file_of_bucket, log};
use crate::tree::{Checkpoint, Delta, State};
use crate::turn::query::{Change, Changes, is_log};
use crate::turn::store::Reader;

/// Takes the buckets and the log out of `changes`.
pub fn bring_back_buckets(
    plan: &mut Plan,
    store: &Reader,
    changes: &mut Changes,
) -> io::Result<()> {
    for (path, last_seen) in mem::take(&mut changes.buckets) {
        let removals = changes.by_path.remove(&path).unwrap_or_default();
        match removals.first().map(|removal| store.objects.unless_purged(removal.before.clone())) {
            None => {}
            Some(State::Skipped { why, .. }) => {
                plan.hindered.insert(path, Hindrance::Unprotected(why));
            }
            Some(_) if is_log(&path) => bring_back_log(plan, store, &path, &removals)?,
            Some(_) => bring_back_bucket(plan, store, &path, last_seen)?,
        }
    }
    // The folders above them come back as any others do.
    let folders = plan.wanted.keys().filter(|path| file_of_bucket(&path.parent()).is_some());
    plan.data.extend(folders.flat_map(RelPath::ancestors).collect::<Vec<_>>());
    Ok(())
}

/// A bucket that the journal has begun since gives way, because the turns have all that is in it.
fn bring_back_bucket(
    plan: &mut Plan,
    store: &Reader,
    folder: &RelPath,
    last_seen: Checkpoint,
) -> io::Result<()> {
    let (project, then) = (store.project, store.objects.files_in_data(last_seen, folder)?);
    let there = files_in(project, folder)?;
    if !there.is_empty() {
        // Markers are written again with the first new bucket.
        let Some(file) = file_of_bucket(folder).filter(|file| !file.is_root()) else {
            return Ok(());
        };
        if !bucket::is_only_journalled(project, &file) {
            if store.objects.files_in_data(plan.now, folder)? != then {
                project.warn(format!("{file} was snapped since, so its old bucket stays away"));
            }
            return Ok(());
        }
    }
    for (path, state) in there.into_iter().map(|path| (path, State::Absent)).chain(then) {
        match store.objects.unless_purged(state) {
            State::Skipped { why, .. } => {
                drop(plan.hindered.insert(path, Hindrance::Unprotected(why)))
            }
            state => {
                plan.probe(store, &path, u64::MAX)?;
                plan.data.insert(path.clone());
                plan.wanted.insert(path, state);
            }
        }
    }
    Ok(())
}

/// A folder in a bucket is another file's bucket.
fn files_in(project: &Project, folder: &RelPath) -> io::Result<Vec<RelPath>> {
    // Whatever stands in the folder's way is reported when the plan is fitted.
    let Ok(Some(dir)) = project.dir.descend(folder) else { return Ok(Vec::new()) };
    let files = dir.list()?.into_iter().filter(|(_, kind)| *kind != Kind::Folder);
    Ok(files.map(|(name, _)| folder.join(name)).collect())
}

/// The rows of a log that was begun since follow the old ones. `removals` are oldest first.
fn bring_back_log(
    plan: &mut Plan,
    store: &Reader,
    path: &RelPath,
    removals: &[Change],
) -> io::Result<()> {
    let now = plan.probe(store, path, u64::MAX)?;
    let mut wanted = now.clone();
    for Change { before, .. } in removals.iter().rev() {
        wanted = match (store.objects.unless_purged(before.clone()), &wanted) {
            (old, State::Absent) if old.is_held() => old,
            (State::File { id: old, mode, .. }, &State::File { id, .. }) => {
                let later = match plan.merged.get(&id) {
                    Some(joined) => joined.clone(),
                    None if wanted == now => store.project.dir.read(log::FILE)?.unwrap_or_default(),
                    None => store.objects.read(id)?,
                };
                plan.new_file(joined(&store.objects.read(old)?, &later), mode)
            }
            _ => {
                store.project.warn(format!("{path}: its old rows cannot be brought back"));
                return Ok(());
            }
        };
    }
    plan.data.insert(path.clone());
    plan.wanted.insert(path.clone(), wanted);
    Ok(())
}

/// The lines that both begin with are the heading, or rows that are back already.
fn joined(old: &[u8], new: &[u8]) -> Vec<u8> {
    let shared = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let mut joined = old.to_vec();
    for line in new.lines_with_terminator().skip(shared) {
        if joined.last().is_some_and(|&last| last != b'\n') {
            joined.push(b'\n');
        }
        joined.extend(line);
    }
    joined
}

/// Whether `delta` has brought the log back, and that has gained rows since, such as the undo's own.
pub fn has_grown_since(project: &Project, Delta { path, after, .. }: &Delta) -> bool {
    let &State::File { id, size, .. } = after else { return false };
    let start = || {
        let log = project.dir.reader(log::FILE).ok()?.filter(|log| log.stat.size > size)?;
        log.read_range(0, size).ok()
    };
    is_log(path) && start().is_some_and(|start| id == blake3::hash(&start).into())
}

#[cfg(test)]
mod tests {
    use super::joined;

    #[test]
    fn a_new_log_follows_the_old_one_with_no_line_twice() {
        for (old, new, expected) in [
            ("head\n1\n", "head\n2\n", "head\n1\n2\n"),
            ("head\n1", "head\n2\n", "head\n1\n2\n"),
            ("head\r\n1\r\n", "head\n2\n", "head\r\n1\r\n2\n"),
            ("head\n1\n", "head\n1\n2\n", "head\n1\n2\n"),
            ("head\n1\n2\n", "head\n1\n3\n", "head\n1\n2\n3\n"),
            ("notes\n", "head\n1\n", "notes\nhead\n1\n"),
            ("", "head\n", "head\n"),
        ] {
            assert_eq!(joined(old.as_bytes(), new.as_bytes()), expected.as_bytes());
        }
    }
}
