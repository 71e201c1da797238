//! Turns: everything that changed in a project during one prompt, and taking it back.
//!
//! Checkpoints form one timeline. Each change between two of them belongs to the tool call that was
//! at work, to the user if none was, or to ckpt. An undo compares before, after and now for each path
//! that a turn owns, so nothing else is touched. It is itself a pair of checkpoints, which is what
//! makes it safe: whatever it replaces can be restored, and `redo` is the same plan run backwards.
//!
//! `model` is plain data and `store` keeps it. The other folders are functions that take a store:
//! a `Reader` if they only look, and a `Transaction` if they record. Callers get one from `open`.

pub(crate) mod audit;
pub(crate) mod effects;
mod git;
mod model;
pub(crate) mod open;
pub(crate) mod query;
pub(crate) mod record;
pub(crate) mod run;
mod store;
pub(crate) mod transfer;
pub(crate) mod undo;
mod unit;
pub(crate) mod upkeep;

pub use model::{Beyond, TurnRef};
pub(crate) use model::{Bookmark, CallState, FindingInfo, Turn, Witness};
pub use query::{Moment, PathChange, TurnInfo, TurnState};
pub use record::{BeginOptions, Touched, TurnMark};
pub(crate) use store::{
    Access, NAME as STORE_NAME, Reader, Storing, Transaction, Workshop, databases,
    find as find_store, folder as store_folder, glance, notices, spools::Spool,
};
pub use undo::{Forked, LeftAlone, NotTakenBack, Reverted, UndoOptions, Undone};
pub use unit::{Action, RevertedFile};
pub(crate) use unit::{Change, write_committed};
pub use upkeep::{GcOptions, GcReport, Orphan};
