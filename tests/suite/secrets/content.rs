//! The content of `.env`, its kin and ignored files is printed only for one who names them.

use serde_json::json;

use crate::mcp::client::Client;
use crate::support::Sandbox;

/// Each is a rule, and a file that is private by it or by its own name.
const PRIVATE: [(&str, &str); 7] = [
    ("echo .env >.gitignore", ".env"),
    (":", ".env"),
    (":", "api/.env.production"),
    ("echo '*.pem' >.gitignore", "api/key.pem"),
    ("echo token >.git/info/exclude", "api/token"),
    ("mkdir -p ~/.config/git; echo token >~/.config/git/ignore", "token"),
    ("echo keys/ >.gitignore", "keys/a.py"),
];

/// A project whose turn 1 has changed `file`, which was snapped before it.
fn after_a_turn(rule: &str, file: &str) -> Sandbox {
    let project = Sandbox::committed("echo 1 >plain");
    project.write(file, "KEY = 'SECRET'\n");
    project.sh(&format!("{rule}; ckpt snap {file}")).ok();
    project.turn(&format!("ckpt turn touch {file}; echo 'PORT = 1' >>{file}; echo 2 >plain"));
    project
}

#[test]
fn a_diff_names_the_file_and_shows_it_only_if_it_was_named() {
    for (rule, file) in PRIVATE {
        let project = after_a_turn(rule, file);
        for words in ["", ".", "--turn 1", "--turn 1 ."] {
            for form in ["", "--json", "--semantic"] {
                let diff = project.ckpt(&format!("diff {words} {form}")).ok();
                diff.says(file).omits("SECRET").omits("PORT");
            }
        }
        project.ckpt(&format!("diff {file}")).ok().says("SECRET");
    }
}

#[test]
#[cfg(debug_assertions)]
fn so_does_a_diff_since_a_time() {
    let project = Sandbox::with("echo KEY=SECRET >.env; ckpt turn begin; ckpt turn end");
    project.let_pass(crate::support::DAY);
    project
        .sh("rm .env; ckpt diff --at 1h")
        .ok()
        .prints(&["Private .env was deleted (+0 -1 lines)"]);
}

#[test]
fn a_file_that_is_named_is_shown_from_any_folder() {
    let project = after_a_turn(":", "api/.env");
    project.sh("cd api; ckpt diff --turn 1 ./.env").ok().says("SECRET");
    project.sh("cd api; ckpt blame .env").ok().says("SECRET");
    project.ckpt("diff --turn 1 api").ok().prints(&["Private api/.env was modified (+1 -0 lines)"]);
}

#[test]
fn mcp_never_shows_it() {
    for (rule, file) in PRIVATE {
        let project = after_a_turn(rule, file);
        let mut client = Client::connect(&project);
        for arguments in [
            json!({}),
            json!({ "turn": 1 }),
            json!({ "paths": [file] }),
            json!({ "paths": [file], "turn": 1 }),
        ] {
            let diff = client.call("diff", arguments);
            assert!(diff.contains(file) && !diff.contains("SECRET"), "{diff}");
        }
        project.symlink(file, "link");
        for path in [file, "link"] {
            assert!(!client.fail("blame", json!({ "path": path })).contains("SECRET"));
        }
    }
}

#[test]
fn a_backup_or_a_new_name_does_not_show_it() {
    for script in ["sed -i~ s/KEY/TOKEN/ .env", "mv .env notes"] {
        let project = Sandbox::with("echo KEY=SECRET >.env");
        project.turn(script);
        project.ckpt("diff --turn 1").ok().says("Private").omits("SECRET");
    }
}

#[test]
fn templates_and_what_git_tracks_are_shown() {
    let project = Sandbox::committed("echo 1 | tee .env.example tracked.gen");
    project.write(".gitignore", "*.gen\n");
    project.turn("echo FIRST >.env.example; echo SECOND >tracked.gen");
    project.ckpt("diff --turn 1").ok().says("+FIRST").says("+SECOND");
}

#[test]
fn the_saved_diff_of_a_failed_run_only_names_it() {
    let project = Sandbox::with("echo KEY=SECRET >.env");
    project.sh("ckpt run -- sh -c 'echo PORT=1 >>.env; echo made >a; exit 7'").exits(7);
    let saved = project.text(project.turns()[0]["diagnostic"].as_str().unwrap());
    assert!(saved.contains(".env") && saved.contains("+made") && !saved.contains("SECRET"));
}

#[test]
#[ignore = "needs patch"]
fn the_rest_of_the_diff_still_applies() {
    let project = after_a_turn(":", ".env");
    for apply in ["git apply -R", "patch -R -p1"] {
        let script = format!("echo 2 >plain; ckpt diff --turn 1 | {apply} >&2; cat plain");
        project.sh(&script).ok().prints(&["1"]);
    }
}

#[test]
fn a_file_stays_private_when_the_rule_that_ignored_it_is_gone() {
    for given in ["echo SECRET >token", ":"] {
        let project = Sandbox::committed("echo token >.gitignore");
        project.sh(given).ok();
        project.turn("ckpt turn touch token; echo PORT >>token");
        project.remove(".gitignore");
        for words in ["--turn 1", "--before 1 --after 1"] {
            project.ckpt(&format!("diff {words}")).ok().says("token").omits("SECRET").omits("PORT");
        }
        assert!(
            Client::connect(&project).fail("blame", json!({ "path": "token" })).contains("private")
        );
        project.ckpt("diff --turn 1 token").ok().says("+PORT");
    }
}

#[test]
fn mcp_blames_no_copy_of_env() {
    let project = Sandbox::committed("echo 1 >plain");
    project.write(".env", "KEY=SECRET\n");
    project.turn("mv .env settings; ckpt turn step; echo PORT=1 >>settings");
    let mut client = Client::connect(&project);
    assert!(client.fail("blame", json!({ "path": "settings" })).contains("it is private"));
    assert!(client.call("blame", json!({ "path": "plain" })).contains("older"));
}
