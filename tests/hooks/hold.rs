//! What cannot be saved is held for a person. These tests send events, and run none of the commands.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Output, Run, Sandbox};

/// A home with one folder that is too large to save, and the same under a hidden name.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with("mkdir -p ~/Videos/old ~/.cache ~/notes; echo mine >~/notes/a");
    for file in ["../home/Videos/old/film", "../home/.cache/blob"] {
        File::create(sandbox.path(file)).unwrap().set_len(257 << 20).unwrap();
    }
    sandbox.symlink("Videos", "../home/link");
    sandbox
}

fn event(sandbox: &Sandbox, command: &str) -> Value {
    let input = json!({ "command": command });
    sandbox.event("PreToolUse", json!({ "tool_name": "Bash", "tool_input": input }))
}

fn announce(sandbox: &Sandbox, host: &str, event: &Value) -> Output {
    sandbox.hook(host, event.to_string()).run().ok()
}

/// The decision and the reason.
fn verdict(output: &Output) -> [String; 2] {
    let reply = &output.json()["hookSpecificOutput"];
    assert_eq!(reply["hookEventName"], "PreToolUse");
    ["permissionDecision", "permissionDecisionReason"].map(|it| reply[it].as_str().unwrap().into())
}

#[test]
fn claude_asks_about_what_no_undo_could_bring_back() {
    let sandbox = sandbox();
    sandbox.prompt("one");
    let store = format!("rm -rf {}/packs", sandbox.store().display());
    for (command, why) in [
        ("rm -rf tests/ ~/", "/home, the home folder"),
        ("cd && rm -rf *", "would empty"),
        ("find $HOME -delete", "the home folder"),
        ("rm -rf ..", "a folder above"),
        ("rm -r ../store", "turns are kept"),
        (&store, "turns are kept"),
        ("rm -rf ~/Videos", "/home/Videos, which is too large to save"),
        ("rm -rf ~/Videos/*", "too large to save"),
        ("rm -rf ~/link/", "too large to save"),
    ] {
        let [decision, reason] = verdict(&announce(&sandbox, "claude", &event(&sandbox, command)));
        assert!(decision == "ask" && reason.contains(why), "{command}: {reason}");
    }
}

#[test]
fn a_folder_above_the_project_is_held_wherever_home_is() {
    let sandbox = Sandbox::with("mkdir -p ../work/app");
    for command in ["rm -rf ..", "rm -rf ../*"] {
        let mut event = event(&sandbox, command);
        event["cwd"] = json!(sandbox.base.join("work/app"));
        announce(&sandbox, "claude", &event).says("/work, a folder above the project");
    }
}

#[test]
fn nothing_else_is_held() {
    let sandbox = sandbox();
    for command in [
        "rm -rf . * ../project",
        "rm -rf ~/notes ~/.cache ~/Videos/old ~/link ~/missing",
        "rm ~",
        "mv ~/Videos ~/Films",
        "find ~ -name '*.tmp' -delete",
        "echo 'rm -rf ~'",
        "rm -rf $SCRATCH/",
    ] {
        announce(&sandbox, "claude", &event(&sandbox, command)).is_silent();
    }
    let mut remote = event(&sandbox, "rm -rf ~");
    remote["tool_name"] = "mcp__ssh__run".into();
    announce(&sandbox, "claude", &remote).is_silent();
}

#[test]
fn a_host_that_cannot_ask_denies_and_records_no_call() {
    let sandbox = sandbox();
    let [decision, reason] = verdict(&announce(&sandbox, "codex", &event(&sandbox, "rm -rf ~")));
    assert!(decision == "deny" && reason.contains("the home folder") && reason.contains("by hand"));

    let mut cursor = event(&sandbox, "rm -rf ~");
    (cursor["cursor_version"], cursor["tool_name"]) = ("2".into(), "Shell".into());
    assert_eq!(verdict(&announce(&sandbox, "claude", &cursor)), [decision, reason.clone()]);

    let input = json!({ "command": "rm -rf home", "dir_path": ".." });
    let call = json!({ "tool_name": "run_shell_command", "tool_input": input });
    let reply = announce(&sandbox, "gemini", &sandbox.event("BeforeTool", call)).json();
    assert_eq!(reply, json!({ "decision": "deny", "reason": reason }));

    let call = json!({
        "input": { "tool": "bash", "sessionID": "s", "callID": "c" },
        "output": { "args": { "command": "rm -rf home", "workdir": sandbox.base } },
    });
    announce(&sandbox, "opencode", &sandbox.event("tool.execute.before", call)).prints(&[&reason]);
    assert!(sandbox.turns().is_empty() && sandbox.gaps().is_empty());
}

#[test]
fn the_setting_counts_from_the_next_turn() {
    let sandbox = Sandbox::new();
    let (off, event) = ("[turns]\nhold = false\n", event(&sandbox, "rm -rf ~"));
    sandbox.prompt("one");
    sandbox.write(".ckpt.toml", off);
    announce(&sandbox, "claude", &event).says("permissionDecision");
    sandbox.prompt("two");
    announce(&sandbox, "claude", &event).is_silent();

    let fresh = Sandbox::new();
    fresh.write(".ckpt.toml", off);
    announce(&fresh, "codex", &self::event(&fresh, "rm -rf ~")).is_silent();
}

#[cfg(debug_assertions)]
#[test]
fn it_is_held_although_nothing_can_be_recorded() {
    let sandbox = Sandbox::new();
    sandbox.prompt("one");
    let lock = File::open(sandbox.store().join("lock")).unwrap();
    lock.lock().unwrap();
    let mut hook = sandbox.hook("claude", event(&sandbox, "rm -rf ~").to_string());
    assert_eq!(verdict(&hook.env("CKPT_TEST_LOCK_WAIT_MS", "1").run().ok())[0], "ask");
    lock.unlock().unwrap();
    assert!(sandbox.gaps()[0].contains("still locked"));
}
