//! JavaScript, and the rules that TypeScript shares: public means exported.

use std::collections::HashSet;

use tree_sitter::Node;

use crate::diff::semantic::code::{Found, Language, children};
use crate::diff::semantic::outline::{Definition, Parameter};

/// The patterns that all three grammars take. Whatever has a value is captured as a function, so
/// that nothing inside it is listed; `rules` gives it its kind.
macro_rules! shared_query {
    () => {
        r#"
(function_declaration name: (_) @name body: (_) @body) @definition.function
(generator_function_declaration name: (_) @name body: (_) @body) @definition.function

; needs class
(class_declaration name: (_) @name body: (_) @body) @definition.type
(class_body (method_definition name: (_) @name body: (_) @body) @definition.method)
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @definition.type

(variable_declarator name: (identifier) @name value: (_)? @body) @definition.function

; needs default
(export_statement "default" @name value: (class body: (_) @body)) @definition.type
(export_statement "default" @name value: (_) @body) @definition.function

(export_statement "*" source: (_) @name) @definition.export
(namespace_export (_) @name) @definition.export
(export_specifier (_) @name .) @definition.export

; needs class
(assignment_expression left: (member_expression property: (_) @name) @target
  right: (class body: (_) @body)) @definition.type

; needs exports
((assignment_expression left: (member_expression property: (_) @name) @target
  right: (_) @body) @definition.function
  (#match? @target "^(module[.])?exports[.][^.]+$"))
((assignment_expression left: (member_expression property: (_) @name) @target
  right: (_) @body) @definition.function
  (#eq? @target "module.exports") (#not-match? @body "^[{]"))
((assignment_expression left: (_) @target right: (object [
  (shorthand_property_identifier) @name
  (pair key: (_) @name value: (_) @body)
  (method_definition name: (_) @name body: (_) @body)] @definition.function))
  (#eq? @target "module.exports"))

"#
    };
}
pub(super) use shared_query;

pub const LANGUAGE: Language =
    Language::new(|| tree_sitter_javascript::LANGUAGE.into(), QUERY, rules);

const QUERY: &str = concat!(
    shared_query!(),
    "(field_definition property: (_) @name value: (_)? @body) @definition.function"
);

pub fn rules(found: &Found, mut definition: Definition) -> Option<Definition> {
    let node = found.node;
    let value = found.capture("body").filter(|it| is_function(*it));
    let function = value.unwrap_or(node);
    definition.parameters = parameters(found, function);
    if definition.kind == "function" {
        let is_member = found.parent.is_some_and(|it| it.kind == "type");
        definition.kind = match (definition.parameters.is_some(), is_member) {
            (true, true) => "method",
            (true, false) => "function",
            (false, true) => "field",
            (false, false) => "constant",
        }
        .to_owned();
    }
    let result = found.field(function, "return_type");
    if let Some(value) = value {
        let list = value.child_by_field_name("parameters").map(|it| found.normalised(it));
        let list = list.unwrap_or_else(|| format!("({})", found.field(value, "parameter")));
        definition.signature += &format!("{list}{result}");
    }
    let marks = ["static", "get", "set", "async", "*", "?"]
        .map(|mark| if has(node, mark) || has(function, mark) { mark } else { "" });
    let (generics, annotation) =
        (found.field(function, "type_parameters"), found.field(node, "type"));
    definition.contract = format!("{}{generics}{annotation}{result}", marks.concat());
    definition.contract = canonical(&definition.contract);

    if found.parent.is_some_and(|it| it.kind == "type") {
        let is_private = |it: &Node| found.text(*it) == "private";
        let mut modifiers = children(node);
        modifiers.retain(|it| it.kind() == "accessibility_modifier");
        definition.is_public &= !found.name.starts_with('#') && !modifiers.iter().any(is_private);
        return Some(definition);
    }
    if definition.kind == "export" || node.kind() == "export_statement" {
        return export(found, definition);
    }
    match found.capture("target").map(|it| found.text(it)) {
        Some(target) if is_exports(target) => export(found, definition),
        Some(_) => None,
        None => declaration(found, definition),
    }
}

/// An entry of an export list, a default export or an assignment to `exports`.
fn export(found: &Found, mut definition: Definition) -> Option<Definition> {
    let node = found.node;
    let local = match node.kind() {
        "export_specifier" if node.parent()?.parent()?.child_by_field_name("source").is_none() => {
            node.child_by_field_name("name")
        }
        "shorthand_property_identifier" => Some(node),
        _ => found.capture("body"),
    };
    let is_own_name = local.is_some_and(|it| found.text(it) == found.name);
    if is_own_name && found.of_file(Module::of)?.declared.contains(found.name) {
        // Its declaration stands for it.
        return None;
    }
    let name = found.name.trim_matches(['"', '\'']);
    if node.kind() == "export_statement" && has(node, "*") {
        definition.name = format!("* from {name}");
    } else if node.kind() == "assignment_expression" && name == "exports" {
        "default".clone_into(&mut definition.name);
    } else if found.parent.is_none() {
        name.clone_into(&mut definition.name);
    }
    definition.signature = definition.signature.replace('\'', "\"");
    Some(definition)
}

fn declaration(found: &Found, mut definition: Definition) -> Option<Definition> {
    let (mut is_exported, mut outer) = (false, found.node.parent()?);
    loop {
        match outer.kind() {
            "export_statement" if has(outer, "default") => {
                "default".clone_into(&mut definition.name);
                is_exported = true;
            }
            "export_statement" | "ambient_declaration" => is_exported = true,
            "lexical_declaration" | "variable_declaration" | "expression_statement" => {}
            "program" => break,
            _ if found.parent.is_some() => {
                definition.is_public &= is_exported;
                return Some(definition);
            }
            // In a block or a callback, as tests are.
            _ => return None,
        }
        outer = outer.parent()?;
    }
    definition.is_public = is_exported || found.of_file(Module::of)?.exported.contains(found.name);
    Some(definition)
}

/// The names at the top of a file.
#[derive(Default)]
struct Module {
    declared: HashSet<String>,
    /// Apart from their declaration.
    exported: HashSet<String>,
}

impl Module {
    fn of(found: &Found) -> Self {
        let (mut module, mut pending) = (Self::default(), children(found.root));
        while let Some(node) = pending.pop() {
            let field = |name| node.child_by_field_name(name);
            let text = |it: Node| found.text(it).to_owned();
            match node.kind() {
                "export_statement" if field("source").is_some() => {}
                "assignment_expression" if is_exports(&found.field(node, "left")) => {
                    pending.extend(field("right"));
                }
                "pair" => pending.extend(field("value").filter(|it| it.kind() == "identifier")),
                "export_specifier" => module.exported.extend(field("name").map(text)),
                "identifier" | "shorthand_property_identifier" => {
                    module.exported.insert(text(node));
                }
                "export_statement"
                | "export_clause"
                | "object"
                | "expression_statement"
                | "lexical_declaration"
                | "variable_declaration" => pending.extend(children(node)),
                "method_definition" | "function_expression" | "class" => {}
                _ => module.declared.extend(field("name").map(text)),
            }
        }
        module
    }
}

fn parameters(found: &Found, function: Node) -> Option<Vec<Parameter>> {
    let lone = || function.child_by_field_name("parameter").map(|it| vec![it]);
    let list = function.child_by_field_name("parameters").map(children).or_else(lone)?;
    let parameter = |node: Node| Parameter {
        type_name: canonical(&found.field(node, "type")),
        is_positional: true,
        is_optional: matches!(node.kind(), "assignment_pattern" | "optional_parameter")
            || node.child_by_field_name("value").is_some(),
        is_variadic: node.child_by_field_name("pattern").unwrap_or(node).kind() == "rest_pattern",
        ..Parameter::default()
    };
    Some(list.into_iter().map(parameter).collect())
}

/// A type without the choices that a formatter makes.
pub fn canonical(text: &str) -> String {
    let text = text.replace(' ', "").replace('\'', "\"").replace(';', ",");
    text.replace(",}", "}").replace(":|", ":").trim_start_matches('|').to_owned()
}

fn is_exports(target: &str) -> bool {
    target.strip_prefix("module.").unwrap_or(target).split('.').next() == Some("exports")
}

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

pub fn has(node: Node, keyword: &str) -> bool {
    node.children(&mut node.walk()).any(|it| it.kind() == keyword)
}
