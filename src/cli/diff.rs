use std::path::PathBuf;

use super::arguments::split_versions;
use super::patch::print_patch;
use super::ui::Ui;
use crate::bucket::DiffOptions;
use crate::diff::{ChangeKind, Detail, FileDiff};
use crate::error::Result;
use crate::ops::look;
use crate::project::Project;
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
        let mut report = if let Some(turn) = self.turn {
            look::diff_turn(
                project,
                turn,
                &self.paths,
                Detail::new(context, semantic, &project.dir),
            )?
        } else {
            let mut versions = split_versions(project, &mut self.paths, 2)?.into_iter();
            let (from, to) = (versions.next(), versions.next());
            project.diff(&self.paths, &DiffOptions { from, to, context, semantic })?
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
