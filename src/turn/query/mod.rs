//! Answers about turns. Nothing here records or writes.

mod changes;
mod diff;
mod list;
mod moment;
mod outside;

pub use changes::{
    Change, Changes, Significance, changes, changes_of_run, changes_of_turns, each_delta,
    file_changes, paths_changed_by, significance,
};
pub use diff::{diff_turn, file_diff, locate_all};
pub use list::{PathChange, TurnInfo, TurnState, describe, diagnostic_path};
pub use moment::{Moment, checkpoint_at};
pub use outside::outside_deltas;
