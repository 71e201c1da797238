use serde_json::json;

use super::ui::Ui;
use crate::error::Result;
use crate::project::Project;
use crate::turn::TurnRef;

#[derive(clap::Args)]
pub struct Args {
    /// The turn's number, or `last`
    #[arg(value_name = "N")]
    turn: TurnRef,
}

impl Args {
    pub fn run(self, pinned: bool, project: &Project, ui: &mut Ui) -> Result<()> {
        let turn = project.pin(self.turn, pinned)?;
        ui.json(&json!({ "turn": turn, "pinned": pinned }));
        ui.line(format!("turn {turn} {}", if pinned { "pinned" } else { "unpinned" }));
        Ok(())
    }
}
