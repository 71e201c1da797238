//! Putting files back exactly as a checkpoint holds them.

use std::collections::BTreeSet;
use std::io;

use super::commands::not_taken_back;
use super::execute::{execute, take_repeated};
use super::options::UndoOptions;
use super::plan::{Rules, plan};
use super::propose::Proposal;
use super::report::Reverted;
use super::revival::revived_by_restore;
use crate::clock::{self, SECOND};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::text::some_of;
use crate::tree::{Area, Checkpoint, Delta, State};
use crate::turn::model::{Call, TurnRef, Undo, Verb};
use crate::turn::query::{Moment, checkpoint_at, warn_of_undated};
use crate::turn::record::capture;
use crate::turn::store::{NAME, Reader, Transaction};
use crate::turn::unit::{self, Case, Present, RevertedFile, Unit, Way};

const ONLY_FULL: &str =
    "restore does not write there, only `ckpt undo N --full` and `ckpt redo` do";

/// Puts what is at or below `selected` back as it was at `moment`. With no moment, each comes
/// from the newest checkpoint in which it exists and differs from now.
pub fn restore(
    store: &mut Transaction,
    moment: Option<Moment>,
    selected: &[RelPath],
    options: &UndoOptions,
) -> Result<Reverted> {
    // A repeat would find that the newest different version is the one just replaced.
    let is_selected = |file: &RevertedFile| file.path.is_within_any(selected);
    if let Some(finished) = take_repeated(store, |undo, finished| {
        undo.verb == Verb::Restore && moment.is_none() && finished.files.iter().all(is_selected)
    }) {
        return Ok(finished);
    }
    let now = capture(store)?;
    let sources = match moment {
        Some(moment) => {
            warn_of_undated(store, moment, selected)?;
            vec![checkpoint_at(store, moment)?]
        }
        None => store.timeline.checkpoints(),
    };

    let (mut origin, mut errors) = (now, Vec::new());
    let replaced = match moment {
        Some(Moment::BeforeUndo(id)) => {
            Some(replaced_by(store, store.undo(id)?).doing("read it", NAME)?)
        }
        _ => None,
    };
    let mut restoring =
        Restoring { store, replaced, present: Present::new(now), cases: Vec::new() };
    for path in selected {
        // Going back to before an undo is to get what that replaced.
        let replaces_data = !path.is_root() || matches!(moment, Some(Moment::BeforeUndo(_)));
        match restoring.take_from(&sources, path, replaces_data).doing("read it", NAME)? {
            Found::In(source) => origin = *source,
            Found::OnlyAsItIs => {}
            Found::Nowhere => errors.push(in_no_checkpoint(store.project, path, moment)),
        }
    }
    if sources.iter().any(|source| source.outside.is_some()) && moment.is_some() {
        store.project.warn(format!("that undo also wrote outside the project; {ONLY_FULL}"));
    }
    let Restoring { present, cases, .. } = restoring;
    let proposal = Proposal::new(
        Verb::Restore,
        plan(unit::bar_pinned(store.project, cases), &Rules::for_all(options.force)),
        present,
    );
    let mut proposal = proposal.fitted(store, origin, options.force)?;
    // A damaged turn must not keep a file from being restored.
    let outcomes = revived_by_restore(store, &proposal.plan).unwrap_or_default();
    let turns: BTreeSet<_> = outcomes.iter().map(|outcomes| outcomes.turn).collect();
    (proposal.purpose.turns, proposal.purpose.outcomes) = (Vec::from_iter(turns), outcomes);
    if let Some(moment) = moment.filter(|_| selected.iter().any(RelPath::is_root)) {
        proposal.beyond =
            calls_after(store, moment)?.filter_map(|call| not_taken_back(store, call)).collect();
    }
    let mut report = execute(store, proposal, options)?;
    report.errors.extend(errors);
    if report.files.is_empty() && report.errors.is_empty() {
        report.remark = Some(why_idle(store.project, moment, selected));
    }
    Ok(report)
}

fn calls_after<'a>(store: &'a Reader, moment: Moment) -> Result<impl Iterator<Item = &'a Call>> {
    let place =
        |work: TurnRef, call| store.turn(work).map(|turn| (turn.id, work.call().unwrap_or(call)));
    let (first, since) = match moment {
        Moment::Before(work) => (place(work, 0)?, i64::MIN),
        Moment::After(work) | Moment::Step(work, _) => {
            (place(work, u32::MAX).map(|(turn, call)| (turn, call.saturating_add(1)))?, i64::MIN)
        }
        Moment::At(time) => ((0, 0), clock::seconds(time)),
        Moment::BeforeUndo(id) | Moment::AfterUndo(id) => ((0, 0), store.undo(id)?.time),
    };
    let calls = store.timeline.turns.range(first.0..).flat_map(|(&id, _)| store.timeline.calls(id));
    Ok(calls.filter(move |call| (call.turn, call.number) >= first && call.began / SECOND > since))
}

/// The roots of the units that `undo` wrote.
fn replaced_by(store: &Reader, undo: &Undo) -> io::Result<BTreeSet<RelPath>> {
    let then = store.objects.view(undo.from);
    let written = then.diff(undo.to, &RelPath::ROOT)?.into_iter();
    written.map(|(_, delta)| Ok(unit::held_at(then, &delta.path)?.root)).collect()
}

