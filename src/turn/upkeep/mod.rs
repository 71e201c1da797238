//! Keeping a store small and sound: retention, collection, purge, verify and adoption.

mod adopt;
mod budget;
mod collect;
mod erase;
mod former_root;
mod gc;
mod purge;
mod retention;
mod space;
mod verify;

pub use adopt::FormerStore;
pub use collect::{collect_if_due, commit_and_tidy};
pub use erase::erase;
pub use former_root::FormerRoot;
pub use gc::{GcOptions, GcReport, Orphan, gc};
pub use purge::purge;
pub use retention::is_kept_by_user;
pub use verify::verify;
