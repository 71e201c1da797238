//! Naming a state, comparing two, and committing a turn.

use crate::support::Sandbox;

/// Turn 1 writes `A` and is undone, turn 2 writes `B`, and the user then writes `C`.
fn two_attempts() -> Sandbox {
    let sandbox = Sandbox::with("echo start >f");
    sandbox.turn("echo A >f");
    sandbox.ckpt("undo").ok();
    sandbox.turn("echo B >f");
    sandbox.write("f", "C\n");
    sandbox
}

#[test]
fn a_moment_means_the_same_on_each_command() {
    let sandbox = two_attempts();
    let table = [
        ("--before 1", "start"),
        ("--after 1", "A"),
        ("--before u1", "A"),
        ("--after u1", "start"),
        ("--after last", "B"),
    ];
    for (moment, text) in table {
        let script = format!(
            "ckpt show f {moment}; ckpt diff {moment} | tail -n 2; rm -rf ../fork; ckpt fork {moment} ../fork >&2; cat ../fork/f
             ckpt restore f {moment} >&2; cat f; echo C >f"
        );
        sandbox.sh(&script).ok().prints(&[text, &format!("-{text}"), "+C", text, text]);
    }
    sandbox.ckpt("show f --before 1 --after 1").exits(2).complains("only one");
}

#[test]
fn two_moments_are_compared_in_the_order_in_which_they_are_given() {
    let sandbox = two_attempts();
    for (moments, lines) in [
        ("--after 1 --after 2", ["-A", "+B"]),
        ("--after 2 --after 1", ["-B", "+A"]),
        ("--after 1 --before 1", ["-A", "+start"]),
        ("f --before 2 --after 2", ["-start", "+B"]),
    ] {
        sandbox.sh(&format!("ckpt diff {moments} | tail -n 2")).prints(&lines);
    }
    sandbox.ckpt("diff --before 1 --before 2").ok().complains("no changes");
    sandbox.ckpt("diff --after 1 --after 2 --before 1").exits(2).complains("not more");
    sandbox.ckpt("diff --after 1 --turn 2").exits(2);
}

#[test]
fn a_turn_or_a_range_is_staged_by_git_apply() {
    let scripts = [
        r#"mv old 'dir/new "name"'; chmod +x tool; chmod 600 dir/kept; sed -i 2s/.*/two/ f; : >empty; rm blank"#,
        r"mv tool dir/tool; printf 'no end' >>dir/tool; printf 'a\r\nb\r\n' >crlf; ln -s f link; echo é >é",
        "rm -r dir; echo file >dir; chmod +x empty; rm link; mv f link; rm crlf; mkdir crlf; echo x >crlf/x",
    ];
    for ranges in [&["1", "2", "3"][..], &["1..2", "3"], &["1..3"]] {
        let sandbox = Sandbox::committed(
            "mkdir dir; seq 9 | tee f old tool >dir/kept; : >blank; echo REVISION_LOG.md >.gitignore",
        );
        let mut trees = Vec::new();
        for script in scripts {
            sandbox.turn(script);
            trees.push(
                sandbox
                    .sh("export GIT_INDEX_FILE=../index; git add -A; git write-tree")
                    .ok()
                    .stdout,
            );
        }
        sandbox.write("mine", "not the agent's\n");
        for range in ranges {
            let staged = sandbox
                .sh(&format!("ckpt diff --turn {range} | git apply --cached; git write-tree"))
                .ok();
            let last: usize = range[range.len() - 1..].parse().unwrap();
            assert_eq!(staged.stdout, trees[last - 1], "{range}");
        }
    }
}

#[test]
fn a_summary_calls_no_text_binary_and_leaves_out_the_log() {
    let sandbox =
        Sandbox::with("git init -q; echo notes.txt >.gitignore; echo 0 | tee a >notes.txt");
    sandbox.turn("echo 1 | tee a >notes.txt");
    sandbox.sh("ckpt snap a").ok();
    sandbox.ckpt("diff --after 1 --before 1 --stat").prints(&["a +1 -1", "notes.txt (changed)"]);
    sandbox.ckpt("diff --before 1 --stat").prints(&["a +1 -1", "notes.txt (changed)"]);
}
