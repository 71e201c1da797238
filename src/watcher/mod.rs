//! A process that the system tells what has changed in a project, and the scans that ask it.
//!
//! The watcher knows no ignore rules and reads no file. Each scan names the folders that it has
//! looked at, and the watcher follows those. The next scan asks which of them have had an event since.
//!
//! Why a scan that asks finds what a full one would: every folder in the stat cache has either been
//! followed since before the cache's [`Mark`], or is dirty. A folder is dirty from the moment that it
//! is first followed, because it may have changed between the scan and then. And whenever the watcher
//! cannot be sure, it starts a new epoch, in which no earlier mark counts.

mod home;
mod ledger;
mod protocol;
mod round;
mod server;

pub use home::{Home, Purpose, Tenancy};
pub use ledger::Mark;
#[cfg(fuzzing)]
pub use protocol::fuzz;
pub use round::Round;
pub use server::{Report, watch};
