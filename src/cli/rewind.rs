use std::path::PathBuf;

use super::conversation::start_conversation;
use super::fork::fork;
use super::going_back::{Flags, agreed_turn};
use super::picker::{self, Choice, Mode};
use super::ui::Ui;
use crate::agents::conversation;
use crate::error::Result;
use crate::project::Project;
use crate::turn::TurnRef;
use crate::turn::undo::Hunks;

/// Take back a turn and every later one of its session
///
/// Your own edits in between are kept, and so is the work of other sessions.
#[derive(clap::Args)]
pub struct Args {
    /// The first turn or call to take back, or `last` [default: choose one, with a preview]
    #[arg(value_name = "N")]
    turn: Option<TurnRef>,
    /// Only these files or folders
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "turn")]
    only: Vec<PathBuf>,
    /// Leave the files, and start a new conversation that ends just before the turn
    #[arg(long, conflicts_with_all = ["both", "only"], requires = "turn")]
    conversation: bool,
    /// Take back the files and the conversation
    #[arg(long, requires = "turn")]
    both: bool,
    /// Also overwrite and remove data, git's state, and files outside the project
    #[arg(long, requires = "turn", conflicts_with = "conversation")]
    full: bool,
    /// Only the picker can name these.
    #[arg(skip)]
    spared_hunks: Hunks,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let Some(named) = self.turn else { return self.pick(project, ui) };
        // A conversation that cannot be had stops the command before any file is touched.
        let cut = (self.conversation || self.both)
            .then(|| conversation::cut(project, named))
            .transpose()?;
        let turn = cut.as_ref().map(|cut| TurnRef::Number(cut.turn));
        if !self.conversation {
            Flags { full: self.full, ..self.flags }.run(
                "rewind",
                self.only,
                project,
                ui,
                |options, agreed| {
                    let turn = turn.or(agreed_turn(agreed)).unwrap_or(named);
                    project.rewind(turn, &options.sparing(&self.spared_hunks))
                },
            )?;
        }
        match cut.filter(|_| !ui.has_failed()) {
            Some(cut) => start_conversation(ui, cut, None, self.flags.dry_run),
            None => Ok(()),
        }
    }

    fn pick(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let Choice { turn, mode, only, spared_hunks, folder, has_conversation } =
            picker::pick(project, self.flags.force, ui)?;
        let flags = self.flags.confirmed();
        match mode {
            Mode::Fork => fork(project, ui, turn, Some(folder), has_conversation, flags.dry_run),
            Mode::Undo => flags.run("undo", only, project, ui, |options, _| {
                project.undo(Some(turn), &options.sparing(&spared_hunks))
            }),
            Mode::Code | Mode::Conversation | Mode::Both => {
                let (conversation, both) = (mode == Mode::Conversation, mode == Mode::Both);
                Self { turn: Some(turn), only, conversation, both, spared_hunks, flags, ..self }
                    .run(project, ui)
            }
        }
    }
}
