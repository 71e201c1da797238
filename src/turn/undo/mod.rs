//! Going back: choose what to take back, plan it, put the plan on record, and apply it.

mod apply;
mod carry_out;
mod choose;
mod fit;
mod fork;
mod plan;
mod preview;
mod report;
mod restore;

pub use apply::resume;
pub use carry_out::UndoOptions;
pub use choose::{nothing_to_redo, redo, rewind, undo, undo_run};
pub use fork::{Forked, fork, require_outside};
pub use preview::{Preview, preview_rewind};
pub use report::{Action, LeftAlone, Reverted, RevertedFile, listed};
pub use restore::restore;
