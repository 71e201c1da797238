//! The screen: a question on the left, the preview on the right, and the keys below.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span, Text};

use super::keys::{HELP, hints};
use super::preview::preview;
use super::state::{Entry, Mode, Picker, Step};
use super::ticks::{self, Ticks};
use super::widgets::{list, pane, plain, popup, prose};
use crate::cli::going_back::{subject, with_reasons};
use crate::cli::table::fitted;
use crate::cli::turns::{describe_call, extent, prompt};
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
        Step::Full => {
            frame.render_widget(prose(offer_of_full(picker)).block(pane("Also take back")), left)
        }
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

fn turns(frame: &mut Frame, area: Rect, picker: &Picker) {
    // The borders and the cursor take four columns.
    let width = usize::from(area.width).saturating_sub(4);
    let row = |entry: Entry| match entry {
        (turn, None) => turn_row(turn, width, picker.unfolded.contains(&turn.id)),
        (_, Some(call)) => {
            let state = call.undone.then(|| "(undone) ".dim());
            titled(format!("  {} ", call.id), state, &describe_call(call), width).into()
        }
    };
    let title = match picker.query.as_str() {
        "" => "Turns".to_owned(),
        query => format!("Turns with \"{query}\""),
    };
    list(frame, area, &title, picker.entries().map(row).collect(), picker.turn_row);
}

fn turn_row(turn: &TurnInfo, width: usize, is_unfolded: bool) -> Text<'static> {
    let state = match turn.state {
        _ if turn.damaged => Some("(damaged) ".red()),
        _ if turn.partly_undone => Some("(partly undone) ".dim()),
        TurnState::Undone => Some("(undone) ".dim()),
        TurnState::Open => Some("(open) ".green()),
        TurnState::Done | TurnState::Interrupted => None,
    };
    let time = turn.time.get("YYYY-".len()..).unwrap_or_default().replace('T', " ");
    let agent = turn.host.as_ref().unwrap_or(&turn.short_session);
    let sign = match turn.calls.is_empty() {
        true => ' ',
        false if is_unfolded => '-',
        false => '+',
    };
    let facts = format!("{sign} {time:.11}  {agent:.8}  {}", extent(&turn.changes, &turn.others));
    let title = titled(format!("{} ", turn.id), state, &prompt(&turn.label), width);
    vec![title, plain(&fitted(&printable(&facts), width)).dim()].into()
}

/// A number, a state, and as much of `text` as fits.
fn titled(id: String, state: Option<Span<'static>>, text: &str, width: usize) -> Line<'static> {
    let start = Line::from_iter([id.yellow()].into_iter().chain(state));
    let room = width.saturating_sub(start.width());
    start + Span::from(fitted(&printable(text), room))
}

fn modes(frame: &mut Frame, area: Rect, picker: &Picker) {
    let row = |mode: Mode| {
        let (name, what) = match mode {
            Mode::Code => ("rewind code", "take back this and all after it"),
            Mode::Conversation => ("rewind conversation", "a new one, and the files stay"),
            Mode::Both => ("rewind both", "the files and the conversation"),
            Mode::Undo => ("undo", "take back only this"),
            Mode::Fork => ("fork", "a copy in another folder"),
        };
        let is_possible = !mode.needs_conversation() || picker.no_conversation.is_none();
        let what = if is_possible { what } else { "not available here" };
        Text::from(vec![name.into(), Line::from(format!("  {what}")).dim()])
    };
    let title = format!("What to do with {}", picker.turn_in_words());
    list(frame, area, &title, Mode::ALL.map(row).into(), picker.mode_row);
}

fn files(frame: &mut Frame, area: Rect, picker: &Picker) {
    let Some(plan) = picker.plan() else { return };
    let (mut rows, mut hunks) = (Vec::new(), Vec::new());
    for item in picker.items() {
        let tick = match picker.ticks.has(item) {
            true if item.hunk.is_none() && picker.ticks.spared_hunks.contains_key(item.path) => '-',
            true => 'x',
            false => ' ',
        };
        let row = match item.hunk {
            None => {
                hunks = plan.diffs.get(item.path).map(|it| ticks::hunks(it)).unwrap_or_default();
                let is_part = plan.in_conflict().any(|path| path == item.path);
                format!("[{tick}] {}{}", item.path, if is_part { " (clean part)" } else { "" })
            }
            Some(at) => format!("  [{tick}] {}", first_change(&hunks[at])),
        };
        rows.push(plain(&row).into());
    }
    let title = format!("Files: {} of {}", picker.ticked().count(), plan.report.files.len());
    list(frame, area, &title, rows, picker.file_row);
}

/// The first line that a hunk adds or removes, without its indentation.
fn first_change(hunk: &[&[u8]]) -> String {
    let changes = hunk.iter().map(|line| text::from_bytes(line)).filter_map(|line| {
        let (sign, rest) = line.split_at_checked(1).filter(|(sign, _)| "+-".contains(sign))?;
        Some(format!("{sign} {}", rest.trim()))
    });
    changes.min_by_key(|change| change.len() == "+ ".len()).unwrap_or_default()
}

fn offer_of_full(picker: &Picker) -> Vec<Line<'static>> {
    let rest = picker.plan().into_iter().flat_map(|plan| &plan.report.needs_full);
    vec![
        plain(&with_reasons(rest)).yellow(),
        Line::default(),
        Line::from("Take that back too, as --full does? [y/N]").bold(),
    ]
}

fn question(picker: &Picker) -> Vec<Line<'static>> {
    let (turn, mode) = (picker.turn_in_words(), picker.mode());
    let mut lines = Vec::new();
    if let Some(plan @ Preview { report, .. }) = picker.plan() {
        let paths = count(picker.ticked().count(), "path");
        lines.push(plain(&format!("Take back {paths}{}.", subject(mode.verb(), report))));
        let Ticks { spared_files, spared_hunks } = &picker.ticks;
        let skipped =
            report.conflicts.iter().filter(|conflict| !plan.diffs.contains_key(&conflict.path));
        let paths = skipped.count()
            + report.unprotected.len()
            + report.needs_full.len()
            + spared_files.len();
        let hunks = spared_hunks.values().map(|it| it.len()).sum();
        for (left, noun) in [(paths, "path"), (hunks, "hunk")].into_iter().filter(|it| it.0 > 0) {
            lines.push(plain(&format!("Leave {} alone.", count(left, noun))).yellow());
        }
    }
    if mode == Mode::Fork {
        lines.push(plain(&format!("Write the project as before {turn} to {}.", picker.folder)));
    }
    if (mode.needs_conversation() || mode == Mode::Fork) && picker.no_conversation.is_none() {
        lines.push(plain(&format!("Start a conversation that ends just before {turn}.")));
    }
    lines.extend([Line::default(), Line::from("Go ahead? [y/n]").bold()]);
    lines
}
