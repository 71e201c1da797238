//! Rust: public means a bare `pub`, on the item and all around it, outside test code.

use std::iter::successors;

use tree_sitter::Node;

use crate::diff::semantic::code::{Found, Language, children};
use crate::diff::semantic::outline::{Definition, Parameter};

pub const LANGUAGE: Language = Language::new(|| tree_sitter_rust::LANGUAGE.into(), QUERY, rules);

const QUERY: &str = r#"
(function_item name: (_) @name body: (_) @body) @definition.function
(function_signature_item name: (_) @name) @definition.function
(struct_item name: (_) @name body: (field_declaration_list)? @body) @definition.type
(union_item name: (_) @name body: (_) @body) @definition.type
(enum_item name: (_) @name body: (_) @body) @definition.type
(trait_item name: (_) @name body: (_) @body) @definition.type
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @definition.type
(field_declaration name: (_) @name) @definition.field
(enum_variant name: (_) @name body: (field_declaration_list)? @body) @definition.variant
(const_item name: (_) @name value: (_)? @body) @definition.constant
(static_item name: (_) @name value: (_)? @body) @definition.constant
(mod_item name: (_) @name body: (_)? @body) @definition.module
(impl_item trait: (_) @name body: (_) @body) @definition.impl
(macro_definition name: (_) @name) @body @definition.macro
(use_declaration (visibility_modifier)
  [(identifier) (self) (scoped_identifier) (use_as_clause) (use_wildcard)] @name @definition.export)
(use_list
  [(identifier) (self) (scoped_identifier) (use_as_clause) (use_wildcard)] @name @definition.export)
