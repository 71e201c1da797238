//! Hooks: a host's events become turns. Each host has a file that reads its payloads.

mod chat;
mod claude;
mod codex;
mod event;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gemini;
mod hold;
mod hook;
mod hosts;
mod notes;
mod opencode;
mod patch;
mod payload;
mod place;

pub use hook::{Hook, Runner, mcp_caller};
pub use hosts::PATIENCE;
