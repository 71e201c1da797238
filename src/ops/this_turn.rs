//! `diff` and `rollback` where hooks record turns. Nobody need snap there, so a bucket's base may be the
//! journal's, from any turn of any agent. The turns decide what these commands mean, and the snaps that
//! were asked for. The journal's entries and rows never do.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::Path;

use super::journal::describe;
use super::look;
use crate::bucket::{self, DiffOptions, NewestSnap, RollbackOptions, RolledBack};
use crate::diff::{Detail, FileDiff};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::project::{Project, log, root};
use crate::text::some_of;
use crate::tree::{self, Checkpoint, Delta, State};
use crate::turn::effects::{each_effect, effects, source_changes};
use crate::turn::query::{diffs_of, file_diff, file_history, without};
use crate::turn::{Access, Change, Reader, Transaction, Turn, TurnRef, open, record};

/// The caller's open turn, as it stands now.
struct ThisTurn<'a> {
    store: Transaction<'a>,
    turn: Turn,
    /// For each path that someone else has changed meanwhile, the project after they last did.
    taken_over: BTreeMap<RelPath, Checkpoint>,
    /// The paths that it has changed, even if they are as they were again.
    touched: HashSet<RelPath>,
    /// For each file that was asked for, and that it has changed and not snapped: from what that would be
    /// without this turn to what it is.
    edits: BTreeMap<RelPath, Delta>,
    /// Those in which its work cannot be told from someone else's.
    entangled: BTreeSet<RelPath>,
}

/// What a diff with no path shows, in a project that has turns.
pub enum Shown {
    Snaps,
    Turn(u64),
    /// The caller's open turn, and what it has snapped.
    TurnSoFar(u64),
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
        let Some(id) =
            callers_turn(&store).filter(|turn| turn.origin.is_some()).map(|turn| turn.id)
        else {
            return Ok(None);
        };
        // The command that runs ckpt may have made the edit, and no hook has seen that yet.
        let now = record::capture(&mut store)?;
        let turn = store.turn(TurnRef::Number(id))?.clone();
        let (mut taken_over, mut touched) = (BTreeMap::new(), HashSet::new());
        each_effect(&store, [&turn], |effect| {
            if effect.owner.concerns_turn() {
                touched.insert(effect.delta.path);
            } else {
                taken_over.insert(effect.delta.path, effect.between[1]);
            }
            Ok(())
        })?;
        let changes = source_changes(&store, &turn)?.by_path;
        let mut this = Self {
            store,
            turn,
            taken_over,
            touched,
            edits: BTreeMap::new(),
            entangled: BTreeSet::new(),
        };

