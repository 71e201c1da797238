//! The words of what a hook has to say.

use std::collections::BTreeSet;

use super::chat;
use crate::disk::RelPath;
use crate::error::Error;
use crate::hosts::{Event, Hooks, Kind, Reply};
use crate::project::Project;
use crate::text::{printable, some_of};

/// What has the host ask the user about a call, or else refuse it.
pub fn to_hold(hooks: &Hooks, reason: &str) -> Option<String> {
    if (hooks.can_ask)() {
        return (hooks.word)(Reply::Ask { reason });
    }
    let reason = format!("{reason} If it is meant, ask the user to run it by hand.");
    (hooks.word)(Reply::Deny { reason: &reason })
}

/// For a failure that lasts, and that keeps a notice of it from being stored too.
pub fn out_of_reach(error: &Error, project: &Project) -> Option<String> {
    if error.is_disk_full() {
        return Some(
            "the disk is full, so turns are not recorded; `ckpt gc` frees what it can".to_owned(),
        );
    }
    let doctor = project.command("doctor");
    (error.is_write_refused() || error.has_file_in_its_way())
        .then(|| format!("turns are not recorded: {error}; see `{doctor}`"))
}

pub fn news_of_undo(paths: &BTreeSet<RelPath>, event: &Event) -> String {
    let advice = if paths.is_empty() {
        String::new()
    } else {
        format!("; read these again before use: {}", some_of(paths))
    };
    let left_over = match &event.kind {
        Kind::Prompt { text, .. } if chat::starts_with_undo(text) => {
            "\nThe `ckpt undo` that this prompt starts with has been carried out. Do not run it again."
        }
        _ => "",
    };
    format!("ckpt: earlier edits were undone{}{left_over}", printable(&advice))
}
