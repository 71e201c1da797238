//! Kills and errors at every boundary of a collection and of a purge.

use std::fs;

use crate::faults::{Fault, assert_no_temporary_file};
use crate::support::{Output, Run, Sandbox};

/// Three turns, of which the current limits keep two.
fn start() -> Sandbox {
    let project = Sandbox::new();
    project.write("key", "secret");
    project.write("a", "version 0");
    (1..=3).for_each(|turn| project.turn("a", format!("version {turn}")));
    project.remove("key");
    project.limit("keep = 2");
    project
}

fn at_every_boundary(start: &Sandbox, words: &str, check: impl Fn(&Sandbox, &Output)) {
    let command = |copy: &Sandbox| {
        copy.command().args(["gc", "--adopt"]).arg(&start.root).run().ok();
        let mut command = copy.command();
        command.args(words.split(' '));
        command
    };
    for fault in Fault::ALL {
        fault.at_every_boundary(start, command, |project, output| {
            project.ckpt("verify").ok();
            check(project, &output);
            assert_no_temporary_file(project);
        });
    }
}

#[test]
fn an_interrupted_gc_loses_no_retained_turn_and_the_next_one_finishes() {
    at_every_boundary(&start(), "gc", |project, _| {
        project.ckpt("gc").ok();
        assert_eq!((project.turns(), project.packs().len()), (vec![2, 3], 1));
        assert!(!project.stores("version 0"));
        project.ckpt("rewind 2").ok();
        assert_eq!(project.text("a"), "version 1");
    });
}

#[test]
fn an_interrupted_purge_claims_nothing_and_the_next_one_finishes() {
    at_every_boundary(&start(), "purge key --yes", |project, output| {
        assert!(output.code != Some(0) || !project.stores("secret"));
        project.ckpt("purge key --yes").ok();
        assert!(!project.stores("secret"));
        assert_eq!(fs::read(project.store().join("purged")).unwrap().len(), 32);
        project.ckpt("rewind 1").ok();
        assert_eq!(project.text("a"), "version 0");
    });
}

#[test]
fn a_failure_of_unasked_retention_does_not_fail_the_turn() {
    let project = Sandbox::new();
    project.limit("max_size = 1");
    project.turn("a", "1");
    project.sh("ckpt turn begin; echo 2 > a").ok();
    let warned = std::cell::Cell::new(false);
    at_every_boundary(&project, "turn end", |project, output| {
        if output.stderr.contains("tries again") {
            warned.set(true);
            assert_eq!(output.code, Some(0));
        }
        project.sh("ckpt turn end; ckpt undo").ok();
        assert_eq!(project.text("a"), "1");
    });
    assert!(warned.get());
}
