//! Starting a trace, and hearing at each capture what the traced commands have done.

use std::collections::BTreeMap;
use std::process;

use super::limits::recording_limits;
use crate::disk::{Lock, RelPath};
use crate::error::Result;
use crate::process::Table;
use crate::tracer::{Account, Baseline, Cursor, Trace};
use crate::tree::Checkpoint;
use crate::turn::model::Tracing;
use crate::turn::store::{Reader, Storing, Transaction};
use crate::{clock, sys};

/// A turn's record is stored again with each of its steps.
const MOST_GAPS: usize = 5;

/// What one trace has told a capture.
pub struct Hearing {
    pub id: u64,
    /// As it stood before that.
    pub tracing: Tracing,
    /// `None` if its folder is gone.
    pub trace: Option<Trace>,
    pub account: Account,
}

/// For a command that this process is going to start. The capture of the head began at `since`. The caller commits.
pub fn begin_trace(store: &mut Transaction, program: &str, since: i64) -> Result<(Trace, Lock)> {
    let head = store.timeline.head.checkpoint.map_or_else(|| store.objects.empty_checkpoint(), Ok);
    let baseline = baseline(store, head.storing(store.project)?, since);
    let id = store.next_tick();
    let created = Trace::create(&store.dir, id, &baseline).storing(store.project)?;
    let (program, tracer) = (program.to_owned(), process::id());
    let cursor = Cursor::default();
    store.traces_mut().insert(
        id,
        Tracing { program, tracer, cursor, began: since, looked: since, left_open: None },
    );
    Ok(created)
}

fn baseline(store: &Reader, checkpoint: Checkpoint, since: i64) -> Baseline {
    let limits = recording_limits(store);
    let since = since + clock::earliest_on_disk(store.project.root()) - clock::nanoseconds();
    Baseline { checkpoint, since, budget: limits.data.budget, may_refuse: limits.hold }
}

/// The trace that this process is under. Hosts may empty a hook's environment, so it goes by descent.
pub fn enclosing_trace(store: &Reader) -> Option<u64> {
    let traces = Some(&store.timeline.head.traces).filter(|traces| !traces.is_empty())?;
    let ancestors = Table::new().ancestors();
    traces.iter().rfind(|(_, tracing)| ancestors.contains(&tracing.tracer)).map(|(&id, _)| id)
}

/// Before a scan. Returns each trace's id, with the length of its log.
pub fn announce_capture(store: &Reader) -> Vec<(u64, u64)> {
    let length = |id| {
        let trace = Trace::open(&store.dir, id)?;
        if !store.is_rehearsal() {
            // If the store cannot be written, the capture is going to say so.
            let _ = trace.announce_capture();
        }
        Some(trace.length())
    };
    store.timeline.head.traces.keys().map(|&id| (id, length(id).unwrap_or(0))).collect()
}

/// After the scan that `began` then and found `now`. The log has each change that the scan has seen, since a touch
/// is logged first.
pub fn hear(
    store: &mut Transaction,
    announced: Vec<(u64, u64)>,
    now: Checkpoint,
    began: i64,
) -> Result<Vec<Hearing>> {
    let (project, mut hearings) = (store.project, Vec::new());
    for (id, scanned) in announced {
        let Some(tracing) = store.timeline.head.traces.get(&id).cloned() else { continue };
        let trace = Trace::open(&store.dir, id);
        let is_live = trace.as_ref().is_some_and(Trace::is_live);
        if let Some(trace) = trace.as_ref().filter(|_| is_live && !store.is_rehearsal()) {
            trace.cut(&baseline(store, now, began)).storing(project)?;
        }
        let look = |path: &RelPath| sys::stat_at(&project.absolute_of(path));
        let read = trace.as_ref().map(|trace| Account::of(trace, tracing.cursor, scanned, look));
        let is_read = matches!(read, Some(Ok(_)));
        let mut account = read.and_then(Result::ok).unwrap_or_default();
        if !is_read || !is_live && !account.has_ended {
            account.gaps.insert("the tracer was killed, or its log was lost".to_owned());
        }
        if !is_live {
            store.traces_mut().remove(&id);
        } else if is_read {
            store.traces_mut().insert(id, Tracing { cursor: account.next, ..tracing.clone() });
        }
        hearings.push(Hearing { id, tracing, trace, account });
    }
    Ok(hearings)
}

/// For the capture that `began` then.
pub fn note_left_open(store: &mut Transaction, left_open: &BTreeMap<u64, Checkpoint>, began: i64) {
    for (id, tracing) in store.traces_mut() {
        tracing.left_open = left_open.get(id).copied();
        if tracing.left_open.is_some() {
            tracing.looked = began;
        }
    }
}

/// Has the turns that are at work say what their tracers could not do.
pub fn note_troubles(store: &mut Transaction, hearings: &[Hearing]) {
    for Hearing { id, account: Account { gaps, refusal, .. }, .. } in hearings {
        if gaps.is_empty() && refusal.is_none() {
            continue;
        }
        gaps.iter().chain(refusal).for_each(|trouble| store.project.warn(trouble));
        let turns = store.timeline.turns_at_work().filter(|turn| turn.trace == Some(*id));
        for turn in Vec::from_iter(turns.map(|turn| turn.id)) {
            store.update_turn(turn, |turn| {
                turn.gaps
                    .extend(gaps.iter().take(MOST_GAPS.saturating_sub(turn.gaps.len())).cloned());
                turn.refusal = turn.refusal.take().or(refusal.clone());
            });
        }
    }
}
