use serde_json::{Value, json};

use crate::support::{Run, Sandbox, tree};

fn doctor(s: &Sandbox) -> Value {
    s.ckpt("doctor --json").ok().json()
}

/// Their codes. Each must have a fix.
fn problems(report: &Value) -> Vec<&str> {
    let problems = report["problems"].as_array().unwrap().iter();
    problems
        .inspect(|it| assert_ne!(it["fix"], ""))
        .map(|it| it["code"].as_str().unwrap())
        .collect()
}

fn prompt(s: &Sandbox, host: &str, variables: &str) {
    let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": s.root, "prompt": "go"});
    s.sh(&format!("echo '{event}' | {variables} ckpt hook {host}")).ok();
}

#[test]
fn a_fresh_project_is_not_protected_and_gets_no_store() {
    let s = Sandbox::new();
    let before = tree(&s.base);
    let report = doctor(&s);
    assert_eq!((&report["protected"], &report["root"]), (&json!(false), &json!(s.root)));
    assert_eq!(problems(&report), ["no_hooks"]);
    s.ckpt("doctor")
        .ok()
        .says("not created yet")
        .says("fix: run `ckpt init`")
        .says("not protected");
    assert_eq!(tree(&s.base), before);
}

#[test]
fn hooks_in_the_projects_or_the_users_settings_protect_it_once_one_has_fired() {
    let s = Sandbox::new();
    s.ckpt("init --agent claude").ok();
    s.ckpt("init --agent opencode --global").ok();
    let report = doctor(&s);
    assert_eq!((&report["protected"], problems(&report)), (&json!(false), vec!["never_fired"; 2]));
    assert!(report["store"]["size"].as_u64().unwrap() > 0);
    s.ckpt("doctor").says("claude: project hooks, never fired").says("opencode: user hooks");
    prompt(&s, "claude", "");
    assert_eq!(doctor(&s)["protected"], true);
}

#[test]
fn hooks_that_are_switched_off_protect_nothing() {
    for (host, file, text, key) in [
        (
            "claude",
            ".claude/settings.local.json",
            r#"{"disableAllHooks": true}"#,
            "disableAllHooks",
        ),
        (
            "claude",
            "../home/.claude/settings.json",
            r#"{"disableAllHooks": true}"#,
            "disableAllHooks",
        ),
        ("codex", "../home/.codex/config.toml", "[features]\nhooks = false", "features.hooks"),
        (
            "gemini",
            "../home/.gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}}"#,
            "hooksConfig.enabled",
        ),
        (
            "gemini",
            "../home/.gemini/settings.json",
            r#"{"hooksConfig": {"disabled": ["ckpt hook gemini"]}}"#,
            "hooksConfig.disabled",
        ),
    ] {
        let s = Sandbox::with(&format!("ckpt init --agent {host}"));
        prompt(&s, host, "");
        s.write(file, text);
        assert_eq!(problems(&doctor(&s)), ["hooks_disabled"]);
        s.ckpt("doctor").says(key).says(file.trim_start_matches("../")).says("not protected");
    }
}

