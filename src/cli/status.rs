use std::path::PathBuf;

use super::ui::Ui;
use crate::bucket::{FileState, FileStatus};
use crate::error::Result;
use crate::project::Project;

/// List the tracked files, and whether each differs from its base; then the latest turn
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders [default: every tracked file]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let status =
            project.status(&self.paths).inspect_err(|_| super::turns::warn_of_gaps(project, ui))?;
        ui.json(&status);
        for FileStatus { path, version, state, .. } in &status.files {
            ui.line(format!("{path} {version} {}", describe(*state)));
        }
        if let Some(turn) = &status.turn {
            ui.line(format!("turn {}", super::turns::describe(turn)));
        } else if status.files.is_empty() && status.errors.is_empty() {
            ui.line("no file is tracked; `ckpt snap FILE` saves one");
            ui.warn(project.history_above());
        }
        status.gaps.iter().for_each(|gap| ui.line(super::turns::describe_gap(gap)));
        super::findings::print_some(ui, &status.findings);
        if status.needs_human == Some(true) {
            let ack = project.command("ack");
            ui.line(format!(
                "needs-human: no run starts until a person has looked, and run `{ack}`"
            ));
        }
        ui.fail(status.errors);
        Ok(())
    }
}

fn describe(state: FileState) -> &'static str {
    match state {
        FileState::Unchanged => "unchanged",
        FileState::Modified => "modified",
        FileState::Added => "added",
        FileState::Deleted => "deleted",
        FileState::Replaced => "replaced by a symlink or folder",
        FileState::NotSaved => "not saved",
        FileState::NoBase => "has no base",
    }
}
