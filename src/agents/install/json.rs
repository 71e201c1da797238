//! Hooks and the MCP server in JSON settings, which may have comments.

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::edit::Edit;
use crate::hosts::{ServerFormat, Settings};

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

/// What every version has called, and the user may have adapted: `ckpt hook HOST`.
pub fn call(settings: &Settings) -> String {
    let words: Vec<_> = settings.command.split([' ', ';']).take(3).collect();
    words.join(" ")
}

/// Whether `init` wrote this handler: it is the call, and then only what hides a failure. Anything else
/// that calls ckpt is the user's own.
fn is_ours(handler: &CstNode, settings: &Settings) -> bool {
    let hides_failure = |word: &str| {
        matches!(word, "" | "||" | "true" | "exit" | "0")
            || word.starts_with("2>") && word.contains("/dev/null")
    };
    let command = command_of(handler);
    command
        .strip_prefix(&call(settings))
        .is_some_and(|rest| !rest.is_empty() && rest.split([' ', ';']).all(hides_failure))
}

pub fn add_hooks(file: Option<&str>, settings: &Settings) -> Edit<String> {
    let new = if settings.is_flat { "{\n  \"version\": 1\n}\n" } else { "{}\n" };
    add_to(file.or(Some(new)), "hooks", |hooks| {
        for &event in settings.events.iter().chain(settings.optional_events) {
            let entries = hooks.array_value_or_create(event);
            let entries = entries.ok_or_else(|| format!("`hooks.{event}` is not a list"))?;
            // One that the user has adapted, say with a full path, is not doubled.
            let present = calling_ckpt(&entries, settings);
            let (command, timeout) = (settings.command, (settings.timeout)(event));
            if present.is_empty() && settings.is_flat {
                entries.append(json!({ "command": command, "timeout": timeout }));
            } else if present.is_empty() {
                let handler = json!({ "type": "command", "command": command, "timeout": timeout });
                entries.append(json!({ "hooks": [handler] }));
            }
            let ours = calling_ckpt(&entries, settings)
                .into_iter()
                .filter(|handler| is_ours(handler, settings));
            for handler in ours.filter_map(|handler| handler.as_object()) {
                handler.get("command").inspect(|old| old.set_value(command.into()));
                for name in (settings.variables)(event) {
                    let given = handler.object_value_or_create("env");
                    if let Some(given) = given.filter(|given| given.get(name).is_none()) {
                        given.append(name, format!("${{{name}:-}}").into());
                    }
                }
            }
        }
        Ok(())
    })
}

pub fn has_needed_hooks(text: &str, settings: &Settings) -> Edit<bool> {
    // What keeps hooks from being added is worth a report, even if they are there.
    add_hooks(Some(text), settings)?;
    let root = parse(text)?;
    let hooks = root.object_value().and_then(|top| top.object_value("hooks"));
    Ok(settings.events.iter().all(|event| {
        let entries = hooks.as_ref().and_then(|hooks| hooks.array_value(event));
        entries.is_some_and(|entries| !calling_ckpt(&entries, settings).is_empty())
    }))
}

pub fn remove_hooks(text: &str, settings: &Settings) -> Edit<Option<String>> {
    let rest = remove_from(text, "hooks", |hooks| {
        for event in hooks.properties() {
            let Some(entries) = event.array_value() else { continue };
            for entry in entries.elements() {
                let (ours, others): (Vec<_>, Vec<_>) =
                    handlers(&entry).into_iter().partition(|handler| is_ours(handler, settings));
                if ours.is_empty() || !others.is_empty() {
                    ours.into_iter().for_each(CstNode::remove);
                    continue;
                }
                entry.remove();
                if is_bare(&entries) {
                    event.clone().remove();
                }
            }
        }
    })?;
    let is_only_version = |rest: &str| rest != text && without_spaces(rest) == r#"{"version":1}"#;
    Ok(rest.filter(|rest| !is_only_version(rest)))
}

/// The handlers of one event that call ckpt.
fn calling_ckpt(entries: &CstArray, settings: &Settings) -> Vec<CstNode> {
    let (all, call) =
        (entries.elements().into_iter().flat_map(|entry| handlers(&entry)), call(settings));
    all.filter(|handler| command_of(handler).contains(&call)).collect()
}

/// An entry is a group of handlers, or else is one itself.
fn handlers(entry: &CstNode) -> Vec<CstNode> {
    let group = entry.as_object().and_then(|entry| entry.array_value("hooks"));
    group.map_or_else(|| vec![entry.clone()], |group| group.elements())
}

fn command_of(handler: &CstNode) -> String {
    let handler = handler.to_serde_value().unwrap_or_default();
    handler["command"].as_str().unwrap_or_default().to_owned()
}

fn server(format: ServerFormat) -> (&'static str, jsonc_parser::cst::CstInputValue) {
    match format {
        ServerFormat::Typed => ("mcp", json!({ "type": "local", "command": ["ckpt", "mcp"] })),
        _ => ("mcpServers", json!({ "command": "ckpt", "args": ["mcp"] })),
    }
}

pub fn add_server(file: Option<&str>, format: ServerFormat) -> Edit<String> {
    let (key, entry) = server(format);
    add_to(file, key, |servers| {
        if servers.get("ckpt").is_none() {
            servers.append("ckpt", entry);
        }
        Ok(())
    })
}

/// An entry that differs from ckpt's own is the user's, and stays.
pub fn remove_server(text: &str, format: ServerFormat) -> Edit<Option<String>> {
    let (key, entry) = server(format);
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
    matches!(without_spaces(&node.to_string()).as_str(), "{}" | "[]")
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
