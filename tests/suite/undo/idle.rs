//! Going back that finds nothing to do says why, and gives a command that does what was meant.

use std::fs;

use serde_json::json;

use crate::support::host::shell;
use crate::support::{Output, Run, Sandbox};

/// Runs the last command that `output` gives.
#[track_caller]
fn follow(sandbox: &Sandbox, output: Output) {
    let (_, words) = output.stderr.trim_end().rsplit_once(": ckpt ").expect(&output.stderr);
    sandbox.sh(&format!("ckpt {words}")).ok();
}

#[test]
fn the_command_that_is_given_does_what_was_meant() {
    // What happens after a turn has changed `a` from old to new; the guess; and what `a` should hold.
    for (script, guess, expected) in [
        ("", "undo --session other", "old"),
        ("ckpt undo", "undo", "new"),
        ("ckpt undo", "undo 1", "new"),
        ("ckpt undo", "rewind 1", "new"),
        ("ckpt turn begin; ckpt turn end", "undo last", "old"),
        ("echo old >a", "undo", "new"),
        ("echo old >a", "undo --only a", "new"),
        ("echo old >a", "redo 1", "new"),
        ("ckpt undo; ckpt redo; ckpt undo", "redo u1", "new"),
        ("", "redo 1", "old"),
        ("ckpt undo", "redo --session other", "new"),
    ] {
        let s = Sandbox::with("echo old >a");
        s.turn("echo new >a");
        s.sh(script).ok();
        let (before, output) = (s.files(), s.ckpt(guess));
        assert_eq!(s.files(), before, "{script}; {guess}");
        follow(&s, output);
        assert_eq!(s.text("a").trim_end(), expected, "{script}; {guess}");
    }
}

#[test]
fn a_file_that_an_undo_removed_is_named() {
    for guess in ["restore --missing", "restore --missing made"] {
        let s = Sandbox::with("echo 0 >a");
        s.turn("echo only >made");
        s.ckpt("undo").ok();
        s.turn("echo 1 >a");
        follow(&s, s.ckpt(guess).ok().complains("u1 removed made"));
        assert_eq!([s.text("made"), s.text("a")], ["only\n", "1\n"]);
    }
}

#[test]
fn a_restore_that_has_nothing_to_write_says_what_would_remove_the_rest() {
    let s = Sandbox::new();
    s.turn("echo 1 >made");
    follow(&s, s.ckpt("restore --before 1").ok().says("nothing to restore"));
    assert!(!s.exists("made"));
}

#[test]
fn a_missing_file_outside_the_project_comes_back_if_it_is_named() {
    let s = Sandbox::with("echo mine >~/helper; echo other >~/other");
    s.prompt("tune it");
    s.runs("echo tuned >~/helper");
    s.stop();
    s.sh("rm ~/helper ~/other; ckpt restore --missing").ok();
    assert!(!s.exists("../home/helper"));
    s.ckpt("restore --missing ../home/other").exits(3).complains("no turn has saved it");
    s.ckpt("restore --missing ../home/helper").ok().says("helper recreated");
    s.sh("cat ~/helper; echo again >~/helper").ok().prints(&["tuned"]);
    s.ckpt("restore --missing ../home/helper").ok().says("nothing to restore");
}

#[test]
fn a_bare_undo_does_not_pass_over_a_gap() {
    let s = Sandbox::with("echo old | tee a b");
    s.prompt("good");
    s.runs("echo good >a");
    s.stop();
    let (timeline, aside) = (s.store().join("timeline"), s.base.join("aside"));
    fs::rename(&timeline, &aside).and_then(|()| fs::create_dir(&timeline)).unwrap();
    for (name, fields) in
        [("UserPromptSubmit", json!({ "prompt": "bad" })), ("PreToolUse", shell("bad"))]
    {
        s.hook("claude", s.event(name, fields).to_string()).run().ok();
    }
    s.write("b", "bad\n");
    fs::remove_dir(&timeline).and_then(|()| fs::rename(&aside, &timeline)).unwrap();

    s.ckpt("undo").exits(3).complains("ckpt restore --after 1").complains("ckpt undo 1");
    s.ckpt("restore --after 1").ok();
    assert_eq!([s.text("a"), s.text("b")], ["good\n", "old\n"]);
    s.turn("echo later >b");
    s.ckpt("undo").ok().says("undo of turn 2");
}

#[test]
fn a_removal_that_was_reverted_is_named_too() {
    let s = Sandbox::with("echo 0 >a");
    s.turn("rm a");
    s.write("a", "0\n");
    follow(&s, s.ckpt("undo").ok().complains("something else has reverted what turn 1 did to a"));
}

#[test]
fn a_turn_stands_again_once_the_turn_that_reverted_it_is_undone() {
    for back in ["undo 1", "rewind 1", "undo"] {
        let s = Sandbox::with("echo old >a");
        s.turn("echo new >a");
        s.turn("echo old >a");
        s.sh("ckpt undo 1; ckpt undo 2").ok();
        assert_eq!(
            (s.text("a"), s.states()),
            ("new\n".into(), ["done", "undone"].map(String::from).into())
        );
        s.ckpt(back).ok();
        assert_eq!(s.text("a"), "old\n", "{back}");
    }
}
