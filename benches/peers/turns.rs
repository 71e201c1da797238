//! Checkpoints and undo, on the Linux kernel's source.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use crate::buckets::timed_snap;
use crate::floor;
use crate::measure::{Target, peak_memory, print_figures, print_limit, print_times, race, time};
use crate::workspace::{Workspace, installed};

pub const SMALL_TREE: [&str; 3] = ["fs", "include", "net"];
const ROUNDS: usize = 21;
const TEN_FILES: [&str; 10] = [
    "fs/open.c",
    "fs/ext4/inode.c",
    "fs/btrfs/ctree.h",
    "fs/nfs/dir.c",
    "net/socket.c",
    "net/ipv4/tcp.c",
    "net/core/sock.c",
    "include/linux/fs.h",
    "include/net/tcp.h",
    "include/uapi/linux/stat.h",
];

pub fn small() {
    run(&SMALL_TREE, 3);
}

pub fn large() {
    run(&[], 1);
}

/// `folders` are the parts of the kernel to take, or none for all of it.
pub fn kernel(folders: &[&str]) -> Option<Workspace> {
    let Some(source) = env::var_os("CKPT_BENCH_LINUX").map(PathBuf::from) else {
        println!("\nSkipped: set CKPT_BENCH_LINUX to an unpacked Linux source tree.");
        return None;
    };
    let project = Workspace::new();
    for part in if folders.is_empty() { &["."] } else { folders } {
        let mut copy = project.program("cp", "-R");
        copy.arg(source.join(part)).arg(".");
        time([copy]);
    }
    // Debian's copy ignores everything at the top.
    let rules = fs::read_to_string(source.join(".gitignore")).unwrap();
    project.write(".gitignore", rules.replace("\n/*\n", "\n"));
    // ckpt would otherwise save its peer's store, as it does any repository.
    project.write(".ckptignore", ".jj/\n");
    Some(project)
}

fn run(folders: &[&str], first_rounds: usize) {
    let Some(project) = kernel(folders) else { return };
    first_checkpoint(&project, first_rounds);
    later_checkpoints(&project);
    undo(&project);
    touch(&project);
    guarded_run(&project);
    let files = project.git("ls-files").output().unwrap().stdout;
    println!("\nThe tree has {} files.", files.iter().filter(|&&byte| byte == b'\n').count());
}

pub fn git_checkpoint(project: &Workspace) -> Duration {
    time([project.git("add -A"), project.git("write-tree")])
}

pub fn jj(project: &Workspace, words: &str) -> Option<Command> {
    let options = "--quiet --config snapshot.max-new-file-size=64MiB";
    Some(project.program(installed("jj")?, &format!("{options} {words}")))
}

pub fn jj_checkpoint(project: &Workspace) -> Duration {
    time(jj(project, "util snapshot"))
}

/// ckpt beside git, and beside jj where that is installed.
fn report(work: &str, [ours, git, jj]: [Duration; 3], least: f64) {
    print_times(work, ours, "git add -A + write-tree", git, Target::AtLeast(least));
    if !jj.is_zero() {
        print_times(work, ours, "jj", jj, Target::None);
    }
}

fn first_checkpoint(project: &Workspace, rounds: usize) {
    let afresh = |store: &Path| {
        let _ = fs::remove_dir_all(store);
        project.settle();
    };
    afresh(&project.beside("store"));
    let peak = peak_memory(&project.ckpt("turn begin"));
    let times = race(
        rounds,
        [
            &mut |_| {
                afresh(&project.beside("store"));
                time([project.ckpt("turn begin")])
            },
            &mut |_| {
                afresh(&project.beside("git"));
                project.init_git();
                git_checkpoint(project)
            },
            &mut |_| {
                afresh(&project.root.join(".jj"));
                time(jj(project, "git init --no-colocate")) + jj_checkpoint(project)
            },
        ],
    );
    report("first checkpoint", times, 5.0);
    let [ours, git] = ["store", "git"].map(|name| project.disk_use(name) / 1024.0);
    print_figures("its disk use", ours, "git", git, "MiB", Target::CostsAtMost(0.6));
    print_limit("its memory", peak, "MiB", 150.0);
    project.settle();
}

fn edit_ten_files(project: &Workspace) {
    for file in TEN_FILES {
        let text = fs::read_to_string(project.root.join(file)).unwrap();
        project.write(file, text + "/* edited */\n");
    }
}

fn later_checkpoints(project: &Workspace) {
    let stat_every_name = floor::prepare(project);
    let contest = |work: &str, prepare: &dyn Fn(&Workspace)| {
        let after_preparing = |checkpoint: &dyn Fn(&Workspace) -> Duration| {
            prepare(project);
            checkpoint(project)
        };
        let [ours, git, jj, floor] = race(
            ROUNDS,
            [
                &mut |_| after_preparing(&|project| time([project.ckpt("turn step")])),
                &mut |_| after_preparing(&git_checkpoint),
                &mut |_| after_preparing(&jj_checkpoint),
                &mut |_| time([stat_every_name()]),
            ],
        );
        report(work, [ours, git, jj], 2.0);
        print_times(work, ours, "floor: a bare stat of every file", floor, Target::None);
    };
    contest("checkpoint with no change", &|_| {});
    let before = ["store", "git"].map(|name| project.disk_use(name));
    contest("checkpoint with ten files changed", &edit_ten_files);
    let [ours, git] = ["store", "git"].map(|name| project.disk_use(name));
    let [ours, git] = [ours - before[0], git - before[1]].map(|growth| growth / ROUNDS as f64);
    print_figures("the store's growth for each", ours, "git", git, "KiB", Target::None);
}

fn undo(project: &Workspace) {
    git_checkpoint(project);
    let tree = String::from_utf8(project.git("write-tree").output().unwrap().stdout).unwrap();
    let checkout = format!("checkout -q {tree} -- {}", TEN_FILES.join(" "));
    let [ours, git] = race(
        ROUNDS,
        [
            &mut |_| {
                time([project.ckpt("turn begin")]);
                edit_ten_files(project);
                time([project.ckpt("turn end")]);
                time([project.ckpt("undo")])
            },
            &mut |_| {
                edit_ten_files(project);
                git_checkpoint(project) + time([project.git(&checkout)])
            },
        ],
    );
    print_times("undo of ten files", ours, "git checkpoint + checkout", git, Target::AtLeast(1.5));
}

fn touch(project: &Workspace) {
    time([project.ckpt("turn begin")]);
    let [touch, snap] = race(
        101,
        [
            &mut |round| time([project.ckpt(&format!("turn touch {}", TEN_FILES[round % 10]))]),
            &mut |round| timed_snap(project, round),
        ],
    );
    print_times("turn touch", touch, "snap", snap, Target::CostsAtMost(2.0));
}

fn guarded_run(project: &Workspace) {
    time([project.ckpt("turn end")]);
    let run = || {
        let mut run = project.ckpt("run --");
        run.arg(installed("true").unwrap()).stderr(Stdio::null());
        run
    };
    let [run, checkpoints] = race(
        ROUNDS,
        [&mut |_| time([run()]), &mut |_| {
            time(["turn begin", "turn end"].map(|it| project.ckpt(it)))
        }],
    );
    print_times("run -- true", run, "two checkpoints", checkpoints, Target::AddsAtMost(5.0));
}
