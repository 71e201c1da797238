//! Printing a patch: exact bytes for a pipe or a file, and for a terminal text that cannot act on
//! it, in colour, with the words that changed picked out.

use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

use super::ui::Ui;
use crate::text;

/// How long picking out words may take in one patch. Past it, lines still get their colour.
const PATIENCE: Duration = Duration::from_millis(200);

/// A line in pieces, each with whether it is emphasised.
type Pieces<'a> = Vec<(&'a str, bool)>;

pub fn print_patch(ui: &mut Ui, patch: &[u8]) {
    let bold = ui.style(Style::new().bold());
    if !ui.is_terminal() && bold == Style::new() {
        return ui.bytes(patch);
    }
    let lines = patch.strip_suffix(b"\n").unwrap_or(patch).split_str("\n");
    let lines: Vec<_> = lines.map(text::from_bytes).collect();
    let (header, hunks) =
        lines.split_at(lines.iter().take_while(|it| !it.starts_with("@@")).count());
    header.iter().for_each(|line| print_line(ui, &[(line, false)], [bold; 2]));

    let [hunk, removed, added] = [AnsiColor::Cyan, AnsiColor::Red, AnsiColor::Green]
        .map(|color| [color.on_default(), color.on_default().invert()].map(|it| ui.style(it)));
    let deadline = Instant::now() + PATIENCE;
    for run in hunks.chunk_by(|a, b| a.starts_with(['-', '+']) && b.starts_with(['-', '+'])) {
        let mut pieces: Vec<Pieces> = run.iter().map(|line| vec![(&line[..], false)]).collect();
        let gone = run.iter().take_while(|line| line.starts_with('-')).count();
        for (old, new) in (0..gone).zip(gone..run.len()).take_while(|_| Instant::now() < deadline) {
            if let Some(both) = emphasised([&run[old], &run[new]], deadline) {
                [pieces[old], pieces[new]] = both;
            }
        }
        for (line, pieces) in run.iter().zip(pieces) {
            let styles = match line.bytes().next() {
                Some(b'@') => hunk,
                Some(b'-') => removed,
                Some(b'+') => added,
                _ => [Style::new(); 2],
            };
            print_line(ui, &pieces, styles);
        }
    }
}

/// `None` if the two have so little in common that nearly all would be emphasised.
fn emphasised(lines: [&str; 2], deadline: Instant) -> Option<[Pieces<'_>; 2]> {
    let [old, new] = lines.map(|line| words(&line[1..]));
    let edits = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let mut pieces = lines.map(|line| vec![(&line[..1], false)]);
    for (tag, in_old, in_new) in edits.iter().map(similar::DiffOp::as_tag_tuple) {
        for (side, words) in pieces.iter_mut().zip([&old[in_old], &new[in_new]]) {
            side.extend(words.iter().map(|&word| (word, tag != DiffTag::Equal)));
        }
    }
    (similar::diff_ratio(&edits, old.len(), new.len()) >= 0.5).then_some(pieces)
}

/// Each name or number, and each other character by itself.
fn words(mut line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = line.chars().next() {
        let name = line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len());
        let word;
        (word, line) = line.split_at(name.max(first.len_utf8()));
        words.push(word);
    }
    words
}

fn print_line(ui: &mut Ui, pieces: &[(&str, bool)], styles: [Style; 2]) {
    for run in pieces.chunk_by(|a, b| a.1 == b.1) {
        let (style, words) =
            (styles[usize::from(run[0].1)], String::from_iter(run.iter().map(|it| it.0)));
        let cells: Vec<_> = words.split('\t').map(text::printable).collect();
        ui.bytes(format!("{style}{}{style:#}", cells.join("\t")).as_bytes());
    }
    ui.bytes(b"\n");
}
