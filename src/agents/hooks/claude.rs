//! Claude Code, and the editors that run the hooks in its settings with payloads of their own.

use std::path::PathBuf;

use serde_json::Value;

use super::event::{Event, Kind, Parsed, Then, ToolCall, Transcript, owned, text};
use crate::turn::record::Task;

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: [&str; 15] = [
    "Agent",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "LS",
    "LSP",
    "NotebookRead",
    "Read",
    "Task",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
];
const EDITS: [&str; 4] = ["Edit", "MultiEdit", "NotebookEdit", "Write"];

pub fn parse(payload: &Value) -> Parsed {
    let name = text(payload, &["hook_event_name", "hookEventName"]).ok_or("hook_event_name")?;
    let tool = text(payload, &["tool_name"]).unwrap_or_default();
    let client = match (
        text(payload, &["cursor_version"]),
        text(payload, &["timestamp", "hookEventName"]),
    ) {
        (Some(_), _) => Some("cursor"),
        (None, Some(_)) => Some("vscode"),
        (None, None) => None,
    };
    // Another editor's transcript is in a format of its own.
    let transcript: Option<PathBuf> =
        owned(payload, &["transcript_path"]).filter(|_| client.is_none());
    let agent: Option<String> = owned(payload, &["agent_id"]);
    let mut id = owned(payload, &["tool_use_id", "timestamp"]);
    let kind = match name.to_ascii_lowercase().as_str() {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "userpromptsubmit" | "beforesubmitprompt" => {
            id = owned(payload, &["prompt_id", "generation_id", "timestamp"]);
            prompt_or_task_end(text(payload, &["prompt"]).unwrap_or_default(), transcript)
        }
        "pretooluse" => {
            let transcript = transcript.map(|path| match &agent {
                Some(agent) => {
                    path.with_extension("").join(format!("subagents/agent-{agent}.jsonl"))
                }
                None => path,
            });
            let transcript = transcript.map(|path| Transcript { path, commands_run_on: false });
            Kind::BeforeTool { call: call(payload, tool), transcript }
        }
        "posttooluse" => Kind::AfterTool { call: call(payload, tool), then: then(payload) },
        "posttoolusefailure" => Kind::AfterTool { call: call(payload, tool), then: Then::Done },
        "subagentstart" => Kind::Subagent { parent: None },
        "stop" => {
            Kind::Stop { tasks: payload["background_tasks"].as_array().map(|listed| tasks(listed)) }
        }
        "sessionend" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    let session = owned(payload, &["session_id", "sessionId", "conversation_id"]);
    let workspace = || payload["workspace_roots"][0].as_str().map(Into::into);
    let cwd = owned(payload, &["cwd"]).or_else(workspace);
    Ok(Some(Event { session: session.ok_or("session_id")?, agent, client, cwd, id, kind }))
}

/// The end of a background task reaches the agent, and the hook, as if it were a prompt.
fn prompt_or_task_end(text: &str, transcript: Option<PathBuf>) -> Kind {
    if !text.starts_with("<task-notification>") {
        return Kind::Prompt { text: text.to_owned(), transcript };
    }
    let id = text.split_once("<task-id>").and_then(|(_, rest)| rest.split_once("</task-id>"));
    Kind::TaskEnded { task: id.map(|(id, _)| id.to_owned()) }
}

fn call(payload: &Value, tool: &str) -> ToolCall {
    let (id, input) = (text(payload, &["tool_use_id"]).unwrap_or(tool), &payload["tool_input"]);
    let path = owned(input, &["file_path", "notebook_path"]).filter(|_| EDITS.contains(&tool));
    ToolCall::new(id, tool, input, Vec::from_iter(path))
}

fn then(payload: &Value) -> Then {
    let task = owned(payload, &["background_task_id"]);
    if task.is_some() || payload["tool_input"]["run_in_background"] == true {
        Then::RunsInBackground { task }
    } else {
        Then::Done
    }
}

fn tasks(listed: &[Value]) -> Vec<Task> {
    let going = listed.iter().filter(|task| {
        !matches!(text(task, &["status"]), Some("completed" | "failed" | "killed" | "stopped"))
    });
    let read = |task| Some(Task { id: owned(task, &["id"])?, is_command: task["type"] == "shell" });
    going.filter_map(read).collect()
}
