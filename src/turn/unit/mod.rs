//! A unit is what goes back together: a path, a database, a repository, a worktree or a bucket.
//!
//! Each kind has a file, in which it says what a unit consists of, what its changes mean, how it goes
//! back, and in which order it is written. Outside this folder a unit is known only through
//! `Kind`, so a new kind is one file, and one entry in `table`.

mod bucket;
mod change;
mod database;
mod database_folder;
mod database_in_root;
mod in_use;
mod kind;
mod listing;
mod merger;
mod opaque;
mod path;
mod present;
mod reload;
mod repository;
mod server;
mod table;
mod way;
mod worktree;

pub use bucket::has_grown_since;
pub use change::{ByPath, Change, Stretch, Whole};
pub use database::write_committed;
pub use in_use::bar_pinned;
pub use kind::{Survey, Unit};
pub use listing::{Action, RevertedFile, listed};
pub use path::is_log_that_grew;
pub use present::{Present, unreplaceable};
pub use reload::finish_reloads;
pub use server::stands_for;
pub use table::{Difference, changed_by, diff_to_write, differences, held_at, survey};
pub use way::{Case, Contest, Deed, Dispute, Route, Way, needs_full};
