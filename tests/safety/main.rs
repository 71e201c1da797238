//! Buckets under random use, kills, full disks and other processes.

#[cfg(debug_assertions)]
#[path = "../support/faults.rs"]
mod faults;
#[path = "../support/mod.rs"]
mod support;

mod concurrency;
#[cfg(debug_assertions)]
mod intent;
#[cfg(debug_assertions)]
mod interrupted;
mod model;
