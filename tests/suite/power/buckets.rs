//! Snap, amend, rollback and purge.

use super::probes::{buckets, removal};
use super::search::Scenario;

/// Needed only where the intent's file is new.
const INTENT_NAME: &str = ".ckpt 1";

const SNAPPED: Scenario = Scenario {
    start: "echo one >a; chmod 755 a; ckpt snap a; echo two >a",
    killed: None,
    steps: &[],
    probe: |sandbox, facts| buckets(sandbox, facts, &["a"]),
    shows: &["one", "two"],
    spare: &[],
};

const FIRST: Scenario =
    Scenario { start: "echo one >a", steps: &["ckpt snap a"], shows: &["back to"], ..SNAPPED };

#[test]
fn the_first_snap() {
    // A new bucket syncs the same folder, a new log the project, and a lost format is written again.
    Scenario { spare: &[".snapshots 1", "project 1", ".ckpt 2", ".snapshots 2"], ..FIRST }.check();
}

#[test]
fn the_first_snap_beside_a_log() {
    let start = "echo one >a; echo notes >REVISION_LOG.md";
    Scenario { start, spare: &[".snapshots 1", ".ckpt 2", ".snapshots 2"], ..FIRST }.check();
}

#[test]
fn the_first_rollback_in_a_bucket_that_came_without_ckpts_folder() {
    Scenario {
        start: "echo one >a; ckpt snap a; echo two >a; rm -r .snapshots/.ckpt",
        steps: &["ckpt rollback a"],
        spare: &["project 1", ".ckpt 2"],
        ..SNAPPED
    }
    .check();
}

#[test]
fn a_snap_of_a_private_file_into_a_new_bucket() {
    Scenario {
        start: "mkdir d; echo one | tee a d/f; chmod 600 d/f; ckpt snap a",
        steps: &["ckpt snap d/f"],
        probe: |sandbox, facts| buckets(sandbox, facts, &["d/f"]),
        // A private intent is replaced, not overwritten, and no content depends on a snap's.
        spare: &["intent 1", ".ckpt 1"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_snap_into_a_full_window() {
    Scenario {
        start: "for n in 1 2 3 4 5; do echo $n >a; ckpt snap a; done; echo six >a",
        steps: &["ckpt snap a"],
        shows: &["six"],
        ..SNAPPED
    }
    .check();
}

#[test]
fn several_snaps_and_then_a_rollback() {
    Scenario {
        steps: &["ckpt snap a", "edit a three", "ckpt snap a", "edit a four", "ckpt rollback a"],
        shows: &["three", "four"],
        spare: &[INTENT_NAME],
        ..SNAPPED
    }
    .check();
}

#[test]
fn a_snap_after_a_killed_later_one() {
    Scenario { killed: Some("ckpt snap a"), steps: &["ckpt snap a"], ..SNAPPED }.check();
}

#[test]
fn snaps_that_prune_each_others_twins() {
    Scenario {
        start: "echo 'keep = 2' >.ckpt.toml; echo one >a; ckpt snap a; echo two >a",
        steps: &["ckpt snap a", "edit a three", "ckpt snap a", "edit a four", "ckpt snap a"],
        shows: &["four"],
        ..SNAPPED
    }
    .check();
}

#[test]
fn snaps_whose_rows_fill_a_block_of_the_log() {
    Scenario {
        start: "echo one | tee a >b; ckpt snap a -m $(printf %01900d); ckpt snap b -m $(printf %01900d); echo two | tee a >b",
        steps: &["ckpt snap a -m $(printf %0200d)", "ckpt snap b"],
        probe: |sandbox, facts| buckets(sandbox, facts, &["a", "b"]),
        shows: &["two"],
        ..SNAPPED
    }
    .check();
}

#[test]
fn the_first_snap_after_a_restart() {
    Scenario {
        start: "echo one >a; ckpt snap a; echo two >a; CKPT_TEST_BOOT=second ckpt verify",
        steps: &["ckpt snap a", "edit a three", "CKPT_TEST_BOOT=second ckpt snap a"],
        // The replay cannot tell what is durable already, and a twin or a new name is not after a kill.
        spare: &[".v1.0.1.sealed 2", "project 1"],
        ..SNAPPED
    }
    .check();
}

#[test]
fn an_amend() {
    // With no record to make a torn manifest again from.
    let start = "echo one >a; ckpt snap a; CKPT_TEST_BOOT=second ckpt verify";
    Scenario { start, steps: &["ckpt amend a --major -m new"], shows: &["v2.0.0"], ..SNAPPED }
        .check();
}

#[test]
fn a_rollback_and_then_a_snap() {
    Scenario {
        steps: &["ckpt rollback a", "edit a three", "ckpt snap a"],
        spare: &[INTENT_NAME],
        ..SNAPPED
    }
    .check();
}

#[test]
fn a_rollback_that_makes_folders() {
    Scenario {
        start: "mkdir -p d/e; echo one >d/e/f; ckpt snap d/e/f; rm -r d",
        steps: &["ckpt rollback d/e/f"],
        probe: |sandbox, facts| buckets(sandbox, facts, &["d/e/f"]),
        shows: &["ROLLBACK"],
        // Here the manifest can be made again from the snap's twin and the intent.
        spare: &[INTENT_NAME, "drive 1"],
        ..SNAPPED
    }
    .check();
}

#[test]
fn a_rollback_that_removes_the_file() {
    Scenario {
        start: "ckpt snap a --new; echo two >a",
        steps: &["ckpt rollback a"],
        shows: &["two"],
        spare: &[INTENT_NAME],
        ..SNAPPED
    }
    .check();
}

#[test]
fn a_purge() {
    Scenario {
        start: "echo one >a; echo SECRET >key; ckpt snap a key; rm key; CKPT_TEST_BOOT=second ckpt verify",
        steps: &["ckpt purge key --yes"],
        probe: |sandbox, facts| {
            removal(sandbox, facts, "purge key --yes")?;
            buckets(sandbox, facts, &["a"])
        },
        shows: &["gone", "PURGE"],
        // The order of removals matters to a bucket with a `.gitignore`, or with odd names.
        spare: &[INTENT_NAME, "key 1"],
        ..SNAPPED
    }
    .check();
}

#[test]
fn a_snap_after_a_killed_first_one() {
    Scenario { killed: Some("ckpt snap a"), ..FIRST }.check();
}

#[test]
fn a_rollback_after_a_killed_one() {
    Scenario { killed: Some("ckpt rollback a"), steps: &["ckpt rollback a"], ..SNAPPED }.check();
}
