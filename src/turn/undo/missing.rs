//! Bringing back what was deleted, whoever deleted it.
//!
//! No record lists deletions, and nobody owns what happens between turns. So the checkpoints are put
//! in order, and compared from the newest backwards.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use super::execute::{execute, list_checked, take_repeated};
use super::hindrances::describe;
use super::options::UndoOptions;
use super::plan::{Outcome, Plan, Rules, plan};
use super::propose::Proposal;
use super::report::Reverted;
use crate::clock;
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::git::{self, Repository};
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, Delta, Overlay, State};
use crate::turn::effects::{Cause, Deletion, Link, alarm, chain, chain_through, deletions};
use crate::turn::model::{Undo, Verb};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};
use crate::turn::unit::{self, Case, Present, RevertedFile, Route, Unit, Way};

/// Brings back the paths of the latest deletion at or below each of `selected`, or of all deletions
/// in the time `since`. Nothing that is there now is replaced.
pub fn restore_missing(
    store: &mut Transaction,
    since: Option<Duration>,
    selected: &[RelPath],
    options: &UndoOptions,
) -> Result<Reverted> {
    let is_selected = |file: &RevertedFile| file.path.is_within_any(selected);
    if let Some(finished) = take_repeated(store, |undo, finished| {
        undo.verb == Verb::Restore && since.is_none() && finished.files.iter().all(is_selected)
    }) {
        return Ok(finished);
    }
    let last_known = store.timeline.head.clone();
    let now = capture(store)?;
    let links = chain_through(&store.timeline, Some(&last_known));
    let (outside, inside): (Vec<_>, Vec<_>) =
        selected.iter().cloned().partition(RelPath::is_outside);
    let mut missing = Missing::search(store, &links, since, &inside).doing("read it", NAME)?;
    for path in &outside {
        missing.add_outside(store, path)?;
    }
    missing.warn_of_what_stays_away(store);

    let mut proposal =
        missing.proposal(store, now).doing("read it", NAME)?.fitted(store, now, false)?;
    let blocked = take_blocked(&mut proposal.plan);
    let mut report = execute(store, proposal, options)?;
    report.errors.extend(blocked);
    report.errors.extend(missing.gutted.iter().map(|root| {
        let restore = store.project.command_on("restore", root, "");
        Error::at(
            ErrorCode::Blocked,
            root,
            "this database has lost some of its files, and goes back only whole",
        )
        .hint(format!("to replace it with its last copy: {restore}"))
    }));
    warn_if_no_worktree(store);
    if report.files.is_empty() && report.errors.is_empty() {
        store.project.warn(missing.why_idle(store));
    }
    Ok(report)
}

/// The dry run for a root that is gone, and so cannot be captured: all that it last held is missing.
pub fn preview_missing_root(store: &Reader, selected: &[RelPath]) -> Result<Reverted> {
    let Some(last) = store.timeline.head.checkpoint else { return Ok(Reverted::default()) };
    let mut missing = Missing::default();
    let nothing = store.objects.empty_checkpoint().doing("read it", NAME)?;
    missing.add(store, [last, nothing], selected, &unmounted(store)).doing("read it", NAME)?;
    missing.warn_of_what_stays_away(store);

    let proposal = missing.proposal(store, last).doing("read it", NAME)?;
    let writes = proposal.plan.writes.clone().into_iter();
    let deltas: Vec<_> =
        writes.map(|(path, after)| Delta { path, before: State::Absent, after }).collect();
    Ok(Reverted {
        files: list_checked(store, &proposal, &deltas)?,
        ..describe(store.project, &proposal)
    })
}

/// For an undo that has just taken nothing back: what the user has come for may have been
/// deleted outside any turn.
pub fn point_to_missing(store: &Reader) {
    let links = chain(&store.timeline);
    let since_last_turn =
        links.iter().rposition(|link| link.turn().is_some()).map_or(0, |at| at + 1);
    let missing = Missing::search(store, &links[since_last_turn..], None, &[RelPath::ROOT]);
    let units = missing.unwrap_or_default().units;
    let paths = some_of(
        units
            .iter()
            .filter(|(_, (found, _))| last_state(found).is_some_and(State::is_held))
            .map(|(root, _)| root),
    );
    if !paths.is_empty() {
        let restore = store.project.command("restore --missing");
        store
            .project
            .warn(format!("deleted outside any turn: {paths}; `{restore}` brings that back"));
    }
}

