//! Gemini CLI.

use serde_json::Value;

use super::event::{Event, Kind, Parsed, Then, ToolCall, owned, text};

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: [&str; 12] = [
    "ask_user",
    "complete_task",
    "glob",
    "google_web_search",
    "grep_search",
    "invoke_agent",
    "list_directory",
    "read_file",
    "read_many_files",
    "search_file_content",
    "web_fetch",
    "write_todos",
];
const EDITS: [&str; 2] = ["replace", "write_file"];

pub fn parse(payload: &Value) -> Parsed {
    let (tool, input) = (text(payload, &["tool_name"]).unwrap_or_default(), &payload["tool_input"]);
    // Calls have no id here.
    let call = format!("{tool} {}", text(input, &["command", "file_path"]).unwrap_or_default());
    let path = owned(input, &["file_path"]).filter(|_| EDITS.contains(&tool));
    let call = ToolCall::new(&call, tool, input, Vec::from_iter(path));
    let mut id = owned(payload, &["timestamp"]);
    if !tool.is_empty() {
        id = id.map(|time| format!("{time} {tool} {input}"));
    }
    let kind = match text(payload, &["hook_event_name"]).ok_or("hook_event_name")? {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "BeforeAgent" => Kind::prompt(payload),
        "BeforeTool" => Kind::BeforeTool { call, transcript: None },
        "AfterTool" => Kind::AfterTool { call, then: Then::Done },
        "AfterAgent" => Kind::Stop { tasks: None },
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    Event::from_common_fields(payload, id, kind)
}
