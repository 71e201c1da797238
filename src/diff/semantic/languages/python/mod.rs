//! Public is what `__all__` lists or, without one, what has no leading underscore. Annotations are
//! not enforced, so they break no caller.

mod exports;
mod module;
mod package;

use std::iter::successors;

use tree_sitter::Node;

use crate::diff::semantic::code::{Found, Language, children};
use crate::diff::semantic::outline::{Definition, Parameter};
use exports::{Import, is_private, names_in_all};

pub const LANGUAGE: Language = Language {
    hidden: package::hidden,
    ..Language::new(|| tree_sitter_python::LANGUAGE.into(), QUERY, rules)
};

// An attribute takes the node of its `__init__`, because nothing inside a function is listed.
const QUERY: &str = r#"; needs @
(decorated_definition
  (function_definition name: (_) @name body: (_) @body) @inner) @definition.function
(decorated_definition (class_definition name: (_) @name body: (_) @body) @inner) @definition.type

; needs def
(function_definition name: (_) @name body: (_) @body) @definition.function

; needs class
(class_definition name: (_) @name body: (_) @body) @definition.type

; needs type
(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)])
  right: (_) @body) @definition.type

(assignment left: (identifier) @name right: (_) @body) @definition.constant
(assignment left: (identifier) @name !right) @definition.constant
(assignment left: (pattern_list (identifier) @name) right: (_) @body) @definition.constant

; needs __init__
(function_definition name: (_) @method (#eq? @method "__init__")
  body: (block (expression_statement (assignment
    left: (attribute object: (_) @self (#eq? @self "self") attribute: (_) @name)
    right: (_) @body)))) @definition.field

; needs import
(import_from_statement name: (dotted_name) @name @definition.import)
(aliased_import alias: (_) @name) @definition.import
"#;

fn rules(found: &Found, mut definition: Definition) -> Option<Definition> {
    if found.parent.is_some_and(|parent| parent.kind != "type") {
        return None;
    }
    let node = found.capture("inner").unwrap_or(found.node);
    let is_exported = if found.parent.is_none() { is_in_all(found) } else { None };
    definition.is_public &= is_exported.unwrap_or_else(|| {
        !is_private(found.name) && !is_test(found, node) && !is_in_script(found)
    });
    match (definition.kind.as_str(), found.parent) {
        ("function", _) => describe_function(found, node, &mut definition),
        ("type", _) => definition.bases = count_bases(found, node),
        ("import", _) => {
            is_exported.unwrap_or(true).then_some(())?;
            definition.is_public &= is_exported.is_some()
                || Import::new(found.node, found.source).is_re_export(found.path);
        }
        ("field", parent) => {
            parent?;
            definition.signature = found.name.to_owned();
        }
        ("constant", Some(class)) => {
            let is_record =
                ["dataclass", "NamedTuple"].iter().any(|it| class.signature.contains(it));
            definition.kind = "field".to_owned();
            definition.is_required = is_record
                && definition.body.is_none()
                && !found.field(node, "type").contains("ClassVar");
        }
        // Each name in it is reported for itself.
        ("constant", None) if found.name == "__all__" => return None,
        _ => {}
    }
    Some(definition)
}

/// Less those that give a class no members.
fn count_bases(found: &Found, class: Node) -> usize {
    let gives_members = |base: &Node| {
        let name = found.text(*base).split('[').next().and_then(|it| it.rsplit('.').next());
        base.kind() != "keyword_argument" && !matches!(name, Some("object" | "Generic" | "ABC"))
    };
    let bases = class.child_by_field_name("superclasses").map(children).unwrap_or_default();
    bases.into_iter().filter(gives_members).count()
}

fn describe_function(found: &Found, function: Node, definition: &mut Definition) {
    let decorators = children(found.node).into_iter().filter(|it| it.kind() == "decorator");
    let decorators: Vec<String> = decorators.map(|it| found.normalised(it)).collect();
    let has = |suffix: &str| decorators.iter().any(|it| it.ends_with(suffix));
    if has("property") || has(".setter") || has(".deleter") {
        definition.kind = "field".to_owned();
        let accessor = [".setter", ".deleter"].into_iter().find(|it| has(it));
        definition.contract = accessor.unwrap_or_default().to_owned();
        return;
    }
    let mut parameters = parameters(found, function);
    if found.parent.is_some() {
        definition.kind = "method".to_owned();
        if !has("staticmethod") && parameters.first().is_some_and(|it| !it.is_variadic) {
            parameters.remove(0);
        }
    }
    definition.parameters = Some(parameters);
    if has("overload") {
        // It only annotates the implementation, which is what callers reach.
        definition.is_public = false;
        definition.contract = "overload".to_owned();
    } else if found.text(function).starts_with("async") {
        definition.contract = "async".to_owned();
    }
}

fn parameters(found: &Found, function: Node) -> Vec<Parameter> {
    let (mut list, mut is_positional) = (Vec::<Parameter>::new(), true);
    for node in function.child_by_field_name("parameters").map(children).unwrap_or_default() {
        let name = match node.kind() {
            "typed_parameter" => node.named_child(0),
            _ => node.child_by_field_name("name"),
        };
        let name = name.unwrap_or(node);
        match name.kind() {
            "positional_separator" => list.iter_mut().for_each(|it| it.keyword.clear()),
            "keyword_separator" => is_positional = false,
            kind @ ("list_splat_pattern" | "dictionary_splat_pattern") => {
                list.push(Parameter {
                    is_positional: kind == "list_splat_pattern",
                    is_optional: true,
                    is_variadic: true,
                    ..Parameter::default()
                });
                is_positional = false;
            }
            _ => list.push(Parameter {
                keyword: found.text(name).to_owned(),
                is_positional,
                is_optional: node.child_by_field_name("value").is_some(),
                ..Parameter::default()
            }),
        }
    }
    list
}

/// What pytest or unittest would collect.
fn is_test(found: &Found, node: Node) -> bool {
    match node.kind() {
        "function_definition" => found.parent.is_none() && found.name.starts_with("test_"),
        "class_definition" => {
            found.name.starts_with("Test") && found.text(node).contains("def test")
                || found.field(node, "superclasses").contains("TestCase")
        }
        _ => false,
    }
}

/// Under `if __name__ == "__main__"`, which an import does not run.
fn is_in_script(found: &Found) -> bool {
    found.parent.is_none()
        && successors(found.node.parent(), Node::parent)
            .any(|it| found.field(it, "condition").starts_with("__name__=="))
}

/// None if the module has no `__all__`.
fn is_in_all(found: &Found) -> Option<bool> {
    Some(found.of_file(|it| names_in_all(it.root, it.source))?.as_ref()?.contains(found.name))
}
