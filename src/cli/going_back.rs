//! What undo, rewind, redo and restore share: flags, the confirmation, and the report.

use std::path::PathBuf;

use serde_json::json;

use super::ui::Ui;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::text::{count, some_of};
use crate::turn::{Action, Reverted, RevertedFile, TurnRef, UndoOptions};

#[derive(clap::Args, Clone, Copy)]
pub struct Flags {
    /// Leave conflicting paths alone, and do the rest
    #[arg(long, conflicts_with = "force")]
    pub skip_conflicts: bool,
    /// Overwrite conflicting paths, after saving them
    #[arg(long)]
    pub force: bool,
    /// On a terminal, do not show the plan and ask first
    #[arg(short, long)]
    pub yes: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Undo and rewind have this flag, and hand it on.
    #[arg(skip)]
    pub full: bool,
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
        let Self { skip_conflicts, force, yes, dry_run, full } = *self;
        let options = UndoOptions { only, skip_conflicts, force, full, dry_run };
        let report = if !yes && !dry_run && ui.can_ask() {
            ask_first(verb, options, ui, go)?
        } else {
            go(&options, None).inspect(|report| print_files(ui, report, &[]))?
        };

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
        ui.warn(report.warning);
        ui.fail(report.errors);
        Ok(())
    }
}

/// Shows the plan, and carries out as much of it as the user agrees to.
fn ask_first(
    verb: &str,
    options: UndoOptions,
    ui: &mut Ui,
    go: impl Fn(&UndoOptions, Option<&Reverted>) -> Result<Reverted>,
) -> Result<Reverted> {
    let plan = go(&UndoOptions { dry_run: true, ..options.clone() }, None)?;
    let can_go = |plan: &Reverted| {
        plan.id.is_none() && (options.skip_conflicts || plan.conflicts.is_empty())
    };
    print_files(ui, &plan, &[]);
    let question = format!("Go ahead with this {verb}{}?", subject(&plan));
    if !plan.files.is_empty() && can_go(&plan) && !ui.confirm(&question)? {
        return Err(Error::declined());
    }
    if !plan.needs_full.is_empty() {
        let full = UndoOptions { full: true, ..options.clone() };
        let whole = go(&UndoOptions { dry_run: true, ..full.clone() }, Some(&plan))?;
        if can_go(&whole) && !whole.files.is_empty() {
            print_files(ui, &whole, &plan.files);
            let rest =
                some_of(plan.needs_full.iter().map(|it| format!("{} ({})", it.path, it.reason)));
            if ui.confirm(&format!("Take back {rest} too, as --full does?"))? {
                return go(&full, Some(&plan));
            }
        }
    }
    // With nothing to write, nothing was agreed to, and the command goes on as it was typed.
    let agreed = Some(&plan).filter(|plan| !plan.files.is_empty());
    if can_go(&plan) { go(&options, agreed) } else { Ok(plan) }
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

fn print_files(ui: &mut Ui, report: &Reverted, shown: &[RevertedFile]) {
    let tense = if report.id.is_some() { "" } else { "would be " };
    let is_shown =
        |file: &RevertedFile| shown.binary_search_by(|it| it.path.cmp(&file.path)).is_ok();
    for file in report.files.iter().filter(|file| !is_shown(file)) {
        ui.line(format!("{} {tense}{}", file.path, action_name(file.action)));
    }
}

pub fn action_name(action: Action) -> &'static str {
    match action {
        Action::Restored => "restored",
        Action::Merged => "merged",
        Action::Recreated => "recreated",
        Action::Removed => "removed",
        Action::Renamed => "renamed back",
    }
}
