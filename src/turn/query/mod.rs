//! Answers about turns. Nothing here records or writes.

mod buckets;
mod changes;
mod diff;
mod effects;
mod git;
mod git_account;
mod list;
mod moment;
mod significance;

pub use buckets::{is_log, removed_buckets};
pub use changes::{Change, Changes, Stretch, changes, file_changes, paths_changed_by};
pub use diff::{diff_turn, diffs_of, file_diff, locate_all, named_diff};
pub use effects::{
    Effect, deltas_between, each_effect, effects, effects_between, effects_left, effects_of_run,
    parts_at,
};
pub use git::{GitFolder, git_deltas, value_of};
pub use git_account::{account_for, changes_in, git_accounts};
pub use list::{PathChange, TurnInfo, TurnState, describe, diagnostic_path};
pub use moment::{Moment, checkpoint_at};
pub use significance::{Significance, significance};
