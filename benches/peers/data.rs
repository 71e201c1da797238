//! What git never had: a database that changes a row at a time, a very large file, and many uploads.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::Command;
use std::time::Duration;

use crate::measure::{Target, peak_memory, print_figures, print_limit, print_times, race, time};
use crate::scale::{filled, path};
use crate::workspace::{Workspace, installed};

const UPDATES: usize = 10;
const ROWS: usize = 195_000;

/// A project with a database of 200 MB that does not compress.
fn with_database() -> Workspace {
    let project = Workspace::new();
    let rows = format!("SELECT value, randomblob(1000) FROM generate_series(1, {ROWS})");
    let table = "CREATE TABLE t(id INTEGER PRIMARY KEY, body)";
    sql(&project, &format!("{table}; INSERT INTO t {rows}"));
    project
}

fn sql(project: &Workspace, statements: &str) {
    let mut sqlite = project.program("sqlite3", "app.db");
    sqlite.arg(statements);
    time([sqlite]);
}

/// Updates one row, far from those of the other rounds, and times `save`.
fn update(project: &Workspace, round: usize, save: Command) -> Duration {
    let row = 1 + round * (ROWS / UPDATES);
    sql(project, &format!("UPDATE t SET body = randomblob(1000) WHERE id = {row}"));
    time([save])
}

pub fn database() {
    let (Some(restic), Some(_)) = (installed("restic"), installed("sqlite3")) else {
        return println!("\nSkipped: put restic and sqlite3 on PATH.");
    };
    let [ours, theirs] = [with_database(), with_database()];
    let restic = |words| {
        let mut restic = theirs.program(&restic, words);
        restic.env("RESTIC_REPOSITORY", theirs.beside("store")).env("RESTIC_PASSWORD", "bench");
        restic
    };
    time([restic("init")]);
    ours.settle();
    let first = [ours.ckpt("turn begin"), restic("backup .")].map(|save| time([save]));
    print_times(
        "first checkpoint of a 200 MB database",
        first[0],
        "restic",
        first[1],
        Target::None,
    );

    let sizes = || [&ours, &theirs].map(|project| project.disk_use("store") / 1024.0);
    let before = sizes();
    let [step, backup] = race(
        UPDATES,
        [&mut |round| update(&ours, round, ours.ckpt("turn step")), &mut |round| {
            update(&theirs, round, restic("backup ."))
        }],
    );
    time([ours.ckpt("turn end")]);
    let after = sizes();
    let work = "checkpoint after a one-row update";
    print_times(work, step, "restic", backup, Target::AtLeast(3.0));
    // Each run of restic derives its key from the password, which is slow on purpose.
    let [unlocking] = race(3, [&mut |_| time([restic("cat config")])]);
    let reading = backup.saturating_sub(unlocking);
    print_times(work, step, "restic, less opening its repository", reading, Target::None);
    let [growth, peers] = [0, 1].map(|at| after[at] - before[at]);
    let work = "the store's growth for ten of them";
    print_figures(work, growth, "restic", peers, "MiB", Target::CostsAtMost(1.0));
}

pub fn large_file() {
    const MEMORY_MIB: f64 = 150.0;
    let project = Workspace::new();
    let file = project.root.join("recording.raw");
    let mut noise = blake3::Hasher::new().finalize_xof().take(2 << 30);
    io::copy(&mut noise, &mut File::create(&file).unwrap()).unwrap();
    let hash = || blake3::Hasher::new().update_reader(File::open(&file)?).map(|it| it.finalize());
    let original = hash().unwrap();

    let capturing = peak_memory(&project.ckpt("turn begin"));
    print_limit("memory, capturing a 2 GiB file", capturing, "MiB", MEMORY_MIB);
    fs::remove_file(&file).unwrap();
    time([project.ckpt("turn end")]);
    print_limit("memory, restoring it", peak_memory(&project.ckpt("undo")), "MiB", MEMORY_MIB);
    assert_eq!(hash().unwrap(), original);
}

/// 10,000 source files in a git repository, packed but for its last commits, and as many uploads.
fn with_git_and_uploads(settings: &str) -> Workspace {
    const FILES: usize = 10_000;
    let project = filled(FILES);
    project.write(".ckpt.toml", settings);
    project.write(".gitignore", "uploads/\n");
    for at in 0..FILES {
        project.write(format!("uploads/{}/{at}.json", at / 100), format!("{{\"id\": {at}}}\n"));
    }
    let git = |words: &str| {
        let options = "-c user.name=a -c user.email=a@example.com -c gc.auto=0";
        project.program("git", &format!("{options} {words}"))
    };
    time(["init -q", "add -A", "commit -qm first", "gc -q"].map(git));
    for commit in 0..50 {
        project.write(path(commit * 199), format!("edition = {commit}\n"));
        time([git("commit -qam edit")]);
    }
    project.settle();
    time(["turn begin", "turn step"].map(|words| project.ckpt(words)));
    project
}

pub fn unchanged() {
    let [held, off] = ["", "[turns]\nmax_data_size = 0\n"].map(with_git_and_uploads);
    let step = |project: &Workspace| time([project.ckpt("turn step")]);
    let [ours, source_alone] = race(41, [&mut |_| step(&held), &mut |_| step(&off)]);
    let work = "no change, with a .git and 10,000 data files";
    print_times(work, ours, "max_data_size = 0", source_alone, Target::CostsAtMost(2.0));
}
