//! What a command does where no checkpoint sees it is named, and costs no good turn. None of these is run.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::host::shell;
use crate::support::terminal::Terminal;

/// Turn 1 is good, and turn 2 is `command` alone.
fn after(command: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.prompt("one");
    sandbox.edit_writes("a");
    sandbox.prompt("two");
    sandbox.pretends(command, "");
    sandbox.stop();
    sandbox
}

#[test]
fn a_bare_undo_passes_over_a_turn_only_if_its_commands_were_harmless() {
    for command in ["git status; ls", "cargo test", "npm run build", "rm missing", "ckpt turns"] {
        after(command).ckpt("undo").ok().says("undo of turn 1");
    }
    for command in ["tidy --all", "rm -r $(cat missing)", "git push", "psql -c 'drop table leads'"]
    {
        let sandbox = after(command);
        for undo in ["undo", "undo --full --force", "undo --dry-run"] {
            sandbox.ckpt(undo).exits(3).complains(command).complains("ckpt undo 1");
        }
        assert!(sandbox.exists("a"));
        sandbox.ckpt("undo 1").ok();
    }
}

#[test]
fn a_tool_that_ckpt_does_not_know_is_not_harmless() {
    let sandbox = after("ls");
    let call = json!({ "tool_name": "mcp__db__execute", "tool_use_id": "m" });
    ["PreToolUse", "PostToolUse", "Stop"]
        .iter()
        .for_each(|name| sandbox.claude(name, call.clone()));
    sandbox.ckpt("undo").exits(3).complains("mcp__db__execute");
}

#[test]
#[ignore = "needs tmux"]
fn on_a_terminal_it_asks() {
    let sandbox = after("tidy --all");
    let terminal = Terminal::running(&sandbox, "ckpt undo; echo exit $?; sleep 60");
    terminal.shows("`tidy --all`").shows("undo of turn 1?").press("y Enter").shows("exit 0");
    assert!(!sandbox.exists("a"));
}

#[test]
fn an_undo_names_it_and_exits_with_3_if_it_destroyed_something() {
    for (command, what, destroys) in
        [("git push", "push to a remote", false), ("dropdb app", "drop a database", true)]
    {
        for back in ["undo", "rewind 1"] {
            let sandbox = after("ls");
            sandbox.prompt("three");
            sandbox.pretends(command, "echo 1 >b");
            sandbox.stop();
            sandbox.ckpt("turns").ok().says(what);
            assert_eq!(
                sandbox.turns()[2]["calls"][0]["beyond"],
                json!({ "what": what, "destroys": destroys })
            );
            let named =
                json!([{ "call": "3.1", "command": command, "what": what, "destroys": destroys }]);
            assert_eq!(sandbox.ckpt(&format!("{back} --dry-run --json")).json()["beyond"], named);
            sandbox.ckpt(back).exits(if destroys { 3 } else { 0 }).complains(command);
            assert!(!sandbox.exists("b"));
            if back == "undo" {
                sandbox.ckpt("undo");
                assert_eq!(sandbox.exists("a"), destroys, "a repeat after {command}");
            }
        }
    }
}

#[test]
fn a_command_that_was_refused_is_not_named_as_run() {
    let sandbox = after("ls");
    let mut call = shell("held");
    call["tool_input"]["command"] = "dropdb app".into();
    sandbox.hook("claude", sandbox.event("PreToolUse", call).to_string()).output().unwrap();
    sandbox.stop();
    sandbox.ckpt("undo").exits(3).complains("may have run `dropdb app`");
}

#[test]
fn a_command_that_only_reads_takes_no_checkpoint_and_owns_nothing() {
    let sandbox = Sandbox::new();
    sandbox.prompt("one");
    let packs = || std::fs::read_dir(sandbox.store().join("packs")).unwrap().count();
    let before = packs();
    sandbox.pretends("git log | head", "echo mine >b");
    assert_eq!(packs(), before);
    sandbox.stop();
    assert_eq!(sandbox.story(), ["done:"]);
}

#[test]
fn a_restore_of_the_whole_project_names_what_came_since() {
    let sandbox = after("dropdb app");
    for moment in ["--before 1", "--after 1", "--before 2.1"] {
        sandbox.ckpt(&format!("restore {moment}")).exits(3).complains("call 2.1 ran `dropdb app`");
    }
    sandbox
        .sh("ckpt restore --after 2; ckpt restore --after 2.1; ckpt restore a --after 1")
        .ok()
        .omits("dropdb");
}
