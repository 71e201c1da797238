//! C: public means not `static`.

use std::borrow::Cow;
use std::iter::successors;

use tree_sitter::Node;

use crate::diff::semantic::code::{Found, Language, children};
use crate::diff::semantic::outline::{Definition, Parameter};

pub const LANGUAGE: Language = Language {
    prepare: without_cpp_wrapper,
    ..Language::new(|| tree_sitter_c::LANGUAGE.into(), QUERY, rules)
};

/// Where `@name` is a whole declarator, the rules find the name inside it.
const QUERY: &str = "
(function_definition declarator: (_) @name body: (_) @body) @definition.function
(declaration declarator: (init_declarator value: (_) @body) @name) @definition.variable
(declaration declarator: (_) @name) @definition.variable
(type_definition type: (_ body: (_) @body) declarator: (_) @name) @definition.type
(type_definition declarator: (_) @name) @definition.type
(struct_specifier name: (_) @name body: (_) @body) @definition.type
(union_specifier name: (_) @name body: (_) @body) @definition.type
(enum_specifier name: (_) @name body: (_) @body) @definition.type
(field_declaration declarator: (_) @name) @definition.field
(enumerator name: (_) @name value: (_)? @body) @definition.variant
(preproc_def name: (_) @name value: (_)? @body) @definition.macro
(preproc_function_def name: (_) @name value: (_)? @body) @definition.macro
";

/// The grammar cannot parse a brace that opens in one `#ifdef __cplusplus` and closes in another,
/// as that of `extern "C" {` does. A C compiler never sees those lines.
fn without_cpp_wrapper(source: &str) -> Cow<'_, str> {
    let is_directive = |line: &str| line.trim_start().starts_with('#');
    let lines: Vec<_> = source.split_inclusive('\n').collect();
    let sections = lines.chunk_by(|_, next| !is_directive(next)).flat_map(|section| {
        let (first, rest) = section.split_at(1);
        let is_for_cpp = is_directive(first[0])
            && first[0].contains("__cplusplus")
            && first[0].trim_start_matches(['#', ' ', '\t']).starts_with("if");
        let count = |brace| rest.iter().map(|line| line.matches(brace).count()).sum::<usize>();
        if is_for_cpp && count('{') != count('}') { first } else { section }
    });
    sections.copied().collect()
}

fn rules(found: &Found, mut definition: Definition) -> Option<Definition> {
    let node = found.node;
    if definition.kind == "macro" {
        return macro_definition(found, definition);
    }
    if node.kind().ends_with("_specifier") && found.parent.is_some() {
        // The typedef, field or variable around it stands for it, and takes its members.
        let name = found.parent?.name.clone();
        return Some(Definition { name, kind: "declaration".to_owned(), ..definition });
    }
    let declarators: Vec<Node> = successors(found.capture("name"), inner_declarator).collect();
    let (&name, around) = declarators.split_last()?;
    let scope = definition.name.strip_suffix(found.name)?;
    definition.name = format!("{scope}{}", found.text(name));

    let has = |keyword| children(node).into_iter().any(|it| found.text(it) == keyword);
    definition.is_public &= !has("static");
    // In `int (*f)(void)` a pointer is nearest to the name, so `f` is no function.
    let nearest = around.iter().rfind(|it| it.kind() != "parenthesized_declarator");
    let list = nearest.and_then(|it| it.child_by_field_name("parameters"));
    if node.kind() == "declaration" && (list.is_some() || has("extern")) {
        definition.kind = "declaration".to_owned();
    }
    definition.parameters = list.map(|list| parameters(found, list));

    let all: Vec<Node> = node.children_by_field_name("declarator", &mut node.walk()).collect();
    let is_beside = |it: Node| {
        it.kind() == "," && it.parent() == Some(node) || all.contains(&it) && it != declarators[0]
    };
    let is_content = |it: Node| {
        Some(it) == found.capture("body")
            || matches!(it.kind(), "field_declaration_list" | "enumerator_list")
    };
    definition.signature = found.without(node, |it| is_beside(it) || is_content(it));
    definition.contract = found.without(node, |it| {
        is_beside(it)
            || is_content(it)
            || it == name
            || Some(it) == list
            || matches!(it.kind(), "storage_class_specifier" | "attribute_specifier")
            || is_parameter_name(it)
    });
    Some(definition)
}

fn macro_definition(found: &Found, definition: Definition) -> Option<Definition> {
    let value = found.capture("body").map(|it| found.text(it));
    let is_include_guard =
        value.is_none() && found.field(found.node.parent()?, "name") == found.name;
    // The grammar leaves a macro's value as one piece of text.
    let fingerprint = |value: &str| {
        let words = value.split_whitespace().filter(|word| *word != "\\");
        blake3::hash(words.collect::<String>().as_bytes())
    };
    let parameter = |it: Node| Parameter {
        is_positional: true,
        is_variadic: it.kind() == "...",
        ..Parameter::default()
    };
    let parameters = found.node.child_by_field_name("parameters").map(|list| {
        let is_parameter = |it: &Node| matches!(it.kind(), "identifier" | "...");
        list.children(&mut list.walk()).filter(is_parameter).map(parameter).collect()
    });
    let (name, body) = (found.name.to_owned(), value.map(fingerprint));
    (!is_include_guard).then_some(Definition { name, parameters, body, ..definition })
}

fn inner_declarator<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    match node.kind() {
        "parenthesized_declarator" => children(*node).pop(),
        "attributed_declarator" => node.named_child(0),
        _ => node.child_by_field_name("declarator"),
    }
}

fn is_parameter_name(node: Node) -> bool {
    node.kind() == "identifier"
        && successors(Some(node), |it| it.parent().filter(|up| inner_declarator(up) == Some(*it)))
            .any(|it| it.kind() == "parameter_declaration")
}

fn parameters(found: &Found, list: Node) -> Vec<Parameter> {
    let parameter = |node: Node| Parameter {
        type_name: found.without(node, is_parameter_name),
        is_positional: true,
        is_variadic: node.kind() == "variadic_parameter",
        ..Parameter::default()
    };
    children(list).into_iter().map(parameter).filter(|it| it.type_name != "void").collect()
}
