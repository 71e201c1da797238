//! The MCP server in Codex's `config.toml`.

use toml_edit::DocumentMut;

use super::block::HASH;
use super::edit::Edit;

// The table goes in as text, because writing a parsed document back would change its line ends.
const SERVER: &str = "[mcp_servers.ckpt]\ncommand = \"ckpt\"\nargs = [\"mcp\"]\n";

pub fn add_server(file: Option<&str>) -> Edit<String> {
    let text = file.unwrap_or_default();
    if parse(text)?.get("mcp_servers").and_then(|servers| servers.get("ckpt")).is_some() {
        return Ok(text.to_owned());
    }
    let added = HASH.add(file, SERVER)?;
    parse(&added).map_err(|_| "`mcp_servers` is not a table that can be added to")?;
    Ok(added)
}

pub fn remove_server(text: &str) -> Edit<Option<String>> {
    let mut expected = parse(text)?;
    if let Some(servers) = expected.get_mut("mcp_servers").and_then(|it| it.as_table_like_mut()) {
        servers.remove("ckpt");
    }
    let rest = HASH.remove(text, "")?;
    if rest.as_deref() == Some(text) {
        return Ok(rest);
    }
    // Codex writes to this file too, and may have put a table of its own between the marks.
    let settings = |text: &str| ::toml::from_str::<::toml::Table>(text).ok();
    let expected = expected.to_string();
    if settings(rest.as_deref().unwrap_or_default()) == settings(&expected) {
        return Ok(rest);
    }
    let is_mark = |line: &str| [HASH.begin, HASH.end].contains(&line.trim_end());
    Ok(Some(expected.split_inclusive('\n').filter(|line| !is_mark(line)).collect()))
}

fn parse(text: &str) -> Edit<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!("line {}: {}", before.filter(|&byte| byte == b'\n').count() + 1, error.message())
    })
}
