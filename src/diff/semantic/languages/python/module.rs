//! What a neighbouring module does with the names that it imports.

use std::collections::HashSet;
use std::time::Instant;

use super::exports::{Import, is_private, names_in_all};
use crate::diff::semantic::code::{children, parse};
use crate::disk::RelPath;

#[derive(Default)]
pub struct Module {
    pub imports: Vec<Binding>,
    /// Each class, with one of its bases.
    pub bases: Vec<(String, String)>,
    all: Option<HashSet<String>>,
    /// The names that it imports only for its own use.
    borrowed: HashSet<String>,
}

/// `from module import name as alias`. With a star, that is both the name and the alias.
pub struct Binding {
    pub module: String,
    pub name: String,
    pub alias: String,
}

impl Module {
    /// None if it does not parse in time.
    pub fn parse(file: &RelPath, source: &str, deadline: Instant) -> Option<Self> {
        let tree = parse(&tree_sitter_python::LANGUAGE.into(), source, deadline).ok()?;
        let mut module = Self { all: names_in_all(tree.root_node(), source), ..Self::default() };
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            let text = |field| Some(&source[node.child_by_field_name(field)?.byte_range()]);
            match node.kind() {
                "import_from_statement" => {
                    for name in children(node).into_iter().skip(1) {
                        module.bind(&Import::new(name, source), file);
                    }
                }
                "class_definition" => {
                    let (class, bases) = (text("name")?, text("superclasses").unwrap_or_default());
                    let words = bases.split(|c: char| !c.is_alphanumeric() && c != '_');
                    module.bases.extend(words.map(|base| (class.to_owned(), base.to_owned())));
                }
                "function_definition" | "expression_statement" => {}
                _ => pending.extend(children(node)),
            }
        }
        Some(module)
    }

    fn bind(&mut self, import: &Import, file: &RelPath) {
        let [module, name, alias] =
            [import.module, import.name, import.alias.unwrap_or(import.name)].map(str::to_owned);
        if !import.is_re_export(file) {
            self.borrowed.insert(alias.clone());
        }
        self.imports.push(Binding { module, name, alias });
    }

    pub fn exports(&self, name: &str) -> bool {
        match &self.all {
            // A star import often comes with an `__all__` that is computed.
            Some(all) => all.contains(name) || self.imports.iter().any(|it| it.name == "*"),
            None => !is_private(name) && !self.borrowed.contains(name),
        }
    }
}
