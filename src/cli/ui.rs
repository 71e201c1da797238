//! Output: lines for a person or an agent, or one JSON object for a program.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use bstr::ByteSlice;
use clap::ColorChoice;
use ratatui::crossterm::terminal;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::agents::mcp::Transcript;
use crate::error::{Context, Error, Result};
use crate::text::printable;

/// Past this many bytes, output goes straight to the terminal.
const MOST_PAGED: usize = 64 << 20;

pub struct Ui {
    out: BufWriter<Stdout>,
    /// The output so far, where it is kept instead of printed.
    captured: Option<Vec<u8>>,
    /// The output so far, while it may yet go to a pager.
    held: Option<Vec<u8>>,
    /// The object so far, under `--json`.
    json: Option<Map<String, Value>>,
    color: ColorChoice,
    write_error: Option<io::Error>,
    /// For stderr, where stdout has to stay empty.
    remark: Option<String>,
    warnings: Vec<String>,
    errors: Vec<Error>,
    /// Whether stdout is a guarded command's, so that everything goes to stderr.
    is_beside_command: bool,
    /// An exit code and its reason, which outrank any error.
    verdict: Option<(u8, Error)>,
    /// Whether the command was typed into a host's chat, which may send it again by accident.
    pub is_for_chat: bool,
    /// The exit code if nothing fails.
    pub exit_code: u8,
}

impl Ui {
    pub fn new(json: bool, color: ColorChoice) -> Self {
        Self {
            out: BufWriter::new(io::stdout()),
            captured: None,
            held: None,
            json: json.then(Map::new),
            color,
            write_error: None,
            remark: None,
            warnings: Vec::new(),
            errors: Vec::new(),
            is_beside_command: false,
            verdict: None,
            is_for_chat: false,
            exit_code: 0,
        }
    }

    pub fn leave_stdout_alone(&mut self) {
        self.is_beside_command = true;
    }

    /// Prints nothing and asks nothing. End it with [`Self::into_transcript`].
    pub fn captured() -> Self {
        Self { captured: Some(Vec::new()), ..Self::new(false, ColorChoice::Never) }
    }

    pub fn for_chat() -> Self {
        Self { is_for_chat: true, ..Self::captured() }
    }

    pub fn is_json(&self) -> bool {
        self.json.is_some()
    }

    pub fn is_terminal(&self) -> bool {
        self.captured.is_none() && self.out.get_ref().is_terminal()
    }

    /// The terminal's columns and rows, if stdout is one that knows them.
    fn size(&self) -> Option<(usize, usize)> {
        let size = self.is_terminal().then(terminal::window_size)?;
        let (columns, rows) =
            size.map(|it| (it.columns, it.rows)).or_else(|_| terminal::size()).ok()?;
        (columns > 0 && rows > 0).then_some((columns.into(), rows.into()))
    }

    pub fn width(&self) -> Option<usize> {
        self.size().map(|(columns, _)| columns)
    }

    /// For a command that only reads, and asks nothing.
    pub fn allow_pager(&mut self) {
        if self.can_ask() && self.size().is_some() {
            self.held = Some(Vec::new());
        }
    }

    fn release_held(&mut self, may_page: bool) {
        let Some(held) = self.held.take() else { return };
        let is_long = self.size().is_some_and(|(_, rows)| held.lines().nth(rows - 1).is_some());
        if !(may_page && is_long && super::pager::page(&held)) {
            self.bytes(&held);
        }
    }

    pub fn flush(&mut self) {
        // A failure shows again at the end.
        let _ = self.out.flush();
    }

    /// `style` if stdout takes colour, and no style if not.
    pub fn style(&self, style: Style) -> Style {
        self.style_for(self.out.get_ref(), style)
    }

