//! Codex.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::event::{Event, Kind, Parsed, Then, ToolCall, Transcript, common_word, owned, text};
use super::host::{
    Conversations, Hooks, Host, Layout, Moment, Resumption, ServerFormat, Settings, Setup, Shell,
    Switch,
};
use super::patch;
use super::transcript::{Inquiry, Testimony, nanoseconds, rows_with};
use crate::clock;

pub const HOST: Host = Host {
    name: "codex",
    project: Layout { instructions: &["AGENTS.override.md", "AGENTS.md"], ..LAYOUT },
    user: Layout { instructions: &[".codex/AGENTS.override.md", ".codex/AGENTS.md"], ..LAYOUT },
    moved_by: Some(("CODEX_HOME", ".codex")),
    server_format: ServerFormat::Toml,
    hooks: Some(Hooks {
        testify,
        takes_context: Some(Moment::Prompt),
        shows_message_at_prompt: true,
        shows_message_at_stop: true,
        can_answer: true,
        // It waits 3 seconds then, whatever its settings say.
        patience_at_exit: Some(Duration::from_millis(2500)),
        shell: &[Shell::Session("CODEX_SESSION_ID")],
        settings_files: |root, user| {
            vec![root.join(".codex/config.toml"), user.join("config.toml")]
        },
        switches: &[Switch::Flag {
            keys: &["/features/hooks", "/features/codex_hooks"],
            is_off_when: false,
        }],
        conversations: Some(Conversations { has_messages, resume }),
        ..Hooks::plain(Setup::Settings(SETTINGS), parse, common_word)
    }),
};

const LAYOUT: Layout = Layout {
    signs: &[".codex"],
    skills: Some(".agents/skills"),
    servers: &[".codex/config.toml"],
    hooks: Some(".codex/hooks.json"),
    steps_left: &[
        "start codex in the project, and trust the folder when it asks",
        "in codex, run /hooks and trust each ckpt hook; until then it skips them silently",
    ],
    ..Layout::EMPTY
};
const SETTINGS: Settings = Settings {
    events: &["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"],
    optional_events: &["SubagentStart", "Interrupt"],
    command: "ckpt hook codex; exit 0",
    timeout: |event| if matches!(event, "SessionEnd" | "Interrupt") { 3 } else { 30 },
    variables: |_| Vec::new(),
    is_flat: false,
};

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: &[&str] = &[
    "collaborationspawn_agent",
    "collaborationwait_agent",
    "grep_files",
    "list_dir",
    "read_file",
    "update_plan",
    "view_image",
    "web_search",
];

fn parse(payload: &Value) -> Parsed {
    let tool = text(payload, &["tool_name"]).unwrap_or_default();
    // A shell command that is really a patch gets no event after it, so the patch's stands in.
    let call = || {
        let id = text(payload, &["parent_tool_use_id", "tool_use_id"]).unwrap_or(tool);
        // The paths and the command of a call on another machine say nothing about this one.
        if payload["tool_target_is_remote"] == true {
            return ToolCall::new(id, tool, &Value::Null, Vec::new());
        }
        let patch = text(&payload["tool_input"], &["command"]).filter(|_| tool == "apply_patch");
        ToolCall::new(id, tool, &payload["tool_input"], patch.map(patch::paths).unwrap_or_default())
    };
    let mut id = owned(payload, &["tool_use_id"]);
    let kind = match text(payload, &["hook_event_name"]).ok_or("hook_event_name")? {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        // The call is only being judged: it does not run, and no event follows it.
        "PreToolUse" if payload["review_only"] == true => return Ok(None),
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
        "Interrupt" => Kind::Interrupt,
        "SessionEnd" => Kind::SessionEnd,
        _ => return Ok(None),
    };
    Event::from_common_fields(payload, id, kind)
}

fn testify(Inquiry { transcript, id, is_edit }: Inquiry) -> Testimony {
    let (mut said, mut has_seen_output) = (Testimony::default(), false);
    for row in rows_with(transcript, &[id, "turn_aborted", "_call_output"]) {
        let (time, payload) = (nanoseconds(&row["timestamp"]), &row["payload"]);
        match payload["type"].as_str().unwrap_or_default() {
            "item_completed" if payload["item"]["id"] == id => {
                let completed = payload["completed_at_ms"].as_i64();
                said.ended = completed.and_then(|millis| millis.checked_mul(1_000_000)).or(time);
                said.is_denied = payload["item"]["status"] == "declined";
            }
            // A command runs on after this. An edit is over, or never ran.
            "turn_aborted" if is_edit => said.ended = time,
            // A call that another hook has vetoed leaves only this, which names no call.
            "function_call_output" | "custom_tool_call_output" if !has_seen_output => {
                has_seen_output = true;
                if payload.to_string().contains("blocked by PreToolUse hook") {
                    said.ended = time;
                }
            }
            _ => {}
        }
        if said.is_final() {
            break;
        }
    }
    said
}

fn has_messages(session: &str, rows: &[Value]) -> Option<bool> {
    (rows.first()?["payload"]["id"] == session).then_some(true)
}

fn resume(id: &str, folder: &Path, copy: Option<&Path>) -> Resumption {
    let file = folder.join(format!("rollout-{}-{id}.jsonl", clock::now().format("%FT%H-%M-%S")));
    // Unless told, Codex works in the folder that the transcript names: the original.
    let here = if copy.is_some() { "--cd . " } else { "" };
    Resumption { file, arguments: format!("{here}resume {id}") }
}
