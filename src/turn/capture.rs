//! Taking a checkpoint, and giving what changed to the turns that are open.

use std::io;

use super::changes::{Owner, Significance, owner, significance};
use super::store::TurnStore;
use super::timeline::{Claims, Phase, Record, Span, Turn};
use crate::clock;
use crate::disk::{RelPath, StoredPath};
use crate::error::{Context, Result};
use crate::project::guard::Skip;
use crate::project::policy::Policy;
use crate::project::{Progress, Project};
use crate::tree::{self, Checkpoint, Objects, Overlay, Scope, State};

const IDLE_SECONDS: i64 = 3600;

impl TurnStore<'_> {
    pub fn capture(&mut self) -> Result<Checkpoint> {
        self.capture_doubting(&[])
    }

    /// Nothing since the last checkpoint is certain to be the work of the `doubted` turns.
    pub fn capture_doubting(&mut self, doubted: &[u64]) -> Result<Checkpoint> {
        self.capture_with(&self.scope(&Policy::default()), doubted)
    }

    /// What the settings, the open turns and `policy` need a checkpoint to hold.
    pub fn scope(&self, policy: &Policy) -> Scope {
        let of_open = self.timeline.open_turns().filter_map(|it| Some(&it.terms.as_ref()?.policy));
        let policies = of_open.chain([&self.timeline.head.policy, policy]);
        let watched = policies.flat_map(Policy::watched).cloned().collect();
        Scope { max_file_size: self.recording_limit(), watched }
    }

    /// The checkpoint for a new turn under `policy`, given one just taken for those that were open.
    pub fn baseline(
        &mut self,
        taken: Checkpoint,
        used: &Scope,
        policy: &Policy,
    ) -> Result<Checkpoint> {
        let mut scope = self.scope(policy);
        scope.max_file_size = scope.max_file_size.max(self.timeline.head.limits.max_file_size);
        if scope == *used {
            return Ok(self.timeline.head.checkpoint.unwrap_or(taken));
        }
        self.capture_with(&scope, &[])
    }

    pub fn capture_with(&mut self, scope: &Scope, doubted: &[u64]) -> Result<Checkpoint> {
        let (project, previous) = (self.project, self.timeline.head.checkpoint);
        let mut open: Vec<Turn> = self.timeline.open_turns().cloned().collect();
        open.iter_mut().filter(|turn| doubted.contains(&turn.id)).for_each(|it| it.touched.clear());

        let now = tree::scan(project, &mut self.objects, scope, |objects, scanned| {
            let Some(previous) = previous.filter(|_| !open.is_empty()) else { return Ok(scanned) };
            let mut overlay = Overlay::new();
            for path in watched(objects, previous, scanned, &open) {
                let state = match objects.lookup(scanned, &path)? {
                    State::Absent => State::Absent,
                    state if is_excluded(&state) => {
                        overlay.extend(unseen_arrivals(project, objects, previous, &path, &state));
                        tree::probe(&project.dir, objects, &path, scope.max_file_size)?
                    }
                    _ => continue,
                };
                overlay.insert(path, state);
            }
            objects.amended(scanned, overlay)
        });
        project.progress(Progress::Done);
        let now = now.doing("capture it", project.root().display());
        let scanned = now.map_err(|error| project.mention_store(error))?;
        let now = scanned.checkpoint;
        self.unseen = scanned.unseen;

        self.timeline.head.checkpoint = Some(now);
        if let Some(from) = previous.filter(|&previous| previous != now && !open.is_empty()) {
            self.attribute(&open, doubted, from, now);
        }
        Ok(now)
    }

    /// A turn keeps the limit that it began with, so it cannot lower it to hide a file.
    pub fn recording_limit(&self) -> u64 {
        let of_open = self.timeline.open_turns().map(|turn| turn.limits.max_file_size).max();
        of_open.unwrap_or(self.timeline.head.limits.max_file_size)
    }

    /// Going back must be able to read whatever a retained turn could, however low the limit is now.
    pub fn max_file_size(&self) -> u64 {
        let of_turns = self.timeline.turns.values().map(|turn| turn.limits.max_file_size);
        of_turns.fold(self.timeline.head.limits.max_file_size, u64::max)
    }

    pub fn next_tick(&mut self) -> u64 {
        self.timeline.head.tick += 1;
        self.timeline.head.tick
    }

    fn attribute(&mut self, open: &[Turn], doubted: &[u64], from: Checkpoint, to: Checkpoint) {
        let tick = self.next_tick();
        // If the old checkpoint is damaged, new work is still recorded, and an undo will say so.
        let deltas = self.objects.diff(Some(from), to, &RelPath::ROOT).ok();
        let mut commits_staged = false;
        for turn in open {
            let claims = (open.len() > 1 || doubted.contains(&turn.id)).then(|| {
                let others = open.iter().filter(|other| other.id != turn.id);
                Claims {
                    own: turn.touched.clone(),
                    others: others.map(|it| it.touched.clone()).collect(),
                }
            });
            let changed = deltas.as_ref().is_none_or(|deltas| {
                let mut changes =
                    deltas.iter().filter(|it| significance(it) == Significance::Change);
                changes.any(|delta| owner(claims.as_ref(), delta) != Owner::Other)
            });
            commits_staged |= changed;
            self.record(Record::Span(Span {
                turn: turn.id,
                step: turn.steps + 1,
                tick,
                from,
                to,
                claims,
            }));
            self.update_turn(turn.id, |turn| {
                turn.spans += 1;
                turn.changed |= changed;
            });
        }
        let staged = self.timeline.reversals.values().filter(|it| it.staged && commits_staged);
        for mut reversal in staged.cloned().collect::<Vec<_>>() {
            reversal.staged = false;
            self.record(Record::Reversal(reversal));
        }
    }

    /// Closes a turn at the checkpoint just taken, and audits it if it has terms.
    pub fn close(&mut self, id: u64, phase: Phase) {
        let Some(turn) = self.timeline.turns.get(&id) else { return };
        let turn = &Turn { phase, ..turn.clone() };
        let changed = turn.changed && self.changes(turn).map_or(true, |it| !it.edits.is_empty());
        self.audit(turn);
        self.update_turn(id, |turn| {
            (turn.phase, turn.changed) = (phase, changed);
            turn.touched.clear();
        });
        // If the overlay cannot be narrowed, more is watched than has to be, and nothing is lost.
        self.timeline.head.checkpoint =
            self.timeline.head.checkpoint.map(|head| self.still_watched(head).unwrap_or(head));
    }

    /// `head` without the watched paths that each open turn only inherited from an earlier one.
    fn still_watched(&self, head: Checkpoint) -> io::Result<Checkpoint> {
        let mut kept = Overlay::new();
        for turn in self.timeline.open_turns() {
            let inherited = self.objects.overlay(turn.before)?;
            for (path, state) in self.objects.overlay(head)?.iter() {
                let is_touched = turn.touched.contains(&StoredPath(path.clone()));
                if is_touched || inherited.get(path) != Some(state) {
                    kept.insert(path.clone(), state.clone());
                }
            }
        }
        self.objects.amended(Checkpoint { overlay: None, ..head }, kept)
    }

    pub fn close_idle_turns(&mut self) -> Result<()> {
        let now = clock::now().timestamp();
        let is_idle = |turn: &&Turn| turn.run.is_none() && now - turn.active >= IDLE_SECONDS;
        let idle = self.timeline.open_turns().filter(is_idle);
        let idle: Vec<_> = idle.map(|turn| (turn.id, turn.is_between_tools())).collect();
        if idle.is_empty() {
            return Ok(());
        }
        let mut doubted = Vec::new();
        for (id, is_between_tools) in idle {
            if is_between_tools { self.interrupt(id)? } else { doubted.push(id) }
        }
        self.capture_doubting(&doubted)?;
        doubted.iter().for_each(|&id| self.close(id, Phase::Interrupted));
        self.commit()
    }
}

