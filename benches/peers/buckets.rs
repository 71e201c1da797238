//! `snap`, `diff` and `rollback`, and the start of the process that they all pay for.

use std::time::Duration;

use crate::measure::{Target, peak_memory, print_limit, print_times, race, time};
use crate::workspace::{Workspace, installed};

const ROUNDS: usize = 101;
const FILE: &str = "src/auth.py";
/// Makes a file of 15 KB.
const LINES: usize = 300;

pub fn run() {
    snap();
    first_snap();
    diff(LINES, 1, "diff of one file, 1 line changed");
    diff(50_000, 1, "diff at 50,000 lines, 1 changed");
    diff(50_000, 500, "diff at 50,000 lines, 500 changed");
    rollback();
    start();
    memory_and_output();
}

/// Code-like text in which `changed` lines, evenly spread, depend on `edition`.
fn source(lines: usize, changed: usize, edition: usize) -> String {
    let line = |at: usize| {
        let value = if at % (lines / changed) == 50 { edition } else { 0 };
        format!("    token_{at:05} = refresh(session, attempt={value:05})\n")
    };
    (0..lines).map(line).collect()
}

pub fn timed_snap(project: &Workspace, round: usize) -> Duration {
    project.write(FILE, source(LINES, 1, round));
    time([project.ckpt(&format!("snap {FILE} --minor -m edit"))])
}

fn commit(project: &Workspace) -> Duration {
    time([project.git(&format!("add {FILE}")), project.git("commit -qm edit")])
}

fn snap() {
    let (empty, crowded, shadow) = (Workspace::new(), Workspace::new(), Workspace::new());
    for at in 0..10_000 {
        crowded.write(format!("lib/{}/{at}.py", at / 100), format!("value = {at}\n"));
    }
    time([crowded.ckpt("snap lib")]);
    let log = std::fs::read_to_string(crowded.root.join("REVISION_LOG.md")).unwrap();
    let row = format!("{}\n", log.lines().last().unwrap());
    crowded.write("REVISION_LOG.md", log + &row.repeat(100_000_000 / row.len()));
    crowded.settle();

    let nothing = installed("true").unwrap();
    let [ours, at_scale, git, floor] = race(
        ROUNDS,
        [
            &mut |round| timed_snap(&empty, round),
            &mut |round| timed_snap(&crowded, round),
            &mut |round| {
                shadow.write(FILE, source(LINES, 1, round));
                commit(&shadow)
            },
            &mut |_| time([empty.program(&nothing, "")]),
        ],
    );
    let work = "snap of a changed 15 KB file";
    print_times(work, ours, "git add + commit", git, Target::AtLeast(2.5));
    print_times(work, ours, "floor: an empty process", floor, Target::None);
    let work = "snap with 10,000 buckets and a 100 MB log";
    print_times(work, at_scale, "snap in an empty project", ours, Target::CostsAtMost(1.15));
}

fn first_snap() {
    let (project, shadow) = (Workspace::new(), Workspace::new());
    let write = |project: &Workspace, round: usize| {
        let file = format!("src/{round}.py");
        project.write(&file, source(LINES, 1, round));
        file
    };
    let [ours, git] = race(
        ROUNDS,
        [
            &mut |round| {
                time([project.ckpt(&format!("snap {} --minor -m edit", write(&project, round)))])
            },
            &mut |round| {
                time([
                    shadow.git(&format!("add {}", write(&shadow, round))),
                    shadow.git("commit -qm edit"),
                ])
            },
        ],
    );
    print_times("a file's first snap", ours, "git add + commit", git, Target::AtLeast(2.5));
}

fn diff(lines: usize, changed: usize, work: &str) {
    let project = Workspace::new();
    project.write(FILE, source(lines, changed, 0));
    time([project.ckpt(&format!("snap {FILE}"))]);
    commit(&project);
    project.write(FILE, source(lines, changed, 1));
    let words = format!("diff {FILE}");
    let [ours, git] =
        race(ROUNDS, [&mut |_| time([project.ckpt(&words)]), &mut |_| time([project.git(&words)])]);
    print_times(work, ours, "git diff", git, Target::AtLeast(1.0));
}

fn rollback() {
    let (project, shadow) = (Workspace::new(), Workspace::new());
    timed_snap(&project, 0);
    shadow.write(FILE, source(LINES, 1, 0));
    commit(&shadow);
    time([shadow.git("tag base")]);
    let [ours, git] = race(
        ROUNDS,
        [
            &mut |round| {
                project.write(FILE, source(LINES, 1, round + 1));
                time([project.ckpt(&format!("rollback {FILE}"))])
            },
            &mut |round| {
                shadow.write(FILE, source(LINES, 1, round + 1));
                commit(&shadow) + time([shadow.git(&format!("checkout -q base -- {FILE}"))])
            },
        ],
    );
    print_times(
        "rollback of one file",
        ours,
        "git add + commit + checkout",
        git,
        Target::AtLeast(1.0),
    );
}

fn start() {
    let project = Workspace::new();
    let [ours, git] = race(
        ROUNDS,
        [&mut |_| time([project.ckpt("--version")]), &mut |_| time([project.git("--version")])],
    );
    print_times("--version", ours, "git --version", git, Target::AtLeast(1.0));
}

fn memory_and_output() {
    let project = Workspace::new();
    let mut noise = vec![0; 64 << 20];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    project.write("large.bin", noise);
    let peak = peak_memory(&project.ckpt("snap large.bin"));
    print_limit("memory, snapping a 64 MiB file", peak, "MiB", 20.0);

    project.write(FILE, source(LINES, 1, 0));
    let output = project.ckpt(&format!("snap {FILE} --minor")).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("\n`snap` prints {} bytes: {printed:?}", printed.len());
}
