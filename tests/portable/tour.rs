//! Each kind of command, once.

use std::fs;

use crate::{Sandbox, names_in};

#[test]
fn a_file_is_snapped_compared_and_rolled_back() {
    let sandbox = Sandbox::with(&[("src/é app.py", "other\n"), ("src/app.py", "x = 1\r\n")]);
    sandbox.ok("snap src").says("src/app.py").says("src/é app.py");
    sandbox.write("src/app.py", "x = 2\r\n");
    sandbox.ok("diff src/app.py").says("-x = 1").says("+x = 2");
    sandbox.ok("status").says("modified");
    sandbox.ok("rollback src/app.py");
    sandbox.holds(&[("src/é app.py", "other\n"), ("src/app.py", "x = 1\r\n")]);
    sandbox.ok("verify");
}

#[test]
fn old_copies_leave_the_window_and_the_log_only_grows() {
    let sandbox = Sandbox::with(&[]);
    let mut log = String::new();
    for round in 0..7 {
        sandbox.write("a.txt", &round.to_string());
        sandbox.ok(&format!("snap a.txt -m round-{round}"));
        let longer = fs::read_to_string(sandbox.path("REVISION_LOG.md")).unwrap();
        assert!(longer.strip_prefix(&log).unwrap().contains(&format!("round-{round}")), "{longer}");
        log = longer;
    }
    let names = names_in(&sandbox.path(".snapshots/a.txt"));
    assert_eq!(names.iter().filter(|name| name.ends_with(".txt")).count(), 5, "{names:?}");
}

#[test]
fn a_turn_is_undone_and_redone() {
    let sandbox = Sandbox::with(&[("edited", "1"), ("gone/deep/file", "2"), ("becomes", "file")]);
    let before = sandbox.tree();
    sandbox.turn(|| {
        sandbox.write("edited", "3");
        fs::remove_dir_all(sandbox.path("gone")).unwrap();
        sandbox.remove("becomes");
        sandbox.write("becomes/a/folder", "4");
    });
    let after = sandbox.tree();
    sandbox.ok("undo").says("gone/deep/file");
    assert_eq!(sandbox.tree(), before);
    sandbox.ok("redo");
    assert_eq!(sandbox.tree(), after);
    sandbox.ok("gc");
    sandbox.ok("verify");
}

#[test]
fn a_failed_run_is_undone_and_keeps_its_exit_code() {
    let sandbox = Sandbox::with(&[("kept", "1")]);
    let agent = sandbox.script(&["echo two> kept", "echo new> made", "exit 7"]);
    let ran = sandbox.ckpt(&format!("run --undo-on-failure -- {agent}")).exits(7);
    assert!(!ran.err.contains("left a process"), "{ran:#?}");
    sandbox.holds(&[("kept", "1")]);
    sandbox.ok("redo");
    assert_eq!(sandbox.tree()["made"].trim(), "new");
    sandbox.ckpt("run -- no-such-program").exits(127);
}

#[test]
fn a_run_that_times_out_is_ended() {
    let sandbox = Sandbox::with(&[]);
    let forever: &[_] = if cfg!(windows) { &[":again", "goto again"] } else { &["sleep 600"] };
    let ran = sandbox.ckpt(&format!("run --timeout 1s -- {}", sandbox.script(forever))).exits(124);
    assert!(!ran.err.contains("left a process"), "{ran:#?}");
}

#[test]
fn turns_follow_a_project_that_moved() {
    let mut sandbox = Sandbox::with(&[("file", "1")]);
    sandbox.turn(|| sandbox.write("file", "2"));
    fs::rename(&sandbox.root, sandbox.top.join("Moved")).unwrap();
    sandbox.root = sandbox.top.join("Moved");
    sandbox.ok("gc --adopt ../Project");
    sandbox.ok("undo");
    sandbox.holds(&[("file", "1")]);
}
