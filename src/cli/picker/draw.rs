//! The screen: a question on the left, the preview on the right, and the keys below.

use bstr::ByteSlice;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Clear, List, ListState, Padding, Paragraph, Wrap};

use super::keys::{HELP, hints};
use super::state::{Mode, Picker, Step};
use crate::cli::going_back::{action_name, subject};
use crate::text::{self, count, printable};
use crate::turn::undo::Preview;
use crate::turn::{TurnInfo, TurnState};

pub fn all(frame: &mut Frame, picker: &mut Picker, is_coloured: bool) {
    let [body, footer] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
    let width = (body.width / 5 * 2 + 6).min(60);
    let [left, right] = Layout::horizontal([Length(width), Fill(1)]).areas(body);
    match picker.step {
        Step::Turns | Step::Search => turns(frame, left, picker),
        Step::Modes => modes(frame, left, picker),
        Step::Files => files(frame, left, picker),
        Step::Folder => {
            let lines =
                vec!["A new or empty folder:".into(), plain(&picker.folder) + Span::from("▏")];
            frame.render_widget(prose(lines).block(pane("Fork")), left);
        }
        Step::Confirm => frame.render_widget(prose(question(picker)).block(pane("Confirm")), left),
    }
    preview(frame, right, picker);

    let keys = Span::from(format!(" {}", hints(picker.step))).dim();
    let search = plain(&format!(" /{}▏", picker.query));
    frame.render_widget(
        if picker.step == Step::Search { search + keys } else { keys.into() },
        footer,
    );
    if picker.shows_help {
        let lines =
            HELP.map(|(keys, what)| Line::from(format!("{keys:18}").cyan()) + Span::from(what));
        popup(frame, "Keys", lines.into(), HELP.len() as u16);
    } else if let Some(notice) = &picker.notice {
        popup(frame, "Not possible", vec![plain(notice).yellow()], 1 + notice.len() as u16 / 40);
    }
    if !is_coloured {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

/// Users' text gets to the screen through this.
fn plain(text: &str) -> Line<'static> {
    Span::from(printable(text).into_owned()).into()
}

fn prose(lines: Vec<Line>) -> Paragraph {
    Paragraph::new(lines).wrap(Wrap { trim: false })
}

fn pane(title: &str) -> Block<'static> {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim());
    block.title(plain(&format!(" {title} ")).not_dim().bold()).padding(Padding::horizontal(1))
}

fn popup(frame: &mut Frame, title: &str, lines: Vec<Line>, height: u16) {
    let area = frame.area().centered(Length(56), Length(height + 2));
    frame.render_widget(Clear, area);
    frame.render_widget(prose(lines).block(pane(title)), area);
}

fn list(frame: &mut Frame, area: Rect, title: &str, rows: Vec<Text>, row: usize) {
    let list = List::new(rows).block(pane(title).padding(Padding::ZERO));
    let list = list.highlight_symbol("▸ ".cyan()).highlight_style(Style::new().bold());
    frame.render_stateful_widget(list, area, &mut ListState::default().with_selected(Some(row)));
}

fn turns(frame: &mut Frame, area: Rect, picker: &Picker) {
    let row = |turn: &TurnInfo| {
        let label = if turn.label.is_empty() { "-" } else { &turn.label };
        let mut prompt = plain(label);
        prompt.spans.insert(0, format!("{} ", turn.id).yellow());
        match turn.state {
            _ if turn.damaged => prompt.spans.insert(1, "(damaged) ".red()),
            TurnState::Undone => prompt.spans.insert(1, "(undone) ".dim()),
            TurnState::Open => prompt.spans.insert(1, "(open) ".green()),
            TurnState::Done | TurnState::Interrupted => {}
        }
        let time = turn.time.get("YYYY-".len()..).unwrap_or_default().replace('T', " ");
        let (agent, files) = (picker.agent(turn), count(turn.changes.len(), "file"));
        Text::from(vec![prompt, plain(&format!("  {time:.11}  {agent:.8}  {files}")).dim()])
    };
    let title = match picker.query.as_str() {
        "" => "Go back to before".to_owned(),
        query => format!("Turns with \"{query}\""),
    };
    list(frame, area, &title, picker.matches().map(row).collect(), picker.turn_row);
}

fn modes(frame: &mut Frame, area: Rect, picker: &Picker) {
    let row = |mode: Mode| {
        let (name, what) = match mode {
            Mode::Code => ("code", "take back the files"),
            Mode::Conversation => ("conversation", "a new one, and the files stay"),
            Mode::Both => ("both", "the files and the conversation"),
            Mode::Fork => ("fork", "a copy in another folder"),
        };
        let is_possible = !mode.needs_conversation() || picker.no_conversation.is_none();
        let what = if is_possible { what } else { "not available for this turn" };
        Text::from(vec![name.into(), Line::from(format!("  {what}")).dim()])
    };
    let title = format!("Before turn {}", picker.turn().unwrap_or_default());
    list(frame, area, &title, Mode::ALL.map(row).into(), picker.mode_row);
}

fn files(frame: &mut Frame, area: Rect, picker: &Picker) {
    let rows = picker.files().iter().map(|file| {
        let tick = if picker.unticked.contains(&file.path) { ' ' } else { 'x' };
        plain(&format!("[{tick}] {}", file.path)).into()
    });
    let title = format!("Files: {} of {}", picker.ticked().count(), picker.files().len());
    list(frame, area, &title, rows.collect(), picker.file_row);
}

