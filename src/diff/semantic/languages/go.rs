//! Go: public means a capital letter, on the name and on the type it belongs to.

use std::iter::repeat_n;

use tree_sitter::Node;

use crate::diff::semantic::code::{Found, Language, children};
use crate::diff::semantic::outline::{Definition, Parameter};

pub const LANGUAGE: Language = Language::new(|| tree_sitter_go::LANGUAGE.into(), QUERY, rules);

const QUERY: &str = "
(function_declaration name: (_) @name body: (_)? @body) @definition.function
(method_declaration name: (_) @name body: (_)? @body) @definition.method
(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @definition.type
(type_spec name: (_) @name type: (interface_type) @body) @definition.type
(type_spec name: (_) @name) @definition.type
(type_alias name: (_) @name) @definition.type
(field_declaration name: (_) @name) @definition.field
(field_declaration !name type: (_) @name) @definition.field
(method_elem name: (_) @name) @definition.method
(interface_type (type_elem) @name @definition.interface)
(const_spec (identifier) @name value: (_)? @body) @definition.constant
(var_spec (identifier) @name value: (_)? @body) @definition.variable
";

fn rules(found: &Found, mut definition: Definition) -> Option<Definition> {
    let node = found.node;
    let is_member = matches!(node.kind(), "field_declaration" | "method_elem" | "type_elem");
    // Nothing in a variable's value or in an unnamed type has a name of its own.
    let is_in_place =
        found.parent.map_or(!is_member, |it| it.kind == "type" && it.body.is_some() && is_member);
    if !is_in_place || found.name == "_" {
        return None;
    }
    let parameters = node.child_by_field_name("parameters").map(|it| parameters(found, it));
    definition.is_public &= node.kind() == "type_elem" || is_exported(found.name);
    definition.is_required = matches!(node.kind(), "method_elem" | "type_elem");
    definition.contract = contract(found);
    if let Some(receiver) = node.child_by_field_name("receiver") {
        let receiver = found.field(*children(receiver).first()?, "type");
        definition.name = format!("{}.{}", bare(&receiver), found.name);
        definition.is_public &= is_exported(&receiver);
        definition.contract.extend(receiver.starts_with('*').then_some('*'));
    } else if let Some(parameters) = &parameters {
        definition.is_public &= is_member || !is_test(found.name, parameters);
    }
    Some(Definition { parameters, ..definition })
}

/// `Reader`, of `*io.Reader[T]`.
fn bare(name: &str) -> &str {
    let path = name.split_once('[').map_or(name, |(path, _)| path);
    path.rsplit_once(['.', '*']).map_or(path, |(_, name)| name)
}

fn is_exported(name: &str) -> bool {
    bare(name).starts_with(char::is_uppercase)
}

/// Whether `go test` would run it.
fn is_test(name: &str, parameters: &[Parameter]) -> bool {
    match parameters {
        [] => name.starts_with("Example"),
        [only] => {
            only.type_name.starts_with("*testing.")
                && ["Test", "Benchmark", "Fuzz"].iter().any(|prefix| name.starts_with(prefix))
        }
        _ => false,
    }
}

fn contract(found: &Found) -> String {
    let node = found.node;
    let types = match node.child_by_field_name("result").or(node.child_by_field_name("type")) {
        Some(it) if it.kind() == "parameter_list" => {
            parameters(found, it).into_iter().map(|it| it.type_name).collect::<Vec<_>>().join(",")
        }
        Some(it) if node.kind() == "type_spec" && found.capture("body").is_some() => {
            it.kind().to_owned()
        }
        Some(it) => type_name(found, it),
        None => String::new(),
    };
    format!("{} {} {types}", node.kind(), found.field(node, "type_parameters"))
}

/// Less the parameter names of any function type in it.
fn type_name(found: &Found, node: Node) -> String {
    found.without(node, |it| {
        it.kind() == "identifier"
            && it.parent().is_some_and(|it| it.kind().ends_with("parameter_declaration"))
    })
}

/// `a, b int` is two.
fn parameters(found: &Found, list: Node) -> Vec<Parameter> {
    let group = |node: Node| {
        let parameter = Parameter {
            type_name: type_name(found, node.child_by_field_name("type").unwrap_or(node)),
            is_positional: true,
            is_variadic: node.kind() == "variadic_parameter_declaration",
            ..Parameter::default()
        };
        repeat_n(parameter, node.children_by_field_name("name", &mut node.walk()).count().max(1))
    };
    children(list).into_iter().flat_map(group).collect()
}
