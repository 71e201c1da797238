//! Codex.

use serde_json::Value;

use super::event::{Event, Kind, Parsed, Then, ToolCall, Transcript, owned, text};
use super::patch;

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: [&str; 8] = [
    "collaborationspawn_agent",
    "collaborationwait_agent",
    "grep_files",
    "list_dir",
    "read_file",
    "update_plan",
    "view_image",
    "web_search",
];

pub fn parse(payload: &Value) -> Parsed {
    let tool = text(payload, &["tool_name"]).unwrap_or_default();
    // A shell command that is really a patch gets no event after it, so the patch's stands in.
    let call = || {
        let id = text(payload, &["parent_tool_use_id", "tool_use_id"]).unwrap_or(tool);
        let patch = text(&payload["tool_input"], &["command"]).filter(|_| tool == "apply_patch");
        ToolCall::new(id, tool, &payload["tool_input"], patch.map(patch::paths).unwrap_or_default())
    };
    let mut id = owned(payload, &["tool_use_id"]);
    let kind = match text(payload, &["hook_event_name"]).ok_or("hook_event_name")? {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "UserPromptSubmit" => {
            id = owned(payload, &["turn_id"]);
            Kind::prompt(payload)
        }
        "PreToolUse" => {
            let path = owned(payload, &["transcript_path"]);
            let transcript = path.map(|path| Transcript { path, commands_run_on: true });
            Kind::BeforeTool { call: call(), transcript }
        }
        "PostToolUse" => Kind::AfterTool { call: call(), then: Then::Done },
        "SubagentStart" => Kind::Subagent { parent: None },
        "Stop" => Kind::Stop { tasks: None },
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    Event::from_common_fields(payload, id, kind)
}
