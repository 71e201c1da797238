//! What the hooks around a command cost once a watcher runs, and what the watcher costs.

use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use crate::calls::call;
use crate::hooks::{FILE, hook};
use crate::measure::{Target, print_limit, print_times, race, time};
use crate::scale::filled;
use crate::turns::{git_checkpoint, jj, jj_checkpoint};
use crate::workspace::{Workspace, installed};

const ROUNDS: usize = 41;
const IDLE: Duration = Duration::from_secs(10);

/// A project in the middle of a prompt, whose hooks have had time to start a watcher if they need one.
fn at_work(files: usize) -> Workspace {
    let project = filled(files);
    hook(&project, "UserPromptSubmit", "", [0, 0]);
    for warm_up in 0..4 {
        thread::sleep(Duration::from_secs(1));
        call(&project, "Bash", [0, ROUNDS + warm_up]);
    }
    project.settle();
    project
}

fn both_hooks(project: &Workspace, round: usize) -> Duration {
    call(project, "Bash", [0, round]).iter().sum()
}

fn beside_small(work: &str, large: &Workspace, most: f64) {
    let small = at_work(1_000);
    let [usual, many] = race(
        ROUNDS,
        [&mut |round| both_hooks(&small, round), &mut |round| both_hooks(large, round)],
    );
    print_times(work, many, "1,000 files", usual, Target::CostsAtMost(most));
}

pub fn run() {
    const WORK: &str = "both hooks of a command, 78,000 files";
    let project = at_work(78_000);
    beside_small(WORK, &project, 2.0);
    print_own_cost(&project);

    // The peers have a tree of their own, so that no contender is told of another's files.
    let theirs = filled(78_000);
    let edited = |checkpoint: fn(&Workspace) -> Duration, round: usize| {
        theirs.write(FILE, format!("value = {round}\n"));
        checkpoint(&theirs)
    };
    let mut later = 2 * ROUNDS..;
    let mut contest = |peer: &str, checkpoint: fn(&Workspace) -> Duration, target| {
        (0..3).for_each(|warm_up| _ = edited(checkpoint, ROUNDS + warm_up));
        theirs.settle();
        let [ours, peers] = race(
            ROUNDS,
            [&mut |_| both_hooks(&project, later.next().unwrap()), &mut |round| {
                edited(checkpoint, round)
            }],
        );
        print_times(WORK, ours, peer, peers, target);
    };
    contest("one checkpoint of shadow git", git_checkpoint, Target::AtLeast(10.0));
    if let Some(init) = jj(&theirs, "git init --no-colocate") {
        time([init]);
        contest("one checkpoint of jj", jj_checkpoint, Target::None);
    }
    let Some(watchman) = installed("watchman") else { return };
    let server = Watchman::start(theirs.program(watchman, ""), &theirs);
    time([theirs.git("config core.untrackedCache true")]);
    let monitor = theirs.beside("git/hooks/fsmonitor-watchman.sample");
    time([theirs.git(&format!("config core.fsmonitor {}", monitor.display()))]);
    contest("shadow git with watchman", git_checkpoint, Target::None);
    if let Some(configure) = jj(&theirs, "config set --repo fsmonitor.backend watchman") {
        time([configure]);
        contest("jj with watchman", jj_checkpoint, Target::None);
    }
    drop(server);
}

pub fn at_scale() {
    beside_small("both hooks of a command, 800,000 files", &at_work(800_000), 4.0);
}

fn print_own_cost(project: &Workspace) {
    let store = fs::read_dir(project.beside("store")).unwrap().map(|entry| entry.unwrap().path());
    let mut ids = store.filter_map(|store| fs::read_to_string(store.join("watcher/pid")).ok());
    let id = ids.next().expect("the hooks have started no watcher");
    let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let kib: f64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    print_limit("the watcher's memory at its largest", kib / 1024.0, "MiB", 100.0);

    let nanoseconds_run = || -> f64 {
        let threads = fs::read_dir(format!("/proc/{id}/task")).unwrap();
        let stats = threads.map(|task| fs::read_to_string(task.unwrap().path().join("schedstat")));
        stats.map(|stats| stats.unwrap().split(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    let before = nanoseconds_run();
    thread::sleep(IDLE);
    print_limit("its CPU time in 10 idle seconds", (nanoseconds_run() - before) / 1e6, "ms", 1.0);
}

/// A server of the benchmark's own, at the socket that [`Workspace::program`] names.
struct Watchman(std::process::Child);

impl Watchman {
    fn start(mut watchman: Command, project: &Workspace) -> Self {
        watchman.args(["--foreground", "--no-save-state"]);
        for (flag, name) in [("--logfile", "watchman.log"), ("--pidfile", "watchman.pid")] {
            watchman.arg(flag).arg(project.beside(name));
        }
        let server = Self(watchman.spawn().unwrap());
        thread::sleep(Duration::from_secs(1));
        time([project.program("watchman", "--no-spawn watch .")]);
        server
    }
}

impl Drop for Watchman {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
