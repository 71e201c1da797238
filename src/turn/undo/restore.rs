//! Putting files back exactly as a checkpoint holds them.

use std::collections::BTreeSet;
use std::io;

use super::carry_out::{carry_out, take_repeated};
use super::database::{database_at, restore_database};
use super::fit::fit;
use super::plan::{Hindrance, Plan, unreplaceable};
use super::purpose::{Purpose, UndoOptions};
use super::report::{Reverted, RevertedFile};
use super::repository::bring_back_repository;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Project, git};
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, Delta, State};
use crate::turn::model::Verb;
use crate::turn::query::{Moment, checkpoint_at, git_deltas, warn_of_undated};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};

const ONLY_FULL: &str =
    "restore does not write there, only `ckpt undo N --full` and `ckpt redo` do";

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
        Some(moment) => {
            warn_of_undated(store, moment, selected)?;
            vec![checkpoint_at(store, moment)?]
        }
        None => store.timeline.checkpoints(),
    };

    let (mut plan, mut origin, mut errors) = (Plan::new(now, options.force), now, Vec::new());
    for path in selected {
        // Going back to before an undo is to get what that replaced.
        let replaces_data = !path.is_root() || matches!(moment, Some(Moment::BeforeUndo(_)));
        match restore_from(&mut plan, store, &sources, path, replaces_data)
            .doing("read it", NAME)?
        {
            Found::In(source) => origin = source,
            Found::OnlyAsItIs => {}
            Found::Nowhere => errors.push(in_no_checkpoint(store.project, path, moment)),
        }
    }
    if sources.iter().any(|source| source.outside.is_some()) && moment.is_some() {
        store.project.warn(format!("that undo also wrote outside the project; {ONLY_FULL}"));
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
    replaces_data: bool,
) -> io::Result<Found> {
    let (mut is_held, mut skipped) = (false, None);
    let ignores_case = store.project.ignores_case();
    for &source in sources {
        let spelled = ignores_case.then(|| store.objects.respell(source, within)).transpose()?;
        let within = spelled.as_ref().unwrap_or(within);
        let top = store.objects.unless_purged(store.objects.lookup_with_data(source, within)?);
        is_held |= top.is_held();
        skipped = skipped.or(top.skip());
        let mut deltas = store.objects.diff_by_area(plan.now, source, within)?;
        // A file that is named is read, whatever its stat has told the capture.
        if deltas.is_empty() && top.content().is_some() && !store.project.is_reserved(within) {
            let area =
                if store.objects.is_left_out(source, within)? { Area::Data } else { Area::Source };
            deltas.push((area, Delta { path: within.clone(), before: top.clone(), after: top }));
        }
        if restore_all(plan, store, source, deltas, replaces_data, sources.len() == 1)? {
            return Ok(Found::In(source));
        }
    }
    if let Some(why) = skipped.filter(|_| !is_held) {
        plan.hindered.insert(within.clone(), Hindrance::Unprotected(why));
    }
    Ok(if is_held || skipped.is_some() { Found::OnlyAsItIs } else { Found::Nowhere })
}

/// `deltas` lead from now to `source`. Says whether anything that `source` holds differs.
fn restore_all(
    plan: &mut Plan,
    store: &Reader,
    source: Checkpoint,
    deltas: Vec<(Area, Delta)>,
    replaces_data: bool,
    is_only_source: bool,
) -> io::Result<bool> {
    let (mut differs, mut left, mut wholes) = (false, Vec::new(), BTreeSet::new());
    for (area, Delta { path, after: then, .. }) in deltas {
        let (then, database) =
            (store.objects.unless_purged(then), database_at(store, source, &path)?);
        let repository = git::folder_around(&path).filter(|_| area == Area::Git);
        let whole = repository.clone().or(database.clone()).unwrap_or(path);
        if !wholes.insert(whole.clone()) {
            continue;
        }
        let is_there = store.objects.lookup_with_data(plan.now, &whole)? != State::Absent;
        let stays = area != Area::Source && is_there && !replaces_data;
        match (repository, database, then.skip()) {
            (Some(_), ..) if !is_there => {
                bring_back_repository(plan, store, &whole, source)?;
                differs = true;
            }
            (Some(_), ..) => {
                if is_only_source
                    && !git_deltas(&store.objects, [plan.now, source], &whole)?.is_empty()
                {
                    store.project.warn(format!("{whole} differs too; {ONLY_FULL}"));
                }
            }
            (_, Some(_), _) if stays => left.push(whole),
            (_, Some(_), _) => differs |= restore_database(plan, store, source, &whole)?,
            (.., Some(why)) if is_only_source && !then.is_ignored() => {
                plan.hindered.insert(whole, Hindrance::Unprotected(why));
            }
            _ if !then.is_held() => {}
            _ if stays => left.push(whole),
            _ => {
                plan.data.extend((area != Area::Source).then(|| whole.clone()));
                differs |= restore_one(plan, store, whole, then)?;
            }
        }
    }
    if !left.is_empty() {
        store.project.warn(format!(
            "left as it is, since data is replaced only where it is named: {}",
            some_of(left)
        ));
    }
    Ok(differs)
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
