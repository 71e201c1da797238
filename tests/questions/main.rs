//! What a person asks of the history: which turn, which call, which line, and when.

#[path = "../hooks/host.rs"]
#[allow(dead_code, reason = "the tests of hooks use the rest")]
mod host;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/terminal.rs"]
mod terminal;

#[cfg(debug_assertions)]
#[path = "../support/faults.rs"]
mod faults;

mod alarm;
mod bisect;
mod blame;
mod calls;
mod chat;
mod listing;
mod screens;
#[cfg(debug_assertions)]
mod time;

use serde_json::json;
use support::{Run, Sandbox};

impl Sandbox {
    /// The hook may have news for the model.
    #[track_caller]
    fn prompt_after_undo(&self, prompt: &str) {
        let event = self.event("UserPromptSubmit", json!({ "prompt": prompt }));
        self.hook("claude", event.to_string()).run().ok();
    }

    /// A hooked turn, with a shell command for each of `scripts`.
    #[track_caller]
    fn turn(&self, prompt: &str, scripts: &[&str]) {
        self.prompt(prompt);
        scripts.iter().for_each(|script| self.runs(script));
        self.stop();
    }
}
