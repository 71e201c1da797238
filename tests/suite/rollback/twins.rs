//! A copy's sealed twin.

use super::edited;
use crate::support::{Sandbox, tree};

const COPY: &str = ".snapshots/a.txt/v1.0.1.txt";
const TWIN: &str = ".snapshots/a.txt/.v1.0.1.txt.sealed";

#[test]
fn whichever_command_meets_a_spoilt_copy_mends_it() {
    let rename = "grep -rl two . | xargs sed -i s/two/renamed/";
    for (harm, fault) in [(rename, "was altered"), (&format!("rm -f {COPY}"), "was missing")] {
        for words in ["rollback a.txt", "diff a.txt", "show a.txt", "history a.txt", "verify"] {
            let project = edited(&["one", "two", "three"]);
            project.sh(harm).ok();
            project.ckpt(words).ok().complains(&format!("{COPY} {fault}; it is mended"));
            assert_eq!((project.text(COPY), project.mode(COPY)), ("two".into(), 0o444));
            assert_eq!(project.ckpt("verify").ok().stderr, "");
        }
    }
}

#[test]
fn commands_that_write_nothing_read_the_twin() {
    let project = edited(&["one", "two", "three"]);
    project.remove(COPY);
    project.inert("status").ok().says("modified").complains("its sealed twin is used");
    project.inert("rollback a.txt --dry-run").ok().says("would be restored to v1.0.1");
}

#[test]
fn no_letter_digit_or_line_end_is_in_it() {
    let project = edited(&["one", &"a short text\n".repeat(999), "three"]);
    let twin = project.read(TWIN);
    assert!(twin[0] == 0 && twin[1..].iter().all(|byte| !byte.is_ascii()) && twin.len() < 1000);
}

#[test]
fn it_is_as_private_as_its_copy_and_so_is_what_is_mended() {
    let project =
        Sandbox::with("echo 1 >key; ckpt snap key; echo 2 >key; chmod 700 key; ckpt snap key");
    assert_eq!(project.mode(".snapshots/key/.v1.0.1.sealed"), 0o400);
    project.sh("rm -f .snapshots/key/v1.0.1; ckpt verify").ok();
    assert_eq!(project.mode(".snapshots/key/v1.0.1"), 0o500);
}

#[test]
fn it_is_pruned_and_purged_with_its_copy() {
    let project = edited(&["0", "1", "2", "3", "4", "5", "6", "7"]);
    assert_eq!(
        (project.twins("a.txt"), project.copies("a.txt").len()),
        (project.copies("a.txt"), 5)
    );
    project.ckpt("purge a.txt --yes").ok();
    assert!(!project.exists(".snapshots/a.txt"));
}

#[test]
fn a_damaged_one_is_sealed_again() {
    let project = edited(&["one", "two", "three"]);
    project.sh(&format!("chmod u+w {TWIN}; truncate -s -3 {TWIN}")).ok();
    project.ckpt("verify").ok().complains("is sealed again");
    project.remove(COPY);
    project.ckpt("show a.txt v1.0.1").ok().prints(&["two"]);
}

#[test]
fn what_is_done_by_hand_is_believed_also_after_a_restart() {
    let restarted = |project: &Sandbox, words: &str| {
        project.sh(&format!("CKPT_TEST_BOOT=next ckpt {words}")).ok()
    };

    let project = edited(&["one", "two", "three"]);
    let by_hand = r#"[{"version":"v1.0.2","snapshot":"v1.0.1.txt","impact":"PATCH"}]"#;
    project.write(".snapshots/a.txt/manifest.json", by_hand);
    project.sh(&format!("rm -f {COPY} .snapshots/a.txt/v1.0.0.txt; printf mine >{COPY}")).ok();
    restarted(&project, "show a.txt").prints(&["mine"]);
    restarted(&project, "verify").says("1 copy in");
    restarted(&project, "snap a.txt");
    assert_eq!(project.twins("a.txt"), ["v1.0.1.txt", "v1.0.2.txt"]);

    let project = edited(&["one", "two", "three"]);
    project.sh("rm -rf .snapshots/a.txt REVISION_LOG.md").ok();
    restarted(&project, "verify").says("0 copies");
    assert!(!project.exists("REVISION_LOG.md"));
}