#[derive(Default)]
struct Missing {
    /// By its root, each with the last checkpoint that had it.
    units: BTreeMap<RelPath, (Deletion, Checkpoint)>,
    /// The databases of which only a part went.
    gutted: BTreeSet<RelPath>,
    /// The folders that went with them, or in a rename.
    folders: BTreeMap<RelPath, (Area, State)>,
    /// What undos and restores have made since the link that is being looked at.
    brought_back: BTreeSet<RelPath>,
    /// Whether the latest deletion is among those.
    is_back_already: bool,
    /// The latest undo that removed something which is sought and still gone, and what that is.
    removed_by_undo: Option<(u64, Vec<RelPath>)>,
}

impl Missing {
    /// `links` are oldest first.
    fn search(
        store: &Reader,
        links: &[Link],
        since: Option<Duration>,
        selected: &[RelPath],
    ) -> io::Result<Self> {
        let (now, unmounted) = (clock::now().timestamp(), unmounted(store));
        let is_in_reach = |link: &&Link| {
            since.is_none_or(|since| now.saturating_sub(link.time) <= seconds(since))
        };
        let links: Vec<_> =
            links.iter().rev().filter(|link| link.from != link.to).filter(is_in_reach).collect();
        let (mut missing, mut sought) = (Self::default(), selected.to_vec());
        // All that one turn deleted is one deletion, however many calls it took.
        for deletion in links.chunk_by(|a, b| a.turn().is_some() && a.turn() == b.turn()) {
            let mut found = Vec::new();
            for &&Link { from, to, ref cause, .. } in deletion {
                if let Cause::Undo(undo) = cause {
                    missing.add_undo(store, undo, &sought)?;
                } else {
                    found.extend(missing.add(store, [from, to], &sought, &unmounted)?);
                }
            }
            sought.retain(|top| since.is_some() || !found.iter().any(|path| path.is_within(top)));
            if sought.is_empty() {
                break;
            }
        }
        Ok(missing)
    }

    /// What an undo removed is no deletion, because that was asked for.
    fn add_undo(&mut self, store: &Reader, undo: &Undo, sought: &[RelPath]) -> io::Result<()> {
        let mut removed = Vec::new();
        for (area, Delta { path, before, after }) in
            store.objects.view(undo.from).diff(undo.to, &RelPath::ROOT)?
        {
            let is_removed = area != Area::Git && after == State::Absent && !before.is_folder();
            if before == State::Absent {
                self.brought_back.insert(path);
            } else if is_removed
                && path.is_within_any(sought)
                && matches!(store.project.dir.stat_path(&path), Ok(None))
            {
                removed.push(path);
            }
        }
        if self.removed_by_undo.is_none() && !removed.is_empty() {
            self.removed_by_undo = Some((undo.id, removed));
        }
        Ok(())
    }

    /// A path outside the project is known only as the calls that named it left it.
    fn add_outside(&mut self, store: &Reader, top: &RelPath) -> Result<()> {
        let holds_it = |checkpoint: &Checkpoint| {
            store.objects.view(*checkpoint).state(top).is_ok_and(|state| state.is_held())
        };
        let Some(last) = store.timeline.checkpoints().into_iter().find(holds_it) else {
            let error = Error::at(
                ErrorCode::OutsideRoot,
                top,
                "outside the project, and no turn has saved it",
            );
            return Err(
                error.hint("run ckpt in that file's own project, or name it with `--root DIR`")
            );
        };
        let mut add = || {
            let (then, dir) = (store.objects.view(last), store.project.dir_for(top)?);
            let held = store.objects.outside(last)?;
            for (path, before) in
                held.iter().map(|(path, state)| (path.marked_outside(), state.clone()))
            {
                let unit = unit::held_at(then, &path)?;
                if path.is_within(top)
                    && before != State::Absent
                    && matches!(dir.stat_path(&unit.root), Ok(None))
                {
                    let gone = Deletion { unit, area: Area::Outside, parts: Vec::new() };
                    let (gone, _) =
                        self.units.entry(gone.unit.root.clone()).or_insert((gone, last));
                    gone.parts.push(Delta { path, before, after: State::Absent });
                }
            }
            io::Result::Ok(())
        };
        add().doing("read it", NAME)
    }

