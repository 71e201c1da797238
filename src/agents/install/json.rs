//! Hooks and the MCP server in JSON settings, which may have comments.

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::edit::Edit;
use crate::agents::host::Host;
use crate::sys;

const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// An installation from before ckpt asked for this event still protects the project.
const OPTIONAL_EVENT: &str = "SubagentStart";

fn events(host: Host) -> &'static [&'static str] {
    match host {
        Host::Claude => &[
            "UserPromptSubmit",
            "PreToolUse",
            "PostToolUse",
            "PostToolUseFailure",
            "Stop",
            "SessionEnd",
        ],
        Host::Codex => {
            &["UserPromptSubmit", "PreToolUse", "PostToolUse", OPTIONAL_EVENT, "Stop", "SessionEnd"]
        }
        Host::Gemini => &["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"],
        Host::Opencode => &[],
    }
}

fn timeout(host: Host, event: &str) -> u32 {
    match (host, event) {
        (Host::Gemini, _) => 30_000,
        (Host::Codex, "SessionEnd") => 3,
        _ => 30,
    }
}

/// What any shell can run, `cmd` and PowerShell too.
fn call(host: Host) -> String {
    format!("ckpt hook {host}")
}

/// Gemini drops the prompt if a hook's program is missing, so this never fails.
fn call_in_sh(host: Host) -> String {
    format!("{} 2>/dev/null || true", call(host))
}

fn command(host: Host) -> String {
    if sys::HAS_POSIX_SHELL { call_in_sh(host) } else { call(host) }
}

/// Settings are shared between systems, but where there is `sh` the bare call is the user's own.
fn is_ours(handler: &CstNode, host: Host) -> bool {
    [command(host), call_in_sh(host)].contains(&command_of(handler))
}

pub fn add_hooks(file: Option<&str>, host: Host) -> Edit<String> {
    add_hooks_for(file, host, events(host))
}

pub fn has_needed_hooks(text: &str, host: Host) -> Edit<bool> {
    let mut needed = events(host).to_vec();
    needed.retain(|event| *event != OPTIONAL_EVENT);
    Ok(add_hooks_for(Some(text), host, &needed)? == text)
}

fn add_hooks_for(file: Option<&str>, host: Host, events: &[&str]) -> Edit<String> {
    add_to(file, "hooks", |hooks| {
        for &event in events {
            let groups = hooks.array_value_or_create(event);
            let groups = groups.ok_or_else(|| format!("`hooks.{event}` is not a list"))?;
            // One that the user has adapted, say with a full path, is not doubled.
            let call = call(host);
            let mut present = groups.elements().into_iter().filter_map(|it| handlers(&it));
            if !present.any(|it| it.elements().iter().any(|it| command_of(it).contains(&call))) {
                let (command, timeout) = (command(host), timeout(host, event));
                let handler = json!({ "type": "command", "command": command, "timeout": timeout });
                groups.append(json!({ "hooks": [handler] }));
            }
        }
        Ok(())
    })
}

pub fn remove_hooks(text: &str, host: Host) -> Edit<Option<String>> {
    remove_from(text, "hooks", |hooks| {
        for event in hooks.properties() {
            let Some(groups) = event.array_value() else { continue };
            for group in groups.elements() {
                let Some(handlers) = handlers(&group) else { continue };
                let (ours, others): (Vec<_>, Vec<_>) =
                    handlers.elements().into_iter().partition(|it| is_ours(it, host));
                if ours.is_empty() || !others.is_empty() {
                    ours.into_iter().for_each(CstNode::remove);
                    continue;
                }
                group.remove();
                if is_bare(&groups) {
                    event.clone().remove();
                }
            }
        }
    })
}

fn handlers(group: &CstNode) -> Option<CstArray> {
    group.as_object()?.array_value("hooks")
}

fn command_of(handler: &CstNode) -> String {
    let handler = handler.to_serde_value().unwrap_or_default();
    handler["command"].as_str().unwrap_or_default().to_owned()
}

fn server(host: Host) -> (&'static str, jsonc_parser::cst::CstInputValue) {
    match host {
        Host::Opencode => ("mcp", json!({ "type": "local", "command": ["ckpt", "mcp"] })),
        _ => ("mcpServers", json!({ "command": "ckpt", "args": ["mcp"] })),
    }
}

pub fn add_server(file: Option<&str>, host: Host) -> Edit<String> {
    let (key, entry) = server(host);
    add_to(file, key, |servers| {
        if servers.get("ckpt").is_none() {
            servers.append("ckpt", entry);
        }
        Ok(())
    })
}

/// An entry that differs from ckpt's own is the user's, and stays.
pub fn remove_server(text: &str, host: Host) -> Edit<Option<String>> {
    let (key, entry) = server(host);
    let ours = parse("")?;
    ours.set_value(entry);
    remove_from(text, key, |servers| {
        let found = servers.get("ckpt").filter(|it| it.to_serde_value() == ours.to_serde_value());
        found.into_iter().for_each(|entry| entry.remove());
    })
}

pub fn value(text: &str) -> Option<serde_json::Value> {
    parse(text).ok()?.to_serde_value()
}

fn parse(text: &str) -> Edit<CstRootNode> {
    CstRootNode::parse(text, &SYNTAX).map_err(|error| error.to_string())
}

fn add_to(file: Option<&str>, key: &str, add: impl FnOnce(&CstObject) -> Edit<()>) -> Edit<String> {
    let root = parse(file.unwrap_or("{}\n"))?;
    let top = root.object_value_or_create().ok_or("it is not a JSON object")?;
    add(&top.object_value_or_create(key).ok_or_else(|| format!("`{key}` is not an object"))?)?;
    Ok(root.to_string())
}

/// What the removal leaves empty goes too, up to the file itself.
fn remove_from(text: &str, key: &str, remove: impl FnOnce(&CstObject)) -> Edit<Option<String>> {
    let root = parse(text)?;
    if let Some(property) = root.object_value().and_then(|top| top.get(key))
        && let Some(section) = property.object_value()
        && !is_bare(&section)
    {
        remove(&section);
        if is_bare(&section) {
            property.remove();
            return Ok((!is_bare(&root)).then(|| root.to_string()));
        }
    }
    Ok(Some(root.to_string()))
}

/// Holds neither a value nor a comment.
fn is_bare(node: &impl ToString) -> bool {
    matches!(node.to_string().split_whitespace().collect::<String>().as_str(), "{}" | "[]")
}
