//! Recording turns: the store, what a checkpoint holds, and who owns each change.

mod accents;
mod cache;
mod coverage;
mod ignoring;
mod listing;
mod ownership;
#[cfg(debug_assertions)]
mod placeholders;
mod reading;
mod recording;
mod settings;
mod store;

use std::fs;

use crate::support::Sandbox;
use serde_json::Value;

/// Makes a project hold nothing that is ignored.
const NO_DATA: &str = "printf '[turns]\nmax_data_size = 0' >.ckpt.toml";

/// A project as `script` leaves it.
#[track_caller]
fn project(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(script).ok();
    sandbox
}

impl Sandbox {
    /// Undoing a turn made of `script` gives back the very same tree.
    #[track_caller]
    fn assert_undoes(&self, script: &str) {
        let before = self.files();
        self.turn(script);
        assert_ne!(self.files(), before, "the turn changed nothing");
        self.ckpt("undo").ok();
        assert_eq!(self.files(), before);
    }

    #[track_caller]
    fn listed(&self, id: u64) -> Value {
        let list = self.ckpt("turns --json").ok().json();
        list["turns"].as_array().unwrap().iter().find(|turn| turn["id"] == id).unwrap().clone()
    }

    /// Each as `KIND PATH`, with a `?` if it is unclear.
    #[track_caller]
    fn changes(&self, id: u64) -> Vec<String> {
        let describe = |change: &Value| {
            let [kind, path] = ["kind", "path"].map(|key| change[key].as_str().unwrap());
            format!("{kind} {path}{}", if change["unclear"] == true { "?" } else { "" })
        };
        self.listed(id)["changes"].as_array().unwrap().iter().map(describe).collect()
    }

    fn stored_bytes(&self) -> u64 {
        let packs = fs::read_dir(self.store().join("packs")).unwrap();
        packs.map(|pack| pack.unwrap().metadata().unwrap().len()).sum()
    }
}

const NOTHING: [&str; 0] = [];
