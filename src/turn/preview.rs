//! What a rewind would change, line by line.

use std::collections::BTreeMap;
use std::io;

use super::back::UndoOptions;
use super::list::file_diff;
use super::plan::Plan;
use super::reversal::Reverted;
use super::store::TurnStore;
use super::timeline::TurnRef;
use crate::diff::{Content, FileDiff, Side};
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::Project;
use crate::tree::{Delta, State};

const CONTEXT: usize = 3;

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

impl Project {
    /// The dry run of a rewind that skips conflicts, or with `force` overwrites them.
    pub(crate) fn preview_rewind(&self, turn: TurnRef, force: bool) -> Result<Preview> {
        let options =
            UndoOptions { skip_conflicts: true, force, dry_run: true, ..UndoOptions::default() };
        let mut store = TurnStore::open_existing(self)?;
        let (mut plan, purpose) = store.plan_rewind(turn, &options)?;
        let deltas = store.deltas(&mut plan)?;
        let mut report = store.describe_hindrances(&plan, &options);
        report.turns = purpose.turns;
        report.files = store.list_checked(&plan, &deltas)?;
        store.commit()?;

        let mut diffs = Patches::new();
        for delta in &deltas {
            let diff = store.planned_diff(&plan, delta).doing_to("read it", &delta.path)?;
            diffs.extend(diff.map(|diff| (diff.path, diff.patch)));
        }
        let mut warnings = self.take_warnings();
        warnings.retain(|it| !report.conflicts.iter().any(|left| it.contains(&left.reason)));
        Ok(Preview { report, diffs, warnings })
    }

    /// The host whose hook began each turn, for those that one did.
    pub(crate) fn hosts_by_turn(&self) -> Result<BTreeMap<u64, String>> {
        let store = TurnStore::open_existing(self)?;
        let turns = store.timeline.turns.values();
        Ok(turns.filter_map(|turn| Some((turn.id, turn.origin.as_ref()?.host.clone()))).collect())
    }
}

impl TurnStore<'_> {
    fn planned_diff(&self, plan: &Plan, delta: &Delta) -> io::Result<Option<FileDiff>> {
        let Delta { path, before, after } = delta;
        // The result of a merge is not in the store yet.
        if let (State::File { id: old, mode: old_mode, .. }, State::File { id, mode, .. }) =
            (before, after)
            && let Some(merged) = plan.merged.get(id)
        {
            let old = Side { content: Content::Bytes(self.objects.read(*old)?), mode: *old_mode };
            let new = Side { content: Content::Bytes(merged.clone()), mode: *mode };
            return Ok(FileDiff::between(path, Some(&old), Some(&new), CONTEXT.into()));
        }
        file_diff(&self.objects, path, [before, after], CONTEXT)
    }
}
