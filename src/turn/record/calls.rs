//! The events before and after a tool that can write. Either may be missing, or come twice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::actors::Occasion;
use super::boundary::{count_step, end_call, lapse_calls, open_turn};
use super::capture::{capture, capture_on, look_at};
use super::dumps::is_saved;
use super::outside::{with_missed_targets, with_targets};
use super::session::{Sender, adopt_subagent, begin_hooked, recent_turns, set_origin};
use super::targets::{self, with_named};
use crate::clock;
use crate::disk::{RelPath, StoredPath};
use crate::error::Result;
use crate::project::Project;
use crate::server::{Address, without_passwords};
use crate::shell::{ANYTHING, Certainty, Effect, Harm, Reach, Target};
use crate::text::some_of;
use crate::tree::Checkpoint;
use crate::turn::model::{
    Beyond, Call, CallKind, CallState, Paths, Reading, Record, Turn, Witness,
};
use crate::turn::store::{Reader, Storing, Transaction, databases};

/// A repeat follows its original closely, and each of these is stored again with every step.
const DELIVERIES_KEPT: usize = 8;
/// A command line can hold a whole file.
const MAX_DETAIL_CHARS: usize = 1000;
/// A command that is told to write more paths counts as writing anything.
const MAX_NAMED: usize = 256;

/// One event of a tool that can write.
pub struct CallEvent<'a> {
    pub sender: Sender<'a>,
    /// The same before and after the tool.
    pub key: String,
    /// Whether that may differ all the same, because it is made of the tool's input.
    pub may_key_change: bool,
    /// The same only if this very event comes again.
    pub delivery: Option<String>,
    pub agent: Option<&'a str>,
    pub tool: &'a str,
    /// The paths that the tool edits. With none, it is a command.
    pub paths: Vec<PathBuf>,
    pub command: &'a str,
    /// A command's is known only beforehand.
    pub reach: &'a Reach,
    /// The root of the project that it works in, which may be another than the store's.
    pub root: &'a Path,
    pub witness: Option<Witness>,
}

impl CallEvent<'_> {
    fn kind(&self) -> CallKind {
        if self.paths.is_empty() { CallKind::Command } else { CallKind::Edit }
    }

    /// What lies outside is saved once, by the project that the call works in.
    fn targets_for(&self, project: &Project) -> &[Target] {
        if self.root == project.root() { &self.reach.targets } else { &[] }
    }

    fn elsewhere(&self, project: &Project) -> Option<String> {
        (self.root != project.root()).then(|| self.root.display().to_string())
    }
}

/// What changed before the call is not its work, so that is recorded first.
pub fn before_call(store: &mut Transaction, event: &CallEvent) -> Result<()> {
    if has_seen(store, event) {
        return Ok(());
    }
    store.note_calls_from(event.sender.host);
    let turn = match turn_for(store, event) {
        Some(turn)
            if event.kind() == CallKind::Command
                && event.reach.certainty != Certainty::OnlyReads =>
        {
            capture_on(store, &Occasion::around_call()).map(|_| turn)?
        }
        Some(turn) => turn,
        None => begin_hooked(store, event.sender, &event.sender.unprompted(), None)?,
    };
    let paths = named_paths(store.project, event);
    let (mut before, targets) =
        (look_at(store, &paths, &Occasion::default())?, event.targets_for(store.project));
    let scanned = before;
    if event.kind() == CallKind::Command {
        before = with_named(store, before, targets).storing(store.project)?;
        store.move_head(before);
    }
    // A host that hands a command over to its edit tool announces the call a second time.
    let announced = unfinished(store, event)
        .filter(|call| call.turn == turn && call.state == CallState::Running)
        .cloned();
    let saved = with_targets(store, announced.as_ref().map_or(before, |call| call.before), targets)
        .storing(store.project)?;
    let mut call =
        Call { before: saved, ..announced.unwrap_or_else(|| new_call(store, turn, event, saved)) };
    call.paths.extend(paths);
    let has_saved_more = saved != scanned;
    store.record(Record::Call(call));
    store.update_turn(turn, |turn| note_delivery(turn, event));
    if has_saved_more { store.commit_durably() } else { store.commit() }
}

/// Whether this store has had the event before the call, or this very event.
pub fn expects(store: &Reader, event: &CallEvent) -> bool {
    ending(store, event).is_some() || has_seen(store, event)
}

