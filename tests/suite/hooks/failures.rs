//! Whatever goes wrong, the host sees a success and the user sees a gap.

use std::fs;

use serde_json::json;

use crate::support::host::{HOSTS, shell};
use crate::support::{Run, Sandbox};

#[track_caller]
fn assert_one_gap(sandbox: &Sandbox, text: &str) {
    let gaps = sandbox.gaps();
    assert!(matches!(&gaps[..], [gap] if gap.contains(text)), "{gaps:?}");
}

#[test]
fn junk_on_stdin_is_a_gap() {
    let deep = "[".repeat(100_000);
    let junk: [&[u8]; 6] =
        [b"", b"\xff\0", b"{\"a\":", b"[1]", b"{\"hook_event_name\":7}", deep.as_bytes()];
    for (host, payload) in HOSTS.into_iter().flat_map(|host| junk.map(|it| (host, it))) {
        let sandbox = Sandbox::new();
        sandbox.hook(host, payload).run().is_silent();
        assert_one_gap(&sandbox, &format!("{host}: the event"));
    }
}

#[test]
fn a_wrong_command_line_is_a_gap() {
    for words in
        ["hook", "hook ../vim", "hook claude --what", "--what hook claude", "--json hook a b"]
    {
        let sandbox = Sandbox::new();
        sandbox.ckpt(words).is_silent();
        assert_one_gap(&sandbox, "unknown: ");
    }
    Sandbox::new().ckpt("hook --help").ok().says("Usage");
    Sandbox::new().ckpt("snap hook --what").exits(2);
}

#[test]
fn a_root_that_cannot_be_opened_is_a_gap() {
    let sandbox = Sandbox::new();
    let event = sandbox.event("UserPromptSubmit", json!({})).to_string();
    sandbox.hook("claude", event).args(["--root", "missing"]).run().is_silent();
    assert_one_gap(&sandbox, "missing");
}

#[test]
fn turns_and_status_show_a_gap() {
    let sandbox = Sandbox::new();
    sandbox.hook("codex", "junk").run().is_silent();
    for command in ["turns", "status"] {
        sandbox.ckpt(command).ok().says("gap  2").says("codex  the event cannot be read");
        let gap = &sandbox.ckpt(&format!("{command} --json")).ok().json()["gaps"][0];
        assert!(gap["time"].is_i64() && gap["host"] == "codex", "{gap}");
    }
}

#[test]
fn only_the_latest_gaps_are_kept() {
    let sandbox = Sandbox::new();
    (0..30).for_each(|number| sandbox.ckpt(&format!("hook host{number}")).is_silent());
    let notes = fs::read_dir(sandbox.base.join("store/hooks")).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::read_dir(notes.path()).unwrap().count(), 20);
    assert!(sandbox.gaps().iter().any(|gap| gap.contains("host29")));
}

#[test]
fn an_event_of_50_megabytes_is_recorded() {
    let sandbox = Sandbox::new();
    sandbox.prompt("one");
    let mut tool = shell("a");
    tool["tool_response"] = "x".repeat(50 << 20).into();
    sandbox.claude("PostToolUse", tool);
    assert_eq!(sandbox.turns()[0]["steps"], 1);
}

#[test]
fn under_a_memory_cap_an_event_past_the_limit_is_a_gap() {
    let sandbox = Sandbox::new();
    let send = r#"ulimit -v 600000; set -o pipefail
        { printf '{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"'
          head -c 200M /dev/zero | tr '\0' x; printf '"}'; } | ckpt hook claude"#;
    sandbox.sh(send).is_silent();
    assert_one_gap(&sandbox, "the event is over 60 MiB");
}

#[test]
fn text_cut_in_the_middle_of_a_character_does_not_lose_the_event() {
    let sandbox = Sandbox::new();
    sandbox.prompt("one");
    let mut tool = shell("a");
    tool["tool_response"] = json!({ "stdout": "HALF" });
    let event = sandbox.event("PostToolUse", tool).to_string().replace("HALF", r"\ud83d");
    sandbox.hook("claude", event).run().is_silent();
    assert_eq!(sandbox.turns()[0]["steps"], 1);
}

