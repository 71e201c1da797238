//! Who wrote each line, beside git with the same history.

use crate::measure::{Target, print_times, race, time};
use crate::workspace::Workspace;

const LINES: usize = 2_000;
const CHANGES: usize = 200;

pub fn run() {
    let project = Workspace::new();
    let line = |at, change| format!("    total_{at} = compute(rows[{at}], edition={change})\n");
    let mut lines: Vec<_> = (0..LINES).map(|at| line(at, 0)).collect();
    let commit = || time(["add -A", "commit -qm change"].map(|words| project.git(words)));
    project.write("report.py", lines.concat());
    commit();
    for change in 1..=CHANGES {
        time([project.ckpt("turn begin")]);
        // Three places, which a prime spreads over the file.
        for at in (0..3).map(|place| (change * 3 + place) * 769 % LINES) {
            lines[at] = line(at, change);
        }
        project.write("report.py", lines.concat());
        time([project.ckpt("turn end")]);
        commit();
    }
    let compare = |peer| {
        let (ours, theirs) =
            (|| project.ckpt("blame report.py"), || project.git("blame report.py"));
        let [ours, theirs] = race(41, [&mut |_| time([ours()]), &mut |_| time([theirs()])]);
        print_times(
            "blame of 2,000 lines with 200 changes",
            ours,
            peer,
            theirs,
            Target::AtLeast(1.0),
        );
    };
    compare("git blame");
    time([project.git("gc -q")]);
    compare("git blame, after git gc");
}
