//! Output: lines for a person or an agent, or one JSON object for a program.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::error::{Context, Error, Result};
use crate::text::printable;

pub struct Ui {
    out: BufWriter<Stdout>,
    /// The object so far, under `--json`.
    json: Option<Map<String, Value>>,
    color: ColorChoice,
    write_error: Option<io::Error>,
    warnings: Vec<String>,
    errors: Vec<Error>,
    /// The exit code if nothing fails.
    pub exit_code: u8,
}

impl Ui {
    pub fn new(json: bool, color: ColorChoice) -> Self {
        let (write_error, warnings, errors) = Default::default();
        let (out, json) = (BufWriter::new(io::stdout()), json.then(Map::new));
        Self { out, json, color, write_error, warnings, errors, exit_code: 0 }
    }

    pub fn is_json(&self) -> bool {
        self.json.is_some()
    }

    pub fn is_terminal(&self) -> bool {
        self.out.get_ref().is_terminal()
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
        if !self.is_json() && self.write_error.is_none() {
            self.write_error = self.out.write_all(bytes).err();
        }
    }

    /// Whether anything more that is printed would be lost.
    pub fn is_closed(&self) -> bool {
        self.write_error.is_some()
    }

    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings);
    }

    pub fn fail(&mut self, errors: impl IntoIterator<Item = Error>) {
        self.errors.extend(errors);
    }

    /// Whether anything went wrong, other than that a path is not protected.
    pub fn has_failed(&self) -> bool {
        self.errors.iter().any(|error| error.code().exit_code() != 3)
    }

    pub fn can_ask(&self) -> bool {
        !self.is_json() && io::stdin().is_terminal()
    }

    /// Asks on the terminal. Anything but yes is no.
    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        let _ = self.out.flush();
        let _ = write!(io::stderr(), "{} [y/N] ", printable(question));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).doing("read the answer", "stdin")?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub fn finish(mut self) -> ExitCode {
        super::progress::clear();
        // A failure outranks a guard, and the lowest code is the gravest.
        let gravest =
            |errors: &[Error]| errors.iter().min_by_key(|it| it.code().exit_code()).cloned();
        if let Some(fields) = self.json.take() {
            let mut object = Map::from_iter([("ok".into(), self.errors.is_empty().into())]);
            if let Some(error) = gravest(&self.errors) {
                object.extend([
                    ("error".into(), json!(error)),
                    ("errors".into(), json!(self.errors)),
                ]);
            }
            object.extend(fields);
            if !self.warnings.is_empty() {
                object.insert("warnings".into(), json!(self.warnings));
            }
            self.bytes(format!("{}\n", Value::Object(object)).as_bytes());
        }
        let write_error = self.write_error.take().or_else(|| self.out.flush().err());
        if let Some(error) = write_error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.errors.push(Error::io("stdout", "write to it", &error));
        }

        for warning in &self.warnings {
            self.diagnose("warning", AnsiColor::Yellow, warning);
        }
        for error in &self.errors {
            self.diagnose("error", AnsiColor::Red, &error.to_string());
            error.hints().iter().for_each(|hint| self.diagnose("hint", AnsiColor::Cyan, hint));
        }
        ExitCode::from(gravest(&self.errors).map_or(self.exit_code, |it| it.code().exit_code()))
    }

    fn diagnose(&self, label: &str, color: AnsiColor, message: &str) {
        let mut stderr = io::stderr();
        let style = self.style_for(&stderr, color.on_default().bold());
        let line = format!("{style}{label}:{style:#} {}\n", printable(message));
        // With stderr gone there is nobody left to tell.
        let _ = stderr.write_all(line.as_bytes());
    }
}
