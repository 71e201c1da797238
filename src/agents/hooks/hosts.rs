//! What differs from host to host: how its event is read, how long it waits, and how it is answered.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::event::{Event, Kind};
use super::{claude, codex, gemini, opencode, payload};
use crate::agents::host::Host;
use crate::error::{Error, Result};

/// Hooks are installed with a time-out of 30 seconds.
pub const PATIENCE: Duration = Duration::from_secs(25);
/// Codex waits 3 seconds for the last hook of a session, whatever its settings say.
const PATIENCE_AT_EXIT: Duration = Duration::from_millis(2500);
/// While a capture is known to be too slow, a hook does not stall the agent for it.
const PATIENCE_WHILE_SLOW: Duration = Duration::from_secs(2);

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

pub fn patience(host: Host, event: &Event, is_capture_slow: bool) -> Duration {
    match (host, &event.kind) {
        _ if is_capture_slow => PATIENCE_WHILE_SLOW,
        (Host::Codex, Kind::SessionEnd) => PATIENCE_AT_EXIT,
        _ => PATIENCE,
    }
}

/// Whether `host` shows the user a message that a hook gives at this event.
pub fn shows_messages(host: Host, event: &Event) -> bool {
    match event.kind {
        Kind::Stop { .. } => true,
        // OpenCode's plugin hands all of the answer to a prompt to the model.
        Kind::Prompt { .. } => host != Host::Opencode,
        _ => false,
    }
}

/// What `host` adds to a prompt as `context`, and shows the user alone as `message`.
pub fn reply(host: Host, context: Option<String>, message: Option<String>) -> Option<String> {
    let event = match host {
        Host::Claude | Host::Codex => "UserPromptSubmit",
        Host::Gemini => "BeforeAgent",
        Host::Opencode => return context.or(message),
    };
    let mut reply = Map::new();
    if let Some(context) = context {
        let output = json!({ "hookEventName": event, "additionalContext": context });
        reply.insert("hookSpecificOutput".to_owned(), output);
    }
    if let Some(message) = message {
        reply.insert("systemMessage".to_owned(), message.into());
    }
    (!reply.is_empty()).then(|| Value::Object(reply).to_string())
}

/// Whether the host can put a call to the user. Codex takes that answer for a failed hook, and runs
/// the command.
pub fn can_ask(host: Host, event: &Event) -> bool {
    host == Host::Claude && event.client.is_none()
}

/// What has `host` ask the user about a call, or else refuse it.
pub fn reply_to_hold(host: Host, event: &Event, reason: &str) -> String {
    let (decision, reason) = match can_ask(host, event) {
        true => ("ask", reason.to_owned()),
        false => ("deny", format!("{reason} If it is meant, ask the user to run it by hand.")),
    };
    let output = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    });
    match host {
        Host::Claude | Host::Codex => json!({ "hookSpecificOutput": output }).to_string(),
        Host::Gemini => json!({ "decision": decision, "reason": reason }).to_string(),
        Host::Opencode => reason,
    }
}

/// Whether a hook can keep this prompt from the model, and show the user an answer instead.
pub fn can_answer(host: Host, event: &Event) -> bool {
    host != Host::Opencode && event.client.is_none()
}

pub fn reply_in_place_of_model(host: Host, answer: &str) -> String {
    let decision = if host == Host::Gemini { "deny" } else { "block" };
    json!({ "decision": decision, "reason": answer }).to_string()
}
