//! The files in a git folder that say what it holds: which they are, and how they read.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use gix_index::hash::{Kind, ObjectId};

pub const HEAD: &str = "HEAD";
pub const INDEX: &str = "index";
pub const PACKED_REFS: &str = "packed-refs";
pub const STASH: &str = "refs/stash";
/// Every entry of the stash but the newest is only here.
pub const STASH_LOG: &str = "logs/refs/stash";

/// What git rebuilds, or gets again from a remote.
const PASSING: &[&str] = &["refs/remotes/", "refs/prefetch/", "objects/info/", "info/refs"];
const SETTINGS: &[&str] = &["config", "config.worktree", "shallow", "hooks/", "info/"];
const OPERATIONS: &[&str] = &[
    "CHERRY_PICK_HEAD",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "REBASE_HEAD",
    "REVERT_HEAD",
    "rebase-apply/",
    "rebase-merge/",
    "sequencer/",
];

/// What a path in a git folder is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// `HEAD`, or a ref that is this repository's own.
    Ref,
    PackedRefs,
    /// Refs in a format that ckpt does not read.
    Reftable,
    StashLog,
    Index,
    /// Content that is named by its hash.
    Object,
    /// The configuration, or a hook.
    Setting,
    /// The state of a merge or a rebase that is under way.
    Operation,
    Other,
}

impl Part {
    /// `name` is the path below the git folder.
    pub fn of(name: &[u8]) -> Self {
        // A pattern that ends in a slash stands for that folder, and for all below it.
        let is = |pattern: &str| match pattern.strip_suffix('/') {
            Some(folder) => name == folder.as_bytes() || name.starts_with_str(pattern),
            None => name == pattern.as_bytes(),
        };
        let is_any = |patterns: &[&str]| patterns.iter().any(|pattern| is(pattern));
        match () {
            () if is("objects/info/alternates") => Self::Setting,
            () if is_any(PASSING) || is_about_packs(name) => Self::Other,
            () if is(HEAD) || name.starts_with(b"refs/") => Self::Ref,
            () if is(PACKED_REFS) => Self::PackedRefs,
            () if is("reftable/") => Self::Reftable,
            () if is(STASH_LOG) => Self::StashLog,
            () if is(INDEX) => Self::Index,
            () if is("objects/") || is("lfs/objects/") || name.starts_with(b"sharedindex.") => {
                Self::Object
            }
            () if is_any(SETTINGS) => Self::Setting,
            () if is_any(OPERATIONS) => Self::Operation,
            () => Self::Other,
        }
    }
}

/// These describe the set of packs at one time, and would be wrong beside later ones.
fn is_about_packs(name: &[u8]) -> bool {
    name.strip_prefix(b"objects/pack/").is_some_and(|name| {
        name.starts_with(b"multi-") || name.ends_with(b".bitmap") || name.ends_with(b".keep")
    })
}

/// Each ref's name and id.
pub fn packed_refs(file: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    file.lines().filter_map(packed_ref)
}

fn packed_ref(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (id, name) = line.split_once_str(" ")?;
    is_id(id).then_some((name, id))
}

/// The file of packed refs without `names`. What a tag points to follows it on a line of its own.
pub fn without_refs(file: &[u8], names: &BTreeSet<&[u8]>) -> Vec<u8> {
    let mut is_dropped = false;
    let kept = file.lines_with_terminator().filter(|line| {
        if !line.starts_with(b"^") {
            is_dropped = packed_ref(line.trim_ascii_end()).is_some_and(|it| names.contains(it.0));
        }
        !is_dropped
    });
    kept.flatten().copied().collect()
}

pub fn is_id(word: &[u8]) -> bool {
    matches!(word.len(), 40 | 64) && word.iter().all(u8::is_ascii_hexdigit)
}

/// One line of a ref's log.
#[derive(Clone, Copy, PartialEq)]
pub struct Move<'a> {
    pub from: &'a [u8],
    pub to: &'a [u8],
    pub message: &'a [u8],
}

