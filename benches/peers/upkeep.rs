//! What retention costs a hook, and whether a save can get lost in an undo.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use crate::hooks::hook;
use crate::measure::{Target, print_figures, print_limit, print_times, time};
use crate::scale::filled;
use crate::workspace::Workspace;

/// Bytes that do not compress.
fn noise(seed: usize, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// Each turn rewrites 2 MiB and adds a small file that stays, so no pack is ever wholly dead. The
/// hooks follow each other with no pause, which a model would make.
pub fn at_the_cap() {
    const CAP_MIB: usize = 256;
    const STOPS: usize = 500;
    let filling = CAP_MIB / 2;
    let [capped, roomy] = [CAP_MIB, 100 * CAP_MIB].map(|cap| {
        let project = filled(1_000);
        project.write(".ckpt.toml", format!("[turns]\nkeep = 9999\nmax_size = \"{cap}MiB\"\n"));
        let (mut stops, mut largest) = (Vec::new(), 0.0f64);
        for turn in 0..filling + STOPS {
            let id = [0, turn];
            hook(&project, "UserPromptSubmit", "", id);
            hook(&project, "PreToolUse", "Bash", id);
            project.write("blob.bin", noise(turn, 2 << 20));
            project.write(format!("notes/{turn}.txt"), format!("{turn}\n"));
            hook(&project, "PostToolUse", "Bash", id);
            stops.push(hook(&project, "Stop", "", id));
            largest = largest.max(project.disk_use("store") / 1024.0);
        }
        let mut stops = stops.split_off(filling);
        stops.sort();
        (stops[STOPS / 2], stops[STOPS - 1], largest)
    });
    print_times(
        "slowest of 500 Stops at the cap",
        capped.1,
        "their median",
        capped.0,
        Target::CostsAtMost(5.0),
    );
    print_times("the same, far below the cap", roomy.1, "their median", roomy.0, Target::None);
    print_figures(
        "the store at its largest",
        capped.2,
        "max_size",
        CAP_MIB as f64,
        "MiB",
        Target::None,
    );
}

/// The saves are spread over the time that an undisturbed undo takes.
pub fn saves_during_undo() {
    const SAVES: u32 = 80;
    let (project, mut content) = (Workspace::new(), vec![0; 50 << 20]);
    let mut prepare = |name: &str, start: &[u8; 4]| {
        content[..4].copy_from_slice(start);
        fs::write(project.beside(name), &content).unwrap();
    };
    let save = |name: &str| fs::rename(project.beside(name), project.root.join("f.bin")).unwrap();
    let is_users = || fs::read(project.root.join("f.bin")).unwrap().starts_with(b"USER");
    let (mut usual, mut lost) = (Duration::ZERO, 0);
    for round in 0..=SAVES {
        for (start, command) in [(b"base", "turn begin"), (b"agnt", "turn end")] {
            prepare("new", start);
            save("new");
            time([project.ckpt(command)]);
        }
        prepare("users", b"USER");
        if round == 0 {
            usual = time([project.ckpt("undo")]);
            continue;
        }
        let mut undo = project.ckpt("undo");
        let mut undo = undo.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(usual * round / SAVES);
        save("users");
        undo.wait().unwrap();
        lost += usize::from(!is_users());
        // An undo that met the save is still pending, and the next command gives up on that path.
        project.ckpt("turn end").output().unwrap();
    }
    print_limit("saves lost, of 80 during an undo of 50 MiB", lost as f64, "saves", 1.0);
}
