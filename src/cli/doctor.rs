use super::remote::print_standing;
use super::ui::Ui;
use crate::agents::coverage::{Amount, Coverage, Covered, Uncovered};
use crate::agents::doctor::{self, AllStores, Hooks, Missed, Problem, Store, Told};
use crate::error::Result;
use crate::ops::databases::Database;
use crate::ops::watch::Watching;
use crate::project::Project;
use crate::text;
use crate::watcher::Purpose;

/// Say whether this project is protected, and how to fix what is not
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let checkup = doctor::checkup(project);
        ui.json(&checkup);
        ui.line(format!("root: {}", checkup.root));
        ui.line(format!("store: {}", describe_store(&checkup.store)));
        ui.line(format!("all stores: {}", describe_all(&checkup.all_stores)));
        checkup
            .hosts
            .iter()
            .filter(|hooks| hooks.is_present)
            .for_each(|hooks| ui.line(describe_hooks(hooks)));
        print_watcher(ui, &checkup.watcher);
        print_databases(ui, &checkup.databases);
        checkup.remote.iter().for_each(|remote| print_standing(project, ui, remote));
        for Missed { time, host, cause } in &checkup.gaps {
            ui.line(format!("gap: {time} {host}: {cause}"));
        }
        for Told { time, message } in &checkup.notices {
            ui.line(format!("notice: {time} {message}"));
        }
        print_coverage(ui, &checkup.coverage);
        for Problem { message, fix, .. } in &checkup.problems {
            ui.line(format!("problem: {message}"));
            ui.line(format!("  fix: {fix}"));
        }
        ui.line(match checkup.protected {
            true if checkup
                .databases
                .iter()
                .any(|database| database.named && database.problem.is_some()) =>
            {
                "protected, but for a database"
            }
            true => "protected",
            false => "not protected",
        });
        Ok(())
    }
}

pub fn print_coverage(ui: &mut Ui, coverage: &Coverage) {
    let Covered { source, git, data, max_data_size } = coverage.covered;
    let [source_part, git_part, data_part] = [source, git, data].map(|Amount { files, size }| {
        format!("{}, {}", text::count(files, "file"), text::size(size))
    });
    ui.line(format!("covered: source ({source_part}), git ({git_part}), data ({data_part})"));
    ui.line(format!(
        "cost: about {} in the store at most, and then what changes; max_data_size is {}",
        text::size(source.size + git.size + data.size),
        text::size(max_data_size),
    ));
    for Uncovered { reason, count, paths } in &coverage.not_covered {
        let more = count - paths.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        ui.line(format!("not covered ({reason}): {}{more}", paths.join(", ")));
    }
    if let Some(folder) = &coverage.git_outside {
        ui.line(format!(
            "not covered (outside the root): commits, branches and stashes in {folder}"
        ));
    }
    ui.line(
        "never covered: other machines, databases that are not named, and outside files that a program or a symlink \
         reaches, unless an edit or a command names them, or on Linux `ckpt watch -- AGENT` traces it",
    );
}

pub fn print_databases(ui: &mut Ui, databases: &[Database]) {
    for Database { url, problem, fix, .. } in databases {
        match problem.as_ref().zip(fix.as_ref()) {
            Some((problem, fix)) => {
                ui.line(format!("database: {url} is not saved: {problem}"));
                ui.line(format!("  fix: {fix}"));
            }
            None => ui.line(format!("database: {url} is saved with each turn")),
        }
    }
}

pub fn print_watcher(ui: &mut Ui, watcher: &Watching) {
    const SETTING: &str = "`watch = false` under [turns] in .ckpt.toml prevents that";
    let state = match watcher.running {
        Some(Purpose::Recording) => "recording turns; `ckpt watch --stop` ends it".to_owned(),
        Some(Purpose::Tracing) => "recording the turns of the command that it traces".to_owned(),
        Some(Purpose::Accelerating) => format!("started by hooks, to be quicker; {SETTING}"),
        None if watcher.starts_when_slow => {
            format!("hooks start one in the background in a large project; {SETTING}")
        }
        None => return,
    };
    ui.line(format!("watcher: {state}"));
}

fn describe_store(Store { path, exists, size, writable }: &Store) -> String {
    let Some(path) = path else { return "none".to_owned() };
    let size = if *exists { text::size(*size) } else { "not created yet".to_owned() };
    format!("{path} ({size}, {})", if *writable { "writable" } else { "not writable" })
}

fn describe_all(&AllStores { count, size, orphans }: &AllStores) -> String {
    let all = format!("{} for {}", text::size(size), text::count(count, "project"));
    if orphans == 0 { all } else { format!("{all}, {orphans} of them gone; see `ckpt gc --all`") }
}

fn describe_hooks(Hooks { host, hooks, last_fired, .. }: &Hooks) -> String {
    let scopes: Vec<_> = hooks.iter().map(ToString::to_string).collect();
    let scopes = if scopes.is_empty() { "no".to_owned() } else { scopes.join(" and ") };
    match last_fired {
        Some(time) => format!("{host}: {scopes} hooks, last fired {time}"),
        None if hooks.is_empty() => format!("{host}: no hooks"),
        None => format!("{host}: {scopes} hooks, never fired"),
    }
}
