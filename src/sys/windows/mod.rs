//! Windows 10 and later.

mod child;
mod console;
mod drives;
mod errors;
mod files;
mod job;
mod names;
mod open;
mod paths;
mod stat;

pub use child::{Child, LOSES_ORPHANS, bequeath, command, detach, end_as_child_did};
pub use console::{before_stopping, outlast_stops, was_stopped};
pub use drives::{spelled_for_others, way_from_top};
pub use files::*;
pub use names::NOT_IN_NAMES;
pub use paths::*;
pub use stat::stat;
