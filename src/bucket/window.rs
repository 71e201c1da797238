//! The window of copies, and the bound on a manifest.

use super::copies::Bucket;
use super::manifest::{Entry, Event};
use crate::diff::Impact;
use crate::disk::Kind;

impl Bucket<'_> {
    /// Takes a snap's entry from the version before its edit to the one after. A new file has none before.
    pub fn advance(&self, entry: &mut Entry, impact: Impact) {
        if entry.found_no_file() && !self.exists() {
            entry.event = Event::Initial;
        } else {
            entry.version = self.free_version(entry.version.bump(impact));
        }
    }

    /// Adds `entry`, and returns the copy that has to go for it, if one does.
    ///
    /// At most one goes, and only for a new copy, so a lowered `keep` or a bucket filled by hand
    /// never costs several at once. Without `keep`, nothing goes.
    pub fn push(
        &mut self,
        entry: Entry,
        keep: Option<usize>,
        spare: Option<&str>,
    ) -> Option<String> {
        let oldest_first = self.retained();
        let new_copy = entry.snapshot.as_ref().map(|copy| copy.name.clone());
        let new_copy = new_copy.filter(|name| oldest_first.iter().all(|copy| copy.name != *name));
        self.listing.extend(new_copy.iter().map(|name| (name.clone().into_bytes(), Kind::File)));
        self.entries.push(entry);

        let keep = keep?;
        let is_full = new_copy.is_some() && oldest_first.len() >= keep;
        let mut names = oldest_first.into_iter().map(|copy| copy.name);
        let pruned = names.find(|name| is_full && Some(name.as_str()) != spare);
        if let Some(name) = &pruned {
            self.entries.retain(|entry| !entry.names(name));
        }
        self.trim(keep.saturating_mul(2));
        pruned
    }

    /// Drops the oldest entries that no copy depends on. The last two stay: `amend` works a version
    /// out from the one before it.
    fn trim(&mut self, limit: usize) {
        while self.entries.len() > limit {
            let is_spare = |&at: &usize| {
                self.entries[at].snapshot.as_ref().is_none_or(|copy| {
                    !self.holds(&copy.name)
                        || self.entries[at + 1..].iter().any(|later| later.names(&copy.name))
                })
            };
            let Some(at) = (0..self.entries.len().saturating_sub(2)).find(is_spare) else { return };
            self.entries.remove(at);
        }
    }
}
