use std::path::PathBuf;

use serde_json::json;

use super::guess::is_file;
use super::table::{ALARM, DIM, ID, NAME, PLAIN, Row, cell, print_table};
use super::ui::Ui;
use super::when::When;
use crate::clock;
use crate::diff::ChangeKind;
use crate::error::Result;
use crate::ops::gaps::{self, Gap};
use crate::ops::look::{self, TurnFilter};
use crate::project::Project;
use crate::text::{self, count};
use crate::turn::query::{CallInfo, DatabaseChange, OtherChanges};
use crate::turn::upkeep::FormerRoot;
use crate::turn::{Beyond, PathChange, TurnInfo, TurnState};

/// A longer account of what happened in git would leave no room for the prompt.
const MOST_OF_GIT: usize = 24;

/// List what each prompt did, newest first
///
/// Lists the turns of every session, unless --session names one.
#[derive(clap::Args)]
pub struct Args {
    /// Only those that changed these files or folders; or a turn's number, for its whole prompt and its calls
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only the newest N
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Only those since then: 1h, 14:30, yesterday, or a date and time
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Only those with this text in their prompt or in a call, in any letter case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// List each turn's tool calls too
    #[arg(long)]
    calls: bool,
    /// List those of every worktree of the repository, each with its folder
    #[arg(long)]
    all: bool,
    #[arg(from_global)]
    session: Option<String>,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        if let [word] = &self.paths[..]
            && let Some(turn) = word.to_str().and_then(|word| word.parse().ok())
            && !is_file(project, word)
            && let Ok(Some(turn)) = look::describe_turn(project, turn)
        {
            ui.json(&json!({ "turns": [&turn], "gaps": gaps::recent(project) }));
            print_turns(project, ui, std::slice::from_ref(&turn), |_| true);
            ui.line("");
            turn.prompt.lines().for_each(|line| ui.line(line.replace('\t', "    ")));
            return Ok(());
        }
        let paths = self.paths.iter().map(|path| look::locate(project, path));
        let filter = TurnFilter {
            session: project.session.as_deref().filter(|_| self.session.is_some()),
            paths: paths.collect::<Result<_>>()?,
            since: self.since.map(|when| when.start),
            text: self.grep.as_deref(),
            most: self.limit,
        };
        let own = look::turns(project, &filter).inspect_err(|_| warn_of_gaps(project, ui))?;
        let mut turns =
            if self.all { look::with_other_worktrees(project, own, &filter)? } else { own };
        let gaps = gaps::recent(project);
        ui.json(&json!({ "turns": turns, "gaps": gaps }));
        for turn in &mut turns {
            if let Some(part) = filter.text.and_then(|sought| from_match(&turn.prompt, sought)) {
                turn.label = part;
            }
        }
        print_turns(project, ui, &turns, |call| self.calls && filter.has_any(call.paths()));
        if turns.iter().filter_map(|turn| turn.root.as_ref()).any(|root| root != project.root()) {
            ui.remark("for a turn in another folder, run ckpt there, or add --root FOLDER");
        }
        if turns.is_empty() {
            let is_narrowed = !self.paths.is_empty() || self.since.is_some() || self.grep.is_some();
            ui.line(if is_narrowed { "no turn matches" } else { "no turns" });
            ui.warn(project.history_above());
        }
        ui.warn(FormerRoot::of(project).map(|former| former.hint(project)));
        for turn in &turns {
            let troubles = turn
                .gaps
                .iter()
                .map(|why| ("gap", why))
                .chain(turn.refusal.iter().map(|why| ("refused", why)));
            troubles.for_each(|(what, why)| ui.line(format!("{what}  turn {}  {why}", turn.id)));
        }
        gaps.iter().for_each(|gap| ui.line(describe_gap(gap)));
        Ok(())
    }
}

/// What stops a command may well have stopped the hooks before it.
pub fn warn_of_gaps(project: &Project, ui: &mut Ui) {
    ui.warn(gaps::recent(project).iter().map(describe_gap));
}

pub fn describe_gap(Gap { time, host, cause, .. }: &Gap) -> String {
    format!("gap  {}  {host}  {cause}", clock::shown(*time))
}

pub fn print_turns(
    project: &Project,
    ui: &mut Ui,
    turns: &[TurnInfo],
    is_listed: impl Fn(&CallInfo) -> bool,
) {
    let has_several_hosts = turns.windows(2).any(|pair| pair[0].host != pair[1].host);
    let mut rows = Vec::new();
    for turn in turns {
        let mut row = turn_row(turn.id.to_string(), turn, has_several_hosts);
        row.columns.extend(turn.root.as_ref().map(|root| cell(project.way_to(root), NAME)));
        rows.push(row);
        rows.extend(turn.calls.iter().filter(|call| is_listed(call)).map(call_row));
    }
    print_table(ui, &rows);
}

