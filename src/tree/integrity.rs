//! Whether everything that a checkpoint needs is still stored.

use std::collections::{HashMap, HashSet};

use super::size_limits::SizeCheck;
use super::state::{Id, State};
use super::{Checkpoint, Objects};

/// Tells which checkpoints can be given back in full.
pub struct IntegrityCheck<'a> {
    objects: &'a Objects,
    intact: &'a HashSet<Id>,
    trees: HashMap<Id, bool>,
    sizes: SizeCheck,
    /// What could not be read, and has been neither purged nor given up on.
    pub missing: HashSet<Id>,
}

impl<'a> IntegrityCheck<'a> {
    pub fn new(objects: &'a Objects, intact: &'a HashSet<Id>) -> Self {
        Self {
            objects,
            intact,
            trees: HashMap::new(),
            sizes: SizeCheck::default(),
            missing: HashSet::new(),
        }
    }

    pub fn is_whole(&mut self, checkpoint: Checkpoint) -> bool {
        let mut is_whole = true;
        for tree in checkpoint.trees() {
            is_whole &= self.sizes.check(self.objects, tree).is_ok() && self.is_whole_tree(tree);
        }
        for id in checkpoint.overlays() {
            let Ok(overlay) = self.objects.read_overlay(id) else {
                self.miss(id);
                is_whole = false;
                continue;
            };
            overlay.values().for_each(|state| is_whole &= self.holds(state));
        }
        is_whole
    }

    fn is_whole_tree(&mut self, id: Id) -> bool {
        if let Some(&known) = self.trees.get(&id) {
            return known;
        }
        let Ok(entries) = self.objects.tree(id) else {
            self.miss(id);
            return false;
        };
        let mut is_whole = true;
        for entry in entries.iter() {
            is_whole &= entry.tree.is_none_or(|id| self.is_whole_tree(id));
            is_whole &= self.holds(&entry.state);
        }
        self.trees.insert(id, is_whole);
        is_whole
    }

    fn holds(&mut self, state: &State) -> bool {
        let is_gone = |id: &Id| !self.intact.contains(id) && !self.objects.purged.contains(id);
        state.content().filter(is_gone).inspect(|&id| self.miss(id)).is_none()
    }

    fn miss(&mut self, id: Id) {
        if !self.objects.lost.contains(&id) {
            self.missing.insert(id);
        }
    }
}
