//! `ckpt hook`: what hosts report becomes turns, and nothing that goes wrong reaches the host.

#[path = "../support/mod.rs"]
mod support;

mod background;
mod context;
mod failures;
mod host;
mod interruptions;
mod ownership;
mod recorded;
mod sessions;
mod transcripts;
mod worktrees;
