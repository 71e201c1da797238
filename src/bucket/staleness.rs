//! Whether a base is too old to be trusted. An agent that forgets to snap, and then rolls back, takes
//! back more than its last edit.

use super::copies::Bucket;
use super::manifest;
use crate::clock::{self, SECOND};
use crate::project::git::Repository;

const FRESH_SECONDS: i64 = 3600;

/// How old the bucket's newest entry is, in words that follow "is", if that is too old.
pub fn staleness(bucket: &Bucket) -> Option<String> {
    let snapped = bucket.entries.last()?.time()?;
    let committed = Repository::around(bucket.project.root()).and_then(|git| git.latest_commit());
    // An entry is dated to the second, and an agent can snap and commit within one.
    let written = bucket.open(manifest::FILE).ok().flatten().map(|manifest| manifest.stat.mtime);
    let next_second = snapped.saturating_add(1).saturating_mul(SECOND);
    let latest = written.filter(|written| written / SECOND == snapped).unwrap_or(next_second - 1);
    let when = clock::shown(snapped);
    if committed > Some(latest) {
        Some(format!("from {when}, before git's latest commit"))
    } else {
        let is_old = clock::now().timestamp() - snapped > FRESH_SECONDS;
        is_old.then(|| format!("from {when}, over an hour ago"))
    }
}
