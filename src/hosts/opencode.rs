//! OpenCode, as ckpt's plugin forwards it: `input` and `output` are a callback's arguments.

use serde_json::Value;

use super::event::{Event, Kind, Parsed, Reply, Then, ToolCall, owned, text};
use super::host::{Hooks, Host, Layout, Moment, ServerFormat, Setup, Shell};
use super::patch;

pub const HOST: Host = Host {
    name: "opencode",
    project: Layout {
        signs: &["opencode.json", "opencode.jsonc", ".opencode"],
        instructions: &["AGENTS.md"],
        fallback: Some("CLAUDE.md"),
        skills: Some(".opencode/skills"),
        servers: &["opencode.jsonc", "opencode.json"],
        hooks: Some(".opencode/plugins"),
        ..Layout::EMPTY
    },
    user: Layout {
        signs: &[".config/opencode"],
        instructions: &[".config/opencode/AGENTS.md"],
        fallback: Some(".claude/CLAUDE.md"),
        skills: Some(".config/opencode/skills"),
        servers: &[".config/opencode/opencode.jsonc", ".config/opencode/opencode.json"],
        hooks: Some(".config/opencode/plugins"),
        ..Layout::EMPTY
    },
    moved_by: Some(("XDG_CONFIG_HOME", ".config")),
    server_format: ServerFormat::Typed,
    hooks: Some(Hooks {
        takes_context: Some(Moment::Prompt),
        shows_message_at_stop: true,
        shell: &[Shell::Marked("OPENCODE")],
        ..Hooks::plain(PLUGIN, parse, word)
    }),
};

const PLUGIN: Setup = Setup::OwnFiles {
    names: &["ckpt"],
    extension: ".js",
    text: include_str!("opencode-plugin.js"),
};

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: &[&str] = &[
    "glob",
    "grep",
    "list",
    "lsp",
    "question",
    "read",
    "skill",
    "task",
    "todoread",
    "todowrite",
    "webfetch",
    "websearch",
];
const EDITS: &[&str] = &["edit", "multiedit", "write"];

fn parse(payload: &Value) -> Parsed {
    let (input, output) = (&payload["input"], &payload["output"]);
    let tool = text(input, &["tool"]).unwrap_or_default();
    let call = |arguments: &Value| {
        let path = owned(arguments, &["filePath"]).filter(|_| EDITS.contains(&tool));
        let paths = text(arguments, &["patchText"]).map_or(Vec::from_iter(path), patch::paths);
        ToolCall::new(text(input, &["callID"]).unwrap_or(tool), tool, arguments, paths)
    };
    let kind = match text(payload, &["hook_event_name"]).ok_or("hook_event_name")? {
        _ if READ_ONLY.contains(&tool) => return Ok(None),
        "session.created" => match owned(&input["info"], &["parentID"]) {
            parent @ Some(_) => Kind::Subagent { parent },
            None => return Ok(None),
        },
        "chat.message" => {
            let parts = output["parts"].as_array().into_iter().flatten();
            let mut typed = parts.filter(|part| part["synthetic"] != true);
            let text = typed.find_map(|part| owned(part, &["text"])).unwrap_or_default();
            Kind::Prompt { text, transcript: None }
        }
        "tool.execute.before" => Kind::BeforeTool { call: call(&output["args"]), transcript: None },
        "tool.execute.after" => Kind::AfterTool { call: call(&input["args"]), then: Then::Done },
        "session.idle" => Kind::Stop { tasks: None },
        _ => return Ok(None),
    };
    Ok(Some(Event {
        session: owned(input, &["sessionID"]).ok_or("input.sessionID")?,
        agent: None,
        cwd: owned(payload, &["cwd"]),
        id: owned(input, &["callID"]).or_else(|| owned(&output["message"], &["id"])),
        kind,
    }))
}

/// The plugin knows from the event what the text is for.
fn word(reply: Reply) -> Option<String> {
    match reply {
        Reply::News { context, message } => context.or(message),
        Reply::Deny { reason } => Some(reason.to_owned()),
        _ => None,
    }
}
