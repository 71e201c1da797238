//! Turns as objects, so that they can be sent to another machine and taken in there.
//!
//! Each turn and each undo is one object, an entry. A page lists the entries whose numbers lie close
//! together. So what has to be sent after a turn does not grow with the history.

mod contents;
mod export;
mod import;
mod layout;

pub use contents::{Contents, Progress, Sent};
pub use export::{Export, export};
#[cfg(fuzzing)]
pub use import::fuzz;
pub use import::import;
pub use layout::Layout;
