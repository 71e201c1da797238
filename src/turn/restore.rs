//! Putting files back exactly as a checkpoint holds them.

use std::io;

use super::back::UndoOptions;
use super::plan::{Hindrance, Plan, unreplaceable};
use super::reversal::{Purpose, Reverted, RevertedFile};
use super::store::{NAME, TurnStore};
use super::timeline::{Turn, TurnRef, Verb};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::tree::{Checkpoint, Overlay, State};

/// A point on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// When the turn began.
    Before(TurnRef),
    /// When it ended; for an open turn, now.
    After(TurnRef),
    /// At one of its steps, counted from 1.
    Step(TurnRef, u32),
    /// Just before the undo, rewind, redo or restore with this number: 3 for `u3`.
    BeforeUndo(u64),
    /// Just after it.
    AfterUndo(u64),
}

impl Project {
    /// Puts the paths in `options.only`, or all, back as they were at `moment`, and removes nothing.
    /// With no moment, each comes from the newest checkpoint in which it exists and differs from now.
    pub fn restore(&self, moment: Option<Moment>, options: &UndoOptions) -> Result<Reverted> {
        if moment.is_none() && options.only.is_empty() {
            return Err(Error::usage("nothing to restore")
                .hint("name a path, or a turn with --before N or --after N"));
        }
        let selected = self.locate_all(&options.only)?;
        let mut store = TurnStore::open_existing(self)?;
        // A repeat would find that the newest different version is the one just replaced.
        let is_selected = |file: &RevertedFile| selected.iter().any(|it| file.path.is_within(it));
        if let Some(finished) = store.take_repeated(options, |verb, finished| {
            verb == Verb::Restore && moment.is_none() && finished.files.iter().all(is_selected)
        }) {
            return Ok(finished);
        }
        let now = store.capture()?;
        let sources = match moment {
            Some(moment) => vec![store.checkpoint_at(moment)?],
            None => store.timeline.checkpoints(),
        };

        let (mut plan, mut origin, mut errors) = (Plan::new(now, options.force), now, Vec::new());
        for path in &selected {
            match plan.restore(&store, &sources, path).doing("read it", NAME)? {
                Found::In(source) => origin = source,
                Found::OnlyAsItIs => {}
                Found::Nowhere => errors.push(self.in_no_checkpoint(path, moment)),
            }
        }
        plan.fit(&store, origin).doing("read it", NAME)?;
        let purpose =
            Purpose { verb: Verb::Restore, turns: Vec::new(), completes: Vec::new(), clears: None };
        let mut report = store.carry_out(plan, purpose, options)?;
        report.errors.extend(errors);
        Ok(report)
    }

    fn in_no_checkpoint(&self, path: &RelPath, moment: Option<Moment>) -> Error {
        let why = if moment.is_some() {
            "it did not exist then, and restore removes nothing"
        } else {
            "no checkpoint has it"
        };
        Error::at(ErrorCode::NotFound, path, why)
            .hint(format!("`{}` lists the turns", self.command("turns")))
    }
}

enum Found {
    In(Checkpoint),
    OnlyAsItIs,
    Nowhere,
}

impl Plan {
    /// Takes what is at or below `within` from the first of `sources` where any of it differs.
    fn restore(
        &mut self,
        store: &TurnStore,
        sources: &[Checkpoint],
        within: &RelPath,
    ) -> io::Result<Found> {
        let (mut is_held, mut skipped) = (false, None);
        let ignores_case = store.project.ignores_case();
        for &source in sources {
            let spelled =
                ignores_case.then(|| store.objects.respell(source, within)).transpose()?;
            let within = spelled.as_ref().unwrap_or(within);
            let top = store.objects.unless_purged(store.objects.lookup(source, within)?);
            is_held |= top.is_held();
            skipped = skipped.or(top.skip());
            let mut differs = false;
            for delta in store.objects.diff(Some(self.now), source, within)? {
                let then = store.objects.unless_purged(delta.after);
                if then.is_held() {
                    differs |= self.restore_one(store, delta.path, then)?;
                } else if let (Some(why), false, [_]) = (then.skip(), then.is_ignored(), sources) {
                    self.hindered.insert(delta.path, Hindrance::Unprotected(why));
                }
            }
            if differs {
                return Ok(Found::In(source));
            }
        }
        if let Some(why) = skipped.filter(|_| !is_held) {
            self.hindered.insert(within.clone(), Hindrance::Unprotected(why));
        }
        Ok(if is_held || skipped.is_some() { Found::OnlyAsItIs } else { Found::Nowhere })
    }

    /// Says whether the path differs from `then`.
    fn restore_one(&mut self, store: &TurnStore, path: RelPath, then: State) -> io::Result<bool> {
        let current = self.current(store, &path)?;
        if current == then {
            return Ok(false);
        }
        if let Some(why) = unreplaceable(&current) {
            self.hindered.insert(path, Hindrance::Unprotected(why));
        } else if then.is_folder()
            && !current.is_folder()
            && current != State::Absent
            && !self.force
        {
            self.hindered.insert(path, Hindrance::Conflict("it is no longer a folder".into()));
        } else {
            // To the user, the file under another spelling is the one to be replaced.
            let twin = (current == State::Absent).then(|| store.project.dir.respell(&path));
            if let Some(twin) = twin.filter(|it| *it != path && then.content().is_some())
                && self.current(store, &twin)?.content().is_some()
            {
                self.wanted.insert(twin, State::Absent);
            }
            self.wanted.insert(path, then);
        }
        Ok(true)
    }
}

impl TurnStore<'_> {
    pub fn checkpoint_at(&self, moment: Moment) -> Result<Checkpoint> {
        let reversal = |id: u64| {
            let found = self.timeline.reversals.get(&id);
            found.ok_or_else(|| {
                self.no_such_turn(format!("there is no u{id}, or it is no longer retained"))
            })
        };
        let at_step = |turn: &Turn, step| {
            self.timeline.at_step(turn, step).doing("read it", format_args!("turn {}", turn.id))
        };
        match moment {
            Moment::BeforeUndo(id) => Ok(reversal(id)?.from),
            Moment::AfterUndo(id) => Ok(reversal(id)?.to),
            Moment::Before(turn) => self.before(turn),
            Moment::After(turn) => at_step(&self.turn(turn)?, u32::MAX),
            Moment::Step(turn, step) => match self.turn(turn)? {
                turn if step <= turn.steps => at_step(&turn, step),
                turn => Err(self.no_such_turn(format!(
                    "turn {} has no step {step}; it has {}",
                    turn.id, turn.steps
                ))),
            },
        }
    }

    /// The turn's first checkpoint, with the ignored files that it saved as it touched them.
    fn before(&self, turn: TurnRef) -> Result<Checkpoint> {
        let turn = self.turn(turn)?;
        let complete = || {
            let mut saved = Overlay::new();
            for span in self.timeline.spans(turn.id).iter().rev() {
                for (path, state) in self.objects.overlay(span.from)?.iter() {
                    if super::capture::is_out_of_reach(&self.objects.lookup(turn.before, path)?) {
                        saved.insert(path.clone(), state.clone());
                    }
                }
            }
            self.objects.amended(turn.before, saved)
        };
        complete().doing("read it", NAME)
    }
}
