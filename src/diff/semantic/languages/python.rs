use crate::diff::semantic::code::Language;

pub const LANGUAGE: Language = Language {
    grammar: || tree_sitter_python::LANGUAGE.into(),
    query: "",
    rules: |_, definition| Some(definition),
};
