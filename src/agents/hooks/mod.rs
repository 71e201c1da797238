//! Hooks: a host's events become turns. Each host has a file that reads its payloads.

mod claude;
mod codex;
mod event;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gemini;
mod opencode;
mod patch;
mod payload;
mod session;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::conversation;
use super::host::Host;
use crate::disk::RelPath;
use crate::disk::real_path;
use crate::error::{Context, Error, Result};
use crate::ops::{gaps, hooked};
use crate::project::Project;
use crate::text::{digest, label, printable, some_of};
use crate::turn::record::{self, ToolEvent};
use crate::turn::{BeginOptions, open};
use event::{Event, Kind};
use session::Session;

/// Hooks are installed with a time-out of 30 seconds.
pub const PATIENCE: Duration = Duration::from_secs(25);
/// Codex waits 3 seconds for the last hook of a session, whatever its settings say.
const PATIENCE_AT_EXIT: Duration = Duration::from_millis(2500);

/// An event that calls for work, and the project that it is about.
pub struct Hook {
    host: Host,
    event: Event,
    pub project: Project,
    /// Some if it has yet to be remembered.
    new_session: Option<Session>,
}

impl Hook {
    /// Writes nothing. `None` if there is nothing to do, as for a tool that only reads.
    pub fn read(host: Host, payload: &[u8], root: Option<&Path>) -> Result<Option<Self>> {
        let Some(event) = parse(host, payload)? else { return Ok(None) };
        let id = match &event.kind {
            Kind::Subagent { parent } => parent,
            _ => &event.session,
        };
        let known = Session::recall(id);
        let owner = known.as_ref().map_or(id, |session| &session.owner);
        let kept = known.as_ref().map(Session::root).filter(|it| is_still_home(host, &event, it));
        let project = match root.or(kept.as_deref()) {
            Some(root) => Project::open(root),
            None => Project::discover(starting_folder(host, &event)),
        };
        let mut project = project?.with_session(owner);
        project.wait_for_locks_at_most(patience(host, &event) / 2);
        let is_new = kept.is_none() || *id != event.session;
        let new_session = is_new.then(|| Session::new(owner, &project));
        Ok(Some(Self { host, event, project, new_session }))
    }

    /// How long it may take, well short of when the host would kill it.
    pub fn patience(&self) -> Duration {
        patience(self.host, &self.event)
    }

    /// Returns what to print for the host. A failure that does not stop it becomes a gap.
    pub fn run(&self) -> Result<Option<String>> {
        let Self { host, event, project, new_session } = self;
        let remembered = new_session.iter().try_for_each(|it| it.remember(&event.session));
        let noted = remembered.and_then(|()| gaps::note_hook(project, host.name()));
        let reply = self.record()?;
        let mut setbacks = Vec::from_iter(noted.doing("write to them", "the hooks' notes").err());
        if !project.take_warnings().is_empty() {
            setbacks.extend(project.settings().err());
        }
        setbacks.iter().for_each(|error| gaps::record(project, host.name(), &error.to_string()));
        Ok(reply)
    }

    fn record(&self) -> Result<Option<String>> {
        let Self { host, event, project, .. } = self;
        let is_subagent = project.session.as_ref() != Some(&event.session);
        let delivery = |stage: &str| event.id.as_ref().map(|id| digest(format!("{stage} {id}")));
        let host_name = host.name();
        match &event.kind {
            Kind::BeforeTool { call, paths } => {
                let (call, delivery) = (&digest(call), delivery("before"));
                let cwd = event.cwd.as_deref().unwrap_or(project.root());
                let paths: Vec<_> = paths.iter().map(|path| cwd.join(path)).collect();
                let tool = ToolEvent { host: host_name, call, delivery: delivery.as_deref() };
                record::before_tool(&mut open::or_create(project)?, &tool, &paths)?;
            }
            Kind::AfterTool { call } => {
                let (call, delivery) = (&digest(call), delivery("after"));
                let tool = ToolEvent { host: host_name, call, delivery: delivery.as_deref() };
                record::after_tool(&mut open::or_create(project)?, &tool)?;
            }
            // A subagent's prompt and stop fall inside its parent's turn.
            _ if is_subagent => {}
            Kind::Subagent { .. } => {}
            Kind::Prompt { text, transcript } => {
                let options = BeginOptions { label: label(text), key: delivery(&event.session) };
                let bookmark = transcript.as_deref().and_then(conversation::bookmark);
                let note_gap = |error: Error| gaps::record(project, host_name, &error.to_string());
                let taken_back =
                    hooked::on_prompt(project, host_name, &options, bookmark, note_gap)?;
                return Ok((!taken_back.is_empty()).then(|| reply(*host, &notice(&taken_back))));
            }
            Kind::Stop => hooked::on_stop(project)?,
            Kind::SessionEnd => hooked::on_session_end(project)?,
        }
        Ok(None)
    }
}

fn parse(host: Host, payload: &[u8]) -> Result<Option<Event>> {
    let fields = payload::fields(payload)
        .map_err(|error| Error::usage(format!("the event cannot be read: {error}")))?;
    let parse = match host {
        Host::Claude => claude::parse,
        Host::Codex => codex::parse,
        Host::Gemini => gemini::parse,
        Host::Opencode => opencode::parse,
    };
    parse(&fields).map_err(|field| Error::usage(format!("the event has no `{field}`")))
}

fn patience(host: Host, event: &Event) -> Duration {
    match (host, &event.kind) {
        (Host::Codex, Kind::SessionEnd) => PATIENCE_AT_EXIT,
        _ => PATIENCE,
    }
}

/// Where a session that is not yet known was started.
fn starting_folder(host: Host, event: &Event) -> PathBuf {
    let launched =
        env::var_os("CLAUDE_PROJECT_DIR").filter(|it| host == Host::Claude && !it.is_empty());
    launched.map(PathBuf::from).or_else(|| event.cwd.clone()).unwrap_or_else(|| ".".into())
}

/// A session leaves its root only by being resumed in another project. Claude's folder wanders
/// with its shell, and so proves nothing; for other hosts, a prompt's is where they were started.
fn is_still_home(host: Host, event: &Event, root: &Path) -> bool {
    let is_launch_folder = host != Host::Claude && matches!(event.kind, Kind::Prompt { .. });
    let launched = event.cwd.as_ref().filter(|_| is_launch_folder);
    root.is_dir()
        && launched.and_then(|it| real_path(it).ok()).is_none_or(|it| it.starts_with(root))
}

fn notice(paths: &BTreeSet<RelPath>) -> String {
    let names = some_of(paths);
    format!("ckpt: earlier edits were undone; read these again before use: {}", printable(&names))
}

/// `context`, in the form in which `host` adds it to a prompt.
fn reply(host: Host, context: &str) -> String {
    let event = match host {
        Host::Claude | Host::Codex => "UserPromptSubmit",
        Host::Gemini => "BeforeAgent",
        Host::Opencode => return context.to_owned(),
    };
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } })
        .to_string()
}
