//! Names whose accents stand apart from their letters, as on macOS, beside the form that is typed and that git keeps.

use crate::support::Sandbox;

const APART: &str = "cafe\u{301}";
const JOINED: &str = "caf\u{e9}";

#[test]
fn a_file_that_is_gone_is_found_by_either_form() {
    for (on_disk, typed) in [(APART, JOINED), (JOINED, APART)] {
        for command in ["undo --only", "restore", "restore --missing"] {
            let project = Sandbox::with(&format!("mkdir {on_disk}; echo 1 >{on_disk}/a"));
            project.turn(&format!("rm -r {on_disk}"));
            project.ckpt(&format!("{command} {typed}/a")).ok();
            assert_eq!(project.text(format!("{on_disk}/a")), "1\n", "{command}");
        }
    }
}

#[test]
fn questions_about_it_are_answered_in_either_form() {
    for (on_disk, typed) in [(APART, JOINED), (JOINED, APART)] {
        let project = Sandbox::with(&format!("echo precious >{on_disk}"));
        project.turn(&format!("rm {on_disk}"));
        for (question, answer) in [
            ("diff --turn 1", "-precious"),
            ("diff --before 1", "-precious"),
            ("show --before 1", "precious"),
            ("turns", "1 file"),
            ("history", "deleted"),
        ] {
            project.ckpt(&format!("{question} {typed}")).ok().says(answer);
        }
    }
}

#[test]
fn where_both_forms_were_there_the_typed_one_is_meant() {
    let project = Sandbox::with(&format!("echo 1 >{APART}; echo 2 >{JOINED}"));
    project.turn("rm caf*");
    project.ckpt(&format!("undo --only {JOINED}")).ok();
    assert_eq!((project.exists(APART), project.exists(JOINED)), (false, true));
}

#[test]
fn gits_index_and_rules_have_the_joined_form() {
    let project = Sandbox::committed(&format!("echo 1 >{JOINED}.tmp"));
    let rules = format!(
        "git config core.precomposeUnicode true; printf '*.tmp\n{JOINED}.key\n' >.gitignore"
    );
    project.sh(&format!("{rules}; mv {JOINED}.tmp {APART}.tmp; echo SECRET >{APART}.key")).ok();
    project.turn("for file in caf*; do echo 2 >>$file; done");
    // What git tracks is source, whatever the rules say. What it ignores is only named.
    project.ckpt("diff --turn 1").ok().says("+2").omits("SECRET");
}
