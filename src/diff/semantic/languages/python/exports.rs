//! Which of a module's names are meant for those who import it.

use std::collections::HashSet;
use std::iter::successors;

use tree_sitter::Node;

use crate::disk::RelPath;

pub fn is_private(name: &str) -> bool {
    name.starts_with('_') && !(name.starts_with("__") && name.ends_with("__"))
}

/// None if the module has no `__all__`.
pub fn names_in_all(root: Node, source: &str) -> Option<HashSet<String>> {
    let statement = |(start, all): (usize, &str)| {
        let name = root.descendant_for_byte_range(start, start + all.len())?;
        successors(Some(name), Node::parent)
            .take_while(|it| it.start_byte() == start)
            .find(|it| it.kind() == "expression_statement")
    };
    let statements: Vec<_> = source.match_indices("__all__").filter_map(statement).collect();
    let names = statements.iter().flat_map(|it| source[it.byte_range()].split(['"', '\'']));
    (!statements.is_empty()).then(|| names.map(str::to_owned).collect())
}

/// One name of a `from module import name as alias`.
pub struct Import<'a> {
    /// As written, with its leading dots. Empty in a plain `import`.
    pub module: &'a str,
    pub name: &'a str,
    pub alias: Option<&'a str>,
}

impl<'a> Import<'a> {
    pub fn new(node: Node, source: &'a str) -> Self {
        let field = |of: Node, field| Some(&source[of.child_by_field_name(field)?.byte_range()]);
        Self {
            module: node.parent().and_then(|it| field(it, "module_name")).unwrap_or_default(),
            name: field(node, "name").unwrap_or(&source[node.byte_range()]),
            alias: field(node, "alias"),
        }
    }

    /// For a `file` without `__all__`. `a as a` is the typing convention, and the older one is that
    /// an `__init__.py` offers what it takes from its own package.
    pub fn is_re_export(&self, file: &RelPath) -> bool {
        let package = self.module.split('.').next().unwrap_or_default().as_bytes();
        let is_own = self.module.starts_with('.') || file.names().any(|it| it == package);
        self.alias == Some(self.name) || is_own && file.name().starts_with(b"__init__.")
    }
}
