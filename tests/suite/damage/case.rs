//! What has to hold after one harm to one file.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::harm::Harm;
use super::packs;
use super::project::{Effect, Rich, WayBack};
use crate::support::{Node, Sandbox, tree};

pub struct Case<'a> {
    pub rich: &'a Rich,
    /// From the sandbox's base.
    pub file: &'a Path,
    pub harm: Harm,
}

impl Case<'_> {
    pub fn check(&self) {
        self.check_ways_back();
        self.start_over();
        self.check_it_is_named();
        if self.reads_as_newer_format() {
            // It cannot be told from a real one, so only the user can overrule it.
            self.sandbox().ckpt("verify --repair").exits(1).complains("damaged: remove it");
            self.sandbox().remove(self.path());
        }
        self.check_nothing_more_is_lost();
        self.check_work_goes_on(&["fresh"]);
        if self.excuse().is_none() {
            self.check_repair();
        }
        if self.name().ends_with(".pack") && self.harm != Harm::Remove {
            self.check_what_is_intact_comes_back();
        }
    }

    pub fn start_over(&self) {
        self.rich.reset();
        self.harm.inflict(&self.path());
    }

    fn sandbox(&self) -> &Sandbox {
        &self.rich.sandbox
    }

    fn path(&self) -> PathBuf {
        self.sandbox().base.join(self.file)
    }

    fn name(&self) -> &str {
        self.file.file_name().unwrap().to_str().unwrap()
    }

    fn is_in_turn_store(&self) -> bool {
        self.file.starts_with("store") && !self.file.starts_with("store/hooks")
    }

    fn is_copy_or_twin(&self) -> bool {
        self.file.starts_with("project/.snapshots")
            && self.name().trim_start_matches('.').starts_with("v1.")
    }

    /// How the number in a harmed `format` file compares with the right one.
    fn format_read(&self) -> Option<Ordering> {
        let text = std::fs::read_to_string(self.path()).unwrap_or_default();
        let current = if self.is_in_turn_store() { 3 } else { 2 };
        let number = text.trim().parse::<u32>().ok().filter(|&number| number > 0);
        number.filter(|_| self.name() == "format").map(|number| number.cmp(&current))
    }

    fn reads_as_newer_format(&self) -> bool {
        self.format_read() == Some(Ordering::Greater)
    }

    /// Why `verify` need not name this damage. Everything else still has to hold.
    fn excuse(&self) -> Option<&'static str> {
        match (self.name(), self.harm) {
            ("REVISION_LOG.md" | ".gitignore", _) => Some("users edit it, and no content needs it"),
            _ if self.file.parent() == Some(Path::new("project/.snapshots")) => {
                Some("it is a marker for other tools, which users may edit")
            }
            (name, _) if name == "lock" || name.ends_with(".tmp") => Some("nothing reads it"),
            ("boot", _) => Some("it says only which twins to ask after a power cut"),
            (name, Harm::Remove) if name.ends_with(".sealed") => Some("older copies have no twin"),
            ("format", Harm::Cut(1)) => Some("the number is still there"),
            ("format", Harm::Flip { .. }) if self.format_read() == Some(Ordering::Less) => {
                Some("an older store has that number, and the next write raises it")
            }
            ("format", Harm::Remove) if !self.is_in_turn_store() => {
                Some("buckets that were cloned or written by hand have none")
            }
            (name, _)
                if ["cache", "data-cache", "identity", "tip", "intent"].contains(&name)
                    || self.file.starts_with("store/hooks")
                    || self.file.starts_with("project/.snapshots/.ckpt/last-snap") =>
            {
                Some("it is written with no sync, so a power cut does the same")
            }
            ("manifest.json", Harm::Remove) if self.file.parent().unwrap().ends_with("new") => {
                Some("a bucket with no copy leaves no trace")
            }
            ("manifest.json", Harm::Flip { .. }) if self.spares_the_facts() => {
                Some("labels are anyone's text, and keys have any letter case")
            }
            _ => None,
        }
    }

    /// Whether the manifest still reads, and says the same of every copy and of the base.
    fn spares_the_facts(&self) -> bool {
        let facts = |bytes: &[u8]| {
            let entries: Vec<serde_json::Value> =
                serde_json::from_slice(&bytes.to_ascii_lowercase()).ok()?;
            let keys = ["snapshot", "b3", "mode", "reason", "restored"];
            Some(entries.iter().map(|entry| keys.map(|key| entry[key].clone())).collect::<Vec<_>>())
        };
        let (_, whole) = self.rich.stored_files().find(|(file, _)| *file == self.file).unwrap();
        facts(whole) == self.harm.applied_to(whole).and_then(|bytes| facts(&bytes))
    }

    pub fn check_it_is_named(&self) {
        let found = self.sandbox().ckpt("verify");
        if self.excuse().is_some() {
            assert!(matches!(found.code, Some(0 | 1)), "{found:?}");
            return;
        }
        // Without these a store is still valid, so it is a warning.
        let is_warning =
            self.harm == Harm::Remove && ["format", "manifest.json"].contains(&self.name());
        let is_mended = self.is_copy_or_twin();
        let found = found.exits(i32::from(!is_warning && !is_mended));
        // Only the cache lists packs, so one that is newer is missed by its content.
        if self.harm != Harm::Remove || !found.stderr.contains("no pack has") {
            found.complains(self.name());
        }
    }

    /// What depends on the file is right, or fails and changes nothing. The rest is right.
    pub fn check_ways_back(&self) {
        let mut seen = BTreeSet::new();
        for way in &self.rich.ways_back {
            let is_only_a_note = self.file.starts_with("store") && self.excuse().is_some();
            let depends = self.file.starts_with(way.folder) && !is_only_a_note;
            let may_fail = depends && !self.is_copy_or_twin();
            let is_first_of_its_store = seen.insert(way.folder.starts_with("store"));
            if !depends && !is_first_of_its_store {
                continue;
            }
            self.start_over();
            let is_refused = self.reads_as_newer_format()
                && way.folder.starts_with("project") != self.is_in_turn_store();
            let (before, effect) = (self.rich.files(), self.rich.effect_of(way.words));
            let has_failed = matches!(effect.code, Some(1 | 4))
                && effect.files == before
                && effect.shown.is_empty()
                && effect
                    .forked
                    .iter()
                    .filter(|(path, _)| !path.to_string_lossy().starts_with(".ckpt-unfinished"))
                    .all(|(path, node)| way.right.forked.get(path) == Some(node));
            assert!(
                self.is_right(way, &effect) || has_failed && (may_fail || is_refused),
                "{}: {effect:?}, not {:?}",
                way.words,
                way.right
            );
        }
    }

    /// Copies with no manifest read as made by hand, and those leave the working file its mode.
    fn is_right(&self, way: &WayBack, effect: &Effect) -> bool {
        let bytes = |effect: &Effect| match effect.files.get(Path::new("tool")) {
            Some(Node::File(bytes, _)) => Some(bytes.clone()),
            _ => None,
        };
        let is_adopted = self.harm == Harm::Remove && self.file.ends_with("tool/manifest.json");
        *effect == way.right
            || is_adopted
                && way.words.starts_with("rollback tool")
                && bytes(effect) == bytes(&way.right)
                && self.sandbox().mode("tool") == 0o640
    }

    fn check_nothing_more_is_lost(&self) {
        let sandbox = self.sandbox();
        if self.file.starts_with("project") {
            // The window is full, so this prunes.
            let mut copies = sandbox.copies("tool");
            sandbox.ckpt("snap tool");
            copies.retain(|copy| !sandbox.copies("tool").contains(copy));
            assert!(copies.is_empty() || copies == ["v1.0.0"], "pruned {copies:?}");
            return;
        }
        let data = || {
            let mut files = tree(&sandbox.base.join("store"));
            files.retain(|path, _| path.extension().is_some_and(|it| it == "pack" || it == "diff"));
            files
        };
        let before = data();
        if sandbox.ckpt("gc").code == Some(0) {
            let found = sandbox.ckpt("verify").says("4 turns");
            assert!(!found.stderr.contains("cannot be restored"), "{found:?}");
        } else {
            assert!(data() == before, "a collection that failed changed the data");
        }
        sandbox.ckpt("run -- true").exits(5);
    }

    /// Snaps and rolls back the first of `files`, then records and undoes a turn on them all.
    fn check_work_goes_on(&self, files: &[&str]) {
        let (sandbox, first) = (self.sandbox(), files[0]);
        sandbox.write(first, "saved");
        let before = self.rich.files();
        sandbox.ckpt(&format!("snap {first}")).ok();
        sandbox.write(first, "spoilt");
        sandbox.ckpt("rollback").ok();
        assert_eq!(self.rich.files(), before);

        let turn = sandbox.ckpt("turn begin --json").ok().json()["turn"].as_u64().unwrap();
        assert!(turn > 4, "the number {turn} was given out twice");
        files.iter().for_each(|file| sandbox.write(file, "spoilt"));
        sandbox.ckpt("turn end").ok();
        sandbox.ckpt("undo").ok();
        assert_eq!(self.rich.files(), before);
    }

    fn check_what_is_intact_comes_back(&self) {
        let (_, whole) = self.rich.stored_files().find(|(file, _)| *file == self.file).unwrap();
        let harmed = self.harm.applied_to(whole).unwrap();
        let (all, intact) = (packs::intact(whole, whole), packs::intact(whole, &harmed));
        self.start_over();
        self.sandbox().ckpt("verify --repair");

        let (mut stored, mut is_kept) = (BTreeSet::new(), false);
        for (path, node) in tree(&self.sandbox().base.join("store")) {
            let Node::File(bytes, _) = node else { continue };
            is_kept |= bytes == harmed || bytes == whole;
            if path.extension().is_some_and(|extension| extension == "pack") {
                stored.extend(packs::intact(&bytes, &bytes));
            }
        }
        assert!(is_kept, "the damaged pack was neither mended nor set aside");
        // A cut can take the index and the trees together, and then nothing names what is left.
        if intact == all || !matches!(self.harm, Harm::Cut(_)) {
            assert!(intact.is_subset(&stored), "{} lost", intact.difference(&stored).count());
        }
        if intact == all {
            self.sandbox().ckpt("verify").ok();
        }
    }

    fn check_repair(&self) {
        let sandbox = self.sandbox();
        sandbox.ckpt("verify --repair");
        // No repair brings content back, and `verify` goes on saying what is gone.
        let is_loss = |line: &str| line.ends_with("cannot be restored in full");
        let found = sandbox.ckpt("verify");
        assert!(
            found.stderr.lines().filter(|it| it.starts_with("error")).all(is_loss),
            "{found:?}"
        );
        sandbox.ckpt("gc").ok();
        self.check_work_goes_on(&["tool", "src/a", "src/b", "src/c", "made", "stray"]);
        sandbox.ckpt("run -- true").exits(5);
    }
}
