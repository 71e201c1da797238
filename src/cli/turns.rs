use serde_json::json;

use super::ui::Ui;
use crate::error::Result;
use crate::project::Project;
use crate::text::count;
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
        let turns = project.turns(self.session.as_deref())?;
        ui.json(&json!({ "turns": turns }));
        turns.iter().for_each(|turn| ui.line(describe(turn)));
        if turns.is_empty() {
            ui.line("no turns");
            ui.warn(project.history_above());
        }
        Ok(())
    }
}

pub fn describe(turn: &TurnInfo) -> String {
    let TurnInfo { id, session, label, .. } = turn;
    let time = turn.time.replace('T', " ");
    let files = if turn.damaged { "damaged".to_owned() } else { count(turn.changes.len(), "file") };
    let state = match turn.state {
        TurnState::Open => "open",
        TurnState::Done => "done",
        TurnState::Interrupted => "interrupted",
        TurnState::Undone => "undone",
    };
    let pinned = if turn.pinned { ", pinned" } else { "" };
    let label = if label.is_empty() { "-" } else { label };
    format!("{id}  {time:.16}  {session}  {label}  ({files}, {state}{pinned})")
}
