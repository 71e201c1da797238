//! What the fuzz target asserts of manifests.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use super::Version;
use super::manifest::{parse, render, salvage};
use crate::diff::Impact;
use crate::disk::RelPath;
use crate::fuzzing::assert_stays_inside;

/// A manifest, whole or not.
pub fn manifest(input: &[u8]) {
    let entries = parse(input).unwrap_or_else(|_| salvage(input));
    assert!(entries.is_sorted_by_key(|entry| &entry.version));
    for entry in &entries {
        if let Some(copy) = &entry.snapshot {
            assert!(!copy.name.contains('/'));
            assert_stays_inside(&RelPath::ROOT.join(&copy.name));
        }
        for impact in [Impact::Major, Impact::Minor, Impact::Patch] {
            let next = entry.version.bump(impact);
            assert!(next > entry.version);
            assert_eq!(Version::of_copy(&next.copy_name(&RelPath::ROOT.join("a.py"))), Some(next));
        }
    }

    let rendered = render(&entries);
    let facts = |entries: &[super::manifest::Entry]| {
        let facts = entries.iter().map(|it| {
            let edit = (&it.version, it.event, &it.summary, &it.restored);
            format!("{edit:?} {:?}", (&it.snapshot, &it.reason, it.size))
        });
        facts.collect::<Vec<_>>()
    };
    assert_eq!(facts(&parse(rendered.as_bytes()).unwrap()), facts(&entries));
    assert_eq!(facts(&salvage(rendered.as_bytes())), facts(&entries));
}