        let asked: Vec<_> =
            paths.iter().filter_map(|path| project.locate(path.as_ref()).ok()).collect();
        for (path, changes) in changes {
            if path.is_within_any(&asked) && !this.has_snapped(&path) {
                this.add_edit(path.clone(), &changes, now).doing_to("read it", &path)?;
            }
        }
        Ok(Some(this))
    }

    /// If not all of `changes` can be taken out of the file, the last of them may.
    fn add_edit(&mut self, path: RelPath, changes: &[Change], now: Checkpoint) -> io::Result<()> {
        let is_file = |state: &State| matches!(state, State::Absent | State::File { .. });
        let after = self.store.objects.view(now).source().state(&path)?;
        let Some(last) =
            changes.last().filter(|last| is_file(&last.before) && is_file(&last.after))
        else {
            return Ok(());
        };
        for tried in [changes, std::slice::from_ref(last)] {
            let is_clear = tried.iter().all(|change| !change.unclear && is_file(&change.before));
            let Some(before) =
                without(self.store.objects_mut(), &after, tried)?.filter(|_| is_clear)
            else {
                continue;
            };
            if tried.len() < changes.len() {
                let why = "someone else has edited the same part since";
                self.store.project.warn(format!(
                    "{path}: this leaves out the turn's earlier edit, because {why}"
                ));
            }
            self.edits
                .extend((before != after).then(|| (path.clone(), Delta { path, before, after })));
            return Ok(());
        }
        self.entangled.insert(path);
        Ok(())
    }

    /// Whether the file was snapped during this turn, and nobody else has changed it since.
    fn has_snapped(&self, path: &RelPath) -> bool {
        let Some(snap) = NewestSnap::of(self.store.project, path) else { return false };
        let since = self.taken_over.get(path).copied().unwrap_or(self.turn.before);
        let is_newer = || {
            io::Result::Ok(match self.store.objects.view(since).state(&snap.manifest)? {
                State::File { id, .. } => !snap.is_in(&self.store.objects.read(id)?),
                _ => snap.time.is_none_or(|time| time >= self.turn.began),
            })
        };
        is_newer().unwrap_or(false)
    }

    /// Whether the bucket's base is what a command on `path` should mean. It is all there is to go by
    /// for a file that turns do not hold. And a caller with no session may be the user, who would not
    /// ask about a file that this turn has left alone unless they meant an earlier one.
    fn goes_by_bucket(&self, path: &RelPath) -> bool {
        if self.edits.contains_key(path)
            || self.touched.contains(path)
                && self.taken_over.contains_key(path)
                && !self.has_snapped(path)
        {
            return false;
        }
        let held =
            self.store.timeline.head.checkpoint.map(|head| self.store.objects.lookup(head, path));
        let is_seen = matches!(held, Some(Ok(state)) if state.skip().is_none());
        !is_seen || self.store.session().is_none() || self.has_snapped(path)
    }

    /// The turn that an agent has most likely been asked about, if this one has left `path` alone.
    fn earlier_author(&self, path: &RelPath) -> Option<u64> {
        if self.touched.iter().any(|touched| touched.is_within(path)) || self.goes_by_bucket(path) {
            return None;
        }
        let stands =
            |id: &u64| self.store.timeline.turns.get(id).is_some_and(|turn| !turn.is_undone());
        file_history(&self.store, path).ok()?.iter().filter_map(|change| change.id).find(stands)
    }

    /// A file with no bucket is no error if the turn has changed it, or something below it. An entangled one is.
    fn amend_errors<T>(&self, report: &mut Report<T>) {
        let Self { store, turn, edits, entangled, .. } = self;
        for path in entangled {
            let undo = store.project.command(&format!(
                "undo {} --only {} --force",
                turn.id,
                store.project.argument(path)
            ));
            let error = Error::at(
                ErrorCode::Conflict,
                path,
                "conflict: someone else has changed the same part",
            );
            report
                .errors
                .push(error.hint(format!("to overwrite their edit too, after saving it: {undo}")));
        }
        let is_edited =
            |asked: &RelPath| edits.keys().chain(entangled).any(|path| path.is_within(asked));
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
) -> Result<(Report<FileDiff>, Option<Shown>)> {
    let meanings = |path: &Path| [project.locate_as_written(path), project.locate(path)];
    let named: Vec<_> = paths.iter().flat_map(|path| meanings(path.as_ref())).flatten().collect();
    let (privacy, means_base) =
        (project.privacy(&named), options.from.is_none() && options.to.is_none());
    let (report, shown) = match means_base.then(|| ThisTurn::of(project, paths)).flatten() {
        Some(this) if paths.is_empty() => bare_diff(project, Some(&this), options)?,
        Some(this) => (diff_in(&this, paths, options)?, None),
        None if means_base && paths.is_empty() && root::has_turns(project.root()) => {
            bare_diff(project, None, options)?
        }
        None => (bucket::diff(project, paths, options, &|_| true)?, None),
    };
    Ok((report.then(|diff| Ok(Some(diff.censored(&privacy)))), shown))
}

