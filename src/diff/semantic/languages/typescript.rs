//! TypeScript and TSX: JavaScript, and types.

use tree_sitter::Node;

use super::javascript::{self, canonical, has, shared_query};
use crate::diff::semantic::code::{Found, Language, children};
use crate::diff::semantic::outline::Definition;

pub const LANGUAGE: Language =
    Language::new(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), QUERY, rules);

const QUERY: &str = concat!(
    shared_query!(),
    "\
; needs class
(public_field_definition name: (_) @name value: (_)? @body) @definition.function

(function_signature name: (_) @name) @definition.function
(property_signature name: (_) @name) @definition.function
(method_signature name: (_) @name) @definition.method

; needs abstract
(abstract_class_declaration name: (_) @name body: (_) @body) @definition.type
(abstract_method_signature name: (_) @name) @definition.method

; needs interface
(interface_declaration name: (_) @name body: (_) @body) @definition.type

; needs type
(type_alias_declaration name: (_) @name value: (_) @body) @definition.type

; needs namespace
(internal_module name: (_) @name body: (_) @body) @definition.module

; needs enum
(enum_declaration name: (_) @name body: (_) @body) @definition.type
(enum_body name: (_) @name @definition.constant)
(enum_assignment name: (_) @name value: (_) @body) @definition.constant
"
);

fn rules(found: &Found, definition: Definition) -> Option<Definition> {
    let (node, mut definition) = (found.node, javascript::rules(found, definition)?);
    match node.kind() {
        "type_alias_declaration" => {
            // The members of an object type are compared one by one.
            if found.capture("body")?.kind() != "object_type" {
                let value = found.field(node, "value").replace('\'', "\"");
                definition.contract += &canonical(&value);
                definition.signature += &format!(" = {}", value.trim_start_matches([' ', '|']));
                definition.body = Some(blake3::hash(definition.contract.as_bytes()));
            }
        }
        "internal_module" => {
            // The `export` and `const` before its members are no part of its own code.
            let mut code = children(found.capture("body")?);
            code.retain(|it| it.kind().ends_with("_statement") && it.kind() != "export_statement");
            let code: String = code.into_iter().map(|it| found.normalised(it)).collect();
            definition.body = Some(blake3::hash(code.as_bytes()));
        }
        "property_signature" | "method_signature" => {
            let list = node.parent()?;
            if list.kind() == "object_type" && list.parent()?.kind() != "type_alias_declaration" {
                return None;
            }
            definition.is_required = list.kind() != "class_body" && !has(node, "?");
        }
        "function_declaration" | "method_definition" => {
            definition.is_public &= !implements_overloads(found);
        }
        _ => definition.is_required = has(node, "abstract") && definition.kind != "type",
    }
    Some(definition)
}

/// Callers see only the overloads, not the signature that implements them.
fn implements_overloads(found: &Found) -> bool {
    let statement = found.node.parent().filter(|it| it.kind() == "export_statement");
    let first = statement.unwrap_or(found.node).prev_named_sibling();
    std::iter::successors(first, Node::prev_named_sibling)
        .find(|it| !it.is_extra())
        .map(|it| it.child_by_field_name("declaration").unwrap_or(it))
        .is_some_and(|it| {
            matches!(it.kind(), "function_signature" | "method_signature")
                && found.field(it, "name") == found.name
        })
}
