//! What the hooks around a call cost: in a large project, after many turns, and in another release.

use std::env;
use std::time::Duration;

use crate::hooks::{FILE, hook, hook_of};
use crate::measure::{Target, print_times, race, time};
use crate::scale::{filled, path};
use crate::workspace::Workspace;

const ROUNDS: usize = 101;
/// Fewer than a session keeps, so that retention drops none.
const TURNS_IN_SESSION: usize = 20;
const EVENTS: [&str; 6] = [
    "UserPromptSubmit",
    "PreToolUse Edit",
    "PostToolUse Edit",
    "PreToolUse Bash",
    "PostToolUse Bash",
    "Stop",
];

/// Both hooks of a call that changes one file.
pub fn call(project: &Workspace, tool: &str, id: [usize; 2]) -> [Duration; 2] {
    let before = hook(project, "PreToolUse", tool, id);
    project.write(FILE, format!("value = '{tool} {id:?}'\n"));
    [before, hook(project, "PostToolUse", tool, id)]
}

/// A prompt with an edit and a command. Returns what each of [`EVENTS`] took.
fn turn(project: &Workspace, number: usize) -> [Duration; 6] {
    let id = [number / TURNS_IN_SESSION, number];
    let prompt = hook(project, "UserPromptSubmit", "", id);
    let ([a, b], [c, d]) = (call(project, "Edit", id), call(project, "Bash", id));
    [prompt, a, b, c, d, hook(project, "Stop", "", id)]
}

pub fn by_files() {
    let [small, large] = [1_000, 78_000].map(filled);
    for project in [&small, &large] {
        project.write(".ckpt.toml", "[turns]\nwatch = false\n");
        hook(project, "UserPromptSubmit", "", [0, 0]);
        project.settle();
    }
    for (tool, rounds, target) in
        [("Edit", ROUNDS, Target::CostsAtMost(1.5)), ("Bash", 21, Target::None)]
    {
        let both = |project: &Workspace, round| call(project, tool, [0, round]).iter().sum();
        let [usual, many] =
            race(rounds, [&mut |round| both(&small, round), &mut |round| both(&large, round)]);
        print_times(
            &format!("both hooks of {tool}, 78,000 files"),
            many,
            "1,000 files",
            usual,
            target,
        );
    }
}

/// The median of each event over turns that the two `projects` take in turn, then the mean turn.
/// Upkeep falls on few hooks, so only the mean shows it.
fn compare_events(projects: [&Workspace; 2], peer: &str, rounds: usize, target: Target) {
    const LATER: usize = 1_000_000;
    let mut turns = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        for side in [round % 2, 1 - round % 2] {
            turns[side].push(turn(projects[side], LATER + round));
        }
    }
    for (at, event) in EVENTS.iter().enumerate() {
        let [ours, theirs] = turns.each_ref().map(|turns| {
            let mut times: Vec<_> = turns.iter().map(|turn| turn[at]).collect();
            times.sort();
            times[rounds / 2]
        });
        print_times(event, ours, peer, theirs, target);
    }
    let [ours, theirs] =
        turns.map(|turns| turns.iter().flatten().sum::<Duration>() / rounds as u32);
    print_times("all six, as a mean", ours, peer, theirs, target);
}

pub fn by_turns() {
    let [few, many] = [100, 10_000].map(|turns| {
        let project = filled(100);
        for number in 0..turns {
            let id = [number / TURNS_IN_SESSION, number];
            hook(&project, "UserPromptSubmit", "", id);
            call(&project, "Edit", id);
            hook(&project, "Stop", "", id);
        }
        project.settle();
        project
    });
    let list = |project: &Workspace| time([project.ckpt("turns -n 20")]);
    let [ours, theirs] = race(ROUNDS, [&mut |_| list(&many), &mut |_| list(&few)]);
    print_times("turns -n 20", ours, "100 turns", theirs, Target::CostsAtMost(2.0));
    compare_events([&many, &few], "100 turns", ROUNDS, Target::CostsAtMost(1.3));
}

