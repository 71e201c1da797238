//! The pieces that every pane is made of.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Clear, List, ListState, Padding, Paragraph, Wrap};

use crate::text::printable;

/// Users' text gets to the screen through this.
pub fn plain(text: &str) -> Line<'static> {
    Span::from(printable(text).into_owned()).into()
}

pub fn prose(lines: Vec<Line>) -> Paragraph {
    Paragraph::new(lines).wrap(Wrap { trim: false })
}

pub fn pane(title: &str) -> Block<'static> {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim());
    block.title(plain(&format!(" {title} ")).not_dim().bold()).padding(Padding::horizontal(1))
}

pub fn popup(frame: &mut Frame, title: &str, lines: Vec<Line>, height: u16) {
    let area = frame.area().centered(Length(60), Length(height + 2));
    frame.render_widget(Clear, area);
    frame.render_widget(prose(lines).block(pane(title)), area);
}

pub fn list(frame: &mut Frame, area: Rect, title: &str, rows: Vec<Text>, row: usize) {
    let list = List::new(rows).block(pane(title).padding(Padding::ZERO));
    let list = list.highlight_symbol("▸ ".cyan()).highlight_style(Style::new().bold());
    frame.render_stateful_widget(list, area, &mut ListState::default().with_selected(Some(row)));
}
