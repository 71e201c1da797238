use std::path::PathBuf;

use serde_json::json;

use super::conversation::start_conversation;
use super::ui::Ui;
use crate::agents::conversation;
use crate::disk::real_path;
use crate::error::Result;
use crate::project::Project;
use crate::text::count;
use crate::turn::TurnRef;

/// Write the project as it was before a turn into another folder
#[derive(clap::Args)]
pub struct Args {
    /// The turn's number, or `last`
    #[arg(value_name = "N")]
    pub turn: TurnRef,
    /// A new or empty folder, outside the project
    #[arg(required_unless_present = "conversation")]
    pub dir: Option<PathBuf>,
    /// Also start a new conversation that ends just before the turn
    #[arg(long)]
    pub conversation: bool,
    /// Count the files, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let cut = self.conversation.then(|| conversation::cut(project, self.turn)).transpose()?;
        if let Some(dir) = &self.dir {
            let turn = cut.as_ref().map_or(self.turn, |cut| TurnRef::Number(cut.turn));
            let forked = project.fork(turn, dir, self.dry_run)?;
            ui.json(&forked);
            ui.json(&json!({ "dry_run": self.dry_run }));
            let (files, tense) =
                (count(forked.written, "file"), if self.dry_run { "would have" } else { "has" });
            ui.line(format!("{} {tense} {files}, as before turn {}", dir.display(), forked.turn));
            ui.fail(forked.errors);
        }
        let Some(cut) = cut.filter(|_| !ui.has_failed()) else { return Ok(()) };
        let elsewhere = self.dir.and_then(|dir| real_path(&project.absolute(&dir)).ok());
        start_conversation(ui, cut, elsewhere.as_deref(), self.dry_run)
    }
}