#[test]
fn the_projects_settings_can_switch_hooks_back_on() {
    let s = Sandbox::with("ckpt init --agent claude");
    prompt(&s, "claude", "");
    s.write("../home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    s.write(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    assert_eq!(doctor(&s)["protected"], true);
}

#[test]
fn codex_counts_once_a_hook_has_fired() {
    let s = Sandbox::new();
    s.ckpt("init --agent codex").ok();
    assert_eq!(problems(&doctor(&s)), ["never_fired"]);
    s.ckpt("doctor").says("/hooks").says("not protected");
    prompt(&s, "codex", "");
    assert_eq!(doctor(&s)["protected"], true);
    s.ckpt("doctor").says("codex: project hooks, last fired 2");
}

#[cfg(debug_assertions)]
#[test]
fn a_gap_left_by_a_hook_is_shown() {
    let s = Sandbox::new();
    s.ckpt("init --agent claude").ok();
    let store = doctor(&s)["store"]["path"].as_str().unwrap().to_owned();
    let lock = std::fs::File::open(format!("{store}/lock")).unwrap();
    lock.lock().unwrap();
    prompt(&s, "claude", "CKPT_TEST_LOCK_WAIT_MS=20");
    lock.unlock().unwrap();
    let report = doctor(&s);
    assert_eq!((problems(&report), &report["gaps"][0]["host"]), (vec!["gaps"], &json!("claude")));
    s.ckpt("doctor").says("gap: ").says("locked");
}

#[test]
fn a_missing_event_is_a_problem_that_its_fix_cures() {
    let s = Sandbox::new();
    s.ckpt("init --agent claude").ok();
    let mut settings = super::json(&s, ".claude/settings.json");
    settings["hooks"].as_object_mut().unwrap().remove("Stop");
    s.write(".claude/settings.json", settings.to_string());
    s.ckpt("doctor").ok().says("`ckpt init --agent claude`").says("not protected");
    s.ckpt("init --agent claude").ok();
    prompt(&s, "claude", "");
    assert_eq!(doctor(&s)["problems"], json!([]));
}

#[test]
fn broken_settings_are_named() {
    let s = Sandbox::new();
    s.write(".ckpt.toml", "kep = 3\n");
    s.write("../home/.gemini/settings.json", "{");
    assert_eq!(problems(&doctor(&s)), ["bad_host_settings", "no_hooks", "bad_settings"]);
    s.ckpt("doctor").ok().says(".ckpt.toml: line 1").says(".gemini/settings.json");
}

#[test]
fn hooks_that_cannot_find_ckpt_protect_nothing() {
    let s = Sandbox::new();
    s.ckpt("init --agent claude").ok();
    prompt(&s, "claude", "");
    let report = s.command().env("PATH", &s.root).args(["doctor", "--json"]).run().ok().json();
    assert_eq!((problems(&report), &report["protected"]), (vec!["not_on_path"], &json!(false)));
}

#[test]
fn a_store_that_cannot_be_written_protects_nothing() {
    let s = Sandbox::unprivileged();
    s.ckpt("init --agent claude").ok();
    let store = doctor(&s)["store"]["path"].as_str().unwrap().to_owned();
    prompt(&s, "claude", "");
    s.chmod(&store, 0o500);
    let report = doctor(&s);
    s.chmod(&store, 0o700);
    assert_eq!(problems(&report), ["store_unwritable"]);
    assert_eq!(report["protected"], false);
}

#[test]
fn what_is_not_covered_is_named_within_bounds() {
    let s = Sandbox::new();
    s.write(".ckpt.toml", "max_file_size = 100\n");
    s.write(".gitignore", "build/\n");
    for path in ["build/a", "web/node_modules/b", "kept.txt"] {
        s.write(path, "x");
    }
    s.write("big.bin", [0; 101]);
    (10..50).for_each(|number| s.write(format!("{number}.pt"), "x"));
    s.write(".ckptignore", "*.pt\n");
    let output = s.ckpt("doctor").ok().says("(in .gitignore): build/").says("web/node_modules/");
    let output = output.says("(exceeds_size_limit): big.bin").says("14.pt and 35 more");
    assert!(!output.stdout.contains("kept.txt"));
}

#[test]
fn ignored_files_that_turns_hold_are_not_listed_as_uncovered() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.sh("echo '*' >.gitignore; touch .env a.local.json out.log").ok();
    let report = sandbox.ckpt("doctor --json").ok().json();
    assert_eq!(report["not_covered"][0]["paths"], serde_json::json!(["out.log"]));
}

#[test]
fn init_and_doctor_say_what_is_covered_and_what_it_costs() {
    let s = Sandbox::with(
        "git init -q; printf 'data/\nbuild/\n' >.gitignore; mkdir data build; echo 1 >build/gen; git add -f build
         head -c 3000 /dev/zero >data/small; head -c 2M /dev/zero >data/large
         printf '[turns]\nmax_data_size = \"1MiB\"' >.ckpt.toml",
    );
    for words in ["init --agent claude --dry-run", "doctor", "init --agent claude"] {
        let output = s.ckpt(words).ok().says("source (").says("data (1 file, 2.9 KiB)");
        let output = output.says("max_data_size is 1 MiB").says("(over the budget): data/large");
        assert!(!output.stdout.contains("build/"), "{output:?}");
    }
    s.sh("mkdir part; ckpt --root part doctor").ok().omits("not covered").omits("git (0 files");
    s.sh("cd; git init -q; mkdir part; ckpt --root part doctor")
        .ok()
        .says("not covered (outside the root)");
}

/// In a file system of its own, whose top is made for the test and has the machine's programs.
#[test]
#[ignore = "needs user namespaces"]
fn an_administrators_settings_are_found_where_any_system_keeps_them() {
    const ON_MACOS: &str = "Library/Application Support";
    let only_managed = r#"{"allowManagedHooksOnly": true}"#;
    for (host, file, text) in [
        ("claude", "etc/claude-code/managed-settings.json".to_owned(), only_managed),
        ("claude", "etc/claude-code/managed-settings.d/10-hooks.json".to_owned(), only_managed),
        (
            "claude",
            format!("{ON_MACOS}/ClaudeCode/managed-settings.json"),
            r#"{"disableAllHooks": true}"#,
        ),
        (
            "gemini",
            format!("{ON_MACOS}/GeminiCli/settings.json"),
            r#"{"hooksConfig": {"enabled": false}}"#,
        ),
    ] {
        let s = Sandbox::with(&format!("ckpt init --agent {host}"));
        prompt(&s, host, "");
        s.write(format!("../top/{file}"), text);
        let script = r#"for top in /*; do
              [ -d $top ] && [ $top != /etc ] && [ ! -e ../top$top ] || continue
              mkdir ../top$top; mount --rbind $top ../top$top || :
            done
            unshare --root ../top --wd "$PWD" ckpt doctor"#;
        s.sh_with_mounts(script).says("switched off").says(&file).says("not protected");
    }
}
