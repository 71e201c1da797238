//! GitHub Copilot, in its CLI and in VS Code. Its hooks are installed under Claude Code's names for
//! the events. The CLI then sends both hosts' hooks the same payload, so a repeat can be told.

use std::path::PathBuf;

use serde_json::Value;

use super::event::{Event, Kind, Parsed, Reply, Then, ToolCall, owned, text};
use super::host::{Guest, Hooks, Host, Layout, Moment, ServerFormat, Setup, Shell, Switch};
use super::patch;

pub const HOST: Host = Host {
    name: "copilot",
    project: Layout {
        // `.github` itself says nothing about Copilot.
        signs: &[".github/copilot-instructions.md", ".github/hooks"],
        instructions: &[".github/copilot-instructions.md"],
        skills: Some(".github/skills"),
        hooks: Some(".github/hooks"),
        steps_left: &["start copilot in the project, and trust the folder if it asks"],
        ..Layout::EMPTY
    },
    user: Layout {
        signs: &[".copilot"],
        instructions: &[".copilot/copilot-instructions.md"],
        skills: Some(".copilot/skills"),
        hooks: Some(".copilot/hooks"),
        ..Layout::EMPTY
    },
    moved_by: Some(("COPILOT_HOME", ".copilot")),
    server_format: ServerFormat::Common,
    hooks: Some(Hooks {
        takes_context: Some(Moment::Prompt),
        can_ask: || true,
        also_runs: Some(Guest {
            of: "claude",
            has_sent: |payload| text(payload, &["timestamp", "hookEventName"]).is_some(),
        }),
        shell: &[Shell::Session("COPILOT_AGENT_SESSION_ID")],
        settings_files: |root, user| {
            vec![root.join(".github/copilot/settings.json"), user.join("settings.json")]
        },
        switches: &[Switch::Flag { keys: &["/disableAllHooks"], is_off_when: true }],
        ..Hooks::plain(HOOKS, parse, word)
    }),
};

const HOOKS: Setup = Setup::OwnFiles {
    names: &["ckpt"],
    extension: ".json",
    text: include_str!("copilot-hooks.json"),
};

/// The CLI's names, then VS Code's. Any other tool may write.
const READ_ONLY: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "Glob",
    "Grep",
    "Read",
    "TodoWrite",
    "WebFetch",
    "WebSearch",
    "list_agents",
    "list_bash",
    "read_agent",
    "report_intent",
    "skill",
    "sql",
    "fetch_webpage",
    "file_search",
    "get_errors",
    "grep_search",
    "list_dir",
    "manage_todo_list",
    "read_file",
    "semantic_search",
];
const EDITS: &[&str] = &[
    "Edit",
    "Write",
    "apply_patch",
    "create_file",
    "editFiles",
    "insert_edit_into_file",
    "replace_string_in_file",
];

fn parse(payload: &Value) -> Parsed {
    let (tool, input) = (text(payload, &["tool_name"]).unwrap_or_default(), &payload["tool_input"]);
    let parent = owned(payload, &["parent_agent_id"]);
    // The CLI gives calls no id.
    let call_id = owned(payload, &["tool_use_id"]).unwrap_or_else(|| format!("{tool} {input}"));
    let paths = if EDITS.contains(&tool) { edited_paths(input) } else { Vec::new() };
    let is_id_made_up = text(payload, &["tool_use_id"]).is_none();
    let call = ToolCall { is_id_made_up, ..ToolCall::new(&call_id, tool, input, paths) };
    let name = text(payload, &["hook_event_name", "hookEventName"]).ok_or("hook_event_name")?;
    let kind = match name {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "UserPromptSubmit" if parent.is_some() => Kind::Subagent { parent },
        // Its transcript is in a format that ckpt does not read.
        "UserPromptSubmit" => {
            Kind::Prompt { text: owned(payload, &["prompt"]).unwrap_or_default(), transcript: None }
        }
        "PreToolUse" => Kind::BeforeTool { call, transcript: None },
        "PostToolUse" if input["mode"] == "async" || input["isBackground"] == true => {
            Kind::AfterTool { call, then: Then::RunsInBackground { task: None } }
        }
        "PostToolUse" | "PostToolUseFailure" => Kind::AfterTool { call, then: Then::Done },
        "Stop" => Kind::Stop { tasks: None },
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    let time = text(payload, &["timestamp"]);
    let id = owned(payload, &["tool_use_id"]).or(time.map(|time| format!("{time} {call_id}")));
    let session = owned(payload, &["session_id", "sessionId"]).ok_or("session_id")?;
    Ok(Some(Event { session, agent: None, cwd: owned(payload, &["cwd"]), id, kind }))
}

fn edited_paths(input: &Value) -> Vec<PathBuf> {
    if let Some(patch) = input.as_str().or(text(input, &["input", "patch"])) {
        return patch::paths(patch);
    }
    let listed = input["files"].as_array().into_iter().flatten().filter_map(Value::as_str);
    listed.chain(text(input, &["path", "filePath", "file_path"])).map(PathBuf::from).collect()
}

/// VS Code reads the fields where Claude Code does, and the CLI reads them at the top.
fn word(reply: Reply) -> Option<String> {
    let mut reply = reply.in_common_form("UserPromptSubmit")?;
    let mut fields = reply["hookSpecificOutput"].as_object().cloned().unwrap_or_default();
    fields.shift_remove("hookEventName");
    reply.as_object_mut()?.extend(fields);
    Some(reply.to_string())
}
