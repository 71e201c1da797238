use super::ui::Ui;
use crate::agents::install::{self, Agent, Change, InitOptions, Scope};
use crate::error::Result;
use crate::project::Project;

/// Connect agent hosts, so that every turn is recorded
#[derive(clap::Args)]
pub struct Args {
    /// The hosts to connect [default: those that are found]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    agent: Vec<Agent>,
    /// Edit the user's settings, for every project
    #[arg(long)]
    global: bool,
    /// Also register the MCP server
    #[arg(long)]
    mcp: bool,
    /// Do not add .snapshots/ to .gitignore
    #[arg(long)]
    share: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take out what init put in; the history stays
    #[arg(long)]
    remove: bool,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let Self { agent: agents, global, mcp, share, dry_run, remove } = self;
        let scope = if global { Scope::User } else { Scope::Project };
        let done =
            install::init(project, &InitOptions { agents, scope, mcp, share, dry_run, remove })?;
        ui.json(&done);
        for Change { path, action, parts } in &done.changes.files {
            let verb = if dry_run { format!("would {action}") } else { format!("{action}d") };
            ui.line(format!("{verb} {path} ({})", parts.join(", ")));
        }
        if done.changes.files.is_empty() && done.changes.errors.is_empty() {
            ui.line("nothing to change");
        }
        if done.checkpoint {
            ui.line("took the first checkpoint");
        }
        done.next_steps.iter().for_each(|step| ui.line(format!("next: {step}")));
        ui.fail(done.changes.errors);
        Ok(())
    }
}
