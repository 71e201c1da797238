//! Files that other processes save, hold open, map and mount while ckpt works on them.

#![cfg(target_os = "linux")]

#[cfg(debug_assertions)]
#[path = "../support/faults.rs"]
mod faults;
#[path = "../support/mod.rs"]
mod support;

mod mounts;
mod reading;
#[cfg(debug_assertions)]
mod saving;
mod writers;
