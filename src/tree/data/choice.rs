//! Choosing which data is held, and reading what of that is not stored yet.

use std::io;
use std::time::Instant;

use rayon::prelude::*;

use super::listing::{Node, Role};
use crate::clock;
use crate::disk::{Dir, Kind, RelPath, database};
use crate::project::guard::Skip;
use crate::project::{Project, stores};
use crate::tree::Objects;
use crate::tree::intake::{Intake, Stored};
use crate::tree::scope::{DataLimits, max_data_files};
use crate::tree::state::{Stamp, State};

/// Opening a file takes about as long as reading this much of one.
const COST_OF_A_FILE: u64 = 8 << 10;

/// A file, with its logs if it is a database.
pub struct Item<'n, 'a> {
    folder: usize,
    file: &'n mut Node<'a>,
    logs: Vec<&'n mut Node<'a>>,
    size: u64,
}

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
    top: &'n mut Node<'a>,
    limits: DataLimits,
    mut allowance: u64,
) -> Due<'n, 'a> {
    let mut due = Due { folders: Vec::new(), items: Vec::new(), has_rest: false };
    gather(top, RelPath::ROOT, &mut due);
    let total = due.items.iter().fold(0, |total: u64, item| total.saturating_add(item.size));
    if total > limits.budget || due.items.len() > max_data_files() {
        // Git's refs come before its objects: they can name what is lost, even if that is not held.
        let rank = |role| match role {
            Role::Git => 0,
            Role::GitObjects => 1,
            _ => 2,
        };
        due.items.sort_by_key(|item| (rank(item.file.role), item.size));
    }
    let (mut budget, mut files) = (limits.budget, max_data_files());
    due.items.retain_mut(|item| {
        let is_too_large = limits.max_file_size.is_some_and(|most| item.file.size() > Some(most));
        if item.file.role == Role::Data && is_too_large {
            return item.leave_out(project, &due.folders, Skip::ExceedsSizeLimit);
        }
        if item.size > budget || files == 0 {
            return item.leave_out(project, &due.folders, Skip::OverBudget);
        }
        (budget, files) = (budget - item.size, files - 1);
        !item.is_held()
    });

    due.items.sort_by_key(|item| item.size);
    let mut room = if due.items.is_empty() { 0 } else { stores::room(project.root()) };
    due.items.retain_mut(|item| {
        if item.size > room {
            return item.leave_out(project, &due.folders, Skip::OverBudget);
        }
        room -= item.size;
        let Some(left) = allowance.checked_sub(item.size.saturating_add(COST_OF_A_FILE)) else {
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
        self.items.iter().map(|item| item.size).sum()
    }

    /// What it does not get to by the project's deadline is put off.
    pub fn read(&mut self, project: &Project, objects: &Objects) -> io::Result<()> {
        let Self { folders, items, has_rest } = self;
        let started = clock::earliest_on_disk(project.root());
        let read = |open: &mut Option<(usize, Dir)>, item: &mut Item| {
            if project.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                item.leave_out(project, folders, Skip::NotYetSaved);
                return Ok(true);
            }
            if open.as_ref().is_none_or(|(folder, _)| *folder != item.folder) {
                let dir = project.dir.descend(&folders[item.folder]).ok().flatten();
                *open = dir.map(|dir| (item.folder, dir));
            }
            match open {
                Some((_, dir)) => item.read(objects, dir, &folders[item.folder], started)?,
                None => item.file.set(State::Absent, None),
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
            item.leave_out(project, &self.folders, Skip::NotYetSaved);
        }
        self.has_rest = true;
    }
}

fn gather<'n, 'a>(node: &'n mut Node<'a>, path: RelPath, due: &mut Due<'n, 'a>) {
    let (folder, first, mut folders) = (due.folders.len(), due.items.len(), Vec::new());
    for child in &mut node.children {
        let size = match (child.role, child.size()) {
            (Role::Listed(_), _) => continue,
            (_, Some(size)) => size,
            (_, None) => {
                folders.extend(child.state.is_folder().then_some(child));
                continue;
            }
        };
        let owner = database::owner_of(&child.name).filter(|_| child.role == Role::Log);
        let beside = &mut due.items[first..];
        match owner.and_then(|name| beside.iter_mut().rfind(|item| *item.file.name == *name)) {
            Some(database) => {
                database.size = database.size.saturating_add(size);
                database.logs.push(child);
            }
            None => due.items.push(Item { folder, file: child, logs: Vec::new(), size }),
        }
    }
    due.folders.push(path.clone());
    for child in folders {
        let path = path.join(&child.name);
        gather(child, path, due);
    }
}

impl<'a> Item<'_, 'a> {
    fn nodes(&mut self) -> impl Iterator<Item = &mut Node<'a>> {
        [&mut *self.file].into_iter().chain(self.logs.iter_mut().map(|log| &mut **log))
    }

    fn is_held(&mut self) -> bool {
        self.nodes().all(|node| node.state.is_held())
    }

    /// Returns false, since it is not to be read.
    fn leave_out(&mut self, project: &Project, folders: &[RelPath], why: Skip) -> bool {
        let folder = &folders[self.folder];
        for node in self.nodes() {
            let stat = || project.dir.stat_path(&folder.join(&node.name)).ok().flatten();
            let stamp = node.state.stamp().or(node.stamp).or_else(|| Some(Stamp::from(&stat()?)));
            // With its stamp, the next survey leaves it as it is. It is still read once there is room.
            node.set(State::Skipped { why, stamp }, stamp);
        }
        false
    }

    fn read(
        &mut self,
        objects: &Objects,
        dir: &Dir,
        folder: &RelPath,
        started: i64,
    ) -> io::Result<()> {
        let path = &folder.join(&self.file.name);
        let Some(stat) = dir.stat(path.name()).ok().flatten().filter(|it| it.kind == Kind::File)
        else {
            self.nodes().for_each(|node| node.set(State::Absent, None));
            return Ok(());
        };
        let state = &self.file.state;
        let known = self.file.stamp.filter(|_| state.is_held()).map(|stamp| (stamp, state));
        let logs: Vec<_> = self.logs.iter().map(|log| &*log.name).collect();
        let (file, logs) =
            Intake { objects, dir, path, max_size: u64::MAX, known }.store(stat, &logs)?;
        for (node, Stored { state, stat }) in self.nodes().zip([file].into_iter().chain(logs)) {
            let stat = stat.filter(|stat| state.is_held() && stat.is_settled_at(started));
            node.set(state, stat.as_ref().map(Stamp::from));
        }
        Ok(())
    }
}
