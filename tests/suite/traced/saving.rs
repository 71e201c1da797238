//! What a traced command changes is saved first, wherever it lies.

use super::GIVEN;
use crate::support::{Run, Sandbox, tree};

#[track_caller]
fn goes_back_and_forth(given: &str, script: &str) {
    let sandbox = Sandbox::with(&format!("{GIVEN}\n{given}"));
    let before = sandbox.everything();
    sandbox.watched(script).omits("warning");
    let after = sandbox.everything();
    assert_ne!(after, before, "{script}");
    sandbox.ckpt("undo --full").ok().omits("warning");
    assert_eq!(sandbox.everything(), before, "{script}");
    sandbox.ckpt("redo").ok();
    assert_eq!(sandbox.everything(), after, "{script}");
    sandbox.sh("ckpt gc; ckpt verify; test ! -e ../store/project_*/traces").ok();
}

#[test]
#[ignore = "needs Python"]
fn each_way_of_changing_a_file_is_taken_back() {
    for script in [
        "rm -r ../out/* src",
        "echo x >../out/a; echo y >>../out/b; truncate -s 1 ../out/d/c",
        "chmod 600 ../out/a; chmod 700 ../out/d; echo x >../out/a",
        "sed -i s/a/x/ ../out/a; mv ../out/b ../out/d/c",
        "mv ../out/d ../out/e; echo x >../out/e/c; mkdir -p ../out/d/f",
        "mv ../out/d .; mv src ../out",
        "ln -s a ../out/l; ln ../out/a ../out/h; echo x >../out/l",
        "ln ../out/a ../out/h; mv ../out/h ../out/i; echo x >../out/i",
        "cd ../out/d; echo x >../../out/./a; rm $PWD/c; rmdir ../d/",
        "exec 3<../out/a; echo x >/dev/fd/3; exec 4<../out; rm /proc/self/fd/4/b",
        "env -i python3 -c 'import shutil; shutil.rmtree(\"../out/d\"); shutil.copy2(\"a\", \"../out/b\")'",
        "mv ../out/a ../out/a.log; mv ../out/a.log ../out/a.log.1",
    ] {
        goes_back_and_forth("", script);
    }
}

