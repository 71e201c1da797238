use crate::diff::semantic::code::Language;

pub const LANGUAGE: Language = Language {
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    query: "",
    rules: |_, definition| Some(definition),
};