fn question(picker: &Picker) -> Vec<Line<'static>> {
    let (turn, mode) = (picker.turn().unwrap_or_default(), picker.mode());
    let mut lines = Vec::new();
    if let Some(Preview { report, .. }) = picker.plan().filter(|_| mode.changes_files()) {
        let paths = count(picker.ticked().count(), "path");
        lines.push(plain(&format!("Take back {paths}{}.", subject(report))));
        let left = report.conflicts.len() + report.unprotected.len() + picker.unticked.len();
        if left > 0 {
            lines.push(plain(&format!("Leave {} alone.", count(left, "path"))).yellow());
        }
    }
    if mode == Mode::Fork {
        lines
            .push(plain(&format!("Write the project as before turn {turn} to {}.", picker.folder)));
    }
    if mode != Mode::Code && picker.no_conversation.is_none() {
        lines.push(plain(&format!("Start a conversation that ends just before turn {turn}.")));
    }
    lines.extend([Line::default(), Line::from("Go ahead? [y/n]").bold()]);
    lines
}

fn preview(frame: &mut Frame, area: Rect, picker: &mut Picker) {
    let of = picker.plan().map(|plan| subject(&plan.report)).unwrap_or_default();
    let block = pane(&format!("Rewind{of}"));
    let is_chosen = !matches!(picker.step, Step::Turns | Step::Search);
    let message = match picker.preview() {
        _ if is_chosen && !picker.mode().changes_files() => {
            "The project's files stay as they are.".into()
        }
        None if picker.needs_preview() => "Planning…".into(),
        None => "No turn matches.".into(),
        Some(Err(error)) => plain(&error.to_string()).red(),
        Some(Ok(plan)) => {
            let inner = block.inner(area);
            let lines = plan_lines(picker, plan).into_iter();
            let lines: Vec<_> = lines.flat_map(|line| fold(&line, inner.width.into())).collect();
            let page = inner.height.into();
            let scroll = picker.scroll.min(lines.len().saturating_sub(page));
            let below = lines.len().saturating_sub(scroll + page);
            let more = (below > 0).then(|| format!(" ↓ {} ", count(below, "more line")));
            let block = block.title_bottom(Line::from(more.unwrap_or_default()).right_aligned());
            let shown: Vec<_> = lines.into_iter().skip(scroll).take(page).collect();
            (picker.scroll, picker.page) = (scroll, page);
            return frame.render_widget(Paragraph::new(shown).block(block), area);
        }
    };
    frame.render_widget(prose(vec![message]).block(block), area);
}

/// A line of one style as rows of the screen, so that scrolling can count them.
fn fold(line: &Line, width: usize) -> Vec<Line<'static>> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for grapheme in line.styled_graphemes(Style::new()) {
        let needed = Span::from(grapheme.symbol).width();
        if used + needed > width {
            let rest = row.split_off(row.rfind(' ').map_or(row.len(), |space| space + 1));
            used = Span::from(&rest).width();
            rows.push(std::mem::replace(&mut row, rest));
        }
        row += grapheme.symbol;
        used += needed;
    }
    rows.into_iter().chain([row]).map(|row| Line::styled(row, line.style)).collect()
}

fn plan_lines(
    picker: &Picker,
    Preview { report, diffs, warnings }: &Preview,
) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for (kind, paths) in [("conflict", &report.conflicts), ("not protected", &report.unprotected)] {
        for it in paths {
            lines.push(plain(&format!("{}  {kind}, left alone", it.path)).yellow().bold());
            lines.extend([plain(&it.reason).yellow(), Line::default()]);
        }
    }
    lines.extend(warnings.iter().flat_map(|it| [plain(it).yellow(), Line::default()]));
    if report.files.is_empty() {
        lines.push("No file would change.".into());
    }
    // While files are being ticked, the preview starts at the one under the cursor.
    let first = if picker.step == Step::Files { picker.file_row } else { 0 };
    for file in report.files.iter().skip(first) {
        if picker.unticked.contains(&file.path) {
            lines.push(plain(&format!("{}  unticked, left alone", file.path)).dim());
        } else {
            lines.push(plain(&format!("{}  {}", file.path, action_name(file.action))).bold());
            lines.extend(diffs.get(&file.path).into_iter().flat_map(|it| patch_lines(it)));
        }
        lines.push(Line::default());
    }
    lines
}

/// Without the headers that only repeat the file's name and what is done to it.
fn patch_lines(patch: &[u8]) -> impl Iterator<Item = Line<'static>> {
    const REPEATS: [&str; 6] = ["diff ", "--- ", "+++ ", "index ", "new file ", "deleted file "];
    let mut is_header = true;
    patch.lines().filter_map(move |line| {
        is_header &= !line.starts_with(b"@@");
        let colour = match line.first() {
            _ if is_header && REPEATS.iter().any(|it| line.starts_with_str(it)) => return None,
            Some(b'@') => Color::Cyan,
            Some(b'+') => Color::Green,
            Some(b'-') => Color::Red,
            _ => Color::Reset,
        };
        Some(plain(&text::from_bytes(line).replace('\t', "    ")).fg(colour))
    })
}
