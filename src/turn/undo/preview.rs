//! What an undo or a rewind would change, line by line.

use std::collections::BTreeMap;
use std::io;

use super::carry_out::list_checked;
use super::choose::{plan_rewind, plan_undo};
use super::hindrances::describe_hindrances;
use super::plan::Plan;
use super::purpose::{CONTEXT, UndoOptions};
use super::report::Reverted;
use crate::diff::{Content, FileDiff, Side};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::git;
use crate::tree::{Delta, State};
use crate::turn::model::TurnRef;
use crate::turn::query::{file_diff, named_diff};
use crate::turn::store::{NAME, Reader, Transaction};

/// For each path, a unified diff from what it is to what it would be.
pub type Patches = BTreeMap<RelPath, Vec<u8>>;

pub struct Preview {
    pub report: Reverted,
    pub diffs: Patches,
    pub warnings: Vec<String>,
}

impl Preview {
    pub fn does_the_same_as(&self, other: &Self) -> bool {
        self.report.turns == other.report.turns && self.diffs == other.diffs
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum GoingBack {
    Undo(TurnRef),
    Rewind(TurnRef),
}

/// A dry run that skips conflicts, or with `force` overwrites them.
pub fn preview(store: &mut Transaction, what: GoingBack, force: bool) -> Result<Preview> {
    let options =
        UndoOptions { skip_conflicts: true, force, dry_run: true, ..UndoOptions::default() };
    let (mut plan, purpose) = match what {
        GoingBack::Undo(turn) => plan_undo(store, Some(turn), &options)?,
        GoingBack::Rewind(turn) => plan_rewind(store, turn, &options)?,
    };
    let deltas = plan.take_deltas(store).doing("read it", NAME)?;
    let mut report = describe_hindrances(store.project, &plan, &purpose, &options);
    report.files = list_checked(store, &plan, &deltas)?;
    store.commit()?;

    let mut diffs = Patches::new();
    for delta in deltas.iter().filter(|delta| git::folder_around(&delta.path).is_none()) {
        let diff = planned_diff(store, &plan, delta).doing_to("read it", &delta.path)?;
        diffs.extend(diff.map(|diff| (diff.path, diff.patch)));
    }
    let mut warnings = store.project.take_warnings();
    warnings.retain(|warning| !report.conflicts.iter().any(|left| warning.contains(&left.reason)));
    Ok(Preview { report, diffs, warnings })
}

fn planned_diff(store: &Reader, plan: &Plan, delta: &Delta) -> io::Result<Option<FileDiff>> {
    let Delta { path, before, after } = delta;
    if plan.is_data(path) {
        return Ok(Some(named_diff(path, [before, after], CONTEXT.into())));
    }
    // The result of a merge is not in the store yet.
    if let (State::File { id: old, mode: old_mode, .. }, State::File { id, mode, .. }) =
        (before, after)
        && let Some(merged) = plan.merged.get(id)
    {
        let old = Side { content: Content::Bytes(store.objects.read(*old)?), mode: *old_mode };
        let new = Side { content: Content::Bytes(merged.clone()), mode: *mode };
        return Ok(FileDiff::between(path, Some(&old), Some(&new), CONTEXT.into()));
    }
    file_diff(&store.objects, path, [before, after], CONTEXT)
}
