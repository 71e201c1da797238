//! What a user finds after the power is back, by running ckpt.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use serde_json::Value;

use crate::support::{Node, Output, Run, Sandbox, Tree, tree};

/// Each fact is old or new by itself, so what must change together goes into one.
pub type Facts = BTreeMap<String, String>;
/// An error is what no state may show.
pub type Probe = fn(&Sandbox, &mut Facts) -> Probed;
type Probed<T = ()> = Result<T, String>;

pub fn is_temporary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tmp")
}

/// A folder is left out: it gets its mode after its content.
pub fn working_files(sandbox: &Sandbox) -> Tree {
    let mut files = project(sandbox);
    files.retain(|path, node| !is_temporary(path) && !matches!(node, Node::Folder(_)));
    files
}

fn project(sandbox: &Sandbox) -> Tree {
    let mut files = tree(&sandbox.root);
    files.retain(|path, _| !path.starts_with(".snapshots") && path != "REVISION_LOG.md");
    files
}

/// Runs ckpt, which must end with one of `codes`, and warn of nothing but an interruption.
fn ckpt(sandbox: &Sandbox, words: &str, codes: &[i32]) -> Probed<Output> {
    let output =
        sandbox.command().args(words.split(' ')).env("CKPT_TEST_BOOT", "after the cut").run();
    // A first snap that was cut short leaves a copy, or only its twin, with no manifest.
    let mut traces = vec!["interrupted", "unfinished", "manifest.json is missing"];
    if output.stderr.contains("manifest.json is missing") {
        traces.push("was missing; it is mended");
    }
    let is_alarm =
        |line: &str| line.starts_with("warning") && !traces.iter().any(|it| line.contains(it));
    if output.code.is_some_and(|it| codes.contains(&it)) && !output.stderr.lines().any(is_alarm) {
        Ok(output)
    } else {
        Err(format!("`ckpt {words}` ended with {:?}: {}", output.code, output.stderr))
    }
}

/// How often the log has each whole row.
fn rows(sandbox: &Sandbox, facts: &mut Facts) {
    let log = fs::read_to_string(sandbox.path("REVISION_LOG.md")).unwrap_or_default();
    let is_whole = |line: &&str| {
        line.starts_with("| 2") && line.matches('|').count() == 7 && !line.contains('\0')
    };
    // Only a run that was cut short has such a finding.
    for row in log.lines().filter(is_whole).filter(|row| !row.contains("audit_incomplete")) {
        let (_time, row) = row.split_once(" | ").unwrap();
        facts.entry(format!("row {row}")).or_default().push('+');
    }
}

/// For each of `files`: the file, its entries, their copies, and what the newest copy restores.
pub fn buckets(sandbox: &Sandbox, facts: &mut Facts, files: &[&str]) -> Probed {
    ckpt(sandbox, "verify", &[0])?;
    rows(sandbox, facts);
    for file in files {
        let working = || working_files(sandbox).remove(Path::new(file));
        let folder = if sandbox.exists(format!(".snapshots/{file}.bucket")) {
            &format!("{file}.bucket")
        } else {
            *file
        };
        let bucket = sandbox.path(".snapshots").join(folder);
        let has_manifest = bucket.join("manifest.json").exists();
        let entries = if has_manifest { sandbox.manifest(folder) } else { Vec::new() };
        for copy in if bucket.is_dir() { sandbox.copies(folder) } else { Vec::new() } {
            let content = sandbox.read(bucket.join(&copy));
            if !content.ends_with(b"\n") || content.contains(&0) {
                return Err(format!("{copy} of {file} is torn"));
            }
        }
        let mut fact = format!("{:?}", working());
        for entry in &entries {
            let copy = entry["snapshot"].as_str().map(|name| sandbox.text(bucket.join(name)));
            fact += &format!(", {} {} holds {copy:?}", entry["version"], entry["summary"]);
        }
        if let Some(newest) = entries.last() {
            let version = newest["snapshot"].as_str().unwrap_or("absent");
            ckpt(sandbox, &format!("rollback {file} --to {version}"), &[0])?;
            fact += &format!(", back to {:?}", working());
        } else {
            ckpt(sandbox, &format!("snap {file}"), &[0])?;
        }
        facts.insert(format!("bucket {file}"), fact);
    }
    if !fs::read(sandbox.path(".snapshots/.gitignore")).is_ok_and(|rules| rules.ends_with(b"\n*\n"))
    {
        return Err("git would see the buckets".into());
    }
    let ignored = fs::read(sandbox.path(".snapshots/.ckpt/.gitignore")).unwrap_or_default();
    if ignored == b"*\n" { Ok(()) } else { Err("git would see ckpt's own folder".into()) }
}

/// The project with the turns that are undone, and what restoring each of `points` gives.
pub fn turns(sandbox: &Sandbox, facts: &mut Facts, points: &[&str]) -> Probed {
    // This finishes what was cut short, which a command that only reads does not.
    ckpt(sandbox, "verify", &[0])?;
    let listed = ckpt(sandbox, "turns --json", &[0])?.json();
    let listed = listed["turns"].as_array().unwrap();
    let undone = listed.iter().filter(|turn| turn["state"] == "undone").map(|turn| &turn["id"]);
    let findings = listed.iter().flat_map(|turn| turn["findings"].as_array().unwrap());
    let findings = findings.filter(|it| it["kind"] != "audit_incomplete");
    let (undone, findings): (Value, Value) =
        (undone.cloned().collect(), findings.cloned().collect());
    let fact = format!("{:?}, undone {undone}, found {findings}", project(sandbox));
    facts.insert("project".into(), fact);
    rows(sandbox, facts);
    for point in points {
        let restored = ckpt(sandbox, &format!("restore --force --json {point}"), &[0, 1])?.json();
        let fact = match restored["error"]["code"].as_str() {
            None => format!("restored {:?}", project(sandbox)),
            Some("no_such_turn") => continue,
            Some(_) => return Err(format!("restore {point}: {restored}")),
        };
        facts.insert(format!("restore {point}"), fact);
    }
    for store in fs::read_dir(sandbox.base.join("store")).into_iter().flatten() {
        let store = store.unwrap().path();
        let root = fs::read_to_string(store.join("root")).unwrap_or_default();
        if Path::new(&root) != sandbox.root && !store.ends_with("hooks") {
            return Err(format!("the turn store has {root:?} for its root"));
        }
    }
    Ok(())
}

/// Whether anything on the disk holds `SECRET`, which repeating `command` must see to.
pub fn removal(sandbox: &Sandbox, facts: &mut Facts, command: &str) -> Probed {
    facts.insert("secret".into(), if holds_secret(sandbox) { "kept" } else { "gone" }.into());
    // A purge that finds nothing left says so.
    ckpt(sandbox, command, &[0, 1])?;
    if holds_secret(sandbox) { Err(format!("`ckpt {command}` left the secret")) } else { Ok(()) }
}

fn holds_secret(sandbox: &Sandbox) -> bool {
    tree(&sandbox.base).iter().any(|(path, node)| {
        let Node::File(bytes, _) = node else { return false };
        // A twin shows nothing of what it holds.
        if path.starts_with("project/.snapshots/key")
            && path.extension().is_some_and(|it| it == "sealed")
        {
            return true;
        }
        let mut unpacked = Vec::new();
        // A pack's frames end where its index begins, and other files have none.
        let _ = zstd::Decoder::new(&bytes[..]).unwrap().read_to_end(&mut unpacked);
        bytes.contains_str("SECRET") || unpacked.contains_str("SECRET")
    })
}