    fn why_idle(&self, store: &Reader) -> String {
        let project = store.project;
        if let Some((id, paths)) = &self.removed_by_undo {
            let named = if let [only] = &paths[..] {
                format!("{} ", project.argument(only))
            } else {
                String::new()
            };
            let restore = project.command(&format!("restore {named}--before u{id}"));
            return format!("u{id} removed {}; to bring that back: {restore}", some_of(paths));
        }
        // What went outside the project, or from inside a repository, only an undo brings back.
        let newest = store.timeline.newest_first(None).find(|turn| turn.changed);
        match newest.and_then(|turn| alarm(store, turn).ok()?).filter(|alarm| alarm.needs_full) {
            Some(alarm) => alarm.text,
            None if self.is_back_already => {
                "the latest deletion is back already; `--since 2h` reaches further".to_owned()
            }
            None => {
                let history = project.command("history FILE");
                format!(
                    "no checkpoint has a file that is gone now; `{history}` lists what changed one"
                )
            }
        }
    }

    /// Takes in a link that is older than all before it. Returns the units that make it a
    /// deletion: one whose files have all been written anew, as by a build, is passed over.
    fn add(
        &mut self,
        store: &Reader,
        [from, to]: [Checkpoint; 2],
        sought: &[RelPath],
        unmounted: &[RelPath],
    ) -> io::Result<Vec<RelPath>> {
        let (project, old) = (store.project, store.objects.view(from));
        let mut differences = old.diff(to, &RelPath::ROOT)?;
        differences.retain(|(_, delta)| !delta.path.is_outside());
        for (area, Delta { path, before, .. }) in &differences {
            if before.is_folder() && *area != Area::Buckets {
                self.folders.entry(path.clone()).or_insert_with(|| (*area, before.clone()));
            }
        }
        let sought =
            project.spellings(sought.to_vec(), differences.iter().map(|(_, delta)| &delta.path));
        let mut found = self.add_gutted(store, [from, to], &differences, &sought)?;
        for deletion in deletions(old, to, differences)? {
            let root = deletion.unit.root.clone();
            if !root.is_within_any(&sought) || root.is_within_any(unmounted) {
                continue;
            }
            let counts = deletion.parts.iter().any(|part| !part.before.is_ignored());
            if project.is_gone() || !matches!(project.dir.stat_path(&root), Ok(Some(_))) {
                self.units.entry(root.clone()).or_insert((deletion, from));
            } else if self.brought_back.contains(&root) {
                self.is_back_already = true;
            } else {
                continue;
            }
            found.extend(counts.then_some(root));
        }
        Ok(found)
    }

    /// Returns the databases that still lack a file which they lost between `ends`, and may need it.
    fn add_gutted(
        &mut self,
        store: &Reader,
        ends: [Checkpoint; 2],
        differences: &[(Area, Delta)],
        sought: &[RelPath],
    ) -> io::Result<Vec<RelPath>> {
        let (views, mut seen, mut found) =
            (ends.map(|end| store.objects.view(end)), BTreeSet::new(), Vec::new());
        for (_, Delta { path, .. }) in differences
            .iter()
            .filter(|(area, delta)| *area != Area::Git && delta.after == State::Absent)
        {
            let Unit { kind, root } = unit::held_at(views[0], path)?;
            let is_there = |path| matches!(store.project.dir.stat_path(path), Ok(Some(_)));
            if kind.name() == Some("database")
                && seen.insert(root.clone())
                && root.is_within_any(sought)
                && is_there(&root)
                && !is_there(path)
                && kind.is_overwritten(views, &root)?
            {
                found.push(root);
            }
        }
        self.gutted.extend(found.clone());
        Ok(found)
    }

