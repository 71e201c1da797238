//! Cursor. This follows its documentation, and has not been run with Cursor itself.

use serde_json::{Value, json};

use super::event::{Event, Kind, Parsed, Reply, Then, ToolCall, owned, text};
use super::host::{Guest, Hooks, Host, Layout, Moment, ServerFormat, Settings, Setup, Shell};
use crate::shell::native_path;

pub const HOST: Host = Host {
    name: "cursor",
    project: Layout {
        signs: &[".cursorrules", ".cursor"],
        instructions: &[".cursor/rules/ckpt.mdc"],
        heading: "---\nalwaysApply: true\n---\n",
        ..LAYOUT
    },
    user: LAYOUT,
    moved_by: None,
    server_format: ServerFormat::Common,
    // It can ask about a command at another event, but is reported to run that unasked where commands
    // are allowed beforehand. So a held call is denied.
    hooks: Some(Hooks {
        takes_context: Some(Moment::AfterTool),
        also_runs: Some(Guest {
            of: "claude",
            has_sent: |payload| text(payload, &["cursor_version"]).is_some(),
        }),
        project_variable: Some("CURSOR_PROJECT_DIR"),
        shell: &[Shell::Marked("CURSOR_AGENT")],
        ..Hooks::plain(Setup::Settings(SETTINGS), parse, word)
    }),
};

const LAYOUT: Layout = Layout {
    signs: &[".cursor"],
    skills: Some(".cursor/skills"),
    hooks: Some(".cursor/hooks.json"),
    ..Layout::EMPTY
};
const SETTINGS: Settings = Settings {
    events: &[
        "beforeSubmitPrompt",
        "preToolUse",
        "postToolUse",
        "postToolUseFailure",
        "stop",
        "sessionEnd",
    ],
    optional_events: &[],
    command: "ckpt hook cursor; exit 0",
    timeout: |_| 30,
    variables: |_| Vec::new(),
    is_flat: true,
};

/// Any other tool may write.
const READ_ONLY: &[&str] = &["Glob", "Grep", "Read", "Task", "WebFetch", "WebSearch"];
const EDITS: &[&str] = &["Delete", "Edit", "Write"];

fn parse(payload: &Value) -> Parsed {
    let (tool, input) = (text(payload, &["tool_name"]).unwrap_or_default(), &payload["tool_input"]);
    let path = owned(input, &["file_path", "path"]).filter(|_| EDITS.contains(&tool));
    let call_id = text(payload, &["tool_use_id"]).unwrap_or(tool);
    let call = ToolCall::new(call_id, tool, input, Vec::from_iter(path));
    let mut id = owned(payload, &["tool_use_id"]);
    // Through Claude Code's hooks, an event may come under Claude's name for it.
    let name = text(payload, &["hook_event_name"]).ok_or("hook_event_name")?.to_ascii_lowercase();
    let kind = match name.as_str() {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "beforesubmitprompt" | "userpromptsubmit" => {
            id = owned(payload, &["generation_id"]);
            // Its transcript is in a format that ckpt does not read.
            Kind::Prompt { text: owned(payload, &["prompt"]).unwrap_or_default(), transcript: None }
        }
        "pretooluse" => Kind::BeforeTool { call, transcript: None },
        "posttooluse" | "posttoolusefailure" => Kind::AfterTool { call, then: Then::Done },
        "stop" if payload["status"] == "aborted" => Kind::Interrupt,
        "stop" => Kind::Stop { tasks: None },
        "sessionend" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    let session = owned(payload, &["conversation_id", "session_id"]).ok_or("conversation_id")?;
    let cwd = text(payload, &["cwd"]).or(payload["workspace_roots"][0].as_str());
    let cwd = cwd.map(|folder| native_path(folder.as_bytes()));
    Ok(Some(Event { session, agent: None, cwd, id, kind }))
}

/// A denial may go back through Claude Code's hooks, so it has that form too.
fn word(reply: Reply) -> Option<String> {
    let fields = match &reply {
        Reply::Deny { reason } => {
            let mut fields = reply.in_common_form("UserPromptSubmit")?;
            fields["permission"] = json!("deny");
            fields["user_message"] = json!(reason);
            fields["agent_message"] = json!(reason);
            fields
        }
        Reply::News { context: Some(context), .. } => json!({ "additional_context": context }),
        _ => return None,
    };
    Some(fields.to_string())
}
