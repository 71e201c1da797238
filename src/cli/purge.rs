use std::path::PathBuf;

use serde_json::json;

use super::ui::Ui;
use crate::error::{Error, Result};
use crate::ops::{PurgeOptions, PurgeReport};
use crate::project::Project;
use crate::text::count;

/// Remove every stored copy of a file, for a leaked secret
///
/// It covers buckets, turns and the remote, and cannot be taken back, so it asks first. The working file and
/// the log's rows stay.
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let mut dry_run = self.dry_run;
        if !self.yes && !dry_run {
            let plan = project.purge(&self.paths, &PurgeOptions { dry_run: true })?;
            dry_run = plan.files.is_empty() && plan.outside.is_empty();
            if !dry_run && !ui.can_ask() {
                return Err(Error::usage(
                    "a purge cannot be taken back, and there is no terminal to ask on",
                )
                .hint("add --dry-run to see what would go, or --yes to go ahead"));
            }
            print(ui, &plan, true);
            if !dry_run && !ui.confirm("Remove these copies for good?")? {
                return Err(Error::declined());
            }
        }
        let report = project.purge(&self.paths, &PurgeOptions { dry_run })?;
        ui.json(&report);
        ui.json(&json!({ "dry_run": self.dry_run }));
        print(ui, &report, dry_run);
        ui.fail(report.errors);
        Ok(())
    }
}

fn print(ui: &mut Ui, report: &PurgeReport, dry_run: bool) {
    let done = if dry_run { "would be purged" } else { "purged" };
    let inside = report.files.iter().map(|file| (file.path.to_string(), file.copies));
    let outside = report.outside.iter().map(|file| (file.path.clone(), file.copies));
    for (path, copies) in inside.chain(outside) {
        ui.line(format!("{path} {done} ({})", count(copies, "copy")));
    }
    for path in report.shared.iter().map(ToString::to_string).chain(report.shared_outside.clone()) {
        ui.line(format!("{path} had the same content, which goes from its turns too"));
    }
    if report.remote_purged == Some(true) {
        ui.line("the remote is purged too");
    }
}
