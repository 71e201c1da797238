//! Keeping a store small and sound: retention, collection, purge and verify.

mod budget;
mod collect;
mod erase;
mod gc;
mod purge;
mod retention;
mod space;
mod verify;

pub use collect::{collect_if_due, commit_and_tidy};
pub use erase::erase;
pub use gc::{GcOptions, GcReport, Orphan, adopt, gc};
pub use purge::purge;
pub use verify::verify;