/// The calls of a long turn, beside those of a short one.
pub fn by_calls() {
    let [short, long] = [100, 2_000].map(|calls| {
        let project = filled(100);
        hook(&project, "UserPromptSubmit", "", [0, 0]);
        for number in 0..calls - ROUNDS / 2 {
            call(&project, "Bash", [0, number]);
        }
        project.settle();
        project
    });
    // A mean counts the upkeep that falls on few of them.
    let mut totals = [Duration::ZERO; 2];
    for round in 0..ROUNDS {
        for side in [round % 2, 1 - round % 2] {
            totals[side] += call([&long, &short][side], "Bash", [0, 10_000 + round]).iter().sum();
        }
    }
    let [late, early] = totals.map(|total| total / ROUNDS as u32);
    print_times(
        "both hooks of the 2,000th command",
        late,
        "the 100th",
        early,
        Target::CostsAtMost(1.5),
    );
}

/// The commands that read every turn. Each turn edits two files, and none deletes any.
pub fn whole_timeline() {
    let [few, many] = [500, 5_000].map(|turns| {
        let project = filled(100);
        for number in 0..turns {
            let id = [number / TURNS_IN_SESSION, number];
            hook(&project, "UserPromptSubmit", "", id);
            hook(&project, "PreToolUse", "Bash", id);
            project.write(FILE, format!("value = {number}\n"));
            project.write(path(number % 100), format!("{number}\n"));
            hook(&project, "PostToolUse", "Bash", id);
            hook(&project, "Stop", "", id);
        }
        project.settle();
        project
    });
    for words in ["turns", "gc", "restore --missing"] {
        let run = |project: &Workspace| time([project.ckpt(words)]);
        let [ours, theirs] = race(7, [&mut |_| run(&many), &mut |_| run(&few)]);
        print_times(
            &format!("{words}, 5,000 turns"),
            ours,
            "500 turns",
            theirs,
            Target::CostsAtMost(12.0),
        );
    }
}

/// A turn with an edit, a command that reads and one that writes, in a git repository.
fn whole_turns(projects: [&Workspace; 2]) {
    for project in projects {
        project.write(".gitignore", "REVISION_LOG.md\n.snapshots/\n");
        let git = |words| {
            project.program(
                "git",
                &format!("-c user.name=a -c user.email=a@example.com -c gc.auto=0 {words}"),
            )
        };
        time(["init -q", "add -A", "commit -qm first", "gc -q"].map(git));
        project.settle();
    }
    let whole = |project: &Workspace, number| {
        let id = [number / TURNS_IN_SESSION, number];
        let times = [
            [hook(project, "UserPromptSubmit", "", id), Duration::ZERO],
            call(project, "Edit", id),
            ["PreToolUse", "PostToolUse"]
                .map(|event| hook_of(project, event, "Bash", "git status", id)),
            call(project, "Bash", id),
            [hook(project, "Stop", "", id), Duration::ZERO],
        ];
        times.as_flattened().iter().sum()
    };
    let [ours, theirs] = projects;
    let [now, before] =
        race(ROUNDS, [&mut |round| whole(ours, round), &mut |round| whole(theirs, round)]);
    print_times(
        "all eight hooks of a turn, 10,000 files",
        now,
        "earlier",
        before,
        Target::AtLeast(2.5),
    );
}

fn large_undo([ours, theirs]: [&Workspace; 2]) {
    let undo = |project: &Workspace, round| {
        time([project.ckpt("turn begin")]);
        (0..1000).for_each(|at| project.write(path(at), format!("{at} in round {round}\n")));
        time([project.ckpt("turn end")]);
        project.settle();
        time([project.ckpt("undo")])
    };
    let [now, before] = race(9, [&mut |round| undo(ours, round), &mut |round| undo(theirs, round)]);
    print_times("undo of 1,000 files", now, "earlier", before, Target::AtLeast(2.0));
}

/// Needs `CKPT_BENCH_EARLIER`, the binary of an earlier release.
pub fn beside_earlier_release() {
    let Some(earlier) = env::var_os("CKPT_BENCH_EARLIER") else {
        return println!("\nSkipped: set CKPT_BENCH_EARLIER to another ckpt binary.");
    };
    let (ours, mut theirs) = (filled(10_000), filled(10_000));
    theirs.binary = earlier.into();
    whole_turns([&ours, &theirs]);
    large_undo([&ours, &theirs]);
    for project in [&ours, &theirs] {
        time([project.ckpt("watch --stop")]);
    }
}
