//! What differs from host to host: how its event is read, how long it waits, and how it is answered.

use std::time::Duration;

use serde_json::json;

use super::event::{Event, Kind};
use super::{claude, codex, gemini, opencode, payload};
use crate::agents::host::Host;
use crate::error::{Error, Result};

/// Hooks are installed with a time-out of 30 seconds.
pub const PATIENCE: Duration = Duration::from_secs(25);
/// Codex waits 3 seconds for the last hook of a session, whatever its settings say.
const PATIENCE_AT_EXIT: Duration = Duration::from_millis(2500);

pub fn parse(host: Host, payload: &[u8]) -> Result<Option<Event>> {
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

pub fn patience(host: Host, event: &Event) -> Duration {
    match (host, &event.kind) {
        (Host::Codex, Kind::SessionEnd) => PATIENCE_AT_EXIT,
        _ => PATIENCE,
    }
}

/// `context`, in the form in which `host` adds it to a prompt.
pub fn reply(host: Host, context: &str) -> String {
    let event = match host {
        Host::Claude | Host::Codex => "UserPromptSubmit",
        Host::Gemini => "BeforeAgent",
        Host::Opencode => return context.to_owned(),
    };
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } })
        .to_string()
}
