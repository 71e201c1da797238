//! Windows 10 and later.

mod child;
mod console;
mod errors;
mod files;
mod job;
mod names;
mod open;
mod paths;
mod stat;

pub use child::{Child, LOSES_ORPHANS, bequeath, command, detach, end_as_child_did};
pub use console::{before_stopping, outlast_stops, was_stopped};
pub use files::*;
pub use names::NOT_IN_NAMES;
pub use paths::*;
pub use stat::stat;
