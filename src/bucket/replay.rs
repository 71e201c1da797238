//! Emptying the redo log: writing again what a kill or a power cut may have cost, and syncing it all.

use std::collections::BTreeMap;
use std::io;

use super::copies::{Bucket, copy_mode, remove_copy};
use super::intent::manifest_id;
use super::manifest;
use super::redo_log::{self, Redo, Standing};
use super::seal::{twin_of, unseal};
use super::store::Store;
use crate::disk::{Dir, Staged};
use crate::error::{Context, Result};
use crate::project::SNAPSHOTS;
use crate::project::log::{self, LogRow};

/// Makes each bucket in the redo log durable. Returns the rows that the log may lack, and its length
/// before them. The caller sees to those, and then empties the redo log.
pub fn replay(store: &Store, own: &Dir, standing: Standing) -> Result<(Vec<LogRow>, u64)> {
    let (project, changes) = (store.project, redo_log::read(own).doing("read it", SNAPSHOTS)?);
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for change in changes.iter().filter(|change| !project.is_reserved(&change.path)) {
        by_path.entry(&change.path).or_default().push(change);
    }
    for (path, changes) in by_path {
        let finished = store.unparsed(path).and_then(|mut bucket| {
            if standing != Standing::Written {
                write_again(&mut bucket, own, &changes).doing_to("finish its snap", path)?;
            }
            sync(&bucket, &changes).doing_to("sync its bucket", path)
        });
        match finished {
            Err(error) if error.is_disk_full() => return Err(error),
            // One bucket that is out of reach must not stop all the others for good.
            Err(error) => project.warn(error.to_string()),
            Ok(()) => {}
        }
    }
    // The log was durable up to there, so only a person can have made it shorter.
    let since = changes.first().map_or(u64::MAX, |change| change.log_length);
    if project.log_length() < since {
        return Ok((Vec::new(), since));
    }
    if standing == Standing::Written {
        project.append_rows(&[], since).doing("sync it", log::FILE)?;
        return Ok((Vec::new(), since));
    }
    Ok((changes.into_iter().filter_map(|change| change.row).collect(), since))
}

/// The bucket and a manifest were durable before the first of `changes`. So if either is gone, or the
/// manifest is one that no power cut could leave, that is a person's doing, and stays.
fn write_again(bucket: &mut Bucket, own: &Dir, changes: &[&Redo]) -> io::Result<()> {
    let (Some(dir), Some((found, _)), Some(last)) =
        (bucket.dir.clone(), &bucket.manifest, changes.last())
    else {
        return Ok(());
    };
    let is_left_by = |change: &&Redo| {
        let is_torn = |(&found, written): (&u8, u8)| found == written || found == 0;
        found.len() <= change.manifest.len()
            && found.iter().zip(change.manifest.bytes()).all(is_torn)
            || manifest_id(bucket) == change.follows
    };
    if changes.iter().any(is_left_by) && manifest::parse(last.manifest.as_bytes()).is_ok() {
        let (text, mode) = (last.manifest.as_bytes(), last.manifest_mode & 0o666 | 0o600);
        ensure(own, &dir, manifest::FILE, text, mode)?;
        bucket.manifest = Some((text.to_vec(), mode));
    }
    if bucket.parse().is_err() {
        return Ok(());
    }
    for change in changes {
        let named =
            bucket.copies().into_iter().find(|copy| Some(&copy.name) == change.copy.as_ref());
        let mut content = Vec::new();
        if let Some(copy) = named.filter(|copy| copy.b3.is_some())
            && let Ok(label) = unseal(&change.twin[..], &mut content)
            && !copy.is_altered(&label.hash)
        {
            let mode = copy_mode(label.mode, false);
            ensure(own, &dir, &twin_of(&copy.name), &change.twin, mode & 0o444)?;
            if label.has_plain_copy {
                ensure(own, &dir, &copy.name, &content, mode)?;
            }
        }
        if let Some(name) = change.prune.as_ref().filter(|name| bucket.is_unnamed_copy(name)) {
            remove_copy(&dir, name)?;
        }
    }
    Ok(())
}

fn ensure(own: &Dir, dir: &Dir, name: &str, bytes: &[u8], mode: u32) -> io::Result<()> {
    match dir.reader(name)? {
        Some(file) if file.stat.mode == mode && file.read_all()? == bytes => Ok(()),
        _ => Staged::holding(own, bytes, mode)?.publish(dir, name),
    }
}

fn sync(bucket: &Bucket, changes: &[&Redo]) -> io::Result<()> {
    let Some(dir) = &bucket.dir else { return Ok(()) };
    let copies = changes.iter().filter_map(|change| change.copy.clone());
    for name in copies.flat_map(|copy| [twin_of(&copy), copy]).chain([manifest::FILE.to_owned()]) {
        dir.reader(name)?.map_or(Ok(()), |file| file.sync())?;
    }
    dir.sync()
}
