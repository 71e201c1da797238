//! `ckpt hook`: what hosts report becomes turns, and nothing that goes wrong reaches the host.

#[path = "../support/mod.rs"]
mod support;

mod context;
mod failures;
mod host;
mod interruptions;
mod recorded;
mod sessions;
