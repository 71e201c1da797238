//! Turns: everything that changed in a project during one prompt, and taking it back.
//!
//! Checkpoints form one timeline. Each change between two of them belongs to the tool call that was
//! at work, to the user if none was, or to ckpt. An undo compares before, after and now for each path
//! that a turn owns, so nothing else is touched. It is itself a pair of checkpoints, which is what
//! makes it safe: whatever it replaces can be restored, and `redo` is the same plan run backwards.
//!
//! `model` is plain data and `store` keeps it. The other folders are functions that take a store:
//! a `Reader` if they only look, and a `Transaction` if they record. Callers get one from `open`.

mod model;
pub(crate) mod open;
pub(crate) mod query;
pub(crate) mod record;
pub(crate) mod run;
mod store;
pub(crate) mod transfer;
pub(crate) mod undo;
pub(crate) mod upkeep;

pub use model::TurnRef;
pub(crate) use model::{Bookmark, CallState, FindingInfo, Turn, Witness};
pub use query::{Moment, PathChange, TurnInfo, TurnState};
pub use record::{BeginOptions, Touched, TurnMark};
pub(crate) use store::{
    Access, Reader, Transaction, Workshop, find as find_store, folder as store_folder, notices,
};
pub use undo::{Action, Forked, LeftAlone, Reverted, RevertedFile, UndoOptions};
pub use upkeep::{GcOptions, GcReport, Orphan};
