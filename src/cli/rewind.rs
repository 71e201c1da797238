use std::path::PathBuf;

use super::going_back::{Flags, agreed_turn};
use super::ui::Ui;
use crate::error::Result;
use crate::project::Project;
use crate::turn::TurnRef;

/// Take back a turn and every later one of its session
///
/// Your own edits in between are kept, and so is the work of other sessions.
#[derive(clap::Args)]
pub struct Args {
    /// The first turn to take back, or `last`
    #[arg(value_name = "N")]
    turn: TurnRef,
    /// Only these files or folders
    #[arg(long, value_name = "PATH", num_args = 1..)]
    only: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        self.flags.run("rewind", self.only, project, ui, |options, agreed| {
            project.rewind(agreed_turn(agreed).unwrap_or(self.turn), options)
        })
    }
}
