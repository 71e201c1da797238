//! Which lines differ.

use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};

/// Past this the search stops, and what is left is reported as replaced: longer, but still right.
const DEADLINE: Duration = Duration::from_secs(1);

/// Whether `bytes` can be compared as lines, by git's test.
pub fn is_text(bytes: &[u8]) -> bool {
    !bytes[..bytes.len().min(8000)].contains(&0)
}

/// Lines end at `\n` alone, as `patch` has it, and keep their ending.
pub fn split(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

pub fn edits(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + DEADLINE);
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

/// For each line of `new`, the line of `old` that it still is, if any.
pub fn unchanged_lines(old: &[u8], new: &[u8]) -> Vec<Option<usize>> {
    let (old, new) = (split(old), split(new));
    let mut origins = vec![None; new.len()];
    for edit in edits(&old, &new) {
        if let DiffOp::Equal { old_index, new_index, len } = edit {
            (0..len).for_each(|at| origins[new_index + at] = Some(old_index + at));
        }
    }
    origins
}
