//! Saying what a plan leaves, and what to do about it.

use std::collections::BTreeMap;

use super::commands;
use super::plan::{Outcome, Plan};
use super::propose::{Proposal, Purpose};
use super::report::{LeftAlone, Reverted};
use crate::disk::RelPath;
use crate::error::{Error, ErrorCode};
use crate::project::Project;
use crate::project::rebuildable::installed_from;
use crate::text::some_of;
use crate::tree::Area;
use crate::turn::model::TurnRef;
use crate::turn::record::not_protected;
use crate::turn::unit::RevertedFile;

/// Conflicts are only listed. [`object_to_conflicts`] is for a command that does not get past them.
pub fn describe(
    project: &Project,
    Proposal { plan, purpose, beyond, unclear, .. }: &Proposal,
) -> Reverted {
    let mut report = Reverted::about(purpose.turns.clone(), purpose.call);
    for (path, outcome) in plan.each_outcome() {
        let left_alone = |reason: &str| LeftAlone::new(path.clone(), reason);
        match outcome {
            Outcome::Conflict(why) | Outcome::CleanPart(why) => {
                report.conflicts.push(left_alone(why))
            }
            Outcome::Marked => report.conflicts.push(left_alone("the same part was edited since")),
            Outcome::NeedsFull(_, deed) if !deed.is_routine => {
                report.needs_full.push(left_alone(&deed.summary))
            }
            Outcome::NeverHeld(why) => {
                report.unprotected.push(LeftAlone::new(path.clone(), why));
                report.errors.push(not_protected(path, *why));
            }
            Outcome::NeedsFull(..) | Outcome::Written | Outcome::Partial | Outcome::Kept => {}
        }
    }
    describe_rest(project, plan, purpose, &mut report);
    report.are_conflicts_unclear =
        report.conflicts.iter().all(|conflict| unclear.contains(&conflict.path));
    report.beyond.clone_from(beyond);
    for deed in beyond {
        match deed.beyond.destroys {
            true => report.errors.push(
                Error::new(ErrorCode::NotSaved, commands::describe(deed))
                    .hint("ckpt has no copy of that; look for a backup"),
            ),
            false => project.warn(commands::describe(deed)),
        }
    }
    report
}

fn conflict_error(LeftAlone { path, reason, lines }: &LeftAlone) -> Error {
    Error::at(ErrorCode::Conflict, path, format!("conflict: {reason}")).with_details(lines.clone())
}

/// For a command that does the rest.
pub fn warn_of_conflicts(project: &Project, plan: &Plan, report: &Reverted) {
    for conflict in &report.conflicts {
        let fate =
            if plan.writes.contains_key(&conflict.path) { "those lines stay" } else { "skipped" };
        project.warn(format!("{}; {fate}", conflict_error(conflict)));
    }
}

/// For a command that does the rest, and leaves the conflicts to be resolved.
pub fn hand_over_conflicts(plan: &Plan, is_dry_run: bool, report: &mut Reverted) {
    let tense = if is_dry_run { "would be" } else { "is" };
    let (marked, others): (Vec<_>, Vec<_>) =
        report.conflicts.iter().partition(|conflict| plan.is_marked(&conflict.path));
    for conflict in others {
        report.errors.push(
            conflict_error(conflict)
                .explained(format!("markers cannot show that, so it {tense} left alone")),
        );
    }
    for (at, LeftAlone { path, .. }) in marked.iter().enumerate() {
        let error =
            Error::at(ErrorCode::Conflict, path, format!("conflict: it {tense} left with markers"));
        report.errors.push(match at + 1 == marked.len() && !is_dry_run {
            true => error.hint(
                "keep what you want from between each <<<<<<< and >>>>>>>, and remove the markers",
            ),
            false => error,
        });
    }
}

/// Makes the conflicts the report's only errors.
pub fn object_to_conflicts(
    project: &Project,
    Proposal { plan, purpose, .. }: &Proposal,
    report: &mut Reverted,
) {
    report.errors = report.conflicts.iter().map(conflict_error).collect();
    let Some(mut last) = report.errors.pop() else { return };
    let needs_full =
        |conflict: &LeftAlone| report.needs_full.iter().any(|rest| rest.path == conflict.path);
    if report.conflicts.iter().any(needs_full) {
        last = last.hint(format!("to take back all of it: {}", full_command(project, purpose)));
    }
    let can_mark = |conflict: &LeftAlone| {
        plan.disputes.get(&conflict.path).is_some_and(|dispute| dispute.marked.is_some())
    };
    let merge = if report.conflicts.iter().any(can_mark) {
        "--merge to get both sides between markers, "
    } else {
        ""
    };
    let hint = match plan.barred.is_empty() {
        true => format!("nothing was changed; add {merge}--skip-conflicts to do the rest, or --force to overwrite these too (they are saved first)"),
        false => "nothing was changed; do that and run the command again, or add --skip-conflicts to do the rest".to_owned(),
    };
    report.errors.push(last.hint(hint));
}

/// Names what needs `--full`. That is an error if the user can have come for nothing else, or if it
/// is data that is not ignored. Otherwise it is a warning.
fn describe_rest(project: &Project, plan: &Plan, purpose: &Purpose, report: &mut Reverted) {
    let mut rest = Vec::new();
    for (path, outcome) in plan.each_outcome() {
        if let Outcome::NeedsFull(area, deed) = outcome
            && !deed.is_routine
        {
            rest.push((path, *area, deed));
        }
    }
    rest.sort_by_key(|&(_, area, deed)| (!deed.is_loss, area != Area::Git));
    let Some(&(first, _, gravest)) = rest.first() else { return };
    let named = some_of(rest.iter().map(|(path, _, deed)| format!("{path} ({})", deed.summary)));
    let (message, command) =
        (format!("not taken back without --full: {named}"), full_command(project, purpose));
    if gravest.is_loss && plan.is_idle() || rest.iter().any(|&(_, area, _)| area == Area::Data) {
        let error = Error::new(ErrorCode::NeedsFull, message).about(first);
        report.errors.push(error.hint(format!("to take that back too: {command}")));
    } else {
        report.warning = Some(format!("{message}; `{command}` does that"));
    }
}

fn full_command(project: &Project, Purpose { verb, turns, call, .. }: &Purpose) -> String {
    let turn = turns.first().map(|&turn| format!(" {}", TurnRef::new(turn, *call)));
    let turn = turn.unwrap_or_default();
    project.command(&format!("{verb}{turn} --full"))
}

/// Installed packages are never held, so they no longer match a manifest that went back.
pub fn warn_of_installs(project: &Project, files: &[RevertedFile]) {
    let exists = |path: &RelPath| matches!(project.dir.stat_path(path), Ok(Some(_)));
    let inside = files.iter().filter(|file| !file.path.is_outside());
    let installs: BTreeMap<_, _> =
        inside.filter_map(|file| installed_from(&file.path, exists)).collect();
    for (folder, command) in installs {
        let place = Some(folder.parent()).filter(|place| !place.is_root());
        let place = place.map(|place| format!(" in {place}")).unwrap_or_default();
        project.warn(format!(
            "{folder} was not taken back with its manifest; to reinstall, run `{command}`{place}"
        ));
    }
}
