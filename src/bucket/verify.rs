//! Checking every copy, and rebuilding manifests.

use std::io;

use chrono::{DateTime, SecondsFormat};

use super::commit::Change;
use super::copies::Bucket;
use super::ledger::{Ledger, settled_store};
use super::manifest::{self, Entry, Event};
use super::store::{OWN, Store};
use crate::diff::Impact;
use crate::disk::{RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::format::Format;
use crate::project::log::LogRow;
use crate::project::{Project, SNAPSHOTS};

#[derive(Default)]
pub struct Checked {
    pub buckets: usize,
    pub copies: usize,
    /// Copies written by hand, which have no checksum to be held to.
    pub unchecked: usize,
    pub repaired: Vec<RelPath>,
    pub problems: Vec<Error>,
}

pub fn verify_buckets(project: &Project, repair: bool) -> Result<Checked> {
    // Asked first, because finishing an interrupted command writes the format again.
    let untouched = Store::peek(project)?;
    let bad_format = !repair && untouched.format()? == Format::Damaged;
    let wants_ledger = repair && untouched.dir.is_some();
    let ledger = wants_ledger.then(|| Ledger::open(project)).transpose()?;
    let store = match &ledger {
        Some(ledger) => &ledger.store,
        None => &settled_store(project)?,
    };
    let tracked = store.tracked_under(&RelPath::ROOT);
    let mut checked =
        Checked { buckets: tracked.files.len(), problems: tracked.errors, ..Checked::default() };
    if bad_format {
        let why = format!("{SNAPSHOTS}/{OWN}/format holds no format number");
        let hint = format!("`{}` writes it again", project.command("verify --repair"));
        checked.problems.push(Error::new(ErrorCode::Damaged, why).hint(hint));
    }
    for path in tracked.files {
        let bucket = store.bucket(&path).or_else(|error| match &ledger {
            Some(ledger) if error.code() == ErrorCode::BadManifest => {
                ledger.repair(&path)?;
                checked.repaired.push(path.clone());
                store.bucket(&path)
            }
            _ => Err(error),
        });
        match bucket {
            Ok(bucket) => checked.check(&bucket),
            Err(error) => checked.problems.push(error),
        }
    }
    Ok(checked)
}

impl Checked {
    fn check(&mut self, bucket: &Bucket) {
        // No error: agents that keep buckets by hand do not all write one.
        if bucket.manifest.is_none() {
            let file = bucket.location(manifest::FILE);
            bucket.project.warn(format!("{file} is missing, so its copies cannot be checked"));
        }
        for copy in bucket.copies() {
            self.copies += 1;
            self.unchecked += usize::from(copy.b3.is_none());
            self.problems.extend(bucket.verify(copy, false).err().map(|error| {
                let history = bucket.project.command_on("history", &bucket.path, "");
                error.hint(format!("`{history}` lists the copies that are intact"))
            }));
        }
    }
}

impl Ledger<'_> {
    fn repair(&self, path: &RelPath) -> Result<()> {
        let mut bucket = self.store.unparsed(path)?;
        let aside = self.set_aside(&bucket).doing_to("set its manifest aside", path)?;
        bucket.rebuild();
        let mut row =
            LogRow::new("REPAIR", path, &format!("Manifest rebuilt; the old one is {aside}"));
        row.version = bucket.version().to_string();
        self.commit_one(Change { row: Some(row), ..Change::of_newest_entry(bucket) })
    }

    /// A copy, not a rename: until the new manifest is there, the bucket must still read as broken.
    fn set_aside(&self, bucket: &Bucket) -> io::Result<String> {
        let (Some(dir), Some(broken)) = (&bucket.dir, bucket.open(manifest::FILE)?) else {
            return Err(io::ErrorKind::NotFound.into());
        };
        let mut name = format!("{}.broken", manifest::FILE);
        while bucket.kind_of(&name).is_some() {
            name.push('~');
        }
        let mut staged = Staged::new(&self.own)?;
        broken.copy_to(&mut staged.file)?;
        staged.publish(dir, &name)?;
        Ok(name)
    }
}

impl Bucket<'_> {
    /// Keeps each entry that is still whole, and gives every other copy one. Those get no
    /// checksum, since nothing says that they are what was saved.
    fn rebuild(&mut self) {
        let broken = self.manifest.as_ref().map(|(bytes, _)| manifest::salvage(bytes));
        self.entries = broken.unwrap_or_default();
        while let Some((at, copy)) = self.misnamed() {
            self.entries[at].snapshot = Some(copy);
        }

        let mut copies = self.retained();
        copies.sort_by(|a, b| a.version.cmp(&b.version));
        for (at, copy) in copies.iter().enumerate() {
            if self.entries.iter().any(|entry| entry.names(&copy.name)) {
                continue;
            }
            let next = copies.get(at + 1).map(|next| next.version.clone());
            let version = next.unwrap_or_else(|| copy.version.bump(Impact::Patch));
            let event = Event::Edit(version.impact_since(&copy.version));
            let mut entry = Entry::new(version, event, "");
            if let Ok(Some(file)) = self.open(&copy.name) {
                let saved = DateTime::from_timestamp_nanos(file.stat.mtime);
                entry.ts = saved.to_rfc3339_opts(SecondsFormat::Secs, false).into();
            }
            entry.snapshot = Some(copy.clone());
            self.entries.push(entry);
        }
        self.entries.sort_by(|a, b| a.version.cmp(&b.version));
    }
}
