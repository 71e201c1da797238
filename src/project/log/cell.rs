//! Text in a cell of a Markdown table.
//!
//! Agents read the log raw and people read it rendered, so a character is escaped only where a
//! renderer could act on it: `snake_case`, `*.rs` and `a < b` stay as they are.

use std::ops::Range;

use crate::text;

const BREAK: &str = "<br>";
const SPACE: &str = "&#32;";

pub fn escape(given: &str) -> String {
    // Only for speed: a snap escapes each row of its file in the log's last block.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " ,-./:".contains(c);
    if given.chars().all(is_plain) && given.trim() == given {
        return given.to_owned();
    }
    let given = given.replace("\r\n", "\n");
    let lines: Vec<_> = given.split('\n').map(text::printable).collect();
    let chars: Vec<char> = lines.join("\n").chars().collect();
    let paired: Vec<Range<usize>> = "*_~$`".chars().flat_map(|c| paired_runs(&chars, c)).collect();
    let last_angle = chars.iter().rposition(|&c| c == '>' || c == '\n');
    let last_link = chars.windows(2).rposition(|pair| pair == [']', '(']);

    let mut cell = String::with_capacity(given.len());
    for (at, &c) in chars.iter().enumerate() {
        let rest = &chars[at + 1..];
        let next = rest.first().copied();
        let is_markup = match c {
            '|' => true,
            '\\' => next.is_some_and(|c| c.is_ascii_punctuation() || c == '\n') || rest == [' '],
            '<' => last_angle > Some(at) && next.is_some_and(|next| !next.is_whitespace()),
            '[' => last_link > Some(at),
            '&' => is_entity(rest),
            _ => paired.iter().any(|run| run.contains(&at)),
        };
        match c {
            '\n' => cell.push_str(BREAK),
            // A table trims its cells.
            ' ' if at == 0 || rest.is_empty() => cell.push_str(SPACE),
            _ if is_markup => cell.extend(['\\', c]),
            _ => cell.push(c),
        }
    }
    cell
}

/// The runs of `mark` that could open or close a span, if any two of them could form one.
fn paired_runs(chars: &[char], mark: char) -> Vec<Range<usize>> {
    let is_edge = |at: usize| at == 0 || at + 1 == chars.len();
    // What is written for a line break or an outer space is punctuation to a renderer.
    let is_solid = |at: Option<usize>| {
        at.and_then(|at| Some((at, chars.get(at)?)))
            .is_some_and(|(at, &c)| !c.is_whitespace() || c == '\n' || is_edge(at))
    };
    let is_word =
        |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());

    let (mut runs, mut opened, mut closed, mut start) = (Vec::new(), false, false, 0);
    for run in chars.chunk_by(|a, b| a == b) {
        let range = start..start + run.len();
        start = range.end;
        let (before, after) = (range.start.checked_sub(1), Some(range.end));
        let (opens, closes) = match mark {
            _ if run[0] != mark => continue,
            '`' => (true, true),
            '_' => (is_solid(after) && !is_word(before), is_solid(before) && !is_word(after)),
            _ => (is_solid(after), is_solid(before)),
        };
        closed |= opened && closes;
        opened |= opens;
        runs.extend((opens || closes).then_some(range));
    }
    if closed { runs } else { Vec::new() }
}

fn is_entity(after_ampersand: &[char]) -> bool {
    let name =
        after_ampersand.iter().take_while(|c| c.is_ascii_alphanumeric() || **c == '#').count();
    name > 0 && after_ampersand.get(name) == Some(&';')
}

/// The cells of a table row, as they were given; `None` for a line that is no row.
pub fn split(line: &str) -> Option<Vec<String>> {
    let line = line.trim();
    let mut rest = line.strip_prefix('|')?;
    let (mut cells, mut start) = (Vec::new(), 0);
    while let Some(bar) = rest[start..].find('|').map(|at| start + at) {
        if rest[..bar].ends_with('\\') {
            start = bar + 1;
        } else {
            cells.push(unescape(rest[..bar].trim_matches([' ', '\t'])));
            (rest, start) = (&rest[bar + 1..], 0);
        }
    }
    cells.extend((!rest.is_empty()).then(|| unescape(rest.trim())));
    Some(cells)
}

fn unescape(mut cell: &str) -> String {
    // Only for speed: most cells have nothing to take off.
    if !cell.contains(['\\', '<', '&']) {
        return cell.to_owned();
    }
    let mut given = String::with_capacity(cell.len());
    while let Some(first) = cell.chars().next() {
        let (c, length) = match cell.as_bytes() {
            [b'\\', escaped, ..] if escaped.is_ascii_punctuation() => (char::from(*escaped), 2),
            _ if cell.starts_with(BREAK) => ('\n', BREAK.len()),
            _ if cell.starts_with(SPACE) => (' ', SPACE.len()),
            _ => (first, first.len_utf8()),
        };
        given.push(c);
        cell = &cell[length..];
    }
    given
}
