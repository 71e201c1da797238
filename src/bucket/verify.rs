//! Checking every copy, and rebuilding manifests.

use std::io;

use chrono::{DateTime, SecondsFormat};

use super::commit::Change;
use super::copies::{Bucket, Verified};
use super::ledger::{Ledger, settled_store};
use super::manifest::{self, Entry, Event};
use super::seal::{Label, seal, twin_of};
use super::store::Store;
use crate::diff::Impact;
use crate::disk::{Kind, RelPath, Staged, Writer};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::format::Format;
use crate::project::log::LogRow;
use crate::project::{OWN, Project, SNAPSHOTS};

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
            let checked = bucket.verify(copy, false).and_then(|copy| bucket.check_twin(&copy));
            self.problems.extend(checked.err().map(|error| {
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
    /// Seals an intact copy again if its twin is damaged, or is that of what the copy once was.
    fn check_twin(&self, Verified { snapshot, file, hash }: &Verified) -> Result<()> {
        let name = twin_of(&snapshot.name);
        let Some(mode) = snapshot.mode.filter(|_| self.kind_of(&name) == Some(Kind::File)) else {
            return Ok(());
        };
        if self.kind_of(&snapshot.name).is_none() || self.unsealed(snapshot).is_some() {
            return Ok(());
        }
        let label = Label { hash: *hash, size: file.stat.size, mode, has_plain_copy: true };
        let write =
            |sink: &mut Writer| seal(label, None, sink, |sink| file.copy_to(sink).map(drop));
        let sealed = self.write_beside(&name, file.stat.mode & 0o444, file.stat.owner, write);
        sealed.doing_to(&format!("mend {name}"), &self.path)?;
        self.project
            .warn(format!("{} did not match its copy, and is sealed again", self.location(&name)));
        Ok(())
    }

    /// Keeps each entry that is still whole, and gives every other copy one. That has a checksum only
    /// if the copy has a twin, since nothing else says that it is what was saved.
    fn rebuild(&mut self) {
        let broken = self.manifest.as_ref().map(|(bytes, _)| manifest::salvage(bytes));
        self.entries = broken.unwrap_or_default();
        while let Some((at, copy)) = self.misnamed() {
            self.entries[at].snapshot = Some(copy);
        }

        let mut copies = self.retained();
        copies.extend(self.lone_twins().filter(|copy| self.is_unnamed_copy(&copy.name)));
        copies.sort_by(|a, b| a.version.cmp(&b.version));
        for (at, copy) in copies.iter().enumerate() {
            if self.is_named(&copy.name) {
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
            entry.snapshot = Some(match self.unsealed(copy) {
                Some((_, label)) => copy.clone().holding(&label.hash, label.mode),
                None => copy.clone(),
            });
            self.entries.push(entry);
        }
        self.entries.sort_by(|a, b| a.version.cmp(&b.version));
    }
}
