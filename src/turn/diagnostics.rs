//! The diffs of runs that did not succeed, and the cap on them.
//!
//! A file is whole before a turn refers to it, and the reference is cleared before the file goes.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::evidence::Diagnostic;
use super::list::file_diff;
use super::store::{self, NAME, TurnStore};
use super::timeline::Turn;
use crate::diff;
use crate::disk::{Dir, Kind, RelPath, Staged};
use crate::error::{Context, Result};
use crate::text;
use crate::tree::Id;

const FOLDER: &str = "diagnostics";
const CONTEXT: usize = 3;

/// A file in the folder. The fields are in the order of removal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Held {
    is_referred_to: bool,
    written: i64,
    turn: Option<u64>,
    name: Vec<u8>,
    size: u64,
}

impl Turn {
    pub(super) fn diagnostic(&self) -> Option<&Diagnostic> {
        self.run.as_ref()?.diagnostic.as_ref()
    }

    fn saved_diff(&self) -> Option<Id> {
        if let Diagnostic::Saved(id) = self.diagnostic()? { Some(*id) } else { None }
    }
}

impl TurnStore<'_> {
    pub(super) fn diagnostic_path(&self, turn: &Turn) -> Option<PathBuf> {
        turn.saved_diff()?;
        Some(store::folder(self.project).ok()?.join(FOLDER).join(file_name(turn.id)))
    }

    /// A failure is noted on the turn, and changes nothing else.
    pub(super) fn export_due(&mut self) {
        let turns = self.timeline.turns.values();
        let due = turns.filter(|turn| turn.diagnostic() == Some(&Diagnostic::Due));
        for turn in due.cloned().collect::<Vec<_>>() {
            let diagnostic = self.export(&turn, deadline()).map_or_else(
                |error| {
                    self.project.warn(format!("turn {}: its diff was not saved: {error}", turn.id));
                    Diagnostic::Missing(format!("not saved: {error}"))
                },
                Diagnostic::Saved,
            );
            self.update_run(turn.id, |run| run.diagnostic = Some(diagnostic));
            self.commit().unwrap_or_else(|error| self.project.warn(error.to_string()));
        }
    }

    fn export(&self, turn: &Turn, allowed: Duration) -> io::Result<Id> {
        let (started, cap) = (Instant::now(), self.cap_for(turn));
        let changes = self.changes_of_run(turn.id).map_err(io::Error::other)?;
        let dir = self.dir.create_child_with_mode(FOLDER.as_bytes(), 0o700)?;
        Staged::sweep(&dir)?;
        let mut staged = Staged::new(&dir)?;
        let (mut sink, mut size) = (BufWriter::new(&mut staged.file), 0);
        let mut hasher = blake3::Hasher::new();
        for (path, edits) in changes.worth_listing() {
            for edit in edits {
                let diff = file_diff(&self.objects, path, [&edit.before, &edit.after], CONTEXT)?;
                let patch = diff.map(|diff| diff.patch).unwrap_or_default();
                size += patch.len() as u64;
                if size > cap {
                    let cap = text::size(cap);
                    return Err(io::Error::other(format!(
                        "it is over max_diagnostics_size, {cap}"
                    )));
                }
                if started.elapsed() >= allowed {
                    return Err(io::Error::other(format!("it took over {allowed:?}")));
                }
                hasher.update(&patch);
                sink.write_all(&patch)?;
            }
        }
        sink.into_inner()?;
        staged.publish(&dir, file_name(turn.id))?;
        dir.sync().and_then(|()| self.dir.sync()).map(|()| hasher.finalize().into())
    }

    /// A command cannot lower the cap to be rid of the evidence.
    fn cap_for(&self, turn: &Turn) -> u64 {
        turn.limits.or_more_lenient(self.timeline.head.limits).max_diagnostics_size
    }

    pub(super) fn trim_diagnostics_after(&mut self, id: u64) {
        if let Some(cap) = self.timeline.turns.get(&id).map(|turn| self.cap_for(turn))
            && let Err(error) = self.trim_diagnostics(cap)
        {
            self.project.warn(format!("{error}; `{}` tries again", self.project.command("gc")));
        }
    }

    pub(super) fn trim_diagnostics(&mut self, cap: u64) -> Result<()> {
        // A damaged line may have referred to any of them.
        if !self.journal.damaged.is_empty() {
            return Ok(());
        }
        let Some((dir, mut held)) = self.held().doing("list its diagnostics", NAME)? else {
            return Ok(());
        };
        held.sort();
        let mut size: u64 = held.iter().map(|file| file.size).sum();
        held.retain(|file| {
            let is_over = size > cap;
            size -= file.size;
            is_over
        });
        let note = format!("removed to stay under max_diagnostics_size, {}", text::size(cap));
        self.remove(&dir, &held, &Diagnostic::Missing(note))
    }

    /// Removes the diffs that show anything at or below `paths`. A turn's is then due again.
    pub(super) fn withdraw_diagnostics_of(&mut self, paths: &[&RelPath]) -> Result<()> {
        let Some((dir, telling)) = self.held_showing(paths)? else { return Ok(()) };
        self.remove(&dir, &telling, &Diagnostic::Due)?;
        // A purge that was killed may have removed one, and no more.
        dir.sync().doing("remove old diagnostics", NAME)
    }

    /// How many diffs show anything at or below `path`.
    pub(super) fn diagnostics_showing(&self, path: &RelPath) -> Result<usize> {
        Ok(self.held_showing(&[path])?.map_or(0, |(_, telling)| telling.len()))
    }

    fn held_showing(&self, paths: &[&RelPath]) -> Result<Option<(Dir, Vec<Held>)>> {
        let Some((dir, held)) = self.held().doing("list its diagnostics", NAME)? else {
            return Ok(None);
        };
        let mut telling = Vec::new();
        for file in held {
            let patch = dir.read(&file.name).doing("read its diagnostics", NAME)?;
            telling.extend(diff::shows_any(&patch.unwrap_or_default(), paths).then_some(file));
        }
        Ok(Some((dir, telling)))
    }

    fn remove(&mut self, dir: &Dir, files: &[Held], in_their_place: &Diagnostic) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        for id in files.iter().filter(|file| file.is_referred_to).filter_map(|file| file.turn) {
            self.update_run(id, |run| run.diagnostic = Some(in_their_place.clone()));
        }
        self.commit()?;
        let mut remove = || {
            self.journal.sync()?;
            files.iter().try_for_each(|file| dir.remove(&file.name))?;
            dir.sync()
        };
        remove().doing("remove old diagnostics", NAME)
    }

    fn held(&self) -> io::Result<Option<(Dir, Vec<Held>)>> {
        let Some(dir) = self.dir.child(FOLDER)? else { return Ok(None) };
        let mut held = Vec::new();
        for (name, _) in dir.list()? {
            let Some(stat) = dir.stat(&name)?.filter(|it| it.kind == Kind::File) else { continue };
            let turn = text::from_bytes(&name).strip_suffix(".diff").and_then(|it| it.parse().ok());
            let is_referred_to =
                turn.and_then(|id| self.timeline.turns.get(&id)?.saved_diff()).is_some();
            held.push(Held { is_referred_to, written: stat.mtime, turn, name, size: stat.size });
        }
        Ok(Some((dir, held)))
    }

    /// The turns whose diff is not as it was saved, each with what is wrong.
    pub(super) fn damaged_diagnostics(&self) -> Vec<(u64, String)> {
        let dir = self.dir.child(FOLDER).ok().flatten();
        let fault = |turn: &Turn| {
            let (saved, name) = (turn.saved_diff()?, file_name(turn.id));
            let state = match dir.as_ref().and_then(|dir| dir.reader(&name).ok()?) {
                None => "missing",
                Some(file) if file.hash().is_ok_and(|hash| saved == hash.into()) => return None,
                Some(_) => "damaged",
            };
            Some((turn.id, format!("{FOLDER}/{name} is {state}")))
        };
        self.timeline.turns.values().filter_map(fault).collect()
    }
}

fn file_name(turn: u64) -> String {
    format!("{turn}.diff")
}

fn deadline() -> Duration {
    #[cfg(debug_assertions)]
    if let Some(millis) = std::env::var("CKPT_TEST_EXPORT_MS").ok().and_then(|it| it.parse().ok()) {
        return Duration::from_millis(millis);
    }
    Duration::from_secs(60)
}
