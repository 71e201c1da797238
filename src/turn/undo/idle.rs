//! Going back has found nothing to do. This says why, and gives the command that probably was meant.

use super::options::UndoOptions;
use super::report::Reverted;
use crate::disk::RelPath;
use crate::error::{Error, ErrorCode};
use crate::text::some_of;
use crate::tree::{Area, State};
use crate::turn::effects::{Selection, effects_left, selected_effects};
use crate::turn::model::{OutcomeKind, Turn, TurnRef};
use crate::turn::query::locate_all;
use crate::turn::store::Reader;

/// For an undo or a rewind. It does nothing if `report` speaks for itself.
pub fn explain_idle_undo(
    store: &Reader,
    asked: Option<TurnRef>,
    report: &Reverted,
    options: &UndoOptions,
) {
    if !report.files.is_empty() || !report.errors.is_empty() || !report.conflicts.is_empty() {
        return;
    }
    let turn =
        report.first().or(asked).and_then(|work| Some((store.turn(work).ok()?, work.call())));
    let why = match turn {
        None => Some(why_no_turn(store)),
        Some((turn, call)) if report.turns.is_empty() => {
            Some(why_no_work(store, turn, TurnRef::new(turn.id, call)))
        }
        Some(_) => reverted_otherwise(
            store,
            report,
            &locate_all(store.project, &options.only).unwrap_or_default(),
        ),
    };
    if let Some(why) = why {
        store.project.warn(why);
    }
}

/// An undo that found all of a turn reverted has replaced nothing that a redo could bring back.
pub fn explain_idle_redo(store: &Reader, report: &Reverted) {
    if report.files.is_empty()
        && report.errors.is_empty()
        && !report.is_undo
        && let Some(why) = reverted_otherwise(store, report, &[RelPath::ROOT])
    {
        store.project.warn(why);
    }
}

/// For a redo of `work`, of which no undo has taken back anything.
pub fn nothing_undone(store: &Reader, turn: &Turn, work: TurnRef) -> Error {
    let work = TurnRef::new(turn.id, work.call());
    let error = Error::new(
        ErrorCode::NothingToRedo,
        format!("nothing to redo: {} is not undone", work.in_words()),
    );
    let undo = || format!("to take it back: {}", store.project.command(&format!("undo {work}")));
    error.hint(
        reverted_otherwise(store, &Reverted::about(vec![turn.id], work.call()), &[RelPath::ROOT])
            .unwrap_or_else(undo),
    )
}

/// A person who has just started a new conversation may well mean the last one's work.
fn why_no_turn(store: &Reader) -> String {
    let mut others = store
        .timeline
        .newest_first(None)
        .filter(|turn| store.session().is_some_and(|own| own != turn.session));
    if let Some(Turn { id, .. }) = others.find(|turn| turn.stands()) {
        return format!(
            "turn {id} is another conversation's; to take it back: {}",
            store.project.command(&format!("undo {id}"))
        );
    }
    match store.timeline.newest_first(store.session()).find(|turn| turn.changed) {
        Some(turn) if turn.is_undone() => {
            format!(
                "turn {} is undone already; to bring it back: {}",
                turn.id,
                store.project.command(&format!("redo {}", turn.id))
            )
        }
        _ => format!(
            "no turn has a change to take back; `{}` lists what changed a file",
            store.project.command("history FILE")
        ),
    }
}

fn why_no_work(store: &Reader, turn: &Turn, work: TurnRef) -> String {
    let (project, name) = (store.project, work.in_words());
    let had_work = selected_effects(store, [turn], Selection::of(work))
        .is_ok_and(|changes| !changes.by_path.is_empty());
    if had_work {
        return format!(
            "{name} is undone already; to bring it back: {}",
            project.command(&format!("redo {work}"))
        );
    }
    let is_unseen = store.timeline.calls(turn.id).any(|call| call.may_have_gone_unseen());
    let nothing = if is_unseen { "nothing that ckpt sees" } else { "nothing" };
    match store.timeline.newest_first(Some(&turn.session)).find(|turn| turn.stands()) {
        Some(Turn { id, .. }) => {
            format!(
                "{name} changed {nothing}; to take back turn {id}, which did: {}",
                project.command(&format!("undo {id}"))
            )
        }
        None => format!("{name} changed {nothing}"),
    }
}

/// If the source that the turns in `report` changed in `within` is as it was before, and no undo has done that.
fn reverted_otherwise(store: &Reader, report: &Reverted, within: &[RelPath]) -> Option<String> {
    let now = store.objects.view(store.timeline.head.checkpoint?);
    let turns: Vec<_> = report.turns.iter().filter_map(|id| store.timeline.turns.get(id)).collect();
    let work =
        if let [_, .., last] = turns[..] { TurnRef::Number(last.id) } else { report.first()? };
    let selection = Selection::of(work);
    // An undo that has just found it so has marked it.
    let left = effects_left(store, &turns, selection).ok().filter(|left| !left.by_path.is_empty());
    let changes =
        left.or_else(|| selected_effects(store, turns.iter().copied(), selection).ok())?;
    let is_found_gone = |path: &RelPath| {
        let outcomes = || turns.iter().filter_map(|turn| turn.outcomes.last());
        report.id.is_some()
            && outcomes()
                .any(|last| last.reverses.is_none() && last.of(path, true) == OutcomeKind::Written)
    };
    let (mut reverted, mut can_restore) = (Vec::new(), true);
    for (path, change) in changes.overall().filter(|(_, change)| change.area == Area::Source) {
        // An undo that had nothing to write has found it gone from a file with later edits in it, too.
        if path.is_within_any(within)
            && (now.state(&path).is_ok_and(|state| state == change.before) || is_found_gone(&path))
        {
            can_restore &= change.after != State::Absent;
            reverted.push(path);
        }
    }
    let paths = match &reverted[..] {
        [] => return None,
        [only] => store.project.argument(only),
        _ => "PATH".to_owned(),
    };
    let advice = match can_restore {
        true => format!(
            "to bring that back: {}",
            store.project.command(&format!("restore {paths} --after {work}"))
        ),
        false => format!("to see what: {}", store.project.command(&format!("history {paths}"))),
    };
    Some(format!(
        "something else has reverted what {} did to {}; {advice}",
        work.in_words(),
        some_of(&reverted)
    ))
}
