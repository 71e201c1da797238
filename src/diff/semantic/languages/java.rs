//! Java: public means `public` or `protected`, or a member of an interface.

use tree_sitter::Node;

use crate::diff::semantic::code::{Found, Language, children};
use crate::diff::semantic::outline::{Definition, Parameter};

pub const LANGUAGE: Language = Language::new(|| tree_sitter_java::LANGUAGE.into(), QUERY, rules);

/// Fields and enum constants are captured as methods, so that an anonymous class is part of the value.
const QUERY: &str = "
(class_declaration name: (_) @name body: (_) @body) @definition.type
(interface_declaration name: (_) @name body: (_) @body) @definition.type
(enum_declaration name: (_) @name body: (_) @body) @definition.type
(record_declaration name: (_) @name body: (_) @body) @definition.type
(annotation_type_declaration name: (_) @name body: (_) @body) @definition.type
(method_declaration name: (_) @name body: (_)? @body) @definition.method
(constructor_declaration name: (_) @name body: (_) @body) @definition.method
(annotation_type_element_declaration name: (_) @name value: (_)? @body) @definition.method
(enum_constant name: (_) @name) @body @definition.method
(field_declaration (variable_declarator name: (_) @name value: (_)? @body)) @definition.method
(constant_declaration (variable_declarator name: (_) @name value: (_)? @body)) @definition.method
";

const TEST_ANNOTATIONS: [&str; 4] = ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"];

fn rules(found: &Found, mut definition: Definition) -> Option<Definition> {
    if found.node.kind() == "enum_constant" {
        let (kind, signature) = ("constant".to_owned(), found.name.to_owned());
        return Some(Definition { kind, signature, ..definition });
    }
    let (node, name) = (found.node, found.capture("name")?);
    let is_field = matches!(node.kind(), "field_declaration" | "constant_declaration");
    let keywords = modifiers(node);
    let has = |keyword| keywords.iter().any(|it| it.kind() == keyword);
    let is_in_interface =
        matches!(node.parent()?.kind(), "interface_body" | "annotation_type_body");
    let is_visible = has("public") || has("protected") || is_in_interface && !has("private");
    let body = found.capture("body");
    let holds_tests = definition.kind == "type"
        && body.is_some_and(|body| children(body).into_iter().any(|it| is_test(found, it)));
    definition.is_public &= is_visible && !holds_tests;
    definition.is_required =
        !is_field && definition.kind == "method" && body.is_none() && !has("native");

    let list = node.child_by_field_name("parameters").map(children);
    definition.parameters = list.as_ref().map(|list| parameters(found, list));
    let mut contract = vec![found.field(node, "type_parameters"), found.field(node, "type")];
    contract.push(found.field(name.parent()?, "dimensions"));
    contract.extend((has("static") && !is_field).then(|| "static".to_owned()));
    let throws = children(node).into_iter().filter(|it| it.kind() == "throws").flat_map(children);
    let mut throws: Vec<_> = throws.map(|it| found.normalised(it)).collect();
    throws.sort();
    contract.extend(throws);
    if node.kind() == "record_declaration" {
        // Each component is also an accessor.
        contract.extend(list.iter().flatten().map(|it| found.field(*it, "name")));
    }
    if is_field {
        let is_static = has("static") || is_in_interface;
        let is_constant = is_in_interface || is_static && has("final");
        definition.kind = if is_constant { "constant" } else { "field" }.to_owned();
        contract.extend(is_static.then(|| "static".to_owned()));
        let mut words: Vec<_> = keywords.iter().map(|it| found.normalised(*it)).collect();
        words.extend([found.field(node, "type"), found.name.to_owned()]);
        definition.signature = words.join(" ");
    }
    definition.contract = contract.join(" ");
    Some(definition)
}

fn parameters(found: &Found, list: &[Node]) -> Vec<Parameter> {
    let parameter = |node: &Node| {
        let written = children(*node).into_iter().find(|it| it.kind() != "modifiers");
        let type_name = written.map(|it| found.normalised(it)).unwrap_or_default();
        Parameter {
            type_name: type_name + &found.field(*node, "dimensions"),
            is_positional: true,
            is_variadic: node.kind() == "spread_parameter",
            ..Parameter::default()
        }
    };
    list.iter().filter(|it| it.kind() != "receiver_parameter").map(parameter).collect()
}

/// Keywords and annotations.
fn modifiers(node: Node) -> Vec<Node> {
    let list = node.child(0).filter(|it| it.kind() == "modifiers");
    list.map(|it| it.children(&mut it.walk()).collect()).unwrap_or_default()
}

fn is_test(found: &Found, member: Node) -> bool {
    modifiers(member).into_iter().any(|it| {
        found.field(it, "name").rsplit('.').next().is_some_and(|it| TEST_ANNOTATIONS.contains(&it))
    })
}
