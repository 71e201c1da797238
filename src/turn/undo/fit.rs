//! Making a plan fit the folders as they are: each path needs folders above it, and a folder can
//! go only once it is empty. Where case is ignored, a name also has to be free in every spelling.

use std::collections::HashMap;
use std::io;

use super::plan::{Hindrance, Plan, unreplaceable};
use crate::disk::RelPath;
use crate::tree::{Checkpoint, State};
use crate::turn::store::Reader;

/// `origin` gives the modes of the folders that have to be made again.
pub fn fit(plan: &mut Plan, store: &Reader, origin: Checkpoint) -> io::Result<()> {
    for path in plan.wanted.keys().cloned().collect::<Vec<_>>() {
        if plan.wanted.get(&path).is_some_and(State::is_held)
            && let Some(hindrance) = provide_folders(plan, store, origin, &path)?
        {
            plan.wanted.remove(&path);
            plan.hindered.insert(path, hindrance);
        }
    }
    for (path, state) in plan.wanted.clone().into_iter().rev() {
        if state.is_folder() || !plan.current(store, &path)?.is_folder() {
            continue;
        }
        let may_empty = plan.force && state.is_held();
        match remaining_in(plan, store, &path, may_empty)? {
            Some(remaining) => {
                plan.wanted.extend(remaining.into_iter().map(|path| (path, State::Absent)))
            }
            None if state.is_held() => {
                plan.wanted.remove(&path);
                let why = "a folder with other things in it stands there";
                plan.hindered.insert(path, Hindrance::Conflict(why.into()));
            }
            None => drop(plan.wanted.remove(&path)),
        }
    }
    fit_spellings(plan, store)
}

/// A new path may find its name taken by a twin that stays: `Docs` for `docs`. A folder is used
/// as it is spelled; anything else is a conflict.
fn fit_spellings(plan: &mut Plan, store: &Reader) -> io::Result<()> {
    // Where the content of a folder goes instead; `None` if it has nowhere to go.
    let mut homes: HashMap<RelPath, Option<RelPath>> = HashMap::new();
    for (path, state) in plan.wanted.clone() {
        if !state.is_held() || plan.current(store, &path)? != State::Absent {
            continue;
        }
        plan.wanted.remove(&path);
        let Some(folder) = homes.get(&path.parent()).cloned().unwrap_or(Some(path.parent())) else {
            plan.left_out.insert(path.clone());
            homes.insert(path, None);
            continue;
        };
        let place = folder.join(path.name());
        let taken_by = match place == path || plan.current(store, &place)? == State::Absent {
            true => twin_of(store, &place),
            false => Some(place.clone()),
        };
        if let Some(twin) = taken_by.filter(|twin| plan.wanted.get(twin) != Some(&State::Absent)) {
            let there = plan.current(store, &twin)?;
            if there.is_folder() && state.is_folder() {
                store.project.warn(format!("{path} stays spelled {twin}"));
                homes.insert(path, Some(twin));
                continue;
            }
            if !plan.force || there.is_folder() || unreplaceable(&there).is_some() {
                let why = format!("{twin} stands there, and this disk takes the two for one");
                plan.hindered.insert(path.clone(), Hindrance::Conflict(why));
                homes.insert(path, None);
                continue;
            }
            plan.wanted.insert(twin, State::Absent);
        }
        if place != path {
            homes.insert(path, Some(place.clone()));
        }
        plan.wanted.insert(place, state);
    }
    Ok(())
}

/// Plans the folders that `path` needs above it, or says why it cannot have them.
fn provide_folders(
    plan: &mut Plan,
    store: &Reader,
    origin: Checkpoint,
    path: &RelPath,
) -> io::Result<Option<Hindrance>> {
    for folder in path.ancestors().skip(1) {
        let current = plan.current(store, &folder)?;
        let planned = plan.wanted.get(&folder).unwrap_or(&current);
        match planned {
            State::Folder { .. } => continue,
            State::Absent if current.is_folder() => {
                plan.wanted.remove(&folder);
                continue;
            }
            State::Absent => {}
            _ if let Some(why) = unreplaceable(planned) => {
                return Ok(Some(Hindrance::Unprotected(why)));
            }
            _ if plan.force => {}
            _ => {
                return Ok(Some(Hindrance::Conflict(format!("{folder} is no longer a folder"))));
            }
        }
        let was = Some(store.objects.lookup_with_data(origin, &folder)?).filter(State::is_folder);
        plan.wanted.insert(folder, was.unwrap_or(State::Folder { mode: 0o755 }));
    }
    Ok(None)
}

/// What else would have to be removed for `folder` to be empty; `None` if that may not be done.
/// The disk is asked, because a checkpoint does not list what is reserved.
fn remaining_in(
    plan: &mut Plan,
    store: &Reader,
    folder: &RelPath,
    may_empty: bool,
) -> io::Result<Option<Vec<RelPath>>> {
    let Ok(Some(Ok(listing))) =
        store.project.dir_for(folder)?.descend(folder).map(|dir| dir.map(|dir| dir.list()))
    else {
        return Ok(None);
    };
    let mut remaining = Vec::new();
    for path in listing.into_iter().map(|(name, _)| folder.join(name)) {
        if plan.wanted.get(&path) == Some(&State::Absent) {
            continue;
        }
        if !may_empty || store.project.is_reserved(&path) {
            return Ok(None);
        }
        match plan.current(store, &path)? {
            State::Folder { .. } => match remaining_in(plan, store, &path, true)? {
                Some(inside) => remaining.extend(inside),
                None => return Ok(None),
            },
            state if unreplaceable(&state).is_some() => return Ok(None),
            _ => {}
        }
        remaining.push(path);
    }
    Ok(Some(remaining))
}

/// What stands at `path` under another spelling of its last name.
fn twin_of(store: &Reader, path: &RelPath) -> Option<RelPath> {
    let dir = store.project.dir_for(path).ok()?.descend_exactly(&path.parent()).ok()??;
    Some(path.parent().join(dir.other_spelling(path.name()).ok()??))
}
