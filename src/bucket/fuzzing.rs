//! What the fuzz targets assert of manifests and twins.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::manifest::{parse, render, salvage};
use super::seal::{Label, seal, split, unseal};
use super::{Version, redo_log};
use crate::diff::Impact;
use crate::disk::RelPath;
use crate::fuzzing::assert_stays_inside;
use crate::text::digest;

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

fn scramble(bytes: &[u8]) -> Vec<u8> {
    BASE64_STANDARD_NO_PAD.encode(bytes).bytes().map(|letter| letter ^ 0x80).collect()
}

/// Content to seal, which is also tried as a twin, and as a line of the redo log less its checksum.
pub fn twin(input: &[u8]) {
    let label = Label {
        hash: blake3::hash(input),
        size: input.len() as u64,
        mode: 0o644,
        has_plain_copy: true,
    };
    let (mut twin, mut content) = (Vec::new(), Vec::new());
    seal(label, Some(input), &mut twin, |sink| sink.write_all(input)).unwrap();
    assert!(twin[1..].iter().all(|byte| !byte.is_ascii()));
    assert!(unseal(&twin[..], &mut content).is_ok() && content == input);
    assert!(split(&twin[..]).unwrap().0.as_deref() == Some(input));

    let mut hasher = blake3::Hasher::new();
    if let Ok(label) = unseal(&[&twin[..2], &scramble(input)].concat()[..], &mut hasher) {
        assert!(label.hash == hasher.finalize() && label.mode <= 0o7777);
    }
    let body = [scramble(input), b"\t".into()].concat();
    let line = [scramble(digest(&body).as_bytes()), b"\t".into(), body].concat();
    redo_log::parse(&line).iter().for_each(|redo| assert_stays_inside(&redo.path));
}
