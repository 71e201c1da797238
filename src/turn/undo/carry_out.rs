//! Carrying a plan out: store, verify, announce, apply.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::apply::{append_row, apply, conclude};
use super::plan::{Hindrance, Plan};
use super::report::{LeftAlone, Reverted, RevertedFile, listed};
use crate::clock;
use crate::disk::{self, RelPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::tree::{self, Delta, Overlay, State};
use crate::turn::model::{Record, Stage, Undo, Verb};
use crate::turn::record::{continue_in_new_turn, may_go_on, not_protected};
use crate::turn::store::{NAME, Reader, Storing, Transaction};

/// How to undo, rewind, redo or restore.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UndoOptions {
    /// Only these files and folders. With none, all.
    pub only: Vec<PathBuf>,
    /// Leaves conflicts alone and does the rest. Otherwise one conflict means that nothing is done.
    pub skip_conflicts: bool,
    /// Overwrites conflicts, after saving them.
    pub force: bool,
    /// Reports the plan, and leaves the project as it is.
    pub dry_run: bool,
}

/// What a plan is for. The fields become those of its [`Undo`].
pub struct Purpose {
    pub verb: Verb,
    pub turns: Vec<u64>,
    pub completes: Vec<u64>,
    pub clears: Option<u64>,
}

impl Purpose {
    pub fn new(verb: Verb) -> Self {
        Self { verb, turns: Vec::new(), completes: Vec::new(), clears: None }
    }
}

/// The report of the interrupted undo that was finished on the way in, if this command repeats it.
/// Whoever does that wants that undo finished, not a further one.
pub fn take_repeated(
    store: &mut Transaction,
    is_repeat: impl Fn(Verb, &Reverted) -> bool,
) -> Option<Reverted> {
    let id = store.resumed.take()?;
    let Undo { verb, session, turns, from, to, .. } = store.timeline.undos.get(&id)?.clone();
    let files = listed(&store.objects.diff(Some(from), to, &RelPath::ROOT).ok()?, |_| false);
    let finished = Reverted { id: Some(format!("u{id}")), turns, files, ..Reverted::default() };
    // Another session's command is no repeat of this one.
    (session.as_deref() == store.session() && is_repeat(verb, &finished)).then_some(finished)
}

pub fn carry_out(
    store: &mut Transaction,
    mut plan: Plan,
    purpose: Purpose,
    options: &UndoOptions,
) -> Result<Reverted> {
    let mut report = describe_hindrances(store.project, &plan, options);
    report.turns.clone_from(&purpose.turns);
    let is_stopped = !report.conflicts.is_empty() && !options.skip_conflicts;
    let mut deltas = plan.take_deltas(store).doing("read it", NAME)?;
    let is_idle = deltas.is_empty() && purpose.completes.is_empty() && purpose.clears.is_none();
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
    Ok(report)
}

pub fn describe_hindrances(project: &Project, plan: &Plan, options: &UndoOptions) -> Reverted {
    let mut report = Reverted::default();
    let mut conflicts = Vec::new();
    for (path, hindrance) in &plan.hindered {
        let left_alone = |reason| LeftAlone { path: path.clone(), reason };
        match hindrance {
            Hindrance::Conflict(why) => {
                report.conflicts.push(left_alone(why.clone()));
                conflicts.push(Error::at(ErrorCode::Conflict, path, format!("conflict: {why}")));
            }
            Hindrance::Unprotected(why) => {
                report.unprotected.push(left_alone(why.to_string()));
                report.errors.push(not_protected(path, *why));
            }
        }
    }
    if options.skip_conflicts {
        conflicts.iter().for_each(|conflict| project.warn(format!("{conflict}; skipped")));
    } else if let Some(last) = conflicts.pop() {
        let hint = "nothing was changed; add --skip-conflicts to do the rest, or --force to \
                    overwrite these too (they are saved first)";
        conflicts.push(last.hint(hint));
        report.errors = conflicts;
    }
    report
}

/// Lists what `deltas` do. It fails unless the store can give all of it back, so that nothing is
/// removed on the word of a damaged one.
pub fn list_checked(store: &Reader, plan: &Plan, deltas: &[Delta]) -> Result<Vec<RevertedFile>> {
    for Delta { path, after, .. } in deltas {
        let why = match after.content() {
            _ if store.project.is_reserved(path) => {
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
    Ok(listed(deltas, |state| state.content().is_some_and(|id| plan.merged.contains_key(&id))))
}

pub fn warn_of_torn(store: &Reader, deltas: &[Delta]) {
    for Delta { path, after, .. } in deltas {
        if after.content().is_some_and(|id| store.objects.may_be_torn(path, id)) {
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
        let stored = tree::probe(&project.dir, &store.objects, path, u64::MAX);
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
    Purpose { verb, turns, completes, clears }: Purpose,
) -> io::Result<Undo> {
    let side = |pick: fn(&Delta) -> &State| {
        deltas.iter().map(|delta| (delta.path.clone(), pick(delta).clone())).collect()
    };
    let mut safety: Overlay = side(|delta| &delta.before);
    safety.retain(|path, state| store.objects.lookup(plan.now, path).ok().as_ref() != Some(state));
    let from = store.objects.amended(plan.now, safety)?;
    let to = store.objects.amended(from, side(|delta| &delta.after))?;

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
        completes,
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
    for turn in going_on {
        let label = format!("after the {verb} of turn {}", turn.id);
        continue_in_new_turn(store, turn, label, to);
    }
    store.move_head(to);
    Ok(undo)
}
