//! How far a tree reaches.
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
struct Extent {
    depth: usize,
    paths: usize,
}

/// The trees that have been measured, each once.
#[derive(Default)]
pub struct Extents(HashMap<Id, Extent>);

impl Extents {
    /// Fails unless `root` is safe to walk. A tree that cannot be read is left for the walk to find.
    pub fn check(&mut self, objects: &Objects, root: Id) -> io::Result<()> {
        self.measure(objects, root, MAX_DEPTH).map(drop).ok_or_else(|| damaged(root))
    }

    fn measure(&mut self, objects: &Objects, id: Id, levels_left: usize) -> Option<Extent> {
        if let Some(&known) = self.0.get(&id) {
            return (known.depth <= levels_left).then_some(known);
        }
        let entries = objects.tree(id).unwrap_or_default();
        let mut extent = Extent { depth: 0, paths: entries.len() };
        for tree in entries.iter().filter_map(|entry| entry.tree) {
            let below = self.measure(objects, tree, levels_left.checked_sub(1)?)?;
            extent.depth = extent.depth.max(below.depth + 1);
            extent.paths = extent.paths.saturating_add(below.paths);
        }
        (extent.paths <= MAX_PATHS).then(|| *self.0.entry(id).or_insert(extent))
    }
}

/// Watches over a comparison. Most read a small part of their trees, so only one that goes far has
/// them measured.
pub struct Walk<'a> {
    objects: &'a Objects,
    unmeasured: [Option<Id>; 2],
    names: usize,
}

impl<'a> Walk<'a> {
    pub fn new(objects: &'a Objects, roots: [Option<Id>; 2]) -> Self {
        Self { objects, unmeasured: roots, names: 0 }
    }

    pub fn enter(&mut self, folder: &RelPath, names: usize) -> io::Result<()> {
        self.names += names;
        if self.names <= FEW_NAMES && folder.names().count() <= MAX_DEPTH {
            return Ok(());
        }
        let mut extents = Extents::default();
        let mut roots = self.unmeasured.iter_mut().filter_map(Option::take);
        roots.try_for_each(|root| extents.check(self.objects, root))
    }
}
