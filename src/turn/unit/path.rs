//! A file, a symlink or a folder by itself. It is the only kind of unit that can be merged.

use std::collections::BTreeSet;
use std::{io, mem};

use super::change::Change;
use super::kind::{Kind, Spot, Survey};
use super::merger::{Merger, OnClash};
use super::present::{Present, unreplaceable};
use super::way::{Case, Deed, Dispute, Route, Way, needs_full};
use crate::disk::RelPath;
use crate::project::guard::Skip;
use crate::project::rebuildable::is_log;
use crate::tree::{Area, Checkpoint, Overlay, State};
use crate::turn::store::Reader;

pub struct SinglePath;

impl Kind for SinglePath {
    fn name(&self) -> Option<&'static str> {
        None
    }

    fn root_of(&self, spot: &Spot) -> io::Result<Option<RelPath>> {
        Ok(Some(spot.delta.path.clone()))
    }

    fn way_to(
        &self,
        store: &Reader,
        present: &mut Present,
        path: &RelPath,
        area: Area,
        source: Checkpoint,
    ) -> io::Result<Vec<Case>> {
        let (then, now) = (store.objects.view(source).state(path)?, present.current(store, path)?);
        let way = match unreplaceable(&now) {
            _ if now == then => Way::Arrived,
            Some(why) => Way::NeverHeld(why),
            None => {
                let is_displaced = then.is_folder() && !now.is_folder() && now != State::Absent;
                let obstacle = is_displaced.then(|| "it is no longer a folder".to_owned());
                let mut writes = Overlay::new();
                // To the user, the file under another spelling is the one to be replaced.
                let respelled = (now == State::Absent && !path.is_outside())
                    .then(|| store.project.dir.respell(path));
                if let Some(other) =
                    respelled.filter(|other| other != path && then.content().is_some())
                    && present.current(store, &other)?.content().is_some()
                {
                    writes.insert(other, State::Absent);
                }
                writes.insert(path.clone(), then);
                Route { writes, obstacle, ..Route::default() }.into()
            }
        };
        Ok(vec![Case::new(path, area, way)])
    }
}

/// Takes all that is left of the survey's changes.
pub fn ways_back(survey: &mut Survey) -> io::Result<()> {
    let all = mem::take(&mut survey.changes);
    let parents: BTreeSet<_> = all.keys().map(RelPath::parent).collect();
    for (path, mut changes) in all {
        let stays = |change: &mut Change| !survey.is_full && needs_full(change.area, false);
        let staying: Vec<_> = changes.extract_if(.., stays).collect();
        let case = unless_missing(survey, &path, &staying, parents.contains(&path))?;
        survey.cases.extend(case);
        if let Some(first) =
            changes.iter().find(|change| change.area != Area::Source).or(changes.first())
        {
            let (area, way) = (first.area, way_back(survey, &path, changes)?);
            survey.cases.push(Case::new(&path, area, way));
        }
    }
    Ok(())
}

/// For changes that only `--full` takes back, unless they have removed the path. A folder that came or
/// went with other paths in it is no case of its own.
fn unless_missing(
    survey: &mut Survey,
    path: &RelPath,
    changes: &[Change],
    is_around_others: bool,
) -> io::Result<Option<Case>> {
    let (Some(whole), Some(last)) = (Change::spanning(changes), changes.last()) else {
        return Ok(None);
    };
    let now = survey.present.captured(survey.store, path)?;
    let is_missing = now == State::Absent && last.after == State::Absent;
    let way = match () {
        () if is_missing && last.before.is_held() && !needs_full(whole.area, true) => {
            Route::refill([(path.clone(), last.before.clone())].into()).into()
        }
        () if now == whole.before => Way::Arrived,
        () if is_around_others && changes.iter().all(Change::comes_or_goes) => return Ok(None),
        () if is_log_that_grew(path, [&whole.before, &whole.after]) => {
            let deed = Deed { is_routine: true, ..Deed::new("appended to", false) };
            Route { deed, ..Route::default() }.into()
        }
        () => Route::unexamined(&whole.before, &whole.after),
    };
    Ok(Some(Case::new(path, whole.area, way)))
}

