use std::path::PathBuf;

use serde_json::json;

use super::going_back::with_reasons;
use super::table::{DIM, ID, NAME, PLAIN, Row, cell, print_table};
use super::ui::Ui;
use crate::clock;
use crate::error::Result;
use crate::ops::pushing;
use crate::project::Project;
use crate::remote::{
    self, Destination, History, Key, KeySource, Pruned, Pulled, Pushed, Reach, Standing,
};
use crate::text::{count, size, some_of};

/// Keep an encrypted copy of the turns on S3 or in any folder
///
/// With a remote, each turn's end pushes in the background, and `ckpt run` pushes before it exits.
/// CKPT_REMOTE and CKPT_KEY can take the place of `set`. S3 takes the usual AWS_ variables.
#[derive(clap::Subcommand)]
pub enum Args {
    /// Print a new key, and nothing else
    Keygen,
    /// Give this project a remote, and make a key if there is none
    Set {
        /// s3://bucket/prefix or file:///folder
        url: String,
        /// What the project is called there [default: its folder's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// Stop pushing this project. What was pushed stays
    Unset,
    /// Take a checkpoint, and upload what the remote lacks
    Push {
        /// Send what is on record, and report through notices
        #[arg(long, hide = true)]
        background: bool,
    },
    /// List the histories there, newest first
    List,
    /// Make a project again, with its data, its git and its turns
    Pull {
        /// The project's name there
        name: String,
        /// A new or empty folder
        dir: PathBuf,
        /// Which history of that name [default: the newest]
        #[arg(long)]
        id: Option<String>,
        /// Say which history it would be, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Apply retention there
    ///
    /// This project's history loses the turns that have expired here. Those that it descends from go
    /// once their last push is older than `max_age`, but never the newest, or one with a pin or an open finding.
    Prune {
        /// Remove this one history of the project's name instead, whatever its age
        #[arg(long)]
        id: Option<String>,
        /// Do the same for all histories of its name, which may be other projects'; lists them, and asks
        #[arg(long, conflicts_with = "id")]
        all: bool,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
        /// Name the histories that would go, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        match self {
            Self::Keygen => {
                let key = Key::generate().reveal();
                ui.json(&json!({ "key": key }));
                ui.line(key);
            }
            Self::Set { url, name } => print_set(project, ui, &remote::set(project, &url, name)?),
            Self::Unset => {
                let was_set = remote::unset(project)?;
                ui.json(&json!({ "unset": was_set }));
                ui.line(if was_set {
                    "unset the remote; what was pushed stays there"
                } else {
                    "no remote was set"
                });
            }
            Self::Push { background: true } => pushing::push_in_background(project),
            Self::Push { background: false } => {
                let pushed = pushing::push(project)?;
                ui.json(&pushed);
                let Pushed { history, bytes_sent, .. } = &pushed;
                ui.line(format!("pushed {}; sent {}", describe(history), size(*bytes_sent)));
            }
            Self::List => {
                let report = remote::list(&Destination::required(project)?)?;
                ui.json(&json!({ "histories": report.files }));
                if report.files.is_empty() && report.errors.is_empty() {
                    ui.line("nothing has been pushed there");
                }
                print_table(ui, &report.files.iter().map(history_row).collect::<Vec<_>>());
                ui.fail(report.errors);
            }
            Self::Pull { name, dir, id, dry_run } => {
                let mut destination = Destination::required(project)?;
                destination.name = name;
                let pulled = remote::pull(project, &destination, id.as_deref(), &dir, dry_run)?;
                ui.json(&pulled);
                ui.json(&json!({ "dry_run": dry_run }));
                print_pulled(ui, &dir.display().to_string(), pulled);
            }
            Self::Prune { id, all, yes, dry_run } => {
                let mut reach = id.as_deref().map_or(Reach::Kin, Reach::One);
                if all && (yes || dry_run || may_prune_others(project, ui)?) {
                    reach = Reach::All;
                }
                let pruned = pushing::prune(project, reach, dry_run)?;
                ui.json(&pruned);
                ui.json(&json!({ "dry_run": dry_run }));
                print_pruned(project, ui, &pruned, dry_run);
            }
        }
        Ok(())
    }
}

/// False if there are none to ask about.
fn may_prune_others(project: &Project, ui: &mut Ui) -> Result<bool> {
    let others = pushing::prune(project, Reach::Kin, true)?.spared;
    if !others.is_empty() {
        // Without a terminal too, so that whoever adds --yes has seen them.
        print_table(ui, &others.iter().map(history_row).collect::<Vec<_>>());
        ui.require_consent("These may be other projects' only backups. Remove them?", |_| ())?;
    }
    Ok(!others.is_empty())
}

fn describe(History { name, id, last_turn, .. }: &History) -> String {
    format!("{name} ({id}), {}", up_to(*last_turn))
}

fn up_to(last_turn: u64) -> String {
    if last_turn == 0 { "no turns".to_owned() } else { format!("up to turn {last_turn}") }
}

fn history_row(history: &History) -> Row {
    let columns = vec![
        cell(&history.name, NAME),
        cell(&history.id, ID),
        cell(&history.machine, PLAIN),
        cell(up_to(history.last_turn), PLAIN),
        cell(clock::shown(history.pushed.0), DIM),
    ];
    Row { columns, prose: cell(size(history.size), PLAIN), tail: cell("", PLAIN) }
}

fn print_set(project: &Project, ui: &mut Ui, destination: &Destination) {
    const ELSEWHERE: &str = "keep a copy elsewhere, because nothing can be pulled without it";
    let (url, name) = (destination.url(), &destination.name);
    ui.line(format!(
        "{name} goes to {url} after each turn; `{}` sends it now",
        project.command("remote push")
    ));
    let (file, is_new) = match destination.key_source() {
        KeySource::Variable => (None, false),
        KeySource::File(file) => (Some(file.display().to_string()), false),
        KeySource::NewFile(file) => (Some(file.display().to_string()), true),
    };
    ui.json(&json!({ "url": url, "name": name, "key_file": file, "key_is_new": is_new }));
    match file {
        Some(file) if is_new => ui.warn([format!("made a key in {file}; {ELSEWHERE}")]),
        Some(file) => ui.line(format!("the key is in {file}; {ELSEWHERE}")),
        None => ui.line("the key is CKPT_KEY, which has to be set wherever ckpt and its hooks run"),
    }
}

fn print_pulled(
    ui: &mut Ui,
    folder: &str,
    Pulled { history, written, unprotected, errors }: Pulled,
) {
    let from = format!("{}, pushed {}", describe(&history), clock::shown(history.pushed.0));
    match written {
        Some(files) => ui.line(format!("{folder} has {} of {from}", count(files, "file"))),
        None => ui.line(format!("{folder} would get {} of {from}", size(history.size))),
    }
    if !unprotected.is_empty() {
        let paths = with_reasons(&unprotected);
        ui.warn([format!("not in the history, so not brought back: {paths}")]);
    }
    ui.fail(errors);
}

fn print_pruned(project: &Project, ui: &mut Ui, pruned: &Pruned, dry_run: bool) {
    for history in &pruned.removed {
        ui.line(format!(
            "{} {}",
            if dry_run { "would remove" } else { "removed" },
            describe(history)
        ));
    }
    if !pruned.spared.is_empty() {
        let ids = some_of(pruned.spared.iter().map(|history| &history.id));
        let all = project.command("remote prune --all");
        ui.line(format!(
            "kept what may be other projects' under this name: {ids}; `{all}` asks about them"
        ));
    }
    if !dry_run {
        let (turns, freed) = (count(pruned.turns_dropped, "turn"), size(pruned.bytes_freed));
        ui.line(format!("dropped {turns} of this project's history, and freed {freed}"));
    } else if pruned.removed.is_empty() {
        ui.line("no history would be removed");
    }
}

/// The line that `status` and `doctor` have for the remote.
pub fn print_standing(project: &Project, ui: &mut Ui, standing: &Standing) {
    let Standing { url, pushed, turns_behind, undos_behind, failure, .. } = standing;
    let lag = [(*turns_behind, "turn"), (*undos_behind, "undo")];
    let lag: Vec<_> = lag
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|&(number, noun)| count(number, noun))
        .collect();
    let mut parts = Vec::from_iter(url.clone());
    match (&lag[..], pushed) {
        ([], None) => {}
        ([], Some(_)) => parts.push("it had every turn at the last push".to_owned()),
        _ => parts.push(format!("{} behind", lag.join(" and "))),
    }
    if url.is_some() {
        parts.push(pushed.map_or("never pushed".to_owned(), |time| {
            format!("last pushed {}", clock::shown(time.0))
        }));
    }
    if standing.is_purge_due {
        parts.push("a purge has not reached it".to_owned());
    }
    match failure {
        _ if standing.is_pushing => parts.push("a push is under way".to_owned()),
        Some(failure) => parts.push(format!(
            "pushing fails: {failure}; `{}` tries again",
            project.command("remote push")
        )),
        None => {}
    }
    ui.line(format!("remote: {}", parts.join(", ")));
}
