//! What `diff` and `rollback` mean inside a hooked turn.

use serde_json::Value;

use crate::support::Sandbox;

/// An earlier turn has edited `a`, and so has the user since. Then `script` runs in a new turn.
fn inside_a_second_turn(script: &str) -> Sandbox {
    let sandbox = Sandbox::with("mkdir src; seq 9 | tee a src/b >src/c");
    let prompt = |text, script| sandbox.prompt("claude", &sandbox.base.join("none"), text, script);
    prompt("first", "sed -i 1s/.*/first/ a");
    sandbox.sh("echo mine >>a").ok();
    prompt("second", &format!("exec >../said 2>&1; {script}"));
    sandbox
}

const BEFORE: &str = "first\n2\n3\n4\n5\n6\n7\n8\n9\nmine\n";

#[test]
fn they_mean_this_turns_edit() {
    for session in ["", "unset CKPT_SESSION;"] {
        let script =
            "sed -i 5s/.*/second/ a; ckpt diff a --stat; ckpt diff --stat; ckpt rollback a";
        let sandbox = inside_a_second_turn(&format!("{session} {script}"));
        assert!(sandbox.text("../said").starts_with("a +1 -1\na +1 -1\na restored to v1.0.1"));
        assert_eq!(sandbox.text("a"), BEFORE);
        sandbox.ckpt("verify").ok();
    }
}

#[test]
fn a_file_with_no_bucket_goes_back_too_and_a_dry_run_says_the_same() {
    for (edit, file) in [
        ("echo x >>a", "a"),
        ("echo x >>src/b", "src/b"),
        ("rm src/b", "src/b"),
        ("echo >new", "new"),
    ] {
        let rollback = format!("ckpt rollback {file} --json");
        let script = format!(
            "{edit}; cp -a .snapshots ../old; {rollback} --dry-run; diff -r .snapshots ../old; {rollback}"
        );
        let sandbox = inside_a_second_turn(&script);
        let said = sandbox.text("../said");
        let reports: Vec<Value> =
            said.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(reports[0]["files"], reports[1]["files"], "{edit}");
        assert_eq!(reports[1]["files"][0]["changed"], true);
        assert_eq!((sandbox.text("a"), sandbox.exists("new")), (BEFORE.into(), false));
        assert_eq!(sandbox.text("src/b"), sandbox.text("src/c"));
    }
}

#[test]
fn a_file_that_this_turn_has_not_changed_stays_and_the_way_further_back_is_named() {
    let sandbox = inside_a_second_turn("ckpt diff a; ckpt rollback a");
    assert_eq!(
        sandbox.text("../said"),
        "a is already v1.0.1; to go further back: ckpt rollback a v1.0.0\n"
    );
    assert_eq!(sandbox.text("a"), BEFORE);
}

#[test]
fn a_snap_in_this_turn_or_a_version_still_decides() {
    let sandbox = inside_a_second_turn(
        "echo x >>a; ckpt snap a; echo y >>a; ckpt rollback a; ckpt rollback a",
    );
    assert_eq!(sandbox.text("a"), format!("{BEFORE}x\n"));
    let sandbox = inside_a_second_turn("echo x >>a; ckpt rollback a v1.0.0");
    assert_eq!(sandbox.text("a"), sandbox.text("src/c"));
}

#[test]
fn a_rollback_of_a_folder_or_the_last_snap_names_what_it_leaves() {
    for (script, left) in [
        ("echo x | tee -a a src/b >>src/c; ckpt rollback src", "turn 2 also changed a;"),
        (
            "ckpt snap src/b; echo x | tee -a a src/b >>src/c; ckpt rollback",
            "turn 2 also changed a, src/c;",
        ),
    ] {
        let sandbox = inside_a_second_turn(script);
        assert!(sandbox.text("../said").contains(left), "{}", sandbox.text("../said"));
        assert!(!sandbox.text("src/b").contains('x'));
    }
    let sandbox = inside_a_second_turn("echo x | tee -a a >>src/b");
    sandbox
        .ckpt("rollback src")
        .ok()
        .complains("turn 2 also changed a; `ckpt undo 2` takes back all");
}
