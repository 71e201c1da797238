//! The turn that a bare `undo` means. Whoever repeats that command has not got back what they came for,
//! so it never goes past a loss to the good turn before it.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::commands::{not_taken_back, objection_to_passing};
use super::options::UndoOptions;
use super::plan::{Outcome, Plan};
use super::propose::{Proposal, propose_for_turns};
use super::report::Reverted;
use crate::clock::{self, SECOND};
use crate::diff;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::text::{shell_word, some_of};
use crate::tree::{Area, Checkpoint, State};
use crate::turn::effects::{Changes, Selection, effects_left};
use crate::turn::model::{CallState, Turn, Verb};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};
use crate::turn::unit::Change;

pub enum Newest {
    /// If it stops at a loss that it cannot mend, it has how to go on from there.
    Proposal(Box<Proposal>, Option<String>),
    /// It stops at a turn whose commands it cannot vouch for.
    Stop(Box<Reverted>),
}

/// What is noticed on the way past newer turns.
#[derive(Default)]
struct Passed {
    /// What the user changed during them.
    kept: BTreeSet<RelPath>,
    /// Those that changed something ignored, and what that was.
    turns: BTreeSet<u64>,
    never_saved: BTreeSet<RelPath>,
}

pub fn propose_newest(
    store: &mut Transaction,
    last_gap: Option<i64>,
    options: &UndoOptions,
) -> Result<Newest> {
    let (now, mut passed, mut before) = (capture(store)?, Passed::default(), u64::MAX);
    require_no_markers(store, now)?;
    loop {
        let turn = passed.next_to_undo(store, before, options.full)?.cloned();
        let newer = |other: &&Turn| turn.as_ref().is_none_or(|turn| other.id > turn.id);
        if let Some(stop) = store
            .timeline
            .newest_first(store.session())
            .take_while(newer)
            .find_map(|turn| stop_at(store, turn))
        {
            return Ok(Newest::Stop(Box::new(stop)));
        }
        if let Some(turn) = &turn {
            require_none_lost_after(store, turn.id)?;
            require_no_gap_after(store, turn, last_gap)?;
        }
        let mut proposal =
            propose_for_turns(store, now, turn.as_slice(), Selection::ALL, Verb::Undo, options)?;
        let mut way_past = None;
        match turn.filter(|_| proposal.plan.is_idle()) {
            Some(turn) if leaves_loss(&proposal.plan) => {
                proposal.purpose.outcomes.clear();
                let has_hint = proposal
                    .plan
                    .each_outcome()
                    .any(|(_, outcome)| matches!(outcome, Outcome::Conflict(_)));
                way_past = (!has_hint || turn_before(store, turn.id).is_some())
                    .then(|| way_past_turn(store, turn.id));
            }
            // What was left of it has been mended some other way, or is a file that has to stay.
            Some(turn)
                if turn.is_undone()
                    || options.only.is_empty() && proposal.purpose.outcomes.is_empty() =>
            {
                before = turn.id;
                continue;
            }
            _ => {}
        }
        passed.warn_of_never_saved(store);
        let is_kept = |path: &RelPath| !(options.force && proposal.plan.writes.contains_key(path));
        proposal.kept.extend(passed.kept.into_iter().filter(is_kept));
        return Ok(Newest::Proposal(Box::new(proposal), way_past));
    }
}

fn leaves_loss(plan: &Plan) -> bool {
    plan.each_outcome().any(|(_, outcome)| match outcome {
        Outcome::NeedsFull(_, deed) => deed.is_loss,
        _ => matches!(outcome, Outcome::NeverHeld(_) | Outcome::Conflict(_)),
    })
}

fn stop_at(store: &Reader, turn: &Turn) -> Option<Reverted> {
    let error = objection_to_passing(store, turn)?.hint(way_past_turn(store, turn.id));
    Some(Reverted {
        beyond: store
            .timeline
            .calls(turn.id)
            .filter_map(|call| not_taken_back(store, call))
            .collect(),
        next_turn: turn_before(store, turn.id).map(|turn| turn.id),
        errors: vec![error],
        ..Reverted::default()
    })
}

fn turn_before<'a>(store: &'a Reader, id: u64) -> Option<&'a Turn> {
    store.timeline.newest_first(store.session()).find(|turn| turn.id < id && turn.stands())
}

fn way_past_turn(store: &Reader, id: u64) -> String {
    match turn_before(store, id) {
        Some(Turn { id: older, .. }) => {
            let undo = store.project.command(&format!("undo {older}"));
            format!(
                "nothing was changed; to leave turn {id} as it is, and take back the one before: {undo}"
            )
        }
        None => format!("nothing was changed, and no turn before turn {id} is left to take back"),
    }
}

/// The work that the user has come for may have gone with that folder.
fn worked_in_what_is_gone(store: &Reader, id: u64, root: &str) -> Error {
    let restore = format!("ckpt --root {} restore --missing", shell_word(root));
    Error::new(ErrorCode::NotSaved, format!("turn {id} worked in {root}, which is gone"))
        .hint(format!("to bring its files back: {restore}"))
        .hint(way_past_turn(store, id))
}