/// Oldest first.
pub fn moves(log: &[u8]) -> impl Iterator<Item = Move<'_>> {
    log.lines().filter_map(|line| {
        let (ids, message) = line.split_once_str("\t").unwrap_or((line, b""));
        let mut ids = ids.split_str(" ").take_while(|word| is_id(word));
        Some(Move { from: ids.next()?, to: ids.next()?, message })
    })
}

/// Whether `log` shows that the commit `new` was built on `old`, so that no commit was lost.
/// Objects are not read, so where the log does not tell, the answer is no.
pub fn has_only_advanced(old: &[u8], new: &[u8], log: &[u8]) -> bool {
    let mut built_on_old = BTreeSet::from([old]);
    for Move { from, to, message } in moves(log) {
        let (command, outcome) = message.split_once_str(":").unwrap_or((message, b""));
        let adds = match command.fields().next().unwrap_or_default() {
            b"commit" => !command.ends_with(b"(amend)") || from != old,
            b"pull" => outcome.starts_with(b" Fast-forward") || outcome.starts_with(b" Merge made"),
            b"merge" | b"cherry-pick" | b"revert" | b"am" => true,
            _ => false,
        };
        if adds && built_on_old.contains(from) {
            built_on_old.insert(to);
        }
    }
    built_on_old.contains(new)
}

/// Whether two index files stage the same. Git also keeps stats there, and refreshes them unasked.
pub fn stage_the_same(a: &[u8], b: &[u8]) -> bool {
    [Kind::Sha1, Kind::Sha256]
        .into_iter()
        .any(|hash| staged(a, hash).is_some_and(|a| Some(a) == staged(b, hash)))
}

/// A path, its content, its mode, and its side in a conflict.
type Staged = (Vec<u8>, ObjectId, u32, u32);

fn staged(index: &[u8], hash: Kind) -> Option<Vec<Staged>> {
    let time = gix_index::State::new(hash).timestamp();
    let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
    let (state, _) = gix_index::State::from_bytes(index, time, hash, options).ok()?;
    let entries = state.entries().iter();
    Some(
        entries
            .map(|it| (it.path(&state).to_vec(), it.id, it.mode.bits(), it.stage_raw()))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(digit: char) -> String {
        digit.to_string().repeat(40)
    }

    #[test]
    fn a_ref_has_advanced_only_by_what_keeps_its_commits() {
        let cases = [
            (&["12 commit: x", "23 commit (merge): y"][..], true),
            (&["12 commit: x", "23 commit (amend): x"], true),
            (&["13 pull --rebase: Fast-forward"], true),
            (&["13 merge idea: Merge made by the 'ort' strategy."], true),
            (&["13 commit: x", "34 commit: y", "43 reset: moving to HEAD~1"], true),
            (&["13 commit (amend): x"], false),
            (&["12 reset: moving to HEAD~1", "23 commit: y"], false),
            (&["13 pull --rebase (finish): refs/heads/main onto 2"], false),
            (&["13 "], false),
            (&[], false),
        ];
        for (lines, expected) in cases {
            let line = |line: &&str| {
                let [from, to] = [0, 1].map(|at| id(line.as_bytes()[at].into()));
                format!("{from} {to} A <a@example.com> 0 +0000\t{}\n", &line[3..])
            };
            let log: String = lines.iter().map(line).collect();
            let found = has_only_advanced(id('1').as_bytes(), id('3').as_bytes(), log.as_bytes());
            assert_eq!(found, expected, "{lines:?}");
        }
    }

    #[test]
    fn a_packed_tag_goes_with_the_line_that_peels_it() {
        let (head, [a, b, c]) = ("# pack-refs with: peeled\n", ['a', 'b', 'c'].map(id));
        let kept = format!("{c} refs/tags/v2\n^{b}\n");
        let file = format!("{head}{a} refs/tags/v1\n^{b}\n{kept}");
        let left = without_refs(file.as_bytes(), &BTreeSet::from([&b"refs/tags/v1"[..]]));
        assert_eq!(left.as_bstr(), format!("{head}{kept}"));
    }
}
