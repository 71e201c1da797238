use std::path::{Path, PathBuf};

use chrono::DateTime;
use serde_json::json;

use super::table::{DIM, ID, NAME, PLAIN, Row, cell, print_table};
use super::ui::Ui;
use crate::bucket::{FileVersion, History, Revision};
use crate::clock;
use crate::error::{ErrorCode, Result};
use crate::ops::look;
use crate::project::log::LogRow;
use crate::project::{Project, root};
use crate::turn::effects::Author;
use crate::turn::query::FileChange;

/// List all that happened to a file, and the ways back
///
/// A version is shown with the impact, time and summary of the edit that produced it, and with the
/// command that goes back to it. A turn's change has the command that goes back to before it. Without
/// a file, prints the last rows of REVISION_LOG.md.
#[derive(clap::Args)]
pub struct Args {
    /// The file
    file: Option<PathBuf>,
    /// How many of the log's rows to print
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20, conflicts_with = "file")]
    limit: usize,
}

/// A row, with its time in seconds since the epoch if that is known.
type Dated = (Option<i64>, Row);

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        if let Some(file) = self.file {
            return print_history(project, ui, &file);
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
        if root::has_turns(project.root()) {
            ui.remark(format!(
                "these are the rows of the log; for what each prompt did: {}",
                project.command("turns")
            ));
        }
        Ok(())
    }
}

fn print_history(project: &Project, ui: &mut Ui, file: &Path) -> Result<()> {
    let snapped = project.history(file);
    let path = match &snapped {
        Ok(history) => history.path.clone(),
        Err(error) => project.locate_as_written(file).map_err(|_| error.clone())?,
    };
    // The buckets must stay usable in a sandbox that cannot reach the turn store.
    let changes = look::file_history(project, &path);
    let changes = changes.inspect_err(|error| project.warn(error.to_string())).ok().flatten();
    let has_no_bucket = |code| matches!(code, ErrorCode::NotTracked | ErrorCode::Excluded);
    let versions = match snapped {
        Ok(history) => {
            ui.json(&history);
            version_rows(project, &history)
        }
        Err(error) if changes.is_some() && has_no_bucket(error.code()) => {
            ui.json(&json!({ "path": path, "current": null, "base": null, "versions": [] }));
            Vec::new()
        }
        Err(error) => return Err(error),
    };
    let changes = changes.unwrap_or_default();
    ui.json(&json!({ "turns": changes }));
    if project.root().join(path.to_path_buf()).is_dir() {
        let turns = project.command_on("turns", &path, "");
        ui.line(format!(
            "{path} is a folder; `{turns}` lists the turns that changed something in it"
        ));
    } else if versions.is_empty() && changes.is_empty() {
        let restore = project.command_on("restore", &path, "");
        ui.line(format!("turns hold {path}, and it has not changed; if it does: {restore}"));
    }
    print_table(ui, &merged(versions, changes.iter().map(change_row).collect()));
    Ok(())
}

/// Each of the two keeps its own order, which a clock that was set back cannot disturb.
fn merged(versions: Vec<Dated>, changes: Vec<Dated>) -> Vec<Row> {
    let (mut rows, mut changes) = (Vec::new(), changes.into_iter().peekable());
    for (time, version) in versions {
        while let Some((_, change)) = changes.next_if(|it| it.0 > time) {
            rows.push(change);
        }
        rows.push(version);
    }
    rows.extend(changes.map(|(_, change)| change));
    rows
}

fn version_rows(
    project: &Project,
    History { path, current, base, versions }: &History,
) -> Vec<Dated> {
    let rollback = |to: &dyn ToString| project.command_on("rollback", path, &to.to_string());
    let row = |FileVersion { version, impact, ts, summary, .. }: &FileVersion, role, command| {
        let name = format!("{version} {role}").trim_end().to_owned();
        dated(name, impact.as_deref().unwrap_or("-"), ts.as_deref(), summary, command)
    };
    let mut rows = vec![row(current, "working", None)];
    for version in versions {
        let is_base = *base == Some(Revision::Version(version.version.clone()));
        rows.push(row(
            version,
            if is_base { "base" } else { "" },
            Some(rollback(&version.version)),
        ));
    }
    if let Some(absent @ Revision::Absent) = base {
        let why = "the file did not exist yet; going back removes it";
        rows.push((
            None,
            Row {
                columns: vec![cell("absent", ID)],
                prose: cell(why, PLAIN),
                tail: cell(rollback(absent), NAME),
            },
        ));
    }
    rows
}

fn change_row(FileChange { author, time, label, kind, command, .. }: &FileChange) -> Dated {
    let name = match author {
        Author::Agent { turn, .. } => format!("turn {turn}"),
        Author::Undo(id) => format!("u{id}"),
        Author::User => "user".to_owned(),
        Author::Older => "older".to_owned(),
    };
    dated(name, kind.name(), Some(time), label.as_deref().unwrap_or_default(), command.clone())
}

fn dated(
    name: String,
    kind: &str,
    time: Option<&str>,
    why: &str,
    command: Option<String>,
) -> Dated {
    let seconds =
        time.and_then(|it| DateTime::parse_from_rfc3339(it).ok()).map(|it| it.timestamp());
    let time = seconds.map_or(time.unwrap_or("-").to_owned(), clock::shown);
    let columns = vec![cell(name, ID), cell(kind, PLAIN), cell(time, DIM)];
    (
        seconds,
        Row { columns, prose: cell(why, PLAIN), tail: cell(command.unwrap_or_default(), NAME) },
    )
}
