//! What undo, rewind, redo and restore share: flags, the confirmation, and the report.

use std::path::PathBuf;

use serde_json::json;

use super::ui::Ui;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::text::{count, some_of};
use crate::turn::{Action, Reverted, TurnRef, UndoOptions};

#[derive(clap::Args)]
pub struct Flags {
    /// Leave conflicting paths alone, and do the rest
    #[arg(long, conflicts_with = "force")]
    skip_conflicts: bool,
    /// Overwrite conflicting paths, after saving them
    #[arg(long)]
    pub force: bool,
    /// On a terminal, do not show the plan and ask first
    #[arg(short, long)]
    yes: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Flags {
    /// For a plan that the user has seen and confirmed, with its conflicts.
    pub fn confirmed(self) -> Self {
        Self { yes: true, skip_conflicts: !self.force, ..self }
    }

    /// `go` is given the plan that the user has agreed to, if they were asked.
    pub fn run(
        &self,
        verb: &str,
        only: Vec<PathBuf>,
        project: &Project,
        ui: &mut Ui,
        go: impl Fn(&UndoOptions, Option<&Reverted>) -> Result<Reverted>,
    ) -> Result<()> {
        let Self { skip_conflicts, force, yes, dry_run } = *self;
        let asks = !yes && !dry_run && ui.can_ask();
        let options = UndoOptions { only, skip_conflicts, force, dry_run: dry_run || asks };
        let mut report = go(&options, None)?;
        let is_stopped = !skip_conflicts && !report.conflicts.is_empty();
        let is_plan = report.id.is_none() && !is_stopped;
        if asks && is_plan {
            print_files(ui, &report);
            let question = format!("Go ahead with this {verb}{}?", subject(&report));
            if !report.files.is_empty() && !ui.confirm(&question)? {
                return Err(Error::declined());
            }
            report = go(&UndoOptions { dry_run: false, ..options }, Some(&report))?;
        } else {
            print_files(ui, &report);
        }

        if !report.kept.is_empty() {
            ui.line(format!(
                "kept what changed outside the agent's calls: {}",
                some_of(&report.kept)
            ));
        }
        ui.json(&report);
        ui.json(&json!({ "dry_run": dry_run }));
        let (subject, files) = (subject(&report), count(report.files.len(), "path"));
        let has_turn_to_mark = !report.turns.is_empty() && report.errors.is_empty();
        match &report.id {
            Some(id) if verb == "redo" => ui.line(format!("{id}: redo{subject}, {files}")),
            Some(id) => ui.line(format!(
                "{id}: {verb}{subject}, {files}; to take that back: {}",
                project.command("redo")
            )),
            None if dry_run && (!report.files.is_empty() || has_turn_to_mark) => {
                ui.line(format!("dry run: this {verb}{subject} would change {files}"))
            }
            None if report.errors.is_empty() => ui.line(format!("nothing to {verb}")),
            None => {}
        }
        ui.fail(report.errors);
        Ok(())
    }
}

/// Another turn may have ended while the user read the plan, and be the last one now.
pub fn agreed_turn(plan: Option<&Reverted>) -> Option<TurnRef> {
    plan?.turns.first().copied().map(TurnRef::Number)
}

pub fn subject(report: &Reverted) -> String {
    let turns: Vec<_> = report.turns.iter().map(u64::to_string).collect();
    match turns.as_slice() {
        [] => String::new(),
        [only] => format!(" of turn {only}"),
        [others @ .., last] => format!(" of turns {} and {last}", others.join(", ")),
    }
}

fn print_files(ui: &mut Ui, report: &Reverted) {
    let tense = if report.id.is_some() { "" } else { "would be " };
    for file in &report.files {
        ui.line(format!("{} {tense}{}", file.path, action_name(file.action)));
    }
}

pub fn action_name(action: Action) -> &'static str {
    match action {
        Action::Restored => "restored",
        Action::Merged => "merged",
        Action::Recreated => "recreated",
        Action::Removed => "removed",
    }
}
