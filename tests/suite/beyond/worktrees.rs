//! Worktrees that come and go, and what is another worktree's.

use super::REF_FORMATS;
use crate::support::Sandbox;
use crate::support::host::shell;

#[test]
#[ignore = "needs git 2.45"]
fn a_removed_worktree_comes_back_as_a_working_one_with_its_detached_commit() {
    for format in REF_FORMATS {
        for place in [".claude/worktrees/x", "../x"] {
            let given = format!(
                "git worktree add -q --detach {place}; cd {place}
                 echo 1 >a; git commit -qam detached; echo staged >b; git add b; echo wip >a"
            );
            let s = Sandbox::in_memory().with_repository(format, ".claude/", &given);
            let state = || {
                s.output_of(&format!(
                    "git worktree list; cd {place}; git fsck >&2; git status -s; git log; cat a"
                ))
            };
            let before = state();
            let told = s.command_turn(&format!(
                "git worktree remove --force {place}; git gc -q --prune=now"
            ));
            assert!(told.contains("ckpt undo"), "{told}");
            s.ckpt("undo --full").ok();
            assert_eq!(state(), before, "{format} {place}");
            s.ckpt("redo").ok();
            assert_eq!(s.output_of("git fsck >&2; git worktree list | wc -l"), "1");
        }
    }
}

#[test]
#[ignore = "needs git 2.45"]
fn what_another_worktree_does_meanwhile_or_since_is_not_the_turns() {
    let theirs = "(cd ../theirs; git commit -q --allow-empty -m theirs; git switch -qc more
                   git commit -q --allow-empty -m more; git switch -q --detach; git switch -q theirs
                   echo idea >a; git stash -q)";
    for format in REF_FORMATS {
        for (meanwhile, since) in [(theirs, "true"), ("true", theirs)] {
            let s = Sandbox::in_memory().with_repository(
                format,
                "x",
                "git worktree add -qb theirs ../theirs",
            );
            s.command_turn(&format!("{meanwhile}; git commit -q --allow-empty -m ours"));
            s.sh(since).ok();
            s.ckpt("undo --full").ok();
            let log = "git fsck >&2; git log --no-walk=unsorted --format=%s main theirs more; git show stash:a";
            assert_eq!(s.output_of(log), "first\ntheirs\nmore\nidea", "{format}");
        }
    }
}

#[test]
fn a_branch_that_another_worktree_has_checked_out_since_is_not_moved_under_it() {
    let s = Sandbox::repository("x", "");
    s.command_turn("git branch idea");
    s.sh("git worktree add -q ../theirs idea").ok();
    s.ckpt("undo 1 --full --force").exits(4).complains("another worktree has checked out");
    s.sh("git -C ../theirs log -1").ok();
}

#[test]
fn what_a_call_in_another_worktree_does_to_shared_refs_is_that_calls() {
    let mut s = Sandbox::repository("x", "git branch old; git worktree add -qb ours ../ours");
    let [theirs, ours] = [s.root.clone(), s.base.join("ours")];
    s.root = ours.clone();
    let mut call = shell("long");
    call["session_id"] = "ours".into();
    s.claude("UserPromptSubmit", call.clone());
    s.claude("PreToolUse", call.clone());
    s.root = theirs;
    s.command_turn("git tag v1; git branch keep; git branch -qD old; git remote add up ../x");
    s.root = ours;
    s.sh("echo 1 >a; git commit -qam ours").ok();
    s.claude("PostToolUse", call.clone());
    s.claude("Stop", call);
    s.sh("git -C ../project tag later").ok();
    s.ckpt("undo --full").ok();
    assert_eq!(
        s.output_of("git log --format=%s; git branch --list keep old; git tag; git remote"),
        "first\n  keep\nlater\nv1\nup"
    );
}

#[test]
fn a_worktree_comes_back_with_the_objects_that_were_pruned_since() {
    let s = Sandbox::repository(
        ".wt/",
        "git worktree add -q --detach .wt/x; cd .wt/x; echo 1 >a; git commit -qam detached",
    );
    s.command_turn("git worktree remove .wt/x");
    s.sh("git gc -q --prune=now").ok();
    s.ckpt("undo").ok();
    s.sh("git fsck >&2; git -C .wt/x show HEAD:a").ok().prints(&["1"]);
}

#[test]
fn one_that_was_gutted_is_mended() {
    let s = Sandbox::repository("x", "git worktree add -qb theirs ../theirs");
    assert!(s.command_turn("rm .git/worktrees/theirs/HEAD").contains("worktree theirs"));
    s.ckpt("undo").ok();
    s.sh("git -C ../theirs branch --show-current").ok().prints(&["theirs"]);
}

#[test]
fn two_working_trees_never_come_to_share_a_head() {
    for (script, since) in [
        ("git worktree remove --force .wt/x", "git worktree add -qb other ../x"),
        ("git worktree move .wt/x .wt/y", "true"),
    ] {
        let s = Sandbox::repository(".wt/", "git worktree add -qb wt .wt/x; echo wip >.wt/x/a");
        s.command_turn(script);
        s.sh(since).ok();
        s.ckpt("undo --force").exits(4).complains("git worktree move");
        s.ckpt("undo --skip-conflicts");
        assert!(s.text(".wt/x/a") == "wip\n" && !s.exists(".wt/x/.git"), "{script}");
    }
}

#[test]
fn a_restore_says_so_if_the_folder_is_no_worktree_any_more() {
    let mut s = Sandbox::repository("x", "git worktree add -qb w ../w");
    let main = std::mem::replace(&mut s.root, s.base.join("w"));
    s.command_turn("echo 1 >b");
    s.root = main;
    let restore = s.sh("git worktree remove --force ../w; ckpt --root ../w restore --missing");
    restore.ok().complains("git no longer has this worktree");
}

#[test]
fn one_that_is_removed_by_its_name_is_saved_first() {
    let s = Sandbox::committed("echo 1 >a");
    s.sh("git worktree add -q ../topic; echo unsaved >../topic/a").ok();
    s.command_turn("git worktree remove --force topic");
    s.ckpt("undo --full").ok();
    assert_eq!(s.text("../topic/a"), "unsaved\n");
}
