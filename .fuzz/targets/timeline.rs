//! The input is a timeline less its checksums. The seeds were recorded in the project below, so
//! their checkpoints are in its store.

#![no_main]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use ckpt::fuzzing::{assert_stays_inside, scratch};
use ckpt::{BeginOptions, Project, TurnRef, UndoOptions};

const CONTENTS: [&str; 3] = ["one\n", "two\n", "three\n"];

libfuzzer_sys::fuzz_target!(
    init: {
        fs::create_dir(scratch()).unwrap();
        // SAFETY: no other thread has been started.
        unsafe { env::set_var("CKPT_HOME", scratch().join("home")) };
        record_turns().unwrap();
    },
    |input: &[u8]| ckpt_fuzz::frugally(|| check(input).unwrap())
);

fn record_turns() -> Result<(), Box<dyn std::error::Error>> {
    let project = Project::open(reset_project()?)?;
    for content in CONTENTS {
        project.begin_turn(&BeginOptions::default())?;
        write_file(project.root(), content)?;
        project.end_turn()?;
    }
    Ok(())
}

/// A pending undo in one input may have written to it.
fn reset_project() -> io::Result<PathBuf> {
    let root = scratch().join("project");
    if root.exists() {
        fs::remove_dir_all(&root)?;
    }
    fs::create_dir(&root)?;
    write_file(&root, CONTENTS[2]).map(|()| root)
}

fn write_file(root: &Path, content: &str) -> io::Result<()> {
    fs::write(root.join("f"), content)?;
    fs::set_permissions(root.join("f"), Permissions::from_mode(0o644))
}

fn check(input: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    let lines = input.split(|&byte| byte == b'\n');
    let lines =
        lines.map(|it| [&blake3::hash(it).to_hex().as_bytes()[..16], b" ", it, b"\n"].concat());
    let store = fs::read_dir(scratch().join("home"))?.next().ok_or("there is no store")??.path();
    fs::write(store.join("timeline"), lines.collect::<Vec<_>>().concat())?;

    let project = Project::open(reset_project()?)?;
    let turns = project.turns(None).unwrap_or_default();
    assert!(turns.is_sorted_by(|a, b| a.id > b.id));
    turns.iter().flat_map(|turn| &turn.changes).for_each(|it| assert_stays_inside(&it.path));

    let before = fs::read(project.root().join("f")).ok();
    let mut options = UndoOptions::default();
    options.dry_run = true;
    let oldest = turns.last().map_or(TurnRef::Last, |turn| TurnRef::Number(turn.id));
    for plan in [project.rewind(oldest, &options), project.redo(&options)].iter().flatten() {
        plan.files.iter().for_each(|file| assert_stays_inside(&file.path));
    }
    assert_eq!(fs::read(project.root().join("f")).ok(), before, "a dry run wrote");

    if let Ok(begun) = project.begin_turn(&BeginOptions::default()) {
        let listed = project.turns(None).unwrap_or_default();
        assert!(listed.is_empty() || listed.iter().any(|turn| turn.id == begun.turn));
    }
    Ok(())
}
