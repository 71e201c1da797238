//! Going back: choose what to take back, plan it, put the plan on record, and apply it.

mod apply;
mod assemble;
mod buckets;
mod carry_out;
mod choose;
mod database;
mod deletions;
mod excursion;
mod fit;
mod fork;
mod hindrances;
mod hunks;
mod missing;
mod order;
mod plan;
mod preview;
mod purpose;
mod rename;
mod report;
mod repository;
mod rest;
mod restore;

pub use apply::resume;
pub use carry_out::warn_of_torn;
pub use choose::{nothing_to_redo, redo, rewind, undo, undo_run};
pub use excursion::{Excursion, end_abandoned_excursion, warn_of_changed_data};
pub use fork::{Forked, fork, require_outside};
pub use missing::{point_to_missing, preview_missing_root, restore_missing};
pub use preview::{GoingBack, Preview, preview};
pub use purpose::{CONTEXT, Hunks, UndoOptions};
pub use report::{Action, LeftAlone, Reverted, RevertedFile, listed};
pub use restore::restore;
