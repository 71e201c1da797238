//! `ckpt hook`: what hosts report becomes turns, and nothing that goes wrong reaches the host.

#[path = "../support/mod.rs"]
mod support;

mod background;
mod context;
mod failures;
mod hold;
mod host;
mod interruptions;
mod notices;
mod other_hosts;
mod outside;
mod ownership;
mod recorded;
mod sessions;
#[cfg(debug_assertions)]
mod slow;
mod transcripts;
#[cfg(all(debug_assertions, target_os = "linux"))]
mod watcher;
mod worktrees;
