//! Turns that a host's hooks drive. Any event may be missing, or come twice.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::capture::{capture, capture_doubting};
use super::touch::touch;
use super::turns::{BeginOptions, begin, close, count_step, open_turn};
use crate::clock;
use crate::disk::RelPath;
use crate::error::Result;
use crate::turn::model::{Bookmark, Origin, Phase, Record, Turn, Undo, Verb};
use crate::turn::store::{Reader, Transaction};
use crate::turn::undo::listed;

/// A repeat follows its original closely, and each of these is stored again with every step.
const DELIVERIES_KEPT: usize = 8;
const UNPROMPTED: &str = "(no prompt was seen)";
const IDLE_SECONDS: i64 = 3600;

/// One event of a tool that can write.
pub struct ToolEvent<'a> {
    pub host: &'a str,
    /// The same before and after the tool.
    pub call: &'a str,
    /// The same only if this very event comes again.
    pub delivery: Option<&'a str>,
}

/// Whether the session has a turn for the prompt with this key.
pub fn has_prompt(store: &Reader, key: Option<&str>) -> bool {
    key.is_some() && own_turns(store).any(|turn| turn.key.as_deref() == key)
}

/// Opens a turn for a prompt. Returns the paths that went back since the session's last one.
pub fn begin_prompted(
    store: &mut Transaction,
    host: &str,
    options: &BeginOptions,
    bookmark: Option<Bookmark>,
) -> Result<BTreeSet<RelPath>> {
    let taken_back = taken_back(store);
    let turn = begin_hooked(store, host, options, bookmark)?;
    store.update_turn(turn, |turn| turn.activity.prompted = true);
    store.commit().map(|()| taken_back)
}

/// The same for a prompt inside a run, whose `turn` outlasts it.
pub fn join_prompt(
    store: &mut Transaction,
    turn: u64,
    host: &str,
    bookmark: Option<Bookmark>,
) -> Result<BTreeSet<RelPath>> {
    let taken_back = taken_back(store);
    if store.timeline.turns.get(&turn).is_some_and(|turn| turn.origin.is_none()) {
        set_origin(store, turn, host, bookmark);
    }
    store.update_turn(turn, |turn| turn.activity.prompted = true);
    store.commit().map(|()| taken_back)
}

/// `paths` are those that the tool is known to edit. Only a turn's beginning scans the project.
pub fn before_tool(store: &mut Transaction, event: &ToolEvent, paths: &[PathBuf]) -> Result<()> {
    if has_seen(store, event) {
        return Ok(());
    }
    let turn = match store.own_open_turn() {
        Some(turn) => turn,
        None => begin_hooked(store, event.host, &BeginOptions::labelled(UNPROMPTED), None)?,
    };
    // A path outside the project is not ckpt's concern, and the turn lists one that is skipped.
    touch(store, turn, paths)?;
    store.update_turn(turn, |turn| {
        note(turn, event);
        // An edit that fails may never be reported, so it only counts until the next step.
        if paths.is_empty() {
            turn.activity.running.insert(event.call.to_owned());
        }
    });
    store.commit()
}

pub fn after_tool(store: &mut Transaction, event: &ToolEvent) -> Result<()> {
    if has_seen(store, event) {
        return Ok(());
    }
    let unprompted = BeginOptions::labelled(UNPROMPTED);
    let turn = match (store.own_open_turn(), store.timeline.head.checkpoint) {
        (Some(turn), _) => capture(store).map(|_| turn)?,
        // The tool has run, so the turn starts from the last checkpoint. Others may have been
        // at work since then, too.
        (None, Some(last)) => {
            let turn = open_turn(store, store.own_session().to_owned(), &unprompted, last);
            set_origin(store, turn, event.host, None);
            capture_doubting(store, &[turn]).map(|_| turn)?
        }
        (None, None) => begin_hooked(store, event.host, &unprompted, None)?,
    };
    store.update_turn(turn, |turn| {
        count_step(turn);
        note(turn, event);
        turn.activity.running.remove(event.call);
    });
    store.commit()
}

/// Closes a turn at its stop event.
pub fn stop(store: &mut Transaction, turn: u64) -> Result<()> {
    capture(store).map(|_| close(store, turn, Phase::Done))
}

