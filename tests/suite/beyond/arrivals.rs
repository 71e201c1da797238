//! A file that a turn moved in is never left in neither place, and one that it made is removed.

use crate::support::Sandbox;

fn with_download() -> Sandbox {
    Sandbox::with("mkdir src; echo 0 | tee src/a old; echo only >~/spec; sleep 0.1")
}

#[test]
fn one_whose_origin_was_saved_goes_back_there_with_full() {
    for script in [
        "mv ~/spec .",
        "mv ~/spec doc",
        "mv ~/spec old",
        "mv ~/spec .; echo more >>spec",
        "cp ~/spec doc; rm ~/spec",
    ] {
        let s = with_download();
        let before = s.files();
        s.command_turn(&format!("{script}; echo 1 >src/a"));
        s.ckpt("undo --force").ok().complains("moved here from").complains("ckpt undo 1 --full");
        s.sh("grep -rqx only --exclude-dir=.snapshots .; grep -qx 0 src/a").ok();
        s.ckpt("undo --full").ok();
        assert_eq!((s.files(), s.text("../home/spec")), (before, "only\n".into()), "{script}");
    }
}

#[test]
#[ignore = "needs birth times"]
fn one_from_a_place_that_is_not_held_stays_whatever_is_done_to_it_then() {
    for later in ["true", "echo more >>spec", "sed -i 1aMore spec", "mv spec src/spec"] {
        let s = with_download();
        s.sh("echo 'mv ~/spec .' >../fetch").ok();
        s.turn(&format!(". ../fetch; ckpt turn step; {later}; echo 1 >made"));
        s.ckpt("undo").ok().complains("left as the only copy");
        s.sh("grep -rqx only .; test ! -e made").ok();
    }
}

#[test]
#[ignore = "needs birth times"]
fn one_that_has_replaced_a_file_is_a_conflict() {
    let s = with_download();
    s.turn("mv ~/spec old");
    s.ckpt("undo").exits(4).complains("the only copy");
    s.ckpt("undo --force").ok();
    assert_eq!(s.text("old"), "0\n");
}

#[test]
fn what_only_looks_old_is_removed() {
    for script in [
        "cp -al src backup",
        "ln ~/spec spec",
        "cp -p ~/spec spec",
        "cp -p ~/spec old",
        "mv old new; echo more >>new",
    ] {
        let s = with_download();
        let before = s.files();
        s.turn(script);
        assert_eq!((&*s.ckpt("undo").ok().stderr, s.files()), ("", before), "{script}");
    }
}

#[test]
#[ignore = "needs birth times"]
fn its_last_name_stays_however_it_came_by_that() {
    for calls in [
        &["mv ~/spec a; ln a b"][..],
        &["ln ~/spec a", "rm ~/spec"],
        &["echo late >~/late; sleep 0.1", "mv ~/late a"],
    ] {
        let s = with_download();
        s.prompt("fetch");
        calls.iter().for_each(|call| s.pretends("./task", call));
        s.runs("echo 1 >made");
        s.stop();
        s.ckpt("undo").ok().complains("left as the only copy: a");
        assert_eq!(
            ["a", "b", "made"].map(|path| s.exists(path)),
            [true, false, false],
            "{calls:?}"
        );
        s.ckpt("turns").says("partly undone");
        s.ckpt("undo").ok().says("nothing to undo");
        s.sh("ckpt undo 1 --force; test ! -e a").ok();
    }
}

#[test]
fn a_file_that_the_user_made_before_the_first_call_was_not_moved_in() {
    let s = Sandbox::new();
    s.prompt("edit");
    s.sh("echo mine >a; sleep 0.1").ok();
    s.runs("echo agent >>a");
    s.stop();
    s.ckpt("undo").ok();
    assert_eq!(s.text("a"), "mine\n");
}

#[test]
#[ignore = "needs birth times"]
fn a_repository_that_was_moved_in_stays_whole() {
    let s = Sandbox::with(
        "git init -q ~/lib; cd ~/lib; echo 1 >f; git add f; git -c user.name=a -c user.email=a@b commit -qm one; sleep 0.1",
    );
    s.turn("mv ~/lib .; echo 1 >made");
    s.ckpt("undo --full").ok().complains("left as the only copy: lib/f, lib/.git");
    s.sh("test ! -e made; cd lib; git fsck --strict; git log").ok().says("one");
}

#[test]
fn a_temporary_file_that_a_later_call_moves_in_is_the_turns_own() {
    let s = with_download();
    let before = s.files();
    s.prompt("one");
    s.runs("echo 1 >~/a; echo 2 >~/b; sleep 0.1");
    s.runs("mv ~/a old; mv ~/b made");
    s.stop();
    s.ckpt("undo").ok().omits("only copy");
    assert_eq!(s.files(), before);
}
