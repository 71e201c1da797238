//! Hooks: a host's events become turns.

mod chat;
#[cfg(fuzzing)]
pub mod fuzzing;
mod hold;
mod hook;
mod place;
mod reach;
mod reply;

pub use hook::{Hook, PATIENCE, Runner, mcp_caller};
