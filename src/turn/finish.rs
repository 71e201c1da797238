//! Finishing an undo, rewind, redo or restore that is on record, in this process or the next.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::back::UndoOptions;
use super::changes::Changes;
use super::reversal::{Reverted, listed};
use super::store::{Storing, TurnStore};
use super::timeline::{Record, Reversal, Verb};
use crate::bucket;
use crate::disk::{Dir, RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::log::{self, LogRow};
use crate::text;
use crate::tree::{self, Checkpoint, Delta, State};

impl TurnStore<'_> {
    /// Finishes a step that was killed or failed, on the paths that are still as it found them.
    pub fn resume(&mut self) -> Result<()> {
        let pending = self.timeline.reversals.values().find(|it| it.pending.is_some());
        let Some(reversal) = pending.cloned() else { return Ok(()) };
        let (project, id, verb) = (self.project, format!("u{}", reversal.id), reversal.verb);
        let deltas = self.objects.diff(Some(reversal.from), reversal.to, &RelPath::ROOT);
        let Ok(deltas) = deltas.inspect_err(|error| {
            project.warn(format!("the {verb} {id} cannot be finished: {error}"))
        }) else {
            self.timeline.head.checkpoint = Some(reversal.from);
            self.record(Record::Reversal(Reversal { pending: None, staged: false, ..reversal }));
            return self.commit_durably();
        };
        // A rollback under way has a temporary file among these too.
        if let Ok(_buckets) = bucket::hold_buckets(project) {
            sweep_beside(&project.dir, &deltas);
        }
        // A path is only given up if what stood there can still be had.
        let is_safe =
            |delta: &Delta| delta.before.content().is_none_or(|id| self.objects.is_intact(id));
        let (safe, unsafe_to_replace): (Vec<_>, Vec<_>) = deltas.iter().cloned().partition(is_safe);
        let mut failed = self.apply(&reversal, safe);
        for Delta { path, .. } in unsafe_to_replace {
            failed.insert(
                path.clone(),
                Error::at(ErrorCode::Damaged, &path, "its safety copy is damaged"),
            );
        }
        failed
            .values()
            .for_each(|error| project.warn(format!("the {verb} {id} is incomplete: {error}")));
        let (left, done): (Vec<_>, Vec<_>) =
            deltas.into_iter().partition(|delta| failed.contains_key(&delta.path));
        if let Err(error) = self.append_row(&reversal, &done) {
            project.warn(format!("{error}; {id} has no row there"));
        }
        if left.is_empty() {
            project.warn(format!("finished the {verb} {id}, which had been interrupted"));
            let (turns, files) = (reversal.turns.clone(), listed(&done, |_| false));
            let report = Reverted { id: Some(id), turns, files, ..Reverted::default() };
            self.resumed = Some((reversal.clone(), report));
        }
        self.conclude(reversal, &left)
    }

    /// The report of the interrupted step that was finished on the way in, if this command repeats
    /// it. Whoever does that wants the step finished, not a further one.
    pub fn take_repeated(
        &mut self,
        options: &UndoOptions,
        is_repeat: impl Fn(Verb, &Reverted) -> bool,
    ) -> Option<Reverted> {
        let (Reversal { verb, session, .. }, finished) = self.resumed.take()?;
        // Another session's command is no repeat of this one.
        if session.as_deref() != self.session() || !is_repeat(verb, &finished) {
            return None;
        }
        if options.dry_run {
            self.project.warn(format!(
                "this is no plan: even a dry run finishes an interrupted {verb}, so these paths \
                 have changed, and another {verb} would be a further step"
            ));
        }
        Some(finished)
    }

    /// Writes to the project, and returns the paths that failed.
    pub fn apply(&self, step: &Reversal, mut deltas: Vec<Delta>) -> BTreeMap<RelPath, Error> {
        let mut folders = folders_of(&deltas);
        for delta in &deltas {
            folders.remove(&delta.path);
        }
        deltas.extend(folders.into_iter().filter_map(|folder| self.way_into(folder, step)));
        deltas.sort_by(|a, b| a.path.cmp(&b.path));
        tree::apply(self.project, &self.project.dir, &self.objects, &deltas)
    }

    /// A delta that only opens a read-only folder and closes it again. A folder that was made
    /// read-only after the turns began is someone's lock, and gets none.
    fn way_into(&self, path: RelPath, step: &Reversal) -> Option<Delta> {
        let state = |checkpoint| self.objects.lookup(checkpoint, &path).ok();
        let folder = state(step.from).filter(|it| it.is_read_only_folder() && !path.is_root())?;
        let turns = self.timeline.turns.values();
        let was_so = turns
            .filter(|turn| step.turns.is_empty() || step.turns.contains(&turn.id))
            .any(|turn| state(turn.before).as_ref() == Some(&folder));
        was_so.then(|| Delta { path, before: folder.clone(), after: folder })
    }

    /// Records that a step is over. `left` is what it could not do.
    pub fn conclude(&mut self, mut reversal: Reversal, left: &[Delta]) -> Result<()> {
        // A file and a folder change places in two moves, and the first may have been made.
        let state = |Delta { path, before, after }: &Delta| match self.project.dir.stat_path(path) {
            Ok(None) if is_swap(before, after) => State::Absent,
            _ => before.clone(),
        };
        let unchanged = left.iter().map(|it| (it.path.clone(), state(it))).collect();
        reversal.to = self.objects.amended(reversal.to, unchanged).storing(self.project)?;
        reversal.pending = None;
        if !left.is_empty() {
            (reversal.completes, reversal.clears) = (Vec::new(), None);
        }
        for &id in &reversal.turns {
            match reversal.verb {
                Verb::Redo => self.update_turn(id, |turn| turn.undone = false),
                _ if reversal.completes.contains(&id) => {
                    self.update_turn(id, |turn| turn.undone = true)
                }
                _ => {}
            }
        }
        if let Some(cleared) = reversal.clears.and_then(|id| self.timeline.reversals.get(&id)) {
            self.record(Record::Reversal(Reversal { staged: false, ..cleared.clone() }));
        }
        self.timeline.head.checkpoint = Some(reversal.to);
        self.record(Record::Reversal(reversal));
        // If this line is lost, the step is only finished again. With no sync after it, nothing can
        // fail once the step is over, and so invite a repeat that goes one turn too far.
        self.commit()
    }

    /// Where a step gave up half-way through a swap, the gap is ckpt's own doing, and no conflict.
    pub fn allow_for_half_swaps(&self, changes: &mut Changes, now: Checkpoint) {
        for (path, edits) in &mut changes.edits {
            let Some(oldest) = edits.first().map(|edit| edit.before.clone()) else { continue };
            let Some(edit) = edits.last_mut().filter(|it| is_swap(&oldest, &it.after)) else {
                continue;
            };
            let is = |checkpoint, state: &State| {
                self.objects.lookup(checkpoint, path).is_ok_and(|it| it == *state)
            };
            let mut given_up =
                self.timeline.reversals.values().filter(|it| it.completes.is_empty());
            if is(now, &State::Absent)
                && given_up.any(|step| is(step.from, &edit.after) && is(step.to, &State::Absent))
            {
                edit.after = State::Absent;
            }
        }
    }

    pub fn append_row(&self, reversal: &Reversal, done: &[Delta]) -> Result<()> {
        let Some(since) = reversal.pending else { return Ok(()) };
        let files = listed(done, |_| false);
        let file = match files.as_slice() {
            [only] => only.path.to_string(),
            _ => text::count(files.len(), "file"),
        };
        let summary = format!("u{}: {}{}", reversal.id, reversal.verb, of_turns(&reversal.turns));
        let row = LogRow::new(log::REWIND, file, &summary).at(reversal.time);
        let _buckets = bucket::hold_buckets(self.project);
        // An earlier attempt may have counted other files, so its row is known by the summary.
        let log = self.project.dir.reader(log::FILE);
        let gained = log.and_then(|log| log.map(|it| it.read_range(since, u64::MAX)).transpose());
        let gained = gained.doing("read it", log::FILE)?.unwrap_or_default();
        let is_there = |line: &[u8]| {
            line.contains_str(&summary) && line.ends_with(b"\n") && !line.contains(&0)
        };
        // One that is there may still need its sync.
        let missing = (!gained.lines_with_terminator().any(is_there)).then_some(row);
        self.project.append_rows(missing.as_slice(), since).doing("append", log::FILE)
    }
}

/// Removes the temporary files of an earlier attempt at `deltas`.
pub fn sweep_beside(root: &Dir, deltas: &[Delta]) {
    for folder in folders_of(deltas) {
        if let Ok(Some(dir)) = root.descend(&folder) {
            let _ = Staged::sweep(&dir);
        }
    }
}

fn is_swap(before: &State, after: &State) -> bool {
    before.is_held() && after.is_held() && before.is_folder() != after.is_folder()
}

fn folders_of(deltas: &[Delta]) -> BTreeSet<RelPath> {
    deltas.iter().map(|delta| delta.path.parent()).collect()
}

/// ` of turn 3`, ` of 2 turns, 3 to 5`, or nothing.
fn of_turns(turns: &[u64]) -> String {
    match turns {
        [] => String::new(),
        [only] => format!(" of turn {only}"),
        [first, .., last] => format!(" of {} turns, {first} to {last}", turns.len()),
    }
}
