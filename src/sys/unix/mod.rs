//! Linux, macOS and the other Unix systems.

mod child;
mod files;
mod limit;
mod paths;
mod spelling;

pub use child::{
    Child, LOSES_ORPHANS, before_stopping, bequeath, command, detach, end_as_child_did,
    outlast_stops, was_stopped,
};
pub use files::*;
pub use limit::most_open_files;
pub use paths::*;
