//! Recording who made the changes between two checkpoints, as spans.

use super::actors::{Occasion, Testimonies, actors_of, aftermaths};
use super::claims::narrow;
use super::dating::date;
use super::neighbours::Neighbours;
use super::ownership::{When, decide};
use super::sighting::Sightings;
use crate::clock::{self, SECOND};
use crate::project::Project;
use crate::project::git::Repository;
use crate::project::guard::Skip;
use crate::tree::{Area, Checkpoint, Delta, Stamp};
use crate::turn::audit::audit;
use crate::turn::effects::{Significance, judge_arrivals, significance};
use crate::turn::model::{Owner, Owners, Paths, Record, Span, Turn};
use crate::turn::store::{Reader, Transaction};
use crate::turn::unit::differences;

/// What is known of the time between two checkpoints, beside the timeline.
pub struct Evidence<'a> {
    pub occasion: &'a Occasion,
    pub testimonies: &'a Testimonies,
    pub sightings: Sightings<'a>,
    /// What came into sight or left it with one of these mount points is no turn's work.
    pub remounted: Paths,
    /// When the look at the project began.
    pub now: i64,
}

impl<'a> Evidence<'a> {
    /// For a look at a few paths, which has just been taken.
    pub fn of_look(
        project: &'a Project,
        occasion: &'a Occasion,
        testimonies: &'a Testimonies,
    ) -> Self {
        let sightings = Sightings::new(project, &[], &[]);
        Self {
            occasion,
            testimonies,
            sightings,
            remounted: Paths::new(),
            now: clock::nanoseconds(),
        }
    }
}

