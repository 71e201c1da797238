//! Keeping a store small and sound: retention, collection, purge and verify.

mod gc;
mod purge;
mod retention;
mod verify;

pub use gc::{GcOptions, GcReport, Orphan, adopt, gc};
pub use purge::purge;
pub use retention::commit_and_tidy;
pub use verify::verify;
