//! The command line. Only this module prints.

mod ack;
mod amend;
mod arguments;
mod bisect;
mod blame;
mod completions;
mod conversation;
mod diff;
mod doctor;
mod findings;
mod fork;
mod gc;
mod going_back;
mod guess;
mod help;
mod history;
mod hook;
mod init;
mod man;
mod mcp;
mod pager;
mod panics;
mod patch;
mod picker;
mod pin;
mod progress;
mod purge;
mod redo;
mod remote;
mod restore;
mod rewind;
mod rollback;
mod run;
mod show;
mod snap;
mod status;
mod table;
mod turn;
mod turns;
mod ui;
mod undo;
mod verify;
mod watch;
mod when;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, Parser, Subcommand};

use crate::agents::mcp::Transcript;
use crate::agents::session;
use crate::error::{Error, Result};
use crate::ops::{look, tracing};
use crate::project::Project;
use crate::sys;
use panics::without_panic;
use ui::Ui;

/// Take back what an AI coding agent did to your files, without git.
#[derive(Parser)]
#[command(name = "ckpt", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The project's root [default: CKPT_ROOT, or the nearest project from here upward]
    #[arg(long, global = true, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The agent's conversation, or the start of its id [default: CKPT_SESSION, or the id that the host gives its shell]
    #[arg(long, global = true, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Print exactly one JSON object, also on failure
    #[arg(long, global = true)]
    json: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Snap(snap::Args),
    Diff(diff::Args),
    Rollback(rollback::Args),
    Init(init::Args),
    Watch(watch::Args),
    Undo(undo::Args),
    Redo(redo::Args),
    Turns(turns::Args),
    Rewind(rewind::Args),
    Restore(restore::Args),
    Fork(fork::Args),
    #[command(subcommand)]
    Remote(remote::Args),
    Run(run::Args),
    Findings(findings::Args),
    Ack(ack::Args),
    #[command(subcommand)]
    Turn(turn::Args),
    /// Keep a turn past retention
    Pin(pin::Args),
    /// Let retention drop a pinned turn again
    Unpin(pin::Args),
    Amend(amend::Args),
    #[command(visible_alias = "log")]
    History(history::Args),
    Show(show::Args),
    Blame(blame::Args),
    Bisect(bisect::Args),
    Status(status::Args),
    Verify(verify::Args),
    Purge(purge::Args),
    Doctor(doctor::Args),
    Hook(hook::Args),
    Mcp(mcp::Args),
    Gc(gc::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    fn only_lists(&self) -> bool {
        use Command::{Blame, Diff, Findings, History, Show, Status, Turns};
        matches!(
            self,
            Blame(_) | Diff(_) | Findings(_) | History(_) | Show(_) | Status(_) | Turns(_)
        )
    }

    fn runs_another(&self) -> bool {
        matches!(self, Self::Run(_))
            || matches!(self, Self::Watch(args) if !args.command.is_empty())
    }

    fn takes_gone_project(&self) -> bool {
        match self {
            Self::Restore(args) => args.missing,
            Self::Init(args) => args.purge,
            Self::Purge(_) => true,
            _ => false,
        }
    }

    /// Whether `--session` names one that has turns, so that the start of its id is enough.
    fn takes_known_session(&self) -> bool {
        use Command::{Bisect, Diff, Fork, Pin, Redo, Restore, Rewind, Show, Turns, Undo, Unpin};
        matches!(
            self,
            Bisect(_)
                | Diff(_)
                | Fork(_)
                | Pin(_)
                | Redo(_)
                | Restore(_)
                | Rewind(_)
                | Show(_)
                | Turns(_)
                | Undo(_)
                | Unpin(_)
        )
    }

    fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        match self {
            Self::Snap(args) => args.run(project, ui),
            Self::Diff(args) => args.run(project, ui),
            Self::Rollback(args) => args.run(project, ui),
            Self::Undo(args) => args.run(project, ui),
            Self::Redo(args) => args.run(project, ui),
            Self::Turns(args) => args.run(project, ui),
            Self::Rewind(args) => args.run(project, ui),
            Self::Restore(args) => args.run(project, ui),
            Self::Fork(args) => args.run(project, ui),
            Self::Remote(args) => args.run(project, ui),
            Self::Run(args) => args.run(project, ui),
            Self::Findings(args) => args.run(project, ui),
            Self::Ack(args) => args.run(project, ui),
            Self::Turn(args) => args.run(project, ui),
            Self::Pin(args) => args.run(true, project, ui),
            Self::Unpin(args) => args.run(false, project, ui),
            Self::Init(args) => args.run(project, ui),
            Self::Watch(args) => args.run(project, ui),
            Self::Doctor(args) => args.run(project, ui),
            Self::Hook(_) => unreachable!("a hook finds its own project"),
            Self::Mcp(args) => args.run(project, ui, run_captured),
            Self::Amend(args) => args.run(project, ui),
            Self::History(args) => args.run(project, ui),
            Self::Show(args) => args.run(project, ui),
            Self::Blame(args) => args.run(project, ui),
            Self::Bisect(args) => args.run(project, ui),
            Self::Status(args) => args.run(project, ui),
            Self::Verify(args) => args.run(project, ui),
            Self::Gc(args) => args.run(project, ui),
            Self::Completions(args) => args.run(Cli::command(), ui),
            Self::Man(args) => args.run(Cli::command(), ui),
            Self::Purge(args) => args.run(project, ui),
        }
    }
}

