use std::path::PathBuf;

use chrono::{DateTime, Local};
use serde_json::json;

use super::ui::Ui;
use crate::bucket::{FileVersion, History, Revision};
use crate::error::Result;
use crate::project::Project;
use crate::project::log::LogRow;

/// List the versions that a file can go back to
///
/// Each version is shown with the impact, time and summary of the edit that produced it. Without a
/// file, prints the last rows of REVISION_LOG.md.
#[derive(clap::Args)]
pub struct Args {
    /// The file
    file: Option<PathBuf>,
    /// How many of the log's rows to print
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20, conflicts_with = "file")]
    limit: usize,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        if let Some(file) = self.file {
            let history = project.history(file)?;
            ui.json(&history);
            print_versions(ui, &history);
            return Ok(());
        }
        let rows = project.log(self.limit)?;
        ui.json(&json!({ "rows": rows }));
        for LogRow { timestamp, version, impact, file, summary, .. } in &rows {
            ui.line(format!("{timestamp} {version} {impact} {file}  {summary}"));
        }
        if rows.is_empty() && self.limit > 0 {
            ui.line("the log has no rows");
            ui.warn(project.history_above());
        }
        Ok(())
    }
}

fn print_versions(ui: &mut Ui, History { current, base, versions, .. }: &History) {
    ui.line(describe(current, "working"));
    for version in versions {
        let is_base = *base == Some(Revision::Version(version.version.clone()));
        ui.line(describe(version, if is_base { "base" } else { "" }));
    }
    if *base == Some(Revision::Absent) {
        ui.line("absent  base");
    }
}

fn describe(FileVersion { version, impact, ts, summary, .. }: &FileVersion, role: &str) -> String {
    let (impact, ts) = (impact.as_deref().unwrap_or("-"), ts.as_deref().unwrap_or("-"));
    let time = DateTime::parse_from_rfc3339(ts)
        .map(|it| it.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string());
    format!("{version:7} {role:7} {impact:8} {}  {summary}", time.as_deref().unwrap_or(ts))
}
