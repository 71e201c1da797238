//! Hosts' events as they come on this system, with its own paths and its own shell.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::{Ran, Sandbox};

impl Sandbox {
    /// PowerShell puts a byte order mark before what it passes on.
    fn send(&self, host: &str, event: Value) -> String {
        let file = self.top.join("event");
        fs::write(&file, format!("\u{feff}{event}")).unwrap();
        Ran::of(self.command(&format!("hook {host}")).stdin(File::open(file).unwrap())).exits(0).out
    }

    fn claude(&self, name: &str, tool: &str, input: &Value) -> String {
        let id = format!("{tool} {input}");
        let event = json!({ "hook_event_name": name, "session_id": "s", "cwd": self.root,
            "tool_name": tool, "tool_use_id": id, "tool_input": input });
        self.send("claude", event)
    }

    fn call(&self, tool: &str, input: Value, work: impl FnOnce()) {
        assert_eq!(self.claude("PreToolUse", tool, &input), "");
        work();
        self.claude("PostToolUse", tool, &input);
    }

    /// `path`, which starts at the sandbox's top, as Git Bash spells it.
    fn for_bash(&self, path: &str) -> String {
        let path = self.top.join(path).to_str().unwrap().replace('\\', "/");
        match path.split_once(':') {
            Some((drive, rest)) => format!("/{}{rest}", drive.to_lowercase()),
            None => path,
        }
    }
}

#[test]
fn a_turn_of_claudes_goes_back_with_what_it_removed_outside() {
    let files = [("src/a.txt", "1"), ("b.txt", "2")];
    let sandbox = Sandbox::with(&files);
    let notes = ["../notes/one", "../notes/two"];
    notes.iter().for_each(|note| sandbox.write(note, "only copy"));
    sandbox.ok("init --agent claude");
    let connected = sandbox.tree();

    sandbox.claude("UserPromptSubmit", "", &Value::Null);
    let edited = sandbox.root.join("src").join("a.txt");
    sandbox.call("Edit", json!({ "file_path": edited }), || sandbox.write("src/a.txt", "3"));
    let first = sandbox.top.join("notes").join("one");
    let command = format!("Remove-Item b.txt, '{}'", first.display());
    sandbox.call("PowerShell", json!({ "command": command }), || {
        sandbox.remove("b.txt");
        sandbox.remove(notes[0]);
    });
    let command = format!("rm '{}'", sandbox.for_bash("notes/two"));
    sandbox.call("Bash", json!({ "command": command }), || sandbox.remove(notes[1]));
    sandbox.claude("Stop", "", &Value::Null);

    sandbox.ok("undo --full");
    assert_eq!(sandbox.tree(), connected);
    assert_eq!(notes.map(|note| fs::read_to_string(sandbox.path(note)).unwrap()), ["only copy"; 2]);
    sandbox.ok("init --remove");
    sandbox.holds(&files);
}

/// The sandbox is on one drive, and the folder `CKPT_TEST_OTHER_DRIVE` on another.
#[cfg(windows)]
#[test]
#[ignore = "needs a second drive"]
fn what_it_removed_on_another_drive_comes_back() {
    let sandbox = Sandbox::with(&[("a", "1")]);
    let far = tempfile::tempdir_in(std::env::var_os("CKPT_TEST_OTHER_DRIVE").unwrap()).unwrap();
    assert_ne!(far.path().components().next(), sandbox.root.components().next());
    let notes = far.path().join("notes");
    fs::create_dir(&notes).unwrap();
    fs::write(notes.join("one"), "only copy").unwrap();

    sandbox.claude("UserPromptSubmit", "", &Value::Null);
    let command = format!("Remove-Item -Recurse '{}'", notes.display());
    sandbox.call("PowerShell", json!({ "command": command }), || {
        fs::remove_dir_all(&notes).unwrap();
    });
    sandbox.claude("Stop", "", &Value::Null);

    let shown = notes.join("one").to_str().unwrap().replace('\\', "/");
    assert!(sandbox.ok("turns --json").out.contains(&format!("\"{shown}\"")));
    sandbox.ok("undo --full");
    assert_eq!(fs::read_to_string(notes.join("one")).unwrap(), "only copy");
}

