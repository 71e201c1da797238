//! Claude Code, and the editors that run the hooks in its settings with payloads of their own.

use serde_json::Value;

use super::event::{Event, Kind, Parsed, owned, text};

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
    let call = text(payload, &["tool_use_id"]).unwrap_or(tool).to_owned();
    let mut id = owned(payload, &["tool_use_id", "timestamp"]);
    let kind = match name.to_ascii_lowercase().as_str() {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "userpromptsubmit" | "beforesubmitprompt" => {
            id = owned(payload, &["prompt_id", "generation_id", "timestamp"]);
            let is_other_editor = text(payload, &["cursor_version", "timestamp"]).is_some();
            Kind::Prompt {
                text: owned(payload, &["prompt"]).unwrap_or_default(),
                // Claude could not resume another editor's conversation.
                transcript: owned(payload, &["transcript_path"]).filter(|_| !is_other_editor),
            }
        }
        "pretooluse" => {
            let path = owned(&payload["tool_input"], &["file_path", "notebook_path"]);
            Kind::BeforeTool { call, paths: Vec::from_iter(path.filter(|_| EDITS.contains(&tool))) }
        }
        "posttooluse" | "posttoolusefailure" => Kind::AfterTool { call },
        "stop" => Kind::Stop,
        "sessionend" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    let session = owned(payload, &["session_id", "sessionId", "conversation_id"]);
    let workspace = || payload["workspace_roots"][0].as_str().map(Into::into);
    let cwd = owned(payload, &["cwd"]).or_else(workspace);
    Ok(Some(Event { session: session.ok_or("session_id")?, cwd, id, kind }))
}
