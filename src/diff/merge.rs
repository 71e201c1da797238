//! Three-way merge by lines.
//!
//! Unlike git's, it accepts edits on neighbouring lines: they are other lines, and the order of the
//! result is not in doubt.

use std::ops::Range;

use similar::DiffTag;

use super::lines::{self, is_text};

/// Lines of the base, and what takes their place.
#[derive(PartialEq)]
struct Edit<'a> {
    replaced: Range<usize>,
    lines: &'a [&'a [u8]],
}

impl Edit<'_> {
    fn collides_with(&self, next: &Self) -> bool {
        // An insertion that the edit beside it has made already would be there twice.
        let repeats = self.replaced.is_empty() && next.lines.starts_with(self.lines)
            || next.replaced.is_empty() && self.lines.ends_with(next.lines);
        // Two insertions at one place are in no order.
        self.replaced == next.replaced
            || next.replaced.start < self.replaced.end
            || next.replaced.start == self.replaced.end && repeats
    }
}

/// `base` with the edits of both sides, or `None` if they touch the same lines or are not text.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if ![base, ours, theirs].into_iter().all(is_text) {
        return None;
    }
    let [base, ours, theirs] = [base, ours, theirs].map(lines::split);
    let mut all: Vec<_> = edits(&base, &ours).into_iter().chain(edits(&base, &theirs)).collect();
    all.sort_by_key(|edit| (edit.replaced.start, edit.replaced.end));
    all.dedup();

    let mut merged: Vec<&[u8]> = Vec::new();
    let mut previous: Option<&Edit> = None;
    for edit in &all {
        let done = previous.map_or(0, |previous| previous.replaced.end);
        if previous.is_some_and(|previous| previous.collides_with(edit)) {
            return None;
        }
        merged.extend(base[done..edit.replaced.start].iter().chain(edit.lines));
        previous = Some(edit);
    }
    merged.extend(&base[previous.map_or(0, |previous| previous.replaced.end)..]);
    // A last line with no ending would run into a line that the other side put after it.
    merged.iter().rev().skip(1).all(|line| line.ends_with(b"\n")).then(|| merged.concat())
}

fn edits<'a>(base: &[&[u8]], side: &'a [&'a [u8]]) -> Vec<Edit<'a>> {
    let (mut edits, mut old, mut new) = (Vec::new(), 0, 0);
    let steps = lines::edits(base, side);
    for run in steps.chunk_by(|a, b| (a.tag() == DiffTag::Equal) == (b.tag() == DiffTag::Equal)) {
        let start = (old, new);
        old += run.iter().map(|step| step.old_range().len()).sum::<usize>();
        new += run.iter().map(|step| step.new_range().len()).sum::<usize>();
        if run[0].tag() != DiffTag::Equal {
            edits.push(Edit { replaced: start.0..old, lines: &side[start.1..new] });
        }
    }
    edits
}
