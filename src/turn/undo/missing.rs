//! Bringing back what was deleted, whoever deleted it.
//!
//! No record lists deletions, and nobody owns what happens between turns. So the checkpoints are put
//! in order, and compared from the newest backwards.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use super::carry_out::{carry_out, list_checked, take_repeated};
use super::database::{database_at, restore_database};
use super::deletions::{Link, chain, deleted, deleted_buckets};
use super::fit::fit;
use super::hindrances::describe_hindrances;
use super::plan::{Hindrance, Plan};
use super::purpose::{Purpose, UndoOptions};
use super::report::{Reverted, RevertedFile};
use crate::clock;
use crate::disk::{RelPath, database};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, Delta, State};
use crate::turn::model::Verb;
use crate::turn::query::alarm;
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};

/// Brings back the paths of the latest deletion at or below each of `selected`, or of all deletions
/// in the time `since`. Nothing that is there now is replaced.
pub fn restore_missing(
    store: &mut Transaction,
    since: Option<Duration>,
    selected: &[RelPath],
    options: &UndoOptions,
) -> Result<Reverted> {
    let is_selected = |file: &RevertedFile| is_within_any(&file.path, selected);
    if let Some(finished) = take_repeated(store, |verb, finished| {
        verb == Verb::Restore && since.is_none() && finished.files.iter().all(is_selected)
    }) {
        return Ok(finished);
    }
    let last_known = store.timeline.head.clone();
    let now = capture(store)?;
    let links = chain(&store.timeline, &last_known, now);
    let missing = Missing::search(store, &links, since, selected).doing("read it", NAME)?;
    missing.warn_of_what_stays_away(store);

    let mut plan = Plan::new(now, false);
    missing.fill(&mut plan, store);
    missing.fit_databases(&mut plan, store).doing("read it", NAME)?;
    fit(&mut plan, store, now).doing("read it", NAME)?;
    let blocked = take_blocked(&mut plan);
    let mut report = carry_out(store, plan, Purpose::new(Verb::Restore), options)?;
    report.errors.extend(blocked);
    // What went outside the project, or from inside a repository, only an undo brings back.
    if report.files.is_empty()
        && let Some(turn) = store.timeline.newest_first(None).find(|turn| turn.changed)
        && let Ok(Some(alarm)) = alarm(store, turn)
        && alarm.ends_with("--full")
    {
        store.project.warn(alarm);
    }
    Ok(report)
}

/// The dry run for a root that is gone, and so cannot be captured: all that it last held is missing.
pub fn preview_missing_root(store: &Reader, selected: &[RelPath]) -> Result<Reverted> {
    let Some(last) = store.timeline.head.checkpoint else { return Ok(Reverted::default()) };
    let mut missing = Missing::default();
    let nothing = store.objects.empty_checkpoint().doing("read it", NAME)?;
    missing.add(store, last, nothing, selected).doing("read it", NAME)?;
    missing.warn_of_what_stays_away(store);

    let mut plan = Plan::new(last, false);
    missing.fill(&mut plan, store);
    let wanted = plan.wanted.clone().into_iter();
    let deltas = wanted.map(|(path, after)| Delta { path, before: State::Absent, after });
    let files = list_checked(store, &plan, &deltas.collect::<Vec<_>>())?;
    let (purpose, options) = (Purpose::new(Verb::Restore), UndoOptions::default());
    Ok(Reverted { files, ..describe_hindrances(store.project, &plan, &purpose, &options) })
}

/// For an undo that has just taken nothing back: what the user has come for may have been
/// deleted outside any turn.
pub fn point_to_missing(store: &Reader) {
    let head = &store.timeline.head;
    let Some(now) = head.checkpoint else { return };
    let links = chain(&store.timeline, head, now).into_iter();
    let links: Vec<_> = links.take_while(|link| link.turn.is_none()).collect();
    let missing = Missing::search(store, &links, None, &[RelPath::ROOT]).unwrap_or_default();
    let is_held = |unit: &&RelPath| missing.paths.get(*unit).is_some_and(State::is_held);
    let paths = some_of(missing.units.keys().filter(is_held));
    if !paths.is_empty() {
        let restore = store.project.command("restore --missing");
        store
            .project
            .warn(format!("deleted outside any turn: {paths}; `{restore}` brings that back"));
    }
}

#[derive(Default)]
struct Missing {
    /// Each with the last checkpoint that had it.
    units: BTreeMap<RelPath, Checkpoint>,
    /// The parts of those, each as it last was.
    paths: BTreeMap<RelPath, State>,
    /// The folders that went with them, or in a rename.
    folders: BTreeMap<RelPath, State>,
    /// Which of all these are not source.
    data: BTreeSet<RelPath>,
    /// What undos and restores have made since the link that is being looked at.
    brought_back: BTreeSet<RelPath>,
    /// Whether the latest deletion is among those.
    is_back_already: bool,
}

