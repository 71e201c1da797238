//! Carrying a plan out: store, verify, announce, apply.

use std::collections::BTreeSet;
use std::io;

use super::apply::{append_row, apply, conclude, ends_of, written_by};
use super::dispute::quote_disputes;
use super::hindrances::{
    describe, hand_over_conflicts, object_to_conflicts, warn_of_conflicts, warn_of_installs,
};
use super::locks::lock_again;
use super::options::UndoOptions;
use super::propose::{Proposal, Purpose};
use super::report::Reverted;
use crate::disk::{self, RelPath, StoredPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::is_reserved_data;
use crate::text::some_of;
use crate::tree::{self, Delta, Overlay, State};
use crate::turn::model::{Record, Stage, Undo, Verb};
use crate::turn::record::{continue_in_new_turn, may_go_on};
use crate::turn::store::{NAME, Reader, Storing, Transaction};
use crate::turn::unit::{Action, Present, RevertedFile, listed};

/// The report of the interrupted undo that was finished on the way in, if this command repeats it.
/// Whoever does that wants that undo finished, not a further one.
pub fn take_repeated(
    store: &mut Transaction,
    is_repeat: impl Fn(&Undo, &Reverted) -> bool,
) -> Option<Reverted> {
    let id = store.resumed.take()?;
    let undo = store.timeline.undos.get(&id)?;
    let files =
        listed(&ends_of(store, undo), &written_by(store, undo).ok()?, &undo.renames, |_| false);
    let finished = Reverted {
        id: Some(format!("u{id}")),
        files,
        ..Reverted::about(undo.turns.clone(), undo.call)
    };
    // Another session's command is no repeat of this one.
    (undo.session.as_deref() == store.session() && is_repeat(undo, &finished)).then_some(finished)
}

pub fn execute(
    store: &mut Transaction,
    mut proposal: Proposal,
    options: &UndoOptions,
) -> Result<Reverted> {
    let mut report = describe(store.project, &proposal);
    let is_stopped = !report.conflicts.is_empty() && options.stops_at_conflicts();
    if !options.skip_conflicts {
        quote_disputes(store, &proposal, &mut report);
    }
    if is_stopped {
        object_to_conflicts(store.project, &proposal, &mut report);
        lock_again(store.project, &proposal.locks);
    } else if options.merge {
        hand_over_conflicts(&proposal.plan, options.dry_run, &mut report);
    } else {
        warn_of_conflicts(store.project, &proposal.plan, &report);
    }
    let mut deltas = proposal.deltas(store)?;
    let Proposal { plan, present, purpose, kept, .. } = &proposal;
    let is_idle = deltas.is_empty()
        && plan.renames.is_empty()
        && purpose.outcomes.is_empty()
        && purpose.reverses.is_empty();
    if !is_stopped {
        report.files = list_checked(store, &proposal, &deltas)?;
        report.kept = kept.iter().cloned().collect();
    }
    if is_stopped || is_idle || options.dry_run {
        return store.commit().map(|()| report);
    }

    store_safety_copies(store, present, &mut deltas)?;
    let origins = proposal.origins.clone();
    let undo = announce(store, proposal, &deltas).storing(store.project)?;
    store.commit_durably()?;
    report.id = Some(format!("u{}", undo.id));

    let failed = apply(store, &undo, deltas.clone(), &origins);
    if failed.is_empty() {
        let row = append_row(store, &undo, &deltas);
        report.errors.extend(row.and_then(|()| conclude(store, undo, &[])).err());
    } else {
        // It stays pending, and the next turn command tries these paths once more.
        report.files.retain(|file| !failed.contains_key(&file.path));
        report.errors.extend(failed.into_values());
        report.errors.dedup_by_key(|error| error.to_string());
    }
    warn_of_installs(store.project, &report.files);
    Ok(report)
}

/// Lists what `deltas` do. It fails unless the store can give all of it back, so that nothing is
/// removed on the word of a damaged one.
pub fn list_checked(
    store: &Reader,
    proposal: &Proposal,
    deltas: &[Delta],
) -> Result<Vec<RevertedFile>> {
    let Proposal { plan, present, .. } = proposal;
    for Delta { path, after, .. } in deltas {
        let is_data = is_reserved_data(path) && plan.data.contains(path);
        let why = match after.content() {
            _ if store.project.is_reserved(path) && !is_data && !path.is_outside() => {
                "a stored record names it, and ckpt never writes there"
            }
            Some(id) if !present.made.contains_key(&id) && !store.objects.is_intact(id) => {
                store.objects.require_readable().doing("read it", NAME)?;
                "its stored content is missing or damaged"
            }
            _ => continue,
        };
        let verify = store.project.command("verify");
        let hint =
            format!("`{verify}` checks the store; name the other paths to take only those back");
        let error = Error::at(ErrorCode::Damaged, path, format!("{why}; nothing was changed"));
        return Err(error.hint(hint));
    }
    warn_of_torn(store, deltas);
    if !plan.reformatted.is_empty() {
        let files = some_of(&plan.reformatted);
        store.project.warn(format!("only reformatted since, so the formatting goes too: {files}"));
    }
    let views: Vec<_> = proposal
        .origins
        .iter()
        .chain([&present.now])
        .map(|&known| store.objects.view(known))
        .collect();
    let is_merge = |state: &State| state.content().is_some_and(|id| present.made.contains_key(&id));
    let mut files = listed(&views, deltas, &plan.renames, is_merge);
    for file in files.iter_mut().filter(|file| plan.is_marked(&file.path)) {
        file.action = Action::Marked;
    }
    Ok(files)
}

pub fn warn_of_torn(store: &Reader, deltas: &[Delta]) {
    for Delta { path, after, .. } in deltas {
        if after.content().is_some_and(|id| store.objects.may_be_torn(path, id)) {
            store.project.warn(format!("{path}: {}", disk::KEPT_CHANGING));
        }
    }
}

/// Whatever its size or exclusion, everything about to be replaced is stored, and intact.
fn store_safety_copies(store: &Reader, present: &Present, deltas: &mut [Delta]) -> Result<()> {
    let project = store.project;
    for Delta { path, before, after } in deltas {
        if let Some(bytes) = after.content().and_then(|id| present.made.get(&id)) {
            store.objects.put(bytes).storing(project)?;
        }
        // The plan has stored each file that it could read.
        if before.skip().is_none() {
            continue;
        }
        let root = project.dir_for(path);
        let stored = root.and_then(|root| tree::probe(&root, &store.objects, path, u64::MAX));
        let stored = stored.doing_to("make a safety copy", path)?;
        if stored.skip().is_some() {
            let why = "it cannot be read, so it has no safety copy; nothing was changed";
            let error = Error::at(ErrorCode::ChangedMeanwhile, path, why);
            return Err(error.hint("run the command again"));
        }
        *before = stored;
    }
    Ok(())
}

/// Puts the undo on record as pending.
fn announce(store: &mut Transaction, proposal: Proposal, deltas: &[Delta]) -> io::Result<Undo> {
    let Proposal { plan, present: Present { now, .. }, purpose, .. } = proposal;
    let (Purpose { verb, turns, call, mut outcomes, reverses }, id) =
        (purpose, store.next_undo_id());
    outcomes.iter_mut().for_each(|outcomes| outcomes.undo = id);
    let side = |pick: fn(&Delta) -> &State| {
        deltas.iter().map(|delta| (delta.path.clone(), pick(delta).clone())).collect()
    };
    let mut safety: Overlay = side(|delta| &delta.before);
    let (view, is_data) = (store.objects.view(now), |path: &RelPath| plan.data.contains(path));
    safety.retain(|path, state| {
        let captured = if is_data(path) { view } else { view.source() }.state(path);
        path.is_outside() || captured.ok().as_ref() != Some(state)
    });
    let from = store.objects.with_states(now, safety, is_data)?;
    let to = store.objects.with_states(from, side(|delta| &delta.after), is_data)?;

    let mut untold = BTreeSet::new();
    if matches!(verb, Verb::Undo | Verb::Rewind) {
        let turns = turns.iter().filter_map(|id| store.timeline.turns.get(id));
        untold.extend(turns.map(|turn| turn.session.clone()));
    }
    let is_marked = |path: &&RelPath| plan.is_marked(path) && !path.is_outside();
    let stage = Stage::Pending { log_length: store.project.log_length() };
    let undo = Undo {
        session: store.session().map(str::to_owned),
        turns,
        call,
        outcomes,
        reverses,
        marked: Vec::from_iter(plan.writes.keys().filter(is_marked).cloned().map(StoredPath)),
        renames: plan.renames,
        untold,
        ..Undo::new(id, verb, store.next_tick(), [from, to], stage)
    };
    store.record(Record::Undo(undo.clone()));
    let mut going_on: Vec<_> =
        undo.turns.iter().filter_map(|id| store.timeline.turns.get(id)).cloned().collect();
    going_on.retain(|turn| turn.takes_work() && may_go_on(store, turn));
    let to = to.without_outside();
    for turn in going_on {
        let label = format!("after the {verb} of turn {}", turn.id);
        continue_in_new_turn(store, turn, label, to);
    }
    store.move_head(to);
    Ok(undo)
}
