//! Where there are too many files, the largest folders lose their place, and what stands beside them stays.

use std::cmp::Reverse;

use super::listing::{Node, Role};
use crate::disk::{RelPath, Stat};
use crate::project::Project;
use crate::project::guard::Skip;
use crate::tree::scope::max_data_files;
use crate::tree::state::{Stamp, State};

/// The folder is not entered again until its own stat moves.
pub fn give_up(folder: &mut Node, stat: &Stat) {
    folder.set(
        State::Skipped { why: Skip::OverBudget, stamp: Some(Stamp::lasting(stat)) },
        Some(stat.into()),
    );
}

pub fn shed_beyond_limit(project: &Project, path: &RelPath, folder: &mut Node) {
    let excess = weight(folder).saturating_sub(max_data_files());
    if excess > 0 {
        shed(project, path, folder, excess);
    }
}

/// The names below it that compete for room. Repositories and buckets have their own.
fn weight(folder: &Node) -> usize {
    match folder.role {
        Role::Way => {
            folder.children.iter().filter(|child| is_in_play(folder, child)).map(weight).sum()
        }
        _ => folder.names(),
    }
}

fn is_in_play(folder: &Node, child: &Node) -> bool {
    folder.role != Role::Way || matches!(child.role, Role::Way | Role::Data)
}

/// Drops at least `excess` names, from subfolders if those have enough. A database goes whole.
fn shed(project: &Project, path: &RelPath, folder: &mut Node, mut excess: usize) {
    let in_play = folder.children.iter().enumerate().filter(|(_, child)| is_in_play(folder, child));
    let mut weights: Vec<_> = in_play.map(|(at, child)| (weight(child), at)).collect();
    let is_database = folder.engine().is_some();
    if folder.role != Role::Way
        && (is_database || weights.iter().map(|(weight, _)| weight).sum::<usize>() < excess)
    {
        let stat = project.dir_for(path).and_then(|top| top.stat_path(path));
        return stat.ok().flatten().iter().for_each(|stat| give_up(folder, stat));
    }
    weights.sort_by_key(|&(weight, _)| Reverse(weight));
    for (before, at) in weights {
        if excess > 0 && before > 0 {
            let child = &mut folder.children[at];
            shed(project, &path.join(&child.name), child, excess);
            excess = excess.saturating_sub(before - weight(child));
        }
    }
}