    fn style_for(&self, stream: &impl anstream::stream::RawStream, style: Style) -> Style {
        let is_coloured = match self.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                stream.is_terminal()
                    && anstream::AutoStream::choice(stream) != anstream::ColorChoice::Never
            }
        };
        if is_coloured { style } else { Style::new() }
    }

    /// Adds the fields of `report` to the JSON object.
    pub fn json(&mut self, report: &impl Serialize) {
        if let Some(object) = &mut self.json
            && let Ok(Value::Object(fields)) = serde_json::to_value(report)
        {
            object.extend(fields);
        }
    }

    /// One line, whatever users' text is in it.
    pub fn line(&mut self, line: impl Display) {
        self.bytes(format!("{}\n", printable(line.to_string().trim_end())).as_bytes());
    }

    /// Exactly these bytes.
    pub fn bytes(&mut self, bytes: &[u8]) {
        super::progress::clear();
        if let Some(captured) = &mut self.captured {
            captured.extend_from_slice(bytes);
        } else if let Some(held) = &mut self.held {
            held.extend_from_slice(bytes);
            if held.len() > MOST_PAGED {
                self.release_held(false);
            }
        } else if self.is_beside_command && !self.is_json() {
            let _ = io::stderr().write_all(&[b"ckpt: ", bytes].concat());
        } else if !self.is_json() && self.write_error.is_none() {
            self.write_error = self.out.write_all(bytes).err();
        }
    }

    /// Whether anything more that is printed would be lost.
    pub fn is_closed(&self) -> bool {
        self.write_error.is_some()
    }

    /// Says what stdout shows, or what an empty one means, and keeps that fit for a pipe.
    pub fn remark(&mut self, remark: impl Into<String>) {
        self.remark = (!self.is_json()).then(|| remark.into());
    }

    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings);
    }

    pub fn fail(&mut self, errors: impl IntoIterator<Item = Error>) {
        self.errors.extend(errors);
    }

    /// Fails with exactly this exit code, whatever else has gone wrong.
    pub fn decide(&mut self, exit_code: u8, reason: Error) {
        self.errors.push(reason.clone());
        self.verdict = Some((exit_code, reason));
    }

    /// Whether anything went wrong, other than that a path is not protected.
    pub fn has_failed(&self) -> bool {
        self.errors.iter().any(|error| error.code().exit_code() != 3)
    }

    pub fn can_ask(&self) -> bool {
        !self.is_json() && self.captured.is_none() && io::stdin().is_terminal()
    }

    /// Asks on the terminal. Anything but yes is no.
    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        self.flush();
        let _ = write!(io::stderr(), "{} [y/N] ", printable(question));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).doing("read the answer", "stdin")?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Fails unless a person agrees to what `show` prints, which cannot be taken back.
    pub fn require_consent(&mut self, question: &str, show: impl FnOnce(&mut Self)) -> Result<()> {
        if !self.can_ask() {
            return Err(Error::usage(
                "this cannot be taken back, and there is no terminal to ask on",
            )
            .hint("add --dry-run to see what would go, or --yes to go ahead"));
        }
        show(self);
        if self.confirm(question)? { Ok(()) } else { Err(Error::declined()) }
    }

    pub fn finish(mut self) -> ExitCode {
        super::progress::clear();
        self.release_held(true);
        let object = self.json.take().map(|fields| format!("{}\n", self.whole_object(fields)));
        let (for_stdout, for_stderr) =
            if self.is_beside_command { (None, object) } else { (object, None) };
        for_stdout.iter().for_each(|object| self.bytes(object.as_bytes()));
        let write_error = self.write_error.take().or_else(|| self.out.flush().err());
        if let Some(error) = write_error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.errors.push(Error::io("stdout", "write to it", &error));
        }

        // With stderr gone there is nobody left to tell.
        let text = self.diagnostics() + &for_stderr.map(|it| format!("\n{it}")).unwrap_or_default();
        let _ = io::stderr().write_all(text.as_bytes());
        ExitCode::from(self.gravest().map_or(self.exit_code, |(exit_code, _)| exit_code))
    }

    /// A failure outranks a guard, and the lowest code is the gravest.
    fn gravest(&self) -> Option<(u8, &Error)> {
        let errors = self.errors.iter().map(|error| (error.code().exit_code(), error));
        let verdict = self.verdict.as_ref().map(|(exit_code, reason)| (*exit_code, reason));
        verdict.or(errors.min_by_key(|(exit_code, _)| *exit_code))
    }

    fn whole_object(&self, fields: Map<String, Value>) -> Value {
        let mut object = Map::from_iter([("ok".into(), self.errors.is_empty().into())]);
        if let Some((_, error)) = self.gravest() {
            object.extend([("error".into(), json!(error)), ("errors".into(), json!(self.errors))]);
        }
        object.extend(fields);
        if !self.warnings.is_empty() {
            object.insert("warnings".into(), json!(self.warnings));
        }
        Value::Object(object)
    }

    pub fn into_transcript(self) -> Transcript {
        Transcript {
            output: String::from_utf8_lossy(self.captured.as_deref().unwrap_or_default()).into(),
            diagnostics: self.diagnostics(),
            has_failed: !self.errors.is_empty(),
        }
    }

    fn diagnostics(&self) -> String {
        let mut text = self
            .remark
            .as_ref()
            .map(|remark| format!("{}\n", printable(remark)))
            .unwrap_or_default();
        let labelled = |label: &str, color: AnsiColor, message: &str| {
            let style = self.style_for(&io::stderr(), color.on_default().bold());
            format!("{style}{label}:{style:#} {}\n", printable(message))
        };
        text.extend(
            self.warnings.iter().map(|warning| labelled("warning", AnsiColor::Yellow, warning)),
        );
        for error in &self.errors {
            text += &labelled("error", AnsiColor::Red, &error.to_string());
            text.extend(
                error.details().iter().map(|line| format!("{}\n", printable(line.trim_end()))),
            );
            text.extend(error.hints().iter().map(|hint| labelled("hint", AnsiColor::Cyan, hint)));
        }
        text
    }
}