pub fn turn_row(name: String, turn: &TurnInfo, names_host: bool) -> Row {
    let mut columns = vec![
        cell(name, ID),
        cell(format!("{:.16}", turn.time.replace('T', " ")), DIM),
        cell(&turn.short_session, NAME),
    ];
    columns.extend(names_host.then(|| cell(turn.host.as_deref().unwrap_or("-"), NAME)));
    let state = match turn.state {
        _ if turn.partly_undone => "partly undone",
        TurnState::Open => "open",
        TurnState::Done => "done",
        TurnState::Interrupted => "interrupted",
        TurnState::Undone => "undone",
    };
    let files =
        if turn.damaged { "damaged".to_owned() } else { extent(&turn.changes, &turn.others) };
    let beyond = || turn.calls.iter().filter_map(|call| call.beyond.as_ref());
    let mut facts = vec![files];
    facts.extend(beyond().max_by_key(|beyond| beyond.destroys).map(out_of_sight));
    facts.extend(turn.not_saved.values().next().map(|why| format!("database not saved: {why}")));
    facts.extend((!turn.gaps.is_empty()).then(|| "has a gap".to_owned()));
    facts.extend(turn.refusal.as_ref().map(|_| "removals refused".to_owned()));
    facts.push(state.to_owned());
    facts.extend(turn.ending.as_ref().map(|ending| ending.outcome.to_owned()));
    let findings = turn.findings.iter().filter(|finding| !finding.acknowledged).count();
    facts.extend((findings > 0).then(|| count(findings, "finding")));
    facts.extend(turn.pinned.then(|| "pinned".to_owned()));

    let is_grave = turn.damaged
        || !turn.gaps.is_empty()
        || beyond().any(|beyond| beyond.destroys)
        || findings > 0
        || turn.others.databases.iter().any(|change| change.losses.is_some())
        || turn.others.git.iter().any(|it| it.lost);
    Row {
        columns,
        prose: cell(prompt(&turn.label), if stands(turn) { PLAIN } else { DIM }),
        tail: cell(format!("({})", facts.join(", ")), if is_grave { ALARM } else { DIM }),
    }
}

/// Whether it changed something, and is not undone.
pub fn stands(turn: &TurnInfo) -> bool {
    turn.state != TurnState::Undone && turn.paths().next().is_some()
}

fn call_row(call: &CallInfo) -> Row {
    let undone = if call.undone { ", undone" } else { "" };
    let beyond = call
        .beyond
        .as_ref()
        .map(|beyond| format!(", {}", out_of_sight(beyond)))
        .unwrap_or_default();
    let stands = !call.undone && call.paths().next().is_some();
    Row {
        columns: vec![cell(format!("  {}", call.id), ID)],
        prose: cell(describe_call(call), if stands { PLAIN } else { DIM }),
        tail: cell(format!("({}{beyond}{undone})", extent(&call.changes, &call.others)), DIM),
    }
}

fn out_of_sight(Beyond { what, .. }: &Beyond) -> String {
    format!("beyond undo: {what}")
}

pub fn describe_call(call: &CallInfo) -> String {
    format!("{} {}", call.tool, call.detail).trim_end().to_owned()
}

pub fn prompt(label: &str) -> String {
    if label.is_empty() { "-".to_owned() } else { text::label(label) }
}

/// `prompt` from a little before where it has `sought`, unless a listing would show that anyway.
fn from_match(prompt: &str, sought: &str) -> Option<String> {
    const LEAD: usize = 12;
    let sought = sought.to_lowercase();
    let (number, line) =
        prompt.lines().enumerate().find(|(_, line)| line.to_lowercase().contains(&sought))?;
    let skipped = line.to_lowercase().split(&sought).next()?.chars().count().saturating_sub(LEAD);
    (number > 0 || skipped > LEAD).then(|| "…".chars().chain(line.chars().skip(skipped)).collect())
}

/// `3 files`, and what became of git and of databases.
pub fn extent(changes: &[PathChange], others: &OtherChanges) -> String {
    let mut parts = Vec::new();
    match &others.git[..] {
        [] => {}
        git if git.iter().any(|change| change.lost) => parts.push("lost git work".to_owned()),
        [only] if only.summary.len() <= MOST_OF_GIT => parts.push(format!("git: {}", only.summary)),
        _ => parts.push("changed git".to_owned()),
    }
    parts.extend(others.databases.iter().filter_map(what_became_of));
    let files = changes.len() + others.ignored.len() + others.outside.len();
    if files > 0 || parts.is_empty() {
        parts.insert(0, count(files, "file"));
    }
    parts.join(", ")
}

fn what_became_of(
    DatabaseChange { path, kind, losses, skipped, .. }: &DatabaseChange,
) -> Option<String> {
    let url = path.to_string();
    let name = url.split('?').next()?.rsplit('/').next()?;
    Some(match (kind, losses) {
        (ChangeKind::Deleted, _) => format!("database {name} dropped"),
        (_, Some(losses)) => format!("database {name}: {losses}"),
        _ if skipped.is_some() => return None,
        (ChangeKind::Added, _) => format!("database {name} created"),
        _ => format!("database {name} changed"),
    })
}
