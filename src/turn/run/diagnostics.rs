//! The diffs of runs that did not succeed, and the cap on them.
//!
//! A file is whole before a turn refers to it, and the reference is cleared before the file goes.

use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use crate::diff;
use crate::disk::{Dir, Kind, RelPath, Staged};
use crate::error::{Context, Result};
use crate::text;
use crate::tree::{Id, test_limit};
use crate::turn::effects::effects_of_run;
use crate::turn::model::{Diagnostic, Turn};
use crate::turn::query::diffs_of;
use crate::turn::store::{NAME, Reader, Transaction};

const FOLDER: &str = Diagnostic::FOLDER;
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

/// A failure is noted on the turn, and changes nothing else.
pub fn export_due(store: &mut Transaction) {
    let turns = store.timeline.turns.values();
    let due = turns.filter(|turn| turn.diagnostic() == Some(&Diagnostic::Due));
    for turn in due.cloned().collect::<Vec<_>>() {
        let diagnostic = export(store, &turn).map_or_else(
            |error| {
                store.project.warn(format!("turn {}: its diff was not saved: {error}", turn.id));
                Diagnostic::Missing(format!("not saved: {error}"))
            },
            Diagnostic::Saved,
        );
        store.update_run(turn.id, |run| run.diagnostic = Some(diagnostic));
        store.commit().unwrap_or_else(|error| store.project.warn(error.to_string()));
    }
}

fn export(store: &Reader, turn: &Turn) -> io::Result<Id> {
    let allowed = Duration::from_millis(test_limit("CKPT_TEST_EXPORT_MS").unwrap_or(60_000) as u64);
    let (started, cap) = (Instant::now(), cap_for(store, turn));
    let changes = effects_of_run(store, turn.id).map_err(io::Error::other)?;
    let dir = store.dir.create_child_with_mode(FOLDER.as_bytes(), 0o700)?;
    Staged::sweep(&dir)?;
    let mut staged = Staged::new(&dir)?;
    let (mut sink, mut size) = (BufWriter::new(&mut staged.file), 0);
    let mut hasher = blake3::Hasher::new();
    for diff in diffs_of(store, &changes, &[RelPath::ROOT], CONTEXT.into()) {
        let patch = diff.map_err(io::Error::other)?.patch;
        size += patch.len() as u64;
        if size > cap {
            let cap = text::size(cap);
            return Err(io::Error::other(format!("it is over max_diagnostics_size, {cap}")));
        }
        if started.elapsed() >= allowed {
            return Err(io::Error::other(format!("it took over {allowed:?}")));
        }
        hasher.update(&patch);
        sink.write_all(&patch)?;
    }
    sink.into_inner()?;
    staged.publish(&dir, Diagnostic::file_name(turn.id))?;
    dir.sync().and_then(|()| store.dir.sync()).map(|()| hasher.finalize().into())
}

/// A command cannot lower the cap to be rid of the evidence.
fn cap_for(store: &Reader, turn: &Turn) -> u64 {
    turn.limits.or_more_lenient(store.timeline.head.limits).max_diagnostics_size
}

pub fn trim_diagnostics_after(store: &mut Transaction, id: u64) {
    if let Some(cap) = store.timeline.turns.get(&id).map(|turn| cap_for(store, turn))
        && let Err(error) = trim_diagnostics(store, cap)
    {
        store.project.warn(format!("{error}; `{}` tries again", store.project.command("gc")));
    }
}

pub fn trim_diagnostics(store: &mut Transaction, cap: u64) -> Result<()> {
    // A damaged line may have referred to any of them.
    if store.is_damaged() {
        return Ok(());
    }
    let Some((dir, mut held)) = held(store).doing("list its diagnostics", NAME)? else {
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
    remove(store, &dir, &held, &Diagnostic::Missing(note))
}

/// Removes the diffs that show anything at or below `paths`. A turn's is then due again.
pub fn withdraw_diagnostics_of(store: &mut Transaction, paths: &[&RelPath]) -> Result<()> {
    let Some((dir, telling)) = held_showing(store, paths)? else { return Ok(()) };
    remove(store, &dir, &telling, &Diagnostic::Due)?;
    // A purge that was killed may have removed one, and no more.
    dir.sync().doing("remove old diagnostics", NAME)
}

/// How many diffs show anything at or below `path`.
pub fn diagnostics_showing(store: &Reader, path: &RelPath) -> Result<usize> {
    Ok(held_showing(store, &[path])?.map_or(0, |(_, telling)| telling.len()))
}

fn held_showing(store: &Reader, paths: &[&RelPath]) -> Result<Option<(Dir, Vec<Held>)>> {
    let Some((dir, held)) = held(store).doing("list its diagnostics", NAME)? else {
        return Ok(None);
    };
    let mut telling = Vec::new();
    for file in held {
        let patch = dir.read(&file.name).doing("read its diagnostics", NAME)?;
        if diff::shows_any(&patch.unwrap_or_default(), paths) {
            telling.push(file);
        }
    }
    Ok(Some((dir, telling)))
}

fn remove(
    store: &mut Transaction,
    dir: &Dir,
    files: &[Held],
    in_their_place: &Diagnostic,
) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    for id in files.iter().filter(|file| file.is_referred_to).filter_map(|file| file.turn) {
        store.update_run(id, |run| run.diagnostic = Some(in_their_place.clone()));
    }
    store.commit()?;
    let mut remove = || {
        store.sync()?;
        files.iter().try_for_each(|file| dir.remove(&file.name))?;
        dir.sync()
    };
    remove().doing("remove old diagnostics", NAME)
}

fn held(store: &Reader) -> io::Result<Option<(Dir, Vec<Held>)>> {
    let Some(dir) = store.dir.child(FOLDER)? else { return Ok(None) };
    let mut held = Vec::new();
    for (name, _) in dir.list()? {
        let Some(stat) = dir.stat(&name)?.filter(|stat| stat.kind == Kind::File) else { continue };
        let turn =
            text::from_bytes(&name).strip_suffix(".diff").and_then(|number| number.parse().ok());
        let is_referred_to =
            turn.and_then(|id| store.timeline.turns.get(&id)?.saved_diff()).is_some();
        held.push(Held { is_referred_to, written: stat.mtime, turn, name, size: stat.size });
    }
    Ok(Some((dir, held)))
}

/// The turns whose diff is not as it was saved, each with what is wrong. Then an error for each
/// diff that cannot be read, and so may be whole.
pub fn damaged_diagnostics(store: &Reader) -> (Vec<(u64, String)>, Vec<io::Error>) {
    let (mut damaged, mut unreadable) = (Vec::new(), Vec::new());
    for turn in store.timeline.turns.values() {
        let Some(saved) = turn.saved_diff() else { continue };
        let path = RelPath::ROOT.join(FOLDER).join(Diagnostic::file_name(turn.id));
        match store.dir.reader_at(&path).and_then(|file| file.map(|file| file.hash()).transpose()) {
            Ok(Some(hash)) if saved == hash.into() => {}
            Ok(Some(_)) => damaged.push((turn.id, format!("{path} is damaged"))),
            Ok(None) => damaged.push((turn.id, format!("{path} is missing"))),
            Err(error) => unreadable.push(io::Error::new(error.kind(), format!("{path}: {error}"))),
        }
    }
    (damaged, unreadable)
}
