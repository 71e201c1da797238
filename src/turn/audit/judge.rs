//! Holding what a turn changed to the terms that it began with.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use bstr::ByteSlice;

use super::findings::add_findings;
use crate::disk::RelPath;
use crate::error::{Context, ErrorCode, Result};
use crate::project::guard::is_rule_file;
use crate::project::policy::{Judge, Policy};
use crate::project::{Project, log};
use crate::text;
use crate::tree::{Area, State};
use crate::turn::effects::{Changes, effects, effects_between, source_changes};
use crate::turn::model::{Finding, FindingKind, Terms, Turn};
use crate::turn::store::{Reader, Transaction};
use crate::turn::unit::Change;

/// Records what `turn` should not have done. Whatever stops the audit is a finding too.
pub fn audit(store: &mut Transaction, turn: &Turn) {
    let Some(Terms { policy, log }) = &turn.terms else { return };
    store.load_all_of(turn.id);
    let mut findings = Vec::new();
    match log.map(|mark| store.project.loss_since(mark)).transpose().doing("read it", log::FILE) {
        Ok(loss) => findings.extend(loss.flatten().map(|loss| {
            Finding::at(FindingKind::LogShortened, &RelPath::ROOT.join(log::FILE), loss)
        })),
        Err(error) => findings.push(Finding::incomplete(error)),
    }
    match changes_to_judge(store, turn) {
        Ok((judged, unjudged)) => {
            let judge = policy.judge(store.project.ignores_case());
            let faults = judged
                .iter()
                .filter_map(|(path, change)| gravest_fault(store, &judge, path, change));
            findings.extend(faults);
            store.last_scan.unseen.extend(unjudged);
        }
        Err(error) => findings.push(Finding::incomplete(error)),
    }
    if turn.trace.is_some() && policy.has_bounds() {
        findings.extend(
            faults_outside(store, turn).unwrap_or_else(|error| vec![Finding::incomplete(error)]),
        );
    }
    add_findings(store, turn.id, findings);
}

/// No glob allows anything outside the project, so each change there is a fault.
fn faults_outside(store: &Reader, turn: &Turn) -> Result<Vec<Finding>> {
    let changes = effects(store, [turn])?;
    let outside = changes.overall().filter(|(_, change)| change.area == Area::Outside);
    let fault = |(path, change)| {
        Finding::at(
            FindingKind::OutsideAllow,
            &path,
            format!("{} outside the project", verb(&change)),
        )
    };
    Ok(outside.map(fault).collect())
}

fn verb(change: &Change) -> &'static str {
    match (&change.before, &change.after) {
        (State::Absent, _) => "added",
        (_, State::Absent) => "deleted",
        _ => "modified",
    }
}

/// Each path from first to last, and the ignored ones that are let be.
fn changes_to_judge(
    store: &Reader,
    turn: &Turn,
) -> Result<(BTreeMap<RelPath, Change>, Vec<RelPath>)> {
    let changes = source_changes(store, turn)?;
    let read = || {
        let mut judged = gone_back_during(store, turn)?;
        judged.extend(changes.overall());
        for (path, change) in &mut judged {
            change.after = revealed(store, path, change.after.clone());
        }
        let unjudged = add_ignored(store, turn, &changes, &mut judged)?;
        io::Result::Ok((judged, unjudged))
    };
    read().doing("read its changes", format_args!("turn {}", turn.id))
}

/// What ckpt writes is nobody's change, so an agent could have it do what the agent may not.
fn gone_back_during(store: &Reader, turn: &Turn) -> io::Result<BTreeMap<RelPath, Change>> {
    let mut judged = BTreeMap::new();
    for undo in store.timeline.undos_during(turn) {
        let changes = effects_between(store.objects.view(undo.from).source(), undo.to)?;
        for (path, change) in changes.overall() {
            if store.objects.lookup(turn.before, &path)? == change.after {
                judged.remove(&path);
            } else {
                judged.insert(path, change);
            }
        }
    }
    Ok(judged)
}

