//! Entries for edits that nobody snapped, made afterwards from what a turn holds.

use std::io;

use blake3::Hash;

use super::commit::Change;
use super::manifest::{ABSENT, Entry, Event};
use super::store::Ledger;
use crate::diff::Impact;
use crate::disk::{RelPath, Writer};
use crate::error::Result;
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
}

impl Project {
    /// Gives each edit the entry that a snap before it would have made. `copy` writes out the
    /// content with a hash. An edit that fails is a warning, and does not stop the others.
    pub(crate) fn record_past_edits(
        &self,
        edits: &[PastEdit],
        copy: impl Fn(Hash, &mut Writer) -> io::Result<()>,
    ) -> Result<()> {
        let settings = self.settings_or_warn();
        let keep = settings.as_ref().map(|settings| settings.keep);
        let guards = self.guards(&settings.unwrap_or_default())?;
        let ledger = Ledger::open(self)?;
        let snapped = ledger.store.last_snap().unwrap_or_default();
        let warn = |error: crate::Error| self.warn(error.to_string());
        let plan =
            |edit| ledger.plan_past(edit, &guards, keep, &snapped, &copy).map_err(warn).ok()?;
        let changes = edits.iter().filter_map(plan).collect();
        ledger.commit(changes)?.into_iter().filter_map(Result::err).for_each(warn);
        Ok(())
    }

    /// Appends a row that belongs to no bucket.
    pub(crate) fn record_row(&self, row: LogRow) -> io::Result<()> {
        let _buckets = self.hold_buckets();
        self.append_rows(&[row], self.log_length())
    }
}

impl<'a> Ledger<'a> {
    fn plan_past(
        &self,
        PastEdit { path, before, impact, summary }: &PastEdit,
        guards: &Guards,
        keep: Option<usize>,
        snapped: &[RelPath],
        copy: impl Fn(Hash, &mut Writer) -> io::Result<()>,
    ) -> Result<Option<Change<'a>>> {
        let mut bucket = self.store.bucket(path)?;
        let newest = bucket.entries.last().filter(|entry| entry.event != Event::Rollback);
        let saved = newest.and_then(|entry| bucket.verify(entry.snapshot.clone()?, false).ok());
        if let (Some(saved), Some(before)) = (saved, before)
            && (saved.hash, saved.snapshot.mode) == (before.hash, Some(before.mode))
        {
            // The newest copy is the right one already. A snap that found it so has left no row.
            if snapped.contains(path) {
                return Ok(None);
            }
            bucket.relabel(Some(*impact), Some(summary));
            return Ok(Some(Change::of_newest_entry(bucket)));
        }

        let (mut entry, mut staged) =
            (Entry::new(bucket.version(), Event::Edit(*impact), summary), None);
        match before.as_ref().map(|file| (file, guards.oversize(path, file.size))) {
            None => entry.reason = Some(ABSENT.to_owned()),
            Some((file, Some(why))) => {
                (entry.reason, entry.size) = (Some(why.to_string()), Some(file.size))
            }
            Some((file, None)) => {
                let write = |sink: &mut Writer| copy(file.hash, sink).map(|()| file.hash);
                let (snapshot, copy) = self.stage_content(&bucket, file.mode, write)?;
                entry.version = snapshot.version.clone();
                (entry.snapshot, staged) = (Some(snapshot), Some(copy));
            }
        }
        bucket.advance(&mut entry, *impact);
        let prune = bucket.push(entry, keep, None);
        Ok(Some(Change { copy: staged, prune, ..Change::of_newest_entry(bucket) }))
    }
}