/// `then` is the state that the host reports: done, or in the background.
pub fn after_call(store: &mut Transaction, event: &CallEvent, then: CallState) -> Result<()> {
    if has_seen(store, event) {
        return Ok(());
    }
    store.note_calls_from(event.sender.host);
    let mut occasion = Occasion::around_call();
    let call = match ending(store, event) {
        Some(call) => call.clone(),
        None => unannounced(store, event, &mut occasion)?,
    };
    let call = Call { state: CallState::Running, ..call };
    store.record(Record::Call(call.clone()));
    occasion.ending = Some((call.turn, call.number));

    // An edit that fails may never be reported, so it is over once its agent's next call is.
    let is_overtaken = |earlier: &Call| {
        (earlier.turn, &earlier.agent) == (call.turn, &call.agent)
            && earlier.number < call.number
            && (earlier.kind == CallKind::Edit
                || !earlier.paths.is_empty() && call.kind == CallKind::Command)
    };
    // A trace is read while the call is live, since what the call has named outside is its own to record.
    let is_traced = !store.timeline.head.traces.is_empty() && call.before.outside.is_some();
    if call.kind == CallKind::Command && !call.only_reads() || is_traced {
        capture_on(store, &occasion)?;
    } else {
        let overtaken = store.timeline.live_calls().filter(|earlier| is_overtaken(earlier));
        let paths = overtaken.chain([&call]).flat_map(|call| call.paths.clone()).collect();
        look_at(store, &paths, &occasion)?;
    }
    lapse_calls(store, is_overtaken);
    store.update_turn(call.turn, |turn| {
        count_step(turn);
        note_delivery(turn, event);
    });
    // It may have moved the session, and done some of its work there.
    let elsewhere = call.elsewhere.clone().or(event.elsewhere(store.project));
    let relied_on_watcher = call.relied_on_watcher || store.last_scan.was_partial;
    end_call(store, Call { elsewhere, relied_on_watcher, ..call }, then);
    store.commit()
}

/// A call that is first heard of when it is over. It may have done anything since the last
/// checkpoint, and if no turn was open, others may have been at work too.
fn unannounced(
    store: &mut Transaction,
    event: &CallEvent,
    occasion: &mut Occasion,
) -> Result<Call> {
    let (sender, last) = (event.sender, store.timeline.head.checkpoint);
    let turn = match (turn_for(store, event), last) {
        (Some(turn), _) => turn,
        (None, Some(last)) => {
            let turn = open_turn(store, store.own_session().to_owned(), &sender.unprompted(), last);
            set_origin(store, turn, sender, None);
            occasion.doubted.push(turn);
            turn
        }
        (None, None) => begin_hooked(store, sender, &sender.unprompted(), None)?,
    };
    let before = store.timeline.head.checkpoint.map_or_else(|| capture(store), Ok)?;
    let targets = event.targets_for(store.project);
    let before = with_missed_targets(store, before, targets).storing(store.project)?;
    Ok(Call { paths: named_paths(store.project, event), ..new_call(store, turn, event, before) })
}

/// A subagent's calls belong to the turn that started it, which may be closed by now.
fn turn_for(store: &mut Transaction, event: &CallEvent) -> Option<u64> {
    match event.agent {
        Some(agent) if store.joined_run().is_none() => adopt_subagent(store, agent),
        _ => store.own_open_turn(),
    }
}

fn new_call(store: &mut Transaction, turn: u64, event: &CallEvent, before: Checkpoint) -> Call {
    let (project, named) = (store.project, databases::known(store));
    let mut number = 0;
    store.update_turn(turn, |turn| {
        turn.calls += 1;
        number = turn.calls;
    });
    let shown = |path: &PathBuf| match project.locate_as_written(path) {
        Ok(inside) => inside.to_string(),
        Err(_) => path.display().to_string(),
    };
    let detail = match event.kind() {
        CallKind::Edit => &some_of(event.paths.iter().map(shown)),
        // The command line may hold a secret, which a purge in that project could not reach here.
        CallKind::Command if event.root != project.root() => "(in another project)",
        CallKind::Command => &without_passwords(event.command, &named),
    };
    Call {
        turn,
        number,
        key: event.key.clone(),
        tool: event.tool.chars().take(MAX_DETAIL_CHARS).collect(),
        kind: event.kind(),
        detail: detail.chars().take(MAX_DETAIL_CHARS).collect(),
        paths: Paths::new(),
        reading: reading(store, event, &named, before),
        elsewhere: event.elsewhere(project),
        agent: event.agent.map(str::to_owned),
        witness: event.witness.clone(),
        began: clock::nanoseconds(),
        tick: Some(store.timeline.head.tick),
        before,
        after: None,
        outside_owners: None,
        state: CallState::Running,
        was_undone: false,
        relied_on_watcher: false,
    }
}

