use serde_json::json;

use super::ui::Ui;
use crate::clock;
use crate::error::Result;
use crate::ops::gaps::{self, Gap};
use crate::project::Project;
use crate::text::count;
use crate::turn::upkeep::FormerRoot;
use crate::turn::{TurnInfo, TurnState};

/// List the turns, newest first
///
/// Lists those of every session, unless --session names one.
#[derive(clap::Args)]
pub struct Args {
    #[arg(from_global)]
    session: Option<String>,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let turns =
            project.turns(self.session.as_deref()).inspect_err(|_| warn_of_gaps(project, ui))?;
        let gaps = gaps::recent(project);
        ui.json(&json!({ "turns": turns, "gaps": gaps }));
        turns.iter().for_each(|turn| ui.line(describe(turn)));
        if turns.is_empty() {
            ui.line("no turns");
            ui.warn(project.history_above());
        }
        ui.warn(FormerRoot::of(project).map(|former| former.hint(project)));
        gaps.iter().for_each(|gap| ui.line(describe_gap(gap)));
        Ok(())
    }
}

/// What stops a command may well have stopped the hooks before it.
pub fn warn_of_gaps(project: &Project, ui: &mut Ui) {
    ui.warn(gaps::recent(project).iter().map(describe_gap));
}

pub fn describe_gap(Gap { time, host, cause }: &Gap) -> String {
    format!("gap  {}  {host}  {cause}", clock::local(*time).format("%F %R"))
}

pub fn describe(turn: &TurnInfo) -> String {
    let TurnInfo { id, session, label, .. } = turn;
    let time = turn.time.replace('T', " ");
    let beyond = &turn.beyond;
    let files = count(turn.changes.len() + beyond.ignored.len() + beyond.outside.len(), "file");
    let files = match &beyond.git[..] {
        _ if turn.damaged => "damaged".to_owned(),
        [] => files,
        git if git.iter().any(|change| change.lost) => format!("{files}, lost git work"),
        _ => format!("{files}, git"),
    };
    let state = match turn.state {
        TurnState::Open => "open",
        TurnState::Done => "done",
        TurnState::Interrupted => "interrupted",
        TurnState::Undone => "undone",
    };
    let pinned = if turn.pinned { ", pinned" } else { "" };
    let ending = turn.ending.as_ref().map(|it| format!(", {}", it.outcome)).unwrap_or_default();
    let findings = match turn.findings.iter().filter(|finding| !finding.acknowledged).count() {
        0 => String::new(),
        open => format!(", {}", count(open, "finding")),
    };
    let label = if label.is_empty() { "-" } else { label };
    format!("{id}  {time:.16}  {session}  {label}  ({files}, {state}{ending}{findings}{pinned})")
}
