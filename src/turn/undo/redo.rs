//! Bringing back what was taken back, however much has happened since: which undos that takes.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::execute::{execute, take_repeated};
use super::idle::{explain_idle_redo, nothing_undone};
use super::options::UndoOptions;
use super::plan::Outcome;
use super::propose::{Circumstances, Purpose, propose};
use super::report::Reverted;
use super::share::Share;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::turn::effects::{Changes, MovedIn, Selection, each_fate};
use crate::turn::model::{Stage, TurnRef, Undo, Verb};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};

/// What a redo is to bring back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undone {
    /// What is undone of a turn or a call.
    Work(TurnRef),
    /// What the undo, rewind, redo or restore with this number replaced: 3 for `u3`.
    ByUndo(u64),
}

impl FromStr for Undone {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let undo = text.strip_prefix(['u', 'U']).and_then(|number| number.parse().ok());
        undo.map_or_else(|| text.parse().map(Self::Work), |id| Ok(Self::ByUndo(id)))
    }
}

/// By default, it takes back the session's latest undo.
pub fn redo(
    store: &mut Transaction,
    undone: Option<Undone>,
    options: &UndoOptions,
) -> Result<Reverted> {
    let is_repeat = |undo: &Undo, _: &_| match undone {
        Some(Undone::ByUndo(id)) => undo.reverses.contains(&id),
        Some(Undone::Work(work)) => undo.verb == Verb::Redo && undo.turns.iter().eq(&work.number()),
        None => undo.verb == Verb::Redo,
    };
    if let Some(finished) = take_repeated(store, is_repeat) {
        return Ok(finished);
    }
    let is_whole_redo = |undo: &Undo| !undo.reverses.is_empty();
    if undone.is_none()
        && options.may_be_repeat
        && latest_since_prompt(store).is_some_and(is_whole_redo)
    {
        return Err(Error::new(ErrorCode::NothingToRedo, "that redo is done, and is not repeated")
            .hint("to take back one more undo, name it, as in `ckpt redo u3`"));
    }
    let now = capture(store)?;
    store.commit()?;
    let (mut purpose, selection, mut shares) = match undone {
        Some(Undone::Work(work)) => of_work(store, work)?,
        Some(Undone::ByUndo(id)) => of_undo(store, staged(store, id)?)?,
        None => of_undo(store, latest_staged(store)?)?,
    };
    let (mut changes, mut renames) = (Changes::default(), Vec::new());
    for share in &mut shares {
        share.add_to(store, &mut changes, &mut renames).doing("read it", NAME)?;
    }
    let origin = shares.first().map_or(now, |share| share.undo.from);
    let circumstances = Circumstances { origin, unmounted: Vec::new(), moved_in: MovedIn::new() };
    let options = &UndoOptions { full: true, ..options.clone() };
    let mut proposal = propose(store, now, changes, circumstances, purpose.verb, options)?;
    proposal.plan.renames.extend(renames);

    let is_done = |(_, outcome): (_, &Outcome)| {
        matches!(outcome, Outcome::Written | Outcome::Marked | Outcome::NeverHeld(_))
    };
    let is_complete = proposal.plan.each_outcome().all(is_done);
    for share in shares {
        purpose.reverses.extend((share.is_all_that_stands && is_complete).then_some(share.undo.id));
        purpose.outcomes.extend(share.outcomes(&proposal.plan, selection));
    }
    proposal.purpose = purpose;
    let is_undo = proposal.purpose.verb == Verb::Undo;
    let report = Reverted { is_undo, ..execute(store, proposal, options)? };
    explain_idle_redo(store, &report);
    Ok(report)
}

fn of_undo(store: &Reader, undo: &Undo) -> Result<(Purpose, Selection, Vec<Share>)> {
    let has_brought_work_back = match undo.verb {
        Verb::Restore => !undo.turns.is_empty(),
        verb => verb == Verb::Redo,
    };
    let verb = if has_brought_work_back { Verb::Undo } else { Verb::Redo };
    let purpose = Purpose { turns: undo.turns.clone(), call: undo.call, ..Purpose::new(verb) };
    Ok((purpose, Selection::ALL, vec![Share::of(store, undo, None)?]))
}