#[test]
fn a_path_is_followed_through_symlinks_and_hard_links() {
    goes_back_and_forth("ln -s $PWD/../out far; ln -s far/d near", "rm near/c; echo x >far/a");
    goes_back_and_forth("ln ../out/a ../out/h", "rm ../out/a; echo x >../out/h");
    goes_back_and_forth("ln a ../out/h", "echo x >../out/h");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_sandbox_may_have_other_names_for_the_same_files() {
    let inside = "mount --bind ../out/d src; ln -s $PWD/src l; echo x >l/c; mount -t tmpfs t ../out; echo x >../out/a";
    goes_back_and_forth("", &format!("unshare -rm sh -ec '{inside}'"));
}

#[test]
fn a_plain_undo_leaves_the_outside_and_names_it() {
    let sandbox = Sandbox::with(GIVEN);
    sandbox.watched("rm a ../out/a ../out/b");
    sandbox.ckpt("undo").ok().complains("not taken back without --full").omits("author");
    assert!(sandbox.exists("a") && !sandbox.exists("../out/a"));
    sandbox.ckpt("undo 1 --full --only ../out/a").ok();
    assert!(sandbox.exists("../out/a") && !sandbox.exists("../out/b"));
    sandbox.ckpt("restore --missing ../out/b").ok();
    assert_eq!(sandbox.text("../out/b"), "../out/b\n");
}

#[test]
fn what_the_user_made_since_the_last_checkpoint_comes_back() {
    let sandbox = Sandbox::with(&format!("{GIVEN}; echo data >.gitignore; mkdir data"));
    sandbox
        .watched("user 'echo mine >a; mkdir new; echo mine | tee new/f >data/f'; rm -r a new data");
    sandbox.ckpt("undo").ok();
    assert_eq!(["a", "new/f", "data/f"].map(|file| sandbox.text(file)), ["mine\n"; 3]);
}

#[test]
fn a_hosts_state_caches_and_scratch_are_left_out_in_silence() {
    let sandbox = Sandbox::with(&format!("{GIVEN}; echo 1 >../out/server.log"));
    sandbox.watched(
        "mkdir -p ~/.claude ~/.cache/pip ~/.local/share/opencode; touch ~/.claude/a ~/.claude.json ~/.cache/pip/a
         echo x >>~/.bash_history; echo x >>../out/server.log; d=$(mktemp -d); echo x >$d/f; echo $d >a",
    );
    sandbox.sh("rm -r $(cat a)").ok();
    assert_eq!(
        (sandbox.story(), sandbox.story_outside()),
        (vec!["done: a".into()], vec![String::new()])
    );
    sandbox.ckpt("undo --full").ok().omits("warning");
}

#[test]
fn what_is_rebuildable_is_named_and_never_removed_as_the_only_copy() {
    let sandbox = Sandbox::with(&format!(
        "{GIVEN}; mkdir ../out/build ../out/dist; echo 1 | tee ../out/build/f >../out/dist/f"
    ));
    sandbox.watched("rm -r a ../out/build; mv ../out/dist ../out/old");
    sandbox
        .ckpt("undo --full")
        .ok()
        .complains("not taken back")
        .complains("out/build")
        .complains("out/old");
    assert_eq!(sandbox.text("../out/old/f"), "1\n");

    sandbox.sh("mkdir -p ../out/build ~/.claude/skills; echo only >~/.claude/skills/f").ok();
    for (script, named) in
        [("rmdir ../out/build", "out/build"), ("mv ~/.claude/skills ../out", "out/skills")]
    {
        sandbox.watched(script);
        sandbox.ckpt("undo --full").ok().complains("not taken back").complains(named);
    }
    assert_eq!(sandbox.text("../out/skills/f"), "only\n");
}

#[test]
#[ignore = "needs sqlite3"]
fn a_database_outside_goes_back_whole_and_a_query_is_no_change() {
    let sandbox = Sandbox::with(&format!(
        "{GIVEN}; sqlite3 ../out/db 'pragma journal_mode=wal; create table t(x); insert into t values(1)'; sleep 0.1"
    ));
    sandbox.watched("sqlite3 ../out/db 'select * from t'");
    assert!(sandbox.turns().is_empty());
    sandbox.watched("sqlite3 ../out/db 'delete from t'");
    sandbox.ckpt("undo --full").ok();
    sandbox.sh("sqlite3 ../out/db 'select * from t'").prints(&["1"]);
}

#[test]
fn another_repository_loses_no_object() {
    let sandbox = Sandbox::committed(&format!(
        "{GIVEN}; cd ../out; git init -qb main; git add -A; git commit -qm one; cd ../project"
    ));
    sandbox.watched("cd ../out; git checkout -qb build/x; echo x >a; git commit -qam two");
    sandbox.sh("git -C ../out branch mine; ckpt undo --full").ok();
    sandbox
        .sh("cd ../out; git fsck --strict; git status --short; git branch --format '%(refname:short) %(subject)'")
        .prints(&["main one", "mine two"]);

    let before = sandbox.everything();
    sandbox.watched("git clone -q ../out ../out/clone");
    sandbox.ckpt("undo --full").ok();
    assert_eq!(sandbox.everything(), before);
}

#[cfg(debug_assertions)]
#[test]
fn what_is_too_large_to_wait_for_is_deposited() {
    let sandbox = Sandbox::with(GIVEN);
    let before = sandbox.everything();
    sandbox
        .tracing("watch", "rm ../out/a; echo x >../out/b")
        .env("CKPT_TEST_HOOK_DATA", "0")
        .run()
        .ok();
    sandbox.ckpt("undo --full").ok();
    assert_eq!(sandbox.everything(), before);
    sandbox.wait_for_background();
}

#[test]
fn a_file_that_stays_open_across_checkpoints_goes_back_to_before_them() {
    let sandbox = Sandbox::with(GIVEN);
    let before = sandbox.everything();
    sandbox.watched("exec 3>a 4>../out/a; for n in 1 2 3; do user 'ckpt turn begin; ckpt turn end'; echo $n >&3; echo $n >&4; done");
    sandbox.ckpt("rewind 1 --full").ok();
    assert_eq!(sandbox.everything(), before);
}

#[test]
fn a_file_that_is_written_long_after_it_was_opened_goes_back() {
    goes_back_and_forth(
        "",
        "exec 3<>../out/a; user 'ckpt turn begin; ckpt turn end; ckpt gc'; echo xx >&3",
    );
}

#[test]
fn a_folder_that_keeps_its_owner_out_gets_its_mode_back() {
    let sandbox = Sandbox::unprivileged();
    sandbox.sh(GIVEN).ok();
    let before = sandbox.everything();
    sandbox.watched("chmod 0 ../out/d");
    sandbox.ckpt("undo --full").ok();
    assert_eq!(sandbox.everything(), before);
}

#[test]
fn a_purge_reaches_what_the_tracer_has_kept() {
    let sandbox = Sandbox::with(&format!("{GIVEN}; echo hunter2 >../out/key"));
    sandbox
        .watched("rm ../out/key; user 'ckpt purge ../out/key --yes; ! grep -r hunter2 ../store'");
    assert!(!sandbox.keeps("hunter2"));

    sandbox.sh("echo hunter3 >../out/open").ok();
    sandbox.watched("exec 3<>../out/open; user 'ckpt turn begin; ckpt turn end; ckpt purge ../out/open --yes; ckpt verify'");
    sandbox.ckpt("verify").ok();
}

#[test]
fn root_gives_a_file_outside_back_to_its_owner() {
    let sandbox = Sandbox::with(GIVEN);
    // Only root can give a file away.
    let owner =
        sandbox.sh("chown 1234:1234 ../out/a 2>/dev/null || true; stat -c %u:%g ../out/a").stdout;
    sandbox.watched("rm ../out/a");
    sandbox.sh("ckpt undo --full >&2; stat -c %u:%g ../out/a").prints(&[owner.trim()]);
    assert_eq!(tree(&sandbox.base.join("out")).len(), 4);
}

#[test]
fn what_the_user_adds_to_a_file_that_was_moved_or_spared_is_not_called_torn() {
    let sandbox = Sandbox::with(GIVEN);
    sandbox.watched(
        "mv ../out/d ../out/e; rmdir ../out/a || true; user 'echo mine | tee -a ../out/e/c >>../out/a'",
    );
    sandbox.ckpt("undo --full --force").ok().omits("torn");
    sandbox.sh("cat ../out/d/c ../out/a").prints(&["../out/d/c", "mine", "../out/a", "mine"]);
}

#[test]
fn a_mode_that_hides_a_change_outside_goes_back_with_it() {
    for script in [
        "echo x >../out/d/c; echo x >../out/d/new; chmod 0 ../out/d",
        "echo x >../out/d/c; chmod 0 ../out/d/c ../out/d ../out",
        "echo x >../out/d/c; echo x >../out/d/new; user true; chmod 0 ../out/d",
        "chmod 0 ../out/a",
    ] {
        let sandbox = Sandbox::unprivileged();
        sandbox.sh(GIVEN).ok();
        let before = sandbox.everything();
        sandbox.watched(script);
        sandbox.ckpt("undo --full").ok().omits("warning");
        assert_eq!(sandbox.everything(), before, "{script}");
        sandbox.ckpt("redo").ok();
        sandbox.sh("! cat ../out/a ../out/d/c").ok();
        sandbox.ckpt("undo --full").ok();
        assert_eq!(sandbox.everything(), before, "{script}");
    }
}
