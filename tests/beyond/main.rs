//! Going back beyond source: data, databases, git's own state, and files outside the project.

#[cfg(debug_assertions)]
#[path = "../support/faults.rs"]
mod faults;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/terminal.rs"]
mod terminal;

mod data;
mod databases;
mod git;
#[cfg(debug_assertions)]
mod interrupted;
mod outside;
mod random;
mod renames;

use serde_json::json;
use support::{Run, Sandbox, Tree};

impl Sandbox {
    /// A repository on `main` with `a` and `b` committed, which ignores `patterns`. Then `script` runs.
    fn repository(patterns: &str, script: &str) -> Self {
        Self::with(&format!(
            "git config --global user.name Test; git config --global user.email test@example.com
             git config --global gc.auto 0; git config --global maintenance.auto false
             git init -qb main; printf 'REVISION_LOG.md\\n.snapshots\\n' >>.git/info/exclude
             printf '%s\\n' {patterns} >.gitignore; echo 0 | tee a b; git add .; git commit -qm first
             {script}"
        ))
    }

    /// One prompt of a hooked agent, which runs `script` as one command.
    #[track_caller]
    fn turn(&self, script: &str) {
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": script } });
        let id = uuid::Uuid::new_v4().to_string();
        let send = |name: &str, mut event: serde_json::Value| {
            (event["hook_event_name"], event["session_id"]) = (name.into(), "s".into());
            (event["cwd"], event["prompt_id"]) = (json!(self.root), json!(id));
            event["tool_use_id"] = json!(id);
            self.write("../event", event.to_string());
            let input = std::fs::File::open(self.base.join("event")).unwrap();
            self.command().args(["hook", "claude"]).stdin(input).run().ok();
        };
        send("UserPromptSubmit", json!({ "prompt": "work" }));
        send("PreToolUse", call.clone());
        self.sh(script).ok();
        send("PostToolUse", call);
        send("Stop", json!({}));
        self.wait_for_background();
    }

    #[track_caller]
    fn output_of(&self, script: &str) -> String {
        self.sh(script).ok().stdout.trim_end().to_owned()
    }

    /// All that git's user can see of the repository, after a check of it.
    #[track_caller]
    fn git_state(&self) -> String {
        self.output_of(
            "test -e .git || exit 0; git fsck --full --no-dangling >&2
             cat .git/HEAD; git for-each-ref refs/heads refs/tags; git stash list --format=%H; git ls-files -s",
        )
    }

    /// The working files, with data and without git's or ckpt's own.
    fn files(&self) -> Tree {
        let mut tree = self.tree();
        let is_own = |name: &std::ffi::OsStr| {
            [".git", ".snapshots", "REVISION_LOG.md"].iter().any(|it| name == *it)
        };
        tree.retain(|path, _| !path.iter().any(is_own));
        tree
    }

    /// Each turn's state, oldest first.
    fn states(&self) -> Vec<String> {
        let listed = self.ckpt("turns --json").ok().json();
        let turns = listed["turns"].as_array().unwrap().iter().rev();
        turns.map(|turn| turn["state"].as_str().unwrap().into()).collect()
    }
}
