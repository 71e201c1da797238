//! Checkpoints hold `.git`, and with it whatever was committed. Real git is the judge.

use crate::support::Sandbox;

const FORGET: &str =
    "git reset -q --hard main~; git reflog expire --expire=now --all; git gc -q --prune=now";

/// Turn 1 has committed `key`, and then run `script`. Also gives the id of the file's content.
fn committed_by_mistake(script: &str) -> (Sandbox, String) {
    let project = Sandbox::committed("echo 1 >a");
    project.write("key", "SECRET\n");
    let blob = project.sh("git hash-object key").ok().stdout.trim().to_owned();
    project.turn(&format!("git add key; git commit -qm oops; {script}"));
    (project, blob)
}

fn comes_back(project: &Sandbox, blob: &str) -> bool {
    project.sh("mv .git ../kept; ckpt restore .git --after 1");
    let has_it = project.sh(&format!("git cat-file -e {blob}")).code == Some(0);
    project.sh("rm -rf .git; mv ../kept .git").ok();
    has_it
}

#[test]
fn what_only_older_checkpoints_hold_goes_and_the_repository_can_still_come_back() {
    for packing in ["", "git gc -q"] {
        let (project, blob) = committed_by_mistake(packing);
        project.sh(FORGET).ok();
        assert!(comes_back(&project, &blob));
        project.ckpt("purge key --yes").ok().says("git's objects");
        assert!(!comes_back(&project, &blob), "{packing}");

        project.turn("rm -rf .git");
        project.sh("ckpt verify; ckpt undo; git fsck --strict; git log").ok().says("one");
    }
}

#[test]
fn what_git_has_only_repacked_stays_in_every_checkpoint() {
    for restore in ["restore --missing", "restore .git --before 1"] {
        let (project, _) = committed_by_mistake("");
        project.sh(&format!("{FORGET}; ckpt purge key --yes; rm -rf .git")).ok();
        project.sh(&format!("ckpt {restore}; git fsck --strict; git log")).ok().says("one");
    }
}

#[test]
fn it_fails_while_git_itself_has_the_content_and_its_hint_works() {
    for packing in ["", "git gc -q"] {
        let (project, blob) = committed_by_mistake(packing);
        project.sh("git rm -q key; git commit -qm removed").ok();
        let refusal = project.ckpt("purge key --yes --json").exits(1).says("git still has");
        assert_eq!(refusal.json()["error"]["code"], "not_purged");

        project.sh(&format!("git reset -q --hard main~; {FORGET}; ckpt purge key --yes")).ok();
        assert!(!comes_back(&project, &blob), "{packing}");
    }
}

#[test]
fn a_file_that_git_never_had_costs_none_of_its_objects() {
    let (project, blob) = committed_by_mistake("echo other >untracked");
    project.sh(&format!("{FORGET}; rm untracked")).ok();
    project.ckpt("purge untracked --yes").ok().omits("git");
    assert!(comes_back(&project, &blob));
}

#[test]
fn a_key_from_before_the_first_checkpoint_is_found_in_old_commits() {
    for (format, packing) in
        [("sha1", ""), ("sha1", "git gc -q --aggressive"), ("sha256", "git gc -q")]
    {
        let project =
            Sandbox::committed(&format!("git init -qb main --object-format={format}; seq 99 >a"));
        project.write("conf/key", "SECRET\n");
        let blob = project.sh("git hash-object conf/key").ok().stdout.trim().to_owned();
        let history = "git add .; git commit -qm oops; git rm -qr conf; git commit -qm removed";
        project.sh(&format!("{history}; {packing}")).ok();
        project.turn("echo more >>a");
        project.ckpt("purge key --yes").exits(1).omits("git still has");
        for path in ["conf", "conf/key"] {
            project.ckpt(&format!("purge {path} --yes")).exits(1).complains("git still has");
        }
        project.sh(&format!("git reset -q --hard main~; {FORGET}; ckpt purge conf/key --yes")).ok();
        assert!(!comes_back(&project, &blob), "{format} {packing}");
    }
}

#[test]
fn a_second_purge_still_knows_what_git_has_under_another_name() {
    let (project, blob) = committed_by_mistake("cp key original; git rm -q key");
    project.remove("original");
    for _ in 0..2 {
        project.ckpt("purge original --yes").exits(1).complains("git still has");
    }
    project.sh(&format!("{FORGET}; ckpt purge original --yes")).ok();
    assert!(!comes_back(&project, &blob));
}

#[test]
fn the_template_that_a_file_was_copied_from_is_no_secret() {
    let project = Sandbox::committed("echo .env >.gitignore; echo KEY= >.env.example");
    for script in ["cp .env.example .env", "echo KEY=SECRET >.env", "echo PORT= >>.env.example"] {
        project.turn(script);
    }
    project.sh("rm .env; ckpt purge .env --yes").ok().omits("example");
    assert!(!project.keeps("SECRET"));
    project.sh("ckpt undo 3; git diff --quiet").ok();
}
