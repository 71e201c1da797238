//! Turns: everything that changed in a project during one prompt, and taking it back.
//!
//! Checkpoints form one timeline. Each stretch between two of them belongs to the turns that were
//! open, to the user if none was, or to ckpt. An undo compares before, after and now for each path
//! that a turn owns, so nothing else is touched. It is itself a pair of checkpoints, which is what
//! makes it safe: whatever it replaces can be restored, and `redo` is the same plan run backwards.

mod audit;
mod auto_journal;
mod back;
mod capture;
mod changes;
mod diagnostics;
mod evidence;
mod findings;
mod finish;
mod fork;
mod gaps;
mod gc;
mod hooked;
mod journal;
mod limits;
mod line;
mod list;
mod plan;
mod presence;
mod preview;
mod purge;
mod record;
mod restore;
mod retention;
mod reversal;
mod run;
mod store;
mod structure;
mod timeline;
mod tip;
mod verify;

pub use back::UndoOptions;
pub(crate) use findings::FindingInfo;
pub use fork::Forked;
pub(crate) use gaps::Gap;
pub use gc::{GcOptions, GcReport, Orphan};
pub(crate) use hooked::ToolEvent;
pub use list::{PathChange, TurnInfo, TurnState};
pub(crate) use presence::{Presence, VARIABLE as RUN_VARIABLE};
pub(crate) use preview::Preview;
pub use record::{BeginOptions, Touched, TurnMark};
pub use restore::Moment;
pub use reversal::{Action, LeftAlone, Reverted, RevertedFile};
pub(crate) use run::{RunRecord, Start};
pub(crate) use store::TurnStore;
pub(crate) use timeline::Bookmark;
pub use timeline::TurnRef;
