//! Putting an earlier state of the source in place for a while, as a bisect does.
//!
//! The way back is on record as a pending undo before the first file moves. So each path is always
//! as it was or as that record says, and whichever command next writes to the store takes that way.

use std::collections::BTreeMap;
use std::io;

use super::apply::{apply, sweep_beside, written_by};
use super::execute::list_checked;
use super::plan::{Outcome, Plan};
use super::propose::Proposal;
use crate::disk::RelPath;
use crate::error::{Context, Error, Result};
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, Delta, Overlay, State};
use crate::turn::effects::effects_between;
use crate::turn::model::{Record, Stage, Undo, Verb};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Storing, Transaction};
use crate::turn::unit::{self, Present};

/// Users' undos are counted from 1, and this one is gone before anyone could name it.
const WAY_BACK: u64 = 0;

pub struct Excursion {
    way_back: Undo,
    moved: Vec<RelPath>,
}

/// What changed during an excursion, and was stored and put back.
pub struct Strays {
    pub paths: Vec<RelPath>,
    /// The undo before which they can be had.
    pub undo: u64,
}

impl Excursion {
    /// Moves the project from `home`, which it is at, to the `wanted` states. Only source moves.
    pub fn begin(store: &mut Transaction, home: Checkpoint, wanted: Overlay) -> Result<Self> {
        let mut writes = Overlay::new();
        for (path, state) in wanted {
            if may_move(store, home, &path, &state).doing("read it", NAME)? {
                writes.insert(path, state);
            }
        }
        let deltas = settle(store, Present::new(home), writes, home, false)?;
        let home = with_side(store, home, &deltas, |delta| &delta.before)?;
        let away = with_side(store, home, &deltas, |delta| &delta.after)?;
        let way_back = record_way_back(store, [away, home])?;
        let moved = deltas.iter().map(|delta| delta.path.clone()).collect();
        let failed = apply(store, &way_back, deltas, &[]);
        let excursion = Self { way_back, moved };
        match failed.into_values().next() {
            Some(error) => excursion.end(store).and(Err(error)),
            None => Ok(excursion),
        }
    }

    /// Whether another command has brought the project back meanwhile.
    pub fn was_ended(&self, store: &Reader) -> bool {
        store.timeline.undos.get(&WAY_BACK).is_none_or(|undo| undo.tick != self.way_back.tick)
    }

    /// Puts all of the source back as it was before the excursion.
    pub fn end(self, store: &mut Transaction) -> Result<Option<Strays>> {
        let (Undo { from: away, to: home, .. }, now) = (self.way_back, capture(store)?);
        let mut writes = Overlay::new();
        let mut read = || -> io::Result<()> {
            for Delta { path, before, after } in
                store.objects.diff(Some(home), now, &RelPath::ROOT)?
            {
                if after.skip().is_none() && may_move(store, home, &path, &after)? {
                    writes.insert(path, before);
                }
            }
            // An earlier ignore rule may hide these from the scan.
            for path in &self.moved {
                writes.insert(path.clone(), store.objects.lookup(home, path)?);
            }
            Ok(())
        };
        read().doing("read it", NAME)?;
        let deltas = settle(store, Present::new(now), writes, home, true)?;
        let is_stray = |delta: &&Delta| {
            store.objects.lookup(away, &delta.path).ok().as_ref() != Some(&delta.before)
        };
        let strays: Vec<_> = deltas.iter().filter(is_stray).cloned().collect();
        let with_strays = with_side(store, home, &strays, |delta| &delta.before)?;
        let undo = (!strays.is_empty()).then(|| keep_in_reach(store, [with_strays, home]));

        let away = with_side(store, home, &deltas, |delta| &delta.before)?;
        let way_back = record_way_back(store, [away, home])?;
        // If this fails, it stays pending, and the next command tries once more.
        apply(store, &way_back, deltas, &[]).into_values().next().map_or(Ok(()), Err)?;
        store.record(Record::DropUndo(WAY_BACK));
        store.commit_durably()?;
        let files = strays.into_iter().filter(|delta| !delta.before.is_folder());
        Ok(undo.map(|undo| Strays { paths: files.map(|delta| delta.path).collect(), undo }))
    }
}

/// Data stays in place, where an earlier state of the source may have been run against it.
pub fn warn_of_changed_data(store: &mut Transaction, home: Checkpoint) -> Result<()> {
    let now = capture(store)?;
    let changes = effects_between(store.objects.view(home), now).doing("read it", NAME)?;
    let changed = changes.overall().filter(|(_, change)| {
        matches!(change.area, Area::Data | Area::IgnoredData) && change.before.content().is_some()
    });
    let paths = some_of(changed.map(|(path, _)| path));
    if !paths.is_empty() {
        let restore = format!("restore PATH --before u{}", keep_in_reach(store, [home; 2]));
        let restore = store.project.command(&restore);
        store.project.warn(format!(
            "data has changed while the command ran, and stays so: {paths}; `{restore}` puts it back"
        ));
    }
    store.commit_durably()
}