fn of_work(store: &Reader, work: TurnRef) -> Result<(Purpose, Selection, Vec<Share>)> {
    let (turn, selection, mut undos) = (store.turn(work)?, Selection::of(work), BTreeSet::new());
    each_fate(store, &[turn], |effect, fate| {
        if effect.is_work() && selection.has(effect.place) {
            undos.extend(fate.standing_undos().map(|standing| standing.undo));
        }
        Ok(())
    })?;
    if undos.is_empty() {
        return Err(nothing_undone(store, turn, work));
    }
    let share = |id| {
        let undo = store.timeline.undos.get(&id).ok_or_else(|| {
            let restore = store.project.command(&format!("restore PATH --after {work}"));
            let why = format!("the undo of {} is no longer retained", work.in_words());
            Error::new(ErrorCode::NothingToRedo, why)
                .hint(format!("for a file as that left it: {restore}"))
        })?;
        Share::of(store, undo, Some((turn.id, selection)))
    };
    let purpose = Purpose { turns: vec![turn.id], call: work.call(), ..Purpose::new(Verb::Redo) };
    Ok((purpose, selection, undos.into_iter().map(share).collect::<Result<_>>()?))
}

fn staged<'a>(store: &'a Reader, id: u64) -> Result<&'a Undo> {
    let undo = store.undo(id)?;
    if undo.stage == Stage::Staged {
        return Ok(undo);
    }
    let error =
        |why: String| Error::new(ErrorCode::NothingToRedo, format!("nothing to redo: {why}"));
    let restore = store.project.command(&format!("restore --before u{id}"));
    let error = match store.timeline.undos.values().rfind(|later| later.reverses.contains(&id)) {
        Some(Undo { id: later, .. }) => error(format!("u{later} has taken back u{id} already")),
        None => error(format!("u{id} cannot be taken back")),
    };
    let is_undone_again =
        |turn: &&u64| store.timeline.turns.get(turn).is_some_and(|turn| !turn.left.is_all());
    if let Some(turn) = undo.turns.iter().find(is_undone_again) {
        let redo = store.project.command(&format!("redo {turn}"));
        return Err(
            error.hint(format!("turn {turn} has been undone again; to bring it back: {redo}"))
        );
    }
    Err(error.hint(format!("for the files that it replaced, exactly as they were: {restore}")))
}

fn latest_staged<'a>(store: &'a Reader) -> Result<&'a Undo> {
    let staged = || {
        store
            .timeline
            .undos
            .values()
            .rev()
            .filter(|undo| undo.stage == Stage::Staged && undo.verb != Verb::Redo)
    };
    staged().find(|undo| is_sessions_own(store, undo)).ok_or_else(|| {
        let Some(Undo { id, .. }) = staged().next() else { return nothing_to_redo() };
        let redo = store.project.command(&format!("redo u{id}"));
        Error::new(ErrorCode::NothingToRedo, "nothing to redo: this conversation has no undo")
            .hint(format!("u{id} is another conversation's; to take it back: {redo}"))
    })
}

/// The session's last undo or redo, if it has had no prompt since.
pub fn latest_since_prompt<'a>(store: &'a Reader) -> Option<&'a Undo> {
    let prompt = store.timeline.newest_first(store.session()).next()?;
    let latest = store.timeline.undos.values().rfind(|undo| is_sessions_own(store, undo));
    latest.filter(|undo| undo.tick > prompt.tick)
}

/// An undo that the user made from a terminal has no session, and goes with the turns that it took
/// back. Where no session is known, any undo will do.
fn is_sessions_own(store: &Reader, undo: &Undo) -> bool {
    let Some(session) = store.session() else { return true };
    let mut turns = undo.turns.iter().filter_map(|id| store.timeline.turns.get(id));
    match &undo.session {
        Some(maker) => maker == session,
        None => turns.any(|turn| turn.session == session),
    }
}

pub fn nothing_to_redo() -> Error {
    Error::new(ErrorCode::NothingToRedo, "nothing to redo: no undo is left to take back")
        .hint("a rollback goes back with the command that it printed: `ckpt rollback FILE VERSION`")
}
