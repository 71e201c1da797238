use super::going_back::Flags;
use super::ui::Ui;
use crate::error::Result;
use crate::project::Project;

/// Take back the last undo, rewind or restore
///
/// Where a session is known, it is that session's last. It can be repeated, and works until a later
/// turn changes a file.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        self.flags.run("redo", Vec::new(), project, ui, |options, _| project.redo(options))
    }
}
