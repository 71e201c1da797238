//! The files of the most recent `snap` call, which a bare `rollback` means.

use std::io;

use bstr::ByteSlice;

use super::ledger::Ledger;
use super::store::Store;
use crate::disk::{Dir, RelPath, StoredPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::SNAPSHOTS;
use crate::text::digest;

const FOLDER: &str = "last-snap";
const ANY_SESSION: &str = "any";
const MAX_RECORDS: usize = 64;

/// A session's id is anyone's text, and no file name.
fn record_name(session: &str) -> String {
    digest(session)
}

/// A record is a line of JSON, then its checksum. One that has no checksum is believed.
fn decode(record: &[u8]) -> Option<Vec<StoredPath>> {
    let mut lines = record.lines();
    let json = lines.next().filter(|json| lines.all(|sum| sum == digest(json).as_bytes()))?;
    serde_json::from_slice(json).ok()
}

impl Ledger<'_> {
    pub fn remember_snap<'p>(&self, paths: impl Iterator<Item = &'p RelPath>) {
        let project = self.store.project;
        let paths: Vec<_> = paths.cloned().map(StoredPath).collect();
        let session = project.session.as_deref().map(record_name);
        for name in session.iter().map(String::as_str).chain([ANY_SESSION]) {
            if let Err(error) = self.write_record(name, &paths).doing("note this snap", SNAPSHOTS) {
                // An older record would send a bare rollback to the wrong files.
                let _ = self.own.child(FOLDER).map(|dir| dir.map(|dir| dir.remove(name)));
                project.warn(format!("{error}; name the files to roll them back"));
            }
        }
    }

    fn write_record(&self, name: &str, paths: &[StoredPath]) -> io::Result<()> {
        let dir = self.own.create_child(FOLDER)?;
        if dir.stat(name)?.is_none() {
            forget_oldest(&dir)?;
        }
        let json = serde_json::to_vec(paths)?;
        dir.updater(name)?.overwrite(&[&json, &b"\n"[..], digest(&json).as_bytes()].concat())
    }
}

fn forget_oldest(dir: &Dir) -> io::Result<()> {
    let records = dir.list()?;
    let written = |name: &[u8]| dir.stat(name).ok().flatten().map(|stat| stat.mtime);
    match records.iter().map(|(name, _)| name).min_by_key(|name| written(name)) {
        Some(oldest) if records.len() >= MAX_RECORDS => dir.remove(oldest),
        _ => Ok(()),
    }
}

impl Store<'_> {
    pub fn last_snap(&self) -> Result<Vec<RelPath>> {
        let project = self.project;
        let name = project.session.as_deref().map_or(ANY_SESSION.to_owned(), record_name);
        let folder = self.own()?.map_or(Ok(None), |own| own.child(FOLDER));
        let bytes = folder.and_then(|folder| folder.map_or(Ok(None), |folder| folder.read(name)));
        let bytes = bytes.doing("read the last snap's record", SNAPSHOTS)?;

        let why = match bytes.as_deref().and_then(decode) {
            Some(paths) if paths.is_empty() => "the last snap saved no file",
            Some(paths) => return Ok(paths.into_iter().map(|StoredPath(path)| path).collect()),
            None if project.session.is_some() => "no snap of this session is on record",
            None => "no snap is on record",
        };
        let error = Error::new(ErrorCode::NotTracked, format!("nothing to roll back: {why}"));
        let (rollback, status) = (project.command("rollback FILE"), project.command("status"));
        let hint = format!("name the file: `{rollback}`; `{status}` lists those tracked");
        Err(project.mention_history_above(error).hint(hint))
    }
}
