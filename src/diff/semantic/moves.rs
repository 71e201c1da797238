//! A definition that gives way to an import of its name has moved, and its users still find it.

use std::collections::{HashMap, HashSet};

use super::outline::Definition;

/// Afterwards the outlines hold only the imports that are exported or stand for what moved.
pub fn follow(old: &mut Vec<Definition>, new: &mut Vec<Definition>) {
    let is_listed = |it: &Definition| !is_import(it) || it.is_public;
    old.retain(is_listed);
    stand_in(new, old);
    new.retain(is_listed);
    stand_in(old, new);
}

fn is_import(definition: &Definition) -> bool {
    definition.kind == "import"
}

/// What is behind an import is out of sight, so it is taken to be what the other side defines.
fn stand_in(importing: &mut [Definition], defining: &mut Vec<Definition>) {
    let mut defined: HashMap<_, _> =
        defining.iter().filter(|it| !is_import(it)).map(|it| (it.name.as_str(), it)).collect();
    for own in importing.iter().filter(|it| !is_import(it)) {
        defined.remove(own.name.as_str());
    }
    let mut moved = HashSet::new();
    for import in importing.iter_mut().filter(|it| is_import(it)) {
        if let Some(definition) = defined.get(import.name.as_str()) {
            import.is_public |= definition.is_public;
            import.signature = "imported".to_owned();
            import.parameters.clone_from(&definition.parameters);
            import.contract.clone_from(&definition.contract);
            import.bases = definition.bases;
            moved.insert(import.name.as_str());
        }
    }
    defining.retain(|it| it.name.split_once('.').is_none_or(|(outer, _)| !moved.contains(outer)));
}
