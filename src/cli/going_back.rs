//! What undo, rewind, redo and restore share: flags, the confirmation, and the report.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use super::table::{DIM, ID, PLAIN, Row, cell, print_table};
use super::turns::prompt;
use super::ui::Ui;
use crate::disk::RelPath;
use crate::error::{Error, Result};
use crate::ops::look;
use crate::project::Project;
use crate::text::{count, some_of};
use crate::turn::{Action, LeftAlone, Reverted, RevertedFile, Turn, TurnRef, UndoOptions};

const MOST_PROMPTS: usize = 8;
/// More than these are counted, and not listed.
const MOST_FILES: usize = 200;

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
    /// It is handed on by [`MergingFlags`].
    #[arg(skip)]
    pub merge: bool,
}

/// The flags of the commands that keep what was edited since.
#[derive(clap::Args, Clone, Copy)]
pub struct MergingFlags {
    /// Do all that is clean, and leave git's markers around the lines that conflict
    #[arg(long, conflicts_with_all = ["force", "skip_conflicts"])]
    merge: bool,
    #[command(flatten)]
    common: Flags,
}

impl MergingFlags {
    pub fn with_full(self, full: bool) -> Flags {
        Flags { full, merge: self.merge, ..self.common }
    }
}

impl Flags {
    /// For a plan that the user has seen and confirmed, with its conflicts.
    pub fn confirmed(self) -> Self {
        Self { yes: true, skip_conflicts: !self.force && !self.merge, ..self }
    }

    pub fn options(self) -> UndoOptions {
        let Self { skip_conflicts, force, dry_run, full, merge, yes: _ } = self;
        UndoOptions { skip_conflicts, force, merge, full, dry_run, ..UndoOptions::default() }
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
        let Self { yes, dry_run, .. } = *self;
        let options = UndoOptions { only, may_be_repeat: ui.is_for_chat, ..self.options() };
        let report = if !yes && !dry_run && ui.can_ask() {
            ask_first(verb, options, project, ui, &go)?
        } else {
            go(&options, None).inspect(|report| print_files(ui, report, &[]))?
        };

        let verb = if report.is_undo { "undo" } else { verb };
        if !report.kept.is_empty() {
            ui.line(format!(
                "kept what changed outside the agent's calls: {}",
                some_of(&report.kept)
            ));
        }
        ui.json(&report);
        ui.json(&json!({ "dry_run": dry_run }));
        let (subject, files) = (subject(verb, &report), count(report.files.len(), "path"));
        let has_turn_to_mark = !report.turns.is_empty() && report.errors.is_empty();
        match &report.id {
            Some(id) if verb == "redo" => {
                let back = project.command(&format!("redo {id}"));
                let has_markers = report.files.iter().any(|file| file.action == Action::Marked);
                let way_back = if has_markers {
                    format!("; to take that back: {back}")
                } else {
                    String::new()
                };
                ui.line(format!("{id}: redo{subject}, {files}{way_back}"))
            }
            Some(id) => ui.line(format!(
                "{id}: {verb}{subject}, {files}; to take that back: {}",
                project.command("redo")
            )),
            None if dry_run && (!report.files.is_empty() || has_turn_to_mark) => {
                ui.line(format!("dry run: this {verb}{subject} would change {files}"))
            }
            None if report.errors.is_empty() && !report.conflicts.is_empty() => {
                ui.line("nothing was changed")
            }
            None if report.errors.is_empty() => ui.line(format!("nothing to {verb}")),
            None => {}
        }
        report.remark.into_iter().for_each(|remark| ui.remark(remark));
        ui.warn(report.warning);
        ui.fail(report.errors);
        Ok(())
    }
}

