//! `ckpt init` and `ckpt doctor`.

#[path = "../support/mod.rs"]
mod support;

mod connecting;
mod doctor;
mod merging;

use serde_json::Value;
use support::Sandbox;

const ALL: &str = "claude,codex,gemini,opencode,cursor,copilot,windsurf,cline,generic";

fn json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_slice(&sandbox.read(path)).unwrap()
}
