//! Putting files back exactly as a checkpoint holds them.

use std::io;

use super::carry_out::{Purpose, UndoOptions, carry_out, take_repeated};
use super::fit::fit;
use super::plan::{Hindrance, Plan, unreplaceable};
use super::report::{Reverted, RevertedFile};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::tree::{Checkpoint, State};
use crate::turn::model::Verb;
use crate::turn::query::{Moment, checkpoint_at};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};

/// Puts what is at or below `selected` back as it was at `moment`. With no moment, each comes
/// from the newest checkpoint in which it exists and differs from now.
pub fn restore(
    store: &mut Transaction,
    moment: Option<Moment>,
    selected: &[RelPath],
    options: &UndoOptions,
) -> Result<Reverted> {
    // A repeat would find that the newest different version is the one just replaced.
    let is_selected = |file: &RevertedFile| selected.iter().any(|path| file.path.is_within(path));
    if let Some(finished) = take_repeated(store, |verb, finished| {
        verb == Verb::Restore && moment.is_none() && finished.files.iter().all(is_selected)
    }) {
        return Ok(finished);
    }
    let now = capture(store)?;
    let sources = match moment {
        Some(moment) => vec![checkpoint_at(store, moment)?],
        None => store.timeline.checkpoints(),
    };

    let (mut plan, mut origin, mut errors) = (Plan::new(now, options.force), now, Vec::new());
    for path in selected {
        match restore_from(&mut plan, store, &sources, path).doing("read it", NAME)? {
            Found::In(source) => origin = source,
            Found::OnlyAsItIs => {}
            Found::Nowhere => errors.push(in_no_checkpoint(store.project, path, moment)),
        }
    }
    fit(&mut plan, store, origin).doing("read it", NAME)?;
    let purpose = Purpose::new(Verb::Restore);
    let mut report = carry_out(store, plan, purpose, options)?;
    report.errors.extend(errors);
    Ok(report)
}

fn in_no_checkpoint(project: &Project, path: &RelPath, moment: Option<Moment>) -> Error {
    let why = if moment.is_some() {
        "it did not exist then, and restore removes nothing"
    } else {
        "no checkpoint has it"
    };
    Error::at(ErrorCode::NotFound, path, why)
        .hint(format!("`{}` lists the turns", project.command("turns")))
}

enum Found {
    In(Checkpoint),
    OnlyAsItIs,
    Nowhere,
}

/// Takes what is at or below `within` from the first of `sources` where any of it differs.
fn restore_from(
    plan: &mut Plan,
    store: &Reader,
    sources: &[Checkpoint],
    within: &RelPath,
) -> io::Result<Found> {
    let (mut is_held, mut skipped) = (false, None);
    let ignores_case = store.project.ignores_case();
    for &source in sources {
        let spelled = ignores_case.then(|| store.objects.respell(source, within)).transpose()?;
        let within = spelled.as_ref().unwrap_or(within);
        let top = store.objects.unless_purged(store.objects.lookup(source, within)?);
        is_held |= top.is_held();
        skipped = skipped.or(top.skip());
        let mut differs = false;
        let deltas = store.objects.diff(Some(plan.now), source, within)?;
        // A file that is named is read, whatever its stat has told the capture.
        if deltas.is_empty() && top.content().is_some() {
            differs = restore_one(plan, store, within.clone(), top)?;
        }
        for delta in deltas {
            let then = store.objects.unless_purged(delta.after);
            if then.is_held() {
                differs |= restore_one(plan, store, delta.path, then)?;
            } else if let (Some(why), false, [_]) = (then.skip(), then.is_ignored(), sources) {
                plan.hindered.insert(delta.path, Hindrance::Unprotected(why));
            }
        }
        if differs {
            return Ok(Found::In(source));
        }
    }
    if let Some(why) = skipped.filter(|_| !is_held) {
        plan.hindered.insert(within.clone(), Hindrance::Unprotected(why));
    }
    Ok(if is_held || skipped.is_some() { Found::OnlyAsItIs } else { Found::Nowhere })
}

/// Says whether the path differs from `then`.
fn restore_one(plan: &mut Plan, store: &Reader, path: RelPath, then: State) -> io::Result<bool> {
    let current = plan.current(store, &path)?;
    if current == then {
        return Ok(false);
    }
    if let Some(why) = unreplaceable(&current) {
        plan.hindered.insert(path, Hindrance::Unprotected(why));
    } else if then.is_folder() && !current.is_folder() && current != State::Absent && !plan.force {
        plan.hindered.insert(path, Hindrance::Conflict("it is no longer a folder".into()));
    } else {
        // To the user, the file under another spelling is the one to be replaced.
        let twin = (current == State::Absent).then(|| store.project.dir.respell(&path));
        if let Some(twin) = twin.filter(|twin| *twin != path && then.content().is_some())
            && plan.current(store, &twin)?.content().is_some()
        {
            plan.wanted.insert(twin, State::Absent);
        }
        plan.wanted.insert(path, then);
    }
    Ok(true)
}
