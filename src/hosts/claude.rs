//! Claude Code.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::event::{
    Event, Kind, Parsed, Task, Then, ToolCall, Transcript, common_word, owned, text,
};
use super::host::{
    Conversations, Hooks, Host, Layout, Moment, Resumption, ServerFormat, Settings, Setup, Shell,
    Switch,
};
use super::transcript::{Inquiry, Testimony, nanoseconds, rows_with};

pub const HOST: Host = Host {
    name: "claude",
    project: Layout {
        signs: &["CLAUDE.md", ".claude"],
        instructions: &["CLAUDE.md"],
        fallback: Some("AGENTS.md"),
        skills: Some(".claude/skills"),
        servers: &[".mcp.json"],
        hooks: Some(".claude/settings.json"),
        worktree_hooks: Some(".claude/settings.local.json"),
        steps_left: STEPS_LEFT,
        ..Layout::EMPTY
    },
    user: Layout {
        signs: &[".claude"],
        instructions: &[".claude/CLAUDE.md"],
        skills: Some(".claude/skills"),
        servers: &[".claude.json"],
        hooks: Some(".claude/settings.json"),
        steps_left: STEPS_LEFT,
        ..Layout::EMPTY
    },
    moved_by: Some(("CLAUDE_CONFIG_DIR", ".claude")),
    server_format: ServerFormat::Common,
    hooks: Some(Hooks {
        testify,
        takes_context: Some(Moment::Prompt),
        shows_message_at_prompt: true,
        shows_message_at_stop: true,
        can_ask: || true,
        has_bash_on_windows: true,
        can_answer: true,
        project_variable: Some("CLAUDE_PROJECT_DIR"),
        shell: &[Shell::Session("CLAUDE_CODE_SESSION_ID")],
        settings_files: |root, user| {
            let own = [".claude/settings.local.json", ".claude/settings.json"];
            let [local, shared] = own.map(|file| root.join(file));
            vec![local, shared, user.join("settings.json")]
        },
        managed_files: &[
            "/etc/claude-code/managed-settings.json",
            "/Library/Application Support/ClaudeCode/managed-settings.json",
            r"C:\Program Files\ClaudeCode\managed-settings.json",
        ],
        switches: &[
            Switch::Flag { keys: &["/disableAllHooks"], is_off_when: true },
            Switch::Managed { key: "/allowManagedHooksOnly" },
        ],
        conversations: Some(Conversations { has_messages, resume }),
        ..Hooks::plain(Setup::Settings(SETTINGS), parse, common_word)
    }),
};

const SETTINGS: Settings = Settings {
    events: &[
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    ],
    optional_events: &["StopFailure"],
    command: "ckpt hook claude; exit 0",
    timeout: |_| 30,
    variables: |_| Vec::new(),
    is_flat: false,
};
const STEPS_LEFT: &[&str] = &["start claude in the project, and trust the folder if it asks"];
/// Past this length, the name of a project's folder of conversations is cut, and gets a hash.
const MAX_FOLDER_NAME: usize = 200;

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "CronCreate",
    "CronDelete",
    "CronList",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "LS",
    "LSP",
    "ListMcpResourcesTool",
    "NotebookRead",
    "Read",
    "ReadMcpResourceTool",
    "SendMessage",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
];
const EDITS: &[&str] = &["Edit", "MultiEdit", "NotebookEdit", "Write"];

fn parse(payload: &Value) -> Parsed {
    let tool = text(payload, &["tool_name"]).unwrap_or_default();
    let transcript: Option<PathBuf> = owned(payload, &["transcript_path"]);
    let mut id = owned(payload, &["tool_use_id"]);
    let kind = match text(payload, &["hook_event_name"]).ok_or("hook_event_name")? {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "UserPromptSubmit" => {
            id = owned(payload, &["prompt_id"]);
            prompt_or_task_end(text(payload, &["prompt"]).unwrap_or_default(), transcript)
        }
        "PreToolUse" => {
            let transcript = transcript.map(|path| match text(payload, &["agent_id"]) {
                Some(agent) => {
                    path.with_extension("").join(format!("subagents/agent-{agent}.jsonl"))
                }
                None => path,
            });
            let transcript = transcript.map(|path| Transcript { path, commands_run_on: false });
            Kind::BeforeTool { call: call(payload, tool), transcript }
        }
        "PostToolUse" => Kind::AfterTool { call: call(payload, tool), then: then(payload) },
        "PostToolUseFailure" => Kind::AfterTool { call: call(payload, tool), then: Then::Done },
        "SubagentStart" => Kind::Subagent { parent: None },
        "Stop" | "StopFailure" => {
            Kind::Stop { tasks: payload["background_tasks"].as_array().map(|listed| tasks(listed)) }
        }
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    Event::from_common_fields(payload, id, kind)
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
    let always_goes_on = matches!(text(payload, &["tool_name"]), Some("Monitor" | "Workflow"));
    let task = owned(payload, &["background_task_id"])
        .or_else(|| owned(payload, &["task_id"]).filter(|_| always_goes_on));
    if task.is_some() || always_goes_on || payload["tool_input"]["run_in_background"] == true {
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

fn testify(Inquiry { transcript, id, .. }: Inquiry) -> Testimony {
    let mut said = Testimony::default();
    for row in rows_with(transcript, &[id]) {
        let time = nanoseconds(&row["timestamp"]);
        let mut parts = row["message"]["content"].as_array().into_iter().flatten();
        match row["type"].as_str().unwrap_or_default() {
            "call-started" if row["toolUseId"] == id => said.started = time,
            "declined-call" if row["call"]["id"] == id => said.is_denied = true,
            "user" if parts.any(|part| part["tool_use_id"] == id) => {
                (said.ended, said.is_denied) = (time, row["toolDenialBeforeRun"] == true);
            }
            _ => {}
        }
        if said.is_final() {
            break;
        }
    }
    said
}

fn has_messages(_session: &str, rows: &[Value]) -> Option<bool> {
    let is_known = rows.iter().all(|row| row["type"].is_string());
    is_known.then(|| rows.iter().any(|row| row["type"] == "user"))
}

fn resume(id: &str, folder: &Path, copy: Option<&Path>) -> Resumption {
    let folder = copy.map_or(folder.to_owned(), |copy| folder.with_file_name(folder_name(copy)));
    Resumption { file: folder.join(format!("{id}.jsonl")), arguments: format!("--resume {id}") }
}

/// Claude keeps a project's conversations under a name made of its path, as JavaScript sees that.
fn folder_name(project: &Path) -> String {
    let units: Vec<_> = project.to_string_lossy().encode_utf16().collect();
    let plain = |&unit: &u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    let mut name: String = units.iter().map(|unit| plain(unit).map_or('-', char::from)).collect();
    if name.len() <= MAX_FOLDER_NAME {
        return name;
    }
    let step = |hash: i32, &unit: &u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let mut rest = units.iter().fold(0, step).unsigned_abs();
    name.truncate(MAX_FOLDER_NAME);
    name.push('-');
    while let Some(digit) = char::from_digit(rest % 36, 36).filter(|_| rest > 0) {
        name.insert(MAX_FOLDER_NAME + 1, digit);
        rest /= 36;
    }
    name
}
