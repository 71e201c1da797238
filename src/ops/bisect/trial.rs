//! Running the command on one state of the source, and putting everything back.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;
use std::{io, thread};

use super::guardian::Guardian;
use super::search::Verdict;
use crate::clock::SECOND;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::process::{Outcome, Supervised};
use crate::project::Project;
use crate::text::{shell_word, some_of};
use crate::tree::{Checkpoint, State};
use crate::turn::Transaction;
use crate::turn::effects::Author;
use crate::turn::query::{Edit, states_before};
use crate::turn::undo::Excursion;
use crate::{clock, sys};

/// The exit code with which a command says that it cannot test a state.
const SKIP: i32 = 125;

/// A state is known by how many of `edits` have been made.
pub struct Trials<'a, 'p> {
    store: &'a mut Transaction<'p>,
    home: Checkpoint,
    edits: &'a [Edit],
    command: &'a [OsString],
    on_run: &'a mut dyn FnMut(&str, Verdict),
    /// The files that stay as they are now.
    kept: BTreeSet<RelPath>,
    verdicts: BTreeMap<usize, Verdict>,
    runs: usize,
    /// What changed during a run, and was put back.
    strays: BTreeSet<RelPath>,
    /// The undos that put back the strays, and so have copies of them.
    stray_undos: Vec<u64>,
    _guardian: Guardian,
}

impl<'a, 'p> Trials<'a, 'p> {
    pub fn prepare(
        store: &'a mut Transaction<'p>,
        home: Checkpoint,
        edits: &'a [Edit],
        command: &'a [OsString],
        on_run: &'a mut dyn FnMut(&str, Verdict),
    ) -> Result<Self> {
        let _guardian = Guardian::start(store.project)?;
        sys::outlast_stops().doing("catch them", "signals")?;
        Ok(Self {
            store,
            home,
            edits,
            command,
            on_run,
            kept: BTreeSet::new(),
            verdicts: BTreeMap::new(),
            runs: 0,
            strays: BTreeSet::new(),
            stray_undos: Vec::new(),
            _guardian,
        })
    }

    pub fn project(&self) -> &'p Project {
        self.store.project
    }

    /// Leaves `files` as they are now in every state, which may change the verdict on any.
    pub fn keep(&mut self, files: BTreeSet<RelPath>) {
        self.verdicts.retain(|&state, _| state == self.edits.len());
        self.kept = files;
    }

    pub fn verdict(&mut self, state: usize) -> Result<Verdict> {
        if let Some(&known) = self.verdicts.get(&state) {
            return Ok(known);
        }
        let outcome = self.run_at(state)?;
        let verdict = match outcome {
            _ if sys::was_stopped() => return Err(stopped("it was interrupted")),
            Outcome::Exited(0) => Verdict::Good,
            Outcome::Exited(SKIP) => Verdict::Skipped,
            Outcome::Exited(1..=127) => Verdict::Bad,
            // The program may be a script that an edit has made.
            Outcome::NotFound | Outcome::NotExecutable if state < self.edits.len() => Verdict::Bad,
            _ => {
                let program = shell_word(self.command[0].as_encoded_bytes());
                return Err(stopped(&format!("{program} {outcome}")));
            }
        };
        self.runs += 1;
        self.verdicts.insert(state, verdict);
        let mut name = self.name_of(state);
        if !self.kept.is_empty() {
            name += &format!(", with today's {}", some_of(&self.kept));
        }
        (self.on_run)(&name, verdict);
        Ok(verdict)
    }

    fn run_at(&mut self, state: usize) -> Result<Outcome> {
        if sys::was_stopped() {
            return Err(stopped("it was interrupted"));
        }
        let mut wanted = states_before(&self.edits[state..]);
        wanted.retain(|path, then| {
            let is_needed = |kept: &RelPath| kept.is_within(path) && *then == State::Absent;
            !self.kept.contains(path) && !self.kept.iter().any(is_needed)
        });
        let excursion = Excursion::begin(self.store, self.home, wanted)?;
        let (command, written) = (self.command, clock::nanoseconds());
        let outcome = self.store.unlocked(|_| {
            let outcome = run(command);
            wait_for_second_after(written);
            outcome
        })?;
        if excursion.was_ended(self.store) {
            return Err(stopped("an agent or another ckpt command has begun to work here"));
        }
        if let Some(strays) = excursion.end(self.store)? {
            self.strays.extend(strays.paths);
            self.stray_undos.push(strays.undo);
        }
        Ok(outcome)
    }

    fn name_of(&self, state: usize) -> String {
        let author = |at: usize| self.edits.get(at).map(|edit| edit.author);
        match (state.checked_sub(1).and_then(author), author(state)) {
            (_, None) => "now".to_owned(),
            (None, _) => "at the oldest checkpoint".to_owned(),
            (Some(Author::Agent { turn, call: Some(call), .. }), Some(next))
                if next.turn() == Some(turn) =>
            {
                format!("after call {turn}.{call}")
            }
            (Some(Author::Agent { turn, .. }), _) => format!("after turn {turn}"),
            (Some(Author::Undo(id)), _) => format!("after u{id}"),
            (_, Some(Author::Agent { turn, .. })) => format!("before turn {turn}"),
            (Some(Author::User | Author::Older), _) => "after an edit outside any turn".to_owned(),
        }
    }

    /// Returns how many times the command has run.
    pub fn finish(self) -> usize {
        if !self.stray_undos.is_empty() {
            let undos = some_of(self.stray_undos.iter().map(|id| format!("u{id}")));
            let restore = self.project().command("restore PATH --before uN");
            self.project().warn(format!(
                "put back what changed while the command ran: {}; `{restore}` has it, with {undos}",
                some_of(&self.strays)
            ));
        }
        self.runs
    }
}

/// The command's output goes to stderr, so that stdout has only the result.
fn run(words: &[OsString]) -> Outcome {
    let mut command = sys::command(&words[0]);
    command.args(&words[1..]).stdin(Stdio::null()).stdout(io::stderr());
    match Supervised::start(command, None) {
        Ok(child) => child.wait(None).outcome,
        Err(error) => Outcome::of_failed_start(&error),
    }
}

/// Python and other tools reuse what they have compiled while a file keeps its size and the second
/// of its time. So no two states that the command may have seen are written in the same second.
fn wait_for_second_after(time: i64) {
    #[cfg(debug_assertions)]
    if std::env::var_os("CKPT_TEST_BISECT_AT_ONCE").is_some() {
        return;
    }
    let left = (time / SECOND + 1) * SECOND + clock::FILE_SLACK - clock::nanoseconds();
    thread::sleep(Duration::from_nanos(left.clamp(0, 2 * SECOND).unsigned_abs()));
}

fn stopped(why: &str) -> Error {
    Error::new(ErrorCode::Inconclusive, format!("the bisect stopped, because {why}"))
        .hint("the project is as it was before")
}
