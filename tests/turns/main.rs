//! Recording turns: the store, what a checkpoint holds, and who owns each change.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod coverage;
mod ignoring;
mod listing;
mod ownership;
mod reading;
mod recording;
mod settings;
mod store;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use support::{Output, Sandbox};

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
    /// Records `script` as one turn.
    #[track_caller]
    fn turn(&self, script: &str) -> Output {
        self.sh(&format!("ckpt turn begin\n{script}\nckpt turn end")).ok()
    }

    /// Undoing a turn made of `script` gives back the very same tree.
    #[track_caller]
    fn assert_undoes(&self, script: &str) {
        let before = self.files();
        self.turn(script);
        assert_ne!(self.files(), before, "the turn changed nothing");
        self.ckpt("undo").ok();
        assert_eq!(self.files(), before);
    }

    /// The tree, less what an undo itself writes and what it never brings back.
    fn files(&self) -> support::Tree {
        let mut tree = self.tree();
        let reserved = [".snapshots", "REVISION_LOG.md", ".git"];
        tree.retain(|path, _| !path.iter().any(|name| reserved.iter().any(|it| name == *it)));
        tree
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

    /// The folder of the only store.
    fn store(&self) -> PathBuf {
        let stores = fs::read_dir(self.base.join("store")).unwrap().map(|it| it.unwrap().path());
        let [store] = stores.filter(|it| it.is_dir()).collect::<Vec<_>>().try_into().unwrap();
        store
    }

    fn stored_bytes(&self) -> u64 {
        let packs = fs::read_dir(self.store().join("packs")).unwrap();
        packs.map(|pack| pack.unwrap().metadata().unwrap().len()).sum()
    }
}

const NOTHING: [&str; 0] = [];
