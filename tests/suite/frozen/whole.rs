//! Stores with calls, data, chunks and git, and their remotes. `freeze-whole.sh` makes them.

use super::thawed;
use crate::support::{Run, Sandbox, tree};

fn assert_goes_back_turn_by_turn(sandbox: &Sandbox) {
    sandbox.assert_verifies();
    sandbox.assert_has(&tree(&sandbox.base.join("expected/after/last")), "at first");
    sandbox.later("turns --calls").run().ok().says("Prompt 1").says("2.1");
    sandbox.later("show app.py v1.0.0").run().ok().prints(&["print(1)"]);
    for (turn, files) in sandbox.expected("before").iter().rev() {
        sandbox.later(&format!("undo {turn} --full")).run().ok();
        sandbox.assert_has(files, &format!("before turn {turn}"));
    }
    sandbox.assert_verifies();
}

#[test]
fn every_turn_goes_back_in_full() {
    thawed("whole").for_each(|sandbox| assert_goes_back_turn_by_turn(&sandbox));
}

#[test]
fn and_so_it_does_after_a_pull() {
    for sandbox in thawed("whole") {
        sandbox.pull_afresh();
        assert_goes_back_turn_by_turn(&sandbox);
    }
}

#[test]
fn what_a_power_cut_has_left_only_in_the_redo_log_is_made_again() {
    for harm in [
        ":",
        "rm -rf .snapshots/app.py; cp -a ../synced/.snapshots/app.py .snapshots; cp ../synced/*.md .",
        "cd .snapshots/app.py; chmod u+w v1.0.2.py .v1.0.2*; truncate -s 0 manifest.json v1.0.2.py .v1.0.2*",
    ] {
        for sandbox in thawed("redo") {
            let whole = || (tree(&sandbox.path(".snapshots/app.py")), sandbox.rows());
            let before = whole();
            sandbox.sh(harm).ok();
            sandbox.ckpt("history app.py").ok().says("after three").omits("warning");
            assert_eq!(whole(), before, "{harm}");
            assert!(!sandbox.exists(".snapshots/.ckpt/redo"));
        }
    }
}

/// A ckpt that knows no records would write over a snap that a power cut has left only in its twin.
#[test]
fn buckets_get_their_new_format_number_at_the_first_write() {
    let format_of = |sandbox: &Sandbox| sandbox.text(".snapshots/.ckpt/format");
    let sandbox = thawed("whole").find(|sandbox| format_of(sandbox) == "1\n").unwrap();
    sandbox.sh("echo more >>app.py; ckpt snap app.py").ok();
    assert_eq!(format_of(&sandbox), "2\n");
    sandbox.assert_verifies();
}