/// A running server appends to its log during any turn, so nobody needs to hear of that.
pub fn is_log_that_grew(path: &RelPath, states: [&State; 2]) -> bool {
    let [before, after] = states.map(|state| match state {
        State::File { size, .. } => Some(*size),
        _ => state.stamp().map(|stamp| stamp.size),
    });
    is_log(path.name()) && after > before
}

fn way_back(survey: &mut Survey, path: &RelPath, mut changes: Vec<Change>) -> io::Result<Way> {
    let Survey { store, present, is_redo, .. } = survey;
    for change in &mut changes {
        if let Some(saved) = safety_copy_of(store, path, &change.after) {
            change.after = saved;
        } else if change.before.is_held() || change.after.skip() == Some(Skip::NotYetSaved) {
            change.after = present.unless_changed(store, path, &change.after)?;
        }
    }
    // A file over the size guard is read if it may be one that ckpt itself wrote there.
    if let State::Skipped { why: Skip::ExceedsSizeLimit, stamp: Some(stamp) } =
        present.current(store, path)?
        && changes
            .iter()
            .flat_map(|change| [&change.before, &change.after])
            .any(|side| side.content().is_some() && side.size() == stamp.size)
    {
        present.probe(store, path, stamp.size)?;
    }
    let now = present.current(store, path)?;
    let mut merger = Merger::new(store, present, path, *is_redo);
    let mut route = match without(path, &changes, now.clone(), &mut |files| {
        merger.merge(files, OnClash::Refuse)
    })? {
        Way::Open(route) => route,
        way => return Ok(way),
    };
    route.drops_formatting = merger.drops_formatting;
    if !merger.contests.is_empty() {
        route.dispute = Some(dispute_over(path, &changes, &now, merger)?);
    }
    Ok(Way::Open(route))
}

/// For a `merger` that has refused to take some of `changes` out of `now`.
fn dispute_over(
    path: &RelPath,
    changes: &[Change],
    now: &State,
    mut merger: Merger,
) -> io::Result<Dispute> {
    let contests = mem::take(&mut merger.contests);
    let mut result = |policy| -> io::Result<_> {
        Ok(match without(path, changes, now.clone(), &mut |files| merger.merge(files, policy))? {
            Way::Open(mut route) if route.obstacle.is_none() => route.writes.remove(path),
            Way::Arrived => Some(now.clone()),
            _ => None,
        })
    };
    let clean = result(OnClash::Keep)?;
    // To take an earlier change out of a text that has markers would put one conflict inside another.
    let marked = match (changes, &clean) {
        ([_], _) => result(OnClash::Mark)?,
        (_, Some(clean)) if let Some(overwritten) = result(OnClash::Overwrite)? => {
            merger.mark_differences(clean, &overwritten)?
        }
        _ => None,
    };
    Ok(Dispute { contests, marked, clean: clean.filter(|clean| clean != now) })
}

/// From a path before a change, and the files after it and now, makes what it is to be, if that can be told.
type Merge<'a> = dyn FnMut([&State; 3]) -> io::Result<Option<State>> + 'a;

/// What `now` becomes without `changes`. Past an obstacle, it goes on as if that had been overwritten.
fn without(path: &RelPath, changes: &[Change], now: State, merge: &mut Merge) -> io::Result<Way> {
    let is_all_back = changes.first().is_some_and(|oldest| oldest.before == now);
    let (mut state, mut obstacle) = (now.clone(), None);
    for Change { before, after, unclear, .. } in changes.iter().rev() {
        if state == *before {
            continue;
        }
        // What a turn made, and ckpt never held, is not ckpt's to remove.
        let never_held = after.skip().filter(|_| *before == State::Absent);
        if let Some(why) = before.skip().or(never_held).or(unreplaceable(&state)) {
            return Ok(if is_all_back { Way::Arrived } else { Way::NeverHeld(why) });
        }
        let result = match (before, after, &state) {
            _ if *unclear => Err("it is unclear who changed it"),
            _ if state == *after => Ok(before.clone()),
            (State::Absent, State::Folder { .. }, State::Folder { .. }) => Ok(State::Absent),
            (State::Folder { .. }, State::Absent, State::Folder { .. }) => Ok(state),
            (State::File { .. }, State::File { .. }, State::File { .. }) => {
                merge([before, after, &state])?.ok_or("the same part was edited since")
            }
            (State::Absent, State::File { .. }, State::File { .. }) => {
                merge([before, after, &state])?.ok_or("it was changed since")
            }
            (.., State::Absent) => Err("it was removed since"),
            _ => Err("it was changed since"),
        };
        obstacle = obstacle.or(result.as_ref().err().copied());
        state = result.unwrap_or_else(|_| before.clone());
    }
    // An earlier attempt may have got all the way back, past what now looks like an obstacle.
    let has_arrived = if obstacle.is_some() { is_all_back } else { state == now };
    if has_arrived {
        return Ok(Way::Arrived);
    }
    let (writes, obstacle) = ([(path.clone(), state)].into(), obstacle.map(str::to_owned));
    Ok(Route { writes, obstacle, ..Route::default() }.into())
}

