//! Holding what a turn changed to the terms that it began with.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use bstr::ByteSlice;

use super::changes::{Changes, Edit};
use super::evidence::{Finding, FindingKind, Terms};
use super::store::TurnStore;
use super::timeline::Turn;
use crate::disk::RelPath;
use crate::error::{Context, ErrorCode, Result};
use crate::project::guard::is_rule_file;
use crate::project::policy::{Judge, Policy};
use crate::project::{Project, log};
use crate::text;
use crate::tree::State;

impl TurnStore<'_> {
    /// Records what `turn` should not have done. Whatever stops the audit is a finding too.
    pub(super) fn audit(&mut self, turn: &Turn) {
        let Some(Terms { policy, log }) = &turn.terms else { return };
        let mut findings = Vec::new();
        match log.map(|mark| self.project.loss_since(mark)).transpose().doing("read it", log::FILE)
        {
            Ok(loss) => findings.extend(loss.flatten().map(|loss| {
                Finding::at(FindingKind::LogShortened, &RelPath::ROOT.join(log::FILE), loss)
            })),
            Err(error) => findings.push(Finding::incomplete(error)),
        }
        match self.changes_to_judge(turn) {
            Ok((edits, unjudged)) => {
                let judge = policy.judge(self.project.ignores_case());
                let judged = edits.iter().filter_map(|(path, it)| self.judge(&judge, path, it));
                findings.extend(judged);
                self.unseen.extend(unjudged);
            }
            Err(error) => findings.push(Finding::incomplete(error)),
        }
        self.add_findings(turn.id, findings);
    }

    /// Each path from first to last, and the ignored ones that are let be.
    fn changes_to_judge(&self, turn: &Turn) -> Result<(BTreeMap<RelPath, Edit>, Vec<RelPath>)> {
        let changes = self.changes(turn)?;
        let read = || {
            let mut edits = self.gone_back_during(turn)?;
            edits.extend(changes.worth_listing().filter_map(whole));
            for (path, edit) in &mut edits {
                edit.after = self.revealed(path, edit.after.clone());
            }
            let unjudged = self.add_ignored(turn, &changes, &mut edits)?;
            io::Result::Ok((edits, unjudged))
        };
        read().doing("read its changes", format_args!("turn {}", turn.id))
    }

    /// What ckpt writes is nobody's change, so an agent could have it do what the agent may not.
    fn gone_back_during(&self, turn: &Turn) -> io::Result<BTreeMap<RelPath, Edit>> {
        let mut edits = BTreeMap::new();
        for reversal in self.timeline.steps_during(turn) {
            let changes = Changes::between(&self.objects, reversal.from, reversal.to)?;
            for (path, edit) in changes.worth_listing().filter_map(whole) {
                if self.objects.lookup(turn.before, &path)? == edit.after {
                    edits.remove(&path);
                } else {
                    edits.insert(path, edit);
                }
            }
        }
        Ok(edits)
    }

    /// Builds and tests leave new ignored files everywhere. Those only count where the turn may
    /// have written the rule that hides them, or where they are symlinks that lead out.
    fn add_ignored(
        &self,
        turn: &Turn,
        changes: &Changes,
        edits: &mut BTreeMap<RelPath, Edit>,
    ) -> io::Result<Vec<RelPath>> {
        let changed_rules = changes.edits.keys().any(|it| is_rule_file(&it.parent(), it.name()));
        let (last, mut unjudged) = (self.timeline.at_step(turn, u32::MAX)?, Vec::new());
        for path in &changes.ignored {
            let [before, after] = [turn.before, last].map(|it| self.objects.lookup(it, path));
            let edit = Edit { before: before?, after: self.revealed(path, after?), unclear: false };
            let counts = match edit.before {
                _ if edit.before == edit.after => continue,
                State::Absent => changed_rules,
                State::Skipped { stamp, .. } => stamp.is_some(),
                _ => true,
            };
            if counts || edit.after.is_held() {
                edits.entry(path.clone()).or_insert(edit);
            } else {
                unjudged.push(path.clone());
            }
        }
        Ok(unjudged)
    }

    /// A rule that skips a path by its name must not hide that it is a symlink out of the root.
    fn revealed(&self, path: &RelPath, state: State) -> State {
        match state.skip().and_then(|_| self.project.link_at(path)) {
            Some(target) if self.leads_out(path, &target) => {
                State::Symlink { target: target.into() }
            }
            _ => state,
        }
    }

    /// The gravest thing that is wrong with one path.
    fn judge(&self, judge: &Judge, path: &RelPath, edit: &Edit) -> Option<Finding> {
        let Edit { before, after, unclear } = edit;
        let verb = match (before, after) {
            (State::Absent, _) => "added",
            (_, State::Absent) => "deleted",
            _ => "modified",
        };
        let may_be_folder =
            |it: &State| matches!(it, State::Folder { .. } | State::Skipped { stamp: None, .. });
        // A glob for folders must not let a file of that name through, nor miss one that replaces it.
        let kinds =
            [before, after].into_iter().filter(|it| **it != State::Absent).map(may_be_folder);
        let kinds: BTreeSet<bool> = kinds.collect();
        let is_way_in = verb != "modified" && !kinds.contains(&false) && judge.is_on_the_way(path);

        let (kind, detail) = match after {
            State::Symlink { target } if self.leads_out(path, target) => {
                let target = text::from_bytes(target);
                (
                    FindingKind::SymlinkOutOfRoot,
                    format!("a new symlink out of the root, to {target}"),
                )
            }
            _ if *after == State::UNREADABLE => {
                // The folder's own finding stands for everything in it.
                self.project.dir.stat_path(path).ok()?;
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

    fn leads_out(&self, link: &RelPath, target: &[u8]) -> bool {
        let folder = self.project.root().join(link.parent().to_path_buf());
        let end = self.project.locate(&folder.join(target.to_path_lossy()));
        end.is_err_and(|error| error.code() == ErrorCode::OutsideRoot)
    }
}

fn whole((path, edits): (&RelPath, &[Edit])) -> Option<(RelPath, Edit)> {
    Some((path.clone(), Edit::spanning(edits)?))
}

impl Project {
    pub(super) fn terms(&self, policy: Policy) -> Terms {
        Terms { policy, log: self.log_mark() }
    }

    /// A write to such a path lands somewhere else, where it may never be seen.
    pub(super) fn symlinks_on_allowed_paths(&self, policy: &Policy) -> Vec<Finding> {
        let first_link = |declared: RelPath| {
            let mut steps = declared.ancestors().skip(1).chain([declared.clone()]);
            let link = steps.find(|step| self.link_at(step).is_some())?;
            let detail =
                format!("a symlink on the allowed path {declared}; the command was not run");
            Some(Finding::at(FindingKind::AllowThroughSymlink, &link, detail))
        };
        policy.declared_paths().filter_map(first_link).collect()
    }

    fn link_at(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.dir.descend(&path.parent()).ok()??.read_link(path.name()).ok()
    }
}
