//! Names typed in another case than the disk has them in.

use std::fs;

use crate::{Ran, Sandbox, names_in};

#[test]
fn reserved_names_are_reserved_in_any_case() {
    let own = [".GIT/config", "sub/.Snapshots/x", "revision_log.md"];
    let sandbox = Sandbox::with(&own.map(|path| (path, "1")));
    for path in own {
        sandbox.ckpt(&format!("snap --force {path}")).exits(3);
    }
    sandbox.turn(|| own.iter().chain(&["plain"]).for_each(|path| sandbox.write(path, "2")));
    sandbox.ok("undo");
    assert!(!sandbox.path("plain").exists());
    for path in own {
        assert!(fs::read_to_string(sandbox.path(path)).unwrap().starts_with('2'), "{path}");
    }
}

#[test]
fn a_file_has_one_bucket_and_keeps_its_name() {
    let sandbox = Sandbox::with(&[("Docs/README.md", "1")]);
    let first = sandbox.ckpt("snap docs/Readme.MD");
    if !sandbox.ignores_case {
        first.exits(1).says("no such file");
        return;
    }
    first.exits(0).says("Docs/README.md");
    sandbox.write("Docs/README.md", "2");
    sandbox.ok("snap DOCS/readme.md");
    sandbox.write("Docs/README.md", "3");
    sandbox.ok("rollback docs/readme.md");
    sandbox.holds(&[("Docs/README.md", "2")]);
    assert_eq!(names_in(&sandbox.path(".snapshots/Docs")), ["README.md"]);

    sandbox.remove("Docs/README.md");
    sandbox.ok("rollback docs/readme.md v1.0.0");
    sandbox.holds(&[("Docs/README.md", "1")]);
    sandbox.ok("verify");
}

#[test]
fn a_rollback_does_not_take_back_a_rename() {
    for typed in [".", "README.md"] {
        let sandbox = Sandbox::with(&[("README.md", "1")]);
        sandbox.ok("snap README.md");
        sandbox.rename("README.md", "Readme.MD");
        sandbox.write("Readme.MD", "2");
        sandbox.ok(&format!("rollback {typed}"));
        match sandbox.ignores_case {
            true => sandbox.holds(&[("Readme.MD", "1")]),
            false => sandbox.holds(&[("README.md", "1"), ("Readme.MD", "2")]),
        }
        sandbox.ok("verify");
    }
}

#[test]
fn touch_saves_an_ignored_file() {
    let no_data = (".ckpt.toml", "[turns]\nmax_data_size = 0");
    let sandbox = Sandbox::with(&[(".gitignore", "Build/\n"), ("Build/Out", "1"), no_data]);
    sandbox.turn(|| {
        sandbox.ok("turn touch build/out");
        sandbox.write("Build/Out", "2");
    });
    sandbox.ok("undo");
    assert_eq!(sandbox.tree()["Build/Out"], if sandbox.ignores_case { "1" } else { "2" });
}

#[test]
fn only_and_restore_find_a_file() {
    going_back_finds_the_file(|sandbox| sandbox.write("Src/Main.rs", "2"));
}

#[test]
fn only_and_restore_find_a_file_that_is_gone() {
    going_back_finds_the_file(|sandbox| fs::remove_dir_all(sandbox.path("Src")).unwrap());
}

fn going_back_finds_the_file(change: fn(&Sandbox)) {
    for (line, code_if_case_counts) in [("undo --only src/main.rs", 0), ("restore src/main.rs", 1)]
    {
        let sandbox = Sandbox::with(&[("Src/Main.rs", "1")]);
        sandbox.turn(|| change(&sandbox));
        let after = sandbox.tree();
        if sandbox.ignores_case {
            assert_eq!(sandbox.ok(line).err, "");
            sandbox.holds(&[("Src/Main.rs", "1")]);
        } else {
            sandbox.ckpt(line).exits(code_if_case_counts);
            assert_eq!(sandbox.tree(), after);
        }
    }
}

#[test]
fn protect_covers_every_spelling() {
    for (glob, written) in [("secrets/", "Secrets/key"), ("*.pem", "NEW.PEM"), ("out/k", "Out/K")] {
        let sandbox =
            Sandbox::with(&[(".gitignore", "Out/\n"), ("Secrets/key", ""), ("Out/K", "")]);
        let agent = sandbox.script(&[&format!("echo x> \"{written}\"")]);
        let ran = sandbox.ckpt(&format!("run --protect {glob} -- {agent}"));
        ran.exits(if sandbox.ignores_case { 5 } else { 0 });
    }
}

#[test]
fn a_root_has_one_store() {
    let sandbox = Sandbox::with(&[("file", "1")]);
    sandbox.turn(|| sandbox.write("file", "2"));
    let other = sandbox.top.join("PROJECT");
    let mut undo = sandbox.command("undo --only");
    let undone = Ran::of(undo.arg(other.join("file")).env("CKPT_ROOT", &other));
    undone.exits(if sandbox.ignores_case { 0 } else { 1 });
    sandbox.holds(&[("file", if sandbox.ignores_case { "1" } else { "2" })]);
    assert_eq!(names_in(&sandbox.top.join("stores")).len(), 1);
}
