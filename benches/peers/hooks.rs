//! What a hook adds to the turn command that it stands for.

use std::fs::{self, File};
use std::time::Duration;

use serde_json::json;

use crate::measure::{Target, print_times, race, time};
use crate::workspace::Workspace;

const ROUNDS: usize = 101;
/// The file that every edit names.
pub const FILE: &str = "lib/0/0.py";
const ALLOWANCE: Target = Target::AddsAtMost(2.0);

pub fn run() {
    let [hooked, plain] = [(); 2].map(|()| {
        let project = Workspace::new();
        (0..1000)
            .for_each(|at| project.write(format!("lib/{}/{at}.py", at / 20), format!("{at}\n")));
        project
    });
    fs::write(hooked.beside("transcript"), "{}\n".repeat(100_000)).unwrap();
    hooked.settle();

    // Each round is a whole prompt, so that every event finds the state that it would in use.
    let steps = [
        ("UserPromptSubmit", "", "turn begin"),
        ("PreToolUse", "Edit", &format!("turn touch {FILE}")),
        ("PostToolUse", "Edit", "turn step"),
        ("PostToolUse", "Read", "--version"),
        ("Stop", "", "turn end"),
    ];
    for (timed, (event, tool, command)) in steps.iter().enumerate() {
        let [hook, turn] = race(
            ROUNDS,
            [
                &mut |round| {
                    steps.map(|(event, tool, _)| hook(&hooked, event, tool, [timed, round]))[timed]
                },
                &mut |_| steps.map(|(.., command)| time([plain.ckpt(command)]))[timed],
            ],
        );
        let command = command.trim_end_matches(FILE).trim_end();
        print_times(
            format!("{event} {tool}").trim_end(),
            hook,
            &format!("ckpt {command}"),
            turn,
            ALLOWANCE,
        );
    }
}

/// One event of Claude Code's. `prompt` tells its prompt from others, and starts with the session.
pub fn hook(project: &Workspace, event: &str, tool: &str, prompt: [usize; 2]) -> Duration {
    hook_of(project, event, tool, "make", prompt)
}

pub fn hook_of(
    project: &Workspace,
    event: &str,
    tool: &str,
    command: &str,
    prompt: [usize; 2],
) -> Duration {
    let event = json!({
        "hook_event_name": event,
        "session_id": prompt[0].to_string(),
        "cwd": project.root,
        "transcript_path": project.beside("transcript"),
        "prompt": "Tidy up",
        "prompt_id": format!("{prompt:?}"),
        "tool_name": tool,
        "tool_use_id": format!("{tool} {command} {prompt:?}"),
        "tool_input": { "file_path": project.root.join(FILE), "command": command },
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, event.to_string()).unwrap();
    let mut hook = project.ckpt("hook claude");
    hook.stdin(File::open(&file).unwrap());
    time([hook])
}
