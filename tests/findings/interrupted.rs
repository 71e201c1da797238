//! A kill, and an I/O error, at every boundary.

use std::process::Command;

use crate::diagnostics::failed_runs;
use crate::support::{Output, Run, Sandbox, tree};

const STRAY: &str = "echo once >>a; ln -s .. l";
const FOUND: [&str; 2] = ["protected a", "symlink_out_of_root l"];

/// The store is keyed by the root's path, so each run starts from a copy put back in the same place.
fn at_every_boundary(sandbox: &Sandbox, mut command: Command, check: impl Fn(Output)) {
    sandbox.sh("cd ..; mkdir -p store start; cp -a project store start").ok();
    for kind in ["kill", "error"] {
        for boundary in 1.. {
            sandbox.sh("cd ..; rm -rf project store; cp -a start/* .").ok();
            let fault = format!("{kind}:{boundary}");
            let output = command.env("CKPT_TEST_FAULT", &fault).run();
            if !output.stderr.contains("injected fault") {
                assert!(boundary > 1, "the command passed no boundary: {output:?}");
                break;
            }
            // Shown only if the test fails, where the last one is the culprit.
            println!("{fault}: {}", output.stderr.trim_end());
            assert!(!output.stderr.contains("panicked"));
            check(output);
            sandbox.ckpt("verify").ok();
            let mut paths = tree(&sandbox.base.join("store")).into_keys();
            assert_eq!(paths.find(|path| path.extension().is_some_and(|it| it == "tmp")), None);
        }
    }
}

fn ckpt(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.command();
    command.args(words.split(' '));
    command
}

#[track_caller]
fn assert_found_once(sandbox: &Sandbox) {
    let mut findings = sandbox.findings();
    assert_eq!(sandbox.rows().len(), findings.len(), "{:?}", sandbox.rows());
    findings.retain(|finding| finding != "audit_incomplete -");
    assert_eq!(findings, FOUND);
    assert_eq!(sandbox.text("a"), "once\n");
    let turn = &sandbox.turns()[0];
    assert!(turn["diagnostic"].is_string() != turn["diagnostic_note"].is_string(), "{turn}");
}

#[test]
fn a_run_that_strayed_always_ends_in_needs_human() {
    let sandbox = Sandbox::new();
    let run = sandbox.guarded("--protect a", &format!("{STRAY}; exit 3"));
    at_every_boundary(&sandbox, run, |output| {
        if !sandbox.exists("a") {
            assert_ne!(output.code, Some(0));
            return assert_eq!(sandbox.findings(), [""; 0]);
        }
        if output.code != Some(137) {
            output.exits(5).complains("finding: turn 1");
        }
        assert_found_once(&sandbox);
    });
}

#[test]
fn a_stopped_recovery_is_finished_by_the_next() {
    let sandbox = Sandbox::new();
    sandbox.abandon_run(STRAY);
    at_every_boundary(&sandbox, ckpt(&sandbox, "findings"), |_| assert_found_once(&sandbox));
}

#[test]
fn a_recovery_that_fails_never_gives_the_all_clear() {
    let sandbox = Sandbox::new();
    sandbox.abandon_run(STRAY);
    let findings = ckpt(&sandbox, "findings");
    at_every_boundary(&sandbox, findings, |output| assert_ne!(output.code, Some(0)));
}

#[test]
fn a_stopped_ack_clears_all_with_its_row_or_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("--protect a", STRAY).exits(5);
    at_every_boundary(&sandbox, ckpt(&sandbox, "ack --yes"), |output| {
        let state = (sandbox.findings().len(), sandbox.rows().len());
        assert!(state == (0, 3) || state == (2, 2) && output.code != Some(0), "{state:?}");
        sandbox.ckpt("ack --yes").ok();
        assert_eq!(sandbox.rows().len(), 3);
    });
}

#[test]
fn stopped_trimming_leaves_no_reference_to_a_missing_diff() {
    let sandbox = failed_runs(3);
    sandbox.write(".ckpt.toml", "[run]\nmax_diagnostics_size = 1500");
    at_every_boundary(&sandbox, ckpt(&sandbox, "gc"), |_| {
        for turn in sandbox.turns() {
            assert!(turn["diagnostic"].as_str().is_none_or(|path| sandbox.exists(path)));
        }
        sandbox.ckpt("gc").ok();
        assert_eq!(sandbox.saved_diffs(), ["3.diff"]);
    });
}

#[test]
fn a_stopped_purge_is_finished_by_its_repeat() {
    let sandbox = Sandbox::new();
    sandbox.run("", "echo SEC''RET | tee key copy; exit 1").exits(1);
    sandbox.sh("rm key copy").ok();
    at_every_boundary(&sandbox, ckpt(&sandbox, "purge --yes key"), |_| {
        sandbox.ckpt("purge --yes key").ok();
        sandbox.sh("grep -r SECRET $CKPT_HOME").exits(1);
    });
}
