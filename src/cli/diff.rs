use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use bstr::ByteSlice;

use super::arguments::split_versions;
use super::ui::Ui;
use crate::bucket::DiffOptions;
use crate::diff::{ChangeKind, FileDiff};
use crate::error::Result;
use crate::project::Project;
use crate::text;
use crate::turn::TurnRef;

/// Show what changed since the last snap, or in a turn
///
/// Prints a unified diff that `patch -p1` and `git apply` accept, and one line for a binary file.
#[derive(clap::Args)]
#[command(override_usage = "ckpt diff [OPTIONS] [PATH]... [FROM [TO]]")]
pub struct Args {
    /// Files or folders [default: every tracked file], then up to two versions or `absent`
    /// [default: each file's base, and the working file]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show what a turn changed instead: its number, or `last`
    #[arg(long, value_name = "N")]
    turn: Option<TurnRef>,
    /// Print only the number of lines added and removed
    #[arg(long)]
    stat: bool,
    /// Unchanged lines to show around each change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 3)]
    unified: usize,
    /// Exit with 1 if there is a difference
    #[arg(long)]
    exit_code: bool,
}

impl Args {
    pub fn run(mut self, project: &Project, ui: &mut Ui) -> Result<()> {
        let mut report = if let Some(turn) = self.turn {
            project.diff_turn(turn, &self.paths, self.unified)?
        } else {
            let mut versions = split_versions(project, &mut self.paths, 2)?.into_iter();
            let (from, to) = (versions.next(), versions.next());
            project.diff(&self.paths, &DiffOptions { from, to, context: self.unified })?
        };

        for file in &mut report.files {
            if self.stat {
                file.patch.clear();
                ui.line(stat(file));
            } else {
                print_patch(ui, &file.patch);
            }
        }
        ui.json(&report);
        ui.exit_code = u8::from(self.exit_code && !report.files.is_empty());
        ui.fail(report.errors);
        Ok(())
    }
}

fn stat(FileDiff { path, kind, binary, added, removed, .. }: &FileDiff) -> String {
    let note = match kind {
        ChangeKind::Added => " (new)",
        ChangeKind::Deleted => " (deleted)",
        ChangeKind::Modified if !binary && added + removed == 0 => " (mode)",
        ChangeKind::Modified => "",
    };
    if *binary {
        format!("{path} binary{note}")
    } else {
        format!("{path} +{added} -{removed}{note}")
    }
}

/// Exact bytes for a pipe or a file. A terminal gets text that cannot act on it.
fn print_patch(ui: &mut Ui, patch: &[u8]) {
    let [header, hunk, added, removed] = [
        Style::new().bold(),
        AnsiColor::Cyan.on_default(),
        AnsiColor::Green.on_default(),
        AnsiColor::Red.on_default(),
    ]
    .map(|style| ui.style(style));
    if !ui.is_terminal() && header == Style::new() {
        return ui.bytes(patch);
    }
    let mut is_header = true;
    for line in patch.lines_with_terminator() {
        is_header &= !line.starts_with(b"@@");
        let style = match line.first() {
            _ if is_header => header,
            Some(b'@') => hunk,
            Some(b'+') => added,
            Some(b'-') => removed,
            _ => Style::new(),
        };
        let line = text::from_bytes(line.strip_suffix(b"\n").unwrap_or(line));
        let cells: Vec<_> = line.split('\t').map(text::printable).collect();
        ui.bytes(format!("{style}{}{style:#}\n", cells.join("\t")).as_bytes());
    }
}
