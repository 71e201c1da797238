//! Entries for edits that nobody snapped, made afterwards from what a turn holds.

use std::io::{self, Write};

use blake3::Hash;

use super::commit::Change;
use super::compare::count_lines;
use super::copies::{Bucket, remove_copy};
use super::expiry::note_gone;
use super::ledger::{Ledger, hold_log, settled_store};
use super::manifest::{ABSENT, Entry, Event, Snapshot};
use super::new_copy::Source;
use super::rollback::RolledBack;
use super::seal::Label;
use super::store::Store;
use super::version::{Revision, Version};
use crate::diff::Impact;
use crate::disk::{Reader, RelPath};
use crate::error::{Context, Error, Result};
use crate::project::Project;
use crate::project::guard::Guards;
use crate::project::log::LogRow;

/// An edit that is over.
pub struct PastEdit {
    pub path: RelPath,
    /// None if the file did not exist.
    pub before: Option<PastFile>,
    pub impact: Impact,
    pub summary: String,
}

pub struct PastFile {
    pub hash: Hash,
    pub mode: u32,
    pub size: u64,
    pub may_be_torn: bool,
}

/// Gives each edit the entry that a snap before it would have made. `copy` writes out the
/// content with a hash. An edit that fails is a warning, and does not stop the others.
/// Says whether none failed.
pub fn record_past_edits(
    project: &Project,
    edits: &[PastEdit],
    copy: impl Fn(Hash, &mut dyn Write) -> io::Result<()>,
) -> Result<bool> {
    let errors = record(project, edits, copy)?;
    errors.iter().for_each(|error| project.warn(error.to_string()));
    Ok(errors.is_empty())
}