#[test]
fn a_restart_changes_nothing_that_was_done_to_the_log_or_the_copies() {
    let snaps = "snap() { for n; do echo $n >a; ckpt snap a -m m$n; done; }; snap 1 2 3 4 5 6; echo 1 >b; ckpt snap b";
    for by_hand in [
        "mv REVISION_LOG.md old.md; echo 1 >c; ckpt snap c",
        "ckpt turn begin; echo 1 >c; ckpt turn end; mv REVISION_LOG.md ../old.md; ckpt undo",
        "sed -i '5,$d' REVISION_LOG.md; snap 7",
        "sed -i s/m3/reworded/ REVISION_LOG.md",
        "sed -i /m3/d REVISION_LOG.md",
        "sed -i 's/ |/   |/g' REVISION_LOG.md",
        "echo 1 >.snapshots/a/v1.0.0",
        "echo mine >.snapshots/a/v1.0.0; chmod 444 .snapshots/a/v1.0.0",
        "chmod -R go-rwx .snapshots/a",
    ] {
        let project = Sandbox::with(&format!("{snaps}; {by_hand}"));
        let without_own = || {
            let mut all = tree(&project.base.join("project"));
            all.retain(|path, _| !path.starts_with(".snapshots/.ckpt"));
            all
        };
        let before = without_own();
        project.sh("CKPT_TEST_BOOT=next ckpt history a; test ! -e .snapshots/.ckpt/boot").ok();
        assert_eq!(without_own(), before, "{by_hand}");
    }
}

#[test]
fn a_row_of_a_new_log_comes_back_after_a_power_cut() {
    let project = Sandbox::with(
        "for n in $(seq 80); do echo 1 >f$n; done; ckpt snap f*; echo 1 >a; ckpt snap a; mv REVISION_LOG.md old.md
        echo 2 >a; ckpt snap a; cp REVISION_LOG.md ../log; echo 3 >a; ckpt snap a -m last",
    );
    let log = project.text("REVISION_LOG.md");
    project.sh("cp ../log REVISION_LOG.md; CKPT_TEST_BOOT=next ckpt verify").ok();
    assert_eq!(project.text("REVISION_LOG.md"), log);
}

#[test]
fn an_undo_of_many_files_keeps_within_a_low_limit_on_open_files() {
    let project = Sandbox::with(
        "write() { for n in $(seq 150); do mkdir -p d$n; echo $1 >d$n/f; done; }
        write 1; ckpt turn begin; write 2; ckpt turn end",
    );
    project.sh("ulimit -n 256; ckpt undo >/dev/null; cat d*/f | uniq").ok().prints(&["1"]);
}

#[test]
fn a_repair_gets_checksums_and_modes_back_from_the_twins() {
    let project =
        Sandbox::with("echo 1 >f; chmod 750 f; ckpt snap f; rm f; : >.snapshots/f/manifest.json");
    project.sh("sed -i s/1/2/ .snapshots/f/v1.0.0; ckpt verify --repair; ckpt rollback f").ok();
    assert_eq!((project.text("f"), project.mode("f")), ("1\n".into(), 0o750));
}

/// How often `script` waits for the drive on macOS.
#[cfg(debug_assertions)]
fn waits(project: &Sandbox, script: &str) -> usize {
    project.sh(&format!("rm -f ../trace; CKPT_TEST_TRACE=$PWD/../trace {script}")).ok();
    project
        .text("../trace")
        .lines()
        .filter(|line| line.contains("Sync") || line.contains("Barrier"))
        .count()
}

#[cfg(debug_assertions)]
#[test]
fn a_first_snap_and_a_later_one_each_wait_for_the_drive_once() {
    let project = edited(&["one", "two", "three"]);
    project.write("new/folder/b.txt", "one");
    assert_eq!(
        ["a.txt", "new/folder/b.txt"].map(|file| waits(&project, &format!("ckpt snap {file}"))),
        [1, 1]
    );
}

#[cfg(debug_assertions)]
#[test]
fn many_files_wait_for_the_drive_together() {
    let project = Sandbox::with(
        "mkdir -p d{0..9}; for n in {0..999}; do echo old >d${n: -1}/$n; done; ckpt snap d0/0",
    );
    project.turn("for file in d*/*; do echo new >$file; done");
    assert!(waits(&project, "ckpt undo") <= 10);
    project.prompt("fifty files");
    project.runs("for n in {1..25}; do echo $n | tee d1/$((10 * n + 1)) >made$n; done");
    project.write("../stop", project.event("Stop", serde_json::json!({})).to_string());
    assert!(waits(&project, "ckpt hook claude <../stop") <= 10);
    assert_eq!(project.rows().len(), 52);
}

#[cfg(debug_assertions)]
#[test]
fn a_purge_takes_the_checksum_out_of_the_other_twins_records() {
    let project = Sandbox::with(
        "echo secret | tee key >f; ckpt snap key f; echo clean >f; ckpt snap f; rm key",
    );
    let before = project.read(".snapshots/f/.v1.0.1.sealed").len();
    project
        .sh("ckpt purge key --yes; rm -f .snapshots/f/v1.0.1; ckpt show f v1.0.1")
        .ok()
        .says("clean");
    assert!(project.read(".snapshots/f/.v1.0.1.sealed").len() < before / 2);
}
