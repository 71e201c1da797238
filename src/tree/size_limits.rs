//! Refusing a stored tree that is too deep or too large to walk.
//!
//! Trees share subtrees, so a few small ones can spell more paths than memory holds, or a deeper
//! one than the stack does. A scan stores nothing near these limits: such a tree is damaged.

use std::collections::HashMap;
use std::io;

use super::objects::damaged;
use super::{Id, Objects};
use crate::disk::RelPath;

const MAX_DEPTH: usize = 256;
const MAX_PATHS: usize = 1 << 22;
/// A comparison of fewer names than this is over before it can do harm.
const FEW_NAMES: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
struct TreeSize {
    depth: usize,
    paths: usize,
}

/// Holds trees to the limits, and measures each only once.
#[derive(Default)]
pub struct SizeCheck(HashMap<Id, TreeSize>);

impl SizeCheck {
    /// Fails unless `root` is safe to walk. A tree that cannot be read is left for the walk to find.
    pub fn check(&mut self, objects: &Objects, root: Id) -> io::Result<()> {
        self.measure(objects, root, MAX_DEPTH).map(drop).ok_or_else(|| damaged(root))
    }

    fn measure(&mut self, objects: &Objects, id: Id, levels_left: usize) -> Option<TreeSize> {
        if let Some(&known) = self.0.get(&id) {
            return (known.depth <= levels_left).then_some(known);
        }
        let entries = objects.tree(id).unwrap_or_default();
        let mut size = TreeSize { depth: 0, paths: entries.len() };
        for tree in entries.iter().filter_map(|entry| entry.tree) {
            let below = self.measure(objects, tree, levels_left.checked_sub(1)?)?;
            size.depth = size.depth.max(below.depth + 1);
            size.paths = size.paths.saturating_add(below.paths);
        }
        (size.paths <= MAX_PATHS).then(|| *self.0.entry(id).or_insert(size))
    }
}

/// Watches over a comparison. Most read a small part of their trees, so only one that goes far has
/// them measured.
pub struct ComparisonLimit<'a> {
    objects: &'a Objects,
    unmeasured: [Option<Id>; 2],
    names: usize,
}

impl<'a> ComparisonLimit<'a> {
    pub fn new(objects: &'a Objects, roots: [Option<Id>; 2]) -> Self {
        Self { objects, unmeasured: roots, names: 0 }
    }

    pub fn enter(&mut self, folder: &RelPath, names: usize) -> io::Result<()> {
        self.names += names;
        if self.names <= FEW_NAMES && folder.names().count() <= MAX_DEPTH {
            return Ok(());
        }
        let mut sizes = SizeCheck::default();
        let mut roots = self.unmeasured.iter_mut().filter_map(Option::take);
        roots.try_for_each(|root| sizes.check(self.objects, root))
    }
}
