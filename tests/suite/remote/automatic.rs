//! Pushes that nobody asks for, and what is said when they fail.

use std::fs::{self, File};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::machine::{Machine, Remote};
use super::proxy::NO_METADATA;
use crate::support::{Output, Run};

impl Machine {
    #[track_caller]
    pub fn hook(&self, name: &str, mut event: Value) -> Output {
        event["hook_event_name"] = name.into();
        (event["session_id"], event["cwd"]) = ("s".into(), json!(self.root));
        fs::write(self.base.join("event"), event.to_string()).unwrap();
        self.connected("hook claude").stdin(File::open(self.base.join("event")).unwrap()).run().ok()
    }

    fn standing(&self) -> Value {
        self.connected("status --json").run().ok().json()["remote"].take()
    }
}

#[test]
fn the_end_of_each_kind_of_turn_pushes() {
    let remote = Remote::new();
    let machine = remote.machine("");
    machine.hook("UserPromptSubmit", json!({ "prompt": "Hooked" }));
    machine.write("a", "1");
    assert_eq!(machine.standing()["turns_behind"], 1);
    machine.hook("Stop", json!({}));
    machine.wait_for_background();
    assert_eq!(remote.pulled("").labels(), ["Hooked"]);

    machine.sh("ckpt turn begin -m Plain; echo 2 > a").ok();
    machine.connected("turn end").run().ok();
    machine.wait_for_background();
    assert_eq!(remote.pulled("").text("a"), "2\n");

    machine.connected("run -m Run -- touch b").run().ok();
    assert_eq!(remote.pulled("").labels(), ["Hooked", "Plain", "Run"]);
    machine.connected("status").run().says("it had every turn");
}

#[test]
fn a_remote_that_is_gone_fails_nothing_and_is_reported() {
    let remote = Remote::on(None);
    let machine = remote.machine("echo 1 > a");
    machine.push();
    let aside = machine.base.join("unmounted");
    fs::rename(remote.folder.path(), &aside).unwrap();

    machine.connected("run -- touch b").run().ok().complains("the run was not pushed");
    machine.hook("UserPromptSubmit", json!({ "prompt": "Go" }));
    let at_stop = machine.hook("Stop", json!({}));
    machine.wait_for_background();
    machine.connected("status").run().ok().says("2 turns behind").says("no such folder");
    machine.connected("doctor").run().says("2 turns behind").says("problem: the remote");
    // The push may fail before the hook that started it has answered.
    let replies = [at_stop, machine.hook("UserPromptSubmit", json!({ "prompt": "On" }))];
    let told = replies.iter().filter(|reply| reply.stdout.contains("not reaching the remote"));
    assert_eq!(told.count(), 1);

    fs::rename(&aside, remote.folder.path()).unwrap();
    machine.push();
    let standing = machine.standing();
    assert_eq!((&standing["turns_behind"], &standing["failure"]), (&json!(0), &Value::Null));
}

#[test]
fn a_server_that_never_answers_holds_up_no_command() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut machine = Remote::on(None).machine("echo 1 > a");
    machine.variables.extend([
        ("CKPT_REMOTE", "s3://bucket".to_owned()),
        ("AWS_ENDPOINT_URL", format!("http://{}", server.local_addr().unwrap())),
        ("AWS_METADATA_ENDPOINT", NO_METADATA.clone()),
        ("AWS_ACCESS_KEY_ID", "a".to_owned()),
        ("AWS_SECRET_ACCESS_KEY", "b".to_owned()),
        ("CKPT_TEST_LOCK_WAIT_MS", "5000".to_owned()),
    ]);
    let mut connection = None;
    for prompt in ["One", "Two", "Three"] {
        machine.hook("UserPromptSubmit", json!({ "prompt": prompt }));
        machine.write("a", prompt);
        machine.hook("Stop", json!({}));
        connection.get_or_insert_with(|| server.accept().unwrap());
    }
    for words in ["undo --yes", "gc", "verify"] {
        machine.connected(words).run().ok();
    }
    assert_eq!(machine.text("a"), "Two");
    machine.connected("status").run().says("3 turns and 1 undo behind").says("under way");
    drop((connection, server));
    machine.wait_for_background();
    machine.connected("status").run().says("cannot be reached");
}

/// As Gemini runs a hook there: with what its entry names, filled in from Gemini's own environment.
#[test]
fn geminis_hooks_push_in_github_actions() {
    let remote = Remote::new();
    let machine = remote.machine("ckpt init --agent gemini");
    let settings: Value = serde_json::from_str(&machine.text(".gemini/settings.json")).unwrap();
    for (name, script) in [("BeforeAgent", "echo 1 >a"), ("AfterAgent", ":")] {
        let event = machine.event(name, json!({ "prompt": "In CI" }));
        fs::write(machine.base.join("event"), event.to_string()).unwrap();
        let mut hook = machine.connected("hook gemini");
        let had: Vec<_> = hook
            .get_envs()
            .map(|(name, value)| (name.to_owned(), value.unwrap().to_owned()))
            .collect();
        hook.env_clear()
            .envs(had.iter().filter(|(name, _)| name == "PATH" || name == "HOME").cloned());
        for (name, reference) in settings["hooks"][name][0]["hooks"][0]["env"].as_object().unwrap()
        {
            assert_eq!(*reference, format!("${{{name}:-}}"));
            let value = had.iter().find(|(known, _)| known == name.as_str());
            hook.env(name, value.map(|(_, value)| value.clone()).unwrap_or_default());
        }
        hook.stdin(File::open(machine.base.join("event")).unwrap()).run().ok();
        machine.sh(script).ok();
    }
    machine.wait_for_background();
    assert_eq!(machine.labels(), ["In CI"]);
    assert_eq!(remote.pulled("").text("a"), "1\n");
}
