//! Renames that change only the case of a name.

use crate::{Ran, Sandbox};

const FILES: &[(&str, &str)] =
    &[("README.md", "read\n"), ("src/a", "a\n"), ("src/in/b", "b\n"), ("яд", "c\n")];

/// From, to, and a file that is then edited. Names sort either way round.
const RENAMES: &[(&str, &str, Option<&str>)] = &[
    ("README.md", "Readme.md", None),
    ("README.md", "README.MD", Some("README.MD")),
    ("src", "SRC", None),
    ("src", "Src", Some("Src/in/b")),
    ("яд", "ЯД", None),
];

fn renamed(&(from, to, edited): &(&str, &str, Option<&str>)) -> Sandbox {
    let sandbox = Sandbox::with(FILES);
    sandbox.turn(|| {
        sandbox.rename(from, to);
        edited.inspect(|path| sandbox.write(path, "edited\n"));
    });
    sandbox
}

#[test]
fn a_rename_is_undone_and_redone_exactly() {
    for rename in RENAMES {
        let sandbox = renamed(rename);
        let after = sandbox.tree();
        for _ in 0..2 {
            sandbox.ok("undo");
            sandbox.holds(FILES);
            sandbox.ok("redo");
            assert_eq!(sandbox.tree(), after);
        }
    }
}

#[test]
#[cfg(debug_assertions)]
fn an_undo_that_was_killed_is_finished_under_the_right_name() {
    for rename in [&RENAMES[0], &RENAMES[1], &RENAMES[3]] {
        for boundary in 1.. {
            let sandbox = renamed(rename);
            let after = sandbox.tree();
            let fault = format!("kill:{boundary}");
            let killed = Ran::of(sandbox.command("undo 1").env("CKPT_TEST_FAULT", fault));
            if !killed.err.contains("injected fault") {
                assert!(boundary > 5, "{killed:#?}");
                break;
            }
            let finished = sandbox.ok("undo 1");
            assert!(!finished.err.contains("incomplete"), "{rename:?} {boundary} {finished:#?}");
            sandbox.holds(FILES);
            sandbox.ok("redo");
            assert_eq!(sandbox.tree(), after, "{rename:?} {boundary}");
        }
    }
}

#[test]
fn a_file_that_comes_back_does_not_overwrite_its_twin() {
    let sandbox = Sandbox::with(&[("notes", "old")]);
    sandbox.turn(|| sandbox.remove("notes"));
    sandbox.write("NOTES", "the user's");
    if !sandbox.ignores_case {
        sandbox.ok("undo");
        return sandbox.holds(&[("notes", "old"), ("NOTES", "the user's")]);
    }
    sandbox.ckpt("undo").exits(4).says("NOTES");
    sandbox.holds(&[("NOTES", "the user's")]);
    sandbox.ok("undo --force");
    sandbox.holds(&[("notes", "old")]);
    sandbox.ok("redo");
    sandbox.holds(&[("NOTES", "the user's")]);
}

#[test]
fn an_edit_after_the_rename_is_a_conflict_and_is_kept() {
    let sandbox = renamed(&RENAMES[0]);
    sandbox.write("Readme.md", "the user's");
    sandbox.ckpt("undo").exits(4);
    sandbox.ok("undo --skip-conflicts");
    let tree = sandbox.tree();
    assert_eq!(tree["Readme.md"], "the user's");
    assert_eq!(tree.contains_key("README.md"), !sandbox.ignores_case);
}

#[test]
fn a_renamed_folder_with_new_files_in_it_stays() {
    let sandbox = Sandbox::with(&[("src/in/a", "1"), ("src/gone", "2")]);
    sandbox.turn(|| {
        sandbox.rename("src", "SRC");
        sandbox.write("SRC/in/a", "edited");
        sandbox.remove("SRC/gone");
    });
    sandbox.write("SRC/mine", "3");
    let after = sandbox.tree();
    let undone = sandbox.ok("undo");
    if sandbox.ignores_case {
        undone.says("src stays spelled SRC");
        sandbox.holds(&[("SRC/in/a", "1"), ("SRC/gone", "2"), ("SRC/mine", "3")]);
    } else {
        sandbox.holds(&[("src/in/a", "1"), ("src/gone", "2"), ("SRC/mine", "3")]);
    }
    sandbox.ok("redo");
    assert_eq!(sandbox.tree(), after);
}

#[test]
fn only_takes_both_halves_of_a_rename() {
    for typed in ["README.md", "README.MD", "readme.md"] {
        let sandbox = renamed(&RENAMES[1]);
        let undone = sandbox.ok(&format!("undo --only {typed}"));
        let tree = sandbox.tree();
        let [old, new] = ["README.md", "README.MD"].map(|name| tree.contains_key(name));
        if sandbox.ignores_case {
            assert_eq!(undone.err, "");
            sandbox.holds(FILES);
        } else {
            assert_eq!((old, new), (typed == "README.md", typed != "README.MD"));
        }
    }
}

#[test]
fn restore_finds_a_file_under_its_old_name() {
    let sandbox = renamed(&RENAMES[1]);
    sandbox.ok("restore README.md --before 1");
    let tree = sandbox.tree();
    assert_eq!(tree["README.md"], "read\n");
    assert_eq!(tree.contains_key("README.MD"), !sandbox.ignores_case);
}
