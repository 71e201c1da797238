//! Carrying a plan out: store, verify, announce, apply.

use std::collections::BTreeSet;
use std::io;

use super::apply::{append_row, apply, conclude, written_by};
use super::hindrances::{describe_hindrances, warn_of_installs};
use super::plan::Plan;
use super::purpose::{Purpose, UndoOptions};
use super::report::{Reverted, RevertedFile, listed};
use crate::clock;
use crate::disk;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{git, is_bucket_or_log};
use crate::tree::{self, Checkpoint, Delta, Objects, Overlay, State};
use crate::turn::model::{Record, Stage, Undo, Verb};
use crate::turn::record::{continue_in_new_turn, may_go_on};
use crate::turn::store::{NAME, Reader, Storing, Transaction};

/// The report of the interrupted undo that was finished on the way in, if this command repeats it.
/// Whoever does that wants that undo finished, not a further one.
pub fn take_repeated(
    store: &mut Transaction,
    is_repeat: impl Fn(Verb, &Reverted) -> bool,
) -> Option<Reverted> {
    let id = store.resumed.take()?;
    let undo = store.timeline.undos.get(&id)?;
    let files = listed(&written_by(store, undo).ok()?, &undo.renames, |_| false);
    let Undo { verb, session, turns, call, .. } = undo.clone();
    let finished = Reverted { id: Some(format!("u{id}")), files, ..Reverted::about(turns, call) };
    // Another session's command is no repeat of this one.
    (session.as_deref() == store.session() && is_repeat(verb, &finished)).then_some(finished)
}

pub fn carry_out(
    store: &mut Transaction,
    mut plan: Plan,
    purpose: Purpose,
    options: &UndoOptions,
) -> Result<Reverted> {
    let mut report = describe_hindrances(store.project, &plan, &purpose, options);
    let is_stopped = !report.conflicts.is_empty() && !options.skip_conflicts;
    let mut deltas = plan.take_deltas(store).doing("read it", NAME)?;
    let is_idle = deltas.is_empty()
        && plan.renames.is_empty()
        && purpose.completes.is_empty()
        && purpose.completes_calls.is_empty()
        && purpose.clears.is_none();
    if !is_stopped {
        report.files = list_checked(store, &plan, &deltas)?;
        report.kept = std::mem::take(&mut plan.kept).into_iter().collect();
    }
    if is_stopped || is_idle || options.dry_run {
        return store.commit().map(|()| report);
    }

    store_safety_copies(store, &plan, &mut deltas)?;
    let undo = announce(store, &plan, &deltas, purpose).storing(store.project)?;
    store.commit_durably()?;
    report.id = Some(format!("u{}", undo.id));

    let failed = apply(store, &undo, deltas.clone());
    if failed.is_empty() {
        let row = append_row(store.project, &undo, &deltas);
        report.errors.extend(row.and_then(|()| conclude(store, undo, &[])).err());
    } else {
        // It stays pending, and the next turn command tries these paths once more.
        report.files.retain(|file| !failed.contains_key(&file.path));
        report.errors.extend(failed.into_values());
    }
    warn_of_installs(store.project, &report.files);
    Ok(report)
}

/// Lists what `deltas` do. It fails unless the store can give all of it back, so that nothing is
/// removed on the word of a damaged one.
pub fn list_checked(store: &Reader, plan: &Plan, deltas: &[Delta]) -> Result<Vec<RevertedFile>> {
    for Delta { path, after, .. } in deltas {
        let is_held = git::folder_around(path).is_some() || is_bucket_or_log(path);
        let is_data = is_held && plan.is_data(path);
        let why = match after.content() {
            _ if store.project.is_reserved(path) && !is_data && !path.is_outside() => {
                "a stored record names it, and ckpt never writes there"
            }
            Some(id) if !plan.merged.contains_key(&id) && !store.objects.is_intact(id) => {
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
    Ok(listed(deltas, &plan.renames, |state| {
        state.content().is_some_and(|id| plan.merged.contains_key(&id))
    }))
}

pub fn warn_of_torn(store: &Reader, deltas: &[Delta]) {
    for Delta { path, after, .. } in deltas {
        let stored_as = path.outside().unwrap_or_else(|| path.clone());
        if after.content().is_some_and(|id| store.objects.may_be_torn(&stored_as, id)) {
            store.project.warn(format!("{path}: {}", disk::KEPT_CHANGING));
        }
    }
}

/// Whatever its size or exclusion, everything about to be replaced is stored, and intact.
fn store_safety_copies(store: &Reader, plan: &Plan, deltas: &mut [Delta]) -> Result<()> {
    let project = store.project;
    for Delta { path, before, after } in deltas {
        if let Some(bytes) = after.content().and_then(|id| plan.merged.get(&id)) {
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
fn announce(
    store: &mut Transaction,
    plan: &Plan,
    deltas: &[Delta],
    purpose: Purpose,
) -> io::Result<Undo> {
    let Purpose {
        verb,
        turns,
        call,
        completes_calls,
        completes,
        leaves_rest,
        finishes,
        other_branch,
        clears,
    } = purpose;
    let side = |pick: fn(&Delta) -> &State| {
        deltas.iter().map(|delta| (delta.path.clone(), pick(delta).clone())).collect()
    };
    let mut safety: Overlay = side(|delta| &delta.before);
    safety.retain(|path, state| {
        let lookup = if plan.is_data(path) { Objects::lookup_with_data } else { Objects::lookup };
        path.is_outside() || lookup(&store.objects, plan.now, path).ok().as_ref() != Some(state)
    });
    let from = store.objects.with_states(plan.now, safety, |path| plan.is_data(path))?;
    let to =
        store.objects.with_states(from, side(|delta| &delta.after), |path| plan.is_data(path))?;

    let mut untold = BTreeSet::new();
    if matches!(verb, Verb::Undo | Verb::Rewind) {
        let turns = turns.iter().filter_map(|id| store.timeline.turns.get(id));
        untold.extend(turns.map(|turn| turn.session.clone()));
    }
    let undo = Undo {
        id: store.next_undo_id(),
        verb,
        session: store.session().map(str::to_owned),
        time: clock::now().timestamp(),
        tick: store.next_tick(),
        from,
        to,
        turns,
        call,
        completes_calls,
        completes,
        leaves_rest,
        finishes,
        other_branch,
        renames: plan.renames.clone(),
        clears,
        untold,
        stage: Stage::Pending { log_length: store.project.log_length() },
    };
    store.record(Record::Undo(undo.clone()));
    let mut going_on: Vec<_> =
        undo.turns.iter().filter_map(|id| store.timeline.turns.get(id)).cloned().collect();
    going_on.retain(|turn| {
        turn.is_open() || undo.completes.contains(&turn.id) && may_go_on(store, turn)
    });
    let to = Checkpoint { outside: None, ..to };
    for turn in going_on {
        let label = format!("after the {verb} of turn {}", turn.id);
        continue_in_new_turn(store, turn, label, to);
    }
    store.move_head(to);
    Ok(undo)
}