/// Whether only a rule or a setting keeps a scan from holding it.
pub fn is_out_of_reach(state: &State) -> bool {
    is_excluded(state) || state.skip() == Some(Skip::ExceedsSizeLimit)
}

pub fn is_excluded(state: &State) -> bool {
    state.is_ignored() || matches!(state.skip(), Some(Skip::Model | Skip::Archive))
}

/// What is new in a folder that a rule has just hidden. It is `skipped`, but an undo can name it.
fn unseen_arrivals(
    project: &Project,
    objects: &Objects,
    previous: Checkpoint,
    folder: &RelPath,
    skipped: &State,
) -> Overlay {
    let listing = project.dir.descend(folder).ok().flatten().and_then(|dir| dir.list().ok());
    let paths = listing.unwrap_or_default().into_iter().map(|(name, _)| folder.join(name));
    let is_new = |path: &RelPath| matches!(objects.lookup(previous, path), Ok(State::Absent));
    paths
        .filter(|path| is_new(path) && !project.is_reserved(path))
        .map(|path| (path, skipped.clone()))
        .collect()
}

/// What open turns must not lose sight of: what they touched, what was watched already, and what
/// a new rule has just hidden.
fn watched(
    objects: &Objects,
    previous: Checkpoint,
    scanned: Checkpoint,
    open: &[Turn],
) -> Vec<RelPath> {
    let from_previous = || -> io::Result<Vec<RelPath>> {
        let mut deltas = Vec::new();
        // A file that a turn removed before the rule came may be written again behind it.
        let beginnings = open.iter().map(|turn| Checkpoint { overlay: None, ..turn.before });
        for earlier in beginnings.chain([previous]) {
            deltas.extend(objects.diff(Some(earlier), scanned, &RelPath::ROOT)?);
        }
        let hidden = deltas.into_iter().filter(|it| it.before.is_held() && is_excluded(&it.after));
        let overlay = objects.overlay(previous)?;
        let known =
            overlay.iter().filter(|(_, state)| !state.is_ignored()).map(|(path, _)| path.clone());
        Ok(hidden.map(|delta| delta.path).chain(known).collect())
    };
    let touched = open.iter().flat_map(|turn| &turn.touched).map(|path| path.0.clone());
    let mut paths: Vec<_> =
        from_previous().unwrap_or_default().into_iter().chain(touched).collect();
    paths.sort();
    paths.dedup();
    paths
}
