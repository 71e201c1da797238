//! Playing the host.

use std::fs::{self, File};
use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Output, Run, Sandbox, wine};

pub const HOSTS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];

impl Sandbox {
    /// The events of `fixtures/hooks/NAME.jsonl`, as if they had been recorded here.
    pub fn recording(&self, name: &str) -> Vec<Value> {
        let file = format!("{}/fixtures/hooks/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let text = fs::read_to_string(file).unwrap();
        let text = text.replace("\"/project", &format!("\"{}", self.root.display()));
        let text = text.replace("\"/home/user", &format!("\"{}/home", self.base.display()));
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn hook(&self, host: &str, payload: impl AsRef<[u8]>) -> Command {
        let file = self.base.join("event");
        let on_windows = wine::launcher().map(|_| wine::event(payload.as_ref(), &self.base));
        fs::write(&file, on_windows.as_deref().unwrap_or(payload.as_ref())).unwrap();
        let mut command = self.command();
        command.args(["hook", host]).stdin(File::open(file).unwrap());
        command
    }

    #[track_caller]
    pub fn send(&self, host: &str, event: &Value) {
        self.hook(host, event.to_string()).run().is_silent();
    }

    /// An event of Claude's session `s`.
    pub fn event(&self, name: &str, fields: Value) -> Value {
        let mut event = json!({ "hook_event_name": name, "session_id": "s", "cwd": self.root });
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        event
    }

    #[track_caller]
    pub fn claude(&self, name: &str, fields: Value) {
        self.send("claude", &self.event(name, fields));
    }

    #[track_caller]
    pub fn prompt(&self, text: &str) {
        let id = blake3::hash(text.as_bytes()).to_string();
        self.claude("UserPromptSubmit", json!({ "prompt": text, "prompt_id": id }));
    }

    /// A shell command that writes `file`, from start to end.
    #[track_caller]
    pub fn shell_writes(&self, file: &str) {
        self.claude("PreToolUse", shell(file));
        self.write(file, "agent\n");
        self.claude("PostToolUse", shell(file));
    }

    /// An edit that writes `file`, from start to end.
    #[track_caller]
    pub fn edit_writes(&self, file: &str) {
        self.claude("PreToolUse", edit(file));
        self.write(file, "agent\n");
        self.claude("PostToolUse", edit(file));
    }

    /// A shell command that runs `script`, from start to end.
    #[track_caller]
    pub fn runs(&self, script: &str) {
        let mut call = shell(&blake3::hash(script.as_bytes()).to_string());
        call["tool_input"]["command"] = script.into();
        self.claude("PreToolUse", call.clone());
        self.sh(script).ok();
        self.claude("PostToolUse", call);
    }

    /// A call of `command`, which is only announced. What happens during it is `script`.
    #[track_caller]
    pub fn pretends(&self, command: &str, script: &str) {
        let mut call = shell(&uuid::Uuid::new_v4().to_string());
        call["tool_input"]["command"] = command.into();
        self.hook("claude", self.event("PreToolUse", call.clone()).to_string()).run().ok();
        self.sh(script).ok();
        self.claude("PostToolUse", call);
    }

    #[track_caller]
    pub fn stop(&self) {
        self.claude("Stop", json!({}));
    }

    /// What the host shows the user at the event `name`. The model must get nothing.
    #[track_caller]
    pub fn message_at(&self, name: &str) -> String {
        let output = self.hook("claude", self.event(name, json!({})).to_string()).run().ok();
        if output.stdout.is_empty() {
            return String::new();
        }
        let reply = output.json();
        assert_eq!(reply.as_object().unwrap().len(), 1, "{reply}");
        reply["systemMessage"].as_str().unwrap().to_owned()
    }

    /// Each turn as `state: paths`, oldest first, with `?` after a path that is unclear.
    pub fn story(&self) -> Vec<String> {
        let tell = |turn: &Value| {
            let paths = turn["changes"].as_array().unwrap().iter().map(|change| {
                let doubt = if change["unclear"] == true { "?" } else { "" };
                format!(" {}{doubt}", change["path"].as_str().unwrap())
            });
            format!("{}:{}", turn["state"].as_str().unwrap(), paths.collect::<String>())
        };
        self.turns().iter().map(tell).collect()
    }

    /// Each as `host: cause`, newest first.
    pub fn gaps(&self) -> Vec<String> {
        let listed = self.ckpt("turns --json").ok().json();
        let tell = |gap: &Value| ["host", "cause"].map(|it| gap[it].as_str().unwrap()).join(": ");
        listed["gaps"].as_array().unwrap().iter().map(tell).collect()
    }
}

pub fn shell(call: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_use_id": call, "tool_input": { "command": "make" } })
}

pub fn edit(path: &str) -> Value {
    json!({ "tool_name": "Edit", "tool_use_id": path, "tool_input": { "file_path": path } })
}

impl Output {
    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!((self.code, &*self.stdout, &*self.stderr), (Some(0), "", ""));
    }
}

/// For work that a hook has left to another process.
#[track_caller]
pub fn wait_until(is_done: impl Fn() -> bool) {
    for _ in 0..3000 {
        if is_done() {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("it never happened");
}
