//! Listings. A terminal gets columns that fit its width; a pipe gets every cell whole, with two
//! spaces between them.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::ui::Ui;
use crate::text::printable;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dimmed();
pub const ID: Style = AnsiColor::Yellow.on_default();
pub const NAME: Style = AnsiColor::Cyan.on_default();
pub const ALARM: Style = AnsiColor::Red.on_default();

const GAP: &str = "  ";
/// Rather than cut prose shorter than this, a row takes a second line.
const LEAST_PROSE: usize = 24;

pub struct Cell {
    text: String,
    style: Style,
}

pub fn cell(text: impl AsRef<str>, style: Style) -> Cell {
    Cell { text: printable(text.as_ref()).into_owned(), style }
}

pub struct Row {
    /// Each is as wide as the widest in its column. Where the row has fewer, its prose starts sooner.
    pub columns: Vec<Cell>,
    /// It is cut to fit.
    pub prose: Cell,
    /// It is never cut.
    pub tail: Cell,
}

pub fn print_table(ui: &mut Ui, rows: &[Row]) {
    let Some(width) = ui.width() else {
        for Row { columns, prose, tail } in rows {
            let cells = columns.iter().chain([prose, tail]).filter(|cell| !cell.text.is_empty());
            let cells: Vec<_> = cells.map(|cell| styled(ui, cell, &cell.text)).collect();
            ui.bytes(format!("{}\n", cells.join(GAP)).as_bytes());
        }
        return;
    };
    let widest = |at: usize| {
        rows.iter().filter_map(|row| row.columns.get(at)).map(|cell| cell.text.width()).max()
    };
    let widths: Vec<_> = (0..).map_while(widest).collect();
    let indent =
        |row: &Row| widths[..row.columns.len()].iter().map(|it| it + GAP.len()).sum::<usize>();
    let least = |row: &Row| indent(row) + row.prose.text.width().min(LEAST_PROSE) + GAP.len();
    let fits = |row: &&Row| least(row) + row.tail.text.width() <= width;
    // The tails line up, as far right as the prose needs and the longest of them allows.
    let fitting = || rows.iter().filter(fits).filter(|row| !row.tail.text.is_empty());
    let needed = fitting().map(|row| indent(row) + row.prose.text.width() + GAP.len()).max();
    let allowed = fitting().map(|row| width - row.tail.text.width()).min();
    let tails_at = needed.min(allowed).unwrap_or(0);

    for row in rows {
        let (mut line, Row { prose, tail, .. }) = (String::new(), row);
        for (cell, &width) in row.columns.iter().zip(&widths) {
            line += &(styled(ui, cell, &fitted(&cell.text, width)) + GAP);
        }
        if fits(&row) && !tail.text.is_empty() {
            let room = tails_at.max(least(row)) - indent(row) - GAP.len();
            line += &(styled(ui, prose, &fitted(&prose.text, room)) + GAP);
        } else {
            let room = width.saturating_sub(indent(row)).max(LEAST_PROSE);
            line += &styled(ui, prose, fitted(&prose.text, room).trim_end());
            if !tail.text.is_empty() {
                let indent = indent(row).min(width.saturating_sub(tail.text.width()));
                line += &format!("\n{:indent$}", "");
            }
        }
        line += &styled(ui, tail, &tail.text);
        ui.bytes(format!("{}\n", line.trim_end()).as_bytes());
    }
}

fn styled(ui: &Ui, cell: &Cell, text: &str) -> String {
    let style = if text.trim().is_empty() { PLAIN } else { ui.style(cell.style) };
    format!("{style}{text}{style:#}")
}

/// `text`, cut or filled to exactly `width` columns.
pub fn fitted(text: &str, width: usize) -> String {
    let mut fitted = text.to_owned();
    if text.width() > width {
        let mut used = 0;
        fitted.retain(|c| {
            used += c.width().unwrap_or(0);
            used < width
        });
        fitted.push('…');
    }
    let missing = width.saturating_sub(fitted.width());
    fitted + &" ".repeat(missing)
}