/// The folder `CKPT_TEST_MOUNTED_VOLUME` is where a volume with no letter is mounted.
#[cfg(windows)]
#[test]
#[ignore = "needs a volume that is mounted in a folder"]
fn what_it_cannot_reach_outside_is_named() {
    let sandbox = Sandbox::with(&[("a", "1")]);
    let far = tempfile::tempdir_in(std::env::var_os("CKPT_TEST_MOUNTED_VOLUME").unwrap()).unwrap();
    let note = far.path().join("note");
    fs::write(&note, "only copy").unwrap();

    sandbox.claude("UserPromptSubmit", "", &Value::Null);
    let command = format!("Remove-Item '{}'", note.display());
    sandbox.call("PowerShell", json!({ "command": command }), || fs::remove_file(&note).unwrap());
    let reply = sandbox.claude("Stop", "", &Value::Null);
    assert!(reply.contains("note: on a network share or a volume with no letter"), "{reply}");
}

#[test]
fn an_edit_outside_may_spell_its_path_as_git_bash_does() {
    let sandbox = Sandbox::with(&[("../notes/one", "1")]);
    sandbox.claude("UserPromptSubmit", "", &Value::Null);
    let input = json!({ "file_path": sandbox.for_bash("notes/one") });
    sandbox.call("Edit", input, || sandbox.write("../notes/one", "2"));
    sandbox.claude("Stop", "", &Value::Null);
    sandbox.ok("undo --full");
    assert_eq!(fs::read_to_string(sandbox.path("../notes/one")).unwrap(), "1");
}

#[cfg(windows)]
#[test]
fn powershell_takes_a_name_with_a_last_dot_for_the_one_without() {
    let sandbox = Sandbox::with(&[("../notes/one", "only copy")]);
    sandbox.claude("UserPromptSubmit", "", &Value::Null);
    let input = json!({ "command": r"Remove-Item ..\notes\one." });
    sandbox.call("PowerShell", input, || sandbox.remove("../notes/one"));
    sandbox.claude("Stop", "", &Value::Null);
    sandbox.ok("undo --full");
    assert_eq!(fs::read_to_string(sandbox.path("../notes/one")).unwrap(), "only copy");
}

#[test]
fn a_command_that_would_take_the_home_folder_or_a_drive_is_held() {
    let sandbox = Sandbox::with(&[("a", "1")]);
    let home = sandbox.top.join("home");
    for (tool, command) in [
        ("PowerShell", format!("Remove-Item -Recurse -Force '{}'", home.display())),
        ("PowerShell", r"Remove-Item -Recurse -Force $env:USERPROFILE".to_owned()),
        // Of a drive that exists, the hook would save what it can.
        ("PowerShell", r"cmd /c rd /s /q Q:\".to_owned()),
        ("Bash", format!("rm -rf '{}'", sandbox.for_bash("home"))),
        ("Bash", "rm -rf ~".to_owned()),
    ] {
        let reply = sandbox.claude("PreToolUse", tool, &json!({ "command": command }));
        assert!(reply.contains(r#""permissionDecision":"ask""#), "{command}: {reply}");
    }
}

#[test]
fn cursor_names_its_root_as_the_path_of_a_url() {
    let sandbox = Sandbox::with(&[("a", "1")]);
    let root = sandbox.root.to_str().unwrap().replace('\\', "/");
    let root = root
        .split_once(':')
        .map_or(root.clone(), |(drive, rest)| format!("/{}:{rest}", drive.to_lowercase()));
    for name in ["beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"] {
        let event = json!({ "hook_event_name": name, "conversation_id": "s", "workspace_roots": [root],
            "tool_name": "Delete", "tool_use_id": "c", "tool_input": { "file_path": "a" } });
        sandbox.send("cursor", event);
        if name == "preToolUse" {
            sandbox.remove("a");
        }
    }
    sandbox.ok("undo");
    sandbox.holds(&[("a", "1")]);
}

#[test]
fn cline_gets_the_scripts_that_its_extension_runs_here() {
    let sandbox = Sandbox::with(&[]);
    sandbox.ok("init --agent cline");
    let name = if cfg!(windows) { "PreToolUse.ps1" } else { "PreToolUse" };
    assert!(sandbox.tree()[&format!(".clinerules/hooks/{name}")].contains("ckpt hook cline"));
    sandbox.ok("init --remove");
    sandbox.holds(&[]);
}
