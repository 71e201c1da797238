//! Copilot, Cursor and Cline, and the events that only some hosts have.

use serde_json::{Value, json};

use crate::support::host::shell;
use crate::support::{Run, Sandbox};

/// A prompt, a command that removes `gone`, an edit of `kept`, and a stop, as `host` reports them.
fn events(sandbox: &Sandbox, host: &str) -> Vec<Value> {
    let (root, file) = (&sandbox.root, sandbox.path("kept"));
    let steps = [("prompt", ""), ("before", "c"), ("after", "c"), ("before", "e"), ("after", "e")];
    let event = |(at, (step, call)): (usize, (&str, &str))| {
        let time = format!("2026-01-01T00:00:0{at}.000Z");
        let pick = |names: [&'static str; 4]| {
            names[["prompt", "before", "after", "stop"].iter().position(|it| *it == step).unwrap()]
        };
        let tool = |shell: (&'static str, Value), edit: (&'static str, Value)| match call {
            "c" => shell,
            "e" => edit,
            _ => ("", Value::Null),
        };
        let (command, common) = (
            json!({ "command": "rm gone" }),
            ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"],
        );
        match host {
            "copilot" => {
                let (tool, input) = tool(("Bash", command), ("Edit", json!({ "path": file })));
                json!({ "hook_event_name": pick(common), "session_id": "s", "timestamp": time,
                    "cwd": root, "prompt": "Tidy", "tool_name": tool, "tool_input": input })
            }
            "vscode" => {
                let edit = ("editFiles", json!({ "files": ["kept"] }));
                let (tool, input) = tool(("run_in_terminal", command), edit);
                json!({ "hookEventName": pick(common), "sessionId": "s", "timestamp": time, "cwd": root,
                    "prompt": "Tidy", "tool_name": tool, "tool_input": input, "tool_use_id": call })
            }
            "cursor" => {
                let (tool, input) =
                    tool(("Shell", command), ("Write", json!({ "file_path": file })));
                let name = pick(["beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"]);
                json!({ "hook_event_name": name, "conversation_id": "s", "generation_id": "g",
                    "cursor_version": "2", "workspace_roots": [root], "prompt": "Tidy",
                    "tool_name": tool, "tool_input": input, "tool_use_id": call })
            }
            "cline's extension" => {
                let commands = ("run_commands", json!({ "commands": r#"["rm gone"]"# }));
                let (tool, input) = tool(commands, ("editor", json!({ "path": file })));
                let name = pick(["UserPromptSubmit", "PreToolUse", "PostToolUse", "TaskComplete"]);
                let fields = match step {
                    "prompt" => json!({ "prompt": r#"<user_input mode="act">Tidy</user_input>"# }),
                    _ => json!({ "toolName": tool, "parameters": input }),
                };
                let key = pick(["userPromptSubmit", "preToolUse", "postToolUse", "taskComplete"]);
                json!({ "hookName": name, "taskId": "s", "timestamp": time, "workspaceRoots": [root], key: fields })
            }
            _ => {
                let commands = ("run_commands", json!({ "commands": ["rm gone"] }));
                let (tool, input) = tool(commands, ("editor", json!({ "path": file })));
                let name = pick(["prompt_submit", "tool_call", "tool_result", "agent_end"]);
                json!({ "hookName": name, "taskId": "s", "timestamp": time, "workspaceRoots": [root],
                    "userPromptSubmit": { "prompt": "Tidy" },
                    name: { "id": call, "name": tool, "input": input } })
            }
        }
    };
    steps.into_iter().chain([("stop", "")]).enumerate().map(event).collect()
}

#[test]
fn each_has_calls_and_an_event_that_arrives_both_ways_counts_once() {
    for (host, ways) in [
        ("copilot", &["copilot", "claude"][..]),
        ("copilot", &["claude", "copilot"]),
        ("vscode", &["copilot", "claude"]),
        ("cursor", &["claude", "cursor"]),
        ("cursor", &["cursor"]),
        ("cline", &["cline"]),
        ("cline's extension", &["cline", "cline"]),
    ] {
        let sandbox = Sandbox::with("echo 1 >gone; echo 1 >kept");
        // What happens after each event. The user writes `mine` between the calls, and during the edit.
        let work = [":", "rm gone", "echo 1 >mine", "echo 2 >kept; echo 2 >mine", ":", ":"];
        for (event, script) in events(&sandbox, host).iter().zip(work) {
            for way in ways {
                sandbox.hook(way, format!("\u{feff}{event}")).run().is_silent();
            }
            sandbox.sh(script).ok();
        }
        assert_eq!(sandbox.story(), ["done: gone kept"], "{host}");
        let turn = &sandbox.turns()[0];
        let details = turn["calls"].as_array().unwrap().iter().map(|call| &call["detail"]);
        assert_eq!(Vec::from_iter(details), ["rm gone", "kept"], "{host}");
        assert_eq!((&turn["label"], sandbox.gaps().len()), (&json!("Tidy"), 0), "{host}");
        sandbox.ckpt("undo").ok();
        assert_eq!(["gone", "kept", "mine"].map(|file| sandbox.text(file)), ["1\n", "1\n", "2\n"]);
    }
}

#[test]
fn each_holds_a_command_in_its_own_words() {
    for (host, field, verdict) in [
        ("copilot", "permissionDecision", json!("ask")),
        ("cursor", "permission", json!("deny")),
        ("cline", "cancel", json!(true)),
    ] {
        let sandbox = Sandbox::new();
        let event = events(&sandbox, host)[1].to_string().replace("rm gone", "rm -rf ~");
        let reply = sandbox.hook(host, event).run().ok().says("the home folder").json();
        assert_eq!(reply[field], verdict, "{host}");
    }
}

#[test]
fn a_command_from_clines_extension_is_held_in_each_of_its_forms() {
    for (tool, parameters) in [
        ("run_commands", json!({ "commands": r#"["ls", "rm -rf ~"]"# })),
        ("run_commands", json!({ "commands": "rm -rf ~" })),
        ("run_commands", json!({ "command": "rm", "args": r#"["-rf", "../home"]"# })),
        ("execute_command", json!({ "command": "rm -rf ~" })),
    ] {
        let sandbox = Sandbox::new();
        let mut event = events(&sandbox, "cline's extension").remove(1);
        event["preToolUse"] = json!({ "toolName": tool, "parameters": parameters });
        let reply = sandbox.hook("cline", event.to_string()).run().ok().says("the home folder");
        assert_eq!(reply.json()["cancel"], true);
    }
}

#[test]
fn a_host_that_takes_no_context_at_a_prompt_hears_of_an_undo_after_its_next_tool() {
    for (form, host, field) in [
        ("cursor", "cursor", "additional_context"),
        ("cline's extension", "cline", "contextModification"),
    ] {
        let sandbox = Sandbox::with("echo 1 >gone");
        let first = events(&sandbox, form);
        for (event, script) in first.iter().zip([":", "rm gone", ":", ":", ":", ":"]) {
            sandbox.send(host, event);
            sandbox.sh(script).ok();
        }
        sandbox.ckpt("undo").ok();
        let reply_to = |event: &Value| {
            let later = event.to_string().replace("2026", "2027").replace(r#""g""#, r#""h""#);
            sandbox.hook(host, later).run().ok().stdout
        };
        let replies: Vec<_> = first.iter().map(reply_to).collect();
        let told: Value = serde_json::from_str(&replies[2]).unwrap();
        assert!(told[field].as_str().unwrap().contains("read these again before use: gone"));
        assert_eq!(replies.concat(), replies[2]);
    }
}

#[test]
fn clines_reminders_to_the_model_are_no_prompts() {
    let sandbox = Sandbox::new();
    let prompt = events(&sandbox, "cline")[0].to_string();
    sandbox.hook("cline", prompt.replace("Tidy", "[SYSTEM] Go on.")).run().is_silent();
    assert!(sandbox.turns().is_empty());
}

#[test]
fn a_failed_stop_and_an_interrupt_close_the_turn() {
    for (host, event, story) in
        [("claude", "StopFailure", "done: a"), ("codex", "Interrupt", "interrupted: a")]
    {
        let sandbox = Sandbox::new();
        let send = |name, fields| sandbox.send(host, &sandbox.event(name, fields));
        send("UserPromptSubmit", json!({}));
        send("PreToolUse", shell("c"));
        sandbox.write("a", "");
        send("PostToolUse", shell("c"));
        send(event, json!({}));
        assert_eq!(sandbox.story(), [story]);
    }
}

#[test]
fn a_call_that_codex_only_reviews_or_runs_elsewhere_claims_nothing_here() {
    let sandbox = Sandbox::new();
    let announce = |flag: &str| {
        let call =
            json!({ "tool_name": "Bash", "tool_input": { "command": "rm -rf ~" }, flag: true });
        sandbox.send("codex", &sandbox.event("PreToolUse", call));
    };
    announce("review_only");
    assert!(sandbox.turns().is_empty());
    announce("tool_target_is_remote");
}

#[test]
fn a_shell_that_is_not_told_its_session_acts_for_the_one_whose_command_it_runs() {
    let sandbox = Sandbox::new();
    let send = |session: &str, name: &str, command: &str| {
        let call =
            json!({ "tool_name": "run_shell_command", "tool_input": { "command": command } });
        let mut event = sandbox.event(name, if command.is_empty() { json!({}) } else { call });
        event["session_id"] = session.into();
        sandbox.send("gemini", &event);
    };
    for session in ["mine", "other"] {
        send(session, "BeforeAgent", "");
        send(session, "BeforeTool", "make");
        sandbox.write(session, "");
        send(session, "AfterTool", "make");
        send(session, "AfterAgent", "");
    }
    send("mine", "BeforeAgent", "");
    send("mine", "BeforeTool", "ckpt undo");
    sandbox.sh("GEMINI_CLI=1 ckpt undo").ok();
    assert!(!sandbox.exists("mine") && sandbox.exists("other"));
}

#[test]
fn a_hook_records_when_cmd_hands_it_the_rest_of_its_command() {
    let sandbox = Sandbox::new();
    let prompt = sandbox.event("UserPromptSubmit", json!({})).to_string();
    sandbox.hook("codex;", prompt).args(["exit", "0"]).run().is_silent();
    assert_eq!(sandbox.story(), ["open:"]);
}
