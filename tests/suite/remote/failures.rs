//! Commands that are cut off, and objects that are damaged.

use super::machine::{Machine, Remote, object_holds};
use crate::support::faults::{Fault, assert_no_temporary_file};
use crate::support::{Node, Output, Run, tree, wine};

/// Runs `words` with each fault at each boundary. The remote is a folder in the sandbox, so that it is
/// put back with the rest.
fn sweep(start: &str, words: &str, check: impl Fn(&Machine, Output)) {
    let mut machine = Remote::on(None).machine("");
    machine.variables.push(("CKPT_REMOTE", wine::url_of(&machine.base.join("remote"))));
    machine.program("bash").args(["-ec", start]).envs(machine.variables.clone()).run().ok();
    machine.wait_for_background();
    for fault in Fault::ALL {
        fault.sweep(&machine, |_| machine.connected(words), |_, output| check(&machine, output));
    }
}

#[track_caller]
fn pull(machine: &Machine, folder: &str) -> String {
    machine.remote(&format!("pull project ../{folder}")).ok();
    machine.ckpt(&format!("--root ../{folder} verify")).ok();
    machine.text(format!("../{folder}/a"))
}

#[test]
fn a_push_that_is_cut_off_leaves_the_last_one_whole_and_resumes() {
    sweep("echo old > a; ckpt remote push; echo new > a", "remote push", |machine, output| {
        let found = pull(machine, "before");
        assert!(found == "new\n" || found == "old\n" && output.code != Some(0));
        machine.push();
        assert_eq!((pull(machine, "after"), machine.ids().len()), ("new\n".into(), 1));
        assert_no_temporary_file(machine);
    });
}

#[test]
fn a_purge_that_is_cut_off_is_finished_by_the_next() {
    let start = "echo 1 > a; echo SECRET > key; ckpt remote push; rm key";
    sweep(start, "purge key --yes", |machine, _| {
        assert_eq!(pull(machine, "before"), "1\n");
        machine.connected("purge key --yes").run();
        assert_eq!(pull(machine, "after"), "1\n");
        assert!(!machine.exists("../after/key"));
        let (_, key) = machine.variables.iter().find(|(name, _)| *name == "CKPT_KEY").unwrap();
        for (path, node) in tree(&machine.base.join("remote/packs")) {
            let has_it = matches!(node, Node::File(pack, _) if object_holds(key, &pack, "SECRET"));
            assert!(!has_it, "{} was not purged", path.display());
        }
    });
}

#[test]
fn a_pull_that_is_cut_off_leaves_no_part_of_a_file_and_can_be_repeated() {
    let start = "mkdir d; echo 1 > a; echo 2 > d/b; ln -s a l; ckpt remote push";
    sweep(start, "remote pull project ../new", |machine, output| {
        let (new, expected) = (machine.base.join("new"), machine.tree());
        let mut found = if new.exists() { tree(&new) } else { Default::default() };
        let is_over = found == expected;
        assert!(is_over || output.code != Some(0));
        found.retain(|path, _| !path.to_string_lossy().starts_with(".ckpt-"));
        assert!(found.iter().all(|(path, node)| expected.get(path) == Some(node)), "{found:?}");
        if !is_over {
            pull(machine, "new");
        }
        assert_eq!(tree(&new), expected);
    });
}

#[test]
fn damage_to_any_object_is_named_and_nothing_wrong_comes_back() {
    let remote = Remote::new();
    let machine = remote.machine("echo 1 > a");
    machine.push();
    machine.turn("Add", "echo 2 > b");
    machine.push();
    for (name, _) in remote.objects("") {
        let whole = remote.get(&name);
        let flipped = |at: usize| {
            let mut bytes = whole.clone();
            bytes[at] ^= 1;
            bytes
        };
        let cut = |length: usize| whole[..length].to_vec();
        for damaged in [flipped(40), flipped(whole.len() - 20), cut(whole.len() - 1), cut(0)] {
            remote.put(&name, damaged);
            let other = remote.machine("");
            other.remote("pull project .").exits(1).complains(&format!("{name} is damaged"));
            let mut found = other.tree();
            found.retain(|path, _| !path.starts_with(".ckpt-unfinished-pull"));
            assert!(found.iter().all(|(path, node)| machine.tree().get(path) == Some(node)));
        }
        remote.put(&name, whole);
    }
}

#[test]
fn a_pack_that_is_lost_costs_only_its_files_and_the_next_push_sends_it_again() {
    let remote = Remote::new();
    let machine = remote.machine("echo 1 > old; mkdir folder; echo 3 > folder/old");
    machine.push();
    machine.turn("Add", "echo 2 > new");
    machine.push();
    remote.remove(&remote.objects("packs")[0].0);
    let other = remote.machine("");
    other
        .remote("pull project .")
        .exits(1)
        .complains("old: not brought back")
        .complains("folder: not brought back in full");
    assert_eq!(other.text("new"), "2\n");

    machine.connected("status").run().says("it had every turn at the last push");
    machine.push();
    assert_eq!(remote.pulled("").tree(), machine.tree());
}

#[test]
#[ignore = "needs strace"]
fn a_folder_with_no_hard_links_takes_a_first_push() {
    let remote = Remote::on(None);
    let machine = remote.machine("echo 1 > a; chmod 750 .");
    // This is exFAT's answer.
    let push =
        "strace -fqq -e trace=link,linkat -e inject=link,linkat:error=EPERM ckpt remote push";
    let mut script = machine.program("sh");
    script.args(["-c", push]).envs(machine.variables.clone()).run().ok().complains("INJECTED");
    let pulled = remote.pulled("");
    assert_eq!((pulled.text("a"), pulled.mode(".")), ("1\n".into(), 0o750));
}

#[test]
fn damage_here_is_not_pushed() {
    let remote = Remote::new();
    let machine = remote.machine("echo 1 > a");
    machine.push();
    let packs = tree(&machine.store().join("packs"));
    machine.turn("Edit", "echo 2 > a; ckpt turn step; echo 3 > a");
    for pack in tree(&machine.store().join("packs")).keys().filter(|it| !packs.contains_key(*it)) {
        machine.write(machine.store().join("packs").join(pack), "damaged");
    }
    machine.remote("push").exits(1).complains("ckpt verify");
    assert_eq!(remote.pulled("").text("a"), "1\n");
    machine.ckpt("verify --repair");
    machine.push();
    assert_eq!(remote.pulled("").text("a"), "3\n");
}

#[test]
fn a_key_that_is_wrong_cut_short_or_missing_is_named() {
    let remote = Remote::new();
    remote.machine("echo 1 > a").push();
    let objects = remote.objects("");
    for (key, cause) in
        [(&*Remote::on(None).key, "wrong key"), (&remote.key[..50], "whole key"), ("", "no key")]
    {
        let mut other = remote.machine("");
        other.variables.push(("CKPT_KEY", key.to_owned()));
        for words in ["pull project ../new", "list", "push", "prune"] {
            other.fails_with(words, "bad_key", cause);
        }
        assert!(!other.exists("../new"));
    }
    assert_eq!(remote.objects(""), objects);
}