#[test]
fn with_an_unwritable_store_the_gap_is_kept_in_the_project() {
    let sandbox = Sandbox::unprivileged();
    fs::create_dir(sandbox.base.join("store")).unwrap();
    sandbox.chmod("../store", 0o500);
    let said = sandbox.message_at("UserPromptSubmit");
    assert!(said.contains("turns are not recorded") && said.contains("CKPT_HOME"), "{said}");
    assert_one_gap(&sandbox, "claude: the turn store");
    assert_eq!(sandbox.text(".snapshots/.ckpt/gaps/.gitignore"), "*\n");
    sandbox.write("a", "");
    assert_eq!(sandbox.ckpt("snap a").ok().stderr, "");
    sandbox.ckpt("verify").ok();
}

#[test]
fn broken_settings_are_one_gap_and_turns_go_on() {
    let sandbox = Sandbox::new();
    sandbox.write(".ckpt.toml", "[[[");
    sandbox.prompt("one");
    sandbox.shell_writes("a");
    sandbox.stop();
    assert_eq!(sandbox.story(), ["done: a"]);
    assert_one_gap(&sandbox, ".ckpt.toml");
    sandbox.ckpt("status").complains("gap  2");
}

#[test]
#[cfg(debug_assertions)]
fn a_held_lock_is_a_gap_whichever_wait_ends_first() {
    for (wait, cause) in
        [("CKPT_TEST_LOCK_WAIT_MS", "locked"), ("CKPT_TEST_HOOK_WAIT_MS", "gave up")]
    {
        let sandbox = Sandbox::new();
        sandbox.prompt("one");
        let stores = fs::read_dir(sandbox.base.join("store")).unwrap();
        let lock = stores.map(|it| it.unwrap().path().join("lock")).find(|it| it.exists());
        let lock = fs::File::open(lock.unwrap()).unwrap();
        lock.lock().unwrap();
        let event = sandbox.event("Stop", json!({})).to_string();
        sandbox.hook("claude", event).env(wait, "50").run().is_silent();
        lock.unlock().unwrap();
        assert_one_gap(&sandbox, cause);
    }
}

/// Fails each write of each event of a turn, in a project of its own.
#[cfg(debug_assertions)]
fn sweep(fault: &str) {
    let events = [
        ("UserPromptSubmit", json!({}), "open: a", 0),
        ("PreToolUse", crate::support::host::edit("a"), "open: a", 0),
        ("PostToolUse", crate::support::host::edit("a"), "open: a", 1),
        ("Stop", json!({}), "done: a", 1),
    ];
    for (failing, (name, fields, story, steps)) in events.iter().enumerate() {
        for boundary in crate::support::sample::numbers(name).map(|number| number + 1) {
            let sandbox = Sandbox::new();
            sandbox.write("a", "before\n");
            for (name, fields, ..) in &events[..failing] {
                sandbox.claude(name, fields.clone());
                if *name == "PreToolUse" {
                    sandbox.write("a", "after\n");
                }
            }
            let mut hook = sandbox.hook("claude", sandbox.event(name, fields.clone()).to_string());
            let output = hook.env("CKPT_TEST_FAULT", format!("{fault}:{boundary}")).run().ok();
            // A warning goes to the user, and nothing to the model.
            assert!(output.stdout.is_empty() || output.stdout.starts_with(r#"{"systemMessage":"#));
            if !output.stderr.contains("injected fault") {
                assert!(boundary > 1);
                break;
            }
            sandbox.write("a", "after\n");
            if sandbox.gaps().is_empty() {
                assert_ne!(fault, "panic", "{name} at {boundary}");
                assert_eq!(sandbox.story(), [*story], "{name} at {boundary}");
                assert_eq!(sandbox.turns()[0]["steps"], *steps);
            }
            if failing > 0 {
                sandbox.stop();
                sandbox.ckpt("undo").ok();
                assert_eq!(sandbox.text("a"), "before\n", "{name} at {boundary}");
            }
        }
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_full_disk_at_any_write_is_a_gap_or_costs_nothing() {
    sweep("error");
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_at_any_write_is_a_gap() {
    sweep("panic");
}

#[test]
fn a_store_below_a_file_is_reported_at_the_prompt() {
    let sandbox = Sandbox::with("echo >../store");
    let said = sandbox.message_at("UserPromptSubmit");
    assert!(said.contains("turns are not recorded") && said.contains("CKPT_HOME"), "{said}");
}