/// Closes a turn that had no stop event. What changed since its last step is its own only if a
/// tool was still running.
pub fn interrupt(store: &mut Transaction, id: u64) -> Result<()> {
    match store.timeline.turns.get(&id).filter(|turn| turn.is_between_tools()) {
        Some(turn) => disown_since_last_step(store, turn.clone()),
        None => drop(capture(store)?),
    }
    close(store, id, Phase::Interrupted);
    Ok(())
}

pub fn close_idle_turns(store: &mut Transaction) -> Result<()> {
    let now = clock::now().timestamp();
    let is_idle = |turn: &&Turn| turn.run.is_none() && now - turn.active >= IDLE_SECONDS;
    let idle = store.timeline.open_turns().filter(is_idle);
    let idle: Vec<_> = idle.map(|turn| (turn.id, turn.is_between_tools())).collect();
    if idle.is_empty() {
        return Ok(());
    }
    let mut doubted = Vec::new();
    for (id, is_between_tools) in idle {
        if is_between_tools { interrupt(store, id)? } else { doubted.push(id) }
    }
    capture_doubting(store, &doubted)?;
    for id in doubted {
        close(store, id, Phase::Interrupted);
    }
    store.commit()
}

/// A command that looked at the open turn has credited it with all that had changed by then.
pub fn disown_since_last_step(store: &mut Transaction, turn: Turn) {
    let mut spans = store.timeline.spans(turn.id).to_vec();
    let disowned = spans.extract_if(.., |span| span.step > turn.steps).count();
    if disowned > 0 {
        store.record(Record::DropTurn(turn.id));
        spans.into_iter().for_each(|span| store.record(Record::Span(span)));
        store.record(Record::Turn(Turn { spans: turn.spans.saturating_sub(disowned), ..turn }));
    }
}

pub fn set_origin(store: &mut Transaction, turn: u64, host: &str, bookmark: Option<Bookmark>) {
    let log_length = store.project.log_length();
    let session = store.project.session.clone().filter(|_| store.enclosing_run.is_some());
    let origin = Origin { host: host.to_owned(), bookmark, log_length, session };
    store.update_turn(turn, |turn| turn.origin = Some(origin));
}

fn begin_hooked(
    store: &mut Transaction,
    host: &str,
    options: &BeginOptions,
    bookmark: Option<Bookmark>,
) -> Result<u64> {
    let turn = begin(store, options)?;
    set_origin(store, turn, host, bookmark);
    Ok(turn)
}

fn note(turn: &mut Turn, event: &ToolEvent) {
    let seen = &mut turn.activity.seen;
    seen.extend(event.delivery.map(str::to_owned));
    seen.drain(..seen.len().saturating_sub(DELIVERIES_KEPT));
    turn.active = clock::now().timestamp();
}

/// Newest first.
fn own_turns<'a>(store: &'a Reader) -> impl Iterator<Item = &'a Turn> {
    store.timeline.newest_first(Some(store.own_session()))
}

fn has_seen(store: &Reader, event: &ToolEvent) -> bool {
    let mut seen = own_turns(store).take(2).flat_map(|turn| &turn.activity.seen);
    seen.any(|delivery| Some(delivery.as_str()) == event.delivery)
}

/// What undos and rewinds of the session's turns changed since its last prompt, unless redone.
fn taken_back(store: &Reader) -> BTreeSet<RelPath> {
    let since = own_turns(store).find(|turn| turn.activity.prompted).map_or(0, |turn| turn.tick);
    let recent = || store.timeline.undos.values().filter(|undo| undo.tick > since);
    let is_news = |undo: &&Undo| {
        matches!(undo.verb, Verb::Undo | Verb::Rewind)
            && own_turns(store).any(|turn| undo.turns.contains(&turn.id))
            && !recent().any(|redo| redo.clears == Some(undo.id))
    };
    recent()
        .filter(is_news)
        .filter_map(|undo| store.objects.diff(Some(undo.from), undo.to, &RelPath::ROOT).ok())
        .flat_map(|deltas| listed(&deltas, |_| false))
        .map(|file| file.path)
        .collect()
}
