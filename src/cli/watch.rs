use std::time::Duration;

use serde_json::json;

use super::table::print_table;
use super::turns::turn_row;
use super::ui::Ui;
use crate::error::Result;
use crate::ops::look;
use crate::ops::watch::{self, Told};
use crate::project::{Project, units};
use crate::watcher::Purpose;

/// Record turns for an agent that has no hooks
///
/// Each burst of changes becomes a turn that `ckpt undo` can take back. The watcher cannot tell who
/// made a change, so your own edits become turns too. While a hooked turn or a run is open, it leaves
/// the recording to them.
#[derive(clap::Args)]
pub struct Args {
    /// Go on in the background
    #[arg(long)]
    detach: bool,
    /// End a turn when nothing has changed for this long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = units::time_limit)]
    quiet_for: Duration,
    /// End this project's watcher, also one that hooks have started
    #[arg(long, conflicts_with_all = ["detach", "quiet_for"])]
    stop: bool,
    /// Only make the hooks' checkpoints quicker
    #[arg(long, hide = true, conflicts_with_all = ["detach", "quiet_for", "stop"])]
    accelerate: bool,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        if self.accelerate {
            return watch::accelerate(project);
        }
        if self.stop {
            let stopped = watch::stop(project)?.is_some();
            ui.json(&json!({ "watching": false, "stopped": stopped }));
            ui.line(if stopped { "stopped the watcher" } else { "no watcher is running here" });
            return Ok(());
        }
        let root = project.root().display();
        if self.detach {
            let is_new = watch::purpose(project) != Some(Purpose::Recording);
            if is_new {
                watch::detach(project, self.quiet_for)?;
            }
            ui.json(&json!({ "watching": true, "started": is_new }));
            let verb = if is_new { "watching" } else { "already watching" };
            ui.line(format!("{verb} {root}; `{}` ends that", project.command("watch --stop")));
            return Ok(());
        }
        watch::record(project, self.quiet_for, &mut |told| {
            match told {
                Told::Watching => ui.line(format!("watching {root}; Ctrl-C ends that")),
                Told::Recorded(turn) => print_turn(project, ui, turn),
                Told::Trouble(message) => ui.warn([message]),
            }
            ui.flush();
        })?;
        ui.json(&json!({ "watching": false }));
        ui.line("stopped watching");
        Ok(())
    }
}

fn print_turn(project: &Project, ui: &mut Ui, id: u64) {
    match look::describe_turn(project, id) {
        Ok(Some(turn)) => print_table(ui, &[turn_row(format!("turn {id}"), &turn, false)]),
        Ok(None) => {}
        Err(error) => ui.warn([error.to_string()]),
    }
}
