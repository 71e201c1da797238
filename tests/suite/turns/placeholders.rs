//! Files that are only in the cloud. The sticky bit stands for the mark that OneDrive or iCloud puts on one.

use serde_json::json;

use crate::support::host::{edit, shell};
use crate::support::{Output, Run, Sandbox};

const FILES: &str = "echo ignored >.gitignore; echo REMOTE >doc; echo REMOTE >ignored; echo 1 >local; chmod +t doc ignored";

impl Sandbox {
    fn in_cloud(&self, script: &str) -> Output {
        self.sh(&format!("export CKPT_TEST_PLACEHOLDERS=1; {script}"))
    }
}

#[test]
fn a_scan_reads_none_and_the_loss_of_one_is_named() {
    let project = Sandbox::with(FILES);
    project.in_cloud("ckpt doctor").says("only in the cloud");
    project.in_cloud("ckpt turn begin; rm doc ignored local; ckpt turn end").ok();
    assert!(!project.keeps("REMOTE"));
    let undo = project.in_cloud("ckpt undo").exits(3).says("local");
    undo.complains("doc: not protected (only in the cloud)").complains("ignored: not protected");
}

#[test]
fn to_fetch_one_or_to_free_its_space_is_no_change() {
    let project = Sandbox::with(&format!("{FILES}; chmod -t doc ignored"));
    for (before, during) in [("+t", "-t"), ("-t", "+t")] {
        let script = format!(
            "chmod {before} doc ignored; sleep 0.1; ckpt turn begin; chmod {during} doc ignored"
        );
        project.in_cloud(&format!("{script}; echo 1 >>local; ckpt turn end")).ok();
    }
    assert_eq!(project.story(), ["done: local"; 2]);
    project.in_cloud("ckpt turn begin; rm doc ignored; ckpt turn end; ckpt undo").ok();
    assert_eq!([project.text("doc"), project.text("ignored")], ["REMOTE\n"; 2]);
}

#[test]
fn an_unseen_edit_of_the_same_size_is_not_taken_for_a_fetch() {
    let project = Sandbox::with(FILES);
    project.in_cloud("ckpt turn begin; chmod -t doc; echo remote >doc; ckpt turn end").ok();
    project.in_cloud("ckpt undo").exits(3).complains("doc: not protected (only in the cloud)");
}

#[test]
fn one_that_a_call_names_is_fetched_and_saved_first() {
    let mut removal = shell("c");
    removal["tool_input"]["command"] = json!("rm doc");
    for (call, script) in [(edit("doc"), "chmod -t doc; echo new >doc"), (removal, "rm doc")] {
        let project = Sandbox::with(FILES);
        let send = |name, fields| {
            let mut hook = project.hook("claude", project.event(name, fields).to_string());
            hook.env("CKPT_TEST_PLACEHOLDERS", "1").run().ok();
        };
        send("UserPromptSubmit", json!({}));
        send("PreToolUse", call.clone());
        project.sh(script).ok();
        send("PostToolUse", call);
        send("Stop", json!({}));
        project.in_cloud("ckpt undo").ok();
        assert_eq!(project.text("doc"), "REMOTE\n", "{script}");
    }
}