fn why_idle(project: &Project, moment: Option<Moment>, selected: &[RelPath]) -> String {
    let why = match moment {
        Some(Moment::BeforeUndo(id)) => {
            let redo = project.command(&format!("redo u{id}"));
            return format!(
                "no file in the project is to be replaced; to take back all of u{id}: {redo}"
            );
        }
        Some(Moment::Before(work)) => {
            let undo = project.command(&format!("undo {work}"));
            return format!(
                "what was there then is as it was; to remove what {} made: {undo}",
                work.in_words()
            );
        }
        Some(_) => "what was there then is as it was",
        None => "no checkpoint has another version",
    };
    let history = match selected {
        [only] if !only.is_root() => project.command_on("history", only, ""),
        _ => project.command("history FILE"),
    };
    format!("{why}; `{history}` lists what changed a file")
}

fn in_no_checkpoint(project: &Project, path: &RelPath, moment: Option<Moment>) -> Error {
    let why = if moment.is_some() {
        "it did not exist then, and restore removes nothing"
    } else {
        "no checkpoint has it"
    };
    Error::at(ErrorCode::NotFound, path, why)
        .hint(format!("`{}` lists the turns", project.command("turns")))
}

enum Found {
    In(Box<Checkpoint>),
    OnlyAsItIs,
    Nowhere,
}

struct Restoring<'a> {
    store: &'a Reader<'a>,
    /// If set, only these units are meant, and any file that is named.
    replaced: Option<BTreeSet<RelPath>>,
    present: Present,
    cases: Vec<Case>,
}

impl Restoring<'_> {
    /// Takes what is at or below `within` from the first of `sources` where any of it differs.
    fn take_from(
        &mut self,
        sources: &[Checkpoint],
        within: &RelPath,
        replaces_data: bool,
    ) -> io::Result<Found> {
        let (store, mut is_held, mut skipped) = (self.store, false, None);
        let ignores_case = store.project.ignores_case();
        for &source in sources {
            let within = &store.objects.respell(source, within, ignores_case)?;
            let view = store.objects.view(source);
            let top = view.state(within)?;
            is_held |= top.is_held();
            skipped = skipped.or(top.skip());
            let mut deltas =
                unit::diff_to_write(store.objects.view(self.present.now), source, within)?;
            deltas.retain(|(area, _)| *area != Area::Buckets);
            if let Some(replaced) = self.replaced.as_ref().filter(|_| top.is_folder()) {
                deltas.retain(|(_, delta)| {
                    unit::held_at(view, &delta.path).is_ok_and(|unit| replaced.contains(&unit.root))
                });
            }
            // A file that is named is read, whatever its stat has told the capture.
            if deltas.is_empty() && top.content().is_some() && !store.project.is_reserved(within) {
                let area = if view.is_left_out(within)? { Area::Data } else { Area::Source };
                deltas
                    .push((area, Delta { path: within.clone(), before: top.clone(), after: top }));
            }
            if self.take_all(source, deltas, replaces_data, sources.len() == 1)? {
                return Ok(Found::In(Box::new(source)));
            }
        }
        if let Some(why) = skipped.filter(|_| !is_held) {
            self.cases.push(Case::new(within, Area::Source, Way::NeverHeld(why)));
        }
        Ok(if is_held || skipped.is_some() { Found::OnlyAsItIs } else { Found::Nowhere })
    }

    /// `deltas` lead from now to `source`. Says whether anything that `source` holds differs.
    fn take_all(
        &mut self,
        source: Checkpoint,
        deltas: Vec<(Area, Delta)>,
        replaces_data: bool,
        is_only_checkpoint: bool,
    ) -> io::Result<bool> {
        let Self { store, present, cases, .. } = self;
        let [now, then] = [present.now, source].map(|checkpoint| store.objects.view(checkpoint));
        let (known, mut left, mut seen) = (cases.len(), Vec::new(), BTreeSet::new());
        for (area, Delta { path, .. }) in deltas {
            let Unit { kind, root } = unit::held_at(then, &path)?;
            if !seen.insert(root.clone()) {
                continue;
            }
            let (is_there, was) = (now.state(&root)? != State::Absent, then.state(&root)?);
            match was.skip() {
                _ if area == Area::Git && (is_there || root.is_outside()) => {
                    if is_only_checkpoint && kind.differs([now, then], &root)? {
                        store.project.warn(format!("{root} differs too; {ONLY_FULL}"));
                    }
                }
                Some(why) if area == Area::Git || is_only_checkpoint && !was.is_ignored() => {
                    cases.push(Case::new(&root, area, Way::NeverHeld(why)));
                }
                _ if !was.is_held() => {}
                _ if area != Area::Source && is_there && !replaces_data => left.push(root),
                _ => cases.extend(kind.way_to(store, present, &root, area, source)?),
            }
        }
        if !left.is_empty() {
            let left = some_of(left);
            store.project.warn(format!(
                "left as it is, since data is replaced only where it is named: {left}"
            ));
        }
        Ok(cases[known..].iter().any(|case| matches!(case.way, Way::Open(_))))
    }
}
