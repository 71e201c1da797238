//! A kill, and an I/O error, at every boundary.

use crate::support::{Node, Output, Run, Sandbox, tree};

const START: &str = "mkdir d; echo old | tee a d/f swap; ln -s a link";
const TURN: &str = "echo new | tee a made; rm -r d swap; mkdir swap; ln -sf made link";

/// The store is keyed by the root's path, so each run starts from a copy put back in the same place.
fn at_every_boundary(sandbox: &Sandbox, command: &str, check: impl Fn(Output)) {
    sandbox.sh("cd ..; mkdir -p store start; cp -a project store start").ok();
    for kind in ["kill", "error"] {
        for boundary in 1.. {
            sandbox.sh("cd ..; rm -rf project store; cp -a start/* .").ok();
            let (mut ckpt, fault) = (sandbox.command(), format!("{kind}:{boundary}"));
            let output = ckpt.args(command.split(' ')).env("CKPT_TEST_FAULT", &fault).run();
            if !output.stderr.contains("injected fault") {
                assert!(boundary > 1, "the command passed no boundary: {output:?}");
                break;
            }
            // Shown only if the test fails, where the last one is the culprit.
            println!("{fault}: {}", output.stderr.trim_end());
            assert!(!output.stderr.contains("panicked"));
            check(output);
            let mut paths = tree(&sandbox.base).into_keys();
            assert_eq!(paths.find(|path| path.extension().is_some_and(|it| it == "tmp")), None);
        }
    }
}

/// Two turns, so that there is one too far to go.
fn two_turns() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.turn(START);
    sandbox.turn(TURN);
    sandbox
}

/// However `command` is stopped, repeating it ends as one undisturbed run does.
fn assert_repeatable(prepare: &str, command: &str) {
    let [sandbox, undisturbed] = [two_turns(), two_turns()];
    sandbox.sh(prepare).ok();
    undisturbed.sh(&format!("{prepare}; ckpt {command}")).ok();
    let (old, new, states) = (sandbox.files(), undisturbed.files(), undisturbed.states());
    at_every_boundary(&sandbox, command, |output| {
        let now = sandbox.files();
        for (path, node) in old.iter().filter(|(_, node)| matches!(node, Node::File(..))) {
            let is_replaced_by_folder = matches!(new.get(path), Some(Node::Folder(_)));
            assert!([Some(node), new.get(path)].contains(&now.get(path)) || is_replaced_by_folder);
        }
        if output.code != Some(0) {
            sandbox.ckpt(command).ok();
        }
        assert_eq!((&sandbox.files(), &sandbox.states()), (&new, &states));
        assert_eq!(sandbox.rows(), undisturbed.rows());
        sandbox.ckpt(if command == "redo" { "undo" } else { "redo" }).ok();
        assert_eq!(sandbox.files(), old);
    });
}

#[test]
fn a_stopped_undo_is_finished_by_its_repeat_and_goes_no_further() {
    assert_repeatable("true", "undo");
}

#[test]
fn a_stopped_redo_is_finished_by_its_repeat_and_goes_no_further() {
    assert_repeatable("ckpt undo; ckpt undo; ckpt redo", "redo");
}

#[test]
fn a_stopped_restore_is_finished_by_its_repeat_and_goes_no_further() {
    assert_repeatable("echo mine >a", "restore a d");
}

#[test]
fn the_next_command_rolls_forward_only_what_is_as_the_undo_found_it() {
    let sandbox = Sandbox::with("echo old | tee a b");
    sandbox.turn("echo new | tee a b");
    at_every_boundary(&sandbox, "undo", |_| {
        sandbox.write("b", "mine");
        let next = sandbox.ckpt("turns").ok();
        let rows = sandbox.rows().len();
        assert_eq!(sandbox.text("b"), "mine");
        assert_eq!(sandbox.text("a"), ["new\n", "old\n"][rows]);
        assert!(
            rows == 0 || next.stderr.contains("b: left as it is") || next.stdout.contains("undone")
        );
    });
}

#[test]
fn a_turn_can_be_undone_wherever_its_recording_was_stopped() {
    let script = [
        "ckpt turn begin --id key",
        "ckpt turn touch ignored",
        "echo new | tee a ignored",
        "ckpt turn step",
        "echo new >made",
        "ckpt turn end",
    ];
    for (at, line) in script.iter().enumerate() {
        let Some(command) = line.strip_prefix("ckpt ") else { continue };
        let sandbox = Sandbox::with("echo ignored >.gitignore; echo old | tee a ignored");
        let before = sandbox.files();
        sandbox.sh(&script[..at].join("\n")).ok();
        let working = sandbox.files();
        at_every_boundary(&sandbox, command, |_| {
            assert_eq!(sandbox.files(), working);
            sandbox.sh(&script[at..].join("\n")).ok();
            sandbox.ckpt("undo 1").ok();
            assert_eq!(sandbox.files(), before);
        });
    }
}
