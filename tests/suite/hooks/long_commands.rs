//! Whose a change is that was made while a command ran for long, or whose end the host reported in its own way.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::terminal::Terminal;

/// Every command is a long one here.
fn project() -> Sandbox {
    let sandbox = Sandbox::with(
        "echo data >.gitignore; mkdir data src; echo \"f('a',b)\" | tee a b data/d src/m.js package-lock.json",
    );
    sandbox.short_run_ms.set(0).unwrap();
    sandbox.prompt("one");
    sandbox
}

#[test]
fn it_owns_only_what_it_has_a_claim_to() {
    for (command, script, expected) in [
        ("pytest -q", "echo 1 | tee a new", "a? new?"),
        ("pytest a", "echo 1 >a; rm b", "a? b"),
        ("make >a; cp -r x src", "echo 1 | tee a b src/x", "a b? src/x"),
        ("npm install", "echo 1 | tee a package-lock.json", "a? package-lock.json"),
        ("prettier --write .", "echo 1 | tee a new", "a new"),
        ("git checkout -b new && ruff format a && pytest", "echo 1 | tee a b", "a b?"),
        (
            "git switch -c new && git reset HEAD~ && gofmt -l . && jest -u",
            "echo 1 | tee a x.snap",
            "a? x.snap",
        ),
        ("git mv a c && pytest", "mv a c; echo 1 >b", "a b? c"),
        ("git checkout other", "echo 1 >a", "a"),
        ("./scaffold", "mkdir -p app/deep; echo 1 | tee app/deep/f src/f", "app/deep/f src/f?"),
        ("./task", "echo 'f(\"a\", b);' >src/m.js; echo 'f(\"a\", c);' >a", "a? src/m.js"),
    ] {
        let sandbox = project();
        sandbox.pretends(command, &format!("{script}; echo 1 >data/d"));
        sandbox.message_at("Stop");
        assert_eq!(sandbox.story(), [format!("done: {expected}")], "{command}");
        assert_eq!(sandbox.turns()[0]["ignored"][0]["unclear"], false);
    }
}

fn with_hand_edit() -> Sandbox {
    let sandbox = project();
    sandbox.edit_writes("a");
    sandbox.pretends("pytest -q", "echo mine >b");
    sandbox.stop();
    sandbox
}

#[test]
fn the_conflict_says_what_was_running_and_for_how_long() {
    with_hand_edit()
        .ckpt("undo")
        .exits(4)
        .complains("b: conflict: it is unclear who changed it; `pytest -q` was running, for ");
}

#[test]
#[ignore = "needs tmux"]
fn on_a_terminal_one_answer_keeps_those_files() {
    let sandbox = with_hand_edit();
    let terminal = Terminal::running(&sandbox, "ckpt undo; echo exit $?; sleep 60");
    terminal.shows("Keep b, and go ahead").press("y Enter").shows("exit 0");
    assert_eq!(["a", "b"].map(|file| sandbox.text(file)), ["f('a',b)\n", "mine\n"]);
}

/// What the turn is listed with, if `a` is written between the two events of a call, and `b` after them.
fn story(
    host: &str,
    [prompt, before, after, stop]: [&str; 4],
    call: Value,
    changed: Value,
) -> String {
    let sandbox = Sandbox::new();
    let send = |name: &str, fields: &Value| {
        let mut event = sandbox.event(name, fields.clone());
        event["timestamp"] = json!(name).as_str().filter(|_| host != "claude").into();
        sandbox.send(host, &event);
    };
    send(prompt, &json!({}));
    send(before, &call);
    sandbox.write("a", "1");
    let mut ended = call;
    ended.as_object_mut().unwrap().extend(changed.as_object().unwrap().clone());
    send(after, &ended);
    sandbox.write("b", "1");
    send(stop, &json!({}));
    sandbox.story().concat()
}

#[test]
fn each_host_has_its_own_way_of_going_on_or_of_ending() {
    const CLAUDE: [&str; 4] = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    const GEMINI: [&str; 4] = ["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"];
    let call = |tool: &str| json!({ "tool_name": tool, "tool_input": { "command": "make" } });
    let (rewritten, same) = (json!({ "tool_input": { "command": "wrap make" } }), json!({}));
    for (host, events, call, changed, expected) in [
        ("claude", CLAUDE, call("Skill"), &same, "done: a"),
        (
            "claude",
            CLAUDE,
            call("Monitor"),
            &json!({ "tool_response": { "taskId": "m" } }),
            "done: a b?",
        ),
        (
            "gemini",
            GEMINI,
            call("run_shell_command"),
            &json!({ "tool_input": { "command": "make", "is_background": true } }),
            "done: a b?",
        ),
        ("gemini", GEMINI, call("run_shell_command"), &rewritten, "done: a"),
        ("copilot", CLAUDE, call("Bash"), &rewritten, "done: a"),
        (
            "gemini",
            ["BeforeAgent", "BeforeTool", "Nothing", "AfterAgent"],
            call("run_shell_command"),
            &same,
            "done: a? b?",
        ),
    ] {
        assert_eq!(
            story(host, events, call.clone(), changed.clone()),
            expected,
            "{host} {call} {changed}"
        );
    }
}
