//! Operations that look at everything ckpt stores for a project.

mod journal;
mod purge;
mod status;
mod verify;

pub use purge::{PurgeOptions, PurgeReport};
pub use status::Status;
pub use verify::{Verification, VerifyOptions};
