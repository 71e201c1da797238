use std::path::PathBuf;

use serde_json::json;

use super::arguments::{MomentFlags, split_versions};
use super::guess::refuse_turns_among;
use super::patch::print_patch;
use super::ui::Ui;
use crate::bucket::DiffOptions;
use crate::diff::{ChangeKind, Detail, FileDiff};
use crate::error::{Error, Result};
use crate::ops::{self, Shown, look};
use crate::project::Project;
use crate::turn::TurnRef;

/// Show what changed in a turn, between two states, or since the last snap
///
/// Prints a unified diff that `patch -p1` and `git apply` accept, and one line for a binary file.
/// A `.env` or an ignored file gets one line too, unless you name it. One of --before, --after and
/// --at compares that state with now, and two compare the first with the second.
#[derive(clap::Args)]
#[command(override_usage = "ckpt diff [OPTIONS] [PATH]... [FROM [TO]]")]
pub struct Args {
    /// Files or folders [default: every file that was snapped, or else the latest turn], then up to two versions or `absent`
    /// [default: each file's base, and the working file]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show what a turn changed instead: 7, `last`, the call 7.2, or the net change of 3..7,
    /// less what is undone
    #[arg(long, value_name = "N", value_parser = turn_range, conflicts_with = "moment")]
    turn: Option<[TurnRef; 2]>,
    #[command(flatten)]
    moments: MomentFlags,
    /// Print only the number of lines added and removed
    #[arg(long)]
    stat: bool,
    /// List the definitions that changed, and the impact that this suggests, instead of lines
    #[arg(long)]
    semantic: bool,
    /// Unchanged lines to show around each change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 3)]
    unified: usize,
    /// Exit with 1 if there is a difference
    #[arg(long)]
    exit_code: bool,
}

impl Args {
    pub fn run(mut self, project: &Project, ui: &mut Ui) -> Result<()> {
        let (context, semantic) = (self.unified, self.semantic);
        let detail = Detail::new(context, semantic, &project.dir);
        let mut report = if let Some(turns) = self.turn {
            look::diff_turns(project, turns, &self.paths, detail)?
        } else if let [from, rest @ ..] = &self.moments.0[..] {
            if rest.len() > 1 {
                return Err(Error::usage("diff compares two states, not more")
                    .hint("give at most two of --before, --after and --at"));
            }
            look::diff_states(project, *from, rest.first().copied(), &self.paths, detail)?
        } else {
            refuse_turns_among(project, "diff", &self.paths)?;
            let mut versions = split_versions(project, &mut self.paths, 2)?.into_iter();
            let (from, to) = (versions.next(), versions.next());
            let (report, shown) =
                ops::diff(project, &self.paths, &DiffOptions { from, to, context, semantic })?;
            shown.into_iter().for_each(|shown| say_which(ui, shown));
            report
        };

        for file in &mut report.files {
            if let Some(review) = &file.review {
                let note = review.fallback.map(|why| format!(" ({why})")).unwrap_or_default();
                ui.line(format!("{} {}{note}", stat(file), review.impact()));
                if !self.stat {
                    review.lines().iter().for_each(|line| ui.line(format!("  {line}")));
                }
            } else if self.stat {
                file.patch.clear();
                ui.line(stat(file));
            } else {
                print_patch(ui, &file.patch);
            }
        }
        if report.files.is_empty() && report.errors.is_empty() {
            ui.remark("no changes");
        }
        ui.json(&report);
        ui.exit_code = u8::from(self.exit_code && !report.files.is_empty());
        ui.fail(report.errors);
        Ok(())
    }
}

fn say_which(ui: &mut Ui, shown: Shown) {
    let (remark, turn) = match shown {
        Shown::Snaps => ("these are the changes since each file's last snap".to_owned(), None),
        Shown::Turn(id) => {
            (format!("this is turn {id}, the latest that changed something"), Some(id))
        }
        Shown::TurnSoFar(id) => (format!("this is turn {id} so far"), Some(id)),
    };
    ui.remark(remark);
    ui.json(&json!({ "turn": turn }));
}

fn turn_range(text: &str) -> Result<[TurnRef; 2]> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    Ok([first.parse()?, if last.is_empty() { TurnRef::Last } else { last.parse()? }])
}

fn stat(FileDiff { path, kind, binary, is_opaque, added, removed, .. }: &FileDiff) -> String {
    let note = match kind {
        ChangeKind::Added => " (new)",
        ChangeKind::Deleted => " (deleted)",
        ChangeKind::Modified if *is_opaque => " (changed)",
        ChangeKind::Modified if !binary && added + removed == 0 => " (mode)",
        ChangeKind::Modified => "",
    };
    match (is_opaque, binary) {
        (true, _) => format!("{path}{note}"),
        (_, true) => format!("{path} binary{note}"),
        _ => format!("{path} +{added} -{removed}{note}"),
    }
}
