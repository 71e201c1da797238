//! What a user can see of a sandbox, in a form that two runs can be compared by.

use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bstr::ByteSlice;
use serde_json::json;

use crate::support::faults::is_temporary;
use crate::support::turns::decompressed;
use crate::support::{Node, Run, Sandbox, Tree, tree};

/// With the clock stopped, the same work leaves the same bytes.
pub const NOW: &str = "2026-10-07T03:45:00Z";
/// Content that a scenario expects the turn store to let go of.
const DOOMED: &str = "DOOMED";

#[derive(Debug, PartialEq)]
pub struct State {
    pub files: Tree,
    pub rows: Vec<String>,
    turns: Vec<String>,
    pub stores_doomed_content: bool,
}

impl State {
    /// Listing the turns is a command like any other: it finishes what it finds unfinished.
    pub fn of(sandbox: &Sandbox) -> Self {
        let turns = turns(sandbox);
        let all = tree(&sandbox.base);
        let stores_doomed_content = all.iter().any(|(path, node)| {
            path.starts_with("store")
                && matches!(node, Node::File(bytes, _) if bytes.contains_str(DOOMED))
        });
        Self { files: files(&all), rows: rows(sandbox), turns, stores_doomed_content }
    }
}

pub fn ckpt(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.command();
    command.args(words.split(' ')).env("CKPT_TEST_NOW", NOW).env("CKPT_TEST_SMALL_CHUNKS", "1");
    command
}

/// Everything but ckpt's own records: working files, buckets, and what is outside the project.
pub fn files(all: &Tree) -> Tree {
    let is_record = |path: &Path| {
        let records = ["store", "project/.snapshots/.ckpt", "project/REVISION_LOG.md"];
        records.iter().any(|it| path.starts_with(it))
            // A repair that is run again sets the manifest aside again.
            || path.ends_with("manifest.json.broken~")
    };
    let mut files = all.clone();
    files.retain(|path, node| {
        let is_bucket = path.starts_with("project/.snapshots") && matches!(node, Node::Folder(_));
        !is_record(path) && !is_temporary(path) && !is_bucket
    });
    // A twin's record says which command wrote it, and after what. Its label and its content are what counts.
    for (_, node) in
        files.iter_mut().filter(|(path, _)| path.extension() == Some("sealed".as_ref()))
    {
        if let Node::File(bytes, _) = node {
            let base64 = Vec::from_iter(bytes.iter().skip(2).map(|byte| byte & 0x7f));
            if let Ok(frames) = STANDARD_NO_PAD.decode(base64) {
                *bytes = decompressed(&frames).into();
            }
        }
    }
    files
}

/// Sorted, because a repeat does last what the first attempt failed at.
fn rows(sandbox: &Sandbox) -> Vec<String> {
    let mut rows = sandbox.rows();
    // A fault during an audit is rightly a finding of its own.
    rows.retain(|row| !row.contains("the audit was not completed"));
    for row in &mut rows {
        // A run that is stopped before its command starts still uses up a number.
        *row = row
            .replace("urn 2", "urn 1")
            .replace("broken\\~", "broken")
            .replace("broken~", "broken");
    }
    rows.sort();
    rows
}

/// Those that are open or changed something. A killed run is rightly `interrupted`, not `done`.
fn turns(sandbox: &Sandbox) -> Vec<String> {
    if !sandbox.base.join("store").exists() {
        return Vec::new();
    }
    let listed = ckpt(sandbox, "turns --json").run().ok().json();
    let turns = listed["turns"].as_array().unwrap().iter();
    turns
        .filter(|turn| turn["state"] == "open" || turn["changes"] != json!([]))
        .map(|turn| {
            ["state", "changes", "steps", "pinned"].map(|key| turn.get(key).unwrap().to_string())
        })
        .map(|fields| fields.join(" ").replace("interrupted", "done"))
        .collect()
}

/// Equal for two faults that left the same behind, whatever the temporary files are called.
pub fn remains(all: &Tree) -> Vec<(PathBuf, Option<Node>)> {
    let entry = |(path, node): (&PathBuf, &Node)| match path {
        _ if is_temporary(path) => (path.with_file_name("tmp"), None),
        // It is full of inode numbers.
        _ if path.ends_with("cache") || path.ends_with("data-cache") => (path.clone(), None),
        _ if path.parent().is_some_and(|it| it.ends_with("runs")) => {
            (path.with_file_name("run"), None)
        }
        // These hold process ids, tokens and the names of temporary files.
        _ if let Node::File(bytes, mode) = node
            && (path.ends_with("timeline") || path.ends_with("intent")) =>
        {
            let text = bytes.iter().copied().filter(|byte| !byte.is_ascii_hexdigit());
            (path.clone(), Some(Node::File(text.collect(), *mode)))
        }
        _ => (path.clone(), Some(node.clone())),
    };
    all.iter().map(entry).collect()
}
