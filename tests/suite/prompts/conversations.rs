use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::SESSION;
use crate::support::{Node, Sandbox, Tree, tree, wine};

/// Two prompts, each of which writes its name to `file`, and the transcript as `host` keeps it.
fn two_prompts(host: &str) -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    let transcript = sandbox.base.join(format!("home/chats/project/{SESSION}.jsonl"));
    let header = match host {
        "claude" => json!({ "type": "mode", "sessionId": SESSION }),
        "codex" => json!({ "type": "session_meta", "payload": { "id": SESSION } }),
        _ => json!({ "sessionId": SESSION }),
    };
    let mut text = format!("{header}\n");
    for name in ["first", "second"] {
        sandbox.write(&transcript, &text);
        sandbox.prompt_of(host, &transcript, name, &format!("echo {name} >file"));
        for kind in ["user", "gemini"] {
            text += &format!("{}\n", json!({ "type": kind, "text": name, "sessionId": SESSION }));
        }
    }
    sandbox.write(&transcript, &text);
    (sandbox, transcript)
}

fn home(sandbox: &Sandbox) -> Tree {
    tree(&sandbox.base.join("home"))
}

/// The one file that has appeared in the home folder. Nothing else there may have changed.
fn new_file(sandbox: &Sandbox, before: &Tree) -> (String, String) {
    let mut now = home(sandbox);
    assert!(before.iter().all(|(path, node)| now.remove(path).as_ref() == Some(node)));
    now.retain(|_, node| !matches!(node, Node::Folder(_)));
    match Vec::from_iter(now).as_slice() {
        [(path, Node::File(text, mode))] if *mode == wine::mode(0o600) => {
            (path.display().to_string(), text.to_string())
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn both_takes_back_the_files_and_starts_a_conversation_that_ends_before_the_turn() {
    for (host, resume) in [("claude", "--resume"), ("codex", "resume"), ("gemini", "--resume")] {
        let (sandbox, _) = two_prompts(host);
        let before = home(&sandbox);
        let conversation = &sandbox.ckpt("rewind 2 --both --json").ok().json()["conversation"];
        let id = conversation["id"].as_str().unwrap();
        assert_eq!(conversation["resume"], format!("{host} {resume} {id}"));
        assert_eq!(sandbox.text("file"), "first\n");

        let (name, text) = new_file(&sandbox, &before);
        assert!(name.contains(&id[..8]), "{name}");
        assert!(text.contains("first") && text.contains(id), "{text}");
        assert!(!text.contains("second") && !text.contains(SESSION), "{text}");
    }
}

#[test]
fn the_conversation_alone_leaves_the_files() {
    for words in ["rewind 2 --conversation", "fork 2 --conversation"] {
        let (sandbox, _) = two_prompts("claude");
        let (project, before) = (sandbox.tree(), home(&sandbox));
        sandbox.ckpt(words).ok().says("claude --resume ");
        assert_eq!(sandbox.tree(), project);
        assert!(new_file(&sandbox, &before).1.contains("first"));
    }
}

#[test]
fn a_fork_resumes_in_its_own_folder() {
    let (sandbox, _) = two_prompts("claude");
    let before = home(&sandbox);
    let resume = format!("cd {}/copy && claude --resume", sandbox.base.display());
    sandbox.ckpt("fork 2 ../copy --conversation").ok().says(&resume);
    assert_eq!([sandbox.text("../copy/file"), sandbox.text("file")], ["first\n", "second\n"]);
    assert!(new_file(&sandbox, &before).0.contains("-copy/"));
}

#[test]
fn codex_is_told_to_leave_the_folder_that_its_transcript_names() {
    let (sandbox, _) = two_prompts("codex");
    sandbox.ckpt("fork 2 ../copy --conversation").ok().says("/copy && codex --cd . resume ");
}

#[test]
fn before_the_first_prompt_there_is_nothing_to_resume() {
    let (sandbox, _) = two_prompts("claude");
    let report = sandbox.ckpt("rewind 1 --conversation --json").ok().json();
    assert_eq!(report["conversation"], json!({ "id": null, "resume": "claude" }));
}

#[test]
fn a_transcript_that_was_rewritten_or_removed_stops_it_before_any_file_is_touched() {
    let (sandbox, transcript) = two_prompts("codex");
    sandbox.write(&transcript, sandbox.text(&transcript).replace("first", "FIRST"));
    sandbox.ckpt("rewind 2 --both").exits(1).complains("no longer starts");
    fs::remove_file(transcript).unwrap();
    sandbox.ckpt("fork 2 ../copy --conversation").exits(1).complains("cannot read");
    assert_eq!((sandbox.text("file").as_str(), sandbox.exists("../copy")), ("second\n", false));
}

#[test]
fn an_unknown_format_and_a_turn_without_a_hook_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("../chat", "User: hello\n");
    sandbox.prompt_of("claude", &sandbox.base.join("chat"), "one", "touch file");
    sandbox.ckpt("rewind 1 --both").exits(1).complains("unknown format");
    sandbox.ckpt("turn begin").ok();
    let report = sandbox.ckpt("rewind 2 --both --json").exits(1).json();
    assert_eq!(report["error"]["code"], "no_conversation");
    assert!(sandbox.exists("file"));
}

#[test]
fn a_conflict_or_a_dry_run_starts_no_conversation() {
    let (sandbox, _) = two_prompts("gemini");
    let before = home(&sandbox);
    sandbox.ckpt("rewind 2 --both --dry-run").ok().says("would end");
    sandbox.write("file", "mine\n");
    sandbox.ckpt("rewind 2 --both").exits(4);
    assert_eq!(home(&sandbox), before);
}

#[test]
fn a_transcript_that_has_moved_with_its_session_is_found() {
    let (sandbox, _) = two_prompts("claude");
    sandbox.sh("cd ../home/chats; mv project worktree").ok();
    let before = home(&sandbox);
    sandbox.ckpt("rewind 2 --conversation").ok();
    let (name, text) = new_file(&sandbox, &before);
    assert!(name.starts_with("chats/worktree/") && text.contains("first"), "{name}: {text}");
}