pub fn attribute(store: &mut Transaction, [from, to]: [Checkpoint; 2], evidence: &Evidence) {
    let &Evidence { occasion, testimonies, ref sightings, ref remounted, now } = evidence;
    let turns: Vec<Turn> = store.timeline.turns_at_work().cloned().collect();
    if from == to || turns.is_empty() {
        return;
    }
    let tick = store.next_tick();
    let span = |turn: &Turn, owners, moved_in| Span {
        turn: turn.id,
        step: turn.steps + 1,
        tick,
        time: Some(clock::now().timestamp()),
        from,
        to,
        owners: Some(owners),
        claims: None,
        moved_in,
    };
    let Ok(mut differences) = differences(store.objects.view(from), to) else {
        // The old checkpoint is damaged. New work is still recorded, and an undo will say so.
        for turn in turns.iter().filter(|turn| turn.is_open()) {
            add_span(store, span(turn, Owners::all(Owner::Unclear(None)), Paths::new()), true);
        }
        return;
    };
    differences.retain(|found| significance(found.area, &found.delta) != Significance::None);
    let sightings: Vec<_> = differences.iter().map(|difference| sightings.of(difference)).collect();
    let (areas, deltas): (Vec<_>, Vec<_>) =
        differences.into_iter().map(|difference| (difference.area, difference.delta)).unzip();

    let mut actors = Vec::new();
    for turn in &turns {
        actors.extend(actors_of(store, turn, occasion, testimonies));
    }
    narrow(store, &mut actors, &areas, &deltas, now);
    let calls = || turns.iter().flat_map(|turn| store.timeline.calls(turn.id));
    let times: Vec<_> = match calls().map(|call| call.began).min() {
        Some(since) => date(store.project, &deltas, since),
        None => vec![When::Unknown; deltas.len()],
    };
    // Reading what earlier calls changed takes time, and cannot matter while one turn is at work
    // and its live calls account for everything.
    let is_accounted_for = |((delta, when), sighting): ((&Delta, &When), _)| {
        matches!(
            decide(&actors, delta, *when, sighting).as_seen_by(turns[0].id),
            Owner::Turn(Some(_))
        )
    };
    if turns.len() > 1 || !deltas.iter().zip(&times).zip(&sightings).all(is_accounted_for) {
        let mut over = aftermaths(store, &turns, &times);
        narrow(store, &mut over, &areas, &deltas, now);
        actors.extend(over);
    }
    let is_remounted = |delta: &Delta| remounted.iter().any(|point| delta.path.is_within(&point.0));
    let began = turns.iter().map(|turn| turn.began).min().unwrap_or_default();
    let latest_call = calls().filter(|call| call.is_live()).map(|call| call.began).max();
    let neighbours = areas.contains(&Area::Git).then(|| Neighbours::of(store.project)).flatten();
    let is_neighbours = |delta| {
        neighbours
            .as_ref()
            .zip(latest_call)
            .is_some_and(|(others, since)| others.have_made(delta, since))
    };
    let is_nobodys = |delta| {
        is_remounted(delta) || is_only_held_otherwise(store, delta, began) || is_neighbours(delta)
    };
    let actors_for = |delta| if is_nobodys(delta) { &[] } else { &actors[..] };
    let verdicts: Vec<_> = deltas
        .iter()
        .zip(times)
        .zip(&sightings)
        .map(|((delta, when), sighting)| (delta, decide(actors_for(delta), delta, when, sighting)))
        .collect();
    if let Some((neighbours, since)) = neighbours.zip(latest_call) {
        let of_git = verdicts.iter().zip(&areas).filter(|(_, area)| **area == Area::Git);
        neighbours.tell(of_git.map(|((delta, _), _)| *delta), since);
    }

    for turn in &turns {
        let (mut by_path, mut is_changed) = (Vec::new(), false);
        for ((delta, verdict), &area) in verdicts.iter().zip(&areas) {
            let owner = verdict.as_seen_by(turn.id);
            is_changed |=
                significance(area, delta) == Significance::Change && owner.concerns_turn();
            by_path.push((&delta.path, owner));
        }
        if turn.is_open() || by_path.iter().any(|(_, owner)| owner.concerns_turn()) {
            let began = store
                .timeline
                .calls(turn.id)
                .filter(|call| call.is_live())
                .map(|call| call.began)
                .min();
            let mut moved_in = if is_changed {
                judge_arrivals(store, turn, began, &areas, &deltas)
            } else {
                Paths::new()
            };
            // No stored path lies outside. An undo judges those itself.
            moved_in.retain(|path| !path.0.is_outside());
            let owners = Owners::new(by_path.into_iter(), Owner::User);
            add_span(store, span(turn, owners, moved_in), is_changed);
        }
    }
}

/// Whether `delta` only says that a file was saved at last, or has lost its place in the budget.
/// The turns at work `began` at this second.
fn is_only_held_otherwise(
    store: &Reader,
    Delta { path, before, after }: &Delta,
    began: i64,
) -> bool {
    match (before.stamp(), after.stamp()) {
        (Some(stamp), None) if after.is_held() => {
            matches!(store.project.dir.stat_path(path), Ok(Some(stat)) if stamp == Stamp::from(&stat))
        }
        (None, Some(stamp)) if after.skip() == Some(Skip::OverBudget) && before.is_held() => {
            stamp.size == before.size() && stamp.ctime / SECOND <= began
        }
        _ => false,
    }
}

fn add_span(store: &mut Transaction, span: Span, is_changed: bool) {
    let (id, mounts) = (span.turn, store.timeline.head.mounts.clone());
    let repository = is_changed.then(|| Repository::around(store.project.root())).flatten();
    store.record(Record::Span(span));
    store.update_turn(id, |turn| {
        turn.spans += 1;
        turn.changed |= is_changed;
        if is_changed {
            turn.mounts.extend(mounts);
            turn.branch = repository.and_then(|repository| repository.branch());
        }
    });
    // An open turn is audited when it closes. This one's work has outlasted that.
    if let Some(turn) = store.timeline.turns.get(&id).filter(|turn| is_changed && !turn.is_open()) {
        audit(store, &turn.clone());
    }
}
