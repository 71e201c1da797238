//! Choosing which data is held, and reading what of that is not stored yet.

use std::io;

use rayon::prelude::*;

use super::item::Item;
use super::listing::{Listing, Node, Role};
use crate::clock;
use crate::disk::{Dir, RelPath, database};
use crate::project::guard::Skip;
use crate::project::{Project, stores};
use crate::tree::Objects;
use crate::tree::scope::{DataLimits, max_data_files};
use crate::tree::state::State;

/// Opening a file takes about as long as reading this much of one.
const COST_OF_A_FILE: u64 = 8 << 10;

/// Items that are to be read, and the folders that they are in.
pub struct Due<'n, 'a> {
    folders: Vec<RelPath>,
    items: Vec<Item<'n, 'a>>,
    /// Whether there is more, for which there was no time.
    pub has_rest: bool,
}

/// Marks what is not to be held. Returns as much of what is to be read as `allowance` covers.
pub fn choose<'n, 'a>(
    project: &Project,
    listing: &'n mut Listing<'a>,
    limits: DataLimits,
    mut allowance: u64,
) -> Due<'n, 'a> {
    let mut due = Due { folders: Vec::new(), items: Vec::new(), has_rest: false };
    gather(&mut listing.top, RelPath::ROOT, &mut due);
    gather(&mut listing.around, RelPath::ROOT.marked_outside(), &mut due);
    let total = due.items.iter().fold(0, |total: u64, item| total.saturating_add(item.size));
    if total > limits.budget || due.items.len() > max_data_files() {
        // Git's refs come before its objects: they can name what is lost, even if that is not held.
        let rank = |role| match role {
            Role::Git => 0,
            Role::GitObjects | Role::Opaque => 1,
            _ => 2,
        };
        due.items.sort_by_key(|item| (rank(item.main.role), item.size));
    }
    let (mut budget, mut files) = (limits.budget, max_data_files());
    due.items.retain_mut(|item| {
        if item.main.role == Role::Data
            && limits.max_file_size.is_some_and(|most| item.largest > most)
        {
            return item.leave_out(project, &due.folders, Skip::ExceedsSizeLimit);
        }
        if item.size > budget || files == 0 {
            return item.leave_out(project, &due.folders, Skip::OverBudget);
        }
        (budget, files) = (budget - item.size, files - 1);
        item.unread.is_some()
    });

    due.items.sort_by_key(|item| item.unread);
    let mut room = if due.items.is_empty() { 0 } else { stores::room(project.root()) };
    due.items.retain_mut(|item| {
        let unread = item.unread.unwrap_or(0);
        if unread > room {
            return item.leave_out(project, &due.folders, Skip::OverBudget);
        }
        room -= unread;
        let Some(left) = allowance.checked_sub(unread.saturating_add(COST_OF_A_FILE)) else {
            due.has_rest = true;
            return item.leave_out(project, &due.folders, Skip::NotYetSaved);
        };
        allowance = left;
        true
    });
    due
}

impl Due<'_, '_> {
    pub fn size(&self) -> u64 {
        self.items.iter().filter_map(|item| item.unread).sum()
    }

    /// What it does not get to by the project's deadline is put off.
    pub fn read(&mut self, project: &Project, objects: &Objects) -> io::Result<()> {
        let Self { folders, items, has_rest } = self;
        let started = clock::earliest_on_disk(project.root());
        let read = |open: &mut Option<(usize, Dir)>, item: &mut Item| {
            if project.is_late() {
                item.leave_out(project, folders, Skip::NotYetSaved);
                return Ok(true);
            }
            let folder = &folders[item.folder];
            if open.as_ref().is_none_or(|(folder, _)| *folder != item.folder) {
                *open = project
                    .dir_for(folder)?
                    .descend(folder)
                    .ok()
                    .flatten()
                    .map(|dir| (item.folder, dir));
            }
            match open {
                Some((_, dir)) => item.read(project, objects, dir, folder, started)?,
                None => item.main.set(State::Absent, None),
            }
            io::Result::Ok(false)
        };
        // Neighbours compress better side by side.
        items.sort_by_key(|item| item.folder);
        let are_late = items.par_iter_mut().map_init(|| None, read);
        *has_rest |= are_late.try_reduce(|| false, |a, b| Ok(a || b))?;
        Ok(())
    }

    /// Takes none of it for stored, whether it has been read or not.
    pub fn put_off(&mut self, project: &Project) {
        for item in &mut self.items {
            item.forget(project, &self.folders, Skip::NotYetSaved, |_| true);
        }
        self.has_rest = true;
    }
}

fn gather<'n, 'a>(node: &'n mut Node<'a>, path: RelPath, due: &mut Due<'n, 'a>) {
    let (folder, first, mut folders) = (due.folders.len(), due.items.len(), Vec::new());
    for child in node.children.iter_mut().filter(|child| !child.is_only_listed()) {
        let is_database = child.role == Role::Data && child.engine().is_some();
        if child.size().is_none() && !is_database {
            folders.extend(child.state.is_folder().then_some(child));
            continue;
        }
        let owner = database::owner_of(&child.name).filter(|_| child.role == Role::Log);
        let beside = &mut due.items[first..];
        match owner.and_then(|name| beside.iter_mut().rfind(|item| *item.main.name == *name)) {
            Some(database) => database.add_log(child),
            None => due.items.push(Item::new(folder, child)),
        }
    }
    due.folders.push(path.clone());
    for child in folders {
        let path = path.join(&child.name);
        gather(child, path, due);
    }
}
