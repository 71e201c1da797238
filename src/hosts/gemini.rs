//! Gemini CLI.

use std::path::Path;

use serde_json::{Value, json};

use super::event::{Event, Kind, Parsed, Reply, Then, ToolCall, owned, text};
use super::host::{
    Conversations, Hooks, Host, Layout, Moment, Resumption, ServerFormat, Settings, Setup, Shell,
    Switch,
};
use crate::text::shell_word;
use crate::{clock, sys};

pub const HOST: Host = Host {
    name: "gemini",
    project: Layout { signs: &["GEMINI.md", ".gemini"], instructions: &["GEMINI.md"], ..LAYOUT },
    user: Layout { signs: &[".gemini"], instructions: &[".gemini/GEMINI.md"], ..LAYOUT },
    moved_by: Some(("GEMINI_CLI_HOME", "")),
    server_format: ServerFormat::Common,
    hooks: Some(Hooks {
        takes_context: Some(Moment::Prompt),
        shows_message_at_prompt: true,
        shows_message_at_stop: true,
        // With nobody to ask, it gives up the whole task.
        can_ask: sys::has_terminal,
        can_answer: true,
        // Gemini sets the session's id only for hooks, so its shell is known by the mark.
        shell: &[Shell::Session("GEMINI_SESSION_ID"), Shell::Marked("GEMINI_CLI")],
        settings_files: |root, home| {
            [root, home].map(|top| top.join(".gemini/settings.json")).into()
        },
        managed_files: &[
            "/etc/gemini-cli/settings.json",
            "/Library/Application Support/GeminiCli/settings.json",
            r"C:\ProgramData\gemini-cli\settings.json",
        ],
        switches: &[
            Switch::Flag { keys: &["/hooksConfig/enabled"], is_off_when: false },
            Switch::List { key: "/hooksConfig/disabled" },
        ],
        conversations: Some(Conversations { has_messages, resume }),
        ..Hooks::plain(Setup::Settings(SETTINGS), parse, word)
    }),
};

const LAYOUT: Layout = Layout {
    skills: Some(".gemini/skills"),
    servers: &[".gemini/settings.json"],
    hooks: Some(".gemini/settings.json"),
    steps_left: &[
        "start gemini in the project, and trust the folder; --skip-trust skips the hooks",
    ],
    ..Layout::EMPTY
};
const SETTINGS: Settings = Settings {
    events: &["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"],
    optional_events: &[],
    // Gemini shows the user what a hook's shell complains of, such as a missing ckpt. To bash, the
    // redirection's target is /dev/null. To PowerShell it is an unset variable, which discards too.
    command: "ckpt hook gemini 2>${null:-/dev/null}; exit 0",
    timeout: |_| 30_000,
    variables: |event| match event {
        "AfterAgent" | "SessionEnd" => [FOR_STORE, FOR_PUSH].concat(),
        _ => FOR_STORE.into(),
    },
    is_flat: false,
};
/// In GitHub Actions, Gemini gives a hook hardly any variable but those that its entry names.
const FOR_STORE: &[&str] = &["CKPT_HOME", "CKPT_RUN", "XDG_STATE_HOME"];
const FOR_PUSH: &[&str] = &[
    "CKPT_REMOTE",
    "CKPT_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
];

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: &[&str] = &[
    "activate_skill",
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
    "update_topic",
    "web_fetch",
    "write_todos",
];
const EDITS: &[&str] = &["replace", "write_file"];

fn parse(payload: &Value) -> Parsed {
    let (tool, input) = (text(payload, &["tool_name"]).unwrap_or_default(), &payload["tool_input"]);
    // Calls have no id here.
    let call = format!("{tool} {}", text(input, &["command", "file_path"]).unwrap_or_default());
    let path = owned(input, &["file_path"]).filter(|_| EDITS.contains(&tool));
    let call =
        ToolCall { is_id_made_up: true, ..ToolCall::new(&call, tool, input, Vec::from_iter(path)) };
    let mut id = owned(payload, &["timestamp"]);
    if !tool.is_empty() {
        id = id.map(|time| format!("{time} {tool} {input}"));
    }
    let kind = match text(payload, &["hook_event_name"]).ok_or("hook_event_name")? {
        _ if READ_ONLY.contains(&tool) || tool.starts_with("tracker_") => return Ok(None),
        "BeforeAgent" => Kind::prompt(payload),
        "BeforeTool" => Kind::BeforeTool { call, transcript: None },
        "AfterTool" if input["is_background"] == true => {
            Kind::AfterTool { call, then: Then::RunsInBackground { task: None } }
        }
        "AfterTool" => Kind::AfterTool { call, then: Then::Done },
        "AfterAgent" => Kind::Stop { tasks: None },
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    Event::from_common_fields(payload, id, kind)
}

fn word(reply: Reply) -> Option<String> {
    let reply = match reply {
        Reply::Deny { reason } | Reply::Answer(reason) => {
            json!({ "decision": "deny", "reason": reason })
        }
        Reply::Ask { reason } => {
            json!({ "decision": "ask", "reason": reason, "systemMessage": reason })
        }
        Reply::News { .. } => reply.in_common_form("BeforeAgent")?,
    };
    Some(reply.to_string())
}

fn has_messages(session: &str, rows: &[Value]) -> Option<bool> {
    let is_known = rows.first()?["sessionId"] == session;
    is_known.then(|| rows.iter().any(|row| row["type"] == "gemini"))
}

fn resume(id: &str, folder: &Path, copy: Option<&Path>) -> Resumption {
    let now = clock::now().to_utc().format("%FT%H-%M");
    let file = folder.join(format!("session-{now}-{id:.8}.jsonl"));
    let arguments = match copy {
        // Gemini lists a folder's own conversations only.
        Some(_) => format!("--session-file {}", shell_word(file.as_os_str().as_encoded_bytes())),
        None => format!("--resume {id}"),
    };
    Resumption { file, arguments }
}
