//! Saying what a plan leaves, and what to do about it.

use std::collections::BTreeMap;

use super::plan::{Hindrance, Plan, Rest};
use super::purpose::{Purpose, UndoOptions};
use super::report::{LeftAlone, Reverted, RevertedFile};
use crate::disk::RelPath;
use crate::error::{Error, ErrorCode};
use crate::project::Project;
use crate::project::rebuildable::installed_from;
use crate::text::some_of;
use crate::tree::Area;
use crate::turn::model::TurnRef;
use crate::turn::record::not_protected;

pub fn describe_hindrances(
    project: &Project,
    plan: &Plan,
    purpose: &Purpose,
    options: &UndoOptions,
) -> Reverted {
    let mut report = Reverted::about(purpose.turns.clone(), purpose.call);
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
    describe_rest(project, plan, purpose, &mut report);
    if options.skip_conflicts {
        conflicts.iter().for_each(|conflict| project.warn(format!("{conflict}; skipped")));
    } else if let Some(mut last) = conflicts.pop() {
        if report.conflicts.iter().any(|conflict| plan.rest.contains_key(&conflict.path)) {
            last = last.hint(format!("to take back all of it: {}", full_command(project, purpose)));
        }
        let hint = "nothing was changed; add --skip-conflicts to do the rest, or --force to \
                    overwrite these too (they are saved first)";
        conflicts.push(last.hint(hint));
        report.errors = conflicts;
    }
    report
}

/// The rest is an error where it is all that the user can have come for, or is not even ignored.
fn describe_rest(project: &Project, plan: &Plan, purpose: &Purpose, report: &mut Reverted) {
    let left_alone = |(path, rest): (&RelPath, &Rest)| LeftAlone {
        path: path.clone(),
        reason: rest.reason.clone(),
    };
    report.needs_full = plan.rest.iter().map(left_alone).collect();
    let mut rest: Vec<_> = plan.rest.iter().collect();
    rest.sort_by_key(|(_, rest)| (!rest.is_loss, rest.area != Area::Git));
    let Some(&(first, gravest)) = rest.first() else { return };
    let named = some_of(rest.iter().map(|(path, rest)| format!("{path} ({})", rest.reason)));
    let (message, command) =
        (format!("not taken back without --full: {named}"), full_command(project, purpose));
    if gravest.is_loss && plan.is_idle() || rest.iter().any(|(_, rest)| rest.area == Area::Data) {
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
        let place = Some(folder.parent()).filter(|it| !it.is_root());
        let place = place.map(|it| format!(" in {it}")).unwrap_or_default();
        project.warn(format!(
            "{folder} was not taken back with its manifest; to reinstall, run `{command}`{place}"
        ));
    }
}
