//! `diff` and `rollback` inside a hooked turn. Nobody snaps there, so a bucket's base is from an
//! earlier turn, and going back to it would take that turn and the user's edits since along. A file
//! that was not snapped in this turn therefore goes by what this turn did to it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::journal::{covered_by, describe};
use crate::bucket::{self, DiffOptions, RollbackOptions, RolledBack};
use crate::diff::{Detail, FileDiff};
use crate::disk::RelPath;
use crate::error::{Context, ErrorCode, Report, Result};
use crate::project::{Project, log, root};
use crate::text::some_of;
use crate::tree::{self, Delta};
use crate::turn::query::{changes, file_changes, file_diff};
use crate::turn::{Access, Reader, Transaction, Turn, TurnRef, open, record};

/// The caller's open turn, as it stands now.
struct ThisTurn<'a> {
    store: Transaction<'a>,
    /// The files, as they are shown, whose base is from this turn.
    snapped: HashSet<String>,
    /// What it did to each other file that was asked for.
    edits: BTreeMap<RelPath, Delta>,
}

impl<'a> ThisTurn<'a> {
    /// The buckets must stay usable where the turn store is out of reach.
    fn of(project: &'a Project, paths: &[impl AsRef<Path>]) -> Option<Self> {
        if !root::has_turns(project.root()) {
            return None;
        }
        let found = Self::find(project, paths);
        found.inspect_err(|error| project.warn(format!("{error}; going by the last snap"))).ok()?
    }

    fn find(project: &'a Project, paths: &[impl AsRef<Path>]) -> Result<Option<Self>> {
        let Some(mut store) = open::if_any(project, Access::Rehearse)? else { return Ok(None) };
        let Some(Turn { id, origin: Some(origin), .. }) = callers_turn(&store) else {
            return Ok(None);
        };
        let (id, rows) = (*id, project.rows_since(origin.log_length).doing("read it", log::FILE)?);
        let snapped = covered_by(&rows);
        let located = paths.iter().filter_map(|path| project.locate(path.as_ref()).ok());
        let asked: Vec<_> = located.collect();
        // The command that runs ckpt may have made the edit, and no hook has seen that yet.
        record::capture(&mut store)?;

        let is_asked = |path: &RelPath| match paths {
            [] => bucket::is_tracked(project, path),
            _ => asked.iter().any(|asked| path.is_within(asked)),
        };
        let mut edits = file_changes(&store, store.turn(TurnRef::Number(id))?)?;
        edits.retain(|edit| is_asked(&edit.path) && !snapped.contains(&edit.path.to_string()));
        let edits = edits.into_iter().map(|edit| (edit.path.clone(), edit)).collect();
        Ok(Some(Self { store, snapped, edits }))
    }

    /// Whether the bucket's base is what a command on `path` should mean. It is all there is to go by
    /// for a file that turns do not hold. And a caller with no session may be the user, who would not
    /// ask about a file that this turn has left alone unless they meant an earlier one.
    fn goes_by_bucket(&self, path: &RelPath) -> bool {
        if self.edits.contains_key(path) {
            return false;
        }
        let held =
            self.store.timeline.head.checkpoint.map(|head| self.store.objects.lookup(head, path));
        let is_seen = matches!(held, Some(Ok(state)) if state.skip().is_none());
        !is_seen || self.store.session().is_none() || self.snapped.contains(&path.to_string())
    }

    /// A file with no bucket is no error if the turn has changed it, or something below it.
    fn excuse<T>(&self, report: &mut Report<T>) {
        let is_edited = |asked: &RelPath| self.edits.keys().any(|path| path.is_within(asked));
        report.errors.retain(|error| {
            error.code() != ErrorCode::NotTracked || !error.path().is_some_and(is_edited)
        });
    }
}

/// Some hosts tell their shell no session. Then a turn is the caller's if it is the only one.
fn callers_turn<'a>(store: &'a Reader) -> Option<&'a Turn> {
    if store.session().is_some() {
        return store.timeline.turns.get(&store.own_open_turn()?);
    }
    let mut hooked = store.timeline.open_turns().filter(|turn| turn.origin.is_some());
    hooked.next().filter(|_| hooked.next().is_none())
}

