//! Answers about turns. Nothing here records or writes.

mod alarm;
mod blame;
mod buckets;
mod chain;
mod changes;
mod diff;
mod editions;
mod edits;
mod effects;
mod file_history;
mod git;
mod git_account;
mod list;
mod moment;
mod selection;
mod sessions;
mod significance;

pub use alarm::alarm;
pub use blame::{BlamedLine, blame};
pub use buckets::{is_log, removed_buckets};
pub use chain::Author;
pub use changes::{Change, Changes, Stretch, changes, file_changes, paths_changed_by};
pub use diff::{diffs_of, file_diff, locate_all, named_diff};
pub use edits::{Edit, edits_through, source_edits, states_before};
pub use effects::{
    Effect, deltas_between, each_effect, effects, effects_between, effects_left, effects_of_run,
    has_work_beside, parts_at, selected_effects,
};
pub use file_history::{FileChange, file_history};
pub use git::{GitFolder, git_deltas, value_of};
pub use git_account::{account_for, changes_in, git_accounts};
pub use list::{Beyond, CallInfo, PathChange, TurnInfo, TurnState, describe, diagnostic_path};
pub use moment::{Moment, checkpoint_at, warn_of_undated};
pub use selection::Selection;
pub use sessions::Sessions;
pub use significance::{Significance, significance};
