//! What cannot be saved is held for a person. These tests send events, and run none of the commands.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Output, Run, Sandbox};

/// A home with one folder that is too large to save, and the same under a hidden name.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with("mkdir -p ~/Videos/old ~/.cache ~/notes; echo mine >~/notes/a");
    for file in ["../home/Videos/old/film", "../home/.cache/blob"] {
        File::create(sandbox.path(file)).unwrap().set_len(6 << 30).unwrap();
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
    sandbox.write("reset.sh", "mysqladmin -psecret drop app");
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
        ("rm ~/Videos/old/film", "too large to save"),
        ("cp reset.sh ~/Videos/old/film", "would destroy"),
        (": >~/Videos/old/film", "too large to save"),
        ("find ~/Videos -type f -mtime +30 -delete", "too large to save"),
        ("rm -rf $SCRATCH/", "a whole drive"),
        ("rm -rf /Volumes/Backup", "a whole drive"),
        ("rm -rf /mnt/c/Users/me", "the home folder"),
        ("Remove-Item -Recurse -Force $HOME", "the home folder"),
        ("make && PGPASSWORD=secret dropdb app", "ckpt: `dropdb app` would drop a database"),
        ("sh reset.sh", "ckpt: `mysqladmin` would drop a database"),
        ("psql -c 'select 1; DROP TABLE leads'", "`DROP TABLE leads` would drop"),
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
        "rm -rf ~/notes ~/.cache ~/link ~/missing",
        "rm ~",
        "mv ~/Videos ~/Films",
        "find ~ -name '*.tmp' -delete",
        "echo 'rm -rf ~'",
        "git push --force",
        "DATABASE_URL=file:dev.db npx prisma migrate reset",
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

#[test]
fn each_host_that_can_ask_does() {
    let sandbox = Sandbox::new();
    let input = json!({ "command": "rm -rf home", "dir_path": ".." });
    let call = json!({ "tool_name": "run_shell_command", "tool_input": input });
    sandbox.write("../event", sandbox.event("BeforeTool", call).to_string());
    let unattended = sandbox.sh("setsid -w ckpt hook gemini <../event").says("the home folder");
    assert_eq!(unattended.json()["decision"], "deny");
    let reply = sandbox.sh("script -qec 'ckpt hook gemini <../event' /dev/null").json();
    assert_eq!((&reply["decision"], &reply["systemMessage"]), (&json!("ask"), &reply["reason"]));
    assert_eq!(
        announce(&sandbox, "copilot", &event(&sandbox, "rm -rf ~")).json()["permissionDecision"],
        "ask"
    );
}

#[test]
fn each_way_of_giving_a_command_is_read() {
    let sandbox = Sandbox::new();
    let mut powershell = event(&sandbox, "ri -r ~");
    powershell["tool_name"] = "PowerShell".into();
    announce(&sandbox, "claude", &powershell).says("the home folder");
    let split = json!({ "command": "rm", "args": ["-rf", sandbox.base.join("home")] });
    for input in [
        json!({ "commands": ["ls", split] }),
        json!({ "commands": split }),
        json!(["rm -rf ~"]),
        json!("rm -rf ~"),
    ] {
        let call = json!({ "id": "t", "name": "run_commands", "input": input });
        let event = json!({ "taskId": "s", "workspaceRoots": [sandbox.root], "hookName": "tool_call", "tool_call": call });
        announce(&sandbox, "cline", &event).says("the home folder");
    }
}

#[test]
fn what_has_no_room_in_the_budget_is_held_in_the_project_too() {
    let sandbox = Sandbox::with(
        "echo data >.gitignore; mkdir data; truncate -s 2M data/large; echo 1 >data/small",
    );
    sandbox.write(".ckpt.toml", "[turns]\nmax_data_size = \"1MiB\"");
    sandbox.prompt("one");
    announce(&sandbox, "claude", &event(&sandbox, "rm data/small")).is_silent();
    announce(&sandbox, "claude", &event(&sandbox, "rm -r data"))
        .says("data/large, which is too large to save");
}

#[test]
fn a_line_that_was_allowed_is_not_held_again_in_that_conversation() {
    let sandbox = Sandbox::new();
    let before = event(&sandbox, "dropdb app");
    let with = |field: &str, value: &str| {
        let mut event = before.clone();
        event[field] = value.into();
        event
    };
    for _unanswered in 0..2 {
        announce(&sandbox, "claude", &before).says("permissionDecision");
    }
    sandbox.send("claude", &with("hook_event_name", "PostToolUse"));
    sandbox.prompt("later");
    announce(&sandbox, "claude", &before).is_silent();
    announce(&sandbox, "claude", &event(&sandbox, "dropdb other")).says("permissionDecision");
    announce(&sandbox, "claude", &with("session_id", "other")).says("permissionDecision");

    sandbox.write("task.sh", "dropdb app");
    sandbox.pretends("sh task.sh", "echo terraform destroy >task.sh");
    announce(&sandbox, "claude", &event(&sandbox, "sh task.sh")).says("terraform destroy");
}

#[test]
fn git_clean_is_held_if_it_takes_ignored_data_that_is_over_the_budget() {
    let sandbox = Sandbox::committed("echo data >.gitignore; mkdir data; truncate -s 6G data/film");
    sandbox.prompt("one");
    let [decision, reason] =
        verdict(&announce(&sandbox, "claude", &event(&sandbox, "git clean -fdx")));
    assert!(decision == "ask" && reason.contains("data/film"), "{reason}");
    for command in [
        "git clean -fd",
        "git clean -fdx -e data",
        "echo >>data/film",
        "chmod 600 data/film",
        "git clean -fdx '*.pyc'",
        "find . -size 0 -delete",
        "mv data/film data/old; echo >data/film",
        "mv -n .gitignore data/film",
    ] {
        announce(&sandbox, "claude", &event(&sandbox, command)).is_silent();
    }
}
