//! Ten times the usual, beside the usual. Nothing may grow faster than the work does.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::measure::{Target, peak_memory, print_figures, print_limit, print_times, race, time};
use crate::workspace::Workspace;

/// Ten times, and a fifth more for caches that the larger case no longer fits in.
const TENFOLD: Target = Target::CostsAtMost(12.0);
const FILES_IN_FOLDER: usize = 100;

pub fn path(at: usize) -> String {
    let folder = at / FILES_IN_FOLDER;
    format!("lib/{}/{}/{at}.py", folder / 100, folder % 100)
}

pub fn filled(files: usize) -> Workspace {
    let project = Workspace::new();
    (0..files).for_each(|at| project.write(path(at), format!("value = {at}\n")));
    project.settle();
    project
}

/// Times `work` in the small project and the large one.
fn compare(
    name: &str,
    (peer, [small, large]): (&str, &[Workspace; 2]),
    (rounds, target): (usize, Target),
    work: impl Fn(&Workspace, usize) -> Duration,
) {
    let [usual, tenfold] =
        race(rounds, [&mut |round| work(small, round), &mut |round| work(large, round)]);
    print_times(name, tenfold, peer, usual, target);
}

fn compare_memory(
    name: &str,
    (peer, projects): (&str, &[Workspace; 2]),
    command: impl Fn(&Workspace) -> Command,
) {
    let [usual, tenfold] = projects.each_ref().map(|project| peak_memory(&command(project)));
    print_figures(name, tenfold, peer, usual, "MiB", TENFOLD);
}

pub fn files() {
    let both = ("80,000 files", &[80_000, 800_000].map(filled));
    let afresh = |project: &Workspace| {
        let _ = fs::remove_dir_all(project.beside("store"));
        project.ckpt("turn begin")
    };
    compare("800,000 files: first checkpoint", both, (3, TENFOLD), |it, _| time([afresh(it)]));
    compare_memory("its memory", both, afresh);
    compare("no change", both, (5, TENFOLD), |it, _| time([it.ckpt("turn step")]));
    compare_memory("its memory", both, |it| it.ckpt("turn step"));
    compare("undo of ten files", both, (5, TENFOLD), |project, round| {
        time([project.ckpt("turn begin")]);
        (0..10).for_each(|at| project.write(path(at * 7919), format!("edition = {round}\n")));
        time([project.ckpt("turn end")]);
        time([project.ckpt("undo")])
    });
    compare("verify", both, (1, TENFOLD), |it, _| time([it.ckpt("verify")]));
}

pub fn refusal() {
    let project = filled(2_000_001);
    let started = Instant::now();
    let output = project.ckpt("turn begin --json").output().unwrap();
    let taken = started.elapsed();
    assert!(String::from_utf8_lossy(&output.stdout).contains("tree_too_large"), "{output:?}");
    print_limit("refusing 2,000,001 files", taken.as_secs_f64(), "s", 10.0);
}

/// A turn that rewrites a file of 8 KiB which does not compress.
fn turn(project: &Workspace, session: usize, edition: usize) -> Duration {
    let mut noise = [0; 8192];
    blake3::Hasher::new().update(&edition.to_le_bytes()).finalize_xof().fill(&mut noise);
    let begin = time([project.ckpt(&format!("turn begin --session {session} -m edit"))]);
    project.write(path(edition % FILES_IN_FOLDER), noise);
    begin + time([project.ckpt(&format!("turn end --session {session}"))])
}

pub fn turns() {
    let after = |turns: usize, settings: &str, in_session: usize| {
        let project = filled(FILES_IN_FOLDER);
        project.write(".ckpt.toml", settings);
        (0..turns).for_each(|at| _ = turn(&project, at / in_session, at));
        project
    };
    let one_more = |project: &Workspace, round| turn(project, 0, 20_000 + round);

    let both = ("1,000 turns", &[1_000, 10_000].map(|turns| after(turns, "", usize::MAX)));
    let same = Target::CostsAtMost(1.5);
    compare("10,000 turns of one session: the next", both, (101, same), one_more);
    let [usual, tenfold] = both.1.each_ref().map(|it| it.disk_use("store") / 1024.0);
    print_figures("their disk use", tenfold, both.0, usual, "MiB", same);

    // No session has more turns than retention keeps, so only a budget lets go of any.
    let both = ("1,000 turns", &[1_000, 10_000].map(|turns| after(turns, "", 20)));
    compare("10,000 retained turns: the next", both, (41, TENFOLD), one_more);
    compare_memory("its memory", both, |it| it.ckpt("turn begin"));
    compare("listing them", both, (3, TENFOLD), |it, _| time([it.ckpt("turns")]));

    let budgeted = after(2_000, "[turns]\nmax_size = \"8MiB\"", 20);
    let store = fs::read_dir(budgeted.beside("store")).unwrap().next().unwrap().unwrap();
    let packs = fs::read_dir(store.path().join("packs")).unwrap();
    let size: u64 = packs.map(|pack| pack.unwrap().metadata().unwrap().len()).sum();
    let size = size as f64 / f64::from(1 << 20);
    print_limit("content kept of 16 MiB, with max_size at 8", size, "MiB", 8.0);
}

pub fn buckets() {
    let both = ("10,000 buckets", &[10_000, 100_000].map(filled));
    compare("100,000 buckets: making them", both, (1, TENFOLD), |it, _| {
        time([it.ckpt("snap lib")])
    });
    both.1[0].settle();
    compare("a snap", both, (101, Target::CostsAtMost(1.15)), crate::buckets::timed_snap);
    for words in ["status", "verify"] {
        compare(words, both, (3, TENFOLD), |it, _| time([it.ckpt(words)]));
        compare_memory("its memory", both, |it| it.ckpt(words));
    }
}
