//! Going back: undo, rewind, redo, restore and fork.

#[cfg(debug_assertions)]
#[path = "../support/faults.rs"]
mod faults;
#[path = "../support/mod.rs"]
mod support;

mod buckets;
mod conflicts;
mod damage;
mod exactness;
#[cfg(debug_assertions)]
mod interrupted;
mod missing;
mod restore;
mod turns;

use std::path::PathBuf;

use support::{Sandbox, Tree};

impl Sandbox {
    /// One whole turn, in which `script` runs.
    fn turn(&self, script: &str) {
        self.turn_of("default", script);
    }

    fn turn_of(&self, session: &str, script: &str) {
        let turn = |verb| format!("ckpt turn {verb} --session {session}");
        self.sh(&[&turn("begin"), script, &turn("end")].join("\n")).ok();
    }

    /// The working files: no log, no buckets.
    fn files(&self) -> Tree {
        let mut tree = self.tree();
        tree.retain(|path, _| !path.starts_with(".snapshots") && path != "REVISION_LOG.md");
        tree
    }

    /// Each turn's state, oldest first.
    fn states(&self) -> Vec<String> {
        let listed = self.ckpt("turns --json").ok().json();
        let turns = listed["turns"].as_array().unwrap().iter().rev();
        turns.map(|turn| turn["state"].as_str().unwrap().into()).collect()
    }

    fn store(&self) -> PathBuf {
        let home = self.base.join("store");
        let mut paths = support::tree(&home).into_keys();
        home.join(paths.find(|path| path.ends_with("timeline")).unwrap().parent().unwrap())
    }
}