/// What a file over the size guard held, if an earlier undo saved it before replacing it.
fn safety_copy_of(store: &Reader, path: &RelPath, state: &State) -> Option<State> {
    state.skip().filter(|&why| why == Skip::ExceedsSizeLimit)?;
    store.timeline.undos.values().find_map(|undo| {
        let scanned = store.objects.lookup(Checkpoint { overlay: None, ..undo.from }, path).ok()?;
        store
            .objects
            .lookup(undo.from, path)
            .ok()
            .filter(|saved| scanned == *state && saved.is_held())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Id;
    use crate::turn::unit::merger::merge_files;

    /// `-` is absent, `/` a folder and `?` skipped. Anything else is a file, executable if it ends in `*`.
    fn state(text: &str) -> State {
        let mode = if text.ends_with('*') { 0o755 } else { 0o644 };
        match text.trim_end_matches('*') {
            "-" => State::Absent,
            "/" => State::Folder { mode: 0o755 },
            "?" => State::UNREADABLE,
            content => State::File { id: Id::of(content.as_bytes()), mode, size: 1 },
        }
    }

    #[test]
    fn a_path_goes_back_by_its_changes_and_its_present_state() -> io::Result<()> {
        // Each change is `before>after`, with `!` if it is unclear. Only `edited` can be merged.
        let table = [
            ("a>b", "b", "a", None),
            ("a>b", "a", "arrived", None),
            ("->b", "b", "-", None),
            ("a>-", "-", "a", None),
            ("a>b", "edited", "merged", None),
            ("a>b", "c", "a", Some("the same part was edited since")),
            ("a>b", "-", "a", Some("it was removed since")),
            ("->b", "c", "-", Some("it was changed since")),
            ("a>b", "/", "a", Some("it was changed since")),
            ("a>b!", "b", "a", Some("it is unclear who changed it")),
            ("a>b", "b*", "a*", None),
            ("a>a*", "c*", "c", None),
            ("/>-", "/", "arrived", None),
            ("?>b", "b", "never held", None),
            ("->?", "?", "never held", None),
            ("a>b", "?", "never held", None),
            ("a>b b>c", "c", "a", None),
            ("a>b c>d", "d", "a", Some("the same part was edited since")),
            ("a>b edited>d", "d", "merged", None),
            ("a>b c>d", "a", "arrived", None),
        ];
        let path = RelPath::ROOT.join("f");
        for (changes, now, expected, obstacle) in table {
            let change = |text: &str| {
                let (before, after) = text.trim_end_matches('!').split_once('>')?;
                let (unclear, area) = (text.ends_with('!'), Area::Source);
                Some(Change { before: state(before), after: state(after), unclear, area })
            };
            let parsed: Vec<_> = changes.split(' ').filter_map(change).collect();
            let merge = &mut |files: [&State; 3]| {
                merge_files(files, |[.., now], _| {
                    Ok((now == Id::of(b"edited")).then(|| state("merged")))
                })
            };
            let found = match without(&path, &parsed, state(now), merge)? {
                Way::Arrived => (state("arrived"), None),
                Way::NeverHeld(_) => (state("never held"), None),
                Way::Open(route) => (route.writes[&path].clone(), route.obstacle),
            };
            assert_eq!(
                found,
                (state(expected), obstacle.map(String::from)),
                "{changes}, now {now}"
            );
        }
        Ok(())
    }
}