    fn warn_of_what_stays_away(&self, store: &Reader) {
        let parts = self.units.values().flat_map(|(deletion, _)| &deletion.parts);
        let ignored = some_of(parts.filter(|part| part.before.is_ignored()).map(|part| &part.path));
        if !ignored.is_empty() {
            store.project.warn(format!("ignored or excluded, so not brought back: {ignored}"));
        }
    }

    fn proposal(&self, store: &Reader, now: Checkpoint) -> io::Result<Proposal> {
        let (project, mut present, mut cases) = (store.project, Present::new(now), Vec::new());
        for (root, (deletion @ Deletion { unit, area, parts }, last)) in &self.units {
            match last_state(deletion) {
                Some(state) if state.is_ignored() => continue,
                Some(State::Skipped { why, .. }) => {
                    cases.push(Case::new(root, *area, Way::NeverHeld(*why)))
                }
                // With no folder to look at, there is nothing that the unit has to fit in with.
                _ if unit.kind.name().is_none() || project.is_gone() => {
                    let held = parts.iter().filter(|part| part.before.is_held());
                    let writes =
                        held.map(|part| (part.path.clone(), part.before.clone())).collect();
                    cases.push(Case::new(root, *area, Route::refill(writes)));
                }
                _ => cases.extend(unit.kind.way_to(store, &mut present, root, *area, *last)?),
            }
        }
        let is_open = |case: &&Case| matches!(case.way, Way::Open(_));
        let above: BTreeSet<_> =
            cases.iter().filter(is_open).flat_map(|case| case.root.ancestors().skip(1)).collect();
        for folder in above {
            let is_absent = project.is_gone() || matches!(project.dir.stat_path(&folder), Ok(None));
            if let Some((area, state)) = self.folders.get(&folder).filter(|_| is_absent) {
                let writes = Overlay::from([(folder.clone(), state.clone())]);
                cases.push(Case::new(&folder, *area, Route::refill(writes)));
            }
        }
        let mut origins: Vec<_> = self.units.values().map(|&(_, last)| last).collect();
        origins.dedup();
        Ok(Proposal {
            origins,
            ..Proposal::new(Verb::Restore, plan(cases, &Rules::for_all(false)), present)
        })
    }
}

/// Only `--full` writes outside the project, and only for a turn.
fn warn_if_no_worktree(store: &Reader) {
    let link = store.project.dir.read(git::FOLDER).ok().flatten().unwrap_or_default();
    if Repository::of_removed_worktree(store.project.root(), &link)
        .is_some_and(|worktree| !worktree.has_own_folder())
    {
        let undo = store.project.command("undo --full");
        store.project.warn(format!(
            "git no longer has this worktree; if a turn removed it, `{undo}` here or where that turn ran brings it back, \
             and otherwise copy the files into a new one"
        ));
    }
}

/// What the unit's root was before it was deleted.
fn last_state(Deletion { unit, parts, .. }: &Deletion) -> Option<&State> {
    parts.iter().find(|part| part.path == unit.root).map(|part| &part.before)
}

/// What was on a volume that is no longer mounted is out of sight, and not deleted.
fn unmounted(store: &Reader) -> Vec<RelPath> {
    let (turns, mounted) = (store.timeline.turns.values(), &store.timeline.head.mounts);
    turns.flat_map(|turn| turn.mounts.difference(mounted)).map(|point| point.0.clone()).collect()
}

/// Nothing may be overwritten, so no flag gets past a conflict, and it need not stop the rest.
fn take_blocked(plan: &mut Plan) -> Vec<Error> {
    let mut blocked = Vec::new();
    for (path, outcomes) in &mut plan.outcomes {
        for outcome in outcomes {
            if let Outcome::Conflict(why) = outcome {
                let error = Error::at(ErrorCode::Blocked, path, format!("not brought back: {why}"));
                blocked.push(error.hint("move that aside, then run the command again"));
                *outcome = Outcome::Kept;
            }
        }
    }
    blocked
}

fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}
