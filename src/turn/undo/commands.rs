//! Naming the commands that going back cannot answer for.

use super::report::NotTakenBack;
use crate::clock::SECOND;
use crate::error::{Error, ErrorCode};
use crate::turn::model::{Call, CallState, Turn};
use crate::turn::store::Reader;

const MOST_SHOWN_CHARS: usize = 80;

pub fn not_taken_back(store: &Reader, call: &Call) -> Option<NotTakenBack> {
    Some(NotTakenBack {
        call: format!("{}.{}", call.turn, call.number),
        command: store.detail_of(call).to_owned(),
        beyond: call.beyond()?.clone(),
        unconfirmed: matches!(call.state, CallState::Running | CallState::Lapsed { .. }),
    })
}

pub fn describe(NotTakenBack { call, command, beyond, unconfirmed }: &NotTakenBack) -> String {
    let ran = if *unconfirmed { "may have run" } else { "ran" };
    format!("not taken back: call {call} {ran} `{}`, to {}", shortened(command), beyond.what)
}

/// Its command line, or the name of its tool.
pub fn shown(store: &Reader, call: &Call) -> String {
    format!(
        "`{}`",
        shortened(
            Some(store.detail_of(call)).filter(|detail| !detail.is_empty()).unwrap_or(&call.tool)
        )
    )
}

fn shortened(command: &str) -> String {
    let start: String =
        command.lines().next().unwrap_or_default().chars().take(MOST_SHOWN_CHARS).collect();
    if start.len() < command.trim_end().len() { start + "…" } else { start }
}

/// What was running while a change was made, and for how long.
pub fn circumstances(store: &Reader, call: &Call) -> String {
    let command = shown(store, call);
    match call.state {
        CallState::Done { at } => {
            format!("{command} was running, for {} s", (at - call.began + SECOND / 2) / SECOND)
        }
        CallState::Lapsed { .. } => {
            format!("{command} had been announced, and its end was not reported")
        }
        _ => format!("{command} was running"),
    }
}

pub fn gap_in(turn: &Turn) -> Option<String> {
    let (id, gaps) = (turn.id, Vec::from_iter(turn.gaps.iter().map(String::as_str)).join("; "));
    (!gaps.is_empty())
        .then(|| format!("turn {id} may have changed more than it can take back: {gaps}"))
}

/// Why a bare `undo` does not go past `turn`, of which it has nothing to take back. Once a turn is undone, only what it
/// destroyed is a reason.
pub fn objection_to_passing(store: &Reader, turn: &Turn) -> Option<Error> {
    if let Some(gap) = gap_in(turn).filter(|_| !turn.is_undone()) {
        return Some(Error::new(ErrorCode::NotSaved, gap));
    }
    let destroys = |call: &Call| call.beyond().is_some_and(|beyond| beyond.destroys);
    let calls = store
        .timeline
        .calls(turn.id)
        .filter(|call| if turn.is_undone() { destroys(call) } else { call.may_have_gone_unseen() });
    let call = calls.max_by_key(|call| (destroys(call), call.beyond().is_some()))?;
    let why = match not_taken_back(store, call) {
        Some(deed) => describe(&deed),
        None => format!(
            "turn {} changed no file that ckpt sees, and it cannot tell what else {} did",
            turn.id,
            shown(store, call)
        ),
    };
    Some(Error::new(ErrorCode::NotSaved, why))
}
