//! A file that a turn moved in from elsewhere is never left in neither place.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::disk::RelPath;
use crate::project::{Project, is_repository_name};
use crate::text::some_of;
use crate::tree::{Area, State};
use crate::turn::effects::{Changes, MovedIn};
use crate::turn::unit::{Case, Change, Way};

#[derive(Default)]
pub struct Arrivals {
    /// Each with the path outside the project that it came from, and where it can go back to.
    from_outside: BTreeMap<RelPath, RelPath>,
    /// They came from a place that is not held, and have replaced a file.
    only_copies: BTreeSet<RelPath>,
    /// They came from such a place, and stand in nobody's way.
    pub spared: Vec<RelPath>,
}

impl Arrivals {
    /// Takes the files out of `changes` that have nowhere to go back to, and stand in nobody's way.
    pub fn take(
        project: &Project,
        changes: &mut Changes,
        moved_in: &MovedIn,
        is_forced: bool,
    ) -> Self {
        let all: Vec<_> = changes.overall().collect();
        let (mut by_content, mut by_name) = (HashMap::new(), HashMap::new());
        for (origin, Change { before, after, .. }) in
            all.iter().filter(|(path, _)| path.is_outside())
        {
            if *after == State::Absent && !before.is_folder() {
                by_content.extend(before.content().map(|id| (id, origin)));
                by_name.insert(origin.name(), origin);
            }
        }
        // These have been moved on inside the project.
        let is_gone = |path: &RelPath| !changes.by_path.contains_key(path);
        let moved_on: HashSet<_> =
            moved_in.iter().filter(|(path, _)| is_gone(path)).map(|(_, id)| id).collect();

        let comes_back: HashSet<_> = all
            .iter()
            .filter(|(path, _)| !path.is_outside())
            .filter_map(|(_, change)| change.before.content())
            .collect();
        let mut arrivals = Self::default();
        for (path, Change { before, after, area, .. }) in &all {
            let Some(content) = after.content().filter(|_| *area != Area::Git) else { continue };
            let has_moved_in_part = || moved_in.keys().any(|part| part.is_within(path));
            let is_moved_in = moved_in.contains_key(path)
                || *before == State::Absent
                    && changes.wholes.contains_key(path)
                    && has_moved_in_part()
                || *before == State::Absent && moved_on.contains(&content);
            let as_it_came = moved_in.get(path).and_then(|id| by_content.get(id));
            let namesake =
                by_name.get(path.name()).filter(|_| is_moved_in || *before == State::Absent);
            match by_content.get(&content).or(as_it_came).or(namesake) {
                Some(&origin) => drop(arrivals.from_outside.insert(path.clone(), origin.clone())),
                None if !is_moved_in || is_forced || comes_back.contains(&content) => {}
                None if *before == State::Absent => arrivals.spared.push(path.clone()),
                None => arrivals.only_copies.extend([path.clone()]),
            }
        }
        let only_copies = moved_in.iter().filter(|(_, id)| {
            !is_forced && !by_content.contains_key(id) && !comes_back.contains(id)
        });
        let repositories: BTreeSet<_> = only_copies
            .filter_map(|(part, _)| {
                part.ancestors().find(|folder| is_repository_name(folder.name()))
            })
            .collect();
        for folder in repositories {
            changes.by_path.retain(|path, _| !path.is_within(&folder));
            changes.wholes.retain(|root, _| !root.is_within(&folder));
            arrivals.spared.push(folder);
        }
        if !arrivals.spared.is_empty() {
            let paths = some_of(&arrivals.spared);
            project.warn(format!(
                "moved from a place that is not held, and left as the only copy: {paths}"
            ));
        }
        arrivals.spared.iter().for_each(|path| drop(changes.by_path.remove(path)));
        arrivals
    }

    pub fn guard(&self, cases: &mut [Case]) {
        for Case { root, way, .. } in cases {
            let Way::Open(route) = way else { continue };
            route.came_from = self.from_outside.get(root).cloned();
            if self.only_copies.contains(root) {
                route.obstacle = Some(
                    "it was moved here from a place that is not held, and is the only copy"
                        .to_owned(),
                );
            }
        }
    }
}
