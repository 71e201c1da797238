//! A name in a private module, such as `_impl.py`, is public only if a public module passes it on.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Instant;

use super::exports::is_private;
use super::module::Module;
use crate::diff::semantic::code::Names;
use crate::diff::semantic::neighbours::Neighbours;
use crate::disk::{Kind, RelPath};

const INIT: &str = "__init__.py";

/// Those of `names` that the package's users cannot reach. A name about which there is any doubt,
/// because a neighbour cannot be read or time is up, is not among them.
pub fn hidden<'a>(
    file: &RelPath,
    names: Names<'a>,
    neighbours: Neighbours,
    deadline: Instant,
) -> Names<'a> {
    let is_package = |folder: &RelPath| neighbours.has(&folder.join(INIT)).unwrap_or(false);
    let top = file.ancestors().find(is_package).unwrap_or_else(|| file.parent());
    let mut package =
        Package { top, neighbours, deadline, mentions: HashMap::new(), modules: HashMap::new() };
    if package.is_public(file) {
        return Names::new();
    }
    names.into_iter().filter(|name| package.offers(file, name) == Some(false)).collect()
}

struct Package<'a> {
    /// The outermost folder with an `__init__.py`.
    top: RelPath,
    neighbours: Neighbours<'a>,
    deadline: Instant,
    /// For a file, the neighbours that have its module's name in them, and their text.
    mentions: HashMap<RelPath, Rc<[(RelPath, String)]>>,
    modules: HashMap<RelPath, Rc<Module>>,
}

impl Package<'_> {
    fn is_public(&self, file: &RelPath) -> bool {
        !dotted(file).iter().skip(self.top.names().count()).any(|it| is_private(it))
    }

    /// Follows a name through imports and subclasses, until a public module exports it.
    fn offers(&mut self, file: &RelPath, name: &str) -> Option<bool> {
        let (mut pending, mut seen) = (vec![(file.clone(), name.to_owned())], HashSet::new());
        while let Some((file, name)) = pending.pop() {
            if !seen.insert((file.clone(), name.clone())) {
                continue;
            }
            let module = self.module(&file)?;
            if self.is_public(&file) && module.exports(&name) {
                return Some(true);
            }
            let heirs = module.bases.iter().filter(|(_, base)| *base == name);
            pending.extend(heirs.map(|(class, _)| (file.clone(), class.clone())));
            pending.extend(self.importers(&file, &name)?);
        }
        Some(false)
    }

    /// The files that import `name` from `file`, or that module whole, and what they call it.
    fn importers(&mut self, file: &RelPath, name: &str) -> Option<Vec<(RelPath, String)>> {
        let (target, mut found) = (dotted(file), Vec::new());
        let (last, outer) = target.split_last()?;
        let clues = [name, "import *", &format!("import {last}"), &format!("{last} as ")];
        for (other, source) in self.mentions(file, last)?.iter() {
            if !clues.iter().any(|clue| source.contains(clue)) {
                continue;
            }
            for import in &self.module(other)?.imports {
                let is_from = |module| refers_to(&import.module, other, module);
                if import.name == "*" && is_from(&target) {
                    found.push((other.clone(), name.to_owned()));
                } else if import.name == name && is_from(&target)
                    || import.name == *last && is_from(outer)
                {
                    found.push((other.clone(), import.alias.clone()));
                }
            }
        }
        Some(found)
    }

    /// To read a large package whole would take too long, so this looks at the modules and
    /// subpackages of the folders that hold `file`.
    fn mentions(&mut self, file: &RelPath, word: &str) -> Option<Rc<[(RelPath, String)]>> {
        if !self.mentions.contains_key(file) {
            let mut found = Vec::new();
            for folder in file.ancestors().filter(|it| it.is_within(&self.top)) {
                for (name, kind) in self.neighbours.list(&folder).ok()? {
                    let other = match kind {
                        Kind::Folder => folder.join(name).join(INIT),
                        _ if name.ends_with(b".py") => folder.join(name),
                        _ => continue,
                    };
                    let source = self.source(&other)?;
                    found.extend(source.contains(word).then_some((other, source)));
                }
            }
            self.mentions.insert(file.clone(), found.into());
        }
        self.mentions.get(file).cloned()
    }

    fn module(&mut self, file: &RelPath) -> Option<Rc<Module>> {
        if !self.modules.contains_key(file) {
            let module = Module::parse(file, &self.source(file)?, self.deadline)?;
            self.modules.insert(file.clone(), module.into());
        }
        self.modules.get(file).cloned().filter(|_| Instant::now() < self.deadline)
    }

    fn source(&self, file: &RelPath) -> Option<String> {
        self.neighbours.text(file).ok().filter(|_| Instant::now() < self.deadline)
    }
}

/// `src/a/b.py` and `src/a/b/__init__.py` are both `src`, `a`, `b`.
fn dotted(file: &RelPath) -> Vec<String> {
    let file = file.to_string();
    let stem = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
    stem.split('/').filter(|it| *it != "__init__").map(str::to_owned).collect()
}

/// Whether `from written import …` in `importer` means `module`.
fn refers_to(written: &str, importer: &RelPath, module: &[String]) -> bool {
    let rest = written.trim_start_matches('.');
    let parts = rest.split_terminator('.').map(str::to_owned);
    match written.len() - rest.len() {
        // The project's root may lie above the folder that imports start from, or below it.
        0 => parts.rev().zip(module.iter().rev()).all(|(a, b)| a == *b),
        dots => {
            let folder = (0..dots).fold(importer.clone(), |path, _| path.parent());
            dotted(&folder.join(INIT)).into_iter().chain(parts).eq(module.iter().cloned())
        }
    }
}
