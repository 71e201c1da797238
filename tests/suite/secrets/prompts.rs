//! Prompts and command lines: who is given them, and erasing them.

use std::net::TcpListener;

use serde_json::json;

use crate::mcp::client::Client;
use crate::support::host::shell;
use crate::support::{Run, Sandbox};

const QUESTIONS: [&str; 6] = [
    "turns",
    "turns --calls",
    "turns --json",
    "history a",
    "blame a --json",
    "turns --calls --session s",
];

/// Session `s` has had one turn, with a secret in its prompt and another in its command.
fn with_secrets() -> Sandbox {
    let project = Sandbox::committed("echo old >a");
    project.prompt("Deploy with PROMPT_SECRET");
    project.runs("TOKEN=COMMAND_SECRET; echo new >a");
    project.stop();
    project
}

#[test]
fn a_models_shell_is_given_only_its_own_conversations() {
    let project = with_secrets();
    let ask = |words: &str, (name, value)| {
        project.command().args(words.split(' ')).env(name, value).run().ok()
    };
    for shell in [
        ("CLAUDE_CODE_SESSION_ID", "other"),
        ("CODEX_SESSION_ID", "other"),
        ("GEMINI_CLI", "1"),
        ("OPENCODE", "1"),
        ("CURSOR_AGENT", "1"),
    ] {
        for words in QUESTIONS {
            ask(words, shell).says("another conversation").omits("SECRET");
        }
        // A search would give a secret away letter by letter.
        ask("turns --grep PROMPT_S --json", shell).says(r#""turns":[]"#);
    }
    let own = ask("turns --calls", ("CLAUDE_CODE_SESSION_ID", "s"));
    own.says("PROMPT_SECRET").says("COMMAND_SECRET");
    project.ckpt("turns --calls --session s").ok().says("PROMPT_SECRET").says("COMMAND_SECRET");
}

#[test]
fn a_model_whose_session_is_unknown_is_given_no_run_of_anothers() {
    let project = Sandbox::with("ckpt run -- sh -c ': SECRET; echo 1 >a'");
    project.sh("GEMINI_CLI=1 ckpt turns").ok().says("another conversation").omits("SECRET");
    assert!(!Client::connect(&project).call("turns", json!({})).contains("SECRET"));
}

#[test]
fn and_so_is_mcp() {
    let project = with_secrets();
    for (session, is_own) in [("other", false), ("s", true)] {
        let mut client = Client::connect_to(project.command().env("CKPT_SESSION", session));
        for tool in ["history", "blame"] {
            let answer = client.call(tool, json!({ "path": "a" }));
            assert_eq!(answer.contains("PROMPT_SECRET"), is_own, "{answer}");
        }
    }
}

#[test]
fn a_purged_turn_has_no_words_left_and_can_be_undone() {
    let project = with_secrets();
    project.ckpt("purge --turn 1").exits(2).complains("--yes");
    project.ckpt("purge --turn 1.1 --yes").exits(2).complains("ckpt purge --turn 1");
    project.ckpt("purge --turn 1 --dry-run").ok().says("would be purged");
    assert!(project.keeps("PROMPT_SECRET") && project.keeps("COMMAND_SECRET"));

    project
        .ckpt("purge --turn 1 --yes")
        .ok()
        .prints(&["turn 1: its prompt and command lines purged"]);
    assert!(!project.keeps("SECRET"));
    project.sh("ckpt verify; ckpt undo; git diff --quiet").ok();
}

#[test]
fn a_prompt_is_the_same_one_although_its_password_is_masked() {
    let project = Sandbox::committed("echo old >a");
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("postgres://app:hunter2@{closed}/shop");
    project.ckpt(&format!("init --database {url}"));
    let prompt = json!({ "prompt": format!("Deploy to {url} with PROMPT_SECRET") });
    // They say that the server is down.
    for event in [project.event("UserPromptSubmit", prompt), project.event("Stop", json!({}))] {
        project.hook("claude", event.to_string()).run().ok();
    }
    project.ckpt("turns --json").ok().says(":***@");
    project.ckpt("purge --turn 1 --yes").ok();
    assert!(!project.keeps("PROMPT_SECRET"));

    let begin = format!("ckpt turn begin --id once -m 'use {url}'");
    project.sh(&format!("{begin} && {begin}")).ok();
}

#[test]
fn other_turns_keep_their_words() {
    let project = with_secrets();
    project.prompt("Second");
    project.runs("echo more >>a");
    project.ckpt("purge --turn 1 --yes").ok();
    project.ckpt("turns --calls").ok().says("Second").says("echo more").omits("SECRET");
}

/// The same prompt has a turn in the project and one in a worktree.
fn moved_into_a_worktree() -> Sandbox {
    let project = Sandbox::committed("echo old >a");
    project.prompt("Deploy with PROMPT_SECRET");
    project.runs("git worktree add -q ../beside");
    let mut call = shell("there");
    call["cwd"] = json!(project.base.join("beside"));
    call["tool_input"]["command"] = json!("deploy COMMAND_SECRET");
    project.claude("PreToolUse", call.clone());
    project.write("../beside/a", "new");
    project.claude("PostToolUse", call);
    project.stop();
    project.wait_for_background();
    project.ckpt("--root ../beside turns --calls").ok().says("PROMPT_S").says("COMMAND_S");
    project
}

#[test]
fn no_word_is_left_where_the_conversation_went() {
    for words in ["purge --turn 1 --yes", "init --remove --purge --yes"] {
        let project = moved_into_a_worktree();
        project.ckpt(words).ok();
        assert!(!project.keeps("SECRET"), "{words}");
        project.sh("cd ../beside; ckpt undo; git diff --quiet").ok();
    }
}

#[test]
#[cfg(debug_assertions)]
fn an_erasure_that_is_cut_off_claims_nothing_and_the_next_finishes() {
    let project = moved_into_a_worktree();
    let words = ["purge", "--turn", "1", "--yes"];
    crate::support::faults::with_every_fault(&project, &words, |output| {
        assert!(output.code != Some(0) || !project.keeps("SECRET"));
        project.command().args(words).run().ok();
        assert!(!project.keeps("SECRET"));
        project.sh("cd ../beside; ckpt verify; ckpt undo; git diff --quiet").ok();
    });
}