/// Takes the way back of a bisect that was killed, or that is waiting for its command.
pub fn end_abandoned_excursion(store: &mut Transaction) -> Result<()> {
    let Some(way_back) =
        store.timeline.undos.get(&WAY_BACK).filter(|undo| undo.is_pending()).cloned()
    else {
        return Ok(());
    };
    let (project, home) = (store.project, way_back.to);
    let deltas = written_by(store, &way_back);
    if store.is_rehearsal() {
        project.warn(format!(
            "files are as an unfinished bisect has put them; if it was interrupted, the next command \
             that writes puts them back, such as `{}`",
            project.command("verify")
        ));
    } else {
        let failed = deltas.doing("read it", NAME).and_then(|deltas| {
            sweep_beside(project, &project.dir, &deltas);
            let changed = apply(store, &way_back, deltas, &[]);
            put_back_over_strays(store, &way_back, changed.into_keys())
        });
        report_end(store, home, failed);
    }
    store.move_head(home);
    store.record(Record::DropUndo(WAY_BACK));
    store.commit_durably()
}

/// A file that was saved while it was in an earlier state lacks all that came later. So that save is
/// stored, and the file goes back like the others. Returns the paths that failed.
fn put_back_over_strays(
    store: &mut Transaction,
    way_back: &Undo,
    paths: impl Iterator<Item = RelPath>,
) -> Result<BTreeMap<RelPath, Error>> {
    let (home, mut present, mut writes) =
        (way_back.to, Present::new(way_back.from), Overlay::new());
    for path in paths {
        present.probe(store, &path, u64::MAX).doing_to("read it", &path)?;
        let state = store.objects.lookup(home, &path).doing("read it", NAME)?;
        writes.insert(path, state);
    }
    let deltas = settle(store, present, writes, home, true)?;
    if !deltas.is_empty() {
        let with_strays = with_side(store, home, &deltas, |delta| &delta.before)?;
        let undo = keep_in_reach(store, [with_strays, home]);
        store.commit_durably()?;
        let restore = store.project.command(&format!("restore PATH --before u{undo}"));
        let paths = some_of(deltas.iter().map(|delta| &delta.path));
        store
            .project
            .warn(format!("saved during an interrupted bisect: {paths}; `{restore}` has that"));
    }
    Ok(apply(store, way_back, deltas, &[]))
}

fn report_end(store: &mut Transaction, home: Checkpoint, failed: Result<BTreeMap<RelPath, Error>>) {
    let left = match failed {
        Ok(failed) if failed.is_empty() => {
            return store.project.warn("put back the files of an interrupted bisect");
        }
        Ok(failed) => some_of(failed.into_values()),
        Err(error) => error.to_string(),
    };
    let restore = format!("restore PATH --before u{}", keep_in_reach(store, [home; 2]));
    store.project.warn(format!(
        "an interrupted bisect could not put everything back: {left}; for a file as it was before: `{}`",
        store.project.command(&restore)
    ));
}

/// A database may be in use, and data is not to move.
fn may_move(store: &Reader, home: Checkpoint, path: &RelPath, other: &State) -> io::Result<bool> {
    if store.objects.lookup(home, path)?.skip().is_some() || other.skip().is_some() {
        return Ok(false);
    }
    let unit = unit::held_at(store.objects.view(home), path)?;
    if let Some(kind) = unit.kind.name() {
        store.project.warn(format!("{}: a {kind} stays as it is", unit.root));
        return Ok(false);
    }
    // The user's shell would be left in a folder that no longer exists.
    let is_in_use = || store.project.locate(".".as_ref()).is_ok_and(|cwd| cwd.is_within(path));
    Ok(!(*other == State::Absent && is_in_use()))
}

/// What it takes to make `writes`. All of that, and all that it replaces, is stored and intact.
fn settle(
    store: &Reader,
    present: Present,
    writes: Overlay,
    origin: Checkpoint,
    is_forced: bool,
) -> Result<Vec<Delta>> {
    let plan = Plan::writing(writes);
    let mut proposal =
        Proposal::new(Verb::Bisect, plan, present).fitted(store, origin, is_forced)?;
    let mut deltas = proposal.deltas(store)?;
    let unsaved = deltas.extract_if(.., |delta| delta.before.skip().is_some());
    let hindered = proposal
        .plan
        .each_outcome()
        .filter(|(_, outcome)| !matches!(outcome, Outcome::Written | Outcome::Kept));
    for path in unsaved.map(|delta| delta.path).chain(hindered.map(|(path, _)| path.clone())) {
        store.project.warn(format!("{path}: the bisect could not move it"));
    }
    list_checked(store, &proposal, &deltas).map(|_| deltas)
}

fn with_side(
    store: &Reader,
    base: Checkpoint,
    deltas: &[Delta],
    side: fn(&Delta) -> &State,
) -> Result<Checkpoint> {
    let mut states: Overlay =
        deltas.iter().map(|delta| (delta.path.clone(), side(delta).clone())).collect();
    states.retain(|path, state| store.objects.lookup(base, path).ok().as_ref() != Some(state));
    store.objects.amended(base, states).storing(store.project)
}

fn record_way_back(store: &mut Transaction, between: [Checkpoint; 2]) -> Result<Undo> {
    let pending = Stage::Pending { log_length: 0 };
    let way_back = Undo::new(WAY_BACK, Verb::Bisect, store.next_tick(), between, pending);
    store.move_head(way_back.to);
    store.record(Record::Undo(way_back.clone()));
    store.commit_durably().map(|()| way_back)
}

/// Returns the number of an undo that `restore` can go to.
fn keep_in_reach(store: &mut Transaction, between: [Checkpoint; 2]) -> u64 {
    let (id, tick) = (store.next_undo_id(), store.next_tick());
    store.record(Record::Undo(Undo::new(id, Verb::Bisect, tick, between, Stage::Settled)));
    id
}