/// The same for one edit, which is about to be rolled back.
pub fn record_past_edit(
    project: &Project,
    edit: &PastEdit,
    copy: impl Fn(Hash, &mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    record(project, std::slice::from_ref(edit), copy)?.pop().map_or(Ok(()), Err)
}

/// What [`record_past_edit`] and a rollback would do together.
pub fn preview_rollback(
    project: &Project,
    edit: &PastEdit,
    content: impl Fn(Hash, &mut dyn Write) -> io::Result<()>,
) -> Result<RolledBack> {
    let bucket = Store::open_untouched(project)?.bucket(&edit.path)?;
    let copy =
        bucket.newest_copy_holding(edit).unwrap_or_else(|| bucket.free_version(bucket.version()));
    let mut entry = Entry::new(copy.clone(), Event::Edit(edit.impact), "");
    entry.reason = edit.before.is_none().then(|| ABSENT.to_owned());
    bucket.advance(&mut entry, edit.impact);
    let restored = if edit.before.is_some() { Revision::Version(copy) } else { Revision::Absent };
    let working = project.dir.reader_at(&edit.path).doing_to("read it", &edit.path)?;
    let read = |before: &PastFile| Reader::anonymous(|sink| content(before.hash, sink));
    let lines = edit.before.as_ref().map(read).transpose().and_then(|before| {
        count_lines(&edit.path, working.as_ref(), before.as_ref().map(|(file, ())| file))
    });
    let lines = lines.doing_to("read it", &edit.path)?;
    let version = entry.version.bump(Impact::Patch);
    let safety = working.is_some().then_some(entry.version);
    Ok(RolledBack::changed(&edit.path, restored, safety, version, lines.as_ref()))
}

/// Returns the errors of single edits.
fn record(
    project: &Project,
    edits: &[PastEdit],
    copy: impl Fn(Hash, &mut dyn Write) -> io::Result<()>,
) -> Result<Vec<Error>> {
    let settings = project.settings_or_warn();
    let keep = settings.as_ref().map(|settings| settings.keep);
    let guards = project.guards(&settings.unwrap_or_default())?;
    let ledger = Ledger::open(project)?;
    let snapped = ledger.store.last_snap().unwrap_or_default();
    let mut errors = Vec::new();
    let plan = |edit| {
        let change = ledger.plan_past(edit, &guards, keep, &snapped, &copy);
        change.map_err(|error| errors.push(error)).ok()?
    };
    let changes = edits.iter().filter_map(plan).collect();
    errors.extend(ledger.commit(changes)?.into_iter().filter_map(Result::err));
    edits.iter().for_each(|edit| note_gone(&ledger.store, &edit.path));
    Ok(errors)
}

/// Appends the rows that an attempt which was cut short still owes.
pub fn finish_interrupted_snaps(project: &Project) -> Result<()> {
    settled_store(project).map(drop)
}

/// Removes each copy that such an attempt made and no entry names. The caller holds each hash's
/// content, and is about to record it again.
pub fn withdraw_unnamed_copies<'p>(
    project: &Project,
    held: impl Iterator<Item = (&'p RelPath, Hash)>,
) -> Result<()> {
    let ledger = Ledger::open(project)?;
    for (path, hash) in held {
        let Ok(bucket) = ledger.store.bucket(path) else { continue };
        let newest = bucket.retained().into_iter().max_by_key(|copy| copy.version.clone());
        if let (Some(dir), Some(copy)) = (&bucket.dir, newest)
            && !bucket.is_named(&copy.name)
            && bucket.verify(copy.clone(), false).is_ok_and(|verified| verified.hash == hash)
        {
            remove_copy(dir, &copy.name).doing_to(&format!("remove {}", copy.name), path)?;
        }
    }
    Ok(())
}

/// Appends a row that belongs to no bucket.
pub fn record_row(project: &Project, row: LogRow) -> io::Result<()> {
    let _buckets = hold_log(project);
    project.append_rows(&[row], project.log_length())
}

impl<'a> Ledger<'a> {
    fn plan_past(
        &self,
        edit @ PastEdit { path, before, impact, summary }: &PastEdit,
        guards: &Guards,
        keep: Option<usize>,
        snapped: &[RelPath],
        source: Source<'a>,
    ) -> Result<Option<Change<'a>>> {
        let mut bucket = self.store.bucket(path)?;
        if bucket.newest_copy_holding(edit).is_some() {
            // The newest copy is the right one already. A snap that found it so has left no row.
            if snapped.contains(path) {
                return Ok(None);
            }
            bucket.relabel(Some(*impact), Some(summary));
            return Ok(Some(Change::of_newest_entry(bucket)));
        }

        let (mut entry, mut staged) =
            (Entry::new(bucket.version(), Event::Edit(*impact), summary), None);
        entry.is_automatic = true;
        match before.as_ref().map(|file| (file, guards.oversize(path, file.size))) {
            None => entry.reason = Some(ABSENT.to_owned()),
            Some((file, Some(why))) => {
                (entry.reason, entry.size) = (Some(why.to_string()), Some(file.size))
            }
            Some((file, None)) => {
                let PastFile { hash, size, mode, .. } = *file;
                let label = Label { hash, size, mode, has_plain_copy: false };
                let (snapshot, copy) = self.sealed_copy(&bucket, label, source);
                entry.version = snapshot.version.clone();
                let snapshot = Snapshot { may_be_torn: file.may_be_torn, ..snapshot };
                (entry.snapshot, staged) = (Some(snapshot), Some(copy));
            }
        }
        bucket.advance(&mut entry, *impact);
        let prune = bucket.push(entry, keep, None);
        Ok(Some(Change { copy: staged, prune, ..Change::of_newest_entry(bucket) }))
    }
}

impl Bucket<'_> {
    /// The version of the newest snap's copy, if that is the file as it was before `edit`.
    fn newest_copy_holding(&self, edit: &PastEdit) -> Option<Version> {
        let (newest, before) = (self.entries.last()?, edit.before.as_ref()?);
        let copy = newest
            .snapshot
            .clone()
            .filter(|copy| newest.event != Event::Rollback && !copy.is_altered(&before.hash))?;
        let saved = self.verify(copy, false).ok()?;
        ((saved.hash, saved.snapshot.mode) == (before.hash, Some(before.mode)))
            .then_some(saved.snapshot.version)
    }
}