impl Cli {
    /// Only the command that is named gets built. Help and errors need all of them.
    fn read(words: &[OsString]) -> Result<Self, clap::Error> {
        Self::try_parse_from(words).map_err(|error| match error.kind() {
            clap::error::ErrorKind::DisplayVersion => error,
            _ => Self::in_full().try_get_matches_from(words).err().unwrap_or(error),
        })
    }

    fn in_full() -> clap::Command {
        let mut cli = Self::command();
        cli.build();
        help::with_overview(cli)
    }

    fn run(self, mut project: Project, ui: &mut Ui) -> Result<()> {
        match self.global.session {
            Some(typed) if self.command.takes_known_session() => {
                project.session = Some(look::session_named(&project, &typed)?);
            }
            Some(id) => project.session = Some(id),
            None => {}
        }
        let outcome = self.command.run(&project, ui);
        ui.warn(project.take_warnings());
        outcome
    }
}

/// Runs the `words` after `ckpt` for a tool call or a chat, which has chosen the project.
fn run_captured(mut ui: Ui, project: Result<Project>, words: Vec<String>) -> Transcript {
    let outcome = without_panic(|| {
        let cli = Cli::try_parse_from(["ckpt".to_owned()].into_iter().chain(words));
        let cli = match cli {
            Err(help) if !help.use_stderr() => {
                ui.bytes(help.to_string().as_bytes());
                return Ok(());
            }
            cli => cli.map_err(|refusal| guess::in_one_line(&refusal))?,
        };
        if cli.global.root.is_some() {
            return Err(Error::usage("--root works only in a terminal"));
        }
        cli.run(project?, &mut ui)
    });
    ui.fail(outcome.err());
    ui.into_transcript()
}

impl Global {
    fn project(&self, command: &Command) -> Result<Project> {
        let root = chosen_root(self.root.clone());
        let mut project = match command.takes_gone_project() {
            true => Project::for_command_even_if_gone(root.as_deref()),
            false => Project::for_command(root.as_deref()),
        }?;
        session::inherit(&mut project);
        progress::attach(&mut project);
        Ok(project)
    }
}

fn chosen_root(flag: Option<PathBuf>) -> Option<PathBuf> {
    flag.or_else(|| sys::variable("CKPT_ROOT").map(PathBuf::from))
}

/// Whether a command line that does not parse was meant as a hook.
fn names_hook(words: &[OsString]) -> bool {
    let cli = Cli::command();
    let command = words.iter().skip(1).find_map(|word| cli.find_subcommand(word));
    command.is_some_and(|command| command.get_name() == "hook")
}

/// Runs the `ckpt` command. It is public for the binary's sake, and no part of the library's API.
pub fn main() -> ExitCode {
    let words: Vec<OsString> = env::args_os().collect();
    let cli = match Cli::read(&words) {
        Ok(Cli { command: Command::Hook(args), global }) => {
            return args.run(chosen_root(global.root), |project, words| {
                run_captured(Ui::for_chat(), project, words)
            });
        }
        // It needs no project, and must not fail for want of one.
        Ok(Cli { command: Command::Watch(args), .. }) if args.standby => {
            return ExitCode::from(u8::from(tracing::stand_by().is_err()));
        }
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && names_hook(&words) => {
            return hook::refuse_arguments(chosen_root(None).as_deref());
        }
        Err(error) => return guess::answer(&error, &words[1.min(words.len())..], Cli::in_full),
    };
    let mut ui = Ui::new(cli.global.json, cli.global.color);
    let is_watch = matches!(cli.command, Command::Watch(_));
    if cli.command.runs_another() {
        ui.leave_stdout_alone();
    } else if cli.command.only_lists() {
        ui.allow_pager();
    }
    let outcome = without_panic(|| {
        let project = cli.global.project(&cli.command)?;
        cli.run(project, &mut ui)
    });
    ui.fail(outcome.err());
    let (code, exit) = (ui.exit_code, ui.finish());
    if is_watch {
        sys::end_as_child_did(code);
    }
    exit
}
