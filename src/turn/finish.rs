//! Finishing an undo, rewind, redo or restore that is on record, in this process or the next.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::reversal::{Reverted, listed};
use super::store::{Storing, TurnStore};
use super::timeline::{Record, Reversal, Verb};
use crate::disk::{RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::log::{self, LogRow};
use crate::text;
use crate::tree::{self, Delta};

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
        for folder in deltas.iter().map(|delta| delta.path.parent()).collect::<BTreeSet<_>>() {
            if let Ok(Some(dir)) = project.dir.descend(&folder) {
                let _ = Staged::sweep(&dir);
            }
        }
        // A path is only given up if what stood there can still be had.
        let is_safe =
            |delta: &Delta| delta.before.content().is_none_or(|id| self.objects.is_intact(id));
        let (safe, unsafe_to_replace): (Vec<_>, Vec<_>) = deltas.iter().cloned().partition(is_safe);
        let mut failed = tree::apply(project, &project.dir, &self.objects, &safe);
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
            // Another session's command is no repeat of this one.
            self.resumed =
                (reversal.session.as_deref() == self.session()).then_some((verb, report));
        }
        self.conclude(reversal, &left)
    }

    /// Records that a step is over. `left` is what it could not do.
    pub fn conclude(&mut self, mut reversal: Reversal, left: &[Delta]) -> Result<()> {
        let unchanged = left.iter().map(|it| (it.path.clone(), it.before.clone())).collect();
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

    pub fn append_row(&self, reversal: &Reversal, done: &[Delta]) -> Result<()> {
        let Some(since) = reversal.pending else { return Ok(()) };
        let files = listed(done, |_| false);
        let file = match files.as_slice() {
            [only] => only.path.to_string(),
            _ => text::count(files.len(), "file"),
        };
        let summary = format!("u{}: {}{}", reversal.id, reversal.verb, of_turns(&reversal.turns));
        let row = LogRow::new(log::REWIND, file, &summary).at(reversal.time);
        let _buckets = self.project.hold_buckets();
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

/// ` of turn 3`, ` of turns 3, 5`, or nothing.
fn of_turns(turns: &[u64]) -> String {
    match turns {
        [] => String::new(),
        [only] => format!(" of turn {only}"),
        [first, .., last] => format!(" of {} turns, {first} to {last}", turns.len()),
    }
}
