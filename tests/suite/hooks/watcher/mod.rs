//! The watcher: it makes hooks quicker and never different, and records turns where there are no hooks.

mod accelerating;
mod random;
mod recording;

use std::fs;
use std::ops::Deref;

use serde_json::{Value, json};

use crate::support::host::{shell, wait_until};
use crate::support::{Run, Sandbox};

/// A project whose watcher is ended with it.
pub struct Watched(pub Sandbox);

impl Deref for Watched {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.signal("KILL");
    }
}

impl Watched {
    fn with(script: &str) -> Self {
        Self(Sandbox::with(script))
    }

    /// With a turn open, and hooks that take the watcher's word.
    fn accelerated(script: &str) -> Self {
        let project = Self::with(script);
        project.slow_hook("UserPromptSubmit", json!({ "prompt": "go" }));
        project.warm_up();
        project
    }

    /// A hook to which every scan seems slow.
    fn slow_hook(&self, name: &str, fields: Value) {
        let mut hook = self.hook("claude", self.event(name, fields).to_string());
        hook.env("CKPT_TEST_WATCH_FROM", "0").run().is_silent();
    }

    /// Makes a call that runs `script`, and says whether its end took the watcher's word.
    fn call(&self, script: &str) -> bool {
        let call = shell(&uuid::Uuid::new_v4().to_string());
        self.slow_hook("PreToolUse", call.clone());
        self.sh(script).ok();
        self.slow_hook("PostToolUse", call);
        last_record(&self.store(), "call")["relied_on_watcher"] == true
    }

    fn warm_up(&self) {
        wait_until(|| self.call("") && self.call(""));
    }

    fn running(&self) -> Value {
        self.ckpt("doctor --json").json()["watcher"]["running"].clone()
    }

    /// The id of the watcher, if one is alive.
    fn process(&self) -> Option<String> {
        let stores = fs::read_dir(self.base.join("store")).ok()?.flatten();
        let mut ids =
            stores.filter_map(|it| fs::read_to_string(it.path().join("watcher/pid")).ok());
        ids.find(|id| self.is_watcher(id))
    }

    /// An id may have gone to another process since it was written down.
    fn is_watcher(&self, id: &str) -> bool {
        let words = fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        words.contains("\0watch\0") && words.contains(self.root.to_str().unwrap())
    }

    fn signal(&self, name: &str) {
        if let Some(id) = self.process() {
            let mut kill = self.program("bash");
            kill.current_dir("/").args(["-c", &format!("kill -{name} {id}")]).run();
        }
    }
}

/// The newest record of one kind in the timeline of `store`.
fn last_record(store: &std::path::Path, kind: &str) -> Value {
    let timeline = fs::read_to_string(store.join("timeline")).unwrap();
    let records = |line: &str| serde_json::from_str::<Vec<Value>>(&line[17..]).unwrap();
    let mut newest_first = timeline.lines().rev().flat_map(|line| records(line).into_iter().rev());
    newest_first.find_map(|record| record.get(kind).cloned()).unwrap()
}
