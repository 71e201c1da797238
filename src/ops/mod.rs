//! Operations that look at everything ckpt stores for a project.

mod purge;
mod run;
mod status;
mod verify;

pub use purge::{PurgeOptions, PurgeReport};
pub(crate) use run::{Ran, RunOptions};
pub use status::Status;
pub use verify::{Verification, VerifyOptions};
