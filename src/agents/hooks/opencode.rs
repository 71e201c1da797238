//! OpenCode, as ckpt's plugin forwards it: `input` and `output` are a callback's arguments.

use serde_json::Value;

use super::event::{Event, Kind, Parsed, Then, ToolCall, owned, text};
use super::patch;

/// Any other tool may write. A subagent's own tools are reported one by one.
const READ_ONLY: [&str; 12] = [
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
const EDITS: [&str; 3] = ["edit", "multiedit", "write"];

pub fn parse(payload: &Value) -> Parsed {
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
        client: None,
        cwd: owned(payload, &["cwd"]),
        id: owned(input, &["callID"]).or_else(|| owned(&output["message"], &["id"])),
        kind,
    }))
}
