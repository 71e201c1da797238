//! A language is a query and a few rules, in a file of its own.

mod c;
mod go;
mod java;
mod javascript;
mod python;
mod rust;
mod typescript;

use super::code::Language;

pub fn for_extension(extension: &str) -> Option<Language> {
    Some(match extension {
        "c" | "h" => c::LANGUAGE,
        "go" => go::LANGUAGE,
        "java" => java::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" => javascript::LANGUAGE,
        "py" | "pyi" => python::LANGUAGE,
        "rs" => rust::LANGUAGE,
        "ts" | "mts" | "cts" => typescript::LANGUAGE,
        "tsx" => Language {
            grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
            ..typescript::LANGUAGE
        },
        _ => return None,
    })
}
