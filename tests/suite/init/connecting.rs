use serde_json::json;

use super::{ALL, json};
use crate::support::{Run, Sandbox, tree};

#[test]
fn each_host_gets_its_events_with_its_own_unit_of_time() {
    let s = Sandbox::new();
    s.ckpt("init --agent claude,codex,gemini").ok();
    for (host, file, events, timeout) in [
        (
            "claude",
            "settings",
            "UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop StopFailure SessionEnd",
            30,
        ),
        (
            "codex",
            "hooks",
            "UserPromptSubmit PreToolUse PostToolUse SubagentStart Stop Interrupt SessionEnd",
            30,
        ),
        ("gemini", "settings", "BeforeAgent BeforeTool AfterTool AfterAgent SessionEnd", 30_000),
    ] {
        let mut expected = json!({});
        for event in events.split(' ') {
            let timeout = if host == "codex" && ["Interrupt", "SessionEnd"].contains(&event) {
                3
            } else {
                timeout
            };
            let silence = if host == "gemini" { " 2>${null:-/dev/null}" } else { "" };
            let command = format!("ckpt hook {host}{silence}; exit 0");
            expected["hooks"][event] =
                json!([{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]);
        }
        let mut written = json(&s, &format!(".{host}/{file}.json"));
        for (event, entries) in written["hooks"].as_object_mut().unwrap() {
            let asked_for = entries[0]["hooks"][0].as_object_mut().unwrap().remove("env");
            assert_eq!(asked_for.is_some(), host == "gemini");
            let gets_key = asked_for.is_some_and(|variables| variables["CKPT_KEY"].is_string());
            assert_eq!(
                gets_key,
                host == "gemini" && ["AfterAgent", "SessionEnd"].contains(&&**event)
            );
        }
        assert_eq!(written, expected);
    }
    assert!(!s.exists(".mcp.json") && !s.exists(".codex/config.toml"));
}

#[test]
fn the_installed_command_survives_a_missing_binary() {
    let s = Sandbox::new();
    s.ckpt("init --agent gemini").ok();
    let settings = json(&s, ".gemini/settings.json");
    let command = settings["hooks"]["BeforeAgent"][0]["hooks"][0]["command"].as_str().unwrap();
    let output = s.program("/bin/sh").env("PATH", &s.root).args(["-c", command]).run().ok();
    assert_eq!((&*output.stdout, &*output.stderr), ("", ""));
}

#[test]
fn mcp_registers_the_server_with_the_four_hosts() {
    let s = Sandbox::new();
    s.ckpt("init --agent claude,codex,gemini,opencode --mcp").ok();
    let server = json!({"command": "ckpt", "args": ["mcp"]});
    let codex: serde_json::Value = toml::from_str(&s.text(".codex/config.toml")).unwrap();
    assert_eq!(codex["mcp_servers"]["ckpt"], server);
    assert_eq!(json(&s, ".mcp.json")["mcpServers"]["ckpt"], server);
    assert_eq!(json(&s, ".gemini/settings.json")["mcpServers"]["ckpt"], server);
    assert_eq!(json(&s, "opencode.json")["mcp"]["ckpt"]["command"], json!(["ckpt", "mcp"]));
}

#[test]
fn every_host_gets_one_short_block_and_a_skill_if_it_has_skills() {
    let s = Sandbox::new();
    s.ckpt(&format!("init --agent {ALL}")).ok();
    for file in [
        "CLAUDE.md",
        "AGENTS.md",
        "GEMINI.md",
        ".cursor/rules/ckpt.mdc",
        ".github/copilot-instructions.md",
        ".windsurf/rules/ckpt.md",
        ".clinerules/ckpt.md",
    ] {
        let text = s.text(file);
        assert_eq!(text.matches("ckpt:begin").count(), 1, "{file}");
        for word in ["ckpt diff", "ckpt rollback"] {
            assert!(text.contains(word), "{file} lacks {word}");
        }
    }
    for word in ["ckpt snap", "--patch", "--minor", "--major"] {
        assert!(s.text("AGENTS.md").contains(word), "{word}");
    }
    assert!(s.text("AGENTS.md").len() < 120 * 3);
    for folder in
        ["claude", "agents", "gemini", "opencode", "cursor", "github", "windsurf", "cline"]
    {
        assert!(s.text(format!(".{folder}/skills/ckpt/SKILL.md")).starts_with("---\nname: ckpt\n"));
    }
}

#[test]
fn hosts_are_found_in_the_project_the_home_folder_and_on_path() {
    let s = Sandbox::new();
    let found = || {
        let mut command = s.command();
        command.env("PATH", s.base.join("bin")).args(["init", "--dry-run", "--json"]);
        command.run().ok().json()["agents"].clone()
    };
    s.write(".github/workflows/ci.yml", "");
    assert_eq!(found(), json!(["generic"]));
    s.write(".cursorrules", "");
    s.write("../home/.codex/config.toml", "");
    s.write("../bin/gemini", "");
    assert_eq!(found(), json!(["codex", "gemini", "cursor"]));
}

#[test]
fn an_unknown_host_is_answered_with_the_known_ones() {
    Sandbox::new().ckpt("init --agent vim").exits(2).complains("opencode");
}

#[test]
fn a_second_run_changes_nothing_and_remove_leaves_nothing() {
    for scope in ["", "--global"] {
        let s = Sandbox::new();
        let trees = || (s.tree(), tree(&s.base.join("home")));
        let (empty, init) = (trees(), format!("init --agent {ALL} --mcp {scope}"));
        s.ckpt(&init).ok();
        let connected = trees();
        s.ckpt(&init).ok().says("nothing to change");
        assert_eq!(trees(), connected);
        s.ckpt(&format!("init --remove {scope}")).ok();
        assert_eq!(trees(), empty);
    }
}

#[test]
fn global_edits_only_the_home_folder() {
    let s = Sandbox::new();
    s.write(".gitignore", "target\n");
    let before = s.tree();
    s.ckpt("init --global --mcp --agent claude,opencode").ok().says("~/.claude/settings.json");
    assert_eq!(json(&s, "../home/.claude.json")["mcpServers"]["ckpt"]["command"], "ckpt");
    assert!(s.exists("../home/.config/opencode/plugins/ckpt.js") && !s.exists("../store"));
    assert_eq!(s.tree(), before);
}

#[test]
fn the_home_folder_is_not_taken_for_a_project() {
    let s = Sandbox::new();
    s.ckpt("--root ../home init --agent claude").exits(1).complains("--global");
    assert!(tree(&s.base.join("home")).is_empty());
}

#[test]
fn a_dry_run_gives_the_same_plan_and_writes_nothing() {
    let s = Sandbox::new();
    for words in [format!("init --agent {ALL} --mcp --json"), "init --remove --json".into()] {
        let before = tree(&s.base);
        let plan = s.ckpt(&format!("{words} --dry-run")).ok().json();
        assert_eq!(tree(&s.base), before);
        assert_eq!(s.ckpt(&words).ok().json()["files"], plan["files"]);
    }
}

#[test]
fn outside_git_rules_are_added_only_to_an_existing_gitignore_that_is_silent_on_them() {
    let s = Sandbox::new();
    s.ckpt("init --agent generic").ok();
    assert!(!s.exists(".gitignore"));
    for (rules, flag) in
        [("target\n", "--share"), ("/.snapshots\n*.md\n", ""), ("!.snapshots/\n!*.md\n", "")]
    {
        s.write(".gitignore", rules);
        s.ckpt(&format!("init --agent generic {flag}")).ok();
        s.ckpt("init --remove").ok();
        s.ckpt(&format!("init --agent generic {flag}")).ok();
        assert_eq!(s.text(".gitignore"), rules);
    }
    s.write(".gitignore", "target");
    s.ckpt("init --agent generic").ok();
    assert!(s.text(".gitignore").lines().any(|line| line == ".snapshots/"));
}

#[test]
fn the_first_checkpoint_opens_no_turn() {
    let s = Sandbox::new();
    s.write("a.txt", "one");
    assert_eq!(s.ckpt("init --agent claude --json").ok().json()["checkpoint"], true);
    assert!(tree(&s.base.join("store")).keys().any(|it| it.to_str().unwrap().contains("pack")));
    assert_eq!(s.ckpt("turns --json").ok().json()["turns"], json!([]));
}

#[test]
fn it_says_what_is_left_for_the_user() {
    let s = Sandbox::new();
    s.ckpt("init --agent codex").ok().says("trust the folder").says("/hooks");
    s.ckpt("init --agent gemini").ok().says("trust the folder");
    assert!(!s.ckpt("init --agent opencode").ok().stdout.contains("next:"));
    s.command().env("PATH", &s.root).args(["init", "--agent", "claude"]).run().ok().says("PATH");
}

#[test]
fn what_hosts_share_stays_until_the_last_one_goes() {
    let s = Sandbox::new();
    s.write(".gitignore", "target\n");
    s.ckpt("init --agent codex,opencode").ok();
    s.ckpt("init --remove --agent codex").ok();
    assert!(!s.exists(".codex") && s.exists("AGENTS.md"));
    assert!(s.text(".gitignore").contains(".snapshots/"));
    s.ckpt("init --remove --agent opencode").ok();
    assert!(!s.exists("AGENTS.md"));
    assert_eq!(s.text(".gitignore"), "target\n");
}

#[test]
fn global_warns_when_a_host_keeps_its_settings_elsewhere() {
    let s = Sandbox::new();
    s.sh("CODEX_HOME=$PWD/codex ckpt init --global --agent codex").ok().complains("CODEX_HOME");
}