impl Passed {
    /// The session's newest turn, of those `before` this number, that an undo may have work with.
    fn next_to_undo<'a>(
        &mut self,
        store: &'a Reader,
        before: u64,
        is_full: bool,
    ) -> Result<Option<&'a Turn>> {
        let project = store.project;
        let is_left = |turn: &&Turn| turn.id < before && !turn.is_wholly_undone();
        for turn in store.timeline.newest_first(store.session()).filter(is_left) {
            let (id, changes) = match effects_left(store, &[turn], Selection::ALL) {
                Err(_) if !turn.changed => continue,
                changes => (turn.id, changes?),
            };
            if turn.changed && !changes.by_path.is_empty() {
                let additions = only_additions(store, turn, &changes).doing("read it", NAME)?;
                let Some(additions) = additions.filter(|_| !is_full) else { return Ok(Some(turn)) };
                if !turn.is_undone() {
                    let undo = project.command(&format!("undo {id} --full"));
                    project.warn(format!(
                        "passed over turn {id}, which changed no source and removed no file or commit: {additions}; \
                         `{undo}` takes that back"
                    ));
                }
            }
            if !turn.takes_work() {
                continue;
            }
            if let Some(root) = store.timeline.calls(id).find_map(|call| call.elsewhere.as_ref()) {
                if !Path::new(root).exists() {
                    return Err(worked_in_what_is_gone(store, id, root));
                }
                project
                    .warn(format!("turn {id} worked in {root}; `ckpt undo` there takes that back"));
            }
            self.kept.extend(changes.by_user().cloned());
            if !changes.worth_a_warning.is_empty() {
                self.turns.insert(id);
                self.never_saved.extend(changes.worth_a_warning);
            }
        }
        Ok(None)
    }

    /// Those may be the very files that the user has come for.
    fn warn_of_never_saved(&self, store: &Reader) {
        if !self.turns.is_empty() {
            let (turns, paths) = (some_of(&self.turns), some_of(&self.never_saved));
            store.project.warn(format!(
                "passed over turn {turns}; what changed there is ignored or excluded, so not taken back: {paths}"
            ));
        }
    }
}

/// What `changes`, which are left of `turn`, have added, if a plain undo leaves them all and they destroy
/// nothing.
fn only_additions(store: &Reader, turn: &Turn, changes: &Changes) -> io::Result<Option<String>> {
    if changes.by_path.values().flatten().any(Change::is_of_permissions) {
        return Ok(None);
    }
    let mut additions = Vec::new();
    for (path, change) in changes.overall().filter(|(_, change)| change.area != Area::Git) {
        if change.area == Area::Source && !turn.is_undone() || change.before != State::Absent {
            return Ok(None);
        }
        additions.push(path.to_string());
    }
    for (folder, account) in changes.git_accounts(&store.objects)? {
        if !account.lost.is_empty() {
            return Ok(None);
        }
        additions.insert(0, format!("{folder} ({})", account.summary()));
    }
    Ok(Some(some_of(additions)))
}

/// A merge that leaves markers fails, so whoever repeats it does not mean the turn before.
fn require_no_markers(store: &Reader, now: Checkpoint) -> Result<()> {
    let Some(undo) = store.timeline.undos.values().next_back() else { return Ok(()) };
    let has_markers = |path: &&RelPath| {
        let content = store.objects.view(now).state(path).ok().and_then(|state| state.content());
        content.is_some_and(|id| store.objects.read(id).is_ok_and(|text| diff::has_markers(&text)))
    };
    let Some(path) = undo.marked.iter().map(|path| &path.0).find(has_markers) else {
        return Ok(());
    };
    let redo = store.project.command(&format!("redo u{}", undo.id));
    Err(Error::at(
        ErrorCode::Conflict,
        path,
        format!("it still has the conflict markers of u{}; nothing was changed", undo.id),
    )
    .hint(format!("resolve them, or take that merge back: {redo}"))
    .hint("to go further back anyway, name the turn"))
}

/// The turn that the user means may be one that damage took.
fn require_none_lost_after(store: &Reader, id: u64) -> Result<()> {
    let is_missing = |later| !store.timeline.turns.contains_key(&later);
    if !store.is_damaged() || !(id + 1..=store.timeline.head.last_turn).any(is_missing) {
        return Ok(());
    }
    let why = format!("the timeline is damaged, and a turn after {id} may be lost");
    let undo = store.project.command(&format!("undo {id}"));
    Err(Error::new(ErrorCode::Damaged, why).hint(format!("to take back turn {id}: {undo}")))
}

/// The turn that the user means may be one that the hooks failed to record.
fn require_no_gap_after(store: &Reader, turn: &Turn, last_gap: Option<i64>) -> Result<()> {
    let ends = store.timeline.calls(turn.id).map(|call| match call.state {
        CallState::Done { at } => at,
        _ => call.began,
    });
    let last_heard = ends.chain(turn.stopped_at).fold(turn.beginning(), i64::max);
    let Some(gap) = last_gap.filter(|&gap| gap > last_heard) else { return Ok(()) };
    let (id, when) = (turn.id, clock::shown(gap / SECOND));
    let [diff, restore, undo] =
        [format!("diff --turn {id}"), format!("restore --after {id}"), format!("undo {id}")]
            .map(|words| store.project.command(&words));
    let why = format!(
        "a hook failed at {when}, so the agent's latest work may be in no turn; nothing was changed"
    );
    Err(Error::new(ErrorCode::NotSaved, why)
        .hint(format!("to put files back as turn {id} left them, and remove none: {restore}"))
        .hint(format!("to take back turn {id} itself, which `{diff}` shows: {undo}")))
}
