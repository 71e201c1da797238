//! A kill, and an I/O error, at every boundary of every command that writes.

use std::path::Path;
use std::process::Command;

use crate::faults::{Fault, assert_no_temporary_file, copy_of};
use crate::support::{Node, Run, Sandbox, Tree};

/// With the clock stopped, the same work leaves the same bytes.
pub fn command(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.command();
    command.args(words.split_whitespace()).env("CKPT_TEST_NOW", "2026-10-07T03:45:00Z");
    command
}

/// `file` with this many copies, and edited since the last one.
pub fn with_copies(file: &str, copies: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for edit in 0..copies {
        sandbox.write(file, format!("edit {edit}\n"));
        sandbox.ckpt(&format!("snap {file}")).ok();
    }
    sandbox.write(file, "unsaved\n");
    sandbox.chmod(file, 0o755);
    sandbox
}

fn files(sandbox: &Sandbox) -> Tree {
    let mut tree = sandbox.tree();
    tree.retain(|path, node| matches!(node, Node::File(..)) && !path.ends_with("REVISION_LOG.md"));
    tree
}

fn holds(tree: &Tree, wanted: &[u8]) -> bool {
    tree.values().any(|node| matches!(node, Node::File(bytes, _) if bytes == wanted))
}

fn sorted_rows(sandbox: &Sandbox) -> Vec<String> {
    let mut rows = sandbox.rows();
    rows.sort();
    rows
}

fn manifest_of(file: &str) -> String {
    format!(".snapshots/{file}/manifest.json")
}

/// Holds `words`, interrupted anywhere, to what it does when left alone. It changes `targets`.
fn survives(start: &Sandbox, words: &str, targets: &[&str]) {
    let done = copy_of(start);
    command(&done, words).run().ok();
    let (old, new) = (files(start), files(&done));
    let is_new = |now: &Tree, path: &str| now.get(Path::new(path)) == new.get(Path::new(path));
    let is_purge = words.starts_with("purge");

    for fault in Fault::ALL {
        let run = |sandbox: &Sandbox| command(sandbox, words);
        fault.at_every_boundary(start, run, |sandbox, output| {
            let now = files(sandbox);
            for path in old.keys().chain(new.keys()) {
                assert!([old.get(path), new.get(path)].contains(&now.get(path)), "{path:?}");
            }
            for (path, node) in &old {
                let Node::File(bytes, _) = node else { continue };
                assert!(holds(&now, bytes) || !holds(&new, bytes), "{path:?} is lost");
            }
            for file in targets {
                if output.code == Some(0) || output.stdout.contains(file) && !is_purge {
                    assert!(is_new(&now, file) && is_new(&now, &manifest_of(file)), "{output:?}");
                }
            }

            // Any command finishes what got as far as the working file or the manifest.
            let verified = sandbox.ckpt("verify");
            if !is_purge && !words.starts_with("verify") {
                verified.ok();
            }
            let (now, rows) = (files(sandbox), sandbox.rows());
            for file in targets {
                let is_replaced = !is_new(&old, file) && is_new(&now, file);
                let is_recorded = is_new(&now, &manifest_of(file));
                assert!(is_recorded || !is_replaced, "{file} was replaced, with no entry");
                let added = rows[start.rows().len()..].iter().filter(|row| row.contains(file));
                assert_eq!(added.count(), usize::from(is_recorded), "{rows:#?}");
            }

            if targets.iter().any(|file| !is_new(&now, &manifest_of(file))) {
                command(sandbox, words).run().ok();
            } else {
                command(sandbox, "verify --repair").run().ok();
            }
            let mut now = files(sandbox);
            // A repair that is run again sets the manifest aside again.
            now.retain(|path, _| !path.ends_with("manifest.json.broken~"));
            assert_eq!(now, new);
            let rows = sorted_rows(sandbox).join("\n").replace("broken\\~", "broken");
            assert_eq!(rows.replace("broken~", "broken"), sorted_rows(&done).join("\n"));
            assert_no_temporary_file(sandbox);
        });
    }
}

#[test]
fn the_first_snap_of_a_project_survives() {
    survives(&with_copies("src/a.py", 0), "snap src/a.py --minor -m first", &["src/a.py"]);
}

#[test]
fn a_snap_that_prunes_survives() {
    survives(&with_copies("a.py", 5), "snap a.py", &["a.py"]);
}

#[test]
fn a_snap_of_several_files_survives() {
    let start = with_copies("a.py", 1);
    start.write("src/b.py", "b\n");
    start.write("src/c.py", "c\n");
    survives(&start, "snap a.py src", &["a.py", "src/b.py", "src/c.py"]);
}

#[test]
fn an_amend_survives() {
    survives(&with_copies("a.py", 2), "amend a.py --major -m breaks", &["a.py"]);
}

#[test]
fn a_rollback_survives() {
    survives(&with_copies("a.py", 2), "rollback a.py", &["a.py"]);
}

#[test]
fn a_rollback_that_prunes_survives() {
    survives(&with_copies("a.py", 5), "rollback a.py v1.0.0", &["a.py"]);
}

#[test]
fn a_rollback_to_absent_survives() {
    let start = Sandbox::new();
    start.ckpt("snap a.py --new").ok();
    start.write("a.py", "unsaved\n");
    survives(&start, "rollback a.py", &["a.py"]);
}

#[test]
fn a_rollback_into_a_deleted_folder_survives() {
    let start = with_copies("src/deep/a.py", 1);
    start.remove("src");
    survives(&start, "rollback src/deep/a.py", &["src/deep/a.py"]);
}

#[test]
fn a_purge_survives() {
    survives(&with_copies("src/a.py", 3), "purge src/a.py --yes", &["src/a.py"]);
}

#[test]
fn a_repair_survives() {
    let start = with_copies("a.py", 3);
    let manifest = start.text(manifest_of("a.py"));
    start.write(manifest_of("a.py"), manifest.trim_end().trim_end_matches(']'));
    survives(&start, "verify --repair", &["a.py"]);
}

#[test]
fn a_purge_of_copies_with_no_manifest_is_logged_only_once_they_are_gone() {
    let start = Sandbox::new();
    let copies = [".snapshots/a.py/v1.0.0.py", ".snapshots/a.py/v1.0.1.py"];
    copies.iter().for_each(|copy| start.write(copy, "secret\n"));
    for fault in Fault::ALL {
        let purge = |sandbox: &Sandbox| command(sandbox, "purge a.py --yes");
        fault.at_every_boundary(&start, purge, |sandbox, _| {
            sandbox.ckpt("verify").ok();
            let is_gone = !copies.iter().any(|copy| sandbox.exists(copy));
            assert_eq!(sandbox.rows().len(), usize::from(is_gone));
        });
    }
}
