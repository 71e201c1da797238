//! Pushing to a remote, and having the project back from it.
//!
//! The remote is a folder, unless `CKPT_TEST_WEED` names SeaweedFS's binary. `.ci/s3` sets that.

#![cfg(unix)]

#[path = "../support/faults.rs"]
mod faults;
#[path = "../support/mod.rs"]
mod support;

mod automatic;
mod failures;
mod fleets;
mod machine;
mod removing;
mod round_trip;
mod server;
mod setting;
