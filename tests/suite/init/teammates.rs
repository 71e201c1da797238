//! The hooks that `init` writes get committed, and then run for people who have another set-up.

use serde_json::{Value, json};

use super::json;
use crate::support::{Run, Sandbox};

/// The command that each host runs before a tool, and the event that it gets.
fn commands(s: &Sandbox) -> [(String, Value); 5] {
    let command = |file, at| json(s, file).pointer(at).unwrap().as_str().unwrap().to_owned();
    let prompt = |name: &str| json!({ "hook_event_name": name, "session_id": name, "cwd": s.root });
    let common = prompt("UserPromptSubmit");
    [
        (command(".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"), common.clone()),
        (command(".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"), common.clone()),
        (command(".github/hooks/ckpt.json", "/hooks/PreToolUse/0/powershell"), common),
        (
            command(".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
            prompt("BeforeAgent"),
        ),
        (
            command(".cursor/hooks.json", "/hooks/preToolUse/0/command"),
            prompt("beforeSubmitPrompt"),
        ),
    ]
}

fn records_with_ckpt_and_succeeds_without(shell: &str, flags: &[&str]) {
    let s = Sandbox::with("ckpt init --agent claude,codex,gemini,copilot,cursor");
    for (earlier, (command, event)) in commands(&s).into_iter().enumerate() {
        s.write("../event", event.to_string());
        let run = |path: Option<&str>| {
            let mut hook = s.program(shell);
            hook.args(flags).arg(&command).stdin(std::fs::File::open(s.path("../event")).unwrap());
            // PowerShell then needs no ICU library, and reports to nobody.
            hook.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
            hook.env("POWERSHELL_TELEMETRY_OPTOUT", "1").envs(path.map(|path| ("PATH", path)));
            assert_eq!(hook.run().ok().stdout, "", "{command}");
            s.ckpt("turns --json").ok().json()["turns"].as_array().unwrap().len()
        };
        assert_eq!((run(Some("/usr/bin:/bin")), run(None)), (earlier, earlier + 1), "{command}");
    }
}

#[test]
fn in_sh() {
    records_with_ckpt_and_succeeds_without("/bin/sh", &["-c"]);
}

#[test]
#[ignore = "needs pwsh"]
fn in_powershell() {
    let path = std::env::var_os("PATH").unwrap();
    let pwsh =
        std::env::split_paths(&path).map(|folder| folder.join("pwsh")).find(|it| it.exists());
    let pwsh = pwsh.expect("this test needs pwsh on PATH");
    records_with_ckpt_and_succeeds_without(pwsh.to_str().unwrap(), &["-NoProfile", "-Command"]);
}

#[test]
fn clines_scripts_can_be_run_and_move_to_where_its_extension_looks() {
    let s = Sandbox::with(
        "mkdir -p .cline/hooks; echo '# Written by `ckpt init`' >.cline/hooks/PreToolUse.sh",
    );
    s.ckpt("init --agent cline").ok().omits("in the way");
    s.sh("PATH=/nowhere .clinerules/hooks/PreToolUse; test ! -e .cline/hooks").ok().prints(&[]);

    s.chmod(".clinerules/hooks/PreToolUse", 0o644);
    s.ckpt("doctor").says("ckpt init");
    s.ckpt("init --agent cline").ok().says("updated .clinerules/hooks/PreToolUse");
    assert_eq!(s.mode(".clinerules/hooks/PreToolUse"), 0o755);

    s.write(".clinerules/hooks/PostToolUse", "#!/bin/sh\nmine; ckpt hook cline\n");
    s.chmod(".clinerules/hooks/PostToolUse", 0o644);
    s.ckpt("init --remove").ok();
    assert_eq!(s.mode(".clinerules/hooks/PostToolUse"), 0o644);
}

#[test]
fn a_file_in_the_way_of_clines_script_stays_and_its_cli_is_still_recorded() {
    for mine in [".clinerules/hooks/PreToolUse", ".clinerules"] {
        let s = Sandbox::new();
        s.write(mine, "mine\n");
        s.ckpt("init --agent cline")
            .ok()
            .complains(&format!("{mine}: a file of yours is in the way"));
        s.sh("PATH=/nowhere .cline/hooks/PreToolUse.sh").ok().prints(&[]);
        s.ckpt("doctor").says("cline: project hooks");
        s.ckpt("init --remove").ok().omits("by hand");
        assert_eq!((s.text(mine), s.exists(".cline")), ("mine\n".into(), false));
    }
}

#[test]
fn an_earlier_command_is_replaced_and_other_hooks_stay() {
    let s = Sandbox::new();
    let handler = |command| json!({ "type": "command", "command": command });
    let theirs = [handler("ckpt hook claude 2>/dev/null || true"), handler("lint")];
    s.write(
        ".claude/settings.json",
        json!({ "hooks": { "Stop": [{ "hooks": theirs }] } }).to_string(),
    );
    let cursors = json!({ "version": 1, "hooks": { "stop": [{ "command": "lint" }] } });
    s.write(".cursor/hooks.json", cursors.to_string());

    s.ckpt("init --agent claude,cursor").ok();
    let expected = json!([{ "hooks": [handler("ckpt hook claude; exit 0"), handler("lint")] }]);
    assert_eq!(json(&s, ".claude/settings.json")["hooks"]["Stop"], expected);
    assert_eq!(json(&s, ".cursor/hooks.json")["hooks"]["stop"].as_array().unwrap().len(), 2);
    s.ckpt("init --remove").ok();
    assert_eq!(json(&s, ".cursor/hooks.json"), cursors);
}

#[test]
fn the_hooks_for_claudes_worktrees_stay_out_of_git() {
    let s = Sandbox::with("git init -q; ckpt init --agent claude");
    assert_eq!(json(&s, ".claude/settings.local.json"), json(&s, ".claude/settings.json"));
    s.sh("git check-ignore .claude/settings.local.json").ok();
    s.ckpt("init --remove").ok();
    assert!(!s.exists(".claude"));
}

#[test]
fn codex_is_instructed_in_the_file_that_overrides_the_usual_one() {
    let s = Sandbox::with("echo Mine. >AGENTS.override.md; ckpt init --agent codex");
    assert!(s.text("AGENTS.override.md").contains("ckpt undo") && !s.exists("AGENTS.md"));
    s.ckpt("init --remove").ok();
    assert_eq!(s.text("AGENTS.override.md"), "Mine.\n");
}