fn reading(
    store: &Reader,
    CallEvent { reach, paths, .. }: &CallEvent,
    databases: &[Address],
    before: Checkpoint,
) -> Reading {
    let written = targets::inside(store, &reach.targets).filter(|(_, effect)| {
        matches!(effect, Effect::Write | Effect::AddToLog) && paths.is_empty()
    });
    let mut named: Paths = written.map(|(path, _)| StoredPath(path)).collect();
    let mut writes: BTreeSet<_> = reach.writes.iter().map(|&name| name.to_owned()).collect();
    if named.len() > MAX_NAMED || named.contains(&StoredPath(RelPath::ROOT)) {
        named.clear();
        writes.insert(ANYTHING.to_owned());
    }
    let (states, mut certainty) =
        (store.objects.servers(before).unwrap_or_default(), reach.certainty);
    let (mut left, mut awaited) = (Vec::new(), Some(BTreeSet::new()));
    for deed in &reach.beyond {
        match deed.aim.among(databases) {
            Some(names) if names.iter().all(|name| is_saved(states.get(name))) => {
                // Where nothing says which database the project has, it may have another.
                certainty = if deed.aim.is_guess() { Certainty::Unknown } else { certainty };
            }
            names => {
                awaited = awaited.zip(names).map(|(known, more)| {
                    known.into_iter().chain(more.iter().map(RelPath::to_string)).collect()
                });
                left.push(deed);
            }
        }
    }
    let gravest = left.iter().map(|deed| deed.harm).max().filter(|&harm| harm != Harm::InFile);
    let beyond = gravest.map(|harm| {
        let deeds: BTreeSet<_> =
            left.iter().filter(|deed| deed.harm == harm).map(|deed| deed.what).collect();
        Beyond { what: Vec::from_iter(deeds).join(", and "), destroys: harm == Harm::Destroys }
    });
    Reading {
        certainty,
        named,
        writes,
        discards_work: reach.discards_work,
        beyond,
        awaited: awaited.unwrap_or_default(),
    }
}

/// The call that the event after a tool is about. One whose input was rewritten usually still has its command in that.
fn ending<'a>(store: &'a Reader, event: &CallEvent) -> Option<&'a Call> {
    let is_alike = |call: &&Call| {
        event.may_key_change
            && call.state == CallState::Running
            && call.tool == event.tool
            && call.kind == event.kind()
    };
    let alike = || {
        store
            .own_open_turn()
            .into_iter()
            .flat_map(|turn| store.timeline.calls(turn))
            .filter(is_alike)
    };
    unfinished(store, event)
        .or_else(|| alike().max_by_key(|call| (event.command.contains(&call.detail), call.number)))
}

/// The session's newest call with the event's key whose end has not been reported.
fn unfinished<'a>(store: &'a Reader, event: &CallEvent) -> Option<&'a Call> {
    let turns = recent_turns(store).filter(|turn| turn.takes_work());
    let mut calls = turns.flat_map(|turn| store.timeline.calls(turn.id).rev());
    calls.find(|call| call.key == event.key && !matches!(call.state, CallState::Done { .. }))
}

/// An edit of a symlink may write where that leads, or replace the link, so both count.
fn named_paths(project: &Project, event: &CallEvent) -> Paths {
    let mut paths = Paths::new();
    for path in event.paths.iter().filter(|path| is_own(project, event, path)) {
        let folder = path.parent().and_then(|folder| project.locate(folder).ok());
        let link = folder.zip(path.file_name());
        let link = link.map(|(folder, name)| folder.join(name.as_encoded_bytes()));
        let both = inside(project, path).into_iter().chain(link);
        paths.extend(both.filter(|path| !project.is_reserved(path)).map(StoredPath));
    }
    paths
}

/// A path in a worktree inside the project is that worktree's.
fn is_own(project: &Project, event: &CallEvent, path: &Path) -> bool {
    let worktree = inside(project, event.root);
    worktree.zip(inside(project, path)).is_none_or(|(worktree, path)| !path.is_within(&worktree))
}

fn inside(project: &Project, path: &Path) -> Option<RelPath> {
    project.locate(path).ok().filter(|path| !path.is_root())
}

fn has_seen(store: &Reader, event: &CallEvent) -> bool {
    let mut seen = recent_turns(store).flat_map(|turn| &turn.activity.seen);
    seen.any(|delivery| Some(delivery) == event.delivery.as_ref())
}

fn note_delivery(turn: &mut Turn, event: &CallEvent) {
    let seen = &mut turn.activity.seen;
    seen.extend(event.delivery.clone());
    seen.drain(..seen.len().saturating_sub(DELIVERIES_KEPT));
    turn.active = clock::now().timestamp();
}
