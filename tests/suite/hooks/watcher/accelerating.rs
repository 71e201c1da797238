//! The watcher that hooks start.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::Watched;
use crate::support::Run;
use crate::support::host::{shell, wait_until};

const PROJECT: &str =
    "mkdir -p src/deep other; echo 0 | tee a src/b src/deep/c other/d; sleep 0.05";

#[test]
fn a_command_that_the_watcher_saw_is_undone() {
    let project = Watched::accelerated(PROJECT);
    let before = project.tree();
    assert!(
        project.call("echo 1 >src/deep/c; rm other/d; mkdir -p x/y; echo 1 >x/y/z; chmod 600 a")
    );
    assert!(project.call("echo 2 >x/y/w"));
    let calls = project.turns()[0]["calls"].as_array().unwrap().clone();
    assert_eq!(calls.last().unwrap()["changes"][0]["path"], "x/y/w");
    project.ckpt("undo --yes").ok();
    let mut after = project.tree();
    after.retain(|path, _| before.contains_key(path) || path.starts_with("x"));
    assert_eq!(after, before);
}

#[test]
fn a_write_that_no_event_reports_is_found_when_the_turn_ends() {
    let project = Watched::accelerated(&format!("{PROJECT}; ln src/deep/c ../link; sleep 0.05"));
    assert!(project.call("sleep 0.05; echo through the link >../link; sleep 0.05"));
    project.stop();
    assert_eq!(project.story(), ["done: src/deep/c"]);
    project.ckpt("undo").ok();
    assert_eq!(project.text("src/deep/c"), "0\n");
}

#[test]
fn an_undo_sees_an_edit_that_no_event_reports() {
    let project = Watched::accelerated(&format!("{PROJECT}; ln src/deep/c ../link; sleep 0.05"));
    project.call("echo agent >src/deep/c");
    project.stop();
    project.sh("echo mine >../link").ok();
    project.ckpt("undo").exits(4);
    assert_eq!(project.text("src/deep/c"), "mine\n");
}

#[test]
fn a_doubt_means_a_full_scan() {
    let project = Watched::accelerated(PROJECT);
    assert!(!project.call("mv src/deep other/moved"));
    project.warm_up();
    project.signal("STOP");
    assert!(!project.call("echo 1 >other/moved/c"));
    project.signal("CONT");
    project.stop();
    project.ckpt("undo").ok();
    assert_eq!(project.text("src/deep/c"), "0\n");
    assert!(!project.exists("other/moved"));
}

#[test]
fn a_quick_scan_starts_none_and_neither_does_one_with_the_setting_off() {
    let project = Watched::with(PROJECT);
    project.prompt("quick");
    project.shell_writes("a");
    project.ckpt("doctor").says("watcher: hooks start one");
    project.write(".ckpt.toml", "[turns]\nwatch = false\n");
    assert!(!(0..5).any(|_| project.call("")));
    assert!(!project.store().join("watcher").exists());
    assert!(!project.ckpt("doctor").stdout.contains("watcher:"));
}

#[test]
fn init_says_that_hooks_may_start_one_and_its_removal_ends_it() {
    let project = Watched::with(PROJECT);
    project.ckpt("init --agent claude").ok().says("watcher: hooks start one");
    project.slow_hook("UserPromptSubmit", json!({ "prompt": "go" }));
    project.warm_up();
    assert_eq!(project.running(), "accelerating");
    project.ckpt("verify").ok();
    project.ckpt("init --remove").ok();
    assert_eq!(project.running(), json!(null));
}

#[test]
fn only_its_owner_can_reach_it_and_it_holds_nothing_of_the_hosts() {
    let project = Watched::with(PROJECT);
    project.write(
        "../event",
        project.event("UserPromptSubmit", json!({ "prompt": "go" })).to_string(),
    );
    // This returns only when the pipe, which the hook also has as its file 7, is closed.
    project.sh("CKPT_TEST_WATCH_FROM=0 ckpt hook claude <../event 7>&1 | cat").ok();
    wait_until(|| project.store().join("watcher/socket").exists());
    project.warm_up();
    for path in ["watcher", "watcher/socket"] {
        let mode = project.store().join(path).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{path}");
    }
}

#[test]
fn it_ends_when_it_is_told_to_or_has_nothing_to_watch() {
    for end in ["ckpt watch --stop", "rm -r ../store", "rm -r $PWD", "mv $PWD ../elsewhere"] {
        let project = Watched::accelerated(PROJECT);
        let id = project.process().unwrap();
        project.sh(end).ok();
        wait_until(|| !project.is_watcher(&id));
    }
    Watched::with("").ckpt("watch --stop").ok().prints(&["no watcher is running here"]);
}

#[test]
fn it_ends_when_it_is_idle() {
    let project = Watched::with(PROJECT);
    project.prompt("go");
    project.command().args(["watch", "--accelerate"]).env("CKPT_TEST_IDLE_MS", "50").run().ok();
    assert!(project.store().join("watcher").exists());
}

#[test]
fn a_run_does_not_take_it_for_a_process_that_was_left_behind() {
    let project = Watched::with(PROJECT);
    let events = [("UserPromptSubmit", json!({ "prompt": "go" })), ("PreToolUse", shell("1"))];
    for (at, (name, fields)) in events.into_iter().enumerate() {
        project.write(format!("../{at}.json"), project.event(name, fields).to_string());
    }
    let agent = "ckpt hook claude <../0.json; ckpt hook claude <../1.json; echo 1 >a";
    let run = project.sh(&format!("CKPT_TEST_WATCH_FROM=0 ckpt run -- sh -c '{agent}'")).ok();
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    wait_until(|| project.running() == "accelerating");
}

#[test]
#[ignore = "needs user namespaces"]
fn past_the_limit_on_watches_it_says_so_and_hooks_scan() {
    let project = Watched::with(&format!("{PROJECT}; mkdir -p many/{{1..20}}"));
    project.slow_hook("Stop", json!({}));
    project.prompt("go");
    let start = "echo 5 >/proc/sys/user/max_inotify_watches
        ckpt watch --accelerate --root $PWD &>/dev/null &";
    project.program("unshare").args(["-r", "bash", "-ec", start]).run().ok();
    wait_until(|| project.running() == "accelerating");
    wait_until(|| {
        project.call("");
        project.ckpt("doctor").stdout.contains("max_user_watches")
    });
    assert!(!project.call("echo 1 >many/20/new"));
    assert!(project.message_at("Stop").contains("max_user_watches"));
    project.ckpt("undo").ok();
    assert!(fs::read_dir(project.path("many/20")).unwrap().next().is_none());
}