/// The journal's bases are each from another turn, and together show a state that never existed.
fn bare_diff(
    project: &Project,
    this: Option<&ThisTurn>,
    options: &DiffOptions,
) -> Result<(Report<FileDiff>, Option<Shown>)> {
    const ALL: &[&Path] = &[];
    let last_snap = Cell::new(None);
    let is_snapped = |path: &RelPath| {
        let snap = NewestSnap::of(project, path)
            .filter(|_| this.is_none_or(|this| this.has_snapped(path) || this.touched.is_empty()));
        snap.inspect(|snap| last_snap.set(last_snap.get().max(snap.time))).is_some()
    };
    let mut report = bucket::diff(project, ALL, options, &is_snapped)?;
    let detail = Detail::new(options.context, options.semantic, &project.dir);
    if let Some(this @ ThisTurn { store, turn, .. }) = this.filter(|this| !this.touched.is_empty())
    {
        let mut changes = effects(store, [turn])?;
        changes.by_path.retain(|path, _| !this.has_snapped(path));
        report.absorb(diffs_of(store, &changes, &[RelPath::ROOT], detail).collect());
        return Ok((report, Some(Shown::TurnSoFar(turn.id))));
    }
    let latest = open::if_any(project, Access::Rehearse).ok().flatten().and_then(|store| {
        let mut turns = store.timeline.newest_first(store.session());
        turns.find(|turn| turn.changed && !turn.is_undone()).map(|turn| (turn.id, turn.active))
    });
    match latest.filter(|&(_, active)| {
        report.files.is_empty() && report.errors.is_empty() && last_snap.get() < Some(active)
    }) {
        Some((id, _)) => Ok((look::diff_left_of(project, id, detail)?, Some(Shown::Turn(id)))),
        None => Ok((report, Some(Shown::Snaps))),
    }
}

fn diff_in(
    turn: &ThisTurn,
    paths: &[impl AsRef<Path>],
    options: &DiffOptions,
) -> Result<Report<FileDiff>> {
    let mut report =
        bucket::diff(turn.store.project, paths, options, &|path| turn.goes_by_bucket(path))?;
    turn.amend_errors(&mut report);
    let project = turn.store.project;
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
        paths.iter().any(|path| project.locate(path.as_ref()).is_ok_and(|named| named == file.path))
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
    let copy =
        |hash: blake3::Hash, sink: &mut dyn io::Write| store.objects.copy_to(hash.into(), sink);
    let mut report = Report::default();
    let mut recorded = HashSet::new();
    for edit in &edits {
        if options.dry_run {
            report.push(bucket::preview_rollback(project, edit, copy));
        } else {
            match bucket::record_past_edit(project, edit, copy) {
                Ok(()) => drop(recorded.insert(&edit.path)),
                Err(error) => report.errors.push(error),
            }
        }
    }
    let has_base = |path: &RelPath| recorded.contains(path) || turn.goes_by_bucket(path);
    let mut others = bucket::rollback(project, paths, options, &has_base)?;
    let is_own = |path: &RelPath| turn.edits.contains_key(path) || turn.entangled.contains(path);
    others.files.retain(|file| recorded.contains(&file.path) || !is_own(&file.path));
    turn.amend_errors(&mut others);
    for path in paths.iter().filter_map(|path| project.locate(path.as_ref()).ok()) {
        if let Some(id) = turn.earlier_author(&path) {
            let undo = project.command(&format!("undo {id} --only {}", project.argument(&path)));
            project.warn(format!(
                "this turn has not changed {path}; to take back what turn {id} did to it: {undo}"
            ));
            others.files.retain(|file| file.path != path);
        }
    }
    report.absorb(others);
    Ok(report)
}

/// Half of a turn's work is seldom what anyone wants, so the rest is named.
fn name_what_is_left(project: &Project, rolled_back: &[RolledBack]) -> Result<()> {
    let mut store = open::existing(project, Access::Rehearse)?;
    let now = record::capture(&mut store)?;
    let is_rolled_back = |path: &RelPath| rolled_back.iter().any(|file| file.path == *path);
    let newest_change = || store.timeline.newest_first(store.session()).find(|turn| turn.changed);
    let Some(turn) = newest_change().filter(|turn| !turn.is_undone()) else { return Ok(()) };
    let changes = source_changes(&store, turn)?;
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
