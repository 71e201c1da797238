use std::path::PathBuf;

use serde_json::json;

use super::ui::Ui;
use crate::error::Result;
use crate::project::Project;
use crate::text::count;
use crate::turn::TurnRef;

/// Write the project as it was before a turn into another folder
#[derive(clap::Args)]
pub struct Args {
    /// The turn's number, or `last`
    #[arg(value_name = "N")]
    turn: TurnRef,
    /// A new or empty folder, outside the project
    dir: PathBuf,
    /// Count the files, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let forked = project.fork(self.turn, &self.dir, self.dry_run)?;
        ui.json(&forked);
        ui.json(&json!({ "dry_run": self.dry_run }));
        let (files, tense) =
            (count(forked.written, "file"), if self.dry_run { "would have" } else { "has" });
        ui.line(format!("{} {tense} {files}, as before turn {}", self.dir.display(), forked.turn));
        ui.fail(forked.errors);
        Ok(())
    }
}
