//! What an undo or a rewind would change, line by line.

use std::collections::BTreeMap;
use std::io;

use super::choose::{propose_rewind, propose_undo};
use super::dispute::quote_disputes;
use super::execute::list_checked;
use super::hindrances::describe;
use super::options::{CONTEXT, Picked, UndoOptions};
use super::propose::Proposal;
use super::report::Reverted;
use crate::diff::{Content, FileDiff, Side};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::is_repository_name;
use crate::tree::{Delta, State};
use crate::turn::model::TurnRef;
use crate::turn::query::{file_diff, named_diff, privacy_in};
use crate::turn::store::{Reader, Transaction};
use crate::turn::unit::Action;

/// For each path, a unified diff from what it is to what it would be.
pub type Patches = BTreeMap<RelPath, Vec<u8>>;

pub struct Preview {
    pub report: Reverted,
    pub diffs: Patches,
    pub warnings: Vec<String>,
}

impl Preview {
    /// The files that it has only the clean part of.
    pub fn in_conflict(&self) -> impl Iterator<Item = &RelPath> {
        let is_clean_part = |path: &&RelPath| {
            self.report
                .files
                .iter()
                .any(|file| file.path == **path && file.action == Action::Merged)
        };
        self.report.conflicts.iter().map(|conflict| &conflict.path).filter(is_clean_part)
    }

    pub fn does_the_same_as(&self, other: &Self) -> bool {
        self.report.turns == other.report.turns && self.diffs == other.diffs
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum GoingBack {
    Undo(TurnRef),
    Rewind(TurnRef),
}

/// A dry run that shows the clean part of each conflict, unless `options` has them overwritten or marked.
pub fn preview(store: &mut Transaction, what: GoingBack, options: &UndoOptions) -> Result<Preview> {
    let picked = Picked { clean_of: vec![RelPath::ROOT], ..Picked::default() };
    let options =
        UndoOptions { skip_conflicts: true, dry_run: true, ..options.with_picked(&picked) };
    let mut proposal = match what {
        GoingBack::Undo(turn) => propose_undo(store, turn, &options)?,
        GoingBack::Rewind(turn) => propose_rewind(store, turn, &options)?,
    };
    let deltas = proposal.deltas(store)?;
    let mut report = describe(store.project, &proposal);
    quote_disputes(store, &proposal, &mut report);
    report.files = list_checked(store, &proposal, &deltas)?;
    store.commit()?;

    let (mut diffs, privacy) =
        (Patches::new(), privacy_in(store, &[], report.turns.iter().copied()));
    for delta in deltas.iter().filter(|delta| !delta.path.names().any(is_repository_name)) {
        let diff = planned_diff(store, &proposal, delta).doing_to("read it", &delta.path)?;
        diffs.extend(diff.map(|diff| (delta.path.clone(), diff.censored(&privacy).patch)));
    }
    Ok(Preview { report, diffs, warnings: store.project.take_warnings() })
}

fn planned_diff(
    store: &Reader,
    proposal: &Proposal,
    delta: &Delta,
) -> io::Result<Option<FileDiff>> {
    let Delta { path, before, after } = delta;
    if proposal.plan.data.contains(path) || path.is_outside() {
        return Ok(Some(named_diff(path, [before, after], CONTEXT.into())));
    }
    // The result of a merge is not in the store yet.
    if let (State::File { id: old, mode: old_mode, .. }, State::File { id, mode, .. }) =
        (before, after)
        && let Some(merged) = proposal.present.made.get(id)
    {
        let old = Side { content: Content::Bytes(store.objects.read(*old)?), mode: *old_mode };
        let new = Side { content: Content::Bytes(merged.clone()), mode: *mode };
        return Ok(FileDiff::between(path, Some(&old), Some(&new), CONTEXT.into()));
    }
    file_diff(&store.objects, path, [before, after], CONTEXT.into())
}