/// Shows the plan, and carries out as much of it as the user agrees to.
fn ask_first(
    verb: &str,
    mut options: UndoOptions,
    project: &Project,
    ui: &mut Ui,
    go: &dyn Fn(&UndoOptions, Option<&Reverted>) -> Result<Reverted>,
) -> Result<Reverted> {
    let mut plan = go(&UndoOptions { dry_run: true, ..options.clone() }, None)?;
    if let (Some(next), [why]) = (plan.next_turn, &plan.errors[..]) {
        ui.line(why.to_string());
        let next = Reverted::about(vec![next], None);
        return ask_first(verb, options, project, ui, &|options, agreed| {
            go(options, agreed.or(Some(&next)))
        });
    }
    let mut question = format!("Go ahead with this {verb}{}?", subject(verb, &plan));
    if !plan.conflicts.is_empty() && plan.are_conflicts_unclear && options.stops_at_conflicts() {
        let skipping = UndoOptions { skip_conflicts: true, ..options.clone() };
        let rest = go(&UndoOptions { dry_run: true, ..skipping.clone() }, Some(&plan))?;
        if !rest.files.is_empty() {
            plan.conflicts.iter().for_each(|conflict| {
                ui.line(format!("{} would be kept: {}", conflict.path, conflict.reason))
            });
            question = format!(
                "Keep {}, and go ahead with the rest?",
                some_of(plan.conflicts.iter().map(|conflict| &conflict.path))
            );
            (options, plan) = (skipping, rest);
        }
    }
    let can_go = |plan: &Reverted| {
        plan.id.is_none() && (!options.stops_at_conflicts() || plan.conflicts.is_empty())
    };
    print_files(ui, &plan, &[]);
    if let Some(&first) = plan.turns.first().filter(|_| verb != "redo") {
        print_prompts(ui, &look::turns_from(project, first)?, &plan.turns);
    }
    if !plan.files.is_empty() && can_go(&plan) && !ui.confirm(&question)? {
        return Err(Error::declined());
    }
    if !plan.needs_full.is_empty() {
        let full = UndoOptions { full: true, ..options.clone() };
        let whole = go(&UndoOptions { dry_run: true, ..full.clone() }, Some(&plan))?;
        if can_go(&whole) && !whole.files.is_empty() {
            print_files(ui, &whole, &plan.files);
            let rest = with_reasons(&plan.needs_full);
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
    plan?.first()
}

pub fn subject(verb: &str, report: &Reverted) -> String {
    let turns: Vec<_> = report.turns.iter().map(u64::to_string).collect();
    let from = report.call.map(|call| format!(" from call {call}")).unwrap_or_default();
    match (turns.as_slice(), report.call) {
        ([], _) => String::new(),
        ([_], Some(call)) if verb != "rewind" => format!(" of call {call}"),
        ([only], _) => format!(" of turn {only}{from}"),
        ([first, _, _, _, .., last], _) => {
            format!(" of {} turns, {first} to {last}{}", turns.len(), from.replacen(' ', ", ", 1))
        }
        ([others @ .., last], _) => format!(" of turns {} and {last}{from}", others.join(", ")),
    }
}

/// The prompts of the `chosen` turns, and those of the other `turns`, which are later and stay.
fn print_prompts(ui: &mut Ui, turns: &[Turn], chosen: &[u64]) {
    let (taken, passed_over): (Vec<_>, Vec<_>) =
        turns.iter().partition(|it| chosen.contains(&it.id));
    for (turns, is_passed_over) in [(taken, false), (passed_over, true)] {
        let row = |turn: &&Turn| {
            let why = match turn {
                _ if !is_passed_over => "",
                _ if turn.is_undone() => "(passed over: undone already)",
                Turn { changed: false, .. } => "(passed over: it changed nothing)",
                _ => "(passed over: its changes stay)",
            };
            Row {
                columns: vec![cell(format!("turn {}", turn.id), ID)],
                prose: cell(prompt(&turn.label), if is_passed_over { DIM } else { PLAIN }),
                tail: cell(why, DIM),
            }
        };
        print_table(ui, &turns.iter().take(MOST_PROMPTS).map(row).collect::<Vec<_>>());
        if turns.len() > MOST_PROMPTS {
            ui.line(format!("and {}", count(turns.len() - MOST_PROMPTS, "later turn")));
        }
    }
}

fn print_files(ui: &mut Ui, report: &Reverted, shown: &[RevertedFile]) {
    let tense = if report.id.is_some() { "" } else { "would be " };
    let is_shown =
        |file: &RevertedFile| shown.binary_search_by(|it| it.path.cmp(&file.path)).is_ok();
    let files: Vec<_> = report.files.iter().filter(|file| !is_shown(file)).collect();
    if files.len() <= MOST_FILES {
        return files.iter().for_each(|file| {
            ui.line(format!("{} {tense}{}", file.path, action_name(file.action)))
        });
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for RevertedFile { path, action } in files {
        groups.entry(action_name(*action)).or_default().push(path);
    }
    for (action, paths) in groups {
        ui.line(format!("{} {tense}{action}: {}", count(paths.len(), "path"), by_folder(&paths)));
    }
    ui.line("--json lists each of them");
}

/// The folders at the top of the project that have the most of `paths`.
fn by_folder(paths: &[&RelPath]) -> String {
    let mut tops = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        let top = if path.is_outside() { Some(path.parent()) } else { path.ancestors().nth(1) };
        tops.entry(top.unwrap_or_else(|| (*path).clone())).or_default().push(path);
    }
    let mut tops = Vec::from_iter(tops);
    tops.sort_by_key(|(_, inside)| Reverse(inside.len()));
    some_of(tops.iter().map(|(top, inside)| match inside[..] {
        [only] => only.to_string(),
        _ => format!("{} in {top}", inside.len()),
    }))
}

/// The first few paths, each with why it is left alone.
pub fn with_reasons<'a>(all: impl IntoIterator<Item = &'a LeftAlone>) -> String {
    some_of(all.into_iter().map(|left| format!("{} ({})", left.path, left.reason)))
}

pub fn action_name(action: Action) -> &'static str {
    match action {
        Action::Restored => "restored",
        Action::Merged => "merged",
        Action::Marked => "merged, with conflict markers",
        Action::Recreated => "recreated",
        Action::Removed => "removed",
        Action::Renamed => "renamed back",
    }
}
