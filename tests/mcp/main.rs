//! `ckpt mcp`, spoken to in JSON-RPC as a client would.

mod client;
mod protocol;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod turns;
