//! Hearing from the kernel of each change that a command and its descendants are about to make.
//!
//! The tracer never takes the store's lock, since the hook that holds it may be the very process that waits for
//! an answer. It has a folder in the store, its [`Trace`]. There it keeps what a file held, and logs that the file
//! is touched, before it lets the call through. Each capture then reads an [`Account`] of the log, and cuts the
//! trace: from there on, files are kept anew, against that capture's [`Baseline`].
//!
//! The kernel tells who is about to write, and never who has. So the tracer also logs a file's stat once the
//! call is over and no writer has it open. Whatever moves that stat without a further touch is someone else's work.

mod account;
mod care;
#[cfg(fuzzing)]
pub mod fuzzing;
mod keeper;
mod log;
mod places;
mod running;
mod settling;
mod shelf;
mod trace;

pub use account::{Account, Cursor, Former, Trail};
pub use log::Kept;
pub use running::{Filter, Tracer, patience};
pub use shelf::is_being_written;
pub use trace::{Baseline, Trace};
