//! Answers for people about turns. Nothing here records or writes.

mod blame;
mod databases;
mod diff;
mod editions;
mod edits;
mod file_history;
mod list;
mod moment;
mod net;
mod secrets;
mod sessions;

pub use blame::{Authorship, BlamedLine, blame};
pub use databases::{DatabaseChange, unsaved_in};
pub use diff::{diffs_of, file_diff, locate, locate_all, locate_anywhere, named_diff, parse_url};
pub use edits::{Edit, edits_through, source_edits, states_before};
pub use file_history::{FileChange, file_history};
pub use list::{
    CallInfo, OtherChanges, PathChange, TurnInfo, TurnState, describe, diagnostic_path,
};
pub use moment::{Moment, checkpoint_at, warn_of_undated};
pub use net::{net_changes, without};
pub use secrets::{is_copy_of_env, privacy_in};
pub use sessions::Sessions;