pub fn diff(
    project: &Project,
    paths: &[impl AsRef<Path>],
    options: &DiffOptions,
) -> Result<Report<FileDiff>> {
    let means_base = options.from.is_none() && options.to.is_none();
    let Some(turn) = means_base.then(|| ThisTurn::of(project, paths)).flatten() else {
        return bucket::diff(project, paths, options, &|_| true);
    };
    let mut report = bucket::diff(project, paths, options, &|path| turn.goes_by_bucket(path))?;
    turn.excuse(&mut report);
    let (objects, detail) =
        (&turn.store.objects, Detail::new(options.context, options.semantic, &project.dir));
    for Delta { path, before, .. } in turn.edits.values() {
        let now = tree::probe(&project.dir, objects, path, u64::MAX);
        let diff = now.and_then(|now| file_diff(objects, path, [before, &now], detail));
        diff.doing_to("read it", path).transpose().into_iter().for_each(|diff| report.push(diff));
    }
    Ok(report)
}

pub fn rollback(
    project: &Project,
    paths: &[impl AsRef<Path>],
    options: &RollbackOptions,
) -> Result<Report<RolledBack>> {
    log::check_summary(options.summary.as_deref())?;
    let means_base = options.to.is_none() && !paths.is_empty();
    let report = match means_base.then(|| ThisTurn::of(project, paths)).flatten() {
        Some(turn) => rollback_in(&turn, paths, options)?,
        None => bucket::rollback(project, paths, options, &|_| true)?,
    };
    let is_named = |file: &RolledBack| {
        paths.iter().any(|path| project.locate(path.as_ref()).is_ok_and(|it| it == file.path))
    };
    if report.files.iter().any(|file| file.changed && !is_named(file))
        && root::has_turns(project.root())
    {
        // This only adds to a report, which stands without it.
        let _ = name_what_is_left(project, &report.files);
    }
    Ok(report)
}

/// Each edit first gets the entry that the journal would give it when the turn ends.
fn rollback_in(
    turn: &ThisTurn,
    paths: &[impl AsRef<Path>],
    options: &RollbackOptions,
) -> Result<Report<RolledBack>> {
    let (store, project) = (&turn.store, turn.store.project);
    let edits =
        turn.edits.values().map(|edit| describe(store, edit, Detail::new(0, true, &project.dir)));
    let edits = edits.collect::<Result<Vec<_>>>()?;
    let copy = |hash: blake3::Hash, sink: &mut dyn std::io::Write| {
        store.objects.copy_to(hash.into(), sink)
    };
    let mut report = Report::default();
    let mut recorded = HashSet::new();
    for edit in &edits {
        if options.dry_run {
            report.push(bucket::preview_rollback(project, edit));
        } else {
            match bucket::record_past_edit(project, edit, copy) {
                Ok(()) => drop(recorded.insert(&edit.path)),
                Err(error) => report.errors.push(error),
            }
        }
    }
    let has_base = |path: &RelPath| recorded.contains(path) || turn.goes_by_bucket(path);
    let mut others = bucket::rollback(project, paths, options, &has_base)?;
    others
        .files
        .retain(|file| recorded.contains(&file.path) || !turn.edits.contains_key(&file.path));
    turn.excuse(&mut others);
    report.absorb(others);
    Ok(report)
}

/// Half of a turn's work is seldom what anyone wants, so the rest is named.
fn name_what_is_left(project: &Project, rolled_back: &[RolledBack]) -> Result<()> {
    let mut store = open::existing(project, Access::Rehearse)?;
    let now = record::capture(&mut store)?;
    let is_rolled_back = |path: &RelPath| rolled_back.iter().any(|file| file.path == *path);
    let newest_change = || store.timeline.newest_first(store.session()).find(|turn| turn.changed);
    let Some(turn) = newest_change().filter(|turn| !turn.undone) else { return Ok(()) };
    let changes = changes(&store, turn)?;
    // In a turn that is still open, the rollback has cancelled its own files' changes.
    if !turn.is_open() && !changes.by_path.keys().any(is_rolled_back) {
        return Ok(());
    }
    let left = changes.overall().filter(|(path, change)| {
        !is_rolled_back(path)
            && store.objects.lookup(now, path).is_ok_and(|state| state != change.before)
    });
    let left = some_of(left.map(|(path, _)| path));
    if !left.is_empty() {
        let undo = project.command(&format!("undo {}", turn.id));
        project
            .warn(format!("turn {} also changed {left}; `{undo}` takes back all of it", turn.id));
    }
    Ok(())
}