impl Missing {
    /// `links` are newest first.
    fn search(
        store: &Reader,
        links: &[Link],
        since: Option<Duration>,
        selected: &[RelPath],
    ) -> io::Result<Self> {
        let now = clock::now().timestamp();
        let is_in_reach = |link: &&Link| {
            since.is_none_or(|since| now.saturating_sub(link.ended) <= seconds(since))
        };
        let (mut missing, mut sought) = (Self::default(), selected.to_vec());
        // All that one turn deleted is one deletion, however many calls it took.
        for deletion in links.chunk_by(|a, b| a.turn.is_some() && a.turn == b.turn) {
            let mut found = Vec::new();
            for link in deletion.iter().filter(is_in_reach) {
                let Link { from, to, .. } = *link;
                if link.is_undo {
                    let mut deltas = store.objects.diff_with_data(from, to, &RelPath::ROOT)?;
                    deltas.extend(store.objects.diff_buckets(from, to)?);
                    deltas.retain(|delta| delta.before == State::Absent);
                    missing.brought_back.extend(deltas.into_iter().map(|delta| delta.path));
                } else {
                    found.extend(missing.add(store, from, to, &sought)?);
                }
            }
            sought.retain(|top| since.is_some() || !found.iter().any(|path| path.is_within(top)));
            if sought.is_empty() {
                break;
            }
        }
        Ok(missing)
    }

    /// Takes in a link that is older than all before it. Returns the units that make it a
    /// deletion: one whose files have all been written anew, as by a build, is passed over.
    fn add(
        &mut self,
        store: &Reader,
        from: Checkpoint,
        to: Checkpoint,
        sought: &[RelPath],
    ) -> io::Result<Vec<RelPath>> {
        let mut deltas = Vec::new();
        for (area, delta) in store.objects.diff_by_area(from, to, &RelPath::ROOT)? {
            self.data.extend((area != Area::Source).then(|| delta.path.clone()));
            deltas.push(delta);
        }
        for Delta { path, before, .. } in deltas.iter().filter(|delta| delta.before.is_folder()) {
            self.folders.entry(path.clone()).or_insert_with(|| before.clone());
        }
        let (project, unmounted) = (store.project, unmounted(store));
        let sought = project.spellings(sought.to_vec(), || deltas.iter().map(|delta| &delta.path));
        let buckets = deleted_buckets(&store.objects, [from, to])?;
        self.data.extend(
            buckets
                .values()
                .flatten()
                .flat_map(|part| part.path.ancestors().chain([part.path.clone()])),
        );
        let mut found = Vec::new();
        for (unit, parts) in deleted(&store.objects, from, deltas)?.into_iter().chain(buckets) {
            if !is_within_any(&unit, &sought) || is_within_any(&unit, &unmounted) {
                continue;
            }
            if project.is_gone() || !matches!(project.dir.stat_path(&unit), Ok(Some(_))) {
                if let Entry::Vacant(entry) = self.units.entry(unit.clone()) {
                    entry.insert(from);
                    let were_there = parts.iter().filter(|part| part.before != State::Absent);
                    for Delta { path, before, .. } in were_there {
                        self.paths.entry(path.clone()).or_insert_with(|| before.clone());
                    }
                }
            } else if self.brought_back.contains(&unit) {
                self.is_back_already = true;
            } else {
                continue;
            }
            found.extend(parts.iter().any(|part| !part.before.is_ignored()).then_some(unit));
        }
        Ok(found)
    }

    fn warn_of_what_stays_away(&self, store: &Reader) {
        let ignored = self.paths.iter().filter(|(_, state)| state.is_ignored());
        let ignored = some_of(ignored.map(|(path, _)| path));
        if !ignored.is_empty() {
            store.project.warn(format!("ignored or excluded, so not brought back: {ignored}"));
        }
        if self.is_back_already && self.paths.is_empty() {
            store.project.warn("the latest deletion is back already; `--since 2h` reaches further");
        }
    }

    /// A database must not meet a log that was left beside it, and written for another state.
    fn fit_databases(&self, plan: &mut Plan, store: &Reader) -> io::Result<()> {
        for (unit, &last) in &self.units {
            if database_at(store, last, unit)?.as_ref() == Some(unit) {
                for part in database::parts(unit) {
                    plan.wanted.remove(&part);
                }
                restore_database(plan, store, last, unit)?;
            }
        }
        Ok(())
    }

    fn fill(&self, plan: &mut Plan, store: &Reader) {
        plan.data.clone_from(&self.data);
        for (path, state) in self.paths.iter().filter(|(_, state)| !state.is_ignored()) {
            let state = store.objects.unless_purged(state.clone());
            if let Some(why) = state.skip() {
                plan.hindered.insert(path.clone(), Hindrance::Unprotected(why));
                continue;
            }
            plan.wanted.insert(path.clone(), state);
            for folder in path.ancestors().skip(1) {
                let is_absent = store.project.is_gone()
                    || matches!(store.project.dir.stat_path(&folder), Ok(None));
                if let Some(state) = self.folders.get(&folder).filter(|_| is_absent) {
                    plan.wanted.entry(folder).or_insert_with(|| state.clone());
                }
            }
        }
    }
}

/// What was on a volume that is no longer mounted is out of sight, and not deleted.
fn unmounted(store: &Reader) -> Vec<RelPath> {
    let (turns, mounted) = (store.timeline.turns.values(), &store.timeline.head.mounts);
    turns.flat_map(|turn| turn.mounts.difference(mounted)).map(|point| point.0.clone()).collect()
}

/// Nothing may be overwritten, so no flag gets past a conflict, and it need not stop the rest.
fn take_blocked(plan: &mut Plan) -> Vec<Error> {
    let mut blocked = Vec::new();
    plan.hindered.retain(|path, hindrance| {
        let Hindrance::Conflict(why) = hindrance else { return true };
        let error = Error::at(ErrorCode::Blocked, path, format!("not brought back: {why}"));
        blocked.push(error.hint("move that aside, then run the command again"));
        false
    });
    blocked
}

fn is_within_any(path: &RelPath, tops: &[RelPath]) -> bool {
    tops.iter().any(|top| path.is_within(top))
}

fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}