(attribute (identifier) @attribute (token_tree (identifier) @name @definition.impl)
  (#eq? @attribute "derive"))
"#;

fn rules(found: &Found, mut definition: Definition) -> Option<Definition> {
    let node = found.node;
    if definition.kind == "export" {
        return export(found, definition);
    }
    if found.capture("attribute").is_some() {
        return derived(found, definition);
    }
    // What is defined in a constant's value cannot be named from outside it.
    if found.parent.is_some_and(|parent| parent.kind == "constant") {
        return None;
    }
    let owner = node.parent()?.parent();
    let owner_kind = owner.map_or("", |owner| owner.kind());
    let is_in_trait_impl = found.parent.is_some_and(|parent| parent.kind == "impl");
    let is_visible = match (node.kind(), owner_kind) {
        ("impl_item", _) | (_, "trait_item" | "enum_item" | "enum_variant") => true,
        // The trait promises the rest, whether or not the impl overrides it.
        (kind, _) if is_in_trait_impl => kind == "type_item",
        _ => is_pub(found, node),
    };
    definition.is_public &= is_visible && !is_for_tests(found, node);
    definition.is_required =
        owner_kind == "trait_item" && definition.body.is_none() && node.kind() != "type_item";
    definition.contract = contract(found);
    definition.parameters = node.child_by_field_name("parameters").map(|it| parameters(found, it));

    if let Some(block) = owner.filter(|_| owner_kind == "impl_item" && !is_in_trait_impl) {
        definition.name = member(found, block.child_by_field_name("type")?, found.name);
        definition.is_public &= !is_for_tests(found, block);
    }
    match node.kind() {
        "function_item" | "function_signature_item"
            if matches!(owner_kind, "impl_item" | "trait_item") =>
        {
            definition.kind = "method".to_owned();
        }
        "impl_item" => {
            let name = found.without(found.capture("name")?, is_path_prefix);
            definition.name = member(found, node.child_by_field_name("type")?, &name);
            definition.body = None;
        }
        "mod_item" => definition.body = None,
        "macro_definition" => {
            definition.signature = format!("macro_rules! {}", found.name);
            definition.is_public = attributes(found, node).any(|it| it.starts_with("macro_export"));
        }
        _ => {}
    }
    Some(definition)
}

/// One name that a `use` brings in, however the declaration groups it with others.
fn export(found: &Found, mut definition: Definition) -> Option<Definition> {
    let outwards = || successors(Some(found.node), Node::parent);
    let declaration = outwards().find(|it| it.kind() == "use_declaration")?;
    if !is_pub(found, declaration) {
        return None;
    }
    let groups = outwards().filter(|it| it.kind() == "scoped_use_list");
    let path = groups.fold(found.normalised(found.node), |path, group| {
        format!("{}::{path}", found.field(group, "path"))
    });
    let path = path.trim_end_matches("::self");
    let name = if path.ends_with('*') { path } else { path.rsplit([':', ' ']).next()? };
    definition.name = scoped(found, name);
    definition.signature = format!("pub use {path}");
    definition.is_public &= !is_for_tests(found, declaration);
    Some(definition)
}

/// A derived trait has the name that its `impl` would have, so one can replace the other.
fn derived(found: &Found, mut definition: Definition) -> Option<Definition> {
    if found.node.next_sibling().is_some_and(|next| next.kind() == "::") {
        return None;
    }
    let attribute = found.capture("attribute")?.parent()?.parent()?;
    let item = successors(Some(attribute), Node::next_named_sibling).find(|it| !is_preamble(it))?;
    definition.name = member(found, item.child_by_field_name("name")?, found.name);
    definition.signature = format!("derive({})", found.name);
    Some(definition)
}

fn contract(found: &Found) -> String {
    let node = found.node;
    if node.kind() == "impl_item" {
        return String::new();
    }
    let fields = ["type_parameters", "bounds", "type", "return_type"];
    let mut parts = Vec::from(fields.map(|field| found.field(node, field)));
    parts.push(node.kind().replace("_signature", ""));
    for child in node.children(&mut node.walk()) {
        match child.kind() {
            "where_clause" | "mutable_specifier" | "unsafe" => parts.push(found.normalised(child)),
            "function_modifiers" => parts.push(found.without(child, |it| it.kind() == "const")),
            "ordered_field_declaration_list" => parts.push(tuple_fields(found, child)),
            _ => {}
        }
    }
    parts.extend(attributes(found, node).filter(|it| it == "non_exhaustive"));
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

/// The positions and types of those that are public.
fn tuple_fields(found: &Found, list: Node) -> String {
    let is_public = |field: &Node| {
        found.node.kind() == "enum_variant"
            || field.prev_named_sibling().is_some_and(|it| found.text(it) == "pub")
    };
    list.children_by_field_name("type", &mut list.walk())
        .enumerate()
        .filter(|(_, field)| is_public(field))
        .map(|(at, field)| format!("{at}:{} ", found.normalised(field)))
        .collect()
}

fn parameters(found: &Found, list: Node) -> Vec<Parameter> {
    let parameter = |node: Node| {
        let text = found.normalised(node.child_by_field_name("type").unwrap_or(node));
        let type_name = text.trim_start_matches("mut ").to_owned();
        Parameter { type_name, is_positional: true, ..Parameter::default() }
    };
    children(list).into_iter().filter(|it| !is_preamble(it)).map(parameter).collect()
}

fn scoped(found: &Found, name: &str) -> String {
    found.parent.map_or(name.to_owned(), |parent| format!("{}.{name}", parent.name))
}

fn member(found: &Found, owner: Node, name: &str) -> String {
    let owner = found.without(owner, |it| it.kind() == "type_arguments" || is_path_prefix(it));
    scoped(found, &format!("{owner}.{name}"))
}

fn is_path_prefix(node: Node) -> bool {
    node.kind() == "::" || node.next_sibling().is_some_and(|next| next.kind() == "::")
}

fn is_pub(found: &Found, item: Node) -> bool {
    item.child(0).is_some_and(|first| found.text(first) == "pub")
}

fn is_preamble(node: &Node) -> bool {
    node.is_extra() || node.kind() == "attribute_item"
}

fn attributes(found: &Found, item: Node) -> impl Iterator<Item = String> {
    successors(item.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(is_preamble)
        .filter(|it| !it.is_extra())
        .filter_map(|it| Some(found.normalised(it.named_child(0)?)))
}

fn is_for_tests(found: &Found, item: Node) -> bool {
    attributes(found, item).any(|attribute| {
        let macro_name = attribute.split('(').next().and_then(|path| path.rsplit(':').next());
        matches!(macro_name, Some("test" | "bench"))
            || attribute == "cfg(test)"
            || attribute.starts_with("cfg(all(test,")
    })
}
