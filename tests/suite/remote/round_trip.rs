//! What comes back on another machine.

use bstr::ByteSlice;
use serde_json::json;

use super::machine::Remote;
use crate::support::{GIT_USER, Run, project_tree};

const PROJECT: &str = "
    mkdir -p src/empty locked node_modules/left; echo x > node_modules/left/index.js
    printf 'one\\r\\ntwo' > src/app.py; echo TOKEN=hunter2 > .env; chmod 600 .env
    printf '.env\\nnode_modules\\n*.bin\\n' > .gitignore; ln -s ../../elsewhere src/link
    echo run > run.sh; chmod 755 run.sh; echo kept > locked/file; chmod 555 locked
    echo odd > \"$(printf 'caf\\351')\"
    git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm first
    ckpt snap run.sh";

#[test]
fn a_project_comes_back_under_another_path_and_an_old_turn_is_undone_exactly() {
    let remote = Remote::new();
    let first = remote.machine(PROJECT);
    first.write_noise("model.bin", 3 << 20);
    let app = first.read("src/app.py");
    first.turn("Rework the app", "echo reworked > src/app.py; rm run.sh");
    first.turn("Add notes", "echo notes > notes.md");
    first.push();
    let mut expected = first.tree();
    expected.retain(|path, _| !path.starts_with("node_modules"));
    first.chmod("locked", 0o755);
    drop(first);

    let second = remote.machine("");
    second.remote("pull project ../other").ok().says("up to turn 2").complains("node_modules");
    let found = project_tree(&second.base.join("other"));
    assert_eq!(second.text("../other/.snapshots/.gitignore").lines().last(), Some("*"));
    assert_eq!(found.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
    assert!(found == expected);

    let there = |script: &str| second.sh(&format!("cd ../other; {script}")).ok();
    there("git fsck --strict; git log --format=%s").prints(&["first"]);
    there("ckpt verify; ckpt blame notes.md").says("Add notes");
    there("ckpt undo 1 --yes; chmod 755 locked");
    assert_eq!(second.read("../other/src/app.py"), app);
    assert_eq!(
        (second.mode("../other/run.sh"), second.text("../other/notes.md")),
        (0o755, "notes\n".into())
    );
}

#[test]
fn nothing_can_be_read_without_the_key() {
    let remote = Remote::new();
    let machine = remote.machine("echo TOKEN=hunter2 > payroll.txt");
    machine.turn("Fire everyone", "echo more >> payroll.txt");
    machine.push();
    for secret in ["hunter2", "payroll", "Fire everyone", "project"] {
        assert!(remote.holds(secret), "{secret}");
        for (name, _) in remote.objects("") {
            let bytes = remote.get(&name);
            assert!(bytes.starts_with(b"age-encryption.org/v1"), "{name}");
            assert!(!name.contains(secret) && !bytes.contains_str(secret), "{name}");
        }
    }
}

#[test]
fn files_outside_the_project_stay_on_their_machine() {
    let remote = Remote::new();
    let machine = remote.machine("echo a > a; echo PRIVATE > ../home/notes");
    let call = json!({ "tool_name": "Write", "tool_use_id": "1", "tool_input": { "file_path": machine.base.join("home/notes") } });
    machine.hook("UserPromptSubmit", json!({ "prompt": "Go" }));
    machine.hook("PreToolUse", call.clone());
    machine.write("../home/notes", "gone");
    machine.hook("PostToolUse", call);
    machine.hook("Stop", json!({}));
    machine.wait_for_background();
    machine.ckpt("turns --json").says("\"outside\"");
    assert!(remote.holds("Go") && !remote.holds("PRIVATE"));

    remote.pulled("").ckpt("undo 1 --full --yes");
    assert_eq!(machine.text("../home/notes"), "gone");
}

#[test]
fn a_push_sends_only_what_is_new_also_after_a_pull() {
    let remote = Remote::new();
    let first = remote.machine("mkdir lib; for i in $(seq 300); do echo $i > lib/$i; done");
    first.write_noise("large", 12 << 20);
    first.push();
    let objects = remote.objects("");
    assert_eq!(first.push()["bytes_sent"], 0);
    assert_eq!(remote.objects(""), objects);

    for machine in [&remote.pulled(""), &first] {
        let before = remote.size();
        machine.turn("Edit", "echo more >> lib/7");
        machine.push();
        assert!(remote.size() - before < 30_000);
    }
    assert_eq!(remote.pulled("").read("large"), first.read("large"));
}

#[test]
fn a_pack_of_many_parts_comes_back() {
    let remote = Remote::new();
    let machine = remote.machine("");
    machine.write_noise("large", 40 << 20);
    machine.push();
    assert!(remote.objects("packs").iter().any(|(_, size)| *size > 10 << 20));
    assert!(remote.pulled("").read("large") == machine.read("large"));
}

#[test]
fn a_turn_that_was_open_is_interrupted_there_and_an_undo_can_be_redone() {
    let remote = Remote::new();
    let machine = remote.machine("echo 1 > a");
    machine.turn("Two", "echo 2 > a");
    machine.ckpt("undo --yes").ok();
    machine.push();
    let pulled = remote.pulled("");
    pulled.ckpt("redo --yes").ok();
    assert_eq!(pulled.text("a"), "2\n");

    machine.sh("ckpt turn begin -m Three; echo 3 > a").ok();
    machine.push();
    let pulled = remote.pulled("");
    pulled.sh("echo mine > b; ckpt turns").says("interrupted");
    pulled.ckpt("undo --yes").ok();
    assert_eq!((pulled.text("a"), pulled.text("b")), ("1\n".into(), "mine\n".into()));
}

#[test]
fn a_pull_overwrites_nothing() {
    let remote = Remote::new();
    let machine = remote.machine("echo theirs > a");
    machine.push();
    let other = remote.machine("echo mine > a");
    other.remote("pull project .").exits(1).complains("not an empty folder");
    other.remote("pull project a").exits(1);
    other.remote("pull projetc new").exits(1).complains("it has project");
    other.remote("pull project new --id 0").exits(1).complains("with the id 0");
    other.remote("pull project new --dry-run").ok().says("would get");
    assert_eq!(other.tree().len(), 1);

    machine.remove("a");
    machine.connected("remote pull project .").run().exits(1).complains("restore --missing");
}

#[test]
fn a_linked_worktree_comes_back_without_its_link_to_the_original() {
    let remote = Remote::new();
    let machine = remote.machine(&format!(
        "{GIT_USER}; git init -q ../main; git -C ../main commit -q --allow-empty -m one
         git -C ../main worktree add -q ../project; echo 1 >a"
    ));
    machine.push();
    machine.remote("pull project ../copy").ok().complains("the copy has no git");
    assert_eq!((machine.exists("../copy/a"), machine.exists("../copy/.git")), (true, false));
}
