//! The folder that a repository has for another worktree than the project's: its `HEAD`, its index and its log.
//!
//! What happens in there is that worktree's own work. All that a turn here can do is to add it, move it or remove it.

use std::io;

use bstr::ByteSlice;

use super::change::Whole;
use super::kind::{Kind, Spot, Step, Survey};
use super::present::Present;
use super::repository::Repository;
use super::way::{Case, Deed, Route, Way};
use crate::disk::RelPath;
use crate::project::Project;
use crate::project::git_files::{HEAD, WORKTREES};
use crate::project::gone::as_it_was_resolved;
use crate::tree::{Area, Checkpoint, Delta, FolderKind, State, View};
use crate::turn::git::{GitAccount, GitFolder, Layout, lacking};
use crate::turn::store::Reader;

/// The file that says where its working tree is.
const POINTER: &str = "gitdir";
/// Without one of these, git cannot use it.
const VITAL: [&str; 3] = [HEAD, "commondir", POINTER];

pub struct Worktree;

impl Kind for Worktree {
    fn name(&self) -> Option<&'static str> {
        Some("worktree")
    }

    fn root_of(&self, Spot { views, delta, around }: &Spot) -> io::Result<Option<RelPath>> {
        let Some((repository, FolderKind::Git)) = around else { return Ok(None) };
        let all = repository.join(WORKTREES);
        let Some(folder) =
            delta.path.ancestors().chain([delta.path.clone()]).find(|step| step.parent() == all)
        else {
            return Ok(None);
        };
        // Where all of the repository comes or goes, that includes this.
        let stays =
            views.iter().all(|view| view.state(repository).is_ok_and(|state| state.is_folder()));
        Ok((stays && Layout::of(views, repository)?.linked.as_ref() != Some(&folder))
            .then_some(folder))
    }

    fn is_folder(&self) -> bool {
        true
    }

    fn meaning(
        &self,
        [old, new]: [View; 2],
        folder: &RelPath,
        mut files: Vec<Delta>,
    ) -> io::Result<Vec<Delta>> {
        let stays = old.state(folder)?.is_folder() && new.state(folder)?.is_folder();
        files.retain(|delta| {
            let is_vital = VITAL.iter().any(|name| delta.path == folder.join(name));
            match delta.path == *folder {
                true => delta.before == State::Absent || delta.after == State::Absent,
                false => {
                    stays
                        && is_vital
                        && (delta.after.size() == 0 || delta.path.name() == POINTER.as_bytes())
                }
            }
        });
        Ok(files)
    }

    fn account(
        &self,
        _: [View; 2],
        folder: &RelPath,
        changes: &[Delta],
    ) -> io::Result<Option<GitAccount>> {
        let what = format!("worktree {}", folder.name().as_bstr());
        Ok(changes.first().map(|delta| {
            GitAccount::of_whole(&what, delta.before != State::Absent && delta.after.size() == 0)
        }))
    }

    fn way_back(&self, survey: &mut Survey, folder: &RelPath, whole: &Whole) -> io::Result<()> {
        let Some((_, change)) = survey.take(whole).pop().filter(|_| !survey.joins_outer(folder))
        else {
            return Ok(());
        };
        let [then, now] = [whole.stretch.from, survey.present.now]
            .map(|end| GitFolder { view: survey.store.objects.view(end), path: folder.clone() });
        let way = match change.before {
            State::Absent => way_to_remove(survey, &now)?,
            _ if now.state(POINTER)?.size() > 0 && now.read(POINTER)? != then.read(POINTER)? => {
                // Two working trees must never share one of these.
                let link = link_of(survey.store.project, &then)?;
                link.iter().for_each(|link| drop(survey.changes.remove(link)));
                let why = "another worktree has its name, or it was moved; if so, `git worktree move` takes that back";
                let route =
                    Route { is_refill: true, bar: Some(why.to_owned()), ..Route::default() };
                survey.cases.push(Case {
                    parts: Vec::from_iter(link),
                    ..Case::new(folder, Area::Git, route)
                });
                return Ok(());
            }
            _ => return bringing_back(&then, &now).map(|cases| survey.cases.extend(cases)),
        };
        survey.cases.push(Case::new(folder, Area::Git, way));
        Ok(())
    }

    fn way_to(
        &self,
        store: &Reader,
        present: &mut Present,
        folder: &RelPath,
        _: Area,
        source: Checkpoint,
    ) -> io::Result<Vec<Case>> {
        let [then, now] = [source, present.now]
            .map(|end| GitFolder { view: store.objects.view(end), path: folder.clone() });
        bringing_back(&then, &now)
    }

    fn steps(
        &self,
        store: &Reader,
        folder: &RelPath,
        all: &[Delta],
        delta: &Delta,
    ) -> Vec<(Step, Delta)> {
        Repository.steps(store, folder, all, delta)
    }

    fn is_in_reserved_place(&self) -> bool {
        true
    }
}

/// What `now` lacks of it, with the objects that git has dropped since nothing referred to them.
fn bringing_back(then: &GitFolder, now: &GitFolder) -> io::Result<Vec<Case>> {
    if VITAL.iter().all(|name| now.state(name).is_ok_and(|state| state.size() > 0)) {
        return Ok(vec![Case::new(&now.path, Area::Git, Way::Arrived)]);
    }
    let mut cases = Case::bringing_back(then.view, &then.path)?;
    if let Some(Case { way: Way::Open(route), .. }) = cases.first_mut() {
        route.writes.retain(|path, _| now.view.state(path).is_ok_and(|state| state.size() == 0));
        let [then, now] =
            [then, now].map(|own| GitFolder { view: own.view, path: own.path.parent().parent() });
        route.writes.extend(lacking(&then, &now)?.into_iter().filter(|(_, state)| state.is_held()));
    }
    Ok(cases)
}

/// An undo leaves a worktree alone, since another agent may be at work there. A redo of its removal does not.
fn way_to_remove(survey: &Survey, now: &GitFolder) -> io::Result<Way> {
    let link =
        link_of(survey.store.project, now)?.and_then(|link| survey.changes.get(&link)?.first());
    if now.view.state(&now.path)? == State::Absent
        || link.is_none_or(|change| change.before != State::Absent)
    {
        return Ok(Way::Arrived);
    }
    let deed = Deed::new("a new worktree", false);
    Ok(Route::removal(now.view, &now.path)?
        .map_or_else(Way::NeverHeld, |writes| Route { writes, deed, ..Route::default() }.into()))
}

/// The `.git` file at the top of its working tree.
fn link_of(project: &Project, folder: &GitFolder) -> io::Result<Option<RelPath>> {
    let named =
        project.absolute_of(&folder.path).join(folder.read(POINTER)?.trim_ascii().to_path_lossy());
    let link = as_it_was_resolved(&named);
    let inside = link.strip_prefix(project.root()).ok().and_then(RelPath::from_path);
    Ok(inside.or_else(|| Some(project.below_top(&link)?.marked_outside())))
}
