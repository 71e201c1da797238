//! `ckpt init` and `ckpt doctor`.

#[path = "../support/mod.rs"]
mod support;

#[cfg(debug_assertions)]
#[path = "../support/faults.rs"]
mod faults;

mod connecting;
mod doctor;
mod git;
mod instructions;
#[cfg(debug_assertions)]
mod interrupted;
mod leaving;
mod merging;
mod teammates;

use serde_json::Value;
use support::Sandbox;

const ALL: &str = "claude,codex,gemini,opencode,cursor,copilot,windsurf,cline,generic";

fn json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_slice(&sandbox.read(path)).unwrap()
}
