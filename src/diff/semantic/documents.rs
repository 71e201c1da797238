//! Outlines of documents and data: headings, and key paths. All of them are public.

use pulldown_cmark::{Event, Options, Tag, TagEnd};
use serde_json::{Map, Value};
use yaml_rust2::parser::{Event as Yaml, Parser as YamlParser};

use super::fallback::Fallback;
use super::outline::Definition;

const MAX_DEFINITIONS: usize = 10_000;
const MAX_DEPTH: usize = 100;

type Outliner = fn(&str) -> Result<Vec<Definition>, Fallback>;

pub fn for_extension(extension: &str) -> Option<Outliner> {
    Some(match extension {
        "md" | "markdown" => headings,
        "json" | "jsonc" => json,
        "toml" => |text| keys(&toml::from_str(text).map_err(|_| Fallback::Unparsed)?),
        "yaml" | "yml" => yaml,
        _ => return None,
    })
}

fn definition(kind: &str, name: String, body: &str) -> Definition {
    let (kind, body) = (kind.to_owned(), Some(blake3::hash(body.as_bytes())));
    Definition {
        signature: name.clone(),
        name,
        kind,
        body,
        is_public: true,
        ..Definition::default()
    }
}

fn bounded(definitions: Vec<Definition>) -> Result<Vec<Definition>, Fallback> {
    Some(definitions).filter(|it| it.len() <= MAX_DEFINITIONS).ok_or(Fallback::TooComplex)
}

/// A heading's body is the words up to the next one, however they are wrapped.
fn headings(text: &str) -> Result<Vec<Definition>, Fallback> {
    let (mut found, mut title) = (Vec::new(), String::new());
    let parser = pulldown_cmark::Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(words) | Event::Code(words) => title.push_str(&words),
            Event::End(TagEnd::Heading(_)) => found.push((title.clone(), range)),
            _ => {}
        }
    }
    let ends = found.iter().skip(1).map(|(_, next)| next.start).chain([text.len()]);
    let sections = found.iter().zip(ends).map(|((title, range), end)| {
        let words: Vec<_> =
            text.get(range.end..end).unwrap_or_default().split_whitespace().collect();
        definition("heading", title.clone(), &words.join(" "))
    });
    bounded(sections.collect())
}

fn json(text: &str) -> Result<Vec<Definition>, Fallback> {
    // Settings files have comments and trailing commas, whatever their extension.
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    keys(&parsed.map_err(|_| Fallback::Unparsed)?.value.map(Value::from).unwrap_or_default())
}

/// A list is one value: its items have no names to be known by.
fn keys(top: &Value) -> Result<Vec<Definition>, Fallback> {
    if top.is_array() {
        return Err(Fallback::Unsupported);
    }
    let (mut found, mut pending) = (Vec::new(), vec![(String::new(), top)]);
    while let Some((prefix, table)) = pending.pop() {
        for (key, value) in table.as_object().into_iter().flatten() {
            let name = format!("{prefix}{key}");
            let mut leaf = if value.is_object() { Value::Null } else { value.clone() };
            leaf.sort_all_objects();
            pending.push((format!("{name}."), value));
            found.push(definition("key", name, &leaf.to_string()));
        }
    }
    bounded(found)
}

/// From events, because a loader copies every alias out, and a few lines of those fill any memory.
fn yaml(text: &str) -> Result<Vec<Definition>, Fallback> {
    let mut parser = YamlParser::new_from_str(text);
    // The collections that are open: whether each is a mapping, and what it has so far.
    let (mut open, mut all): (Vec<(bool, Vec<Value>)>, _) = (Vec::new(), Vec::new());
    loop {
        let value = match parser.next_token().map_err(|_| Fallback::Unparsed)?.0 {
            Yaml::StreamEnd => return bounded(all),
            Yaml::Scalar(text, ..) => text.into(),
            Yaml::Alias(anchor) => anchor.into(),
            _ if open.len() > MAX_DEPTH => return Err(Fallback::TooComplex),
            start @ (Yaml::MappingStart(..) | Yaml::SequenceStart(..)) => {
                open.push((matches!(start, Yaml::MappingStart(..)), Vec::new()));
                continue;
            }
            Yaml::MappingEnd | Yaml::SequenceEnd => match open.pop() {
                Some((true, items)) => mapping(items),
                list => list.unwrap_or_default().1.into(),
            },
            _ => continue,
        };
        match open.last_mut() {
            Some((_, items)) => items.push(value),
            None => all.extend(keys(&value)?),
        }
    }
}

fn mapping(keys_and_values: Vec<Value>) -> Value {
    let (mut items, mut map) = (keys_and_values.into_iter(), Map::new());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        map.insert(key.as_str().map_or_else(|| key.to_string(), str::to_owned), value);
    }
    map.into()
}
