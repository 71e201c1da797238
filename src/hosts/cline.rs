//! Cline, in its CLI and in its extension for editors, which each have their own names for the events. The CLI
//! waits only for the hooks before and after a tool, and tells none what the user has typed. There, a turn begins
//! with its first call.

use serde_json::{Value, json};

use super::event::{Event, Kind, Parsed, Reply, Then, ToolCall, owned, text};
use super::host::{Hooks, Host, Layout, Moment, ServerFormat, Setup, Shell};
use super::patch;
use crate::text::shell_word;

pub const HOST: Host = Host {
    name: "cline",
    project: Layout {
        signs: &[".clinerules", ".cline"],
        instructions: &[".clinerules", ".clinerules/ckpt.md"],
        hooks: Some(".clinerules/hooks"),
        ..LAYOUT
    },
    user: Layout {
        signs: &[".cline"],
        instructions: &["Documents/Cline/Rules/ckpt.md"],
        hooks: Some("Documents/Cline/Hooks"),
        ..LAYOUT
    },
    moved_by: Some(("CLINE_DIR", ".cline")),
    server_format: ServerFormat::Common,
    hooks: Some(Hooks {
        takes_context: Some(Moment::AfterTool),
        shell: &[Shell::Marked("CLINE_ACTIVE")],
        ..Hooks::plain(SCRIPTS, parse, word)
    }),
};

const LAYOUT: Layout =
    Layout { skills: Some(".cline/skills"), spare_hooks: Some(".cline/hooks"), ..Layout::EMPTY };
const SCRIPTS: Setup = Setup::OwnFiles {
    names: &[
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "TaskComplete",
        "TaskCancel",
        "TaskError",
        "SessionShutdown",
    ],
    extension: if cfg!(windows) { ".ps1" } else { "" },
    text: if cfg!(windows) { FOR_POWERSHELL } else { include_str!("cline-hook.sh") },
};
const FOR_POWERSHELL: &str = "# Written by `ckpt init`, and taken out by `ckpt init --remove`.
if (Get-Command ckpt -ErrorAction Ignore) { ckpt hook cline }
exit 0
";

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: &[&str] = &[
    "ask_question",
    "fetch_web_content",
    "list_files",
    "read_file",
    "read_files",
    "search_codebase",
    "search_files",
    "skills",
    "submit_and_exit",
];
const EDITS: &[&str] = &["editor", "replace_in_file", "write_to_file"];
/// How the reminders start that Cline sends the model as if they were the user's.
const REMINDER: &str = "[SYSTEM]";

fn parse(payload: &Value) -> Parsed {
    let (call, is_subagent) = (call(payload), text(payload, &["parent_agent_id"]).is_some());
    let id = match call.is_id_made_up {
        true => text(payload, &["timestamp"]).map(|time| format!("{time} {}", call.id)),
        false => Some(call.id.clone()),
    };
    let prompt = as_typed(text(&payload["userPromptSubmit"], &["prompt"]).unwrap_or_default());
    let kind = match text(payload, &["hookName"]).ok_or("hookName")? {
        _ if READ_ONLY.contains(&&*call.tool) => return Ok(None),
        "prompt_submit" | "UserPromptSubmit" if !prompt.starts_with(REMINDER) => {
            Kind::Prompt { text: prompt.to_owned(), transcript: None }
        }
        "tool_call" | "PreToolUse" => Kind::BeforeTool { call, transcript: None },
        "tool_result" | "PostToolUse" => Kind::AfterTool { call, then: Then::Done },
        "agent_end" | "agent_error" | "TaskComplete" => Kind::Stop { tasks: None },
        "agent_abort" | "TaskCancel" => Kind::Interrupt,
        "session_shutdown" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    let session = owned(&payload["sessionContext"], &["rootSessionId"]);
    Ok(Some(Event {
        session: session.or_else(|| owned(payload, &["taskId"])).ok_or("taskId")?,
        agent: owned(payload, &["agent_id"]).filter(|_| is_subagent),
        cwd: payload["workspaceRoots"][0].as_str().map(Into::into),
        id,
        kind,
    }))
}

/// Cline puts a tag around a prompt, which tells the model the mode.
fn as_typed(prompt: &str) -> &str {
    let inside = || {
        let (_, rest) = prompt.strip_prefix("<user_input")?.split_once('>')?;
        Some(rest.rsplit_once("</user_input>")?.0)
    };
    inside().unwrap_or(prompt)
}

fn call(payload: &Value) -> ToolCall {
    let records =
        ["tool_call", "tool_result", "preToolUse", "postToolUse"].map(|key| &payload[key]);
    let record = records.into_iter().find(|record| record.is_object()).unwrap_or(&Value::Null);
    let tool = text(record, &["name", "toolName"]).unwrap_or_default();
    let input = record.get("input").unwrap_or(&record["parameters"]);
    let paths = match tool {
        _ if EDITS.contains(&tool) => Vec::from_iter(owned(input, &["path"])),
        "apply_patch" => {
            input.as_str().or(text(input, &["input"])).map(patch::paths).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    // The extension gives calls no id.
    let id = owned(record, &["id"]).unwrap_or_else(|| format!("{tool} {input}"));
    let is_id_made_up = text(record, &["id"]).is_none();
    let mut call = ToolCall { is_id_made_up, ..ToolCall::new(&id, tool, input, paths) };
    if call.is_shell() {
        call.command = match &commands_in(input.get("commands").unwrap_or(input))[..] {
            [] => call.command,
            [only] => only.clone(),
            // Each runs in a shell of its own, so one's `cd` does not move the next.
            several => format!("({}\n)", several.join("\n); (")),
        };
    }
    call
}

/// They come as a list or as one by itself. The extension sends a list as its text in JSON.
fn commands_in(given: &Value) -> Vec<String> {
    match given {
        Value::Array(list) => list.iter().filter_map(command_line).collect(),
        Value::String(text)
            if let Ok(inner @ (Value::Array(_) | Value::Object(_))) =
                serde_json::from_str(text) =>
        {
            commands_in(&inner)
        }
        _ => Vec::from_iter(command_line(given)),
    }
}

/// A command is a line, or a program with its arguments.
fn command_line(command: &Value) -> Option<String> {
    let encoded =
        command["args"].as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let arguments = encoded.as_ref().unwrap_or(&command["args"]).as_array();
    let arguments = arguments.into_iter().flatten().filter_map(Value::as_str);
    let line = command.as_str().or(text(command, &["command"]))?;
    Some(arguments.fold(line.to_owned(), |line, word| format!("{line} {}", shell_word(word))))
}

fn word(reply: Reply) -> Option<String> {
    let fields = match reply {
        // Cline cannot refuse one call alone: this ends the task.
        Reply::Deny { reason } => json!({ "cancel": true, "errorMessage": reason }),
        Reply::News { context: Some(context), .. } => {
            json!({ "cancel": false, "contextModification": context })
        }
        _ => return None,
    };
    Some(fields.to_string())
}
