//! Showing the lines of a conflict, and who wrote them.

use std::io;
use std::ops::Range;

use bstr::ByteSlice;

use super::propose::Proposal;
use super::report::{LeftAlone, Reverted};
use crate::disk::RelPath;
use crate::text::{self, count};
use crate::tree::Id;
use crate::turn::effects::Author;
use crate::turn::model::{TurnRef, Verb};
use crate::turn::query::{Authorship, FileChange, file_history, privacy_in};
use crate::turn::store::Reader;
use crate::turn::unit::{Contest, Dispute};

const MOST_FILES: usize = 10;
const MOST_CLASHES: usize = 3;
/// For each side of a clash.
const MOST_LINES: usize = 6;
const MOST_CHARS: usize = 200;

/// Fills in the lines of the report's conflicts, where they may be printed.
pub fn quote_disputes(store: &Reader, proposal: &Proposal, report: &mut Reverted) {
    let mut privacy = None;
    for LeftAlone { path, lines, .. } in report.conflicts.iter_mut().take(MOST_FILES) {
        let privacy = privacy
            .get_or_insert_with(|| privacy_in(store, &[], proposal.purpose.turns.iter().copied()));
        // A history that is damaged must not hide the conflict itself.
        *lines = match proposal.plan.disputes.get(path) {
            _ if path.is_outside() => continue,
            Some(dispute) if !privacy.withholds(path) => {
                quote(store, proposal, path, dispute).unwrap_or_default()
            }
            _ if proposal.unclear.contains(path) => continue,
            _ => Vec::from_iter(last_change(store, path)),
        };
    }
}

/// For a conflict that has no lines to show.
fn last_change(store: &Reader, path: &RelPath) -> Option<String> {
    let FileChange { author, kind, .. } = file_history(store, path).ok()?.into_iter().next()?;
    Some(format!("  last {} by {}", kind.name(), name_of(author)?))
}

fn name_of(author: Author) -> Option<String> {
    match author {
        Author::Agent { .. } => author.work().map(TurnRef::in_words),
        Author::User => Some("user".to_owned()),
        Author::Undo(id) => Some(format!("u{id}")),
        Author::Older => None,
    }
}

fn quote(
    store: &Reader,
    proposal: &Proposal,
    path: &RelPath,
    dispute: &Dispute,
) -> io::Result<Vec<String>> {
    let (authorship, verb) = (Authorship::of(store, path)?, proposal.purpose.verb);
    let maker = if verb == Verb::Redo { "undo" } else { "agent" };
    let side = |content: Id, lines: &Range<usize>| -> io::Result<Vec<String>> {
        let text = proposal.present.read(store, content)?;
        let shown = lines.start..lines.end.min(lines.start + MOST_LINES);
        let authors = authorship.of_lines(content, shown.clone())?;
        let texts = text.lines().skip(shown.start).map(text::from_bytes);
        let mut rows: Vec<_> =
            authors.into_iter().zip(texts).map(|(author, text)| row(author, &text)).collect();
        match lines.len() - shown.len() {
            0 if lines.is_empty() => rows.push("    (no lines)".into()),
            0 => {}
            more => rows.push(format!("    (and {})", count(more, "more line"))),
        }
        Ok(rows)
    };
    let mut lines = Vec::new();
    for Contest { before, after, now, clash } in dispute.contests.iter().take(MOST_CLASHES) {
        lines.push(format!("  now, at line {}:", clash.later.start + 1));
        lines.extend(side(*now, &clash.later)?);
        lines.push(format!("  as the {maker} left it:"));
        lines.extend(side(*after, &clash.base)?);
        if let Some(before) = *before {
            lines.push(format!("  as the {verb} would make it:"));
            lines.extend(side(before, &clash.undone)?);
        }
    }
    if dispute.contests.len() > MOST_CLASHES {
        lines.push(format!("  and {}", count(dispute.contests.len() - MOST_CLASHES, "more place")));
    }
    Ok(lines)
}

fn row(author: Author, line: &str) -> String {
    let author = name_of(author).unwrap_or_default();
    let line: String = line.replace('\t', "    ").chars().take(MOST_CHARS).collect();
    format!("    {author:9} | {line}")
}
