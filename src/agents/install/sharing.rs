//! Whether git sees the buckets and the log.
//!
//! The rules go in the project's `.gitignore` and not in `.git/info/exclude`, so that they reach
//! everyone whom the hooks reach.

use super::draft::Draft;
use super::part::{self, Part};
use crate::project::git::Repository;
use crate::project::gitignore::{self, Rules};
use crate::project::{Project, SNAPSHOTS, log};

const ATTRIBUTES: &str = ".gitattributes";

pub fn connect(draft: &mut Draft, share: bool) {
    let project = draft.top;
    let repository = Repository::around(project.root());
    let theirs = Rules::new(part::without_block(&text(project, gitignore::FILE)).lines());
    let is_tracked = |name: &str| {
        let tracked = repository.as_ref().map(|git| git.tracks(&project.root().join(name)));
        tracked.unwrap_or(Ok(false)).unwrap_or_else(|cause| {
            project.warn(format!("git's index cannot be read, so it counts as empty: {cause}"));
            false
        })
    };
    let (shares_buckets, shares_log) =
        (share || is_tracked(SNAPSHOTS), share || is_tracked(log::FILE));

    // Where the user has a rule, even one with a `!`, they have decided.
    let verdict_on_log = theirs.verdict(log::FILE.as_bytes(), false);
    let buckets = !shares_buckets && theirs.verdict(SNAPSHOTS.as_bytes(), true).is_none();
    let log = !shares_log && verdict_on_log.is_none();
    let rule = Part::IgnoreRule { buckets, log };
    if !buckets && !log {
        draft.remove(gitignore::FILE, rule);
    } else if repository.is_some() || project.root().join(gitignore::FILE).exists() {
        draft.add(gitignore::FILE, rule);
    }

    let has_own_driver = part::without_block(&text(project, ATTRIBUTES))
        .lines()
        .any(|line| line.contains(log::FILE) && line.contains("merge"));
    if repository.is_some() && (shares_log || verdict_on_log == Some(false)) && !has_own_driver {
        draft.add(ATTRIBUTES, Part::MergeRule);
    } else {
        draft.remove(ATTRIBUTES, Part::MergeRule);
    }
}

/// Only for a project in which neither buckets nor a log are left.
pub fn disconnect(draft: &mut Draft) {
    draft.remove(gitignore::FILE, Part::IgnoreRule { buckets: true, log: true });
    draft.remove(ATTRIBUTES, Part::MergeRule);
}

/// What keeps a file from being read is reported when it is edited.
fn text(project: &Project, name: &str) -> String {
    project.config_text(name).unwrap_or_default()
}