/// Builds and tests leave new ignored files everywhere. Those only count where the turn may
/// have written the rule that hides them, or where they are symlinks that lead out.
fn add_ignored(
    store: &Reader,
    turn: &Turn,
    changes: &Changes,
    judged: &mut BTreeMap<RelPath, Change>,
) -> io::Result<Vec<RelPath>> {
    let changed_rules =
        changes.by_path.keys().any(|path| is_rule_file(&path.parent(), path.name()));
    let (last, mut unjudged) = (store.timeline.at_step(turn, u32::MAX)?, Vec::new());
    for path in changes.ignored.keys() {
        let [before, after] =
            [turn.before, last].map(|checkpoint| store.objects.lookup(checkpoint, path));
        let (before, after) = (before?, revealed(store, path, after?));
        let change = Change { before, after, unclear: false, area: Area::Source };
        let counts = match change.before {
            _ if change.before == change.after => continue,
            State::Absent => changed_rules,
            State::Skipped { stamp, .. } => stamp.is_some(),
            _ => true,
        };
        if counts || change.after.is_held() {
            judged.entry(path.clone()).or_insert(change);
        } else {
            unjudged.push(path.clone());
        }
    }
    Ok(unjudged)
}

/// A rule that skips a path by its name must not hide that it is a symlink out of the root.
fn revealed(store: &Reader, path: &RelPath, state: State) -> State {
    match state.skip().and_then(|_| link_at(store.project, path)) {
        Some(target) if leads_out(store, path, &target) => State::Symlink { target: target.into() },
        _ => state,
    }
}

/// The gravest thing that is wrong with one path.
fn gravest_fault(
    store: &Reader,
    judge: &Judge,
    path: &RelPath,
    change: &Change,
) -> Option<Finding> {
    let Change { before, after, unclear, .. } = change;
    let verb = verb(change);
    let may_be_folder =
        |state: &State| matches!(state, State::Folder { .. } | State::Skipped { stamp: None, .. });
    // A glob for folders must not let a file of that name through, nor miss one that replaces it.
    let kinds =
        [before, after].into_iter().filter(|state| **state != State::Absent).map(may_be_folder);
    let kinds: BTreeSet<bool> = kinds.collect();
    let is_way_in = change.comes_or_goes() && !kinds.contains(&false) && judge.is_on_the_way(path);

    let (kind, detail) = match after {
        State::Symlink { target } if leads_out(store, path, target) => {
            let target = text::from_bytes(target);
            (FindingKind::SymlinkOutOfRoot, format!("a new symlink out of the root, to {target}"))
        }
        _ if *after == State::UNREADABLE => {
            // The folder's own finding stands for everything in it.
            store.project.dir.stat_path(path).ok()?;
            (FindingKind::AuditIncomplete, "it cannot be read, so it is not audited".to_owned())
        }
        _ if kinds.iter().any(|&is_folder| judge.protects(path, is_folder)) => {
            (FindingKind::Protected, format!("{verb}, though it is protected"))
        }
        _ if is_way_in || kinds.iter().all(|&is_folder| judge.allows(path, is_folder)) => {
            return None;
        }
        _ => (FindingKind::OutsideAllow, format!("{verb} outside what is allowed")),
    };
    let doubt = if *unclear { " (perhaps by someone else, at the same time)" } else { "" };
    Some(Finding::at(kind, path, detail + doubt))
}

fn leads_out(store: &Reader, link: &RelPath, target: &[u8]) -> bool {
    let folder = store.project.root().join(link.parent().to_path_buf());
    let end = store.project.locate(&folder.join(target.to_path_lossy()));
    end.is_err_and(|error| error.code() == ErrorCode::OutsideRoot)
}

/// A write to such a path lands somewhere else, where it may never be seen.
pub fn symlinks_on_allowed_paths(project: &Project, policy: &Policy) -> Vec<Finding> {
    let first_link = |declared: RelPath| {
        let mut steps = declared.ancestors().skip(1).chain([declared.clone()]);
        let link = steps.find(|step| link_at(project, step).is_some())?;
        let detail = format!("a symlink on the allowed path {declared}; the command was not run");
        Some(Finding::at(FindingKind::AllowThroughSymlink, &link, detail))
    };
    policy.declared_paths().filter_map(first_link).collect()
}

fn link_at(project: &Project, path: &RelPath) -> Option<Vec<u8>> {
    project.dir.descend(&path.parent()).ok()??.read_link(path.name()).ok()
}
